#include "multivariate/search/laplace_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <Eigen/Cholesky>

#include "multivariate/search/metropolis_chains.hpp"

namespace entrodraw::joint {
namespace {

/// The change in ln f for a step of `step` along `axis`, and for the opposite step.
std::pair<double, double> measure_axis_changes(target_density& target, const laplace_fit& fit,
                                               std::size_t axis, double step) {
  point_cloud points(fit.centre.size());
  points.add(fit.centre.data())[axis] += step;
  points.add(fit.centre.data())[axis] -= step;
  const std::vector<double> log_f = target.log_values(points);
  return {log_f[0] - fit.log_f, log_f[1] - fit.log_f};
}

/// Moves the centre towards the maximum along `axis`, and sets the deviation to about the step over
/// which ln f decreases by 1/2. The previous deviation is the first step.
void ascend_axis(target_density& target, laplace_fit& fit, std::size_t axis) {
  constexpr int max_iterations = 12;
  constexpr double min_change = 0.3;
  constexpr double max_decrease = 2;
  constexpr double max_step_factor = 30;
  double& step = fit.deviations[axis];
  double too_short = 0;
  double too_long = inf;
  for (int iteration = 0; iteration < max_iterations && too_long > 4 * too_short; ++iteration) {
    const auto [forward, backward] = measure_axis_changes(target, fit, axis, step);
    const double best = std::max(forward, backward);
    if (best > min_change) {
      fit.centre[axis] += forward > backward ? step : -step;
      fit.log_f += best;
      too_short = 0;
      step *= 2;
      continue;
    }
    const double decrease = -(std::min(forward, backward) > -inf ? (forward + backward) / 2 : best);
    // This is exact for a normal density.
    const double factor = std::clamp(1 / std::sqrt(2 * std::max(decrease, min_magnitude)),
                                     1 / max_step_factor, max_step_factor);
    const bool is_short = decrease < min_change;
    (is_short ? too_short : too_long) = step;
    // A slope limits the step that stays on this mode.
    step *= best > 0 ? std::min(factor, 2 / best) : factor;
    if (!is_short && decrease < max_decrease) return;
    if (step <= too_short || step >= too_long) step = std::sqrt(too_short * too_long);
  }
}

/// Sets the covariance from mixed differences, and takes a Newton step if that increases f.
void measure_correlations(target_density& target, laplace_fit& fit) {
  constexpr double min_face_curvature = 0.5;  // An exponential decay from a face has none.
  const std::size_t d = fit.centre.size();
  const auto size = static_cast<Eigen::Index>(d);
  Eigen::MatrixXd hessian(size, size);
  Eigen::VectorXd gradient(size);
  std::vector<double> signs(d);
  std::vector<double> changes(d);
  for (Eigen::Index i = 0; i < size; ++i) {
    const auto [forward, backward] = measure_axis_changes(target, fit, i, fit.deviations[i]);
    signs[i] = forward > backward ? 1 : -1;
    changes[i] = std::max(forward, backward);
    hessian(i, i) = -(forward + backward);
    gradient[i] = (forward - backward) / 2;
    if (std::min(forward, backward) == -inf) {  // Near a face, the differences are one-sided.
      const double far =
          measure_axis_changes(target, fit, i, 2 * signs[i] * fit.deviations[i]).first;
      hessian(i, i) = far > -inf ? std::max(2 * changes[i] - far, min_face_curvature) : 1;
      gradient[i] = 0;
    }
    point_cloud corners(d);
    for (Eigen::Index j = 0; j < i; ++j) {
      double* x = corners.add(fit.centre.data());
      for (const Eigen::Index k : {i, j}) x[k] += signs[k] * fit.deviations[k];
    }
    const std::vector<double> log_f = target.log_values(corners);
    for (Eigen::Index j = 0; j < i; ++j) {
      hessian(i, j) = hessian(j, i) =
          signs[i] * signs[j] * (changes[i] + changes[j] + fit.log_f - log_f[j]);
    }
  }
  if (!hessian.allFinite()) return;
  const Eigen::LLT<Eigen::MatrixXd> cholesky(hessian);
  if (cholesky.info() != Eigen::Success) return;
  const Eigen::MatrixXd covariance = cholesky.solve(Eigen::MatrixXd::Identity(size, size));
  fit.covariance.assign(covariance.data(), covariance.data() + covariance.size());
  std::vector<double> x = fit.centre;
  for (Eigen::Index i = 0; i < size; ++i) {
    x[i] += fit.deviations[i] * covariance.col(i).dot(gradient);
  }
  if (const double log_f = target.log_value(x.data()); log_f > fit.log_f) {
    fit.centre = std::move(x);
    fit.log_f = log_f;
  }
}

}  // namespace

std::optional<laplace_fit> fit_laplace(target_density& target, const double* start, double log_f,
                                       std::size_t max_evaluations) {
  constexpr int max_sweeps = 4;
  constexpr double min_gain = 1;
  const box& support = target.support();
  const std::size_t d = support.dimension();
  laplace_fit fit{{start, start + d}, log_f, {}, {}};
  for (std::size_t i = 0; i < d; ++i) {
    fit.deviations.push_back(choose_initial_step(start[i], support.lower[i], support.upper[i]));
  }
  for (int sweep = 0; sweep < max_sweeps; ++sweep) {
    const double previous = fit.log_f;
    for (std::size_t i = 0; i < d; ++i) {
      if (target.evaluations() >= max_evaluations) {
        return sweep > 0 ? std::optional(fit) : std::nullopt;
      }
      ascend_axis(target, fit, i);
      fit.deviations[i] =
          std::clamp(fit.deviations[i], 1 / max_coordinate, std::min(support.width(i) / 2, 1e100));
    }
    if (fit.log_f < previous + min_gain) break;
  }
  if (target.evaluations() + d * (d + 7) / 2 < max_evaluations) measure_correlations(target, fit);
  return fit;
}

}  // namespace entrodraw::joint
