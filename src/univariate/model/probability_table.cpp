#include "univariate/model/probability_table.hpp"

#include <algorithm>
#include <optional>

#include "support/floating_point.hpp"
#include "univariate/model/interpolation.hpp"

namespace entrodraw::univariate {
namespace {

// Whether every component is analytic on [lower, upper]. A linear density is excluded, since its
// results are often exact.
bool is_tabulable(const encoder& v, double lower, double upper) {
  return std::ranges::all_of(v.components, [&](const component& c) {
    const std::size_t index = c.find(lower, edge::open);
    if (index == c.segments.size() || upper < c.segments[index].span.lower) return true;
    const cdf_segment& s = c.segments[index];
    return s.span.lower < lower && upper < s.span.upper &&
           (s.shape != segment_shape::ramp || s.rate != 0);
  });
}

// Fits the query on the x between `start`, which is the end nearer to the centre, and `end`.
std::optional<probability_table::polynomial> fit_cell(const encoder& v, query kind, double start,
                                                      double end, double scale) {
  // sin^2(k pi / 14), and three fractions between them at which the error is largest.
  constexpr std::array nodes{0.0, 0.049516, 0.188255, 0.38874, 0.61126, 0.811745, 0.950484, 1.0};
  constexpr std::array test_fractions{0.5, 0.11, 0.89};
  constexpr double max_probability = 1 - 1e-12;  // No error then takes a probability above 1.
  const double margin = (end - start) * 1e-6;    // Rounding y moves a point by far less.
  const auto [lower, upper] = std::minmax({start - margin, end + margin});
  if (!is_tabulable(v, lower, upper)) return std::nullopt;

  const auto get_point = [&](double fraction) { return start + (end - start) * fraction; };
  probability_table::polynomial result{{evaluate_encoder(v, kind, start)}};
  std::array<double, nodes.size()> t{};
  std::array<double, nodes.size()> delta{};
  for (std::size_t k = 1; k < nodes.size(); ++k) {
    const double x = get_point(nodes[k]);
    const double value = evaluate_encoder(v, kind, x);
    if (kind != query::pdf && value > max_probability) return std::nullopt;
    t[k] = std::abs(x - start) * scale;
    delta[k] = value - result.c[0];
  }
  // The rounding of y would be a large relative error where the result is nearly 0.
  if (std::abs(delta.back()) > 2 * std::min(result.c[0], result.c[0] + delta.back()))
    return std::nullopt;
  interpolate_from_origin(t, delta, &result.c[1]);
  for (const double fraction : test_fractions) {
    const double x = get_point(fraction);
    const double expected = evaluate_encoder(v, kind, x);
    const double fitted = result.evaluate(std::abs(x - start) * scale);
    if (!(std::abs(fitted - expected) < probability_table::tolerance * expected))
      return std::nullopt;
  }
  return result;
}

}  // namespace

double evaluate_encoder(const encoder& v, query kind, double x) {
  if (kind == query::pdf) return v.density(x);
  if (kind == query::cdf)
    return x >= v.max_x() ? 1 : std::clamp(v.signed_probability(tail::lower, x), 0.0, 1.0);
  return x < v.min_x() ? 1 : std::clamp(0 - v.signed_probability(tail::upper, x), 0.0, 1.0);
}

probability_table probability_table::fit(const trained_model& model, query kind) {
  constexpr double min_covered_mass = 0.4;  // Below it, the table costs more time than it saves.
  constexpr double max_magnitude = 1e100;   // No product is then subnormal or infinite.
  constexpr double max_centre = 0x1p40;     // In units, so that the ends of the cells are exact.
  constexpr std::uint64_t last_key = std::bit_cast<std::uint64_t>(max_y) >> cell_shift;
  const support::floating_point_guard guard;
  const encoder& v = model.encoder;
  const edraw_decoder decoder = model.decoder.view();
  const double median = edraw_quantile(&decoder, 0.5);
  const double spread = edraw_quantile(&decoder, 0.75) - edraw_quantile(&decoder, 0.25);
  if (!(spread > 1 / max_magnitude && spread < max_magnitude)) return {};
  const double unit = std::ldexp(1.0, std::ilogb(spread));
  if (!(std::abs(median) < max_centre * unit)) return {};

  probability_table table{.centre = std::round(8 * median / unit) * unit / 8,
                          .scale = 1 / unit,
                          .max_distance = (max_y - 1) * unit,
                          .cells = {2 * (last_key - first_key + 1), polynomial{{NAN}}}};
  double covered_mass = 0;
  for (std::size_t index = 0; index + 2 < table.cells.size(); ++index) {
    const auto get_end = [&](std::uint64_t key) {
      const double distance = (std::bit_cast<double>((first_key + key) << cell_shift) - 1) * unit;
      return index % 2 == 0 ? table.centre + distance : table.centre - distance;
    };
    const double start = get_end(index / 2);
    const double end = get_end(index / 2 + 1);
    if (const auto cell = fit_cell(v, kind, start, end, table.scale)) {
      table.cells[index] = *cell;
      covered_mass += v.density((start + end) / 2) * std::abs(end - start);
    }
  }
  if (!(covered_mass >= min_covered_mass)) return {};
  return table;
}

}  // namespace entrodraw::univariate
