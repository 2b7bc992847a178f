#include "multivariate/autoregressive/soap.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::joint {

soap_optimizer::eigenbasis::eigenbasis(std::size_t dimension)
    : size(dimension), gram(size * size), vectors(size * size) {
  for (std::size_t i = 0; i < size; ++i) vectors[i * size + i] = 1;
  transposed = vectors;
}

void soap_optimizer::eigenbasis::refine(simd::float_vector& work) {
  constexpr float shift = 1e-5F;  // Bounds the condition number for single precision.
  float trace = 0;
  for (std::size_t i = 0; i < size; ++i) trace += gram[i * size + i];
  if (!(trace > 1e-20F)) return;
  simd::multiply_matrices({vectors.data(), size}, gram.data(), work.data(),
                          {size, size, size, size});
  simd::blend_arrays(vectors.data(), shift, work.data(), 1 / trace, size * size);
  simd::orthonormalize_rows(vectors.data(), size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) transposed[j * size + i] = vectors[i * size + j];
  }
}

soap_optimizer::soap_optimizer(std::size_t rows, std::size_t columns)
    : rows_(rows),
      columns_(columns),
      moments_{simd::float_vector(rows * columns), simd::float_vector(rows * columns)},
      work_(std::max(rows * rows, columns * columns)) {}

void soap_optimizer::transform(const simd::float_vector& left, float* matrix,
                               const simd::float_vector& right) {
  const std::size_t m = rows_.size;
  const std::size_t n = columns_.size;
  simd::multiply_matrices({left.data(), m}, matrix, work_.data(), {m, m, n, n});
  simd::multiply_matrices({work_.data(), n}, right.data(), matrix, {m, n, n, n});
}

void soap_optimizer::apply_step(float* weights, float* gradient, double rate, double weight_decay) {
  constexpr float gram_decay = 0.97F;
  constexpr int initial_step_count = 512;  // After these, the eigenbases change slowly.
  const int gram_period = step_count_ < initial_step_count ? 2 : 8;
  const int refine_period = 8 * gram_period;
  const std::size_t m = rows_.size;
  const std::size_t n = columns_.size;
  if (step_count_ % gram_period == 0) {
    simd::multiply_by_transpose(gradient, gradient, n, work_.data(), {m, n, m, m});
    simd::blend_arrays(rows_.gram.data(), gram_decay, work_.data(), 1, m * m);
    simd::multiply_matrices(simd::matrix_view{gradient, n}.transpose(), gradient, work_.data(),
                            {n, m, n, n});
    simd::blend_arrays(columns_.gram.data(), gram_decay, work_.data(), 1, n * n);
  }
  if (step_count_ % refine_period == 0) {
    transform(rows_.transposed, moments_.mean.data(), columns_.vectors);
    rows_.refine(work_);
    columns_.refine(work_);
    transform(rows_.vectors, moments_.mean.data(), columns_.transposed);
  }
  transform(rows_.vectors, gradient, columns_.transposed);
  simd::normalize_gradient(moments_, gradient);
  transform(rows_.transposed, gradient, columns_.vectors);
  // The mean is not corrected for its zero start, which warms the rate up.
  const double debias = std::sqrt(1 - std::pow(simd::adam_moments::square_decay, ++step_count_));
  simd::blend_arrays(weights, static_cast<float>(1 - weight_decay * rate), gradient,
                     static_cast<float>(rate * debias), m * n);
}

}  // namespace entrodraw::joint
