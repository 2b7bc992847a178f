#pragma once

#include <span>
#include <vector>

#include "family/fit/family_problem.hpp"

namespace entrodraw::families {

/// One side of a value of a parameter at which the domain or the integral vanishes.
struct threshold {
  std::size_t axis = 0;
  double value = 0;
  /// From `value` to here, doubles cannot resolve f, and the integral is reported as 0.
  double edge = 0;
  /// From `edge` to here, boxes are logarithmic in the distance from `value`.
  double log_end = 0;
  double edge_integral = 0;
};

/// Tests the ends of each range and 0. Throws if f fails there for any other reason.
std::vector<threshold> find_thresholds(const family_problem& problem);

/// The range of the parameters, split at thresholds and into the fewest boxes that may fit.
box_tree make_initial_boxes(const family_problem& problem, std::span<const threshold> thresholds);

/// The threshold that contains all of `box` within its edge, or null.
const threshold* find_enclosing(std::span<const threshold> thresholds, const parameter_box& box);

}  // namespace entrodraw::families
