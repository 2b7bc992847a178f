#include "expression/extended_float.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numbers>
#include <utility>

#include "expression/special_functions.hpp"

namespace entrodraw::expression {
namespace {

using std::numbers::pi;

// exp of this is still unscaled.
constexpr double max_unscaled_log = 340;
// From this magnitude on, a double has too few fractional bits to correct a mantissa.
constexpr double fraction_limit = 0x1p50;

// std::frexp, inline for a normal number.
double split_exponent(double x, int& exponent) {
  if (!std::isnormal(x)) return std::frexp(x, &exponent);
  const auto bits = std::bit_cast<std::int64_t>(x);
  exponent = static_cast<int>((bits >> 52) & 0x7FF) - 1022;
  return std::bit_cast<double>(bits - exponent * (std::int64_t{1} << 52));
}

// Bessel I or K where a double is out of range: the leading power for tiny x, and otherwise
// Debye's expansion (DLMF 10.41), written in r = hypot(order, x) so that it holds at order 0.
extended_float approximate_bessel(operation op, double order, extended_float x) {
  constexpr double max_tiny_x = 1e-5;
  const bool is_i = op == operation::bessel_i;
  if (x < max_tiny_x) {
    const extended_float leading =
        pow(x / 2, order) / extended_float::exp(apply(operation::lgamma, order + 1, 0.0));
    return is_i ? leading : extended_float(1) / (leading * (2 * order));
  }
  const auto z = static_cast<double>(x);
  const double r = std::hypot(order, z);
  const double p = (order / r) * (order / r);
  const double h = (is_i ? 1 : -1) / r;
  const double u1 = (3 - 5 * p) / 24;
  const double u2 = (81 + p * (-462 + p * 385)) / 1152;
  const double u3 = (30375 + p * (-369603 + p * (765765 - p * 425425))) / 414720;
  const double u4 =
      (4465125 + p * (-94121676 + p * (349922430 + p * (-446185740 + p * 185910725)))) / 39813120;
  const double series = 1 + h * (u1 + h * (u2 + h * (u3 + h * u4)));
  const extended_float growth = extended_float::exp(r) * pow(x / (order + r), order);
  return (is_i ? growth / std::sqrt(2 * pi) : std::sqrt(pi / 2) / growth) * series / std::sqrt(r);
}

// The asymptotic series for large x.
extended_float approximate_erfc(double x) {
  double series = 1;
  for (int n = 8; n > 0; --n) series = 1 - series * (2 * n - 1) / (2 * x * x);
  return extended_float::exp(-x * x) * series / x * std::numbers::inv_sqrtpi;
}

// For an operand too small for a double. Here and below, `fallback` is the result in doubles.
extended_float apply_to_tiny(operation op, extended_float a, double fallback) {
  using enum operation;
  switch (op) {
    case log1p:
    case expm1:
    case sinh:
    case asinh:
    case sin:
    case tan:
    case asin:
    case atan:
    case tanh:
    case atanh: return a;
    case erf: return a * (2 * std::numbers::inv_sqrtpi);
    default: return fallback;
  }
}

// For an operand or a result too large for a double, or a result too small.
extended_float apply_to_large(operation op, extended_float a, double fallback) {
  using enum operation;
  const auto x = static_cast<double>(a);
  const double sign = a.is_negative() ? -1 : 1;
  switch (op) {
    case log1p: return apply(log, a, {});
    case expm1: return x > 0 ? extended_float::exp(x) : fallback;
    case sinh: return extended_float::exp(std::abs(x)) * (sign / 2);
    case cosh: return extended_float::exp(std::abs(x)) / 2;
    case asinh: return apply(log, a * (2 * sign), {}) * sign;
    case acosh: return apply(log, a * 2, {});
    case erfc: return x > 1 ? approximate_erfc(x) : fallback;
    case gamma: return x > 1 ? extended_float::exp(apply(lgamma, x, 0.0)) : fallback;
    default: return fallback;
  }
}

// For an operand or a result outside the unscaled range.
extended_float apply_extreme(operation op, extended_float a, extended_float b, double fallback) {
  using enum operation;
  const auto x = static_cast<double>(a);
  const bool is_tiny = std::abs(x) < 0x1p-400;
  switch (op) {
    case is_positive:
    case is_not_negative:
    case is_not_zero: return apply(op, a.is_negative() ? -1.0 : 1.0, 0.0);
    case log2: return apply(log, a, b) / std::numbers::ln2;
    case log10: return apply(log, a, b) / std::numbers::ln10;
    case bessel_i:
    case bessel_k:
      if (std::isnormal(fallback) || !b.is_positive() || (op == bessel_i && x < 0)) return fallback;
      return approximate_bessel(op, std::abs(x), b);
    default: return is_tiny ? apply_to_tiny(op, a, fallback) : apply_to_large(op, a, fallback);
  }
}

}  // namespace

extended_float extended_float::normalize(double mantissa, double exponent) {
  extended_float result;
  result.mantissa_ = mantissa;
  if (mantissa == 0 || !std::isfinite(mantissa)) return result;
  int shift = 0;
  result.mantissa_ = split_exponent(mantissa, shift);
  exponent += shift;
  if (std::abs(exponent) < max_unscaled_exponent || !std::isfinite(exponent)) {
    result.mantissa_ = scale(result.mantissa_, exponent);
  } else {
    result.exponent_ = exponent;
    // An exponent this large is rounded, so the mantissa has no significant digits.
    if (std::abs(exponent) > 0x1p53) result.mantissa_ = std::copysign(0.5, mantissa);
  }
  return result;
}

extended_float extended_float::add_unaligned(double a, double a_exponent, double b,
                                             double b_exponent) {
  constexpr double negligible_shift = 600;  // Even for an unscaled mantissa of 2^500.
  if (!std::isfinite(a) || !std::isfinite(b)) return a + b;
  if (a == 0 || (b != 0 && a_exponent < b_exponent)) {
    std::swap(a, b);
    std::swap(a_exponent, b_exponent);
  }
  if (b != 0 && a_exponent - b_exponent < negligible_shift)
    return {a + scale(b, b_exponent - a_exponent), a_exponent};
  extended_float dominant;
  dominant.mantissa_ = a;
  dominant.exponent_ = a_exponent;
  return dominant;
}

double extended_float::scale(double mantissa, double exponent) {
  constexpr double normal_limit = 1000;      // Within this, 2^exponent is a normal double.
  constexpr double saturation_limit = 1600;  // Beyond this, the result is zero or infinite.
  if (std::abs(exponent) < normal_limit) {
    return mantissa * std::bit_cast<double>((static_cast<std::int64_t>(exponent) + 1023) << 52);
  }
  if (exponent < -saturation_limit) return mantissa * 0;
  if (exponent < saturation_limit) return std::ldexp(mantissa, static_cast<int>(exponent));
  return mantissa * HUGE_VAL;
}

extended_float extended_float::exp(double a) {
  if (!(std::abs(a) > max_unscaled_log)) return std::exp(a);
  constexpr double ln2_remainder = 0x1.abc9e3b39803fp-56;
  const double exponent = std::floor(a / ln2);
  if (std::abs(a) > fraction_limit) return {1, exponent};
  return {std::exp(std::fma(-exponent, ln2, a) - exponent * ln2_remainder), exponent};
}

extended_float pow(extended_float base, double exponent) {
  if (base.is_unscaled()) {
    const extended_float result = apply(operation::power, base.mantissa_, exponent);
    const bool is_saturated = result.is_zero() || !result.is_finite() || !result.is_unscaled();
    if (!is_saturated || result.is_nan() || base.is_zero() || !base.is_finite()) return result;
  }
  // For base = m 2^k, the result is m^exponent 2^(k exponent).
  int shift = 0;
  const double m = split_exponent(base.mantissa_, shift);
  const double k = base.exponent_ + shift;
  const double product = k * exponent;
  if (!std::isfinite(product)) return extended_float::exp(exponent * log(base));
  const double n = std::floor(product);
  const double fraction =
      std::abs(product) < fraction_limit ? (product - n) + std::fma(k, exponent, -product) : 0;
  constexpr double max_direct_exponent = 400;  // Keeps m^exponent in range, as 1/2 <= |m| < 1.
  const extended_float m_power = std::abs(exponent) < max_direct_exponent
                                     ? extended_float(std::pow(std::abs(m), exponent))
                                     : extended_float::exp(exponent * std::log(std::abs(m)));
  const double sign = m < 0 ? std::pow(-1.0, exponent) : 1;
  return m_power * extended_float(std::exp2(fraction), n) * sign;
}

extended_float apply_function(operation op, extended_float a, extended_float b, extended_float c) {
  if (is_special(op))
    return evaluate_special(op, a, static_cast<double>(b), static_cast<double>(c));
  const double result = apply(op, static_cast<double>(a), static_cast<double>(b));
  const bool is_in_range = std::isnormal(result) || !is_exponential_like(op);
  if (a.is_nan() || (a.is_unscaled() && is_in_range)) return result;
  return apply_extreme(op, a, b, result);
}

}  // namespace entrodraw::expression
