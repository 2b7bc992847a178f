#include "multivariate/search/box_search.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "expression/box_bounds.hpp"
#include "multivariate/search/search_points.hpp"

namespace entrodraw::joint {
namespace {

/// f is nearly constant on a box if its bounds have at most this ratio, and far above an envelope
/// if it exceeds that by more.
constexpr double log_leaf_ratio = std::numbers::ln2;

}  // namespace

box_search::box_search(target_density& target, random_stream& random, box root)
    : target_(&target),
      random_(&random),
      formula_(target.make_density_formula()),
      leaves_(target.dimension()) {
  queues_[0].push(make_node(std::move(root), 0));
}

box_search::node box_search::make_node(box bounds, std::size_t depth) {
  ++node_count_;
  const expression::interval f = expression::bound_formula(formula_, bounds.lower, bounds.upper);
  const double log_volume = compute_log_volume(bounds);
  const double log_max_f = f.upper.is_nan() ? inf : log(f.max_abs());
  return {std::move(bounds), depth, log_volume, log(f.min_abs()), log_max_f};
}

void box_search::descend(node current, point_cloud& leaves) {
  constexpr std::size_t max_depth_per_axis = 60;
  const std::size_t d = leaves.dimension;
  const auto is_negligible = [&](const node& each) {
    return each.log_max_f + each.log_volume <= log_min_mass_;
  };
  while (!is_negligible(current) && !(current.log_max_f - current.log_min_f <= log_leaf_ratio)) {
    const std::size_t axis = current.depth % d;
    const double lower = current.bounds.lower[axis];
    const double upper = current.bounds.upper[axis];
    const double cut = std::midpoint(lower, upper);
    if (cut == lower || cut == upper || current.depth == max_depth_per_axis * d) return;  // A pole.
    box lower_half = current.bounds;
    lower_half.upper[axis] = current.bounds.lower[axis] = cut;
    node other = make_node(std::move(lower_half), current.depth + 1);
    current = make_node(std::move(current.bounds), current.depth + 1);
    const auto get_rank = [&](const node& each) {
      return std::array{each.log_max_f, each.log_min_f, random_->uniform()};
    };
    const auto current_rank = get_rank(current);
    if (current_rank < get_rank(other)) std::swap(current, other);
    if (!is_negligible(other)) queues_[other.is_unbounded() ? 1 : 0].push(std::move(other));
  }
  double* centre = leaves.add(current.bounds.lower.data(), current.log_volume);
  for (std::size_t i = 0; i < d; ++i) centre[i] += current.bounds.width(i) / 2;
}

void box_search::add_leaves(const log_function& log_envelope, double log_min_mass) {
  constexpr std::size_t nodes_per_batch = 1 << 12;
  constexpr int max_batches = 32;
  constexpr evaluation_budget batch_budget{inf, 2e-3};
  log_min_mass_ = log_min_mass;
  for (int batch = 0; batch < max_batches; ++batch) {
    const std::size_t max_leaves = target_->resolve_budget(batch_budget) + 1;
    point_cloud added(leaves_.dimension);
    std::array<std::size_t, 2> work{};  // The nodes made for each queue.
    while (work[0] + work[1] < nodes_per_batch && added.size() < max_leaves) {
      const bool is_unbounded = queues_[0].empty() || (work[1] < work[0] && !queues_[1].empty());
      const std::size_t index = is_unbounded ? 1 : 0;
      if (queues_[index].empty()) break;
      node start = queues_[index].top();
      queues_[index].pop();
      const std::size_t previous_count = node_count_;
      descend(std::move(start), added);
      work[index] += node_count_ - previous_count;
    }
    const std::size_t first_leaf = leaves_.size();
    const std::vector<double> log_f = target_->log_values(added);
    leaves_.append(added);
    log_f_.insert(log_f_.end(), log_f.begin(), log_f.end());
    if (select_violations(log_envelope, 0, first_leaf).empty()) return;
  }
}

point_cloud box_search::select_violations(const log_function& log_envelope, double log_unit,
                                          std::size_t first_leaf) const {
  constexpr double log_mass_margin = 5;  // The centre of a leaf is below its upper bound.
  point_cloud violations(leaves_.dimension);
  if (first_leaf == leaves_.size()) return violations;
  std::vector<double> envelope(leaves_.size() - first_leaf);
  log_envelope(leaves_[first_leaf], envelope);
  for (std::size_t n = first_leaf; n < leaves_.size(); ++n) {
    const double log_mass = log_f_[n] + leaves_.weights[n];
    const bool is_above = log_f_[n] > envelope[n - first_leaf] + log_leaf_ratio;
    if (is_above && log_mass > log_min_mass_ - log_mass_margin) {
      violations.add(leaves_[n], std::exp(log_mass - log_unit));
    }
  }
  return violations;
}

}  // namespace entrodraw::joint
