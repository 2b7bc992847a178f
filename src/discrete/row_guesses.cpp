#include "discrete/row_guesses.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace entrodraw::integers {
namespace {

using detail::cdf_row;

constexpr double guess_scale = 1U << detail::row_guess::fraction_bits;

double quantize(double value) { return std::round(value * guess_scale) / guess_scale; }

/// A guess a + b t + c u, with the range of a in which it is valid so far.
struct guess_candidate {
  double b = 0;
  double c = 0;
  double min_a = -inf;
  double max_a = inf;
};

std::vector<double> evaluate_rows(std::span<const cdf_row> rows, double t) {
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(), [t](auto& row) { return evaluate_row(row, t); });
  return values;
}

/// The fractional row at which the CDF reaches each edge of the bins.
std::vector<double> locate_edges(std::span<const cdf_row> rows, double t, std::size_t bin_count) {
  const std::vector<double> cdf = evaluate_rows(rows, t);
  std::vector<double> positions;
  for (std::size_t edge = 0, n = 1; edge <= bin_count; ++edge) {
    const double u =
        std::clamp(static_cast<double>(edge) / static_cast<double>(bin_count), 1e-6, 1 - 1e-6);
    while (cdf[n] < u) ++n;
    positions.push_back(static_cast<double>(n) - (cdf[n] - u) / (cdf[n] - cdf[n - 1]));
  }
  return positions;
}

/// Narrows each candidate so that, for t in `range`, the guess is below n + 1 wherever row n may
/// reach u, and at least n wherever row n may not. `lower` and `upper` bound the rows, and ascend.
void constrain_candidates(const std::vector<double>& lower, const std::vector<double>& upper,
                          domain range, std::span<std::array<guess_candidate, 2>> candidates) {
  const double bin_width = 1 / static_cast<double>(candidates.size());
  std::size_t first_upper = 0;
  std::size_t first_lower = 0;
  for (double start = 0; auto& pair : candidates) {
    const double end = start + bin_width;
    while (upper[first_upper] < start) ++first_upper;
    while (first_lower + 2 < lower.size() && lower[first_lower + 1] < start) ++first_lower;
    for (guess_candidate& guess : pair) {
      const auto [min_shift, max_shift] =
          std::minmax({guess.b * range.lower, guess.b * range.upper});
      for (std::size_t n = first_upper; guess.min_a < guess.max_a; ++n) {
        guess.max_a = std::min(guess.max_a, static_cast<double>(n + 1) - max_shift -
                                                guess.c * std::min(upper[n], end));
        if (upper[n] >= end) break;
      }
      // The last row is exactly 1.
      for (std::size_t n = first_lower;
           guess.min_a < guess.max_a && n + 1 < lower.size() && lower[n] < end; ++n) {
        guess.min_a = std::max(
            guess.min_a, static_cast<double>(n) - min_shift - guess.c * std::max(lower[n], start));
      }
    }
    start = end;
  }
}

}  // namespace

void add_row_guesses(std::span<const cdf_row> rows, domain t_range, std::size_t bin_count,
                     std::vector<detail::row_guess>& guesses) {
  constexpr detail::row_guess search{-1, 0, 0};
  guesses.insert(guesses.end(), bin_count, search);
  if (rows.empty()) return;
  const auto left = locate_edges(rows, -1, bin_count);
  const auto middle = locate_edges(rows, 0, bin_count);
  const auto right = locate_edges(rows, 1, bin_count);
  // A constant guess suits a narrow distribution, and a linear one a wide distribution.
  std::vector<std::array<guess_candidate, 2>> candidates(bin_count);
  double max_slope = 0;
  for (std::size_t i = 0; i < bin_count; ++i) {
    guess_candidate& guess = candidates[i][1];
    guess.b = quantize((right[i] + right[i + 1] - left[i] - left[i + 1]) / 4);
    guess.c = quantize(middle[i + 1] - middle[i]) * static_cast<double>(bin_count);
    max_slope = std::max(max_slope, std::abs(guess.b));
  }

  const int step_count = 4 + static_cast<int>(std::min(16 * max_slope, 256.0));
  const double step = (t_range.upper - t_range.lower) / step_count;
  const double max_power = std::pow(std::max({1.0, -t_range.lower, t_range.upper}), 5);
  std::vector<double> sags;  // Bounds on the distance of each row from its chord over a step.
  for (const cdf_row& row : rows) {
    double curvature = 0;
    for (int k = 2; k < 8; ++k) curvature += k * (k - 1) * std::abs(row.c[k]);
    sags.push_back(curvature * max_power * step * step / 8 + 1e-14);
  }
  std::vector<double> before = evaluate_rows(rows, t_range.lower);
  std::vector<double> lower(rows.size());
  std::vector<double> upper(rows.size());
  for (int i = 0; i < step_count; ++i) {
    const domain range{t_range.lower + i * step, t_range.lower + (i + 1) * step};
    std::vector<double> after = evaluate_rows(rows, range.upper);
    for (std::size_t n = 0; n < rows.size(); ++n)
      upper[n] = std::max(std::max(before[n], after[n]) + sags[n], n == 0 ? 0 : upper[n - 1]);
    for (std::size_t n = rows.size(); n-- > 0;) {
      lower[n] = std::min(std::min(before[n], after[n]) - sags[n],
                          n + 1 == rows.size() ? 1 : lower[n + 1]);
    }
    constrain_candidates(lower, upper, range, candidates);
    before = std::move(after);
  }

  for (std::size_t i = 0; i < bin_count; ++i) {
    for (const auto& [b, c, min_a, max_a] : candidates[i]) {
      const double bin_slope = c / static_cast<double>(bin_count);
      const double a = (min_a + max_a) / 2 + bin_slope * static_cast<double>(i);
      if (!(max_a - min_a > 2 / guess_scale && a < INT32_MAX / guess_scale &&
            std::max(std::abs(b), bin_slope) < INT16_MAX / guess_scale)) {
        continue;
      }
      guesses[guesses.size() - bin_count + i] = {
          static_cast<std::int32_t>(quantize(a) * guess_scale),
          static_cast<std::int16_t>(b * guess_scale),
          static_cast<std::int16_t>(bin_slope * guess_scale)};
      break;
    }
  }
}

}  // namespace entrodraw::integers
