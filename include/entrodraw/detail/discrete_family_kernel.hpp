#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/detail/discrete_kernel.hpp>
#include <entrodraw/family_parameters.hpp>

// The decoders of a family of distributions over integers, for the host and for CUDA. A guess or a
// squeeze is valid with a margin, so the result does not depend on how its arithmetic is rounded.

namespace entrodraw::detail {

struct discrete_axis {
  double lower;
  double upper;
  /// For an integer parameter, the distance in the guide between its values. 0 for a real one.
  std::uint32_t stride;
};

/// The first and last intervals of the real parameter that meet one cell of the guide.
struct interval_range {
  std::uint32_t first;
  std::uint32_t last;
};

/// Finds the interval of the real parameter x from the leading bits of x - origin.
struct interval_locator {
  const interval_range* guide;
  const double* starts;  ///< The smallest x of each interval, and then infinity.
  double origin;
  double min_offset;
  std::uint64_t first_key;
  std::uint32_t shift;
};

/// The CDF of one integer, as a polynomial in t.
struct alignas(64) cdf_row {
  double c[8];
};

/// An interval of x, in which t = (x - center) * scale. Its first row is 0 and its last is 1. It
/// has no rows if the total weight is 0.
struct cdf_cell {
  double center;
  double scale;
  std::int64_t first;  ///< The integer of the first row.
  std::uint32_t row;
  std::uint32_t row_count;
};

/// At the fraction v of one bin of u, the quantile in a cell is at row floor(a + b t + c v) or at
/// the next one. A negative value requires a search. Fixed point has the shortest latency.
struct row_guess {
  static constexpr int fraction_bits = 8;
  std::int32_t a;
  std::int16_t b;
  std::int16_t c;
};

/// An interval between two points of a table of weights.
struct weight_interval {
  double lower_factor;  ///< The total weights at its ends, divided by the larger.
  double upper_factor;
  double margin;  ///< A bound on the error of the CDF that is interpolated from `cumulative`.
};

/// A shorter way to the cell, for a table of polynomials whose only parameter is real and not
/// negative. The bits of such numbers ascend with them, so one comparison checks both ends.
struct cell_shortcut {
  static constexpr std::uint32_t bin_bits = 8;
  static constexpr std::uint16_t no_cell = UINT16_MAX;
  const std::uint16_t* guide;  ///< As that of the locator, with `no_cell` for several cells.
  std::uint64_t lower;
  std::uint64_t count;  ///< Of the doubles in the range. It is 0 if there is no shortcut.
  std::uint64_t min_offset;
};

enum class discrete_kind : std::uint8_t { polynomials, weights, envelope };

struct discrete_tables {
  discrete_kind kind;
  std::uint32_t parameter_count;
  interval_locator locator;
  // For polynomials.
  cell_shortcut shortcut;
  const cdf_cell* cells;
  const cdf_row* rows;
  const row_guess* guesses;
  std::uint32_t bin_bits;  ///< Each cell has 2^bin_bits guesses.
  // For weights. The last three arrays have `choice_count` elements for each point, and the last
  // point is an interval of its own.
  std::uint32_t choice_count;
  const weight_interval* intervals;
  const float* cumulative;  ///< Normalized. A copy of the last point follows it.
  const double* weights;
  const interpolation* laws;
  discrete_axis axes[max_family_parameters];
  struct {
    std::size_t guide, shortcut, starts, cells, rows, guesses, intervals, cumulative, weights;
  } sizes;
};

/// The polynomials resolve tails down to about 1e-15, so u stays this far from 0 and 1.
inline constexpr double min_family_tail = 0x1p-47;

EDRAW_INLINE double to_family_probability(std::uint64_t word) {
  return static_cast<double>(static_cast<std::int64_t>(word >> 17 | 1)) * min_family_tail;
}

EDRAW_INLINE std::uint64_t get_guide_index(const interval_locator& locator, double x) {
  const double offset = x - locator.origin;
  return (edraw_to_bits(offset > locator.min_offset ? offset : locator.min_offset) >>
          locator.shift) -
         locator.first_key;
}

/// The guide cell of `n` parameters, or null if one is invalid. Sets `x` to the real one.
EDRAW_INLINE const interval_range* find_guide_cell(const discrete_tables& table, std::uint32_t n,
                                                   const double* p, double& x) {
  const interval_range* guide = table.locator.guide;
  x = 0;
  for (std::uint32_t j = 0; j < n; ++j) {
    const discrete_axis& axis = table.axes[j];
    if (!(p[j] >= axis.lower && p[j] <= axis.upper)) return nullptr;
    if (axis.stride == 0) {
      x = p[j];
    } else {
      if (p[j] != static_cast<std::int32_t>(p[j])) return nullptr;
      guide += static_cast<std::int64_t>(p[j] - axis.lower) * axis.stride;
    }
  }
  return guide + get_guide_index(table.locator, x);
}

EDRAW_INLINE std::uint32_t find_interval(const double* starts, interval_range range, double x) {
  while (range.first < range.last) {
    const std::uint32_t middle = (range.first + range.last + 1) / 2;
    const bool is_above = starts[middle] <= x;
    range.first = is_above ? middle : range.first;
    range.last = is_above ? range.last : middle - 1;
  }
  return range.first;
}

/// The even and the odd terms are the two lanes of a vector, where there is one.
EDRAW_INLINE double evaluate_row(const cdf_row& row, double t) {
  const double square = t * t;
  const double fourth = square * square;
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__CUDACC__)
  using lanes = double __attribute__((vector_size(16), may_alias));
  const auto multiply = [](lanes a, double b) {
    lanes product = a * b;
    __asm__("" : "+x"(product));
    return product;
  };
  const auto* c = reinterpret_cast<const lanes*>(row.c);
  const lanes sums =
      (multiply(c[1], square) + c[0]) + multiply(multiply(c[3], square) + c[2], fourth);
#else
  double sums[2];
  for (int k = 0; k < 2; ++k) {
    const double* c = row.c + k;
    sums[k] = (edraw_multiply(c[2], square) + c[0]) +
              edraw_multiply(edraw_multiply(c[6], square) + c[4], fourth);
  }
#endif
  return sums[0] + edraw_multiply(sums[1], t);
}

EDRAW_NOINLINE std::int64_t search_rows(const cdf_cell& cell, const cdf_row* rows, double t,
                                        double u) {
  if (cell.row_count == 0) return no_integer;
  std::uint32_t below = 0;
  for (std::uint32_t count = cell.row_count - 1; count > 1;) {
    const std::uint32_t half = count / 2;
    below += half * static_cast<std::uint32_t>(evaluate_row(rows[below + half], t) < u);
    count -= half;
  }
  return cell.first + below + 1;
}

/// The row of the quantile, or the one before it. It is negative if a search is required.
EDRAW_INLINE std::int64_t guess_row(const row_guess& guess, std::uint32_t bin_bits, double t,
                                    std::uint64_t word) {
  return (guess.a * (std::int64_t{1} << 24) +
          guess.c * static_cast<std::int64_t>(word >> (40 - bin_bits) & 0xFFFFFFU) +
          guess.b * static_cast<std::int64_t>(t * 0x1p24)) >>
         (24 + row_guess::fraction_bits);
}

EDRAW_INLINE std::int64_t invert_cell(const discrete_tables& table, std::uint32_t bin_bits,
                                      std::uint64_t index, double x, double u, std::uint64_t word) {
  const cdf_cell& cell = table.cells[index];
  const row_guess& guess = table.guesses[(index << bin_bits) + (word >> (64 - bin_bits))];
  const double t = (x - cell.center) * cell.scale;
  const cdf_row* rows = table.rows + cell.row;
  const std::int64_t row = guess_row(guess, bin_bits, t, word);
  if (__builtin_expect(static_cast<long>(row < 0), 0) != 0) return search_rows(cell, rows, t, u);
  return cell.first + row + static_cast<std::int64_t>(evaluate_row(rows[row], t) < u);
}

/// ln(b / a), which stays accurate where b is near a.
EDRAW_KERNEL double get_log_ratio(double b, double a) {
  const double y = (b - a) / (b + a);
  if (y * y < 1e-6) return 2 * y * (1 + edraw_multiply(y * y, 1.0 / 3 + y * y / 5));
  return edraw_log(b) - edraw_log(a);
}

/// The position of x in an interval, on a linear and on a logarithmic scale.
struct interval_fractions {
  double linear;
  double logarithmic;
};

EDRAW_KERNEL interval_fractions get_fractions(double lower, double upper, double x) {
  if (x == lower) return {0, 0};
  return {(x - lower) / (upper - lower),
          lower > 0 ? get_log_ratio(x, lower) / get_log_ratio(upper, lower) : 0};
}

/// A law that is logarithmic in the weight needs positive a and b.
EDRAW_KERNEL double interpolate_weight(interpolation law, double a, double b,
                                       interval_fractions at) {
  if (law == interpolation::histogram) return a;
  const double t =
      law == interpolation::log_x || law == interpolation::log_log ? at.logarithmic : at.linear;
  if (law == interpolation::linear || law == interpolation::log_x)
    return edraw_multiply(1 - t, a) + edraw_multiply(t, b);
  return edraw_multiply(a, edraw_exp(edraw_multiply(t, get_log_ratio(b, a))));
}

/// The weights of the alternatives at one x.
struct weight_slice {
  const double* weights;
  const interpolation* laws;
  std::uint32_t count;
  interval_fractions at;
};

EDRAW_KERNEL weight_slice get_weight_slice(const discrete_tables& table, std::uint32_t index,
                                           double x) {
  const std::size_t offset = std::size_t{index} * table.choice_count;
  return {table.weights + offset, table.laws + offset, table.choice_count,
          get_fractions(table.locator.starts[index], table.locator.starts[index + 1], x)};
}

EDRAW_KERNEL double get_weight(const weight_slice& slice, std::uint32_t k) {
  if (slice.at.linear == 0) return slice.weights[k];
  return interpolate_weight(slice.laws[k], slice.weights[k], slice.weights[k + slice.count],
                            slice.at);
}

/// Of the alternatives in [first, end).
EDRAW_KERNEL double sum_slice(const weight_slice& slice, std::uint32_t first, std::uint32_t end) {
  double sum = 0;
  for (std::uint32_t k = first; k < end; ++k) sum += get_weight(slice, k);
  return sum;
}

EDRAW_NOINLINE std::int64_t scan_weights(const discrete_tables& table, std::uint32_t index,
                                         double x, double u) {
  const weight_slice slice = get_weight_slice(table, index, x);
  const double total = sum_slice(slice, 0, slice.count);
  double sum = 0;
  for (std::uint32_t k = 0; k < slice.count; ++k) {
    sum += get_weight(slice, k);
    if (sum > 0 && sum / total >= u) return k;
  }
  return no_integer;
}

/// Bisects the CDF that linear interpolation would give, and scans the weights only if u is within
/// the interval's margin of a step.
EDRAW_INLINE std::int64_t choose_alternative(const discrete_tables& table, interval_range range,
                                             double x, double u) {
  const double* starts = table.locator.starts;
  std::uint32_t index = range.first + static_cast<std::uint32_t>(starts[range.first + 1] <= x);
  if (range.last - range.first > 1) index = find_interval(starts, range, x);
  const weight_interval& interval = table.intervals[index];
  const double lower_part = (starts[index + 1] - x) * interval.lower_factor;
  const double upper_part = (x - starts[index]) * interval.upper_factor;
  const auto t = static_cast<float>(upper_part / (lower_part + upper_part));
  const std::size_t stride = table.choice_count;
  const float* const first = table.cumulative + index * stride;
  const auto low = static_cast<float>(u - interval.margin);
  const auto high = static_cast<float>(u + interval.margin);
  // The first alternative whose CDF is at least `low` is in [step, step + count).
  const float* step = first;

  for (std::size_t count = stride; count > 1;) {
    const std::size_t half = count / 2;
    const float* probe = step + half - 1;
    step += half & -static_cast<std::size_t>(probe[0] + t * (probe[stride] - probe[0]) < low);
    count -= half;
  }
  if (step[0] + t * (step[stride] - step[0]) > high) return step - first;
  return scan_weights(table, index, x, u);
}

/// The quantile of u, whose leading bits are those of `word`. It is `no_integer` for invalid
/// parameters, for a total weight of 0, and for an envelope.
EDRAW_INLINE std::int64_t invert_tables(const discrete_tables& table, std::uint32_t n,
                                        const double* p, double u, std::uint64_t word) {
  double x = 0;
  if (table.kind == discrete_kind::polynomials) {
    const interval_range* range = find_guide_cell(table, n, p, x);
    if (range == nullptr) return no_integer;
    return invert_cell(table, table.bin_bits, find_interval(table.locator.starts, *range, x), x, u,
                       word);
  }
  if (n != 1 || table.kind != discrete_kind::weights) return no_integer;
  x = p[0];
  if (!(x >= table.axes[0].lower && x <= table.axes[0].upper)) return no_integer;
  return choose_alternative(table, table.locator.guide[get_guide_index(table.locator, x)], x, u);
}

/// The index of the cell of x, or `no_cell`.
EDRAW_INLINE std::uint64_t find_shortcut_cell(const discrete_tables& table, double x) {
  const cell_shortcut& shortcut = table.shortcut;
  const std::uint64_t bits = edraw_to_bits(x);
  if (bits - shortcut.lower >= shortcut.count) return cell_shortcut::no_cell;
  const std::uint64_t key =
      (bits > shortcut.min_offset ? bits : shortcut.min_offset) >> table.locator.shift;
  return shortcut.guide[key - table.locator.first_key];
}

/// The draw for one parameter x, or `no_integer` if it needs `invert_tables`.
EDRAW_INLINE std::int64_t try_shortcut(const discrete_tables& table, double x, std::uint64_t word) {
  const std::uint64_t index = find_shortcut_cell(table, x);
  if (__builtin_expect(static_cast<long>(index == cell_shortcut::no_cell), 0) != 0)
    return no_integer;
  return invert_cell(table, cell_shortcut::bin_bits, index, x, to_family_probability(word), word);
}

/// As `invert_tables`, for any u in [0, 1].
EDRAW_INLINE std::int64_t get_table_quantile(const discrete_tables& table, std::uint32_t n,
                                             const double* p, double u) {
  if (!(u >= 0 && u <= 1)) return no_integer;
  if (table.kind == discrete_kind::polynomials) {
    u = u < min_family_tail ? min_family_tail : u;
    u = u > 1 - min_family_tail ? 1 - min_family_tail : u;
  }
  return invert_tables(table, n, p, u, static_cast<std::uint64_t>(u * 0x1p63) << 1);
}

}  // namespace entrodraw::detail
