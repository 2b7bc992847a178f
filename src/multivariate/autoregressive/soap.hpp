#pragma once

#include <cstddef>

#include "multivariate/autoregressive/perceptron.hpp"

namespace entrodraw::joint {

/// Stochastic gradient ascent on one matrix by SOAP (Vyas et al.): Adam in the eigenbases of the
/// moving averages of G G^T and G^T G, for the gradient G. It needs several times fewer steps than
/// Adam, since the inputs of a layer are strongly correlated.
class soap_optimizer {
 public:
  /// Both sizes are multiples of simd::tile_columns.
  soap_optimizer(std::size_t rows, std::size_t columns);

  /// Adds one step to `weights`. It overwrites `gradient`, except in columns that are always zero.
  void apply_step(float* weights, float* gradient, double rate, double weight_decay);

 private:
  struct eigenbasis {
    explicit eigenbasis(std::size_t dimension);
    /// One step of orthogonal iteration on `gram`.
    void refine(simd::float_vector& work);

    std::size_t size;
    simd::float_vector gram;
    simd::float_vector vectors;  ///< One in each row.
    simd::float_vector transposed;
  };

  /// matrix = left * matrix * right.
  void transform(const simd::float_vector& left, float* matrix, const simd::float_vector& right);

  eigenbasis rows_;
  eigenbasis columns_;
  simd::adam_moments moments_;  ///< In the eigenbases.
  simd::float_vector work_;
  int step_count_ = 0;
};

}  // namespace entrodraw::joint
