#pragma once

#include <cassert>
#include <cmath>
#include <cstddef>
#include <vector>

#include <entrodraw/chart.hpp>

namespace entrodraw::chart {

/// The value at `fraction` of the length of `range`, which must have both limits.
inline double interpolate(const axis& range, double fraction) {
  if (!range.logarithmic) return std::lerp(range.lower, range.upper, fraction);
  return std::exp(std::lerp(std::log(range.lower), std::log(range.upper), fraction));
}

/// The `steps` + 1 edges that divide `range` into equal lengths.
inline std::vector<double> make_grid(const axis& range, std::size_t steps) {
  assert(steps > 0);
  std::vector<double> edges(steps + 1, range.upper);
  edges.front() = range.lower;
  for (std::size_t i = 1; i < steps; ++i)
    edges[i] = interpolate(range, static_cast<double>(i) / static_cast<double>(steps));
  return edges;
}

}  // namespace entrodraw::chart
