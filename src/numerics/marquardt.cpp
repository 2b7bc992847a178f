#include "numerics/marquardt.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include <Eigen/Cholesky>

namespace entrodraw::numerics {

double maximize_marquardt(const marquardt_problem& problem, const marquardt_settings& settings) {
  assert(settings.check_interval > 0 && settings.damping_increase > 1);
  double damping = settings.initial_damping;
  double value = problem.initial_value;
  double checked_value = value;
  for (int step = 1; step <= settings.max_steps; ++step) {
    const quadratic_model model = problem.differentiate();
    const double before = value;
    for (int trial = 0;; ++trial) {
      if (trial == settings.max_trials || damping > settings.max_damping) return before;
      Eigen::MatrixXd damped = model.curvature;
      damped.diagonal() += damping * model.scales;
      const Eigen::LLT<Eigen::MatrixXd> cholesky(damped);
      if (cholesky.info() == Eigen::Success) {
        value = problem.try_step(cholesky.solve(model.gradient), before);
      }
      if (value > before) break;
      damping = std::max(damping * settings.damping_increase, settings.min_retry_damping);
    }
    damping = std::max(damping / settings.damping_decrease, settings.min_damping);
    if (step % settings.check_interval != 0) continue;
    // The first step may gain little only because the initial damping is too high.
    if (value - std::exchange(checked_value, value) < settings.min_gain && step > 1) break;
  }
  return value;
}

double maximize_gauss_newton(const gauss_newton_objective& objective, Eigen::VectorXd& point,
                             const marquardt_settings& settings) {
  gauss_newton_terms terms;
  const auto differentiate = [&] {
    objective(point, &terms);
    quadratic_model model{terms.gradient, Eigen::MatrixXd::Zero(point.size(), point.size()), {}};
    model.curvature.selfadjointView<Eigen::Lower>().rankUpdate(terms.factor);
    model.scales.setConstant(point.size(), model.curvature.diagonal().mean());
    return model;
  };
  const auto try_step = [&](const Eigen::VectorXd& step, double current_value) {
    const Eigen::VectorXd trial = point + step;
    const double value = objective(trial, nullptr);
    if (value > current_value) point = trial;
    return value;
  };
  return maximize_marquardt({objective(point, nullptr), differentiate, try_step}, settings);
}

}  // namespace entrodraw::numerics
