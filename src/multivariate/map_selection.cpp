#include "multivariate/map_selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "multivariate/autoregressive/autoregressive_learner.hpp"
#include "multivariate/validation.hpp"

namespace entrodraw::joint {
namespace {

/// The typical result of a step, as measured on the benchmark cases.
struct step_model {
  map_performance result;
  double evaluations;            ///< Those that it needs to reach that result.
  double unlimited_evaluations;  ///< Those that it takes without a limit.
  /// Its training time besides f, in nanoseconds for each of 1e7 events.
  double training_cost = 0;
};

/// A poor map is refitted after each of many searches.
double predict_refit_evaluations(std::size_t dimension, double acceptance) {
  constexpr double min_acceptance = 1e-4;
  constexpr double max_acceptance = 0.07;
  return 1e6 * std::min(static_cast<double>(dimension), 5.0) *
         std::log(max_acceptance / std::clamp(acceptance, min_acceptance, max_acceptance));
}

step_model get_step_model(training_step step, std::size_t dimension, map_performance mixture) {
  constexpr double network_evaluations = 3e6;
  const auto d = static_cast<double>(dimension);
  if (step == training_step::cells) {
    // For 2 to 5 variables.
    constexpr std::array acceptances{0.95, 0.88, 0.36, 0.3};
    constexpr std::array evaluations{2e4, 2e5, 1e7, 2e7};
    constexpr std::array unlimited_evaluations{1e6, 3e6, 3e6, 3e7};
    const std::size_t k = dimension - 2;
    return {{6 + 1.2 * d, acceptances[k]}, evaluations[k], unlimited_evaluations[k]};
  }
  if (step == training_step::chain) return {{5 + 11 * d, 0.75}, 3e4 * d, 3e4 * d};
  if (step == training_step::network) {
    constexpr double training_cost = 4000;
    const double acceptance = std::clamp(std::pow(mixture.acceptance, 0.25), 0.3, 0.85);
    return {{autoregressive_learner::predict_trial_cost(dimension), acceptance},
            1e4 * d,
            network_evaluations,
            training_cost};
  }
  // It succeeds if f is nearly a product. Otherwise a network must still fit in the budget.
  if (step == training_step::early_warp) {
    return {{1.3 * mixture.trial_cost, 0.3}, 1e6, 2e6 + network_evaluations};
  }
  const double acceptance = std::clamp(std::sqrt(mixture.acceptance), 0.05, d <= 3 ? 0.92 : 0.8);
  return {{1.3 * mixture.trial_cost, acceptance},
          2e5 * d,
          std::min(2e5 * d, 3e6) + predict_refit_evaluations(dimension, mixture.acceptance)};
}

/// Searches grow with the dimension, and validation with the inverse of the tolerance.
double get_default_budget(const target_density& target) {
  if (!target.has_unknown_cost()) return inf;
  return 2e7 * std::max({1.0, static_cast<double>(target.dimension()) / 24,
                         1e-4 / target.model().measured.tolerance});
}

}  // namespace

map_selector::map_selector(const target_density& target)
    : target_(&target),
      steps_{training_step::cells,  training_step::chain,       training_step::short_growth,
             training_step::warp,   training_step::long_growth, training_step::early_warp,
             training_step::network},
      budget_(get_default_budget(target)) {
  if (budget_ == inf) remove_step(training_step::early_warp);
  if (target.dimension() > max_cell_dimension) remove_step(training_step::cells);
  if (target.dimension() <= 3) remove_step(training_step::chain);  // Cells fit the same functions.
}

double map_selector::compute_penalty(double evaluations, double acceptance) const {
  constexpr double exponent = 60;  // An excess of 4% costs a factor of 10.
  constexpr double max_ratio = 100;
  constexpr double search_evaluations = 1e6;
  // The first search also scans 2^20 or 2^22 points, and measures a slope at each.
  const double first_search = search_evaluations + (target_->dimension() <= 3 ? 0x1p21 : 0x1p23);
  const double total = static_cast<double>(target_->evaluations()) + evaluations +
                       (has_searched_ ? 0 : first_search) + search_evaluations +
                       predict_validation_evaluations(target_->model(), acceptance);
  return total > budget_ ? std::pow(std::min(total / budget_, max_ratio), exponent) : 1;
}

// With too few evaluations, a step gives a proportional part of its gain in acceptance.
double map_selector::predict_event_cost(training_step step, map_performance mixture) const {
  auto [result, evaluations, unlimited_evaluations, training_cost] =
      get_step_model(step, target_->dimension(), mixture);
  const double fraction = std::min(target_->estimate_remaining_evaluations() / evaluations, 1.0);
  result.acceptance =
      std::lerp(std::min(mixture.acceptance, result.acceptance), result.acceptance, fraction);
  return (compute_event_cost(result, *target_) + training_cost) *
         compute_penalty(unlimited_evaluations, result.acceptance);
}

std::optional<training_step> map_selector::choose_step(map_performance best,
                                                       map_performance mixture) const {
  std::optional<training_step> choice;
  double min_cost =
      compute_event_cost(best, *target_) *
      compute_penalty(predict_refit_evaluations(target_->dimension(), best.acceptance),
                      best.acceptance);
  for (const training_step step : steps_) {
    const double cost = predict_event_cost(step, mixture);
    if (!(cost < min_cost)) continue;
    min_cost = cost;
    choice = step;
  }
  return choice;
}

}  // namespace entrodraw::joint
