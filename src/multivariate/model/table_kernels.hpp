#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "multivariate/model/point_block.hpp"

/// SIMD kernels of the cell map and the chain map. Each processes one block of points.
namespace entrodraw::simd {

/// `to_open_unit` of each word. A vector load may extend past the last.
void convert_to_units(const std::uint64_t* words, std::size_t count, point_rows& units);

/// Adds ln of each of the positive `factors` to `sums`.
void add_logarithms(const column& factors, std::size_t count, column& sums);

struct cell_block {
  /// For each point: ln q at its cell's origin, then the d origins, d scales and d warp
  /// coefficients of the cell's segments. A vector load may extend past the end of each array.
  const double* const* records;
  const std::uint64_t* words;  ///< d for each point.
  const double* min_corner;    ///< Points are clamped to these, which rounding might exceed.
  const double* max_corner;
  std::size_t dimension;
  std::size_t count;
};

/// The density is exp(log_density) * factors.
void draw_in_cells(const cell_block& block, point_rows& points, column& log_density,
                   column& factors);

/// One variable of a chain. For each point, a bin's weight is the product of two rows' entries. The
/// bins are searched by groups of `max_lanes`, and then within one.
struct bin_block {
  std::array<const double*, block_size> first;
  std::array<const double*, block_size> second;
  std::array<const double*, block_size> group_sums;  ///< The weight of each group.
  column positions;      ///< Input: u. Output: the bin index plus the fractional position in it.
  column probabilities;  ///< Output: the probability of that bin.
};

void choose_bins(bin_block& block, std::size_t count);

}  // namespace entrodraw::simd
