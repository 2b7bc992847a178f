#pragma once

#include <functional>
#include <limits>

#include <Eigen/Core>

/// The method of Levenberg and Marquardt. Each step solves
/// (curvature + damping * diag(scales)) step = gradient, raising the damping until the step gains.
namespace entrodraw::numerics {

struct quadratic_model {
  Eigen::VectorXd gradient;
  Eigen::MatrixXd curvature;  ///< Minus the Hessian. Only the lower triangle is read.
  Eigen::VectorXd scales;
};

/// An objective that holds its own current point, so that it can enforce constraints.
struct marquardt_problem {
  double initial_value;
  std::function<quadratic_model()> differentiate;
  /// Returns the value after `step`, and keeps the step only if that exceeds `current_value`.
  std::function<double(const Eigen::VectorXd& step, double current_value)> try_step;
};

struct marquardt_settings {
  int max_steps = 0;
  double min_gain = 0;  ///< Convergence is a smaller gain over `check_interval` steps.
  int check_interval = 10;
  int max_trials = std::numeric_limits<int>::max();  ///< Per step.
  double initial_damping = 1e-2;
  double min_damping = 1e-13;
  double min_retry_damping = 0;  ///< After a rejected trial.
  double max_damping = 1e6;
  double damping_increase = 4;
  double damping_decrease = 3;
};

/// Returns the final value.
double maximize_marquardt(const marquardt_problem& problem, const marquardt_settings& settings);

/// The gradient, and a matrix F such that F F^T approximates minus the Hessian: the scores of a
/// likelihood, or the Jacobian of a sum of squares.
struct gauss_newton_terms {
  Eigen::VectorXd gradient;
  Eigen::MatrixXd factor;
};

/// Returns the value at a point, and fills in the terms unless they are null.
using gauss_newton_objective = std::function<double(const Eigen::VectorXd&, gauss_newton_terms*)>;

/// `maximize_marquardt` from `point`, with the curvature F F^T and its mean diagonal as each scale.
double maximize_gauss_newton(const gauss_newton_objective& objective, Eigen::VectorXd& point,
                             const marquardt_settings& settings);

}  // namespace entrodraw::numerics
