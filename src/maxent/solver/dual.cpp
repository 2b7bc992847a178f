#include "maxent/solver/dual.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "maxent/solver/newton_system.hpp"
#include "numerics/newton.hpp"

namespace entrodraw::maxent {
namespace {

/// The problem for `numerics::iterate_newton`. It updates ln p incrementally: recomputing it from
/// large multipliers that nearly cancel would add new rounding noise at each step.
class dual_ascent {
 public:
  dual_ascent(const design_matrix& matrix, const VectorXd& log_prior)
      : matrix_(matrix),
        log_prior_(log_prior),
        constrained_(matrix.list_constrained()),
        sigma_(VectorXd::Zero(matrix.cols())),
        trial_(matrix.rows()) {
    for (const Index j : constrained_) sigma_[j] = matrix[j].sigma;
    // By weak duality, a feasible problem's dual is at most the largest relative entropy.
    max_value_ = sigma_.any() ? inf : 1 - log_prior.minCoeff();
  }

  void reset(const VectorXd& multipliers) {
    point_.multipliers = multipliers;
    point_.path_length = multipliers.cwiseAbs();
    matrix_.multiply(multipliers, rates_);
    point_.log_probabilities = log_prior_ + rates_;
    point_.log_z = point_.log_probabilities.maxCoeff();
    point_.log_probabilities.array() -= point_.log_z;
    mean_rate_ = 0;
    evaluate_trial(0);
    accept_trial(0);
    drift_ = inf;
  }

  dual_solution& point() { return point_; }
  double value() const { return -point_.log_z - compute_penalty(point_.multipliers); }

  bool is_stationary() {
    constexpr double max_drift = 0.01;  // The Hessian changes by no larger a factor than p does.
    constexpr int max_acceptable_steps = 5;
    const column_moments moments = matrix_.compute_moments(point_.probabilities, constrained_);
    point_.means = moments.mean;
    const VectorXd penalty_gradient = sigma_.cwiseAbs2().cwiseProduct(point_.multipliers);
    rhs_ = {-moments.mean - penalty_gradient,
            moments.absolute + penalty_gradient.cwiseAbs() + sigma_.cwiseMin(1.0)};

    free_ = constrained_;
    std::erase_if(free_, [&](Index j) { return is_at_bound(j) && rhs_.gradient[j] <= 0; });
    if (drift_ > max_drift || !system_ || system_->columns() != free_) {
      system_.emplace(matrix_, point_.probabilities, sigma_, free_, newton_system::origin::mean);
      drift_ = 0;
    }
    step_ = system_->solve(rhs_, free_);
    point_.is_near_boundary = step_.is_near_boundary;
    point_.has_redundancy = !step_.redundant.empty();
    point_.has_near_dependence = !step_.near_dependences.empty();
    acceptable_steps_ = step_.is_acceptable ? acceptable_steps_ + 1 : 0;
    return step_.is_converged || acceptable_steps_ > max_acceptable_steps;
  }

  bool advance() {
    matrix_.report_step(++step_count_);
    const auto is_blocked = [&](Index j) { return is_at_bound(j) && step_.delta[j] < 0; };
    while (std::erase_if(free_, is_blocked) > 0) step_ = system_->solve(rhs_, free_);

    double first_bound = inf;
    for (const Index j : free_) {
      if (!matrix_[j].is_inequality() || step_.delta[j] >= 0) continue;
      first_bound = std::min(first_bound, point_.multipliers[j] / -step_.delta[j]);
    }
    const bool has_moved = try_projected_step(first_bound) || search_line(step_.delta, first_bound);
    return has_moved ? value() < max_value_ : acceptable_steps_ > 0;
  }

  /// Whether the path to the multipliers was so indirect that ln p has accumulated rounding error.
  bool has_accumulated_error() const {
    constexpr double max_ratio = 30;
    const double direct = point_.multipliers.cwiseAbs().dot(rhs_.magnitude);
    return point_.path_length.dot(rhs_.magnitude) > max_ratio * (max_ratio + direct);
  }

 private:
  bool is_at_bound(Index j) const {
    return matrix_[j].is_inequality() && point_.multipliers[j] == 0;
  }

  double compute_penalty(const VectorXd& multipliers) const {
    return sigma_.cwiseProduct(multipliers).squaredNorm() / 2;
  }

  /// Sets the line to search, and returns `max_length`, reduced so that no state overshoots. A
  /// state too improbable to affect the Hessian may grow steeply. Stopping where p * rate equals
  /// the slope puts it into the next Hessian, whereas backtracking would hide it again.
  double prepare_line(const VectorXd& direction, double max_length) {
    constexpr double free_increase = 3;   // Of ln p.
    constexpr double margin = 1 - 1e-12;  // ln p may be the difference of two huge numbers.
    matrix_.multiply(direction, rates_);
    mean_rate_ = direction.dot(point_.means);
    const double slope = direction.dot(rhs_.gradient);
    for (Index i = 0; i < rates_.size(); ++i) {
      const double rate = rates_[i] - mean_rate_;
      if (rate * max_length <= free_increase) continue;
      const double max_log_p = kernels::compute_log(std::clamp(slope / rate, 1e-290, 10.0));
      const double increase = margin * (max_log_p - point_.log_probabilities[i]);
      max_length = std::min(max_length, std::max(increase, free_increase) / rate);
    }
    return max_length;
  }

  void evaluate_trial(double length) {
    const std::span<const double> exponents(point_.log_probabilities.data(), matrix_.rows());
    sums_ = kernels::exponentiate(exponents, rates_.data(), mean_rate_, length, trial_.data());
  }

  /// Updates the probabilities. `length` must be that of the last `evaluate_trial`.
  void accept_trial(double length) {
    const double log_total = kernels::compute_log(sums_.total);
    point_.log_probabilities =
        point_.log_probabilities.array() + (rates_.array() - mean_rate_) * length - log_total;
    point_.probabilities = trial_ * (1 / sums_.total);
    point_.log_z += length * mean_rate_ + log_total;
    drift_ += length * (rates_.array() - mean_rate_).abs().maxCoeff();
  }

  double evaluate_gain(const VectorXd& direction, double length) {
    evaluate_trial(length);
    return length * direction.dot(rhs_.gradient) - kernels::compute_log(sums_.total) -
           compute_penalty(length * direction);
  }

  /// The derivative of the gain. `length` must be that of the last `evaluate_trial`.
  double get_trial_slope(const VectorXd& direction, double length) const {
    return direction.dot(rhs_.gradient) - sums_.moment / sums_.total -
           2 * length * compute_penalty(direction);
  }

  void take_step(const VectorXd& direction, double length) {
    accept_trial(length);
    point_.path_length += length * direction.cwiseAbs();
    for (const Index j : constrained_) {
      const double rounding = 4 * epsilon * point_.multipliers[j];
      point_.multipliers[j] += length * direction[j];
      if (matrix_[j].is_inequality() && point_.multipliers[j] <= rounding)
        point_.multipliers[j] = 0;
    }
  }

  bool search_line(const VectorXd& direction, double first_bound) {
    constexpr double max_extrapolation = 32;
    const double max_length = prepare_line(direction, std::min(first_bound, max_extrapolation));
    const double slope = direction.dot(rhs_.gradient);
    double length = std::min(1.0, max_length);
    const double rounding = 4 * epsilon * (4 + length * direction.cwiseAbs().dot(rhs_.magnitude));
    const auto gain = [&](double trial_length) { return evaluate_gain(direction, trial_length); };
    length = numerics::backtrack(gain, slope, length, rounding);
    if (length == 0) return false;
    // A probability that tends to zero falls only by a factor of e per Newton step, so extrapolate.
    if (length == 1 && !step_.is_acceptable && get_trial_slope(direction, 1) > slope / 4) {
      for (; 2 * length <= max_length; length *= 2) {
        evaluate_trial(2 * length);
        if (!(get_trial_slope(direction, 2 * length) > 0)) break;
      }
      evaluate_trial(length);
    }
    take_step(direction, length);
    return true;
  }

  /// Deactivates several inequalities at once by projecting the step onto the bounds, if that gains
  /// more than stopping at `first_bound`.
  bool try_projected_step(double first_bound) {
    const double min_gain = first_bound * step_.delta.dot(rhs_.gradient) / 2 + 16 * epsilon;
    for (const double length : {1.0, 0.25, 0.0625}) {
      if (length <= first_bound) break;
      VectorXd delta = length * step_.delta;
      for (const Index j : free_) {
        if (matrix_[j].is_inequality()) delta[j] = std::max(delta[j], -point_.multipliers[j]);
      }
      if (prepare_line(delta, 1) == 1 && evaluate_gain(delta, 1) > min_gain) {
        take_step(delta, 1);
        return true;
      }
    }
    return false;
  }

  const design_matrix& matrix_;
  const VectorXd& log_prior_;
  column_list constrained_;
  VectorXd sigma_;
  double max_value_ = inf;

  dual_solution point_;
  gradient_info rhs_;
  column_list free_;
  std::optional<newton_system> system_;
  double drift_ = inf;  ///< A bound on the change of any ln p since `system_` was factored.
  newton_step step_;
  size_t step_count_ = 0;
  int acceptable_steps_ = 0;

  // The line being searched, along which the exponent of state i has the derivative rates_[i].
  VectorXd rates_;
  double mean_rate_ = 0;
  VectorXd trial_;
  kernels::exponential_sums sums_;
};

/// Evenly spaced states, whose multipliers are a cheap starting point. Empty for a small problem.
state_list sample_states(const design_matrix& matrix) {
  constexpr size_t stride = 61;  // A prime, to avoid aliasing with the rows of a table.
  const size_t row_count = matrix.rows();
  const size_t min_sample_size = 1000 + 50 * matrix.columns().size();
  if (!matrix.is_factorable() || row_count / stride < min_sample_size) return {};
  state_list sample(row_count / stride);
  for (size_t k = 0; k < sample.size(); ++k) {
    sample[k] = (2 * k + 1) * row_count / (2 * sample.size());
  }
  return sample;
}

dual_solution run_newton(const design_matrix& matrix, const VectorXd& log_prior, int max_steps) {
  constexpr int max_sample_steps = 200;
  dual_ascent ascent(matrix, log_prior);
  ascent.reset(VectorXd::Zero(matrix.cols()));
  if (const state_list sample = sample_states(matrix); !sample.empty()) {
    const auto guess = run_newton(matrix.select_rows(sample), log_prior(sample), max_sample_steps);
    const double value_at_zero = ascent.value();
    if (guess.is_converged) ascent.reset(guess.multipliers);
    if (!(ascent.value() >= value_at_zero)) ascent.reset(VectorXd::Zero(matrix.cols()));
  }
  bool is_converged = numerics::iterate_newton(ascent, max_steps).converged;
  if (is_converged && ascent.has_accumulated_error()) {
    ascent.reset(VectorXd(ascent.point().multipliers));
    is_converged = numerics::iterate_newton(ascent, max_steps).converged;
  }
  ascent.point().is_converged = is_converged && std::isfinite(ascent.value());
  return std::move(ascent.point());
}

}  // namespace

dual_solution maximize_dual(const design_matrix& matrix, const VectorXd& log_prior) {
  // Each inequality may need one step to enter the active set and another to leave it.
  const Index inequality_count = std::ranges::count_if(matrix.columns(), &column::is_inequality);
  const int max_steps = 500 + static_cast<int>(std::min<Index>(4 * inequality_count, 5000));
  dual_solution dual = run_newton(matrix, log_prior, max_steps);
  column_list unconstrained;
  for (Index j = 0; j < matrix.cols(); ++j) {
    if (matrix[j].type == constraint_type::none) unconstrained.push_back(j);
  }
  dual.means += matrix.compute_moments(dual.probabilities, unconstrained).mean;
  return dual;
}

}  // namespace entrodraw::maxent
