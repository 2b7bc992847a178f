#include "multivariate/autoregressive/perceptron.hpp"

#include <algorithm>
#include <cmath>

#define HWY_TARGET_INCLUDE "multivariate/autoregressive/perceptron.cpp"
#include "numerics/for_each_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using float_tag = hn::CappedTag<float, tile_columns / 2>;
using floats = hn::Vec<float_tag>;
constexpr std::size_t lanes = hn::MaxLanes(float_tag());

HWY_INLINE floats splat(float value) { return hn::Set(float_tag(), value); }
HWY_INLINE floats load(const float* source) { return hn::LoadU(float_tag(), source); }
HWY_INLINE void store(floats value, float* target) { hn::StoreU(value, float_tag(), target); }
HWY_INLINE float sum_lanes(floats value) { return hn::GetLane(hn::SumOfLanes(float_tag(), value)); }

/// One row of a 4 by 2 tile. Its eight independent sums hide the latency of a multiply-add.
struct tile_row {
  HWY_INLINE tile_row() : left(splat(0)), right(splat(0)) {}
  HWY_INLINE void add(floats factor, floats left_term, floats right_term) {
    left = hn::MulAdd(factor, left_term, left);
    right = hn::MulAdd(factor, right_term, right);
  }
  HWY_INLINE void store_vectors(float* target) const {
    store(left, target);
    store(right, target + lanes);
  }
  HWY_INLINE void store_sums(float* target) const {
    target[0] = sum_lanes(left);
    target[1] = sum_lanes(right);
  }

  floats left;
  floats right;
};

void multiply_kernel(matrix_view a, const float* b, float* c, product_shape shape) {
  const std::size_t stride = shape.stride;
  for (std::size_t j = 0; j < shape.columns; j += 2 * lanes) {
    for (std::size_t i = 0; i < shape.rows; i += 4) {
      tile_row row0;
      tile_row row1;
      tile_row row2;
      tile_row row3;
      const float* factors = a.data + i * a.row_stride;
      for (std::size_t k = 0, term = j; k < shape.inner; ++k, term += stride) {
        const floats left = load(b + term);
        const floats right = load(b + term + lanes);
        const float* factor = factors + k * a.column_stride;
        row0.add(splat(factor[0]), left, right);
        row1.add(splat(factor[a.row_stride]), left, right);
        row2.add(splat(factor[2 * a.row_stride]), left, right);
        row3.add(splat(factor[3 * a.row_stride]), left, right);
      }
      row0.store_vectors(c + i * stride + j);
      row1.store_vectors(c + (i + 1) * stride + j);
      row2.store_vectors(c + (i + 2) * stride + j);
      row3.store_vectors(c + (i + 3) * stride + j);
    }
  }
}

void multiply_by_transpose_kernel(const float* a, const float* b, std::size_t input_stride,
                                  float* c, product_shape shape) {
  for (std::size_t i = 0; i < shape.rows; i += 4) {
    for (std::size_t j = 0; j < shape.columns; j += 2) {
      tile_row row0;
      tile_row row1;
      tile_row row2;
      tile_row row3;
      const float* factors = a + i * input_stride;
      const float* terms = b + j * input_stride;
      for (std::size_t k = 0; k < shape.inner; k += lanes) {
        const floats left = load(terms + k);
        const floats right = load(terms + input_stride + k);
        row0.add(load(factors + k), left, right);
        row1.add(load(factors + input_stride + k), left, right);
        row2.add(load(factors + 2 * input_stride + k), left, right);
        row3.add(load(factors + 3 * input_stride + k), left, right);
      }
      row0.store_sums(c + i * shape.stride + j);
      row1.store_sums(c + (i + 1) * shape.stride + j);
      row2.store_sums(c + (i + 2) * shape.stride + j);
      row3.store_sums(c + (i + 3) * shape.stride + j);
    }
  }
}

void blend_kernel(float* target, float target_factor, const float* source, float source_factor,
                  std::size_t count) {
  for (std::size_t n = 0; n < count; n += lanes) {
    const floats scaled = hn::Mul(splat(target_factor), load(target + n));
    store(hn::MulAdd(splat(source_factor), load(source + n), scaled), target + n);
  }
}

HWY_INLINE float compute_dot(const float* a, const float* b, std::size_t count) {
  floats sum = splat(0);
  for (std::size_t n = 0; n < count; n += lanes) sum = hn::MulAdd(load(a + n), load(b + n), sum);
  return sum_lanes(sum);
}

void orthonormalize_kernel(float* matrix, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    float* row = matrix + i * size;
    blend_kernel(row, 0, row, 1 / std::sqrt(compute_dot(row, row, size) + 1e-30F), size);
    for (float* later = row + size; later != matrix + size * size; later += size) {
      blend_kernel(later, 1, row, -compute_dot(row, later, size), size);
    }
  }
}

void normalize_kernel(adam_moments& moments, float* gradient) {
  constexpr float epsilon = 1e-12F;
  for (std::size_t n = 0; n < moments.mean.size(); n += lanes) {
    const floats value = load(gradient + n);
    const floats mean =
        hn::MulAdd(hn::Sub(load(&moments.mean[n]), value), splat(adam_moments::mean_decay), value);
    const floats term = hn::MulAdd(value, value, splat(epsilon));
    const floats square = hn::MulAdd(hn::Sub(load(&moments.square[n]), term),
                                     splat(adam_moments::square_decay), term);
    store(mean, &moments.mean[n]);
    store(square, &moments.square[n]);
    store(hn::Div(mean, hn::Sqrt(square)), gradient + n);
  }
}

/// Applies x clamp(x / 4 + 1 / 2, 0, 1) in place. `slopes` may be null.
HWY_INLINE void activate_row(float* values, float* slopes, std::size_t count) {
  for (std::size_t n = 0; n < count; n += lanes) {
    const floats x = load(values + n);
    const floats ramp = hn::MulAdd(x, splat(0.25F), splat(0.5F));
    const floats gate = hn::Min(hn::Max(ramp, splat(0)), splat(1));
    store(hn::Mul(x, gate), values + n);
    if (!slopes) continue;
    store(hn::IfThenElse(hn::Eq(gate, ramp), hn::MulAdd(x, splat(0.25F), gate), gate), slopes + n);
  }
}

void forward_kernel(const perceptron_shape& shape, const float* weights,
                    const perceptron_block& block) {
  const float* inputs = block.inputs;
  for (std::size_t layer = 0; layer <= shape.depth; ++layer) {
    const std::size_t first = layer * shape.width * block.stride;
    float* outputs = layer < shape.depth ? block.hidden + first : block.outputs;
    multiply_kernel(
        {weights + shape.get_offset(layer), shape.count_columns(layer)}, inputs, outputs,
        {shape.count_rows(layer), shape.count_inputs(layer), block.count, block.stride});
    if (layer == shape.depth) return;
    std::fill_n(outputs, block.count, 1.0F);
    if (block.slopes) std::fill_n(block.slopes + first, block.count, 0.0F);
    for (std::size_t row = block.stride; row < shape.width * block.stride; row += block.stride) {
      activate_row(outputs + row, block.slopes ? block.slopes + first + row : nullptr, block.count);
    }
    inputs = outputs;
  }
}

HWY_INLINE void scale_row(float* row, const float* factors, std::size_t count) {
  for (std::size_t n = 0; n < count; n += lanes) {
    store(hn::Mul(load(row + n), load(factors + n)), row + n);
  }
}

void backward_kernel(const perceptron_shape& shape, const float* weights,
                     const perceptron_block& block, const float* coefficients, float* gradient) {
  const std::size_t stride = block.stride;
  float* deltas = block.outputs;
  for (std::size_t row = 0; row < shape.output_count; ++row) {
    scale_row(deltas + row * stride, coefficients, block.count);
  }
  for (std::size_t layer = shape.depth; layer > 0; --layer) {
    const std::size_t first = (layer - 1) * shape.width * stride;
    const std::size_t offset = shape.get_offset(layer);
    const std::size_t rows = shape.count_rows(layer);
    float* inputs = block.hidden + first;
    multiply_by_transpose_kernel(deltas, inputs, stride, gradient + offset,
                                 {rows, block.count, shape.width, shape.width});
    multiply_kernel(matrix_view{weights + offset, shape.width}.transpose(), deltas, inputs,
                    {shape.width, rows, block.count, stride});
    deltas = inputs;
    for (std::size_t row = 0; row < shape.width * stride; row += stride) {
      scale_row(deltas + row, block.slopes + first + row, block.count);
    }
  }
  multiply_by_transpose_kernel(
      deltas, block.inputs, stride, gradient,
      {shape.width, block.count, shape.input_count, shape.count_columns(0)});
}

}  // namespace
}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::simd {

HWY_EXPORT(multiply_kernel);
HWY_EXPORT(multiply_by_transpose_kernel);
HWY_EXPORT(blend_kernel);
HWY_EXPORT(orthonormalize_kernel);
HWY_EXPORT(normalize_kernel);
HWY_EXPORT(forward_kernel);
HWY_EXPORT(backward_kernel);

void multiply_matrices(matrix_view a, const float* b, float* c, product_shape shape) {
  HWY_DYNAMIC_DISPATCH(multiply_kernel)(a, b, c, shape);
}

void multiply_by_transpose(const float* a, const float* b, std::size_t input_stride, float* c,
                           product_shape shape) {
  HWY_DYNAMIC_DISPATCH(multiply_by_transpose_kernel)(a, b, input_stride, c, shape);
}

void orthonormalize_rows(float* matrix, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(orthonormalize_kernel)(matrix, size);
}

void blend_arrays(float* target, float target_factor, const float* source, float source_factor,
                  std::size_t count) {
  HWY_DYNAMIC_DISPATCH(blend_kernel)(target, target_factor, source, source_factor, count);
}

void normalize_gradient(adam_moments& moments, float* gradient) {
  HWY_DYNAMIC_DISPATCH(normalize_kernel)(moments, gradient);
}

void run_forward(const perceptron_shape& shape, const float* weights,
                 const perceptron_block& block) {
  HWY_DYNAMIC_DISPATCH(forward_kernel)(shape, weights, block);
}

void run_backward(const perceptron_shape& shape, const float* weights,
                  const perceptron_block& block, const float* coefficients, float* gradient) {
  HWY_DYNAMIC_DISPATCH(backward_kernel)(shape, weights, block, coefficients, gradient);
}

}  // namespace entrodraw::simd
#endif
