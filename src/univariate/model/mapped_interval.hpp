#pragma once

#include <cmath>

#include "numerics/elementary.hpp"

namespace entrodraw::univariate {

/// An interval of x mapped onto s in [0, 1]. s is linear in x, or in ln|x - anchor|, in which the
/// logarithm of a pole or a power law is linear.
struct mapped_interval {
  double lower = 0;
  double upper = 0;
  double anchor = 0;
  double log_width = 0;  ///< ln((upper - anchor) / (lower - anchor)), or 0 if s is linear in x.

  static mapped_interval logarithmic(double lower, double upper, double anchor) {
    mapped_interval result{lower, upper, anchor};
    result.log_width = result.log_ratio(upper, lower);
    return result;
  }

  [[nodiscard]] bool is_linear() const { return log_width == 0; }
  [[nodiscard]] double width() const { return upper - lower; }

  /// [from, to], with the same kind of map.
  [[nodiscard]] mapped_interval subinterval(double from, double to) const {
    return is_linear() ? mapped_interval{from, to} : logarithmic(from, to, anchor);
  }

  /// s(x), with full relative precision near `lower`.
  [[nodiscard]] double to_unit(double x) const {
    return is_linear() ? (x - lower) / width() : log_ratio(x, lower) / log_width;
  }

  /// 1 - s(x), with full relative precision near `upper`.
  [[nodiscard]] double to_unit_complement(double x) const {
    return is_linear() ? (upper - x) / width() : -log_ratio(x, upper) / log_width;
  }

  /// x(s). It starts from the end nearer to the anchor, so that the sum does not cancel.
  [[nodiscard]] double position(double s) const {
    if (is_linear()) return lower + width() * s;
    const double inner = log_width > 0 ? lower : upper;
    const double y = log_width > 0 ? log_width * s : log_width * (s - 1);
    constexpr double max_series_y = 0.7;  // The range of `small_exprel`.
    const double expm1_y = y < max_series_y ? y * elementary::small_exprel(y) : std::exp(y) - 1;
    return inner + (inner - anchor) * expm1_y;
  }

  /// dx/ds.
  [[nodiscard]] double jacobian(double x) const {
    return is_linear() ? width() : (x - anchor) * log_width;
  }

  /// ln((x - anchor) / (end - anchor)), with full relative precision where x is near `end`.
  [[nodiscard, gnu::always_inline]] double log_ratio(double x, double end) const {
    const double scale = 1 / (end - anchor);
    return elementary::log((x - anchor) * scale, (x - end) * scale);
  }
};

}  // namespace entrodraw::univariate
