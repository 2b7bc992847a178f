#pragma once

#include <cmath>
#include <cstddef>
#include <deque>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include "numerics/newton.hpp"

namespace entrodraw::numerics {

/// The latest pairs of a step s and the decrease y of the gradient along it, which approximate the
/// negated Hessian.
class secant_history {
 public:
  explicit secant_history(std::size_t capacity) : capacity_(capacity) {}

  bool empty() const { return secants_.empty(); }
  void clear() { secants_.clear(); }

  /// Ignores a pair along which the objective is not concave.
  template <class Precondition>
  void add_pair(Eigen::VectorXd s, Eigen::VectorXd y, const Precondition& precondition) {
    const double curvature = s.dot(y);
    if (!(curvature > 0)) return;
    Eigen::VectorXd scaled_y = y;
    precondition(scaled_y);
    scale_ = curvature / y.dot(scaled_y);
    if (secants_.size() == capacity_) secants_.pop_front();
    secants_.push_back({std::move(s), std::move(y), curvature});
  }

  /// The inverse of the approximation times `vector`, by Nocedal's two-loop recursion.
  template <class Precondition>
  Eigen::VectorXd solve(Eigen::VectorXd vector, const Precondition& precondition) const {
    std::vector<double> alpha(secants_.size());
    for (std::size_t k = secants_.size(); k-- > 0;) {
      alpha[k] = secants_[k].s.dot(vector) / secants_[k].curvature;
      vector -= alpha[k] * secants_[k].y;
    }
    precondition(vector);
    if (!empty()) vector *= scale_;
    for (std::size_t k = 0; k < secants_.size(); ++k) {
      const secant& pair = secants_[k];
      vector += (alpha[k] - pair.y.dot(vector) / pair.curvature) * pair.s;
    }
    return vector;
  }

 private:
  struct secant {
    Eigen::VectorXd s;
    Eigen::VectorXd y;
    double curvature;  ///< s . y
  };

  std::size_t capacity_;
  std::deque<secant> secants_;
  double scale_ = 1;
};

/// Moves `point` along `direction` until the weak Wolfe conditions hold, doubling or bisecting
/// `length`, and returns the new value. If no length gains, returns nothing and keeps `point`.
template <class Objective>
std::optional<double> take_wolfe_step(Objective& objective, Eigen::VectorXd& point, double value,
                                      const Eigen::VectorXd& direction, double length) {
  constexpr double max_slope_ratio = 0.9;
  constexpr int max_attempts = 60;
  const double slope = objective.gradient().dot(direction);
  if (!(slope > 0)) return std::nullopt;
  const double rounding = estimate_rounding_error(value);
  double lower = 0;  // `lower` and `upper` bracket an acceptable length.
  double upper = std::numeric_limits<double>::infinity();
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    Eigen::VectorXd trial = point + length * direction;
    const double trial_value = objective.evaluate(trial);
    if (!std::isfinite(trial_value) ||
        trial_value < value + armijo_fraction * length * slope - rounding) {
      upper = length;
    } else if (objective.gradient().dot(direction) > max_slope_ratio * slope) {
      lower = length;
    } else {
      point.swap(trial);
      return trial_value;
    }
    length = std::isinf(upper) ? 2 * length : (lower + upper) / 2;
  }
  if (lower > 0) point += lower * direction;
  const double last_value = objective.evaluate(point);
  return lower > 0 ? std::optional(last_value) : std::nullopt;
}

/// Finds a local maximum by limited-memory BFGS, starting from `point`.
///
/// The objective need not be concave. It provides:
///   double evaluate(point)   the value, which is not finite at an infeasible point;
///                            the next two then refer to this point
///   gradient()
///   bool is_stationary()        whether to stop; called once for each accepted point
///   precondition(vector&)    optional: applies an approximate inverse of the negated Hessian
/// On return `point` is the best one seen, and the objective was last evaluated there.
template <class Objective>
newton_result maximize_lbfgs(Objective& objective, Eigen::VectorXd& point, int max_steps,
                             std::size_t history_size = 10) {
  constexpr bool is_preconditioned = requires { objective.precondition(point); };
  const auto precondition = [&]([[maybe_unused]] Eigen::VectorXd& vector) {
    if constexpr (is_preconditioned) objective.precondition(vector);
  };
  secant_history history(history_size);
  double value = objective.evaluate(point);
  for (int step = 0;; ++step) {
    if (objective.is_stationary()) return {step, true};
    if (step == max_steps) return {step, false};

    const Eigen::VectorXd start = point;
    const Eigen::VectorXd gradient = objective.gradient();
    const auto take_step = [&] {
      const Eigen::VectorXd direction = history.solve(gradient, precondition);
      const double length = history.empty() && !is_preconditioned ? 1 / direction.norm() : 1;
      return take_wolfe_step(objective, point, value, direction, length);
    };
    std::optional<double> new_value = take_step();
    if (!new_value && !history.empty()) {
      history.clear();
      new_value = take_step();
    }
    if (!new_value) return {step, false};
    value = *new_value;
    history.add_pair(point - start, gradient - objective.gradient(), precondition);
  }
}

}  // namespace entrodraw::numerics
