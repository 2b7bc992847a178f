#include "multivariate/search/local_maximum.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Eigenvalues>

namespace entrodraw::joint {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

VectorXd evaluate_columns(const log_function& objective, const MatrixXd& points) {
  VectorXd values(points.cols());
  objective(points.data(), {values.data(), static_cast<std::size_t>(values.size())});
  return values;
}

/// The gradient and the negative Hessian, by finite differences along the columns of `basis`.
struct local_quadratic {
  local_quadratic(const log_function& objective, const VectorXd& centre, double centre_value,
                  const MatrixXd& basis)
      : curvature(basis.cols(), basis.cols()) {
    const auto compute_deltas = [&](const MatrixXd& steps) -> VectorXd {
      return evaluate_columns(objective, steps.colwise() + centre).array() - centre_value;
    };
    const VectorXd forward = compute_deltas(basis);
    gradient = (forward - compute_deltas(-basis)) / 2;
    for (Eigen::Index i = 0, count = basis.cols(); count > 0; ++i, --count) {
      const VectorXd mixed = compute_deltas(basis.rightCols(count).colwise() + basis.col(i));
      curvature.col(i).tail(count) = forward.tail(count).array() + forward[i] - mixed.array();
    }
  }

  VectorXd gradient;
  MatrixXd curvature;  ///< Only the lower triangle is set.
};

VectorXd maximize_objective(const log_function& objective, VectorXd x) {
  constexpr int max_steps = 40;
  constexpr int max_stalls = 4;
  constexpr int line_search_size = 16;
  constexpr double min_increase = 1e-2;
  MatrixXd basis = (1e-3 * x.cwiseAbs()).asDiagonal();
  double value = evaluate_columns(objective, x)[0];
  for (int step = 0, stalls = 0; step < max_steps && stalls < max_stalls; ++step) {
    const local_quadratic local(objective, x, value, basis);
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(local.curvature);
    // The basis is scaled so that second differences are small, but well above rounding error.
    const double difference = 1e-3 + 1e-8 * std::abs(value);
    const Eigen::ArrayXd curvatures = solver.eigenvalues().array().abs().max(1e-6 * difference);
    basis *= solver.eigenvectors();
    const VectorXd gradient = solver.eigenvectors().transpose() * local.gradient;
    const VectorXd newton_step = basis * (gradient.array() / curvatures).matrix();
    if (!newton_step.allFinite()) break;
    basis *= (difference / curvatures).sqrt().matrix().asDiagonal();

    MatrixXd trials(x.size(), line_search_size);
    for (int k = 0; k < line_search_size; ++k) trials.col(k) = x + std::ldexp(4, -k) * newton_step;
    Eigen::Index best = 0;
    const double best_value = evaluate_columns(objective, trials).maxCoeff(&best);
    ++stalls;
    if (best_value > value + min_increase) {
      x = trials.col(best);
      value = best_value;
      stalls = 0;
    }
  }
  return x;
}

}  // namespace

std::vector<double> find_local_maximum(const log_function& objective, const double* start,
                                       const box& support) {
  constexpr double face_offset = 1e-12;  // As a fraction of the distance to `start`.
  const VectorXd x0 = VectorXd::Map(start, std::ssize(support.lower));
  VectorXd x = maximize_objective(objective, x0);
  for (int i = 0; i < x.size(); ++i) {
    x[i] = std::lerp(std::clamp(x[i], support.lower[i], support.upper[i]), start[i], face_offset);
  }
  if (!(evaluate_columns(objective, x)[0] > evaluate_columns(objective, x0)[0] + 1)) x = x0;
  return {x.data(), x.data() + x.size()};
}

}  // namespace entrodraw::joint
