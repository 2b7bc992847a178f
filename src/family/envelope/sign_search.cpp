#include "family/envelope/sign_search.hpp"

#include <cmath>
#include <numbers>
#include <queue>
#include <vector>

#include "family/envelope/parameter_measure.hpp"

namespace entrodraw::families {
namespace {

struct suspect_box {
  /// ln of the bound on -f, over the density that would put the cell's mass in the first bin. It
  /// falls with each split around a root of f, and does not around a negative peak.
  double priority;
  double log_scale;
  cell_box cell;
  bin_box bin;
  std::size_t depth;

  bool operator<(const suspect_box& other) const { return priority < other.priority; }
};

}  // namespace

std::optional<weight_bounder::check_point> find_negative_point(
    weight_bounder& bounder, std::span<const parameter> parameters, std::size_t variable_count,
    std::span<const cell_mesh* const> meshes) {
  constexpr std::size_t max_work = 4'000'000;
  constexpr double min_priority = -14;
  constexpr double depth_bonus = 0.01;  // Breaks ties in favour of a smaller box.
  std::priority_queue<suspect_box> queue;
  const auto add_box = [&](suspect_box box, const log_bound& bound) {
    box.priority =
        bound.log_negative - box.log_scale + depth_bonus * static_cast<double>(box.depth);
    if (box.priority > min_priority && box.priority < inf) queue.push(box);
  };
  for (const cell_mesh* mesh : meshes) {
    for (const mesh_bin& bin : mesh->bins)
      add_box({0, mesh->log_total, mesh->box, bin.box, 0}, bin.bound);
  }
  for (const std::size_t end = bounder.get_work() + max_work;
       !queue.empty() && bounder.get_work() < end;) {
    const suspect_box box = queue.top();
    queue.pop();
    const std::size_t axis = box.depth % (parameters.size() + variable_count);
    for (const bool is_upper : {false, true}) {
      suspect_box part = box;
      ++part.depth;
      if (axis < variable_count) {
        part.bin =
            split_bin(box.bin, axis, choose_bin_pivot(box.bin.ranges[axis]))[is_upper ? 1 : 0];
        part.log_scale -= std::numbers::ln2;
      } else if (const std::size_t j = axis - variable_count;
                 box.cell[j].lower < box.cell[j].upper) {
        part.cell[j] = get_range_part(parameters[j], box.cell[j],
                                      choose_cell_pivot(parameters[j], box.cell[j]), is_upper);
      } else if (is_upper) {
        break;
      }
      bounder.set_cell(part.cell);
      const log_bound bound = bounder.bound(part.bin);
      if (bound.is_negative) return make_corner_point(parameters, part.cell, part.bin);
      add_box(part, bound);
    }
  }
  return {};
}

}  // namespace entrodraw::families
