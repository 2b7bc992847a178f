#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// The ways to obtain a better map than the first mixture. Ties go to the earlier one.
enum class training_step : std::uint8_t {
  cells,
  chain,
  short_growth,
  warp,
  long_growth,
  early_warp,  ///< Of a mixture that has not grown. It applies only with the default budget.
  network
};

/// What the time of an event depends on, besides f.
struct map_performance {
  double trial_cost;  ///< Nanoseconds of the map for each evaluation of f.
  double acceptance;
};

/// The modelled nanoseconds for one event.
inline double compute_event_cost(map_performance map, const target_density& target) {
  return (map.trial_cost + target.evaluation_cost()) / map.acceptance;
}

/// The rule that selects the map. Each step predicts its time per event, from the best mixture and
/// the evaluations that remain. The step with the lowest prediction runs next, until none is below
/// the time of the best map so far. If the cost of f is unknown, each time has a steep penalty for
/// the evaluations that training, search and validation would need beyond a default budget.
class map_selector {
 public:
  /// `target` must outlive this.
  explicit map_selector(const target_density& target);

  [[nodiscard]] std::optional<training_step> choose_step(map_performance best,
                                                         map_performance mixture) const;
  /// Each step runs at most once.
  void remove_step(training_step step) { std::erase(steps_, step); }
  /// Whether the default budget applies, and still includes the first search for violations.
  [[nodiscard]] bool is_search_planned() const { return budget_ < inf && !has_searched_; }
  void record_search() { has_searched_ = true; }

 private:
  /// For a map that needs `evaluations` more to train.
  [[nodiscard]] double compute_penalty(double evaluations, double acceptance) const;
  [[nodiscard]] double predict_event_cost(training_step step, map_performance mixture) const;

  const target_density* target_;
  std::vector<training_step> steps_;
  double budget_;
  bool has_searched_ = false;
};

}  // namespace entrodraw::joint
