#pragma once

#include <cmath>
#include <numbers>

#include "expression/operation.hpp"

namespace entrodraw::expression {

/// A double with a separate exponent, so that x^200 * exp(-x) neither overflows nor underflows.
/// Magnitudes within 2^-500 to 2^500 are unscaled: their exponent is 0, and arithmetic is fast.
class extended_float {
 public:
  constexpr extended_float() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  [[gnu::always_inline]] extended_float(double value) : extended_float(value, 0) {}

  /// mantissa * 2^exponent, for an integer `exponent`.
  [[gnu::always_inline]] extended_float(double mantissa, double exponent) : mantissa_(mantissa) {
    const bool is_normalized = exponent == 0 && (is_in_unscaled_range(mantissa) || mantissa == 0);
    if (__builtin_expect(static_cast<long>(is_normalized), 1) == 0)
      *this = normalize(mantissa, exponent);
  }

  /// False for zero, infinity and NaN.
  static bool is_in_unscaled_range(double value) {
    return std::abs(value) < max_unscaled && std::abs(value) > 1 / max_unscaled;
  }

  /// Saturates to zero or infinity.
  explicit operator double() const {
    return is_unscaled() ? mantissa_ : scale(mantissa_, exponent_);
  }

  [[nodiscard]] bool is_unscaled() const { return exponent_ == 0; }
  [[nodiscard]] bool is_nan() const { return std::isnan(mantissa_); }
  [[nodiscard]] bool is_finite() const { return std::isfinite(mantissa_); }
  [[nodiscard]] bool is_zero() const { return mantissa_ == 0; }
  [[nodiscard]] bool is_positive() const { return mantissa_ > 0; }
  [[nodiscard]] bool is_negative() const { return mantissa_ < 0; }

  friend extended_float operator-(extended_float a) {
    a.mantissa_ = -a.mantissa_;
    return a;
  }
  friend extended_float abs(extended_float a) { return a.is_negative() ? -a : a; }
  [[gnu::always_inline]] friend extended_float operator*(extended_float a, extended_float b) {
    return {a.mantissa_ * b.mantissa_, a.exponent_ + b.exponent_};
  }
  friend extended_float operator/(extended_float a, extended_float b) {
    return {a.mantissa_ / b.mantissa_, a.exponent_ - b.exponent_};
  }
  [[gnu::always_inline]] friend extended_float operator+(extended_float a, extended_float b) {
    if (a.exponent_ == b.exponent_) return {a.mantissa_ + b.mantissa_, a.exponent_};
    return add_unaligned(a.mantissa_, a.exponent_, b.mantissa_, b.exponent_);
  }
  friend extended_float operator-(extended_float a, extended_float b) { return a + -b; }
  [[gnu::always_inline]] friend bool operator<(extended_float a, extended_float b) {
    if (a.exponent_ == b.exponent_) return a.mantissa_ < b.mantissa_;
    return add_unaligned(a.mantissa_, a.exponent_, -b.mantissa_, b.exponent_).is_negative();
  }
  friend bool operator>(extended_float a, extended_float b) { return b < a; }
  extended_float& operator+=(extended_float b) { return *this = *this + b; }

  /// a / b as a double.
  friend double ratio(extended_float a, extended_float b) {
    return a.exponent_ == b.exponent_ ? a.mantissa_ / b.mantissa_ : static_cast<double>(a / b);
  }
  friend double log(extended_float a) { return std::log(a.mantissa_) + a.exponent_ * ln2; }
  friend extended_float pow(extended_float base, double exponent);
  static extended_float exp(double a);

 private:
  static constexpr double ln2 = std::numbers::ln2;
  static constexpr double max_unscaled_exponent = 500;
  static constexpr double max_unscaled = 0x1p500;

  // The slow paths take doubles, so that a caller keeps its operands in registers.
  static extended_float normalize(double mantissa, double exponent);
  static extended_float add_unaligned(double a, double a_exponent, double b, double b_exponent);
  static double scale(double mantissa, double exponent);

  double mantissa_ = 0;
  double exponent_ = 0;
};

/// The operations that `apply` does not handle inline.
extended_float apply_function(operation op, extended_float a, extended_float b, extended_float c);

/// As `apply` on doubles, without overflow or underflow.
inline extended_float apply(operation op, extended_float a, extended_float b,
                            extended_float c = {}) {
  switch (op) {
    case operation::add: return a + b;
    case operation::subtract: return a - b;
    case operation::multiply: return a * b;
    case operation::divide: return a / b;
    case operation::negate: return -a;
    case operation::square: return a * a;
    case operation::abs: return abs(a);
    case operation::exp: return extended_float::exp(static_cast<double>(a));
    case operation::log: return log(a);
    case operation::sqrt: return a.is_unscaled() ? std::sqrt(static_cast<double>(a)) : pow(a, 0.5);
    case operation::power: return pow(a, static_cast<double>(b));
    default: return apply_function(op, a, b, c);
  }
}

}  // namespace entrodraw::expression
