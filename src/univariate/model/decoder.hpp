#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <entrodraw/detail/kernel.h>
#include <boost/align/aligned_allocator.hpp>

namespace entrodraw::univariate {

/// No element crosses a cache line.
template <class T>
using line_allocator = boost::alignment::aligned_allocator<T, sizeof(T)>;
using segment_table = std::vector<edraw_segment, line_allocator<edraw_segment>>;
using quintic_table = std::vector<edraw_quintic, line_allocator<edraw_quintic>>;
using ramp_table = std::vector<edraw_ramp, line_allocator<edraw_ramp>>;

/// The inverse of an encoder, as polynomial segments with a guide table. See kernel.h.
///
/// The lower half starts at signed probability 0, and the upper half at -2^63. Each segment ends at
/// c[0] of the next; where x jumps over a gap, a segment with scale 0 holds the gap's lower edge.
/// The last segment is a sentinel, with origin 0 and the maximum x.
///
/// The optional quintics expand the segments on equal cells, and are faster to find.
///
/// A large linear table has ramps instead of both; see ramps.hpp.
struct decoder {
  static constexpr std::size_t max_segments = std::size_t{1} << 24;
  static constexpr unsigned min_guide_bits = 11;
  static constexpr unsigned max_guide_bits = 22;

  segment_table segments;
  std::vector<std::uint32_t> guide;
  std::uint32_t guide_bits = 0;
  quintic_table quintics;
  double quintic_tolerance = 0;  ///< As given to `build_quintics`, or 0 if there are no quintics.
  ramp_table ramps;
  double ramp_median = 0;  ///< The maximum x of the lower half.

  /// Builds a guide of 2^bits cells over the segments.
  void build_guide(unsigned bits);

  /// Derives the quintics from the segments, unless too few cells have a u-error below `tolerance`.
  /// Returns a bound on the u-error that they add. A file stores only `tolerance`, so this
  /// arithmetic is part of the model format.
  double build_quintics(double tolerance);

  [[nodiscard]] edraw_decoder view() const {
    const auto get_data = [](const auto& table) { return table.empty() ? nullptr : table.data(); };
    return {get_data(quintics), get_data(segments),
            get_data(ramps),    guide.data(),
            64 - guide_bits,    {ramps.empty() ? 0 : ramps.front().x, ramp_median}};
  }
  [[nodiscard]] std::size_t bytes() const {
    return segments.size() * sizeof(edraw_segment) + guide.size() * sizeof(std::uint32_t) +
           quintics.size() * sizeof(edraw_quintic) + ramps.size() * sizeof(edraw_ramp);
  }
};

}  // namespace entrodraw::univariate
