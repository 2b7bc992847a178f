#include "discrete/interval_guide.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace entrodraw::integers {

interval_guide::interval_guide(std::vector<double> starts,
                               std::span<const std::uint32_t> member_ends, domain range,
                               std::size_t cell_count)
    : starts_(std::move(starts)) {
  constexpr double min_relative_offset = 0x1p-60;
  locator_.origin = range.lower > 0 ? 0 : range.lower;
  const double max_offset = range.upper - locator_.origin;
  // Just below the first boundary, so that no cells are spent inside the first interval.
  locator_.min_offset = max_offset;
  for (const double start : starts_) {
    if (start > range.lower)
      locator_.min_offset = std::min(locator_.min_offset, (start - locator_.origin) / 2);
  }
  locator_.min_offset = std::max({locator_.min_offset, max_offset * min_relative_offset,
                                  range.lower - locator_.origin, 0x1p-1074});
  const auto get_index = [this](double x) { return detail::get_guide_index(locator_, x); };
  while (get_index(range.upper) - get_index(range.lower) >= cell_count) ++locator_.shift;
  locator_.first_key = get_index(range.lower);
  cells_per_member_ = static_cast<std::uint32_t>(get_index(range.upper)) + 1;

  cells_.assign(member_ends.size() * cells_per_member_, {UINT32_MAX, 0});
  std::uint32_t i = 0;
  for (detail::interval_range* cells = cells_.data(); const std::uint32_t end : member_ends) {
    for (; i < end; ++i) {
      const double last = i + 1 < end ? std::nextafter(starts_[i + 1], -inf) : range.upper;
      if (last < starts_[i]) continue;
      // Subnormal or coarsely rounded offsets may skip cells, which no x then selects.
      for (std::uint64_t k = get_index(starts_[i]); k <= get_index(last); ++k)
        cells[k] = {std::min(cells[k].first, i), i};
    }
    cells += cells_per_member_;
  }
  starts_.push_back(inf);
}

void interval_guide::fill_tables(std::span<const parameter> parameters,
                                 detail::discrete_tables& tables) const {
  tables.locator = locator_;
  tables.locator.guide = cells_.data();
  tables.locator.starts = starts_.data();
  tables.sizes.guide = cells_.size();
  tables.sizes.starts = starts_.size();
  std::uint32_t stride = cells_per_member_;
  for (std::size_t j = 0; j < parameters.size(); ++j) {
    const parameter& range = parameters[j];
    tables.axes[j] = {range.lower, range.upper, range.is_integer ? stride : 0};
    if (range.is_integer) stride *= static_cast<std::uint32_t>(range.upper - range.lower + 1);
  }
}

}  // namespace entrodraw::integers
