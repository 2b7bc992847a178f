#pragma once

#include <Eigen/Core>

#include "numerics/gauss_rule.hpp"

namespace entrodraw::univariate {

/// The concave objective on one panel, where ln(dv/ds) is a Legendre series with coefficients a:
///
///     I(a) = integral of (g ln(dv/ds) - dv/ds) ds.
///
/// The second term is the Lagrange term of the constraint that v spans [0, 1]. It gives each panel
/// its probability, so that panels are maximized independently by `numerics::maximize_newton`.
class panel_objective {
 public:
  static constexpr int size = 16;
  using vector = Eigen::Matrix<double, size, 1>;
  using matrix = Eigen::Matrix<double, size, size>;
  using node_values = numerics::gauss_rule::vector;

  /// A point is stationary if no element of the gradient exceeds `tolerance` times the mass.
  panel_objective(const node_values& g, double tolerance)
      : g_(g), threshold_(tolerance * rule_.weights.dot(g)) {}

  double evaluate(const vector& a) {
    const node_values log_slope = numerics::gauss_rule::multiply(rule_.legendre, a);
    slope_ = log_slope;
    simd::exp_in_place(slope_.data(), numerics::gauss_rule::size);
    // Row k of `to_legendre` is (2k + 1) P_k times the weights.
    gradient_ = numerics::gauss_rule::multiply<size>(rule_.to_legendre, node_values(g_ - slope_));
    for (int k = 0; k < size; ++k) gradient_(k) *= 1.0 / (2 * k + 1);
    return rule_.weights.dot(g_.cwiseProduct(log_slope) - slope_);
  }

  // These refer to the point last evaluated. `slope` is dv/ds at the nodes.
  [[nodiscard]] const node_values& slope() const { return slope_; }
  [[nodiscard]] const vector& gradient() const { return gradient_; }
  [[nodiscard]] bool is_stationary() const { return gradient_.cwiseAbs().maxCoeff() <= threshold_; }
  [[nodiscard]] matrix curvature() const {
    const auto basis = rule_.legendre.leftCols<size>();
    const auto weighted = (rule_.weights.cwiseProduct(slope_).asDiagonal() * basis).eval();
    return basis.transpose().lazyProduct(weighted);
  }

 private:
  const numerics::gauss_rule& rule_ = numerics::gauss_rule::get();
  node_values g_;
  node_values slope_;
  vector gradient_;
  double threshold_;
};

}  // namespace entrodraw::univariate
