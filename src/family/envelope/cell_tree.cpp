#include "family/envelope/cell_tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "family/envelope/band_tightening.hpp"
#include "family/envelope/cell_guide.hpp"
#include "family/envelope/cell_packing.hpp"
#include "family/envelope/formula_bounder.hpp"
#include "family/envelope/parameter_measure.hpp"
#include "family/envelope/sampled_bounder.hpp"
#include "family/envelope/sign_search.hpp"

namespace entrodraw::families {
namespace {

constexpr std::size_t initial_min_bin_count = 32;
/// What each bin adds to the mean time of a draw by cache misses, in instructions of a program.
constexpr double bin_time = 1e-4;

trial_costs get_trial_costs(const compiled_components& code, const decomposition& parts) {
  constexpr double rejection_time = 10;
  constexpr double slow_path_time = 15;
  const double time = code.estimate_weight_time();
  const bool is_always_slow =
      (parts.has_moving_origin() && !code.has_moving_map()) || parts.variable_count > 1;
  return {rejection_time / time, is_always_slow ? 0 : slow_path_time / time,
          code.estimate_time(&edraw_component::condition) / time};
}

// A few cells at a threshold or a pole would otherwise take all the memory.
double compress_cost(double cost) {
  return cost < 1 ? cost : 1 + 2 * std::log(std::min(cost, double{EDRAW_MAX_TRIALS}));
}

// Bins at equal steps of the cumulative cost, or else those that are unbounded.
std::vector<const mesh_bin*> sample_bins(const cell_mesh& mesh, const trial_costs& costs) {
  constexpr std::size_t sample_count = 8;
  std::vector<double> sums;
  for (const mesh_bin& bin : mesh.bins) {
    const double unbounded_weight = bin.band.log_mass < inf ? 1e-9 : 1;
    sums.push_back(mesh.log_total < inf ? mesh.get_fraction(bin) * costs.get_cost(bin)
                                        : unbounded_weight);
  }
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  std::vector<const mesh_bin*> samples;
  for (std::size_t k = 0; k < sample_count && !sums.empty(); ++k) {
    const double target = sums.back() * (static_cast<double>(k) + 0.5) / sample_count;
    samples.push_back(&mesh.bins[std::ranges::lower_bound(sums, target) - sums.begin()]);
  }
  return samples;
}

}  // namespace

auto cell_tree::get_leaves() const {
  return nodes_ | std::views::filter([](const node& n) { return n.first_child == 0; });
}

cell_tree::cell_tree(std::span<const parameter> parameters, decomposition parts,
                     const family_definition* definition, double tolerance)
    : parameters_(parameters),
      parts_(std::move(parts)),
      code_(compile_components(parts_, parameters, definition != nullptr)),
      context_{parameters, parts_.variable_count, code_.components, make_code(code_, definition),
               tolerance},
      costs_(get_trial_costs(code_, parts_)),
      min_saving_(bin_time / code_.estimate_weight_time()),
      bounder_(definition != nullptr ? make_sampled_bounder(*definition, parts_, code_, tolerance)
                                     : make_formula_bounder(parts_, parameters.size())) {
  add_leaf({.mesh = {},
            .min_bin_count = initial_min_bin_count * parts_.variable_count * parts_.variable_count},
           get_root_cell(parameters));
}

auto cell_tree::fit_leaf(node leaf, const cell_box& box) const -> node {
  leaf.weight = get_cell_weight(parameters_, box);
  leaf.unresolved_axis = bounder_->find_unresolved_axis(box);
  if (leaf.unresolved_axis) {
    leaf.mesh = {.box = box, .bins = {}, .log_total = inf};
    return leaf;
  }
  leaf.mesh = fit_mesh(*bounder_, parts_, box,
                       {.costs = costs_,
                        .group = leaf.group,
                        .min_bin_count = leaf.min_bin_count,
                        .min_saving = min_saving_ / leaf.weight});
  rate_leaf(leaf);
  return leaf;
}

void cell_tree::rate_leaf(node& leaf) const {
  const cell_mesh& mesh = leaf.mesh;
  leaf.cost = mesh.log_total == -inf ? 0 : inf;
  if (std::isfinite(mesh.log_total)) {
    const cell_check check = check_cell(context_, *bounder_, mesh);
    const double acceptance = std::clamp(check.acceptance, mesh.squeeze_fraction, 1.0);
    leaf.trial_count = std::min(1 / acceptance, double{EDRAW_MAX_TRIALS});
    if (check.is_valid) leaf.cost = mesh.cost * leaf.trial_count;
    leaf.invalid_point = check.invalid_point;
  } else if (mesh.log_total == -inf && !mesh.bins.empty()) {  // Each bin is negative.
    leaf.invalid_point = make_corner_point(parameters_, mesh.box, mesh.bins.front().box);
  }
}

// A cell keeps its parent's group of components, unless it is loose and another group is far
// better.
void cell_tree::add_leaf(const node& initial, const cell_box& box) {
  constexpr double max_cost = 0.5;
  constexpr double max_ratio = 0.5;
  constexpr int depth_interval = 2;
  node leaf = fit_leaf(initial, box);
  const bool is_due = std::reduce(leaf.depths.begin(), leaf.depths.end()) % depth_interval == 0;
  for (node other = initial; is_due && leaf.cost > max_cost;) {
    other.group = (other.group + 1) % parts_.count_groups();
    if (other.group == initial.group) break;
    if (node fitted = fit_leaf(other, box); fitted.cost < max_ratio * leaf.cost)
      leaf = std::move(fitted);
  }
  bin_count_ += get_padded_count(leaf.mesh);
  nodes_.push_back(std::move(leaf));
  schedule_split(nodes_.size() - 1);
}

// The mean relative decrease of the cost of `bins`, if the cell were halved along `axis`.
double cell_tree::estimate_saving(const cell_mesh& mesh, std::span<const mesh_bin* const> bins,
                                  std::size_t axis) const {
  const domain range = mesh.box[axis];
  const double pivot = choose_cell_pivot(parameters_[axis], range);
  double saving = 0;
  for (const bool is_upper : {false, true}) {
    cell_box half = mesh.box;
    const auto [lower, upper] = half[axis] =
        get_range_part(parameters_[axis], range, pivot, is_upper);
    const double slope = mesh.slopes[axis] / (range.upper - range.lower);
    parameter_values slopes = mesh.slopes;
    slopes[axis] = slope * (upper - lower);
    const double log_shift = slope * ((lower - range.lower) + (upper - range.upper));
    bounder_->set_cell(half);
    for (const mesh_bin* bin : bins) {
      mesh_bin part{bin->box, bounder_->bound(bin->box), {}};
      part.band = make_band(part.bound, slopes, parts_.variable_count);
      const double ratio = std::exp(part.band.log_mass - log_shift - bin->band.log_mass) *
                           costs_.get_cost(part) / costs_.get_cost(*bin);
      if (!std::isnan(ratio)) saving += 1 - std::min(ratio, 1.5);
    }
  }
  return saving / static_cast<double>(2 * std::max<std::size_t>(bins.size(), 1));
}

// For each parameter, the fraction of the cost that halving its range would save.
parameter_values cell_tree::estimate_savings(const cell_mesh& mesh) const {
  parameter_values savings{};
  const std::vector<const mesh_bin*> bins = sample_bins(mesh, costs_);
  for (std::size_t j = 0; j < parameters_.size(); ++j) {
    savings[j] = mesh.box[j].lower < mesh.box[j].upper ? estimate_saving(mesh, bins, j) : 0;
  }
  return savings;
}

void cell_tree::schedule_split(std::size_t index) {
  // Where no split helps at once, as around an isolated peak, the axes take turns.
  constexpr double loose_cost = 0.3;
  constexpr double min_loose_saving = 0.05;
  node& leaf = nodes_[index];
  if (leaf.cost == 0) return;
  parameter_values savings = estimate_savings(leaf.mesh);
  if (leaf.unresolved_axis) savings[*leaf.unresolved_axis] = 1;
  const auto is_divisible = [&](std::size_t j) {
    return leaf.mesh.box[j].lower < leaf.mesh.box[j].upper;
  };
  auto axes =
      std::views::iota(std::size_t{0}, parameters_.size()) | std::views::filter(is_divisible);
  if (axes.empty()) return;
  leaf.axis = std::ranges::max(axes, {}, [&](std::size_t j) { return savings[j]; });
  double saving = savings[leaf.axis];
  if (leaf.cost > loose_cost && saving < min_loose_saving) {
    leaf.axis = std::ranges::min(axes, {}, [&](std::size_t j) { return leaf.depths[j]; });
    saving = min_loose_saving;
    if (leaf.cost < 1 || leaf.mesh.bins.size() >= leaf.min_bin_count)
      leaf.min_bin_count =
          std::min<std::size_t>(2 * leaf.min_bin_count, 256 * parts_.variable_count);
  }
  leaf.pivot = choose_cell_pivot(parameters_[leaf.axis], leaf.mesh.box[leaf.axis]);
  const bool is_named = std::ranges::count(parameters_[leaf.axis].points, leaf.pivot) > 0;
  const double gain = leaf.weight * compress_cost(leaf.cost) * saving;
  queue_.emplace(is_named ? 1 : gain / static_cast<double>(get_padded_count(leaf.mesh)), index);
}

void cell_tree::refine(std::size_t max_bin_count, std::size_t max_work,
                       const training_budget& budget) {
  while (!queue_.empty() && queue_.top().first > min_saving_ && bin_count_ < max_bin_count &&
         bounder_->get_work() < max_work && budget.allows_refinement(get_evaluation_count())) {
    const std::size_t index = queue_.top().second;
    queue_.pop();
    nodes_[index].first_child = nodes_.size();
    bin_count_ -= get_padded_count(nodes_[index].mesh);
    nodes_[index].mesh.bins = std::vector<mesh_bin>();
    const node parent = nodes_[index];
    node child{.mesh = {},
               .group = parent.group,
               .min_bin_count = parent.min_bin_count,
               .depths = parent.depths};
    ++child.depths[parent.axis];
    for (const bool is_upper : {false, true}) {
      cell_box box = parent.mesh.box;
      box[parent.axis] =
          get_range_part(parameters_[parent.axis], box[parent.axis], parent.pivot, is_upper);
      add_leaf(child, box);
    }
  }
}

void cell_tree::tighten(std::size_t max_work, const training_budget& budget) {
  constexpr double min_evaluations = 1e-7;  // That one bin adds to a draw.
  // The bins that a mesh omits are negligible only relative to the total that it had then.
  constexpr double max_log_decrease = 1;
  std::vector<node*> leaves;
  for (node& n : nodes_) {
    if (n.first_child == 0 && n.cost > 0 && n.cost < inf) leaves.push_back(&n);
  }
  std::ranges::stable_sort(leaves, std::greater(), [](const node* n) {
    return n->weight * n->mesh.band_fraction / static_cast<double>(n->mesh.bins.size());
  });
  const std::size_t end = bounder_->get_work() + max_work;
  for (node* leaf : leaves) {
    if (bounder_->get_work() >= end || !budget.allows_refinement(get_evaluation_count())) return;
    node tightened = *leaf;
    tighten_bands(tightened.mesh, *bounder_, parts_.variable_count, min_evaluations / leaf->weight);
    update_totals(tightened.mesh, costs_);
    if (!(tightened.mesh.log_total > leaf->mesh.log_total - max_log_decrease)) continue;
    rate_leaf(tightened);
    if (tightened.cost < inf) *leaf = std::move(tightened);
  }
}

double cell_tree::get_cost() const {
  double cost = 0;
  for (const node& leaf : get_leaves()) cost += leaf.weight * compress_cost(leaf.cost);
  return cost * code_.estimate_weight_time();
}

double cell_tree::get_map_cost() const {
  constexpr double slow_path_cost = 9;
  // Without a cache miss or a mispredicted branch, an instruction costs less than in a trial.
  constexpr double predictable_cost = 0.2;
  if (code_.has_moving_map()) {
    return predictable_cost * (1 + code_.estimate_time(&edraw_component::origin) +
                               code_.estimate_time(&edraw_component::scale));
  }
  double fraction = 0;
  for (const node& leaf : get_leaves()) {
    for (const mesh_bin& bin : leaf.mesh.bins) {
      if (code_.get_constant_map(bin.box.component)) continue;
      fraction += leaf.weight * (std::isfinite(leaf.mesh.log_total)
                                     ? leaf.mesh.get_fraction(bin)
                                     : 1 / static_cast<double>(leaf.mesh.bins.size()));
    }
  }
  return fraction * slow_path_cost;
}

std::vector<weight_bounder::check_point> cell_tree::list_invalid_points() const {
  std::vector<weight_bounder::check_point> points;
  std::vector<const cell_mesh*> meshes;
  for (const node& leaf : get_leaves()) {
    if (leaf.invalid_point) points.push_back(*leaf.invalid_point);
    meshes.push_back(&leaf.mesh);
  }
  const auto negative = find_negative_point(*bounder_, parameters_, parts_.variable_count, meshes);
  if (negative) points.insert(points.begin(), *negative);
  return points;
}

std::vector<cell_box> cell_tree::list_unbounded_cells() const {
  std::vector<cell_box> cells;
  for (const node& leaf : get_leaves()) {
    if (leaf.cost == inf) cells.push_back(leaf.mesh.box);
  }
  std::ranges::stable_sort(cells, std::greater(),
                           [&](const cell_box& box) { return get_cell_weight(parameters_, box); });
  return cells;
}

std::uint32_t cell_tree::append_cell(const node& leaf, envelope& output) const {
  if (leaf.cost == inf) return EDRAW_UNBOUNDED;
  if (leaf.mesh.log_total > -inf) return pack_cell(leaf.mesh, output);
  return bounder_->is_rigorous() ? EDRAW_VANISHING : EDRAW_UNBOUNDED;
}

envelope cell_tree::build_envelope() const {
  envelope output;
  static_cast<compiled_components&>(output) = code_;
  output.variable_count = static_cast<std::uint32_t>(parts_.variable_count);
  output.parameter_count = static_cast<std::uint32_t>(parameters_.size());
  constexpr double max_slow_fraction = 0.01;  // Beyond it, larger slots are faster.
  double extended_fraction = 0;
  for (const node& leaf : get_leaves()) {
    if (std::isfinite(leaf.mesh.log_total))
      extended_fraction += leaf.weight * get_extended_fraction(leaf.mesh, output);
  }
  output.slot_size = get_slot_size(output.parameter_count, extended_fraction > max_slow_fraction);
  std::vector<std::uint32_t> links;
  for (const node& n : nodes_) {
    if (n.first_child != 0) {
      links.push_back(static_cast<std::uint32_t>(output.splits.size() * EDRAW_LINK_UNIT));
      output.splits.push_back({n.pivot, static_cast<std::uint32_t>(n.axis), {}});
      continue;
    }
    links.push_back(append_cell(n, output));
    ++output.summary.cell_count;
    const bool falls_back = n.cost == inf || n.trial_count == double{EDRAW_MAX_TRIALS};
    output.summary.fallback_fraction += falls_back ? n.weight : 0;
    output.summary.evaluations_per_draw +=
        falls_back ? 0 : n.weight * n.trial_count * n.mesh.band_fraction;
  }
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const std::size_t child = nodes_[i].first_child;
    if (child != 0)
      std::ranges::copy_n(&links[child], 2, output.splits[links[i] / EDRAW_LINK_UNIT].children);
  }
  output.slots.resize(output.slots.size() + slot_padding);
  output.root = links[0];
  build_cell_guide(output, parameters_);
  return output;
}

}  // namespace entrodraw::families
