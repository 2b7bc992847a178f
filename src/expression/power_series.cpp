#include "expression/power_series.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace entrodraw::expression {
namespace {

using coefficients = std::vector<series_coefficient>;
constexpr int max_cancelled_bits = 400;

series_coefficient compute(operation op, const series_coefficient& a,
                           const series_coefficient& b = series_coefficient()) {
  series_coefficient result;
  apply_mpfr(op, result.get(), a.get(), b.get(), {to_extended(a.get()), to_extended(b.get())});
  // A root that is irrational, as in sin(pi), leaves a rounding error.
  if (mpfr_regular_p(result.get()) && mpfr_get_exp(result.get()) < -max_cancelled_bits)
    return series_coefficient();
  return result;
}

void accumulate(series_coefficient& sum, const series_coefficient& term) {
  mpfr_add(sum.get(), sum.get(), term.get(), MPFR_RNDN);
  if (mpfr_regular_p(sum.get()) && mpfr_regular_p(term.get()) &&
      mpfr_get_exp(sum.get()) < mpfr_get_exp(term.get()) - max_cancelled_bits)
    mpfr_set_zero(sum.get(), 1);
}

// The sum of (weight + i * weight_step) a[i] b[j - i] for i from `first` to j.
series_coefficient convolve(const coefficients& a, const coefficients& b, int j, int first,
                            int weight, int weight_step) {
  series_coefficient sum;
  series_coefficient term;
  for (int i = first; i <= j; ++i) {
    if (a[i].is_zero() || b[j - i].is_zero()) continue;
    mpfr_mul(term.get(), a[i].get(), b[j - i].get(), MPFR_RNDN);
    if (weight_step != 0) mpfr_mul_si(term.get(), term.get(), weight + i * weight_step, MPFR_RNDN);
    accumulate(sum, term);
  }
  return sum;
}

// Coefficient j > 0 of f(a), from those of f'(a) below j: the chain rule.
series_coefficient integrate_term(const coefficients& a, const coefficients& derivative, int j) {
  series_coefficient sum = convolve(a, derivative, j, 1, 0, 1);
  mpfr_div_si(sum.get(), sum.get(), j, MPFR_RNDN);
  return sum;
}

double get_log_abs(const series_coefficient& c) { return log(abs(to_extended(c.get()))); }

// Removes leading zeros, and updates the radius. ln|c[0]| was about `log_scale` before it
// cancelled.
power_series normalize_series(power_series s, double log_scale) {
  // Much beyond 1e40, a term could be mistaken for a rounding error.
  constexpr double max_log_magnitude = 92;
  const auto first = std::ranges::find_if_not(s.c, &series_coefficient::is_zero);
  const auto zero_count = static_cast<double>(first - s.c.begin());
  s.c.erase(s.c.begin(), first);
  if (s.c.empty()) return s;
  const double log_first = get_log_abs(s.c[0]);
  if (!(std::abs(log_first) < max_log_magnitude)) return {};
  s.order += zero_count;
  // Cancellation makes the omitted terms larger relative to the result.
  const double log_gain = log_scale - log_first - zero_count * s.log_radius;
  s.log_radius -= std::max(log_gain, 0.0) / static_cast<double>(s.c.size());
  for (int j = 1; j < std::ssize(s.c); ++j) {
    if (s.c[j].is_zero()) continue;
    const double log_ratio = log_first - get_log_abs(s.c[j]);
    if (!std::isfinite(log_ratio)) return {};
    s.log_radius = std::min(s.log_radius, log_ratio / j);
  }
  return s;
}

power_series add_series(const power_series& a, const power_series& b) {
  if (a.order > b.order) return add_series(b, a);
  const double shift = b.order - a.order;
  if (a.c.empty() || b.c.empty() || shift != std::floor(shift)) return {};
  const double log_scale = get_log_abs(a.c[0]);
  power_series sum = a;
  sum.log_radius = std::min(a.log_radius, b.log_radius);
  if (shift > 0)
    sum.log_radius = std::min(sum.log_radius, (log_scale - get_log_abs(b.c[0])) / shift);
  const auto offset = static_cast<std::size_t>(std::min<double>(shift, power_series::max_size));
  sum.c.resize(std::min(a.c.size(), offset + b.c.size()));
  for (std::size_t j = offset; j < sum.c.size(); ++j) accumulate(sum.c[j], b.c[j - offset]);
  return normalize_series(std::move(sum), log_scale);
}

power_series multiply_series(const power_series& a, const power_series& b) {
  power_series product{a.order + b.order, coefficients(std::min(a.c.size(), b.c.size())),
                       std::min(a.log_radius, b.log_radius)};
  for (int j = 0; j < std::ssize(product.c); ++j) product.c[j] = convolve(a.c, b.c, j, 0, 1, 0);
  return normalize_series(std::move(product), -HUGE_VAL);
}

power_series scale_series(const power_series& a, double factor) {
  power_series result = a;
  for (series_coefficient& c : result.c) mpfr_mul_d(c.get(), c.get(), factor, MPFR_RNDN);
  return result;
}

// b = a^(n / d), from a b' = (n / d) a' b. d must be 1 or 2, so that the order is exact.
power_series raise_series(const power_series& a, int n, int d) {
  constexpr double max_order = 1e6;
  power_series b{a.order * n / d, coefficients(a.c.size()), a.log_radius};
  if (a.c.empty() || !(std::abs(b.order) < max_order)) return {};
  const series_coefficient inverse = compute(operation::divide, series_coefficient(1), a.c[0]);
  const series_coefficient base = d == 2 ? compute(operation::sqrt, a.c[0]) : a.c[0];
  mpfr_pow_si(b.c[0].get(), base.get(), n, MPFR_RNDN);
  for (int j = 1; j < std::ssize(b.c); ++j) {
    b.c[j] = n + d == 0 ? convolve(a.c, b.c, j, 1, 1, 0) : convolve(a.c, b.c, j, 1, -j * d, n + d);
    mpfr_mul(b.c[j].get(), b.c[j].get(), inverse.get(), MPFR_RNDN);
    mpfr_div_si(b.c[j].get(), b.c[j].get(), n + d == 0 ? -1 : j * d, MPFR_RNDN);
  }
  return normalize_series(std::move(b), -HUGE_VAL);
}

// The same series with order 0, and a radius within which it changes by less than 1.
power_series to_argument(power_series a) {
  if (a.c.empty() || a.order < 0 || a.order != std::floor(a.order)) return {};
  const double log_first = get_log_abs(a.c[0]);
  a.log_radius = a.order > 0
                     ? std::min(a.log_radius, -log_first / a.order)
                     : a.log_radius - std::max(log_first, 0.0) / static_cast<double>(a.c.size());
  const double zero_count = std::min<double>(std::exchange(a.order, 0), power_series::max_size);
  a.c.insert(a.c.begin(), static_cast<std::size_t>(zero_count), series_coefficient());
  a.c.resize(std::min(a.c.size(), power_series::max_size));
  return a;
}

// op(a), for a function whose derivative at a is `derivative`.
power_series integrate_series(operation op, const power_series& a, const power_series& derivative) {
  const power_series argument = to_argument(a);
  const coefficients slope = to_argument(derivative).c;
  if (argument.c.empty() || slope.empty()) return {};
  power_series f{0, coefficients(std::min(argument.c.size(), slope.size())),
                 std::min(a.log_radius, derivative.log_radius)};
  f.c[0] = compute(op, argument.c[0]);
  if (a.order > 0) f.log_radius = std::min(f.log_radius, argument.log_radius);
  for (int j = 1; j < std::ssize(f.c); ++j) f.c[j] = integrate_term(argument.c, slope, j);
  return normalize_series(std::move(f), get_log_abs(slope[0]) + get_log_abs(a.c[0]));
}

// op(a), for a function with f'' = sign f, and f' = factor * derivative_op.
power_series solve_series(operation op, const power_series& a, operation derivative_op, int factor,
                          int sign) {
  const power_series argument = to_argument(a);
  if (argument.c.empty()) return {};
  power_series f = argument;
  coefficients slope(f.c.size());
  f.c[0] = compute(op, argument.c[0]);
  slope[0] = op == derivative_op ? f.c[0] : compute(derivative_op, argument.c[0]);
  mpfr_mul_si(slope[0].get(), slope[0].get(), factor, MPFR_RNDN);
  const double log_scale = std::max(get_log_abs(f.c[0]), get_log_abs(slope[0]));
  for (int j = 1; j < std::ssize(f.c); ++j) {
    f.c[j] = integrate_term(argument.c, slope, j);
    slope[j] = op == derivative_op ? f.c[j] : integrate_term(argument.c, f.c, j);
    if (sign < 0) mpfr_neg(slope[j].get(), slope[j].get(), MPFR_RNDN);
  }
  return normalize_series(std::move(f), log_scale);
}

bool is_constant_series(const power_series& a) {
  return a.order == 0 && a.log_radius == power_series().log_radius;
}

power_series apply_power(const power_series& a, const power_series& b) {
  constexpr double max_exponent = 1000;
  const double twice = 2 * mpfr_get_d(b.c[0].get(), MPFR_RNDN);
  if (!is_constant_series(b) || !(std::abs(twice) < max_exponent) || twice != std::floor(twice) ||
      mpfr_cmp_d(b.c[0].get(), twice / 2) != 0)
    return apply(operation::exp, multiply_series(b, apply(operation::log, a, a)), a);
  const auto n = static_cast<int>(twice);
  return n % 2 == 0 ? raise_series(a, n / 2, 1) : raise_series(a, n, 2);
}

}  // namespace

series_coefficient::series_coefficient(double value) {
  // NOLINTNEXTLINE(readability-redundant-parentheses): the function, not the macro.
  (mpfr_custom_init_set)(&number_, MPFR_ZERO_KIND, 0, bit_count, limbs_.data());
  if (value != 0) mpfr_set_d(&number_, value, MPFR_RNDN);
}

series_coefficient& series_coefficient::operator=(const series_coefficient& other) {
  // NOLINTNEXTLINE(readability-redundant-parentheses)
  if (this != &other) (mpfr_set)(&number_, &other.number_, MPFR_RNDN);
  return *this;
}

power_series power_series::make_variable(double origin, double slope, double order) {
  power_series term{order, coefficients(max_size)};
  term.c[0] = series_coefficient(slope);
  if (origin == 0) return term;
  power_series constant{0, coefficients(max_size)};
  constant.c[0] = series_coefficient(origin);
  return add_series(constant, term);
}

power_series power_series::make_constant(double value) {
  power_series result{0, coefficients(max_size)};
  set_constant(result.c[0].get(), value);
  return normalize_series(std::move(result), -HUGE_VAL);
}

power_series apply(operation op, const power_series& a, const power_series& b) {
  using enum operation;
  if (a.c.empty() || b.c.empty()) return {};
  const auto add_one = [](const power_series& s, double sign) {
    return add_series(power_series::make_constant(1), scale_series(s, sign));
  };
  const auto divide_functions = [&](operation numerator, operation denominator) {
    return apply(divide, apply(numerator, a, a), apply(denominator, a, a));
  };
  // factor (1 + sign a^2)^(-1 / d) is the derivative.
  const auto integrate_inverse = [&](double sign, int d, double factor = 1) {
    const power_series derivative = raise_series(add_one(multiply_series(a, a), sign), -1, d);
    return integrate_series(op, a, scale_series(derivative, factor));
  };
  switch (op) {
    case add: return add_series(a, b);
    case subtract: return add_series(a, scale_series(b, -1));
    case multiply: return multiply_series(a, b);
    case divide: return multiply_series(a, raise_series(b, -1, 1));
    case power: return apply_power(a, b);
    case negate: return scale_series(a, -1);
    case abs: return scale_series(a, to_extended(a.c[0].get()).is_negative() ? -1 : 1);
    case square: return multiply_series(a, a);
    case sqrt: return raise_series(a, 1, 2);
    case exp: return solve_series(exp, a, exp, 1, 1);
    case expm1: return scale_series(add_one(apply(exp, a, a), -1), -1);
    case sin: return solve_series(sin, a, cos, 1, -1);
    case cos: return solve_series(cos, a, sin, -1, -1);
    case sinh: return solve_series(sinh, a, cosh, 1, 1);
    case cosh: return solve_series(cosh, a, sinh, 1, 1);
    case tan: return divide_functions(sin, cos);
    case tanh: return divide_functions(sinh, cosh);
    case log: return integrate_series(op, a, raise_series(a, -1, 1));
    case log1p: return integrate_series(op, a, raise_series(add_one(a, 1), -1, 1));
    case atan: return integrate_inverse(1, 1);
    case atanh: return integrate_inverse(-1, 1);
    case asinh: return integrate_inverse(1, 2);
    case asin: return integrate_inverse(-1, 2);
    case acos: return integrate_inverse(-1, 2, -1);
    case erf:
    case erfc: {
      const power_series gaussian = apply(exp, scale_series(multiply_series(a, a), -1), a);
      const power_series factor =
          raise_series(power_series::make_constant(std::numbers::pi), -1, 2);
      return integrate_series(op, a,
                              scale_series(multiply_series(gaussian, factor), op == erf ? 2 : -2));
    }
    default: return {};
  }
}

}  // namespace entrodraw::expression
