#include "univariate/encoder/tail_moments.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace entrodraw::univariate {
namespace {

constexpr double moment_tolerance = 1e-9;

// |x|^order, for order 1 or 2.
extended_float get_abs_power(double x, int order) {
  const extended_float magnitude = std::abs(x);
  return order == 2 ? magnitude * magnitude : magnitude;
}

// The order of magnitude of the integral of |x|^order f.
extended_float estimate_moment(const mesh& panels, int order) {
  extended_float moment;
  for (const auto& p : panels) moment += p->mass * get_abs_power(p->x[p->peak], order);
  return moment;
}

// A bound on a panel's error in the integral of |x|^order f.
extended_float bound_moment_error(const fitted_panel& p, int order) {
  const extended_float bound =
      p.error * get_abs_power(std::max(-p.span.lower, p.span.upper), order);
  const bool is_tail = !p.span.is_linear() && p.span.anchor == 0 && !p.is_dropped;
  if (!is_tail || p.is_finalized || p.analysis.may_hide_feature) return bound;
  // The panel may span hundreds of decades, and g is far below its maximum where |x| is largest.
  const extended_float error = p.estimate_weighted_error(order * p.span.log_width);
  return std::min(bound, error * get_abs_power(p.span.lower, order));
}

const fitted_panel& get_panel_from_end(const mesh& panels, tail side, std::size_t index) {
  return *panels[side == tail::upper ? panels.size() - 1 - index : index];
}

// t = ln|x|, and y = ln(|x|^(order + 1) f), the logarithm of the moment per unit of t.
struct tail_point {
  double t;
  double y;
};

// Up to `count` samples at which f is positive, from the outermost one inward, well apart in t.
std::vector<tail_point> find_tail_points(const mesh& panels, tail side, int order,
                                         std::size_t count) {
  constexpr double max_t_ratio = 0.9;
  std::vector<tail_point> points;
  for (std::size_t k = 0; k < panels.size(); ++k) {
    const fitted_panel& p = get_panel_from_end(panels, side, k);
    for (int j = 0; j <= panel::last && !p.is_singular; ++j) {
      const int i = side == tail::upper ? panel::last - j : j;
      if (!std::isfinite(p.log_g[i])) continue;
      const double t = std::log(std::abs(p.x[i]));
      if (!(t > 1) || points.size() == count) return points;
      if (points.empty() || t < max_t_ratio * points.back().t)
        points.push_back({t, log(p.f(i)) + (order + 1) * t});
    }
  }
  return points;
}

// y = c - rate t - power ln t through three points: f is a power of |x| times a power of ln|x|.
struct tail_law {
  explicit tail_law(std::span<const tail_point, 3> p) : origin(p[0]) {
    const auto get_slope = [&](int i) { return (p[0].y - p[i].y) / (p[i].t - p[0].t); };
    const auto get_log_slope = [&](int i) { return std::log(p[i].t / p[0].t) / (p[i].t - p[0].t); };
    power = (get_slope(1) - get_slope(2)) / (get_log_slope(1) - get_log_slope(2));
    rate = get_slope(1) - power * get_log_slope(1);
  }

  // The integral of exp(y) from `start` to infinity. A rate within `rate_error` of 0 counts as 0.
  [[nodiscard]] extended_float integrate(double start, double rate_error) const {
    constexpr double min_power = 1.001;
    constexpr double step = 0.25;  // Of the trapezoidal rule in ln(t / start - 1).
    constexpr int max_index = 140;
    const double y = origin.y - rate * (start - origin.t) - power * std::log(start / origin.t);
    const extended_float scale = extended_float::exp(y) * start;
    if (rate <= rate_error)
      return rate >= -rate_error && power > min_power ? scale / (power - 1) : inf;
    double sum = 0;
    for (int i = -max_index; i <= max_index; ++i) {
      const double u = std::exp(i * step);
      sum += u * std::exp(-rate * start * u - power * std::log1p(u));
    }
    return scale * (sum * step);
  }

  tail_point origin;
  double rate;
  double power;
};

// Extrapolates two fits from t = `start`, and returns NaN unless they agree.
extended_float integrate_tail(std::span<const tail_point, 4> points, double start,
                              extended_float moment) {
  constexpr double min_rate_error = 1e-9;
  constexpr double max_rate_error = 1e-4;
  constexpr double rate_safety = 10;
  constexpr double max_relative_difference = 1e-4;
  const tail_law outer(points.first<3>());
  const tail_law inner(points.last<3>());
  const double rate_error = rate_safety * std::abs(outer.rate - inner.rate) + min_rate_error;
  if (!(rate_error < max_rate_error || rate_error < outer.rate))
    return points.front().y >= points.back().y ? inf : NAN;
  const extended_float result = outer.integrate(start, rate_error);
  const extended_float difference = abs(result - inner.integrate(start, rate_error));
  if (!result.is_finite() || difference < (moment + result) * max_relative_difference)
    return result;
  return NAN;
}

}  // namespace

extended_float extrapolate_moment(const mesh& panels, domain range, tail side, int order) {
  constexpr double min_t = 69;  // A power law that ends before |x| = 1e30 is truncated in f.
  constexpr double min_log_fraction = -90;
  if (std::isfinite(side == tail::upper ? range.upper : range.lower)) return 0;
  std::vector<tail_point> points = find_tail_points(panels, side, order, 1);
  if (points.empty() || points[0].t < min_t) return 0;
  const extended_float moment = estimate_moment(panels, order);
  const double log_fraction = points[0].y - log(moment);
  if (log_fraction < min_log_fraction) return 0;

  // The outermost sample of a callable may be subnormal, so the fits omit it.
  constexpr std::size_t point_count = 5;
  points = find_tail_points(panels, side, order, point_count);
  std::size_t index = 0;
  while (index + 1 < panels.size() && get_panel_from_end(panels, side, index).is_dropped) ++index;
  const mapped_interval& span = get_panel_from_end(panels, side, index).span;
  const double start = std::log(std::abs(side == tail::upper ? span.upper : span.lower));
  const extended_float result = points.size() < point_count
                                    ? NAN
                                    : integrate_tail(std::span(points).last<4>(), start, moment);
  return result.is_nan() && log_fraction < std::log(moment_tolerance) ? 0 : result;
}

std::vector<extended_float> get_moment_error_ratios(const mesh& panels, domain range) {
  constexpr double max_fraction = 1e-3;  // The tolerance on probability covers heavier panels.
  std::vector<extended_float> ratios(panels.size());
  const auto is_finite = [&](int order) {
    return extrapolate_moment(panels, range, tail::lower, order).is_finite() &&
           extrapolate_moment(panels, range, tail::upper, order).is_finite();
  };
  if (!is_finite(1)) return ratios;
  const int order = is_finite(2) ? 2 : 1;
  const extended_float budget = estimate_moment(panels, order) * moment_tolerance;
  if (budget.is_zero()) return ratios;
  const extended_float max_mass = get_total_mass(panels) * max_fraction;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const fitted_panel& p = *panels[i];
    if (!p.is_divisible() || p.is_noise_limited || p.stall_count > 1 || p.mass > max_mass) continue;
    ratios[i] = bound_moment_error(p, order) / budget;
  }
  return ratios;
}

}  // namespace entrodraw::univariate
