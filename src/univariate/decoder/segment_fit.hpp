#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include <entrodraw/detail/kernel.h>

#include "univariate/decoder/cdf_reader.hpp"

namespace entrodraw::univariate {

/// The largest power of two that is at most |x|, or 0 if x is subnormal.
inline double floor_to_power_of_two(double x) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & 0x7FF0000000000000);
}

/// Tail probabilities keep a relative accuracy of 1e-6 down to 1e-16.
inline constexpr double relative_p_tolerance = 6e-7;
inline constexpr double min_p_tolerance = 1e-3;

/// The error allowed in p.
inline double get_local_tolerance(double tolerance, double p) {
  return std::min(tolerance, relative_p_tolerance * std::abs(p) + min_p_tolerance);
}

struct cdf_point {
  double x;
  double p;
};

struct segment_fit {
  edraw_segment segment;
  double error_ratio;  ///< The maximum of residual / tolerance. Infinite if not monotone.
  double residual;     ///< The maximum, in units of p.
};

/// The CDF at the interior Chebyshev points in x of a segment, and at its end.
struct node_samples {
  static constexpr std::size_t end_index = 4;

  void sample(double first_x, double last_x, cdf_reader& cdf);

  point_batch x;
  point_batch p;
};

/// Interpolates x(p) at `nodes`, which span `first` to `last`, or linearly if that is not
/// monotone. Measures the error up to `end_p`, with x clamped to `max_x`.
segment_fit fit_segment(const cdf_point& first, const cdf_point& last, const node_samples& nodes,
                        double end_p, double max_x, double tolerance, cdf_reader& cdf);

}  // namespace entrodraw::univariate
