#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include <entrodraw/options.hpp>

namespace entrodraw::families {

/// Bounds on a value over a box, by affine arithmetic (Comba and Stolfi, 1993): it lies within
/// `error` of centre + sum of slopes[j] z[j], for z in [-1, 1]^K, and also in `range`. The error is
/// of second order in the size of the box, and includes rounding.
template <std::size_t K>
struct affine_form {
  static constexpr double rounding = 0x1p-52;

  double centre = 0;
  std::array<double, K> slopes{};
  double error = 0;
  domain range{};

  static affine_form from_constant(double value) { return {value, {}, 0, {value, value}}; }

  /// The form without slopes. A NaN end is infinite.
  static affine_form from_range(double lower, double upper) {
    const domain range{std::isnan(lower) ? -inf : lower, std::isnan(upper) ? inf : upper};
    if (!std::isfinite(range.upper - range.lower)) return {0, {}, inf, range};
    const double margin = lower == upper ? 0 : 2 * rounding * std::max(-lower, upper);
    return {lower / 2 + upper / 2, {}, upper / 2 - lower / 2 + margin, range};
  }

  /// Coordinate `axis` of the box, which covers `range`.
  static affine_form from_axis(std::size_t axis, domain range) {
    affine_form result = from_range(range.lower, range.upper);
    result.slopes[axis] = range.upper / 2 - range.lower / 2;
    result.error = range.lower == range.upper ? 0 : rounding * result.get_max_abs();
    return result;
  }

  [[nodiscard]] double get_width() const { return range.upper - range.lower; }
  [[nodiscard]] double get_max_abs() const { return std::max(-range.lower, range.upper); }
  [[nodiscard]] bool is_zero() const { return range.lower == 0 && range.upper == 0; }
  [[nodiscard]] bool excludes_zero() const { return range.lower > 0 || range.upper < 0; }
  [[nodiscard]] double get_radius() const {
    double sum = 0;
    for (const double slope : slopes) sum += std::abs(slope);
    return sum + error;
  }

  /// Sets `range` to the part of [lower, upper] that the form reaches.
  affine_form& set_range(double lower, double upper) {
    double radius = get_radius();
    const double margin = radius == 0 ? 0 : rounding * (std::abs(centre) + 4 * radius);
    error += margin;
    radius += 2 * margin;
    if (centre - radius > lower) lower = std::min(centre - radius, upper);
    if (centre + radius < upper) upper = std::max(centre + radius, lower);
    range = {lower, upper};
    if (!(2 * error <= upper - lower && radius < inf && std::abs(centre) < inf)) {
      *this = from_range(lower, upper);
    }
    return *this;
  }

  /// g(this), for a function g with the `values` at the ends of `range`, that stays within
  /// `deviation` of its secant and within `bounds`.
  [[nodiscard]] affine_form linearize(domain values, domain deviation, domain bounds) const {
    const double slope = get_width() > 0 ? (values.upper - values.lower) / get_width() : 0;
    affine_form result;
    result.centre =
        values.lower + slope * (centre - range.lower) + (deviation.lower + deviation.upper) / 2;
    for (std::size_t j = 0; j < K; ++j) result.slopes[j] = slope * slopes[j];
    const double margin = rounding * std::max(std::abs(values.lower), std::abs(values.upper));
    result.error = std::abs(slope) * (error + (get_width() > 0 ? rounding * get_max_abs() : 0)) +
                   (deviation.upper - deviation.lower) / 2 + margin;
    return result.set_range(bounds.lower - rounding * std::abs(bounds.lower),
                            bounds.upper + rounding * std::abs(bounds.upper));
  }

  friend affine_form operator-(affine_form a) {
    a.centre = -a.centre;
    for (double& slope : a.slopes) slope = -slope;
    a.range = {-a.range.upper, -a.range.lower};
    return a;
  }

  friend affine_form operator+(const affine_form& a, const affine_form& b) {
    if (a.is_zero() || b.is_zero()) return a.is_zero() ? b : a;
    affine_form sum;
    sum.centre = a.centre + b.centre;
    for (std::size_t j = 0; j < K; ++j) sum.slopes[j] = a.slopes[j] + b.slopes[j];
    sum.error = a.error + b.error;
    const double lower = a.range.lower + b.range.lower;
    const double upper = a.range.upper + b.range.upper;
    return sum.set_range(lower - rounding * std::abs(lower), upper + rounding * std::abs(upper));
  }
  friend affine_form operator-(const affine_form& a, const affine_form& b) { return a + -b; }

  friend affine_form operator*(const affine_form& a, const affine_form& b) {
    if (a.is_one() || b.is_zero()) return b;
    if (b.is_one() || a.is_zero()) return a;
    affine_form product;
    product.centre = a.centre * b.centre;
    for (std::size_t j = 0; j < K; ++j) {
      product.slopes[j] = a.centre * b.slopes[j] + b.centre * a.slopes[j];
    }
    product.error = std::abs(a.centre) * b.error + std::abs(b.centre) * a.error +
                    a.get_radius() * b.get_radius();
    const auto [lower, upper] = std::minmax(
        {multiply(a.range.lower, b.range.lower), multiply(a.range.lower, b.range.upper),
         multiply(a.range.upper, b.range.lower), multiply(a.range.upper, b.range.upper)});
    return product.set_range(lower - rounding * std::abs(lower),
                             upper + rounding * std::abs(upper));
  }

  friend affine_form square(const affine_form& a) {
    if (a.is_one()) return a;
    const domain values{multiply(a.range.lower, a.range.lower),
                        multiply(a.range.upper, a.range.upper)};
    const double min = a.excludes_zero() ? std::min(values.lower, values.upper) : 0;
    const double deviation = a.get_width() * a.get_width() / 4;
    return a.linearize(values, {-deviation, 0}, {min, std::max(values.lower, values.upper)});
  }

  friend affine_form abs(const affine_form& a) {
    if (a.range.lower >= 0) return a;
    if (a.range.upper <= 0) return -a;
    const double deviation = 2 * a.range.lower * (a.range.upper / a.get_width());
    return a.linearize({-a.range.lower, a.range.upper}, {deviation, 0}, {0, a.get_max_abs()});
  }

  friend affine_form reciprocal(const affine_form& a) {
    if (a.is_one()) return a;
    const domain values{1 / a.range.lower, 1 / a.range.upper};
    if (a.range.lower == 0) return from_range(a.is_zero() ? -inf : values.upper, inf);
    if (a.range.lower < 0) return a.range.upper > 0 ? from_range(-inf, inf) : -reciprocal(-a);
    const double root = std::sqrt(values.lower) - std::sqrt(values.upper);
    return a.linearize(values, {-root * root, 0}, {values.upper, values.lower});
  }

  /// `a` must not be negative, here and in `log`.
  friend affine_form sqrt(const affine_form& a) {
    if (a.is_one() || a.is_zero()) return a;
    const domain values{std::sqrt(a.range.lower), std::sqrt(a.range.upper)};
    const double delta = values.upper - values.lower;
    return a.linearize(values, {0, delta * delta / (4 * (values.lower + values.upper))}, values);
  }

  friend affine_form log(const affine_form& a) {
    if (a.is_one()) return {};
    const domain values{std::log(a.range.lower), std::log(a.range.upper)};
    const double delta = values.upper - values.lower;
    return a.linearize(values, {0, delta * delta / 8}, values);
  }

  friend affine_form exp(const affine_form& a) {
    if (a.is_zero()) return from_constant(1);
    const domain values{std::exp(a.range.lower), std::max(std::exp(a.range.upper), min_magnitude)};
    const double deviation = (values.upper - values.lower) * std::min(a.get_width() / 8, 1.0);
    return a.linearize(values, {-deviation, 0}, values);
  }

  /// Bounds on a value that is either `a` or `b`.
  friend affine_form make_hull(const affine_form& a, const affine_form& b) {
    affine_form mean = (a + b) * from_constant(0.5);
    mean.error += (a - b).get_max_abs() / 2;
    return mean.set_range(std::min(a.range.lower, b.range.lower),
                          std::max(a.range.upper, b.range.upper));
  }

 private:
  static constexpr double min_magnitude = 0x1p-1022;

  [[nodiscard]] bool is_one() const { return range.lower == 1 && range.upper == 1; }

  // Zero times infinity is zero, and an underflow is not, so that it cannot hide a large factor.
  static double multiply(double a, double b) {
    if (a == 0 || b == 0) return 0;
    return std::abs(a * b) < min_magnitude ? std::copysign(min_magnitude, a * b) : a * b;
  }
};

}  // namespace entrodraw::families
