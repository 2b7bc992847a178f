#include "univariate/model/interval_index.hpp"

#include <cassert>

#include <entrodraw/options.hpp>

namespace entrodraw::univariate {

interval_index::interval_index(std::size_t capacity) {
  if (capacity == 0) return;
  entries_.reserve(capacity + 1);
  guide_.reserve(cells_per_interval * capacity + 1);
}

interval_index::cell_map interval_index::make_map(double centre, double offset, double end) const {
  // x - (-0.0) is never -0.0, whose cell would differ from that of 0.
  cell_map map{.centre = centre == 0 ? -0.0 : centre, .offset = offset};
  map.min_key = map.get_key(entries_[0].start);
  const std::uint64_t key_range = map.get_key(end) - map.min_key;
  map.shift =
      static_cast<unsigned>(std::bit_width(key_range / (cells_per_interval * entries_.size())));
  map.max_cell = map.get_cell(end);
  return map;
}

// The weight of the look-ups that search, which are those in the first cell of an interval.
double interval_index::get_search_weight(const cell_map& map, double end) const {
  double sum = 0;
  for (std::size_t k = 0; k < entries_.size(); ++k) {
    const double next = k + 1 < entries_.size() ? entries_[k + 1].start : end;
    const std::size_t cell_count = map.get_cell(next) - map.get_cell(entries_[k].start);
    sum += entries_[k].weight / (static_cast<double>(cell_count) + 1);
  }
  return sum;
}

void interval_index::build_guide(double end, std::span<const double> centres) {
  constexpr std::size_t offset_count = 12;
  assert(!entries_.empty() && entries_.size() < entries_.capacity());
  double min_weight = inf;
  for (const double centre : centres) {
    // The range may span hundreds of decades, so the offsets are distances to intervals.
    for (std::size_t i = 0; i <= offset_count; ++i) {
      const double x = i < offset_count ? entries_[i * entries_.size() / offset_count].start : end;
      const cell_map map = make_map(centre, std::abs(x - centre), end);
      if (const double weight = get_search_weight(map, end); weight < min_weight) {
        min_weight = weight;
        map_ = map;
      }
    }
  }
  std::uint32_t index = 0;
  for (std::size_t cell = 0; cell <= map_.max_cell + 1; ++cell) {
    while (index + 1 < entries_.size() && map_.get_cell(entries_[index + 1].start) < cell) ++index;
    guide_.push_back(index);
  }
  entries_.push_back({inf, 0});
}

}  // namespace entrodraw::univariate
