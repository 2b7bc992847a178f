// The derivation of a decoder's quintics from its segments. Changing any rounding here would change
// the draws of saved models.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "univariate/model/decoder.hpp"

namespace entrodraw::univariate {
namespace {

constexpr double quintic_width = 0x1p64 / int{EDRAW_QUINTIC_COUNT};  // In p.
constexpr double min_delta = 1e-200;  // It is far above any coefficient that stands for zero.

// The double nearest to `value` whose low 32 bits are the high bits of `previous`. Its products
// with powers of t are never subnormal, which would be slow.
constexpr double round_to_overlap(double value, double previous) {
  constexpr std::uint64_t sign_bit = 1ULL << 63;
  constexpr auto min_magnitude = std::bit_cast<std::uint64_t>(0x1p-760);
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t low = std::bit_cast<std::uint64_t>(previous) >> 32;
  const std::uint64_t magnitude = std::max(bits & ~sign_bit, min_magnitude) + (1ULL << 31) - low;
  return std::bit_cast<double>((bits & sign_bit) | (magnitude >> 32 << 32) | low);
}

// Bulk draws evaluate it and discard the result, so c5 must not be subnormal.
constexpr edraw_quintic absent_quintic{{0, 0, -1, round_to_overlap(0, round_to_overlap(0, -1))}};

// Its terms of higher order are too small to change `x`.
edraw_quintic make_constant_quintic(double x) {
  if (x == 0) return {};
  if (std::abs(x) < min_delta) return absent_quintic;
  return {{x, round_to_overlap(0, round_to_overlap(0, x)), 0, 0}};
}

struct quintic_fit {
  edraw_quintic quintic;
  double error;  // In probability. Infinite or NaN if the quintic is not usable.
};

// Expands `segment` on the cell that starts at p, so that it goes from x0 to x1.
quintic_fit fit_quintic(const edraw_segment& segment, double p, double x0, double x1) {
  constexpr double end_margin = 1 - 0x1p-49;  // Rounding then cannot take x above x1.
  // Of the kernel's t. The coefficients a and c are for a t that goes from 0 to 1.
  constexpr std::array unit{1.0, 2.0, 4.0, 8.0, 16.0, 32.0};
  const double* b = segment.c;
  const double s = (p - segment.origin) * segment.scale;
  const double h = segment.scale * quintic_width;
  const double h2 = h * h;
  const double a2 = h2 * (b[2] + s * (3 * b[3] + s * (6 * b[4] + s * (10 * b[5]))));
  double a3 = (h2 * h) * (b[3] + s * (4 * b[4] + s * (10 * b[5])));
  double a4 = (h2 * h2) * (b[4] + s * (5 * b[5]));
  const double a5 = (h2 * h2 * h) * b[5];

  // Each has 20 free bits. The next coefficient and c1 absorb the rounding of c2 and of c3, since
  // t^k - w t^(k+1) - (1 - w) t is within `absorbed_maximum` of 0 for these weights w.
  constexpr double absorbed_maximum = 0.036;
  const double c2 = round_to_overlap(a2 * unit[2], x0) / unit[2];
  a3 += (a2 - c2) * (2.0 / 3);
  const double c3 = round_to_overlap(a3 * unit[3], c2 * unit[2]) / unit[3];
  a4 += (a3 - c3) * 0.82;
  // The low bits of c5 come from c1, which is not yet known.
  const double c5 = round_to_overlap(a5 * unit[5], 0) / unit[5];
  const double c5_margin = 0x1p-20 * std::abs(c5);
  const double c4 = round_to_overlap(a4 * unit[4], c5 * unit[5]) / unit[4];
  const double c1 = (x1 - x0) * end_margin - (c2 + c3 + c4 + c5 + c5_margin);

  // With so little curvature, the factor of t changes by at most two ulps between adjacent
  // values of t, which is less than t does. So the rounded quintic never decreases.
  const double curvature =
      2 * std::abs(c2) + 4 * std::abs(c3) + 6 * std::abs(c4) + 8 * std::abs(c5);
  const bool is_usable = 4 * curvature <= c1 && c1 >= min_delta;
  const double rounding = 0x1p-53 * std::max(std::abs(x0), std::abs(x1));
  const double packing = absorbed_maximum * (std::abs(a2 - c2) + std::abs(a3 - c3)) +
                         std::abs(a4 - c4) + 3 * c5_margin;
  return {
      {{x0, c3 * unit[3], c1 * unit[1], c4 * unit[4]}},
      is_usable ? (packing + rounding) / (c1 - curvature) / double{EDRAW_QUINTIC_COUNT} : HUGE_VAL};
}

}  // namespace

double decoder::build_quintics(double tolerance) {
  constexpr std::size_t max_segment_count = 1 << 16;  // More leave hardly a cell without a knot.
  constexpr int min_usable_count =
      EDRAW_QUINTIC_COUNT * 9 / 10;            // Each miss is a mispredicted branch.
  constexpr double relative_tolerance = 1e-7;  // Of a tail's probability.
  if (segments.size() > max_segment_count) return 0;
  quintic_table table(EDRAW_QUINTIC_COUNT, absent_quintic);
  int usable_count = 0;
  double max_error = 0;
  for (std::size_t k = 0; k + 1 < segments.size(); ++k) {
    const edraw_segment& segment = segments[k];
    const edraw_segment& next = segments[k + 1];
    const bool is_lower = segment.origin >= 0;
    const double end_p = is_lower && next.origin < 0 ? 0x1p63 : next.origin;
    // The cell at each end has no quintic, since a quantile there has more bits than t.
    const int first = std::max(static_cast<int>(std::ceil(segment.origin / quintic_width)),
                               is_lower ? 1 : -EDRAW_QUINTIC_COUNT);
    const int end = std::min(static_cast<int>(std::floor(end_p / quintic_width)),
                             is_lower ? EDRAW_QUINTIC_COUNT : -1);
    if (first >= end) continue;
    const int index_offset = is_lower ? 0 : EDRAW_QUINTIC_COUNT;
    if (std::all_of(&segment.c[1], std::end(segment.c), [](double c) { return c == 0; })) {
      std::fill_n(&table[first + index_offset], end - first, make_constant_quintic(segment.c[0]));
      usable_count += end - first;
      continue;
    }
    double x0 = edraw_evaluate_segment(&segment, first * quintic_width);
    for (int cell = first; cell < end; ++cell) {
      const double p = cell * quintic_width;
      // A segment's last value is the next one's first, up to rounding.
      const double x1 = std::min(edraw_evaluate_segment(&segment, p + quintic_width), next.c[0]);
      const auto [quintic, error] = fit_quintic(segment, p, x0, x1);
      x0 = x1;
      if (!(error <= std::min(tolerance, relative_tolerance * 0x1p-64 * std::abs(p)))) continue;
      table[cell + index_offset] = quintic;
      max_error = std::max(max_error, error);
      ++usable_count;
    }
  }
  if (usable_count < min_usable_count) return 0;
  quintics = std::move(table);
  quintic_tolerance = tolerance;
  return max_error;
}

}  // namespace entrodraw::univariate
