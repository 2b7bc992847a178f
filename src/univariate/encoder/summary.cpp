#include "univariate/encoder/summary.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <vector>

#include "numerics/moments.hpp"
#include "univariate/encoder/tail_moments.hpp"

namespace entrodraw::univariate {
namespace {

component to_component(const mesh& panels, extended_float total) {
  component result;
  result.segments.reserve(panels.size());
  result.series.reserve(panels.size());
  for (const auto& p : panels) {
    if (p->is_dropped || p->mass < total * min_mass_fraction) continue;
    const bool is_smooth = !p->starts_at_breakpoint && !result.segments.empty() &&
                           result.segments.back().span.upper == p->span.lower;
    cdf_segment& segment = result.segments.emplace_back(p->to_segment(result.series));
    segment.mass = ratio(p->mass, total);
    segment.joins_smoothly = is_smooth ? 1 : 0;
  }
  result.normalize(1);
  return result;
}

void add_panel_moments(numerics::moments& sums, const fitted_panel& p, extended_float total) {
  const extended_float weight = p.scale / total;
  const long double scale = weight.is_unscaled() ? static_cast<double>(weight)
                                                 : std::exp(static_cast<long double>(log(weight)));
  if (scale == 0) return;
  if (p.shape != segment_shape::series) {
    const double outer = p.span.anchor == p.span.lower ? p.span.upper : p.span.lower;
    const double power_law_mean = std::lerp(p.span.anchor, outer, p.exponent / (p.exponent + 1));
    sums.add(scale * ratio(p.mass, p.scale), p.is_singular ? power_law_mean : p.x[p.peak]);
    return;
  }
  const gauss_rule& rule = gauss_rule::get();
  constexpr double max_log_width = 16;  // The rule resolves g, but not x^2 g over many decades.
  const int count = 1 + static_cast<int>(std::abs(p.span.log_width) / max_log_width);
  for (int part = 0; part < count; ++part) {
    gauss_rule::vector x = gauss_rule::vector::Map(&p.x[1]);
    gauss_rule::vector g = p.node_g();
    for (int i = 0; i < gauss_rule::size && count > 1; ++i) {
      x(i) = p.span.position((part + rule.nodes(i)) / count);
      g(i) = p.evaluate_fit(x(i)) / count;
    }
    for (int i = 0; i < gauss_rule::size; ++i) sums.add(scale * (rule.weights(i) * g(i)), x(i));
  }
}

void set_moments(summary& result, const mesh& panels, domain range, extended_float total) {
  const fitted_panel& heaviest = **std::ranges::max_element(
      panels, [](const auto& a, const auto& b) { return a->mass < b->mass; });
  numerics::moments sums(heaviest.x[heaviest.peak]);
  for (const auto& p : panels) {
    if (!p->is_dropped) add_panel_moments(sums, *p, total);
  }
  const auto extrapolate = [&](tail side, int order) {
    return ratio(extrapolate_moment(panels, range, side, order), total);
  };
  result.mean = sums.mean() - extrapolate(tail::lower, 1) + extrapolate(tail::upper, 1);
  result.variance = inf;
  if (std::isfinite(result.mean))
    result.variance = sums.variance() + extrapolate(tail::lower, 2) + extrapolate(tail::upper, 2);
}

// The support is the domain without the intervals at its ends where f is zero.
void set_support(summary& result, const mesh& panels, domain range) {
  const auto has_mass = [](const auto& p) { return !p->scale.is_zero() || p->is_singular; };
  const double lower = (*std::ranges::find_if(panels, has_mass))->span.lower;
  const double upper = (*std::find_if(panels.rbegin(), panels.rend(), has_mass))->span.upper;
  result.lower = lower == -max_magnitude ? range.lower : lower;
  result.upper = upper == max_magnitude ? range.upper : upper;
}

}  // namespace

trained_model summarize_mesh(const mesh& panels, domain range) {
  constexpr double min_tail_probability = 1e-15;  // `tail_error` ignores smaller tails.
  const extended_float total = get_total_mass(panels);
  assert(!total.is_zero());
  trained_model model;
  model.encoder.components.push_back(to_component(panels, total));

  summary& result = model.summary;
  result.integral = static_cast<double>(total);
  result.log_integral = log(total);
  const std::vector<extended_float> budgets = get_tail_budgets(panels);
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const fitted_panel& p = *panels[i];
    result.encoder_error += ratio(p.total_error(), total);
    result.steps += p.newton_steps;
    if (p.is_finalized && p.shape != segment_shape::ramp)
      result.entropy -= ratio(p.mass, total) * (p.mean_log_density - result.log_integral);
    if (p.is_divisible() && budgets[i] > total * (tail_tolerance * min_tail_probability))
      result.tail_error = std::max(result.tail_error, ratio(p.error, budgets[i]) * tail_tolerance);
  }
  set_support(result, panels, range);
  set_moments(result, panels, range, total);
  return model;
}

}  // namespace entrodraw::univariate
