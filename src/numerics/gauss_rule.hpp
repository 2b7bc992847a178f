#pragma once

#include <Eigen/Core>

#include "numerics/vector_math.hpp"

namespace entrodraw::numerics {

/// The Gauss-Legendre rule on s in [0, 1]. The Legendre polynomials P_k are in t = 2s - 1.
struct gauss_rule {
  static constexpr int size = 24;
  using vector = Eigen::Matrix<double, size, 1>;
  using matrix = Eigen::Matrix<double, size, size>;

  vector nodes;
  vector weights;        ///< Normalized to a sum of 1.
  matrix legendre;       ///< Entry (i, k) is P_k at node i.
  matrix to_legendre;    ///< From values at the nodes to Legendre coefficients.
  matrix to_powers;      ///< From Legendre coefficients to those of t^k.
  matrix differentiate;  ///< From values at the nodes to their derivative in s.

  static const gauss_rule& get();

  /// The product of the top left block of `m` and x, with the widest available SIMD vectors.
  template <int RowCount = size, int ColumnCount>
  static auto multiply(const matrix& m, const Eigen::Matrix<double, ColumnCount, 1>& x) {
    Eigen::Matrix<double, RowCount, 1> result;
    simd::multiply_matrix(m.data(), size, RowCount, {x.data(), ColumnCount}, result.data());
    return result;
  }
};

}  // namespace entrodraw::numerics
