#include "univariate/decoder/fit.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "univariate/decoder/inverse_cdf_builder.hpp"
#include "univariate/model/huge_pages.hpp"
#include "univariate/model/validity_error.hpp"

namespace entrodraw::univariate {
namespace {

// The fraction of guide cells that may need a search.
double get_max_search_fraction(double cell_count) {
  constexpr double min_fraction = 0.004;
  constexpr double fraction_per_megabyte = 0.04;  // It costs as much as that guide's cache misses.
  return std::max(min_fraction, fraction_per_megabyte * (cell_count * sizeof(std::uint32_t)) / 1e6);
}

// `invert` may return the farther of two adjacent doubles. The upper half starts at the median as
// if it were exact, and rounding a draw adds half an ulp, so its error must not exceed the other
// half.
double round_median(const encoder& v, double x) {
  const auto get_distance = [&](double point) {
    return std::max(v.signed_probability(tail::lower, point, edge::open) - 0.5,
                    0.5 - v.signed_probability(tail::lower, point, edge::closed));
  };
  return std::ranges::min({x, std::nextafter(x, -inf), std::nextafter(x, inf)}, {}, get_distance);
}

void check_float_range(const encoder& v, double tolerance) {
  constexpr double max = std::numeric_limits<float>::max();
  constexpr double min = std::numeric_limits<float>::denorm_min();
  const auto cdf = [&](double x, edge side) { return v.signed_probability(tail::lower, x, side); };
  const double overflow = cdf(-max, edge::open) - v.signed_probability(tail::upper, max);
  const double underflow =
      cdf(min, edge::open) - cdf(0, edge::closed) + cdf(0, edge::open) - cdf(-min, edge::closed);
  if (!(overflow + underflow > tolerance)) return;
  throw validity_error(fmt::format(
      "{:.2g} of the mass lies at |x| {} {:.1e}, out of the range of float; use "
      "distribution<double>",
      overflow + underflow, overflow > underflow ? '>' : '<', overflow > underflow ? max : min));
}

}  // namespace

unsigned select_guide_bits(const decoder& table) {
  // With quintics, draws read few cells, so a finer guide saves searches at no cost in cache.
  constexpr unsigned min_quintic_guide_bits = 13;
  constexpr double max_cells_per_segment = 64;
  const segment_table& segments = table.segments;
  const unsigned min_bits =
      table.quintics.empty() ? decoder::min_guide_bits : min_quintic_guide_bits;
  const auto segment_count = static_cast<double>(segments.size());
  for (unsigned bits = min_bits; bits < decoder::max_guide_bits; ++bits) {
    const double cell_count = 1U << bits;
    if (cell_count > max_cells_per_segment * segment_count) return bits;
    if (cell_count < segment_count) continue;
    double search_count = 0;
    double previous_cell = 0.5;  // Equal to no cell.
    for (const edraw_segment& segment : segments) {
      const double position = segment.origin * 0x1p-64 * cell_count;
      const double cell = std::floor(position);
      if (cell != position && std::exchange(previous_cell, cell) != cell) ++search_count;
    }
    if (search_count <= get_max_search_fraction(cell_count) * cell_count) return bits;
  }
  return decoder::max_guide_bits;
}

void fit_decoder(trained_model& model, double tolerance) {
  assert(tolerance > 0 && !model.encoder.components.empty());
  constexpr double half = 0x1p63;
  constexpr double tail_tolerance = 1e-6;  // Relative, for the extreme words p = 1 and p = -1.
  const encoder& v = model.encoder;
  if (model.for_float) check_float_range(v, tolerance);
  const auto invert = [&](tail from, double p, double guess) {
    const double root_tolerance = p == half ? 0 : tail_tolerance * 0x1p-64;
    const double estimate = cdf_reader(v, from).estimate_quantile(p);
    return v.invert(from, p * 0x1p-64, root_tolerance, v.min_x(), v.max_x(),
                    std::isnan(estimate) ? guess : estimate);
  };
  const double median = round_median(v, invert(tail::lower, half, v.approximate_median()));

  model.decoder = {};
  segment_table& segments = model.decoder.segments;
  constexpr std::size_t typical_segment_count = 512;
  reserve_huge_pages(segments, typical_segment_count + v.segment_count() * 3 / 2);
  segments.push_back({0, 1, {}});
  inverse_cdf_builder lower(model, tail::lower, tolerance, 0);
  lower.build({invert(tail::lower, 1, v.min_x()), 1}, {median, half});
  inverse_cdf_builder upper(model, tail::upper, tolerance, lower.table_end_x());
  upper.build({median, -half}, {std::max(invert(tail::upper, -1, v.max_x()), median), -1});
  segments[0].c[0] = segments[1].c[0];  // Word 0 gives the same draw as word 1.
  segments.push_back({0, 0, {upper.table_end_x()}});

  model.summary.decoder_error = std::max(lower.measured_error(), upper.measured_error());
}

}  // namespace entrodraw::univariate
