#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/detail/family_math.h>

// The decoder of a distribution over integers, for the host and for CUDA.

namespace entrodraw::detail {

/// The result of a kernel for an invalid argument. No distribution has it in its support.
inline constexpr std::int64_t no_integer = INT64_MIN;

/// Consecutive integers whose probabilities are a polynomial. For the integer at offset j, with
/// t = 2 j / count - 1, `sum` gives the fraction of the block's probability below it, and `mass`
/// its own fraction.
struct mass_block {
  static constexpr int term_count = 10;
  std::int64_t count;
  double mass[term_count];
  double sum[term_count + 1];
};

/// One integer, or a block of them.
struct mass_segment {
  std::uint64_t max_word;  ///< The largest random word that selects it.
  std::int64_t first;
  std::uint64_t block;  ///< The index of its block plus 1, or 0 for one integer.
};

/// word >> shift indexes `guide`, which gives the first segment that the word can select.
struct discrete_decoder {
  const mass_segment* segments;
  const mass_block* blocks;
  const std::uint32_t* guide;
  std::uint32_t shift;
  std::size_t segment_count;
  std::size_t block_count;
};

EDRAW_KERNEL double evaluate_polynomial(const double* coefficients, int count, double t) {
  double sum = coefficients[count - 1];
  for (int k = count - 2; k >= 0; --k) sum = edraw_multiply(sum, t) + coefficients[k];
  return sum;
}

/// The offset of the integer at which the block's cumulative fraction reaches `fraction`, by
/// Newton's method in a bracket.
EDRAW_KERNEL std::int64_t invert_block(const mass_block& block, double fraction) {
  const double half_count = static_cast<double>(block.count) / 2;
  double lower = -1;
  double upper = 1;
  double t = (fraction + fraction) - 1;
  for (int iteration = 0; iteration < 64; ++iteration) {
    double value = block.sum[mass_block::term_count];
    double slope = 0;
    for (int k = mass_block::term_count - 1; k >= 0; --k) {
      slope = edraw_multiply(slope, t) + value;
      value = edraw_multiply(value, t) + block.sum[k];
    }
    (value < fraction ? lower : upper) = t;
    const double step = (fraction - value) / slope;
    const bool is_bracketed = t + step >= lower && t + step <= upper;
    t = is_bracketed ? t + step : (lower + upper) / 2;
    if (is_bracketed && step * step < 1e-16) break;  // The remaining error is about step^2.
  }
  const auto offset = static_cast<std::int64_t>((t + 1) * half_count);
  return offset < block.count ? offset : block.count - 1;
}

/// For a word that the first two segments of its guide cell do not decide.
EDRAW_NOINLINE std::int64_t search_segments(const discrete_decoder& table, std::uint64_t word) {
  std::uint32_t first = table.guide[word >> table.shift];
  for (std::uint32_t last = table.guide[(word >> table.shift) + 1]; first < last;) {
    const std::uint32_t middle = (first + last) / 2;
    const bool is_above = table.segments[middle].max_word < word;
    first = is_above ? middle + 1 : first;
    last = is_above ? last : middle;
  }
  const mass_segment& segment = table.segments[first];
  if (segment.block == 0) return segment.first;
  const std::uint64_t min_word = first == table.guide[0] ? 0 : (&segment)[-1].max_word + 1;
  const double fraction = (static_cast<double>(word - min_word) + 0.5) /
                          (static_cast<double>(segment.max_word - min_word) + 1);
  return segment.first + invert_block(table.blocks[segment.block - 1], fraction);
}

/// The draw for a uniform 64-bit word. It increases with the word.
EDRAW_INLINE std::int64_t decode_integer(const discrete_decoder& table, std::uint64_t word) {
  const mass_segment* segment = table.segments + table.guide[word >> table.shift];
  segment += static_cast<std::size_t>(segment->max_word < word);
  if (segment->max_word >= word && segment->block == 0) return segment->first;
  return search_segments(table, word);
}

}  // namespace entrodraw::detail
