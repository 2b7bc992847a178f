#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace entrodraw::simd {

/// The number of points that a kernel processes at once, so that work arrays fit in the L1 cache.
inline constexpr std::size_t block_size = 128;
/// The maximum lane count of a vector. A kernel may access arrays up to the next multiple of it.
inline constexpr std::size_t max_lanes = 8;

constexpr std::size_t pad_to_lanes(std::size_t count) {
  return (count + max_lanes - 1) / max_lanes * max_lanes;
}

/// One number for each point of a block.
struct alignas(64) column : std::array<double, block_size> {};

/// A number in (0, 1) from the top bits of a random word.
constexpr double to_open_unit(std::uint64_t word) {
  return (static_cast<double>(static_cast<std::int64_t>(word >> 12)) + 0.5) * 0x1p-52;
}

// `values` must have pad_to_lanes(count) elements.
void exp_in_place(double* values, std::size_t count);
void log_in_place(double* values, std::size_t count);
/// For values in [0, 709].
void expm1_in_place(double* values, std::size_t count);

/// result = matrix * x, for a column-major matrix whose columns are `stride` apart. `row_count`
/// must be 16 or 24.
void multiply_matrix(const double* matrix, std::size_t stride, std::size_t row_count,
                     std::span<const double> x, double* result);

/// The number of words that `fill_normals` reads, and of values that it writes.
constexpr std::size_t count_normal_words(std::size_t count) {
  return 2 * pad_to_lanes((count + 1) / 2);
}

/// Standard normal variates by the Box-Muller transform.
void fill_normals(const std::uint64_t* words, std::size_t count, double* normals);

}  // namespace entrodraw::simd
