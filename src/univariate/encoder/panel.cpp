#include "univariate/encoder/panel.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "univariate/model/validity_error.hpp"

namespace entrodraw::univariate {
namespace {

// Ends are sampled this far inside, so that a jump or 0/0 exactly at an end has no effect.
double get_inset(double x) {
  constexpr double inset_ulps = 1.5;
  return x == 0 ? min_magnitude : inset_ulps * get_double_spacing(x);
}

// `span.position` at every Gauss node.
gauss_rule::vector get_node_positions(const mapped_interval& span) {
  const auto s = gauss_rule::get().nodes.array();
  if (span.is_linear()) return span.lower + span.width() * s;
  const double inner = span.log_width > 0 ? span.lower : span.upper;
  gauss_rule::vector growth = span.log_width * (s - (span.log_width > 0 ? 0 : 1));
  simd::expm1_in_place(growth.data(), gauss_rule::size);
  return inner + (inner - span.anchor) * growth.array();
}

void set_gauss_points(panel& p) {
  const gauss_rule& rule = gauss_rule::get();
  p.x[0] = std::min(p.span.lower + get_inset(p.span.lower), p.span.position(0.5));
  p.x[panel::last] = std::max(p.span.upper - get_inset(p.span.upper), p.x[0]);
  const gauss_rule::vector positions = get_node_positions(p.span);
  for (int i = 1; i < panel::last; ++i) {
    p.s[i] = rule.nodes(i - 1);
    p.x[i] = std::min(std::max(positions(i - 1), p.x[0]), p.x[panel::last]);
  }
  p.s[0] = std::min(p.span.to_unit(p.x[0]), p.s[1] / 2);
  p.s[panel::last] = 1 - std::min(p.span.to_unit_complement(p.x[panel::last]), p.s[1] / 2);
}

void set_geometric_points(panel& p) {
  assert(p.span.anchor == p.span.lower || p.span.anchor == p.span.upper);
  const double width = p.span.width();
  const double log_range = std::log(std::min(get_inset(p.span.anchor) / width, 0.5));
  const bool is_anchor_lower = p.span.anchor == p.span.lower;
  for (int i = 0; i <= panel::last; ++i) {
    const int k = is_anchor_lower ? panel::last - i : i;
    const double distance = width * std::exp(log_range * k / panel::last);
    p.x[i] = is_anchor_lower ? p.span.anchor + distance : p.span.anchor - distance;
    p.s[i] = (p.x[i] - p.span.anchor) / width;
  }
}

// Rounding the nodes to doubles shifts them significantly if the panel is narrow relative to |x|.
// This recovers ln g at the exact nodes by fixed-point iteration on its Taylor expansion.
void correct_node_rounding(panel& p) {
  assert(!p.is_singular);
  constexpr double max_relative_x = 64;
  constexpr double min_log_g = -100;
  constexpr double derivative_norm = 1000;  // About that of `rule.differentiate`.
  constexpr double max_contraction = 0.5;
  constexpr double tolerance = 1e-14;
  const auto is_coarse = [&](double x) { return std::abs(x) > max_relative_x * p.jacobian(x); };
  if (!is_coarse(p.span.lower) && !is_coarse(p.span.upper)) return;
  if (!(std::ranges::min(p.log_g) > min_log_g)) return;
  std::array<double, panel::size> shifts{};
  for (int i = 0; i <= panel::last; ++i) shifts[i] = p.span.to_unit(p.x[i]) - p.s[i];
  const double length = (p.s[panel::last] + shifts[panel::last]) - (p.s[0] + shifts[0]);
  const double secant = length > 0 ? (p.log_g[panel::last] - p.log_g[0]) / length : 0;
  const gauss_rule::vector measured = p.node_log_g();
  for (int i = 0; i <= panel::last; ++i) p.log_g[i] -= shifts[i] * secant;

  const Eigen::Map<const Eigen::Array<double, gauss_rule::size, 1>> shift(&shifts[1]);
  const double contraction = derivative_norm * shift.abs().maxCoeff();
  if (contraction > max_contraction) return;  // Only the secant correction is safe.
  const gauss_rule& rule = gauss_rule::get();
  Eigen::Map<gauss_rule::vector> values(&p.log_g[1]);
  double error = contraction;
  while (error > tolerance) {
    error *= contraction;
    const gauss_rule::vector slope = gauss_rule::multiply(rule.differentiate, values.eval());
    const gauss_rule::vector curvature = gauss_rule::multiply(rule.differentiate, slope);
    values = measured.array() - shift * (slope.array() + shift * curvature.array() / 2);
  }
}

// Sets `log_g` and `noise`.
void set_log_g(panel& p, std::span<const sample> samples, std::span<const extended_float> g) {
  constexpr double max_linear_noise = 0.1;
  constexpr double min_ratio = 1e-300;
  std::array<double, panel::size> ratios;
  std::array<double, simd::pad_to_lanes(panel::size)> logarithms{};
  for (int i = 0; i <= panel::last; ++i) logarithms[i] = ratios[i] = ratio(g[i], p.scale);
  simd::log_in_place(logarithms.data(), panel::size);
  for (int i = 0; i <= panel::last; ++i) {
    p.log_g[i] = logarithms[i];
    if (!(ratios[i] > min_ratio)) p.log_g[i] = g[i].is_zero() ? -inf : log(g[i] / p.scale);
  }
  const gauss_rule& rule = gauss_rule::get();
  double sum = 0;
  for (int i = 1; i < panel::last; ++i) {
    if (g[i].is_zero()) continue;
    const double noise = samples[i].noise;
    const double error =
        noise < max_linear_noise ? ratios[i] * noise : std::exp(std::min(p.log_g[i] + noise, 0.0));
    sum += (p.is_singular ? 1 : rule.weights(i - 1)) * error;
  }
  p.noise = sum;
}

}  // namespace

void throw_not_a_number(double x) {
  throw validity_error(fmt::format(
      "f is not a number near x = {:.6g}; restrict the domain, or define f as 0 there", x));
}

extended_float get_checked_value(const sample& point) {
  if (point.f.is_nan()) throw_not_a_number(point.x);
  return point.f.is_finite() && point.f.is_positive() ? point.f : 0;
}

panel sample_panel(density_source& f, const region& part, bool is_precise) {
  panel p;
  static_cast<region&>(p) = part;
  p.is_precise = is_precise;
  p.is_singular ? set_geometric_points(p) : set_gauss_points(p);

  std::array<sample, panel::size> samples;
  for (int i = 0; i <= panel::last; ++i) samples[i].x = p.x[i];
  f.evaluate(samples, is_precise);
  // Rounding can put an end of the domain slightly outside the set where f is defined.
  if (samples[0].f.is_nan()) samples[0] = samples[1];
  if (samples[panel::last].f.is_nan()) samples[panel::last] = samples[panel::last - 1];

  std::array<extended_float, panel::size> g;
  for (int i = 0; i <= panel::last; ++i) {
    p.x[i] = samples[i].x;
    if (samples[i].f.is_nan() && f.is_black_box()) {
      p.nan_mask |= 1U << i;
      samples[i].f = inf;
    }
    const double jacobian = p.jacobian(p.x[i]);
    g[i] = get_checked_value(samples[i]) * jacobian;
    if (g[i] > p.scale) p.scale = g[p.peak = i];
    if (g[i].is_positive()) continue;
    if (!samples[i].f.is_finite()) p.overflow_mask |= 1U << i;
    if (i > 0 && i < panel::last && samples[i].f * -jacobian > p.negative_mass) {
      p.negative_mass = samples[i].f * -jacobian;
      p.negative_x = p.x[i];
    }
  }
  set_log_g(p, samples, g);
  constexpr double max_flat_change = 0.01;  // Without a pole or a zero, a polynomial fits better.
  if (p.is_singular && p.span.anchor != 0 && !p.is_divisible() &&
      std::abs(log(p.f(0) / p.f(panel::last))) < max_flat_change) {
    region regular = part;
    regular.is_singular = false;
    return sample_panel(f, regular, is_precise);
  }
  p.analysis = f.analyze(p.s);
  if (!p.is_singular) correct_node_rounding(p);
  return p;
}

extended_float bound_mass(const panel& p) {
  if (p.scale.is_zero()) return 0;
  int first = p.peak;
  int end = p.peak + 1;
  while (first > 0 && std::isfinite(p.log_g[first - 1])) --first;
  while (end <= panel::last && std::isfinite(p.log_g[end])) ++end;
  // One or two positive values between zeros may belong to a peak of any height.
  if (end - first <= 2 && first > 0 && end <= panel::last) return inf;
  const auto [min, max] = expression::estimate_range(
      std::span(p.s).subspan(first, end - first), std::span(p.log_g).subspan(first, end - first));
  return p.scale * extended_float::exp(max);
}

}  // namespace entrodraw::univariate
