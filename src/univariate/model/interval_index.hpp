#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "univariate/model/encoder.hpp"

namespace entrodraw::univariate {

/// Finds which of a list of adjacent intervals contains x, usually without a search.
///
/// The cells of its guide table are uniform in the bit pattern of |x - centre| + offset: linear
/// within `offset` of the centre and logarithmic beyond, so they can follow a peak or a long tail.
class interval_index {
 public:
  /// No later call allocates, up to `capacity` intervals.
  explicit interval_index(std::size_t capacity);

  /// Appends an interval. Starts must ascend. `weight` is the relative frequency of its look-ups.
  void add_interval(double start, double weight) { entries_.push_back({start, weight}); }
  /// Ends the last interval, and selects the best of `centres` and of a range of offsets.
  void build_guide(double end, std::span<const double> centres);

  /// The last interval that starts below x, or at x if the edge is closed. Nothing if x is
  /// far outside the intervals.
  template <edge Side>
  [[nodiscard, gnu::always_inline]] std::optional<std::size_t> find(double x) const {
    const auto is_reached = [x](const entry& e) {
      return Side == edge::closed ? e.start <= x : e.start < x;
    };
    const std::size_t cell = map_.get_cell(x);
    if (cell > map_.max_cell) [[unlikely]]
      return std::nullopt;
    std::size_t index = guide_[cell];
    // As a branch, this test does not delay the caller's loads.
    if (!is_reached(entries_[index + 1])) [[likely]]
      return index;
    for (std::size_t count = guide_[cell + 1] + 1 - index; count > 1; count -= count / 2)
      index += is_reached(entries_[index + count / 2]) ? count / 2 : 0;
    return index;
  }

 private:
  static constexpr std::size_t cells_per_interval = 32;

  struct entry {
    double start;
    double weight;
  };

  struct cell_map {
    double centre = 0;
    double offset = 1;
    std::uint64_t min_key = 0;
    unsigned shift = 0;
    std::size_t max_cell = 0;

    /// Increases with x, modulo 2^64.
    [[nodiscard]] std::uint64_t get_key(double x) const {
      const double distance = x - centre;
      const std::uint64_t magnitude = std::bit_cast<std::uint64_t>(std::abs(distance) + offset) -
                                      std::bit_cast<std::uint64_t>(offset);
      return magnitude ^ static_cast<std::uint64_t>(std::bit_cast<std::int64_t>(distance) >> 63);
    }
    [[nodiscard]] std::size_t get_cell(double x) const { return (get_key(x) - min_key) >> shift; }
  };

  [[nodiscard]] cell_map make_map(double centre, double offset, double end) const;
  [[nodiscard]] double get_search_weight(const cell_map& map, double end) const;

  cell_map map_;
  std::vector<entry> entries_;        // Ends with a sentinel.
  std::vector<std::uint32_t> guide_;  // The last interval that starts in an earlier cell.
};

}  // namespace entrodraw::univariate
