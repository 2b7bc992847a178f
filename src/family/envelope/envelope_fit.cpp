#include "family/envelope/envelope_fit.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <entrodraw/error.hpp>

#include "family/envelope/parameter_measure.hpp"
#include "family/model/parameter_box.hpp"

namespace entrodraw::families {
namespace {

// A bin takes about 55 bytes, and a unit of work about 25 ns.
constexpr std::size_t max_envelope_bins = 96'000;
constexpr std::size_t max_envelope_work = 80'000'000;
constexpr std::size_t max_tightening_work = 40'000'000;
constexpr std::size_t trial_bins = 6000;
constexpr std::size_t trial_work = 5'000'000;
/// A later decomposition must win by this factor, as it is less simple.
constexpr double cost_margin = 1.1;

class envelope_fitter {
 public:
  envelope_fitter(const family_definition& definition, double tolerance, training_budget& budget)
      : definition_(definition),
        problem_(envelope_problem::from_definition(definition)),
        tolerance_(tolerance),
        budget_(budget) {}

  envelope fit(envelope_role role) {
    check_range();
    if (definition_.has_callable()) {
      best_ = std::make_unique<cell_tree>(problem_.parameters, decompose_relative(problem_),
                                          &definition_, tolerance_);
      best_->refine(trial_bins, trial_work, budget_);
    } else {
      select_formula_tree(role);
    }
    const std::size_t factor =
        std::ranges::any_of(problem_.parameters, &parameter::is_integer) ? 2 : 1;
    if (role == envelope_role::all_draws) {
      best_->refine(factor * max_envelope_bins, factor * max_envelope_work, budget_);
      if (!definition_.has_callable()) best_->tighten(factor * max_tightening_work, budget_);
    }
    count_evaluations(*best_);
    check_suspects();
    envelope model = best_->build_envelope();
    if (extent_ == 0 && model.bins.empty()) {
      throw invalid_argument(
          "f has no mass at any of the parameters evaluated; check f and the limits of x");
    }
    return model;
  }

 private:
  struct candidate {
    decomposition parts;
    double cost;
  };

  // Throws if f is not a density at p, and otherwise records how far its mass extends.
  void check_point(const parameter_values& p) {
    constexpr double min_mass = 1e-17;
    budget_.check();
    const auto member = definition_.train_member(p.data(), tolerance_);
    if (!member) return;
    budget_.add_formula_evaluations(member->summary.evaluations);
    for (const univariate::cdf_segment& segment : member->encoder.components.front().segments) {
      if (segment.mass > min_mass)
        extent_ = std::max({extent_, -segment.span.lower, segment.span.upper});
    }
  }

  void check_range() {
    constexpr std::size_t sample_count = 24;
    const cell_box root = get_root_cell(problem_.parameters);
    for (std::size_t i = 0; i < std::size_t{1} << problem_.parameters.size(); ++i)
      check_point(get_corner(root, i));
    for (std::size_t i = 0; i < sample_count; ++i)
      check_point(get_sample_point(problem_.parameters, root, i));
  }

  // Near a threshold a member may fail for lack of precision, and then so does a draw there alone.
  void check_suspects() {
    constexpr std::size_t max_cell_count = 16;
    constexpr double min_weight = 1e-4;
    const auto points = best_->list_invalid_points();
    for (std::size_t i = 0; i < points.size(); i += points.size() / (2 * max_cell_count) + 1)
      check_point(points[i].p);
    std::vector<cell_box> cells = best_->list_unbounded_cells();
    cells.resize(std::min(cells.size(), max_cell_count));
    for (const cell_box& cell : cells) {
      if (get_cell_weight(problem_.parameters, cell) > min_weight)
        check_point(get_sample_point(problem_.parameters, cell, 0));
    }
  }

  void select_formula_tree(envelope_role role) {
    constexpr double mixed_cost = 100;
    constexpr double poor_cost = 60;
    constexpr double extent_margin = 1024;
    for (const bool is_truncated : {false, true}) {
      if (is_truncated && (best_cost_ < poor_cost || extent_ == 0)) break;
      // Bounds on terms that cancel may never show that a far tail is negligible.
      if (is_truncated)
        max_coordinate_ =
            std::min(max_coordinate_, std::exp2(std::ceil(std::log2(extent_margin * extent_))));
      try_decompositions(role);
    }
    if (best_cost_ > mixed_cost) combine_candidates();
    if (runner_up_) compare_runner_up();
  }

  void try_decompositions(envelope_role role) {
    constexpr double good_cost = 4;
    try_parts(decompose_absolute(problem_));
    if (best_cost_ > good_cost / 2) try_parts(decompose_relative(problem_));
    if (best_cost_ > good_cost) {
      for (decomposition& parts : decompose_by_features(problem_)) try_parts(std::move(parts));
    }
    // A scale makes most draws faster, but not those in a cut.
    const bool is_for_cuts = role == envelope_role::cuts;
    if (best_cost_ <= (is_for_cuts ? good_cost : good_cost / 2)) return;
    for (decomposition& parts : decompose_by_scales(problem_)) try_parts(std::move(parts));
    if (best_cost_ <= good_cost / 2 || is_for_cuts) return;
    for (decomposition& parts : decompose_by_limits(problem_))
      try_parts(std::move(parts), /*may_improve=*/true);
  }

  // Different coordinates may suit different parts of the range, so each cell selects its own.
  void combine_candidates() {
    std::ranges::stable_sort(candidates_, {}, &candidate::cost);
    decomposition parts = candidates_.front().parts;
    for (const candidate& other : std::span(candidates_).subspan(1)) {
      if (other.parts.max_coordinate == parts.max_coordinate) parts.add_group(other.parts);
    }
    count_evaluations(*best_);
    best_ = std::make_unique<cell_tree>(problem_.parameters, std::move(parts), nullptr, tolerance_);
    best_->refine(trial_bins, trial_work, budget_);
  }

  // With `may_improve`, a tree that loses narrowly is kept for `compare_runner_up`.
  void try_parts(decomposition parts, bool may_improve = false) {
    constexpr double max_runner_up_ratio = 2;
    parts.max_coordinate = max_coordinate_;
    if (std::ranges::count(candidates_, parts, &candidate::parts) > 0) return;
    auto tree = std::make_unique<cell_tree>(problem_.parameters, parts, nullptr, tolerance_);
    tree->refine(trial_bins, trial_work, budget_);
    // With all its bins, the gap of a smooth family shrinks as a root of their number.
    const double ratio = std::pow(double{trial_bins} / max_envelope_bins,
                                  1 / (1 + static_cast<double>(problem_.parameters.size())));
    const double cost = tree->get_cost() * ratio + tree->get_map_cost();
    candidates_.push_back({std::move(parts), cost});
    if (cost * cost_margin < best_cost_) {
      best_cost_ = cost;
      std::swap(best_, tree);
    } else if (may_improve && !runner_up_ && cost < max_runner_up_ratio * best_cost_) {
      std::swap(runner_up_, tree);
    }
    if (tree) count_evaluations(*tree);
  }

  // A scale that is a limit of x needs most of its cells where the limits nearly meet, so its
  // advantage elsewhere may show only in a larger tree.
  void compare_runner_up() {
    constexpr std::size_t factor = 3;
    const auto refine = [&](cell_tree& tree) {
      tree.refine(factor * trial_bins, factor * trial_work, budget_);
      return tree.get_cost() + tree.get_map_cost();
    };
    const double best_cost = refine(*best_);
    if (refine(*runner_up_) * cost_margin < best_cost) std::swap(best_, runner_up_);
    count_evaluations(*runner_up_);
  }

  void count_evaluations(const cell_tree& tree) {
    budget_.add_formula_evaluations(tree.get_evaluation_count());
  }

  const family_definition& definition_;
  envelope_problem problem_;
  double tolerance_;
  training_budget& budget_;
  double extent_ = 0;  // The greatest |x| with mass.
  double max_coordinate_ = decomposition().max_coordinate;
  std::vector<candidate> candidates_;
  std::unique_ptr<cell_tree> best_;
  std::unique_ptr<cell_tree> runner_up_;
  double best_cost_ = inf;
};

}  // namespace

envelope fit_envelope(const family_definition& definition, envelope_role role, double tolerance,
                      training_budget& budget) {
  return envelope_fitter(definition, tolerance, budget).fit(role);
}

envelope fit_joint_envelope(const envelope_problem& problem, double tolerance,
                            training_budget& budget) {
  const std::size_t d = problem.limits.size();
  cell_tree tree(problem.parameters, decompose_absolute(problem), nullptr, tolerance);
  tree.refine(2 * max_envelope_bins / (d + 1), max_envelope_work, budget);
  tree.tighten(max_tightening_work, budget);
  budget.add_formula_evaluations(tree.get_evaluation_count());
  for (const auto& invalid : tree.list_invalid_points()) {
    throw invalid_argument(
        fmt::format("at {}: f is negative or not a number near ({:.6g}); restrict the variables, "
                    "or use max(0, f)",
                    format_point(problem.parameters, invalid.p.data()),
                    fmt::join(std::span(invalid.t).first(d), ", ")));
  }
  for (const cell_box& cell : tree.list_unbounded_cells()) {
    budget.check();
    throw limit_exceeded(fmt::format(
        "near {}: f has no finite bound, or its terms cancel; move any pole to 0 of a variable, or "
        "give finite limits",
        format_point(problem.parameters, get_sample_point(problem.parameters, cell, 0).data())));
  }
  envelope model = tree.build_envelope();
  if (model.bins.empty())
    throw invalid_argument("f has no mass at any parameters; check f and the limits");
  return model;
}

}  // namespace entrodraw::families
