#pragma once

#include <cmath>
#include <cstddef>
#include <variant>
#include <vector>

#include "multivariate/cell/cell_learner.hpp"
#include "multivariate/map_selection.hpp"
#include "multivariate/mixture/mixture_learner.hpp"
#include "multivariate/weight_statistics.hpp"

namespace entrodraw::joint {

/// The bound aims at this fraction of the tolerance, so that validation is likely to pass.
inline constexpr double bound_tolerance_ratio = 0.6;

/// When map_candidate::improve stops.
struct improvement_budget {
  double max_work_seconds = 0;      ///< By the cost model, not the clock. It limits only mixtures.
  double max_used_fraction = 0.65;  ///< See target_density::used_fraction.
};

/// A map in training, with its most recently measured bound and integral.
class map_candidate {
 public:
  /// A plain map is fixed: `refit` and `improve` do not change it.
  using learner = std::variant<mixture_learner, cell_learner, map_pointer>;

  /// Runs a short fit. `target` and `random` must outlive this.
  map_candidate(learner initial, target_density& target, random_stream& random, double tolerance);
  /// A fixed map that `weights` has already measured.
  map_candidate(map_pointer map, const weight_statistics& weights, target_density& target,
                random_stream& random, double tolerance);

  /// Extends the map to `violations`, whose weights are fractions of the integral.
  void refit(const point_cloud& violations);
  /// Enlarges the map while that lowers `cost`, within `budget`.
  void improve(improvement_budget budget);
  /// Replaces the warp of a warped mixture, and refits it.
  void set_warp(axis_warp warp);
  /// New weighted points that represent f.
  [[nodiscard]] point_cloud draw_sample(evaluation_budget budget) const;

  [[nodiscard]] const map_pointer& map() const { return map_; }
  [[nodiscard]] bool is_mixture() const {
    return std::holds_alternative<mixture_learner>(learner_);
  }
  [[nodiscard]] double log_bound() const { return log_bound_; }
  [[nodiscard]] double log_integral() const { return log_integral_; }
  [[nodiscard]] double log_tolerated_mass() const { return log_integral_ + std::log(tolerance_); }
  /// Events per trial, and per evaluation of f.
  [[nodiscard]] double efficiency() const;
  [[nodiscard]] double acceptance() const { return efficiency() / inside_fraction_; }
  [[nodiscard]] double inside_fraction() const { return inside_fraction_; }
  /// The acceptance that is sufficient for an expensive f.
  [[nodiscard]] double acceptance_goal() const { return target_->dimension() <= 3 ? 0.83 : 0.36; }
  [[nodiscard]] bool is_sufficient() const { return acceptance() >= acceptance_goal(); }
  [[nodiscard]] map_performance get_performance() const {
    return {map_->trial_cost() / inside_fraction_, acceptance()};
  }
  /// The modelled nanoseconds per event, times a steep penalty for an acceptance below the goal.
  [[nodiscard]] double cost() const;

 private:
  void run_short_fit();
  void measure_map();
  void record_statistics(const weight_statistics& weights);
  void refine_cells(int round);
  void grow_mixture(improvement_budget budget);

  learner learner_;
  target_density* target_;
  random_stream* random_;
  double tolerance_;
  map_pointer map_;
  double log_bound_ = 0;
  double log_integral_ = 0;
  double inside_fraction_ = 1;
};

/// Divides about `trials` among `map`, its widened form, and `probe` unless that is null.
std::vector<point_source> make_sources(const map_pointer& map, std::size_t trials,
                                       const map_pointer& probe = nullptr);

}  // namespace entrodraw::joint
