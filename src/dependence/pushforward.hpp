#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <span>

namespace entrodraw::dependence {

/// Whether a value of g is a number whose differences cannot overflow.
inline bool is_usable(double y) { return std::abs(y) < 1e300; }

/// Adds `mass`, spread uniformly between a and b, to a histogram whose outer bins are unbounded.
inline void spread_mass(double a, double b, double mass, std::span<const double> edges,
                        std::span<double> histogram) {
  assert(histogram.size() == edges.size() + 1);
  const auto [lower, upper] = std::minmax(a, b);
  auto bin = static_cast<std::size_t>(std::ranges::upper_bound(edges, lower) - edges.begin());
  double assigned = 0;
  for (; bin < edges.size() && edges[bin] <= upper; ++bin) {
    const double fraction = (edges[bin] - lower) / (upper - lower);
    histogram[bin] += mass * (fraction - assigned);
    assigned = fraction;
  }
  histogram[bin] += mass * (1 - assigned);
}

}  // namespace entrodraw::dependence
