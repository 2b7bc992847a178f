#include "univariate/model/decoder.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace entrodraw::univariate {

void decoder::build_guide(unsigned bits) {
  assert(bits >= 1 && bits <= max_guide_bits && !segments.empty());
  guide_bits = bits;
  const std::size_t cell_count = std::size_t{1} << bits;
  const double cells_per_word = std::ldexp(1, static_cast<int>(bits) - 64);
  const std::size_t sentinel = segments.size() - 1;
  guide.resize(cell_count + 1);
  std::size_t begin = 0;
  // Segment k is the first of the cells from `begin` up to the origin of the next segment.
  for (std::size_t k = 0; k < sentinel; ++k) {
    const edraw_segment& next = segments[k + 1];
    const double position = next.origin * cells_per_word;
    const auto cell = static_cast<std::int64_t>(std::ceil(position));
    const std::size_t end = cell + (next.origin < 0 || k + 1 == sentinel ? cell_count : 0);
    if (end == begin) continue;
    std::fill_n(&guide[begin], end - begin, k * sizeof(edraw_segment));
    // Only the search clamps x, which rounding could otherwise move into a gap.
    if (static_cast<double>(cell) != position || next.scale == 0) guide[end - 1] |= 1U;
    begin = end;
  }
  guide[cell_count] = static_cast<std::uint32_t>(sentinel * sizeof(edraw_segment));
}

}  // namespace entrodraw::univariate
