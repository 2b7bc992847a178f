#pragma once

#include <array>
#include <cstdint>

#include "family/fit/feature_point.hpp"
#include "family/fit/probability_band.hpp"

namespace entrodraw::families {

/// The forms of a patch off the fast path, with the most likely to fit first.
constexpr std::array<std::uint32_t, 3> list_slow_forms(bool is_upper) {
  if (is_upper) return {EDRAW_FROM_UPPER, EDRAW_FROM_LOWER, EDRAW_CLAMPED};
  return {EDRAW_FROM_LOWER, EDRAW_FROM_UPPER, EDRAW_CLAMPED};
}

/// A curve at which to split a band, and how well a polynomial fits the quantile along it.
struct candidate_curve : curve {
  /// The u-error divided by its budget, in the best form and in that of the fast path.
  double error_ratio = inf;
  double fast_error_ratio = inf;
  std::size_t axis = 0;  ///< The parameter that contributes most to the error.
};

/// The minimum or the maximum probability that the kernel draws.
curve make_outer_curve(const box_samples& samples, bool is_upper);

/// A curve at about `fraction` of the way across a band. It is flat if the band is wide enough.
candidate_curve split_in_u(const box_samples& samples, const probability_band& band,
                           double fraction);

/// How a curve bisects a band in x: at a constant x, parallel to an edge, or midway between them.
enum class x_split : std::uint8_t { constant, along_lower, along_upper, midway };
candidate_curve split_in_x(const box_samples& samples, const probability_band& band, x_split kind);

/// The curve that a feature of f traces through a band.
candidate_curve split_at_feature(const box_samples& samples, const probability_band& band,
                                 feature_point kind);

}  // namespace entrodraw::families
