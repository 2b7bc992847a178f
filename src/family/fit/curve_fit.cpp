#include "family/fit/curve_fit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace entrodraw::families {
namespace {

// Its probabilities are counted from the nearer tail.
candidate_curve make_curve(const box_samples& samples, polynomial c, bool is_flat) {
  if (std::abs(c.back()) > 0.5) c.back() -= std::copysign(1.0, c.back());
  candidate_curve result;
  result.is_upper = c.back() < 0;
  result.is_flat = is_flat;
  result.u = is_flat ? std::vector<double>(samples.slices.size(), c.back())
                     : samples.basis.evaluate(samples.degree(), c);
  result.coefficients = std::move(c);
  return result;
}

candidate_curve make_flat_curve(const box_samples& samples, double u) {
  polynomial c(count_terms(samples.basis.dimension(), samples.degree()));
  c.back() = u;
  return make_curve(samples, std::move(c), true);
}

// Returns false if the curve comes too close to an edge of the band.
bool find_quantiles(const box_samples& samples, const probability_band& band, curve& split) {
  constexpr double min_relative_gap = 1e-7;
  constexpr double gap_resolution = 1e-5;
  double fraction = 0.5;
  for (std::size_t i = 0; i < samples.slices.size(); ++i) {
    const double u = split.get_u(i, band.is_upper);
    const double gap = std::min(u - band.first(i), band.last(i) - u);
    const double negligible = samples.goal.get_budget(u) / 50;
    const double scale = std::min(band.width(i), get_tail(u));
    if (!(gap > min_relative_gap * scale && gap > negligible)) return false;
    const auto [lower, upper] = band.get_bracket(i);
    const double tolerance =
        std::min(get_newton_tolerance(samples.goal, u, gap) / 10, gap * gap_resolution);
    split.quantiles.push_back(samples.slices[i].find_quantile(split.u[i], tolerance, {lower, upper},
                                                              std::lerp(lower, upper, fraction)));
    fraction = (split.quantiles.back().x - lower) / (upper - lower);
  }
  return true;
}

// Fits the ordinates y along the curve, and returns the error ratio. `split` keeps the smallest.
double fit_form(const box_samples& samples, std::uint32_t form, std::span<const double> y,
                candidate_curve& split) {
  constexpr double budget_fraction = 0.6;  // The rest is for the adjacent patches.
  if (!std::ranges::all_of(y, [](double value) { return std::isfinite(value); })) return inf;
  box_basis& basis = samples.basis;
  const auto fitted = basis.evaluate(samples.degree(), basis.fit(samples.degree(), y));
  double ratio = 0;
  double ratio_at_nodes = 0;
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    const double u = split.u[i];
    const double budget = budget_fraction * samples.goal.get_budget(u);
    ratio = std::max(ratio, samples.slices[i].get_error(form, u, fitted[i], budget) / budget);
    if (i < basis.node_count()) ratio_at_nodes = ratio;
  }
  if (ratio < split.error_ratio) {
    split.error_ratio = ratio;
    const bool is_at_nodes = ratio_at_nodes > ratio / 100;
    split.axis = is_at_nodes ? basis.find_roughest_axis(y) : basis.box().find_shallowest_axis();
  }
  return ratio;
}

void fit_forms(const box_samples& samples, candidate_curve& split) {
  std::vector<double> y(samples.basis.node_count());
  const auto fit_ordinates = [&](std::uint32_t form) {
    for (std::size_t i = 0; i < y.size(); ++i) {
      y[i] = samples.slices[i].get_ordinate(form, split.u[i], split.quantiles[i]);
    }
    return fit_form(samples, form, y, split);
  };
  split.fast_error_ratio = fit_ordinates(0);
  for (const std::uint32_t form : list_slow_forms(split.is_upper)) {
    if (split.error_ratio > 1) fit_ordinates(form);
  }
}

// A round tail probability at about `fraction` of the way from `lower` to `upper`.
double choose_round_tail(double lower, double upper, double fraction) {
  constexpr double max_tail = 0.75;
  constexpr double min_geometric_ratio = 4;
  constexpr double geometric_spread = 1.3;
  constexpr double spread = 0.13;
  for (const double edge : {probability_band::tail_end, probability_band::body_start}) {
    if (fraction == 0.5 && lower < edge && upper > edge && upper < max_tail) return edge;
  }
  if (upper > min_geometric_ratio * lower && upper < max_tail) {
    const double tail = lower * std::pow(upper / lower, fraction);
    return find_round_number(tail / geometric_spread, tail * geometric_spread);
  }
  return find_round_number(std::lerp(lower, upper, fraction - spread),
                           std::lerp(lower, upper, fraction + spread));
}

// The edge of a guide cell that is nearest to `tail`, if it is well inside [lower, upper].
double snap_to_guide(double tail, double lower, double upper) {
  const double cell_width = get_guide_cell_width(get_tail(tail));
  const double edge = std::round(tail / cell_width) * cell_width;
  return std::min(edge - lower, upper - edge) > probability_band::body_start / 2 ? edge : tail;
}

std::vector<double> get_positions(const box_samples& samples, const curve& edge) {
  std::vector<double> x = edge.positions;
  while (x.size() < samples.basis.node_count()) x.push_back(edge.quantiles[x.size()].x);
  return x;
}

// The arithmetic mean, or the geometric mean across several decades.
double find_middle(double lower, double upper) {
  constexpr double min_geometric_ratio = 100;
  if (!is_ratio_beyond(upper / lower, min_geometric_ratio)) return lower / 2 + upper / 2;
  return std::copysign(std::sqrt(std::abs(lower)) * std::sqrt(std::abs(upper)), upper);
}

// The curve through the probability at positions[i] on each node i.
candidate_curve split_at(const box_samples& samples, const probability_band& band,
                         std::vector<double> positions) {
  std::vector<double> u(positions.size());
  const auto fit_probabilities = [&](bool is_upper) {
    for (std::size_t i = 0; i < u.size(); ++i) {
      u[i] = samples.slices[i].get_probability(is_upper, positions[i]);
    }
    return samples.basis.fit(samples.degree(), u);
  };
  const polynomial c = fit_probabilities(false);
  candidate_curve split = make_curve(samples, c.back() > 0.5 ? fit_probabilities(true) : c, false);
  split.positions = std::move(positions);
  if (!find_quantiles(samples, band, split)) return {};
  fit_form(samples, EDRAW_CLAMPED, split.positions, split);
  if (split.error_ratio > 1) fit_forms(samples, split);
  return split;
}

}  // namespace

curve make_outer_curve(const box_samples& samples, bool is_upper) {
  constexpr double tolerance = 1e-4 * EDRAW_MIN_PROBABILITY;
  const double u = is_upper ? -EDRAW_MIN_PROBABILITY : EDRAW_MIN_PROBABILITY;
  curve edge = make_flat_curve(samples, u);
  double guess = samples.slices.front().encoder.approximate_median();
  for (const slice& s : samples.slices) {
    guess = edge.quantiles.emplace_back(s.find_quantile(u, tolerance, s.get_extent(), guess)).x;
  }
  return edge;
}

candidate_curve split_in_u(const box_samples& samples, const probability_band& band,
                           double fraction) {
  constexpr double min_flat_ratio = 16;
  // The tail probabilities that are inside the band on every slice.
  double lower = 0;
  double upper = 1;
  for (std::size_t i = 0; i < samples.slices.size(); ++i) {
    lower = std::max(lower, band.is_upper ? -band.last(i) : band.first(i));
    upper = std::min(upper, band.is_upper ? -band.first(i) : band.last(i));
  }
  candidate_curve split;
  if (upper - lower > band.get_max_width() / 2 || upper > min_flat_ratio * lower) {
    const double tail = snap_to_guide(choose_round_tail(lower, upper, fraction), lower, upper);
    split = make_flat_curve(samples, band.is_upper ? -tail : tail);
  } else {
    split = make_curve(samples, band.interpolate(fraction), false);
  }
  split.axis = samples.basis.box().find_shallowest_axis();
  if (find_quantiles(samples, band, split)) fit_forms(samples, split);
  return split;
}

candidate_curve split_in_x(const box_samples& samples, const probability_band& band, x_split kind) {
  const std::vector<double> lower = get_positions(samples, band.lower);
  const std::vector<double> upper = get_positions(samples, band.upper);
  std::vector<double> widths(lower.size());
  std::ranges::transform(upper, lower, widths.begin(), std::minus());
  const auto [min_width, max_width] = std::ranges::minmax(widths);
  const double first = std::ranges::max(lower);
  const double last = std::ranges::min(upper);
  if (!(min_width > 0) || (kind == x_split::constant && !(last - first > max_width / 2))) return {};
  std::vector<double> x(lower.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = kind == x_split::constant ? find_middle(first, last) : find_middle(lower[i], upper[i]);
    if (kind == x_split::along_lower) x[i] = lower[i] + min_width / 2;
    if (kind == x_split::along_upper) x[i] = upper[i] - min_width / 2;
  }
  return split_at(samples, band, std::move(x));
}

candidate_curve split_at_feature(const box_samples& samples, const probability_band& band,
                                 feature_point kind) {
  // An edge of the band may itself follow a feature, which must not be found again.
  constexpr double relative_margin = 2e-3;
  std::vector<double> positions;
  for (std::size_t i = 0; i < samples.basis.node_count(); ++i) {
    const slice& s = samples.slices[i];
    const domain bracket = band.get_bracket(i);
    const auto move_inward = [&](double edge, double direction) {
      const double margin = relative_margin * std::min(band.width(i), get_tail(edge));
      const double tolerance = margin / 1e4;
      return s.find_quantile(edge + direction * margin, tolerance, bracket, bracket.lower).x;
    };
    const domain range{move_inward(band.first(i), 1), move_inward(band.last(i), -1)};
    if (!(range.lower < range.upper)) return {};
    positions.push_back(find_feature(s.encoder, range, kind));
    if (positions.back() == range.lower) return {};
  }
  return split_at(samples, band, std::move(positions));
}

}  // namespace entrodraw::families
