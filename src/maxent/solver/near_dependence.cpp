#include "maxent/solver/near_dependence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "maxent/solver/newton_system.hpp"

namespace entrodraw::maxent {
namespace {

/// The second pass removes the rounding error of the first sum.
VectorXd subtract_mean(VectorXd values) {
  for (int pass = 0; pass < 2; ++pass) values.array() -= values.mean();
  return values;
}

/// Damped least squares removes every component of the factors whose variance, relative to that of
/// its terms, exceeds `damping`. What remains is exactly or nearly constant.
class dependence_probe {
 public:
  dependence_probe(const design_matrix& matrix, const column_list& columns)
      : matrix_(matrix),
        weights_(VectorXd::Constant(matrix.rows(), 1 / static_cast<double>(matrix.rows()))),
        system_(matrix, weights_,
                (damping * matrix.compute_moments(weights_, columns).square).cwiseSqrt(), columns,
                newton_system::origin::mean) {}

  [[nodiscard]] std::optional<VectorXd> project(VectorXd factors) const {
    constexpr int max_rounds = 60;
    constexpr double cg_tolerance = 1e-12;
    ArrayXd rounding = matrix_.multiply_absolute(8 * epsilon * factors);
    rounding += rounding.mean();
    const auto is_constant = [&](const VectorXd& values) {
      return (values.array().abs() <= rounding + bound_noise(factors)).all();
    };
    double previous_norm = inf;
    VectorXd values;
    for (int round = 0; round < max_rounds; ++round) {
      matrix_.multiply(factors, values);
      values = subtract_mean(std::move(values));
      if (is_constant(values)) return {};
      const double norm = values.norm();
      if (!(norm < previous_norm / 2)) break;
      const VectorXd gradient =
          matrix_.compute_moments(weights_.cwiseProduct(values), system_.columns()).mean;
      const newton_step step = system_.solve(
          {gradient, VectorXd::Zero(matrix_.cols()), 0, cg_tolerance}, system_.columns());
      factors -= step.delta;
      previous_norm = step.is_truncated ? inf : norm;
    }
    if (is_constant(subtract_mean(matrix_.multiply_precisely(factors)))) return {};
    return factors;
  }

 private:
  static constexpr double damping = 1e-10;

  /// The part of each row's value that rounding in the computation of the features could explain.
  [[nodiscard]] ArrayXd bound_noise(const VectorXd& factors) const {
    VectorXd inexact_factors = VectorXd::Zero(factors.size());
    double dense_noise = 0;
    double sparse_noise = 0;  // A row has few of the sparse columns.
    for (const Index j : system_.columns()) {
      const double noise = std::abs(factors[j]) * matrix_[j].value_noise;
      if (noise > 0) inexact_factors[j] = factors[j];
      sparse_noise = std::max(sparse_noise, matrix_[j].is_sparse ? noise : 0);
      dense_noise += matrix_[j].is_sparse ? 0 : noise;
    }
    const ArrayXd relative = matrix_.multiply_absolute(512 * epsilon * inexact_factors);
    return relative + (relative.mean() + 4 * (dense_noise + sparse_noise));
  }

  const design_matrix& matrix_;
  VectorXd weights_;
  newton_system system_;
};

}  // namespace

std::optional<VectorXd> find_near_dependence(design_matrix matrix, const column_list& columns) {
  matrix.disable_factorization();
  VectorXd start = VectorXd::Zero(matrix.cols());
  VectorXd dense_start = start;
  for (const Index j : columns) {
    const column& g = matrix[j];
    // Quadratic indices, since an alternating sequence could be orthogonal to a regular pattern.
    const auto index = static_cast<size_t>(j * (j + 3) / 2 + 1);
    if (g.max > g.min) start[j] = get_jitter(index) / std::max(-g.min, g.max);
    if (!g.is_sparse) dense_start[j] = start[j];
  }
  const dependence_probe probe(matrix, columns);
  std::optional<VectorXd> factors = probe.project(start);
  if (!factors || dense_start == start) return factors;
  // Redundant indicators add their targets' inconsistency to the result, unless they start at zero.
  std::optional<VectorXd> dense_factors = probe.project(dense_start);
  return dense_factors ? dense_factors : factors;
}

}  // namespace entrodraw::maxent
