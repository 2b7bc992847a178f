#include "multivariate/validation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

namespace entrodraw::joint {
namespace {

/// Validation expects at least this many points in a violation whose mass is the tolerance.
constexpr double min_expected_hits = 5;
/// The probe and the pilot points add at most this many evaluations to each validation trial.
constexpr double validation_overhead = 0.125;
constexpr int max_validation_attempts = 4;
/// Of the remaining evaluations, for a set after which no other is needed.
constexpr double last_set_fraction = 0.87;

double get_preferred_trials(double min_trials) {
  return std::max(min_trials, std::clamp(4 * min_trials, 4e5, 4e6));
}

}  // namespace

double predict_validation_evaluations(const trained_model& model, double acceptance) {
  if (model.is_partial) return get_preferred_trials(0);
  const double min_trials = min_expected_hits / (model.measured.tolerance * acceptance);
  return 2 * (1 + validation_overhead) * get_preferred_trials(min_trials);
}

map_validator::map_validator(target_density& target, random_stream& random, const options& settings,
                             trained_model& model)
    : target_(&target),
      random_(&random),
      model_(&model),
      tolerance_(model.measured.tolerance),
      has_limit_(settings.max_evaluations != 0 || settings.max_seconds > 0) {}

double map_validator::count_min_trials(double efficiency) const {
  return model_->is_partial ? 0 : min_expected_hits / (tolerance_ * efficiency);
}

double map_validator::count_min_evaluations(double acceptance) const {
  if (model_->is_partial) return 0;
  return (1 + validation_overhead) * min_expected_hits / (tolerance_ * acceptance);
}

void map_validator::add_training_set(const weight_statistics& weights, double weight) {
  pool_.add(weights, weight * weights.trial_count());
}

double map_validator::require_feasible_trials(double efficiency) const {
  // In the units of trial_cost. A network has already taken about as long to train.
  const double max_work = std::holds_alternative<autoregressive_data>(model_->map) ? 1e11 : 3e10;
  const double min_trials = count_min_trials(efficiency);
  const double min_work = min_trials * (2 * best_->map()->trial_cost() + 200);
  if (efficiency > 2 * min_efficiency && min_work <= max_work) return min_trials;
  throw error(fmt::format(
      "the best map accepts {:.2g} of its trials, too few to validate a tolerance of {:g}; {}give "
      "channels or variables that follow the ridges and poles of f, increase the tolerance, or {}",
      efficiency, tolerance_, has_limit_ ? "increase max_evaluations or max_seconds, " : "",
      partial_remedy));
}

weight_statistics map_validator::draw_set(double min_trials, double later_trials,
                                          evaluation_budget budget) {
  constexpr double margin = 0.01;  // For the noise in the fraction inside, and for invalid values.
  const double cost = best_->inside_fraction() + validation_overhead + margin;  // Per trial.
  target_->require_evaluations(
      cost * (min_trials + later_trials),
      fmt::format("to validate a map that accepts {:.2g} of them", best_->acceptance()));
  const double max_trials = target_->remaining_evaluations() / cost - later_trials;
  budget.max_count = std::min(budget.max_count, max_trials);
  const double trials = std::max(min_trials, static_cast<double>(target_->resolve_budget(budget)));
  weight_statistics weights(*target_, *random_,
                            make_sources(best_->map(), static_cast<std::size_t>(trials), probe_));
  // The training sets disagree if they were drawn before a search found more mass.
  if (!std::exchange(has_validation_set_, true) && !pool_.is_consistent(weights)) pool_ = {};
  pool_.add(weights, weights.trial_count());
  pool_.record(model_->measured);
  model_->measured.inside_fraction = std::max(weights.inside_fraction(), min_magnitude);
  return weights;
}

void map_validator::validate(const map_candidate& best, const map_pointer& probe) {
  best_ = &best;
  probe_ = probe;
  target_->reserve_evaluations(0);
  target_->set_budget_base(inf);
  target_->begin_stage("checking on fresh points");
  if (model_->is_partial) {
    choose_partial_bound();
  } else if (std::holds_alternative<autoregressive_data>(model_->map)) {
    validate_by_confidence_limit();
  } else {
    validate_by_holdout();
  }
}

/// Chooses the bound on one set of new points, and measures the misplaced probability on another.
void map_validator::validate_by_holdout() {
  constexpr double bound_set_fraction = 0.25;
  constexpr double test_set_fraction = 0.45;
  double min_trials = require_feasible_trials(best_->efficiency());
  // Only the measurement needs `min_trials`. A bound from fewer points is less likely to pass.
  weight_statistics weights =
      draw_set(min_trials / 4, min_trials, {get_preferred_trials(min_trials), bound_set_fraction});
  measurements& measured = model_->measured;
  measured.log_bound = -inf;
  for (int attempt = 0; attempt < max_validation_attempts; ++attempt) {
    const double log_bound = weights.choose_log_bound(bound_tolerance_ratio * tolerance_);
    measured.log_bound = std::max(measured.log_bound, log_bound);
    min_trials = require_feasible_trials(std::exp(weights.log_integral() - measured.log_bound));
    const double max_trials = std::ldexp(get_preferred_trials(min_trials), attempt);
    weights = draw_set(min_trials, 0, {max_trials, test_set_fraction});
    record_misplaced(weights);
    if (measured.misplaced + 2 * measured.misplaced_error <= tolerance_) return;
  }
  throw error(fmt::format(
      "the bound on the weights cannot be certified: the misplaced probability, {:.2g} +- {:.2g}, "
      "exceeds tolerance ({:g}); cut off any pole or heavy tail, increase the tolerance, or {}",
      measured.misplaced, measured.misplaced_error, tolerance_, partial_remedy));
}

// The misplaced probability decreases with the bound. So lowering the bound until the upper
// confidence limit reaches the goal is a fixed sequence of tests, whose error rate is that of one.
// All the evaluations can then go into a single set.
void map_validator::validate_by_confidence_limit() {
  constexpr double tolerance_ratio = 0.95;
  measurements& measured = model_->measured;
  // The last round of training is too small to resolve the tolerance, so it gives only a guess.
  double max_trials = std::min(get_preferred_trials(count_min_trials(best_->efficiency())),
                               4e9 / best_->map()->trial_cost());
  for (double min_trials = 0;;) {
    const weight_statistics weights = draw_set(min_trials, 0, {max_trials, last_set_fraction});
    measured.log_bound = weights.choose_log_bound(tolerance_ratio * tolerance_);
    record_misplaced(weights);
    min_trials = require_feasible_trials(measured.efficiency());
    if (weights.trial_count() >= min_trials) return;
    max_trials = 1.5 * min_trials;
  }
}

void map_validator::choose_partial_bound() {
  constexpr double max_log_ratio = 6.9;  // At least one trial in 1000 gives an event.
  const weight_statistics weights = draw_set(0, 0, {has_limit_ ? 4e6 : 4e5, last_set_fraction});
  measurements& measured = model_->measured;
  if (!std::isfinite(measured.log_integral)) {
    throw limit_exceeded(
        "f is zero at every point that the trained map drew; increase max_evaluations, or shrink "
        "the box");
  }
  measured.log_bound = std::clamp(weights.choose_log_bound(tolerance_), measured.log_integral,
                                  measured.log_integral + max_log_ratio);
  record_misplaced(weights);
}

void map_validator::record_misplaced(const weight_statistics& weights) {
  measurements& measured = model_->measured;
  const weight_statistics::estimate misplaced = weights.estimate_misplaced(measured.log_bound);
  measured.misplaced = misplaced.value;
  measured.misplaced_error = misplaced.error;
}

}  // namespace entrodraw::joint
