#include "family/fit/thresholds.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "univariate/encoder/region.hpp"

namespace entrodraw::families {
namespace {

// Whether the error of a limit without bytecode is too large a fraction of the domain.
bool has_coarse_limit(const family_problem& problem, domain range) {
  constexpr double error_in_ulps = 32;
  const double magnitude = std::max(problem.limit_code[0] ? 0 : std::abs(range.lower),
                                    problem.limit_code[1] ? 0 : std::abs(range.upper));
  return error_in_ulps * univariate::get_double_spacing(magnitude) >
         (range.upper - range.lower) * problem.goal.tolerance;
}

// Approaches p[axis], where training fails, from `end`. It is a threshold if the integral vanishes.
std::optional<threshold> locate_threshold(const family_problem& problem, point p, std::size_t axis,
                                          double end) {
  // Decreases of ln integral from mid-range: the largest that is resolved, and those that identify
  // a threshold when the edge is near to it or far from it.
  constexpr double max_decrease = 600;
  constexpr double near_decrease = 4;
  constexpr double far_decrease = 70;
  constexpr domain step_factors{1.1, 4};
  constexpr double backoff_factor = 8;
  const double value = p[axis];
  const double length = std::abs(end - value);
  const double near_distance = 1e-5 * std::max(length, std::abs(value));
  const auto to_parameter = [&](double gap) { return value + std::copysign(gap, end - value); };
  const auto get_log_integral = [&](double distance) {
    p[axis] = to_parameter(distance);
    const domain range = problem.get_limits(p);
    if (distance < near_distance / 2 && has_coarse_limit(problem, range)) return -inf;
    const slice s = problem.train_slice(p, range);
    const double tolerance = problem.goal.tolerance;
    if (s.summary.encoder_error > tolerance / 4 || s.find_sharp_peak(tolerance / 8)) return -inf;
    return s.summary.log_integral;
  };
  const auto [lower, upper] = problem.get_limits(p);
  const bool is_domain_empty = !(upper - lower > 1e-12 * std::abs(upper)) && upper < inf;
  const double typical = get_log_integral(length / 2);
  const double log_length = value == 0 ? length / 256 : std::min(length, std::abs(value)) / 16;

  // Shrinks the gap until f cannot be resolved, or its integral leaves the range of doubles.
  const double min_gap = value == 0 ? length * 0x1p-100 : std::abs(value) * 0x1p-40;
  double gap = length / 2;
  double at_edge = typical;
  for (double factor = step_factors.upper;
       factor > step_factors.lower && gap / factor >= min_gap;) {
    double next = -inf;
    try_call([&] { next = get_log_integral(gap / factor); });
    const bool is_resolved = next > typical - max_decrease;
    if (is_resolved) {
      gap /= factor;
      at_edge = next;
    }
    if (factor < step_factors.upper || !is_resolved) factor = std::sqrt(factor);
  }
  // Rounding makes failures intermittent, so back off from the first.
  const bool is_near = gap < near_distance;
  if (is_near && gap > step_factors.upper * min_gap && at_edge > typical - max_decrease / 2) {
    at_edge = get_log_integral(gap *= backoff_factor);
  }
  const bool has_vanished = at_edge < typical - (is_near ? near_decrease : far_decrease);
  if (!has_vanished && !(is_near && is_domain_empty)) return {};
  return threshold{axis, value, to_parameter(gap), to_parameter(std::max(gap, log_length)),
                   std::exp(at_edge)};
}

// Splits a leaf at the first bound of a threshold that is inside it, if any.
bool split_at_threshold(box_tree& tree, std::size_t leaf, std::span<const threshold> thresholds) {
  for (const threshold& t : thresholds) {
    for (const double pivot : {t.log_end, t.edge}) {
      if (pivot > tree.box(leaf).lower[t.axis] && pivot <= tree.box(leaf).upper[t.axis]) {
        tree.split(leaf, t.axis, pivot);
        return true;
      }
    }
  }
  return false;
}

// A polynomial seldom spans more than an octave, and narrow features are found only in small boxes.
void split_if_wide(box_tree& tree, std::size_t leaf) {
  constexpr double max_ratio = 2.5;
  constexpr std::array min_depths{2, 1, 0};  // By dimension.
  constexpr std::array max_depths{5, 3, 1};
  const parameter_box box = tree.box(leaf);
  for (std::size_t j = 0; j < box.dimension; ++j) {
    const bool is_wide = is_ratio_beyond(box.upper[j] / box.lower[j], max_ratio);
    const int depth = (is_wide ? max_depths : min_depths)[box.dimension - 1];
    if (box.is_divisible(j) && !box.origin[j] && box.depth[j] < depth) {
      tree.split(leaf, j, box.choose_pivot(j));
      return;
    }
  }
}

bool is_between(const parameter_box& box, const threshold& t, double lower_end, double upper_end) {
  return box.lower[t.axis] >= std::min(t.value, lower_end) &&
         box.upper[t.axis] <= std::max(t.value, upper_end);
}

}  // namespace

std::vector<threshold> find_thresholds(const family_problem& problem) {
  constexpr point generic_coordinates{0.13, -0.11, 0.17};
  const parameter_box root = parameter_box::from_ranges(problem.parameters);
  std::vector<threshold> thresholds;
  for (std::size_t j = 0; j < root.dimension; ++j) {
    std::vector<double> candidates{root.lower[j], root.upper[j]};
    if (std::min(-root.lower[j], root.upper[j]) > 0) candidates.push_back(0);  // An interior 0.
    for (const double value : candidates) {
      point p = root.to_parameters(generic_coordinates);
      p[j] = value;
      try {
        (void)problem.train_slice(p, problem.get_limits(p));
      } catch (const cancelled&) {
        throw;
      } catch (const error&) {
        for (const double end : {root.lower[j], root.upper[j]}) {
          if (end == value) continue;
          const std::optional<threshold> side = locate_threshold(problem, p, j, end);
          if (!side) throw;
          thresholds.push_back(*side);
        }
      }
    }
  }
  return thresholds;
}

const threshold* find_enclosing(std::span<const threshold> thresholds, const parameter_box& box) {
  for (const threshold& t : thresholds) {
    for (const threshold& other : thresholds) {
      // Both sides of a threshold at 0 are in one box.
      const bool is_same = t.axis == other.axis && t.value == other.value;
      if (is_same && is_between(box, t, t.edge, other.edge)) return &t;
    }
  }
  return nullptr;
}

box_tree make_initial_boxes(const family_problem& problem, std::span<const threshold> thresholds) {
  box_tree tree(parameter_box::from_ranges(problem.parameters));
  for (std::size_t i = 0; i < tree.size(); ++i) {
    if (split_at_threshold(tree, i, thresholds)) continue;
    parameter_box& box = tree.box(i);
    box.depth = {};
    if (find_enclosing(thresholds, box)) continue;
    for (const threshold& t : thresholds) {
      if (is_between(box, t, t.log_end, t.log_end)) box.origin[t.axis] = t.value;
    }
  }
  for (std::size_t i = 0; i < tree.size(); ++i) {
    if (tree.is_leaf(i) && !find_enclosing(thresholds, tree.box(i))) split_if_wide(tree, i);
  }
  return tree;
}

}  // namespace entrodraw::families
