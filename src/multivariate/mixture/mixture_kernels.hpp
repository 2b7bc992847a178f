#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "multivariate/model/point_block.hpp"

/// SIMD kernels of a Gaussian mixture. Each processes one block of points.
namespace entrodraw::simd {

/// A block of points, one column for each variable.
using point_columns = std::array<column, joint::max_dimension>;

/// Converts `count` rows of d coordinates, and fills the padding with zeros.
void transpose(const double* rows, std::size_t d, std::size_t count, point_columns& columns);

/// |whitener (x - mean)|^2, for a lower triangular, row-major `whitener`.
void compute_squared_distances(const double* mean, const double* whitener, std::size_t dimension,
                               const point_columns& points, std::size_t count, column& distances);

/// ln of a sum of exponentials for each point. The sum is exp(max_term) * sum, to avoid underflow.
struct log_sum_exp {
  column max_term;
  column sum;
  bool empty = true;

  /// Adds exp(offset + slope * distances).
  void add(double offset, double slope, const column& distances, std::size_t count);
  void get_result(std::size_t count, column& result) const;
};

/// Weighted points, and ln of the mixture's density at each. The padding has zero weight.
struct weighted_block {
  point_columns points;
  column weights;
  column log_total;
  std::size_t dimension = 0;
  std::size_t count = 0;
};

constexpr std::size_t count_moments(std::size_t dimension) {
  return (dimension + 1) * (dimension + 2) / 2;
}

/// Adds to `sums` the moments of x - mean, as the lower triangle of (1, x - mean) times its own
/// transpose. Each point is weighted by its weight times its responsibility, exp(offset - distances
/// / 2 - log_total), and is skipped if that responsibility is below 1e-3.
void add_moments(const weighted_block& block, double offset, const column& distances,
                 const double* mean, double* sums);

/// Writes mean + factor * normals for each point, and keeps those strictly inside the bounds.
/// Each of `maps` is a mean and then the d columns of a factor; `bounds` is the lower corner and
/// then the upper. Each has pad_to_lanes(dimension) entries. Returns the number of points kept.
std::size_t transform_normals(const double* maps, const std::uint32_t* choices,
                              const double* normals, const double* bounds, std::size_t dimension,
                              std::size_t count, point_rows& points);

}  // namespace entrodraw::simd
