#pragma once

#include <algorithm>
#include <cmath>

namespace entrodraw::joint {

/// Clamps `u` to the open interval (0, 1).
inline double clamp_to_open_unit(double u) { return std::clamp(u, 0x1p-53, 1 - 0x1p-53); }

/// The linear fractional map x = origin + scale t / (1 + warp_coefficient t) from t in (0, 1) onto
/// an interval. Its density, (1 + warp_coefficient t)^2 / |scale|, can follow a slope of ln f or
/// cover an infinite interval. The map and its inverse each cost one division.
struct segment {
  double origin;
  double scale;  ///< Negative if the interval is infinite below: x then decreases with t.
  double warp_coefficient;

  /// `shape` is |dx/dt| at the origin, relative to the width if that is finite. One end is finite.
  static segment from_interval(double lower, double upper, double shape) {
    if (std::isinf(upper)) return {lower, shape, -1};
    if (std::isinf(lower)) return {upper, -shape, -1};
    return {lower, (upper - lower) * shape, shape - 1};
  }

  [[nodiscard]] double divisor(double t) const { return 1 + warp_coefficient * t; }
  [[nodiscard]] double to_position(double t) const { return origin + scale * t / divisor(t); }

  [[nodiscard]] double to_fraction(double x) const {
    const double t = (x - origin) / (scale - warp_coefficient * (x - origin));
    return std::isnan(t) ? 1 - 0x1p-53 : std::clamp(t, 0.0, 1 - 0x1p-53);
  }

  /// |dx/dt|
  [[nodiscard]] double derivative(double t) const {
    return std::abs(scale) / (divisor(t) * divisor(t));
  }

  /// Converts t to a fraction that increases with x. It is its own inverse.
  [[nodiscard]] double orient(double t) const { return clamp_to_open_unit(scale < 0 ? 1 - t : t); }
};

/// The nearest number strictly between the ends.
inline double clamp_to_interior(double x, double lower, double upper) {
  if (x > lower && x < upper) return x;
  return x > lower ? std::nextafter(upper, lower) : std::nextafter(lower, upper);
}

}  // namespace entrodraw::joint
