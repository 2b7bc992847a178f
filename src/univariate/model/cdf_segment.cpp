#include "univariate/model/cdf_segment.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace entrodraw::univariate {
namespace {

using elementary::evaluate_polynomial;

// The integral of t exp(z t) from 0 to 1.
double integrate_first_moment(double z) {
  constexpr double max_series_z = 0.7;  // Below it, the closed form cancels.
  if (std::abs(z) > max_series_z) return (elementary::exp(z) - elementary::exprel(z)) / z;
  constexpr auto taylor_series = [] {
    std::array<double, 16> c{};
    double factorial = 1;
    for (std::size_t k = 0; k < c.size(); ++k) {
      c[k] = 1 / (factorial * static_cast<double>(k + 2));
      factorial *= static_cast<double>(k + 1);
    }
    return c;
  }();
  return evaluate_polynomial(taylor_series, z);
}

double evaluate_ramp_cdf(double w, double rate, double s) {
  return rate == 0 ? 2 * integrate_ramp(w, 0, s)
                   : integrate_ramp(w, rate, s) / integrate_ramp(w, rate, 1);
}

// (|x - anchor| / width)^exponent.
double evaluate_power_law(const mapped_interval& span, double x, double exponent) {
  constexpr double min_normal = std::numeric_limits<double>::min();
  const double distance = std::max(std::abs(x - span.anchor) / span.width(), min_normal);
  return elementary::exp(exponent * elementary::log(distance));
}

}  // namespace

double integrate_ramp(double upper_weight, double rate, double s) {
  if (rate == 0) return s * ((1 - upper_weight) + (upper_weight - 0.5) * s);
  return s * ((1 - upper_weight) * elementary::exprel(rate * s) +
              (2 * upper_weight - 1) * s * integrate_first_moment(rate * s));
}

double cdf_segment::cdf(const trained_series* all_series, double x) const {
  if (shape == segment_shape::power) {
    const double inner = evaluate_power_law(span, x, rate);
    return span.anchor == span.lower ? inner : 1 - inner;
  }
  const double s = span.to_unit(x);
  if (shape == segment_shape::ramp) return evaluate_ramp_cdf(upper_weight, rate, s);
  return all_series[series_index].cdf(s);
}

double cdf_segment::upper_cdf(const trained_series* all_series, double x) const {
  if (shape == segment_shape::power) {
    const double inner = evaluate_power_law(span, x, rate);
    return span.anchor == span.lower ? 1 - inner : inner;
  }
  const double complement = span.to_unit_complement(x);
  if (shape == segment_shape::ramp) return evaluate_ramp_cdf(1 - upper_weight, -rate, complement);
  return all_series[series_index].upper_cdf(complement);
}

double cdf_segment::pdf(const trained_series* all_series, double x) const {
  using enum segment_shape;
  if (shape == point_mass) return 0;
  if (shape == power) return rate * evaluate_power_law(span, x, rate - 1) / span.width();
  const double s = span.to_unit(x);
  const double w = upper_weight;
  const double dv_ds = shape == ramp ? ((1 - w) * (1 - s) + w * s) * elementary::exp(rate * s) /
                                           integrate_ramp(w, rate, 1)
                                     : all_series[series_index].pdf(s);
  return dv_ds / span.jacobian(x);
}

}  // namespace entrodraw::univariate
