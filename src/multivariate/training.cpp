#include "multivariate/training.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

#include "multivariate/autoregressive/autoregressive_learner.hpp"
#include "multivariate/best_map_tracker.hpp"
#include "multivariate/bound_violation_search.hpp"
#include "multivariate/candidate.hpp"
#include "multivariate/chain/chain_fit.hpp"
#include "multivariate/known_modes.hpp"
#include "multivariate/map_selection.hpp"
#include "multivariate/search/pole_analysis.hpp"
#include "multivariate/search/resolution.hpp"
#include "multivariate/search/search_points.hpp"
#include "multivariate/search/tail_analysis.hpp"
#include "multivariate/validation.hpp"
#include "multivariate/warm_start.hpp"

namespace entrodraw::joint {
namespace {

// Evaluations of f, as {max_count, max_fraction}.
constexpr evaluation_budget divergence_check_budget{1024, 0.005};
constexpr evaluation_budget resolution_check_budget{3e4, 0.01};
constexpr evaluation_budget quantile_budget{1.5e5, 0.04};
constexpr evaluation_budget chain_grid_budget{inf, 0.15};
constexpr evaluation_budget known_mass_budget{4e4, 0.01};

// Growth of a mixture, as {max_work_seconds, max_used_fraction}.
constexpr improvement_budget short_growth_budget{1, 0.2};
constexpr improvement_budget long_growth_budget{9};

// The fractions of the user's limit after which a stage is skipped.
constexpr double optional_stage_cutoff = 0.55;
constexpr double refit_cutoff = 0.7;

constexpr int max_refit_rounds = 8;
constexpr std::size_t check_point_count = 16;
/// Where the autoregressive map may need the evaluations, other stages see this fraction of them.
constexpr double screening_fraction = 0.3;
constexpr double max_screening_base = 1e7;
/// A violation that an increase of ln(bound) by this much covers is left to validation.
constexpr double log_bound_slack = 0.15;

void keep_cheaper(map_candidate& best, map_candidate other) {
  if (other.cost() < best.cost()) best = std::move(other);
}

class trainer {
 public:
  trainer(const joint_function& f, const options& settings, trained_model& model)
      : model_(&model),
        tolerance_(model.measured.tolerance),
        target_(f, model, settings),
        random_(settings.seed),
        warm_start_(settings, model, random_),
        search_(target_, random_, warm_start_.hints),
        modes_(target_),
        selector_(target_),
        validator_(target_, random_, settings, model),
        known_mass_(target_.dimension()) {}

  void run_stages() {
    if (is_network_likely()) {
      limit_budgets(screening_fraction);
      target_.set_logging(true);
    }
    find_modes();
    map_candidate best = select_map();
    require_resolvable(target_, best.draw_sample(resolution_check_budget), tolerance_);
    check_poles(best);
    if (best.map() != bounded_map_ && !model_->is_partial) throw_unbounded();
    record_check_points();
    model_->map = best.map()->data();
    // With full unweighting, any map but a network has been refitted until it covers every mode.
    if (model_->is_partial || modes_.size() > 0) {
      update_modes();
      probe_ = modes_.make_map(probe_);
    }
    validator_.validate(best, probe_);
    check_box_violations(best);
    model_->has_invalid_values = target_.has_invalid_values();
    model_->measured.evaluations = target_.evaluations();
    model_->measured.smallest_volume = search_.smallest_volume();
    model_->measured.searched_volume = search_.searched_volume();
  }

 private:
  void find_modes() {
    constexpr double typical_acceptance = 0.45;
    constexpr double max_unresolved_fraction = 0.5;  // The weights are not yet accurate.
    target_.require_evaluations(validator_.count_min_trials(1), "to validate any map");
    reserve_validation(typical_acceptance, target_.remaining_evaluations() / 2);
    known_mass_ = search_.find_modes();
    const std::size_t count = target_.resolve_budget(divergence_check_budget) + 1;
    require_resolvable(target_, known_mass_.resample(count, random_), max_unresolved_fraction);
    const extent mass(known_mass_);
    const point_cloud origin = known_mass_.resample(1, random_);
    require_integrable_tails(target_, random_, origin[0], mass);
    require_no_spurious_zero(target_, origin[0], mass, tolerance_);
    update_bulk();
  }

  /// Reserves evaluations for two sets of validation points, but at most `max_count`.
  void reserve_validation(double acceptance, double max_count) {
    constexpr double partial_fraction = 0.2;
    const double count = model_->is_partial ? partial_fraction * target_.remaining_evaluations()
                                            : 2 * validator_.count_min_evaluations(acceptance);
    target_.reserve_evaluations(std::min(count, max_count));
  }

  void limit_budgets(double fraction) {
    target_.set_budget_base(
        std::min(fraction * target_.remaining_evaluations(), max_screening_base));
  }

  void update_modes(double budget_fraction = screening_fraction) {
    limit_budgets(budget_fraction);
    modes_.add_candidates(search_.take_mode_candidates());
  }

  /// A network can be restandardized only in its first rounds, so one that has no guide needs a
  /// search for distant modes before them.
  void search_beyond_modes() {
    limit_budgets(screening_fraction);
    const map_candidate laplace = make_candidate(modes_.make_map());
    if (laplace.log_integral() > -inf) find_violations(laplace, laplace.log_bound());
    update_modes(1);
  }

  void update_bulk() {
    constexpr double bulk_sigmas = 6;
    target_.set_bulk(clip_to_mass(target_.support(), extent(known_mass_), bulk_sigmas));
  }

  void check_poles(const map_candidate& best) {
    constexpr std::size_t mass_start_count = 4;
    point_cloud starts = search_.pole_candidates();
    starts.append(known_mass_.resample(mass_start_count, random_));
    require_integrable_poles(target_, random_, starts, extent(known_mass_),
                             best.log_tolerated_mass());
  }

  /// Validation covers only the violations that the last search followed.
  void check_box_violations(const map_candidate& best) const {
    const point_cloud violations = search_.select_box_violations(
        make_prediction(best, target_.support(), model_->measured.log_bound));
    if (!(violations.total_weight() > 1)) return;
    throw error(fmt::format(
        "f has more narrow peaks than the map can cover, such as one at {}; shrink the box, or "
        "increase the tolerance",
        target_.describe_heaviest(violations)));
  }

  [[noreturn]] void throw_unbounded() const {
    throw error(fmt::format(
        "the bound on the weights cannot be certified, since every search finds more mass above "
        "it, most recently at {}; increase max_evaluations, shrink the box, or {}",
        violation_position_, partial_remedy));
  }

  /// Whether it would be trained if the first mixture were mediocre, and no chain were to fit. The
  /// default budget is no reason to shorten the searches.
  [[nodiscard]] bool is_network_likely() const {
    constexpr map_performance mediocre{.trial_cost = 20, .acceptance = 0.1};
    map_selector selector = selector_;
    selector.remove_step(training_step::chain);
    return warm_start_.network ||
           (!selector.is_search_planned() &&
            selector.choose_step(mediocre, mediocre) == training_step::network);
  }

  /// Runs the steps that `selector_` chooses, and returns the map with the lowest cost.
  map_candidate select_map() {
    // Below this, the minimum batches of the other maps can exhaust the limit.
    const double min_evaluations = 2e4 * static_cast<double>(target_.dimension());
    const bool is_short = model_->is_partial && target_.remaining_evaluations() < min_evaluations;
    if (is_short || warm_start_.network) return fit_network(nullptr);
    map_candidate mixture = fit_gaussians();
    map_candidate best = mixture;
    if (warm_start_.map) resume_training(best, mixture);
    for (;;) {
      map_performance current = best.get_performance();
      if (best.map() == unbounded_map_) current.acceptance = 0;
      const auto step = selector_.choose_step(current, mixture.get_performance());
      if (step && has_budget()) {
        selector_.remove_step(*step);
        if (*step != training_step::network) {
          run_step(*step, best, mixture);
          continue;
        }
        // The long first search is far faster under this map than under a network.
        if (selector_.is_search_planned()) find_violations(best, best.log_bound());
        const bool is_bounded = best.map() == bounded_map_;
        map_candidate network = fit_network(best.map());
        if (!is_bounded || network.cost() < best.cost()) return network;
        validator_.discard_training_sets();
      }
      // A search can reveal mass that changes the predictions.
      if (is_searched(best)) return best;
      end_screening();
      const bool is_mixture = best.map() == mixture.map();
      refit_until_bounded(best);
      if (is_mixture) mixture = best;
    }
  }

  void resume_training(map_candidate& best, map_candidate& mixture) {
    map_data data = warm_start_.map->data();
    if (auto* initial = std::get_if<mixture_data>(&data)) {
      keep_cheaper(mixture, make_candidate(mixture_learner(target_, random_, std::move(*initial))));
      best = mixture;
      return;
    }
    map_candidate previous = make_candidate(warm_start_.map);
    if (previous.cost() < best.cost() && !has_violations(previous)) best = std::move(previous);
  }

  void run_step(training_step step, map_candidate& best, map_candidate& mixture) {
    const bool was_mixture = best.map() == mixture.map();
    std::optional<map_candidate> other;
    if (step != training_step::chain) end_screening();
    if (step == training_step::chain) {
      other = fit_chain(mixture);
    } else if (step == training_step::cells) {
      other = fit_cells();
    } else if (step == training_step::early_warp) {
      try_warp(mixture);
    } else {
      selector_.remove_step(training_step::early_warp);
      if (!std::exchange(has_grown_, true)) prepare_growth(mixture);
      if (step == training_step::short_growth) mixture.improve(short_growth_budget);
      if (step == training_step::warp) try_warp(mixture);
      if (step == training_step::long_growth) mixture.improve(long_growth_budget);
    }
    if (was_mixture || mixture.cost() < best.cost()) best = mixture;
    if (!other || !(best.map() == unbounded_map_ || other->cost() < best.cost())) return;
    best = std::move(*other);
    // Refitting lowers the acceptance of cells, and splitting restores it.
    if (refit_until_bounded(best)) best.improve({.max_used_fraction = 0.3});
  }

  /// Extends `mixture` to the modes that it misses, but leaves most of the limit for improving it.
  void prepare_growth(map_candidate& mixture) {
    constexpr double max_used_fraction = 0.2;
    for (int round = 0; round < max_refit_rounds; ++round) {
      const auto found = find_violations(mixture, mixture.log_bound() + log_bound_slack);
      if (!found) break;
      mixture.refit(*found);
      if (target_.used_fraction() > max_used_fraction) break;
    }
    reserve_validation(std::sqrt(mixture.acceptance()), target_.remaining_evaluations() / 2);
    reweight_known_mass(mixture);
  }

  void end_screening() {
    target_.set_budget_base(inf);
    target_.set_logging(false);
  }

  [[nodiscard]] bool is_searched(const map_candidate& candidate) const {
    return candidate.map() == bounded_map_ || candidate.map() == unbounded_map_;
  }

  [[nodiscard]] bool can_search() const {
    constexpr double min_evaluations =
        2500;  // The minimum batches of a search could exhaust fewer.
    return !model_->is_partial || target_.remaining_evaluations() > min_evaluations;
  }

  /// For a map that cannot be refitted to violations, and so must have none.
  bool has_violations(const map_candidate& candidate) {
    return find_violations(candidate, candidate.log_bound() + 2 * log_bound_slack).has_value();
  }

  /// Alternates drawing points with replaying all that have been drawn. `guide`, if it is not null,
  /// also proposes points until the first search for violations.
  map_candidate fit_network(map_pointer guide) {
    constexpr int round_count = 40;
    constexpr int search_round = round_count * 2 / 5;
    constexpr int comparison_period = round_count / 8;
    constexpr double validation_fraction = 0.25;
    constexpr double max_reserved_fraction = 0.6;
    constexpr double max_draw_nanoseconds = 6e9;
    // For replays and draws together. A replay takes three passes, and a drawn point two.
    constexpr double max_pass_nanoseconds = 4.1e10;
    constexpr double max_replays_per_point = 9;
    const double trial_cost = autoregressive_learner::predict_trial_cost(target_.dimension());
    const double max_count = std::min(2e6, max_draw_nanoseconds / trial_cost) / round_count;
    const double max_passes = max_pass_nanoseconds / trial_cost / round_count;
    const double min_reserved = validation_fraction * target_.remaining_evaluations();
    target_.reserve_evaluations(min_reserved);
    update_modes(1);
    if (!guide && !warm_start_.network && modes_.size() > 0 && can_search()) search_beyond_modes();
    limit_budgets(screening_fraction);
    autoregressive_learner learner(target_, random_, known_mass_, warm_start_.network);
    target_.set_logging(false);
    probe_ = std::move(guide);
    best_map_tracker tracker;
    for (int round = 0;; ++round) {
      target_.set_budget_base(inf);
      target_.begin_stage("training the autoregressive map");
      const double progress = 1.0 * round / round_count;
      const auto budget = static_cast<double>(
          target_.resolve_budget({max_count, 0.95 / (round_count + 1 - round)}));
      const map_pointer map = learner.make_map();
      const bool is_compared = round % comparison_period == 0;
      const weight_statistics weights =
          draw_training_set(learner, map, budget * learner.get_drawn_fraction(progress),
                            is_compared ? &tracker : nullptr);
      const map_pointer result = is_compared ? tracker.submit_map(map) : map;
      if (round > search_round) validator_.add_training_set(weights, std::pow(progress, 3));
      if (round == round_count) {
        target_.reserve_evaluations(0);
        map_candidate candidate =
            result == map ? make_candidate(map, weights) : make_candidate(result);
        update_probe(candidate);
        bounded_map_ = result;
        return candidate;
      }
      if (round == search_round) {
        const map_candidate candidate = make_candidate(map, weights);
        target_.set_logging(true);
        update_probe(candidate);
        target_.set_logging(false);
        update_modes();
        const double needed = 1.5 * validator_.count_min_evaluations(candidate.acceptance());
        const double max_reserved = max_reserved_fraction * target_.remaining_evaluations();
        target_.reserve_evaluations(std::max(min_reserved, std::min(needed, max_reserved)));
      }
      const double max_replays = (max_passes - 2 * budget) / 3;
      learner.replay(std::min(max_replays_per_point * budget, max_replays), round, round_count);
    }
  }

  /// The probe takes the violations of `network` into the later rounds, or into validation.
  void update_probe(const map_candidate& network) {
    limit_budgets(screening_fraction);
    if (network.log_integral() > -inf && can_search())
      find_violations(network, network.log_bound());
  }

  /// `tracker` may be null.
  weight_statistics draw_training_set(autoregressive_learner& learner, const map_pointer& map,
                                      double count, best_map_tracker* tracker) {
    constexpr std::size_t trials_per_mode = 16;
    const auto trials = static_cast<std::size_t>(count);
    std::vector<point_source> sources = make_sources(map, trials, probe_);
    if (modes_.size() > 0) {
      const std::size_t mode_trials = std::min(trials / 6, trials_per_mode * (modes_.size() + 2));
      sources.push_back({modes_.make_map(), mode_trials + 1});
    }
    double total = 0;
    for (const point_source& source : sources) total += static_cast<double>(source.trials);
    const auto store = [&, log_total = std::log(total)](const evaluated_block& block) {
      for (std::size_t n = 0; n < block.drawn.count; ++n) {
        learner.add_evaluation(&block.drawn.points[n * target_.dimension()], block.log_f[n],
                               block.log_g[n] - log_total, block.log_q[n]);
      }
      if (tracker) tracker->add_block(block);
    };
    return {target_, random_, sources, nullptr, store};
  }

  map_candidate make_candidate(map_candidate::learner learner) {
    return {std::move(learner), target_, random_, tolerance_};
  }

  map_candidate make_candidate(map_pointer map, const weight_statistics& weights) {
    return {std::move(map), weights, target_, random_, tolerance_};
  }

  map_candidate fit_gaussians(knot_table knots = {}) {
    axis_warp warp(target_.support(), std::move(knots));
    return make_candidate(mixture_learner(target_, random_, std::move(warp), known_mass_));
  }

  map_candidate fit_cells() {
    constexpr int max_rounds = 4;
    map_candidate cells = make_candidate(cell_learner(target_, random_, known_mass_, tolerance_));
    require_resolvable(target_, cells.draw_sample(resolution_check_budget), tolerance_);
    // Cells can miss the far end of a ridge, and a bound high enough to cover it hides it from the
    // search. So search under the bound of a map that nearly meets the goal.
    const double search_acceptance = 0.7 * cells.acceptance_goal();
    const auto is_near_goal = [&] { return !(cells.acceptance() < 0.8 * cells.acceptance_goal()); };
    for (int round = 0; round < max_rounds && !is_near_goal() && has_budget(); ++round) {
      const auto found = find_violations(cells, cells.log_integral() - std::log(search_acceptance));
      if (!found) break;
      cells.refit(*found);
    }
    cells.improve({});
    return cells;
  }

  std::optional<map_candidate> fit_chain(map_candidate& mixture) {
    constexpr double high_acceptance = 0.5;
    constexpr double min_goal_fraction = 0.25;
    const auto graph = chain_fit::detect(target_, known_mass_, random_);
    if (!graph || graph->count_evaluations() > target_.resolve_budget(chain_grid_budget)) return {};
    const auto found = find_violations(mixture, mixture.log_bound() + log_bound_slack);
    if (found) mixture.refit(*found);
    std::optional<map_candidate> best;
    // The second grid comes from draws of the first chain, which extend further into the tails.
    for (int round = 0; round < 2; ++round) {
      if (graph->count_evaluations() > target_.resolve_budget(chain_grid_budget)) break;
      if (best && best->acceptance() > high_acceptance) break;
      map_pointer map = graph->make_map(draw_quantile_sample(best ? *best : mixture), random_);
      if (!map) break;
      map_candidate next = make_candidate(std::move(map));
      if (!best || next.cost() < best->cost()) best = std::move(next);
    }
    if (!best || !(best->acceptance() > min_goal_fraction * best->acceptance_goal())) return {};
    return has_violations(*best) ? std::nullopt : best;
  }

  void try_warp(map_candidate& best) {
    knot_table knots = fit_knots(draw_quantile_sample(best), target_.support());
    if (knots.empty()) return;
    map_candidate warped = fit_gaussians(std::move(knots));
    // The first knots came from a map that may have had too few points in the tails.
    for (int round = 0; round < 2; ++round) {
      knots = fit_knots(draw_quantile_sample(warped), target_.support());
      if (knots.empty()) break;
      map_candidate next = warped;
      next.set_warp({target_.support(), std::move(knots)});
      if (!(next.cost() < warped.cost())) break;
      warped = std::move(next);
    }
    if (has_grown_) warped.improve({.max_work_seconds = 1});
    keep_cheaper(best, std::move(warped));
  }

  /// New weighted points from `source`, or `known_mass_` if its effective size is much larger.
  point_cloud draw_quantile_sample(const map_candidate& source) {
    point_cloud sample = source.draw_sample(quantile_budget);
    return sample.effective_size() > known_mass_.effective_size() / 4 ? sample : known_mass_;
  }

  [[nodiscard]] bool has_budget() const { return target_.used_fraction() < optional_stage_cutoff; }

  /// Runs a new search, and returns the mass above `log_bound` unless it is within the tolerance.
  std::optional<point_cloud> find_violations(const map_candidate& candidate, double log_bound) {
    constexpr double min_tolerance = 3e-6;
    constexpr std::size_t max_added_points = 512;
    if (!std::isfinite(candidate.log_integral())) {
      throw invalid_argument(fmt::format(
          "f is positive at {}, but its support has no measurable volume; solve any constraint for "
          "one variable, and remove that variable",
          target_.describe_point(known_mass_[0])));
    }
    auto found =
        find_bound_violations(target_, search_, random_, candidate, log_bound, known_mass_);
    selector_.record_search();
    probe_ = found.probe;
    const double max_mass = bound_tolerance_ratio * std::max(tolerance_, min_tolerance);
    const bool is_bounded = found.points.total_weight() <= max_mass;
    bounded_map_ = is_bounded ? candidate.map() : nullptr;
    if (is_bounded) return std::nullopt;
    const point_cloud added = found.points.resample(max_added_points, random_);
    for (std::size_t n = 0; n < added.size(); ++n) known_mass_.add(added[n]);
    update_bulk();
    return std::move(found.points);
  }

  /// Refits `candidate` on bound violations. Returns false if too many remain.
  bool refit_until_bounded(map_candidate& candidate) {
    constexpr double max_remaining_mass = 1e-2;  // Validation covers less by raising the bound.
    if (candidate.map() == bounded_map_) return true;
    if (candidate.map() == unbounded_map_) return false;
    for (int round = 0;; ++round) {
      const auto found = find_violations(candidate, candidate.log_bound() + log_bound_slack);
      if (!found) break;
      if (round == max_refit_rounds || target_.used_fraction() > refit_cutoff) {
        if (!(found->total_weight() > max_remaining_mass)) break;
        unbounded_map_ = candidate.map();
        violation_position_ = target_.describe_heaviest(*found);
        return false;
      }
      candidate.refit(*found);
    }
    bounded_map_ = candidate.map();
    // If this map can be validated, later stages must leave enough evaluations for that.
    const double max_reserved = 0.8 * target_.remaining_evaluations();
    if (validator_.count_min_evaluations(candidate.acceptance()) < max_reserved) {
      reserve_validation(candidate.acceptance(), max_reserved);
    }
    reweight_known_mass(candidate);
    return true;
  }

  /// The Metropolis chains gave each mode its shape. Draws from a good map also give its weight.
  void reweight_known_mass(const map_candidate& candidate) {
    constexpr double min_useful_efficiency = 0.02;
    constexpr std::size_t new_count = 8192;
    constexpr double old_weight = 0.05;  // Some old points stay, so that no small mode is lost.
    if (candidate.efficiency() < min_useful_efficiency || !has_budget()) return;
    const auto sample = candidate.draw_sample(known_mass_budget).resample(new_count, random_);
    known_mass_ = known_mass_.resample(new_count / 2, random_);
    const double old_scale = old_weight * sample.total_weight() / known_mass_.total_weight();
    for (double& weight : known_mass_.weights) weight *= old_scale;
    known_mass_.append(sample);
    const double scale = static_cast<double>(known_mass_.size()) / known_mass_.total_weight();
    for (double& weight : known_mass_.weights) weight *= scale;
  }

  void record_check_points() {
    const point_cloud points = known_mass_.resample(check_point_count, random_);
    model_->check_points = points.points;
    model_->check_values = target_.log_values(points);
  }

  trained_model* model_;
  double tolerance_;
  target_density target_;
  random_stream random_;
  warm_start warm_start_;
  mode_search search_;
  known_modes modes_;
  map_selector selector_;
  map_validator validator_;
  point_cloud known_mass_;     ///< Represents all the mass that the searches have found.
  map_pointer bounded_map_;    ///< The last search found no significant violation of its bound.
  map_pointer unbounded_map_;  ///< Refitting left a large violation, at `violation_position_`.
  std::string violation_position_;
  bool has_grown_ = false;  ///< A step has enlarged or warped the mixture.
  map_pointer probe_;       ///< Covers the violations of the last search.
};

}  // namespace

void train_model(const joint_function& f, const options& settings, trained_model& model) {
  trainer(f, settings, model).run_stages();
}

}  // namespace entrodraw::joint
