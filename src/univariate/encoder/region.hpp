#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "univariate/model/mapped_interval.hpp"

namespace entrodraw::univariate {

/// The range of |x| that training covers. It checks that the mass outside is negligible.
inline constexpr double min_magnitude = 1e-300;
inline constexpr double max_magnitude = 1e300;

/// The distance from x to the next double, within a factor of 2; at least `min_magnitude`.
inline double get_double_spacing(double x) {
  return std::max(std::abs(x) * std::numeric_limits<double>::epsilon(), min_magnitude);
}

/// The interval of a panel, before f is sampled on it.
struct region {
  mapped_interval span;
  /// A singular panel ends at its anchor, where doubles cannot resolve a pole or a zero. It is
  /// sampled at geometrically spaced distances from the anchor, and fitted with a power law.
  bool is_singular = false;
  bool starts_at_breakpoint = false;  ///< Whether f may have a kink or a jump at `span.lower`.
  /// `breakpoint::remainder` at each end.
  double lower_remainder = 0;
  double upper_remainder = 0;

  /// Whether it contains enough doubles to be subdivided.
  [[nodiscard]] bool is_divisible() const {
    const double min_ulps = is_singular ? 2048 : 16;
    constexpr double min_ulps_at_zero = 1e11;
    const double ulp = get_double_spacing(std::max(std::abs(span.lower), std::abs(span.upper)));
    return span.width() > (is_singular && span.anchor == 0 ? min_ulps_at_zero : min_ulps) * ulp;
  }
};

}  // namespace entrodraw::univariate
