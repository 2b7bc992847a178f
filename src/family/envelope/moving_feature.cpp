#include "family/envelope/moving_feature.hpp"

#include <algorithm>
#include <cmath>

#include "family/envelope/cell_mesh.hpp"
#include "family/envelope/formula_bounder.hpp"
#include "family/envelope/parameter_measure.hpp"

namespace entrodraw::families {
namespace {

/// Bisects the parameters to about the spacing of a table's nodes, and then x much further. A step
/// of f that is still unresolved on such a box is a feature, and not merely steep.
class feature_detector {
 public:
  /// If `limit_source` is set, it gives the range of x in each cell, and `problem` has none.
  feature_detector(const envelope_problem& problem, int min_variables,
                   const family_definition* limit_source = nullptr)
      : parameters_(problem.parameters),
        limit_source_(limit_source),
        parts_(decompose_relative(problem)),
        bounder_(make_formula_bounder(parts_, parameters_.size(), min_variables)) {}

  bool search_cell(const cell_box& cell, std::size_t depth) {
    constexpr std::size_t cell_depth = 7;
    constexpr double log_negligible_fraction = -23;
    const std::size_t j = depth % parameters_.size();
    if (depth < cell_depth && cell[j].lower < cell[j].upper) {
      const double pivot = choose_cell_pivot(parameters_[j], cell[j]);
      return std::ranges::any_of(std::array{false, true}, [&](bool is_upper) {
        cell_box part = cell;
        part[j] = get_range_part(parameters_[j], cell[j], pivot, is_upper);
        return search_cell(part, depth + 1);
      });
    }
    if (limit_source_ != nullptr) parts_.components[0].ranges[0] = get_limit_hull(cell);
    const cell_mesh mesh =
        fit_mesh(*bounder_, parts_, cell, {.costs = {}, .min_bin_count = 32, .max_bin_count = 64});
    // Without a bound, as at a threshold, only a table's own checks apply.
    return std::isfinite(mesh.log_total) &&
           std::ranges::any_of(mesh.bins, [&](const mesh_bin& bin) {
             return search_bin(bin.box, bin.bound, mesh.log_total + log_negligible_fraction, 0);
           });
  }

 private:
  [[nodiscard]] domain get_limit_hull(const cell_box& cell) const {
    domain hull{inf, -inf};
    for (std::size_t i = 0; i < std::size_t{1} << parameters_.size(); ++i) {
      const domain ends = limit_source_->get_limits(get_corner(cell, i).data());
      hull = {std::min(hull.lower, ends.lower), std::max(hull.upper, ends.upper)};
    }
    return hull;
  }

  // `log_floor` is ln of the mass that is negligible.
  bool search_bin(const bin_box& bin, const log_bound& bound, double log_floor, std::size_t depth) {
    constexpr std::size_t max_bin_depth = 8;
    if (!(std::log(bound.unresolved_fraction) + bound.range.upper > log_floor)) return false;
    if (depth == max_bin_depth) return true;
    return std::ranges::any_of(
        split_bin(bin, 0, choose_bin_pivot(bin.ranges[0])), [&](const bin_box& part) {
          return search_bin(part, bounder_->bound(part), log_floor, depth + 1);
        });
  }

  std::span<const parameter> parameters_;
  const family_definition* limit_source_;
  decomposition parts_;
  std::unique_ptr<weight_bounder> bounder_;
};

}  // namespace

bool has_moving_feature(const family_definition& definition) {
  if (!definition.density_formula) return false;
  envelope_problem problem = envelope_problem::from_definition(definition);
  const cell_box root = get_root_cell(problem.parameters);
  if (definition.has_callable()) {
    problem.density = renumber_variables(*definition.density_formula, 1);
    problem.limits[0] = {step_list{{.value = -inf}}, step_list{{.value = inf}}};
    return feature_detector(problem, 2, &definition).search_cell(root, 0);
  }
  // A table's own scans find the features of f in any one variable, but not those of a limit.
  for (const step_list& limit : problem.limits[0]) {
    if (!limit.back().varies) continue;
    envelope_problem squared{
        problem.parameters, limit, {{step_list{{.value = 0}}, step_list{{.value = 1}}}}};
    squared.density.push_back({.op = expression::operation::square,
                               .a = static_cast<int>(limit.size()) - 1,
                               .varies = true});
    if (feature_detector(squared, 1).search_cell(root, 0)) return true;
  }
  return feature_detector(problem, 2).search_cell(root, 0);
}

}  // namespace entrodraw::families
