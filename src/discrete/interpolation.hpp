#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace entrodraw::integers {

/// Point `index` of `count` Chebyshev-Lobatto points, as a fraction of an interval.
inline double get_lobatto_fraction(std::size_t index, std::size_t count) {
  const double angle = static_cast<double>(index) / static_cast<double>(count - 1);
  return (1 - std::cos(std::numbers::pi * angle)) / 2;
}

/// The coefficients of t^k in the polynomial through (t[i], values[i]), by divided differences.
template <std::size_t Count>
std::array<double, Count> interpolate_polynomial(const std::array<double, Count>& t,
                                                 std::array<double, Count> values) {
  for (std::size_t order = 1; order < Count; ++order) {
    for (std::size_t i = Count - 1; i >= order; --i)
      values[i] = (values[i] - values[i - 1]) / (t[i] - t[i - order]);
  }
  for (std::size_t i = Count - 1; i-- > 0;) {
    for (std::size_t k = i; k + 1 < Count; ++k) values[k] -= t[i] * values[k + 1];
  }
  return values;
}

}  // namespace entrodraw::integers
