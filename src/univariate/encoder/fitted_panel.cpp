#include "univariate/encoder/fitted_panel.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "numerics/newton.hpp"

namespace entrodraw::univariate {
namespace {

constexpr int max_newton_steps = 100;
constexpr double max_flat_power = 0.01;  // f ~ d^power counts as constant for a smaller |power|.
// A residual changes sign at least 16 times, so at most this fraction accumulates in the CDF.
constexpr double residual_weight = 0.25;

// From the last two Legendre terms. Integration divides a term by about its degree.
double estimate_quadrature_error(const gauss_rule::vector& values) {
  constexpr double rounding_floor = 2e-14;
  constexpr double integration_gain = 10;
  const auto terms = gauss_rule::get().to_legendre.bottomRows<2>().lazyProduct(values).eval();
  const double magnitude = terms.cwiseAbs().sum() - rounding_floor * values.maxCoeff();
  return std::max(magnitude, 0.0) / integration_gain;
}

// The integral of a polynomial from `end`, which is -1 or 1, to t, divided by t - end.
auto get_mean_polynomial(const gauss_rule::vector& powers, double end) {
  std::array<double, gauss_rule::size> quotient{};
  double carry = 0;
  for (int k = gauss_rule::size - 1; k >= 0; --k)
    quotient[k] = carry = powers(k) / (k + 1) + end * carry;
  return quotient;
}

}  // namespace

fitted_panel::fitted_panel(const panel& samples, bool is_cold_start, double gradient_tolerance)
    : panel(samples) {
  is_dropped = !std::ranges::all_of(log_g, [](double value) { return std::isfinite(value); });
  if (is_singular) {
    fit_power_law();
  } else if (!scale.is_zero()) {
    fit_series(is_cold_start, gradient_tolerance);
  }
  add_remainders();
  add_hidden_feature_error();
}

// Corrects the mass for jumps that lie between two doubles, which matters in a very narrow box.
// At a pole, `fit_power_law` fits the shift instead.
void fitted_panel::add_remainders() {
  const bool is_bounded =
      shape == segment_shape::series || (is_singular && std::abs(exponent - 1) < max_flat_power);
  if (!is_bounded || (lower_remainder == 0 && upper_remainder == 0)) return;
  const extended_float correction = f(last) * upper_remainder - f(0) * lower_remainder;
  if (abs(correction) < mass / 2) mass += correction;
}

void fitted_panel::fit_series(bool is_cold_start, double gradient_tolerance) {
  constexpr double underflow_log_g = -700;  // Subnormal results are slow.
  constexpr double min_log_g = -40;
  constexpr double max_relative_error = 1e-4;
  const gauss_rule& rule = gauss_rule::get();
  g_ = (node_log_g().array() > underflow_log_g).select(node_log_g(), -inf);
  simd::exp_in_place(g_.data(), gauss_rule::size);
  const double mean_g = rule.weights.dot(g_);
  mass = scale * mean_g;
  quadrature_error_ = estimate_quadrature_error(g_);
  if (is_dropped || !(quadrature_error_ < max_relative_error * mean_g) ||
      node_log_g().minCoeff() < min_log_g) {
    // g is unresolved, so the fit is a constant whose error may be the whole mass.
    error = is_divisible() ? bound_mass(*this) : scale;
    if (analysis.variation) error = std::min(error, *analysis.variation * span.width() + mass);
    return;
  }
  panel_objective objective(g_, gradient_tolerance);
  if (is_cold_start) {
    legendre_.setZero();
    newton_steps = numerics::maximize_newton(objective, legendre_, max_newton_steps).steps;
  } else {
    legendre_ = gauss_rule::multiply<panel_objective::size>(rule.to_legendre, node_log_g().eval());
    objective.evaluate(legendre_);
  }
  shape = segment_shape::series;
  store_series(objective);
}

void fitted_panel::store_series(const panel_objective& objective) {
  constexpr int n = panel_objective::size;
  const gauss_rule& rule = gauss_rule::get();
  slope_ = objective.slope();
  is_stationary_ = objective.is_stationary();
  Eigen::Map<panel_objective::vector>(powers_.data()) =
      gauss_rule::multiply<n>(rule.to_powers, legendre_);
  const auto get_residual = [&](int i) {
    return std::abs(std::exp(log_g[i]) -
                    std::exp(elementary::evaluate_polynomial(powers_, 2 * s[i] - 1)));
  };
  const double node_error = rule.weights.dot((g_ - slope_).cwiseAbs()) * residual_weight;
  const double end_error = (get_residual(0) + get_residual(last)) * rule.nodes(0);
  error = scale * (quadrature_error_ + node_error + end_error);
  tail_scale = scale * g_.minCoeff();
}

// Fits f = A (d + shift)^power, where d is the distance from the anchor and power = exponent - 1.
// `shift` is for a pole that lies between two doubles, within about an ulp of the anchor.
void fitted_panel::fit_power_law() {
  constexpr int max_iterations = 30;
  constexpr double fit_distance_ratio = 32;  // Of the two samples that determine `power`.
  constexpr double min_exponent = 1e-9;
  constexpr double tail_scale_factor = 8;  // The error is spread over all distances.
  const extended_float unresolved_mass = scale * 4;
  if (is_dropped) {
    error = mass = unresolved_mass;
    return;
  }
  // k counts the samples toward the anchor.
  const auto index = [&](int k) { return span.anchor == span.lower ? last - k : k; };
  const auto d = [&](int k) { return std::abs(x[index(k)] - span.anchor); };
  const auto log_f = [&](int k) { return log_g[index(k)] - std::log(d(k) / d(0)); };
  int middle = 1;
  while (middle < last / 2 && d(middle) > d(0) / fit_distance_ratio) ++middle;
  const double ulp = span.anchor == 0 ? 0 : get_double_spacing(span.anchor);
  double shift = 0;
  double power = 0;
  const auto log_d = [&](int k) { return std::log((d(k) + shift) / (d(0) + shift)); };
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    power = (log_f(middle) - log_f(0)) / log_d(middle);
    if (ulp == 0 || std::abs(power) < max_flat_power) break;
    const double min_shift = -0.9 * d(last);
    const double shifted = (d(0) + shift) * std::exp((log_f(last) - log_f(0)) / power);
    shift = std::clamp(shifted - d(last), min_shift, 2 * ulp);
  }
  exponent = power + 1;
  if (!(exponent > min_exponent)) {
    // Only at a pole does f increase all the way to the anchor. Otherwise it is unresolved.
    constexpr int stride = 5;
    constexpr double min_log_increase = 0.5;
    bool is_pole = true;
    for (int k = stride; k <= last; k += stride)
      is_pole = is_pole && log_f(k) > log_f(k - stride) + min_log_increase;
    error = is_pole ? inf : unresolved_mass;
    return;
  }
  shape = segment_shape::power;
  const double outer_g = std::exp(log_g[index(0)]) * (1 + shift / d(0));
  const double scaled_mass = outer_g / exponent;
  double scaled_error = 0;
  for (int k = 1; k <= last; ++k) {
    // Near the anchor, rounding inside f may shift its argument by an ulp.
    const double rounding = k > middle ? 2 * std::abs(power) * ulp / d(k) : 0;
    const double residual = std::abs(log_f(k) - log_f(0) - power * log_d(k)) - rounding;
    const double inner_mass = std::exp(exponent * log_d(k - 1)) * scaled_mass;
    const double fraction = k == last ? 1 : 1 - std::pow(d(k) / d(k - 1), exponent);
    // The residual is weighted by the larger of the fitted and the sampled mass.
    const double weight =
        std::max(inner_mass * fraction / std::min(exponent, 1.0), std::exp(log_g[index(k)]));
    scaled_error -= std::expm1(-std::max(residual, 0.0)) * weight;
  }
  mass = scale * scaled_mass;
  tail_scale = mass * tail_scale_factor;
  error = scale * scaled_error;
  mean_log_density = log(scale * outer_g / d(0)) - power / exponent;
}

void fitted_panel::add_hidden_feature_error() {
  if (error.is_nan()) error = is_divisible() ? inf : scale;
  if (!analysis.may_hide_feature || !is_divisible()) return;
  error = std::max(error, analysis.variation ? *analysis.variation * span.width() : inf);
}

void fitted_panel::finalize(density_source& source, double gradient_tolerance) {
  is_finalized = true;
  if (shape != segment_shape::series) return;
  if (!is_stationary_) {
    panel_objective objective(g_, gradient_tolerance);
    newton_steps += numerics::maximize_newton(objective, legendre_, max_newton_steps).steps;
    store_series(objective);
  }
  error = std::max(error, scale * measure_holdout_error(source));
  add_hidden_feature_error();

  const gauss_rule& rule = gauss_rule::get();
  // ln f = ln g - ln(dx/ds), and ln(dx/ds) is linear in s.
  const gauss_rule::vector log_f =
      gauss_rule::multiply(rule.legendre, legendre_) - span.log_width * rule.nodes;
  mean_log_density = rule.weights.dot(g_.cwiseProduct(log_f)) / rule.weights.dot(g_) +
                     log(scale / span.jacobian(span.lower));
}

// Measures the error, divided by `scale`, at points between the nodes.
double fitted_panel::measure_holdout_error(density_source& source) const {
  constexpr std::array holdout_s{0.106, 0.372, 0.5, 0.687, 0.955};
  std::array<sample, holdout_s.size()> samples;
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i].x = std::clamp(span.position(holdout_s[i]), x[0], x[last]);
  source.evaluate(samples, is_precise);
  double sum = 0;
  for (const sample& point : samples) {
    const double g = ratio(get_checked_value(point) * span.jacobian(point.x), scale);
    sum += std::abs(g - evaluate_fit(point.x));
  }
  return sum * residual_weight / samples.size();
}

extended_float fitted_panel::estimate_weighted_error(double rate) const {
  std::array<double, size> logarithms;
  for (int i = 0; i <= last; ++i) logarithms[i] = log_g[i] + rate * s[i];
  const double max_log = expression::estimate_range(s, logarithms).second;
  const extended_float max = scale * extended_float::exp(max_log);
  if (shape != segment_shape::series) return max;
  gauss_rule::vector values = gauss_rule::vector::Map(&logarithms[1]).array() - max_log;
  simd::exp_in_place(values.data(), gauss_rule::size);
  const gauss_rule::vector residuals = values.array() * (1 - slope_.array() / g_.array()).abs();
  return max * (estimate_quadrature_error(values) + gauss_rule::get().weights.dot(residuals));
}

double fitted_panel::evaluate_fit(double position) const {
  if (shape != segment_shape::series) return scale.is_zero() ? 0 : ratio(mass, scale);
  return std::exp(elementary::evaluate_polynomial(powers_, 2 * span.to_unit(position) - 1));
}

cdf_segment fitted_panel::to_segment(std::vector<trained_series>& all_series) const {
  cdf_segment segment{.span = span, .shape = shape};
  if (shape == segment_shape::power) segment.rate = exponent;
  if (shape != segment_shape::series) return segment;

  const gauss_rule& rule = gauss_rule::get();
  const gauss_rule::vector terms = gauss_rule::multiply(rule.to_legendre, slope_);
  const gauss_rule::vector powers = gauss_rule::multiply(rule.to_powers, terms) / terms(0);
  segment.series_index = static_cast<std::uint32_t>(all_series.size());
  all_series.push_back({powers_, get_mean_polynomial(powers, -1), get_mean_polynomial(powers, 1)});
  all_series.back().log_density[0] -= std::log(terms(0));
  return segment;
}

}  // namespace entrodraw::univariate
