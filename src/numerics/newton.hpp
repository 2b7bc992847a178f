#pragma once

#include <cmath>
#include <limits>

#include <Eigen/Cholesky>

namespace entrodraw::numerics {

struct newton_result {
  int steps = 0;
  bool converged = false;
};

/// The fraction of the linearly predicted gain that a step must achieve: Armijo's condition.
inline constexpr double armijo_fraction = 1e-4;

/// A bound on the rounding error of an objective's value.
inline double estimate_rounding_error(double value) {
  return 16 * std::numeric_limits<double>::epsilon() * (1 + std::abs(value));
}

/// Halves `length` until get_gain(length) >= armijo_fraction * length * slope - rounding, and
/// returns it, or 0 on failure. Near the maximum a good step gains less than the error `rounding`.
template <class Gain>
double backtrack(const Gain& get_gain, double slope, double length, double rounding) {
  constexpr int max_halvings = 60;
  for (int halvings = 0; halvings < max_halvings && slope > 0; ++halvings, length /= 2) {
    if (get_gain(length) >= armijo_fraction * length * slope - rounding) return length;
  }
  return 0;
}

/// Newton's method for a problem that is too large or ill-conditioned for `maximize_newton`, and
/// so computes its own steps. It provides:
///   bool is_stationary()   computes the step from the current point; true if it is negligible
///   bool advance()      takes that step; false on failure
template <class Problem>
newton_result iterate_newton(Problem& problem, int max_steps) {
  for (int step = 0;; ++step) {
    if (problem.is_stationary()) return {step, true};
    if (step == max_steps || !problem.advance()) return {step, false};
  }
}

/// Maximizes a concave function by damped Newton steps, starting from `point`.
///
/// The objective is flat at its maximum, so only the gradient is tested. It provides:
///   double evaluate(point)   the value; the next three then refer to this point
///   gradient()
///   curvature()              the negated Hessian
///   bool is_stationary()        whether the gradient is small enough
/// On return the objective was last evaluated at `point`.
template <class Objective, class Vector>
newton_result maximize_newton(Objective& objective, Vector& point, int max_steps) {
  double value = objective.evaluate(point);
  for (int step = 0;; ++step) {
    if (objective.is_stationary()) return {step, true};
    if (step == max_steps) return {step, false};

    const Vector gradient = objective.gradient();
    const Vector direction = objective.curvature().ldlt().solve(gradient);
    const double slope = gradient.dot(direction);
    const double start_value = value;
    Vector trial = point;
    const auto get_gain = [&](double length) {
      trial = point + length * direction;
      value = objective.evaluate(trial);
      return value - start_value;
    };
    if (backtrack(get_gain, slope, 1, estimate_rounding_error(start_value)) == 0) {
      objective.evaluate(point);
      return {step, false};
    }
    point = trial;
  }
}

}  // namespace entrodraw::numerics
