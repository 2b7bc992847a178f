#include "multivariate/candidate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace entrodraw::joint {

/// The order of the Renyi divergence that a mixture finally minimizes.
constexpr double final_order = 5;

std::vector<point_source> make_sources(const map_pointer& map, std::size_t trials,
                                       const map_pointer& probe) {
  const std::size_t tail_trials = trials / 4;
  std::vector<point_source> sources{{map, trials - tail_trials + 1},
                                    {map->make_widened(), tail_trials + 1}};
  if (probe) sources.push_back({.map = probe, .trials = trials / 16 + 1});
  return sources;
}

map_candidate::map_candidate(learner initial, target_density& target, random_stream& random,
                             double tolerance)
    : learner_(std::move(initial)), target_(&target), random_(&random), tolerance_(tolerance) {
  if (const auto* fixed = std::get_if<map_pointer>(&learner_)) map_ = *fixed;
  run_short_fit();
}

map_candidate::map_candidate(map_pointer map, const weight_statistics& weights,
                             target_density& target, random_stream& random, double tolerance)
    : learner_(map),
      target_(&target),
      random_(&random),
      tolerance_(tolerance),
      map_(std::move(map)) {
  record_statistics(weights);
}

void map_candidate::run_short_fit() {
  constexpr std::size_t step_count = 30;
  target_->begin_stage("fitting the map");
  if (auto* mixture = std::get_if<mixture_learner>(&learner_)) {
    for (const double order : {1.0, final_order}) mixture->run_gradient_ascent(step_count, order);
  }
  if (std::holds_alternative<cell_learner>(learner_)) refine_cells(0);
  measure_map();
}

void map_candidate::measure_map() {
  if (const auto* mixture = std::get_if<mixture_learner>(&learner_)) map_ = mixture->make_map();
  if (const auto* cells = std::get_if<cell_learner>(&learner_)) map_ = cells->make_map();
  const double count = std::max(1.2e5, 1.2 / tolerance_);
  const std::size_t trials = target_->resolve_budget({.max_count = count, .max_fraction = 0.03});
  record_statistics({*target_, *random_, make_sources(map_, trials)});
}

void map_candidate::record_statistics(const weight_statistics& weights) {
  constexpr double resolution = 2e-6;  // The smallest probability that the trials can measure.
  constexpr double min_inside_fraction = 1e-9;
  log_bound_ = weights.choose_log_bound(std::max(bound_tolerance_ratio * tolerance_, resolution));
  log_integral_ = weights.log_integral();
  inside_fraction_ = std::max(weights.inside_fraction(), min_inside_fraction);
}

void map_candidate::refit(const point_cloud& violations) {
  constexpr std::size_t max_points = 2048;
  if (auto* mixture = std::get_if<mixture_learner>(&learner_)) {
    // Square roots give a small region enough points, and reduce the noise of the weights.
    point_cloud tempered = violations;
    for (double& weight : tempered.weights) weight = std::sqrt(weight);
    mixture->cover_points(tempered.resample(max_points, *random_), violations.total_weight());
  }
  if (auto* cells = std::get_if<cell_learner>(&learner_)) cells->cover_points(violations);
  run_short_fit();
}

void map_candidate::set_warp(axis_warp warp) {
  std::get<mixture_learner>(learner_).set_warp(std::move(warp));
  run_short_fit();
}

void map_candidate::improve(improvement_budget budget) {
  constexpr int max_cell_rounds = 2;
  if (is_mixture()) grow_mixture(budget);
  if (!std::holds_alternative<cell_learner>(learner_)) return;
  for (int round = 1; round <= max_cell_rounds && !is_sufficient(); ++round) {
    if (target_->used_fraction() >= budget.max_used_fraction) return;
    target_->begin_stage("improving the map");
    refine_cells(round);
    measure_map();
  }
}

void map_candidate::refine_cells(int round) {
  // For 2 to 5 variables. Lower rates need so many cells that draws miss the cache.
  constexpr std::array rejection_rates{0.035, 0.085, 0.4, 0.55};
  constexpr double decay_per_round = 0.8;
  const std::size_t d = target_->dimension();
  const double goal = 1 - rejection_rates[d - 2] * std::pow(decay_per_round, round);
  const evaluation_budget budget{.max_count = (d <= 3 ? 6e6 : 3e7) / (1 + round),
                                 .max_fraction = 0.35};
  std::get<cell_learner>(learner_).refine(goal, target_->resolve_budget(budget));
}

void map_candidate::grow_mixture(improvement_budget budget) {
  constexpr std::size_t step_count = 100;
  constexpr double near_optimal = 0.9;
  constexpr double stall_cost_ratio = 0.97;
  map_candidate trial = *this;
  auto& mixture = std::get<mixture_learner>(trial.learner_);
  double work_seconds = 0;
  // The cost may increase before it decreases, but a large mixture is slow to train.
  const auto get_max_stalls = [&] {
    if (!is_sufficient()) return 4;
    return mixture.size() < 24 ? 2 : 1;
  };
  for (int round = 0, stalls = 0; stalls < get_max_stalls(); ++round) {
    if (acceptance() > near_optimal || target_->used_fraction() > budget.max_used_fraction) return;
    target_->begin_stage("improving the map");
    if (round > 0) mixture.split_components(mixture.size() * 2 / 3 + 1);
    const double seconds_per_point = 1e-9 * (4.5 * mixture.make_map()->trial_cost() + 60);
    work_seconds += seconds_per_point * static_cast<double>(step_count * mixture.batch_size());
    if (work_seconds > budget.max_work_seconds) return;
    mixture.run_gradient_ascent(step_count, final_order);
    trial.measure_map();
    stalls = trial.cost() < stall_cost_ratio * cost() ? 0 : stalls + 1;
    if (trial.cost() < cost()) *this = trial;
  }
}

point_cloud map_candidate::draw_sample(evaluation_budget budget) const {
  point_cloud sample(target_->dimension());
  const auto sources = make_sources(map_, target_->resolve_budget(budget));
  const weight_statistics weights(*target_, *random_, sources, &sample);
  return sample;
}

double map_candidate::efficiency() const {
  return log_integral_ > -inf ? std::exp(log_integral_ - log_bound_) : 0;
}

double map_candidate::cost() const {
  return compute_event_cost(get_performance(), *target_) *
         std::pow(std::max(1.0, acceptance_goal() / acceptance()), 4);
}

}  // namespace entrodraw::joint
