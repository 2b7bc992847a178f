#pragma once

#include <cstddef>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

/// Dense single-precision kernels. A block of points has one row for each feature or unit, and one
/// column for each point.
namespace entrodraw::simd {

using float_vector = std::vector<float, boost::alignment::aligned_allocator<float, 64>>;

/// Every row count of a product is a multiple of 4, and every column count a multiple of this.
inline constexpr std::size_t tile_columns = 16;

constexpr std::size_t pad_to_tile(std::size_t count) {
  return (count + tile_columns - 1) / tile_columns * tile_columns;
}

/// Entry (i, j) is data[i * row_stride + j * column_stride].
struct matrix_view {
  const float* data;
  std::size_t row_stride;
  std::size_t column_stride = 1;

  [[nodiscard]] matrix_view transpose() const { return {data, column_stride, row_stride}; }
};

/// The product has `rows` rows that start `stride` apart.
struct product_shape {
  std::size_t rows;
  std::size_t inner;
  std::size_t columns;
  std::size_t stride;
};

/// c = a b. The rows of b have the stride of c.
void multiply_matrices(matrix_view a, const float* b, float* c, product_shape shape);
/// c = a b^T, where the rows of both have `input_stride`. `shape.columns` need only be even.
void multiply_by_transpose(const float* a, const float* b, std::size_t input_stride, float* c,
                           product_shape shape);
/// The modified Gram-Schmidt process on a square matrix of full rank.
void orthonormalize_rows(float* matrix, std::size_t size);
/// target = target_factor * target + source_factor * source.
void blend_arrays(float* target, float target_factor, const float* source, float source_factor,
                  std::size_t count);

struct adam_moments {
  static constexpr float mean_decay = 0.9F;
  static constexpr float square_decay = 0.99F;
  float_vector mean;
  float_vector square;
};

/// Adds `gradient` to the moving averages, and replaces it by mean / sqrt(square).
void normalize_gradient(adam_moments& moments, float* gradient);

/// The layers of a perceptron with hard-swish units. The weights are a row-major matrix for each
/// layer. In place of biases, the first input and the first unit of each hidden layer are 1.
struct perceptron_shape {
  std::size_t input_count;  ///< Even.
  std::size_t width;
  std::size_t depth;  ///< The number of hidden layers. Layer `depth` gives the outputs.
  std::size_t output_count;

  [[nodiscard]] std::size_t count_inputs(std::size_t layer) const {
    return layer == 0 ? input_count : width;
  }
  [[nodiscard]] std::size_t count_rows(std::size_t layer) const {
    return layer == depth ? output_count : width;
  }
  [[nodiscard]] std::size_t count_columns(std::size_t layer) const {
    return pad_to_tile(count_inputs(layer));
  }
  [[nodiscard]] std::size_t get_offset(std::size_t layer) const {
    return layer == 0 ? 0 : width * (count_columns(0) + (layer - 1) * width);
  }
  [[nodiscard]] std::size_t count_weights() const {
    return get_offset(depth) + output_count * width;
  }
};

/// The arrays of one pass over `count` points, a multiple of `tile_columns`.
struct perceptron_block {
  const float* inputs;
  float* hidden;  ///< depth * width rows.
  float* slopes;  ///< The derivative of each hidden unit. Null if no backward pass follows.
  float* outputs;
  std::size_t count;
  std::size_t stride;
};

void run_forward(const perceptron_shape& shape, const float* weights,
                 const perceptron_block& block);
/// The gradient of the sum of coefficients[n] * L(n), where `block.outputs` holds the derivatives
/// of L(n) by the outputs. It overwrites the block, and leaves the padding of `gradient` unchanged.
void run_backward(const perceptron_shape& shape, const float* weights,
                  const perceptron_block& block, const float* coefficients, float* gradient);

}  // namespace entrodraw::simd
