#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <entrodraw/detail/discrete_kernel.hpp>

namespace entrodraw::integers {

using detail::mass_block;
using block_polynomial = std::array<double, mass_block::term_count>;

/// The magnitude of the largest integer in any support. Differences of two do not overflow.
inline constexpr std::int64_t max_integer = (std::int64_t{1} << 62) - 1;

/// The t of the integer at `offset` in a block of `count`.
inline double to_block_coordinate(std::int64_t offset, std::int64_t count) {
  return 2 * static_cast<double>(offset) / static_cast<double>(count) - 1;
}

/// Sets `block` to the normalized form of weights that are a polynomial in t. Returns their sum.
double make_block(const block_polynomial& weights, std::int64_t count, mass_block& block);

/// A distribution over integers, as ascending segments: single integers, and blocks of them.
/// Integers between segments have no probability.
struct mass_profile {
  std::vector<std::int64_t> firsts;
  std::vector<double> probabilities;
  std::vector<std::uint32_t> block_indices;  ///< The index of a segment's block plus 1, or 0.
  std::vector<mass_block> blocks;
  double log_total = 0;  ///< ln of the sum of f.
  double error = 0;      ///< In probability.
  // These two are set by `accumulate`.
  std::vector<double> lower_sums;  ///< The probability up to the end of each segment.
  std::vector<double> upper_sums;  ///< The probability above it.

  void accumulate();

  [[nodiscard]] bool empty() const { return firsts.empty(); }
  [[nodiscard]] std::int64_t get_last(std::size_t segment) const {
    const std::uint32_t block = block_indices[segment];
    return firsts[segment] + (block == 0 ? 0 : blocks[block - 1].count - 1);
  }
  /// The probability of an n that lies in `segment`.
  [[nodiscard]] double get_mass(std::size_t segment, std::int64_t n) const;

  [[nodiscard]] double pmf(std::int64_t n) const;
  [[nodiscard]] double cdf(std::int64_t n) const;
  [[nodiscard]] double upper_cdf(std::int64_t n) const;
  [[nodiscard]] std::int64_t quantile(double u) const;
  [[nodiscard]] std::int64_t upper_quantile(double q) const;
};

/// Throws `invalid_argument` unless u is in [0, 1].
void check_probability(double u);

}  // namespace entrodraw::integers
