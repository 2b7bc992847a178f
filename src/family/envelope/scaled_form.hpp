#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "expression/interval.hpp"
#include "expression/special_bounds.hpp"
#include "family/envelope/affine_form.hpp"

namespace entrodraw::families {

/// Bounds on a value as factor * exp(exponent). A steep function is nearly linear in the exponent,
/// where it also cannot overflow.
template <std::size_t K>
struct scaled_form {
  using form = affine_form<K>;
  using operation = expression::operation;

  form factor = form::from_constant(1);
  form exponent{};
  bool may_be_nan = false;
  /// The fraction of the value in terms that may have a jump, a pole or a narrow peak in the box.
  double unresolved_fraction = 0;

  /// The result of an operation other than `select` or a special function. A unary one ignores b.
  static scaled_form apply(operation op, const scaled_form& a, const scaled_form& b) {
    scaled_form result = compute(op, a, b);
    result.may_be_nan = result.may_be_nan || a.may_be_nan || b.may_be_nan;
    if (op != operation::add && op != operation::subtract) {
      result.add_unresolved(a.unresolved_fraction + b.unresolved_fraction);
    }
    return result;
  }

  static scaled_form apply_special(operation op, const scaled_form& a, const scaled_form& b,
                                   const scaled_form& c) {
    const form x = a.flatten();
    const std::array ranges{x.range, b.flatten().range, c.flatten().range};
    const expression::special_shape shape = expression::analyze_special(op, ranges);
    scaled_form result = from_interval(shape.bounds);
    if (shape.deviation && result.exponent.is_zero())
      result.factor = x.linearize(shape.ends, *shape.deviation, result.factor.range);
    result.may_be_nan = shape.may_be_nan || a.may_be_nan || b.may_be_nan || c.may_be_nan;
    result.add_unresolved(flag_if(shape.may_hide_feature) + a.unresolved_fraction +
                          b.unresolved_fraction + c.unresolved_fraction);
    return result;
  }

  /// Bounds on a value that is either `a` or `b`.
  static scaled_form unite(const scaled_form& a, const scaled_form& b) {
    const auto [first, second, exponent] = align(a, b);
    return {make_hull(first, second), exponent, a.may_be_nan || b.may_be_nan,
            std::max(a.unresolved_fraction, b.unresolved_fraction)};
  }

  [[nodiscard]] form flatten() const { return factor * exp(exponent); }

  void add_unresolved(double fraction) {
    unresolved_fraction = std::min(1.0, unresolved_fraction + fraction);
  }

 private:
  // Beyond these, a function may hide a feature between the ends of its operand's range.
  static constexpr double max_resolved_width = 4;
  static constexpr double max_resolved_error = 0.25;
  static constexpr double max_resolved_ratio = 16;

  static double flag_if(bool condition) { return condition ? 1 : 0; }
  static double flag_near_zero(const form& a) {
    const double min_abs = std::max(a.range.lower, -a.range.upper);
    return flag_if(!(a.get_max_abs() <= max_resolved_ratio * min_abs));
  }
  [[nodiscard]] double flag_steep() const { return flag_if(exponent.error > max_resolved_error); }

  // Intersects the range with [0, inf), and records whether that loses anything.
  [[nodiscard]] scaled_form clip_negative() const {
    scaled_form result = *this;
    result.may_be_nan = factor.range.lower < 0;
    if (result.may_be_nan) result.factor.range = {0, std::max(0.0, factor.range.upper)};
    return result;
  }

  struct aligned_pair {
    form first;
    form second;
    form exponent;
  };

  // Rescales the smaller of two values to the exponent of the larger.
  static aligned_pair align(const scaled_form& a, const scaled_form& b) {
    if (a.factor.is_zero()) return {a.factor, b.factor, b.exponent};
    if (b.factor.is_zero() || (a.exponent.is_zero() && b.exponent.is_zero())) {
      return {a.factor, b.factor, a.exponent};
    }
    const form delta = b.exponent - a.exponent;
    const double log_ratio = std::log(b.factor.get_max_abs() / a.factor.get_max_abs());
    // The ratio of the rescaled value to the other one then has the lower maximum.
    if (delta.range.upper + log_ratio <= -delta.range.lower - log_ratio) {
      return {a.factor, b.factor * exp(delta), a.exponent};
    }
    return {a.factor * exp(-delta), b.factor, b.exponent};
  }

  static scaled_form add(const scaled_form& a, const scaled_form& b) {
    const auto [first, second, exponent] = align(a, b);
    scaled_form sum{first + second, exponent};
    const double steep = std::max(a.flag_steep(), b.flag_steep());
    const double min_term = std::min(first.get_max_abs(), second.get_max_abs());
    const double unresolved =
        (a.unresolved_fraction == 0 ? 0 : a.unresolved_fraction * first.get_max_abs()) +
        (b.unresolved_fraction == 0 ? 0 : b.unresolved_fraction * second.get_max_abs()) +
        (steep == 0 ? 0 : min_term);
    if (unresolved > 0)
      sum.add_unresolved(unresolved < inf ? unresolved / sum.factor.get_max_abs() : 1);
    return sum;
  }

  static scaled_form multiply(const scaled_form& a, const scaled_form& b) {
    return {a.factor * b.factor, a.exponent + b.exponent};
  }

  static scaled_form invert(const scaled_form& a) {
    return {reciprocal(a.factor), -a.exponent, false, flag_near_zero(a.factor)};
  }

  static scaled_form raise_to_integer(const scaled_form& a, int count) {
    if (count < 0) return raise_to_integer(invert(a), -count);
    if (count <= 1) return count == 1 ? a : scaled_form();
    scaled_form result = raise_to_integer(a, count / 2);
    result.factor = square(result.factor);
    result.exponent = result.exponent + result.exponent;
    if (count % 2 == 1) result.factor = result.factor * a.factor;
    if (count % 2 == 1) result.exponent = result.exponent + a.exponent;
    return result;
  }

  static scaled_form raise(const scaled_form& base, const scaled_form& b) {
    constexpr double max_multiplications = 16;
    const form power = b.flatten();
    const double p = power.range.lower;
    const bool is_integer = power.get_width() == 0 && p == std::floor(p);
    if (is_integer && std::abs(p) <= max_multiplications) {
      return raise_to_integer(base, static_cast<int>(p));
    }
    if (base.factor.range.lower > 0) {
      return {.exponent = power * (base.exponent + log(base.factor)),
              .unresolved_fraction = flag_near_zero(base.factor)};
    }
    const bool may_be_integer = std::floor(power.range.upper) >= p;
    const bool may_be_negative = base.factor.range.lower < 0;
    scaled_form result =
        bound_range(operation::power,
                    is_integer || !may_be_integer ? base.flatten() : abs(base.flatten()), power);
    if (may_be_negative && may_be_integer && !is_integer) {  // The sign alternates.
      result.factor = form::from_range(-result.factor.range.upper, result.factor.range.upper);
    }
    result.may_be_nan = may_be_negative && !is_integer;
    // A root at a limit of x is no feature, and this cannot tell it from one that moves.
    result.unresolved_fraction = flag_if(may_be_negative);
    return result;
  }

  // By interval arithmetic, whose range of exponents is unlimited.
  static scaled_form bound_range(operation op, const form& a, const form& b) {
    return from_interval(expression::apply(op, {a.range.lower, a.range.upper},
                                           expression::interval{b.range.lower, b.range.upper}));
  }

  static scaled_form from_interval(expression::interval bounds) {
    constexpr double max_log = 600;
    const auto [lower, upper] = bounds;
    const expression::extended_float max = std::max(abs(lower), abs(upper));
    if (max.is_zero() || !max.is_finite() || std::abs(log(max)) < max_log) {
      return {form::from_range(static_cast<double>(lower), static_cast<double>(upper))};
    }
    return {form::from_range(ratio(lower, max), ratio(upper, max)), form::from_constant(log(max))};
  }

  // The range of the operand outside which a function is NaN.
  static domain get_domain(operation op) {
    using enum expression::operation;
    switch (op) {
      case log2:
      case log10: return {0, inf};
      case log1p: return {-1, inf};
      case acosh: return {1, inf};
      case asin:
      case acos:
      case atanh: return {-1, 1};
      default: return {-inf, inf};
    }
  }

  // A function of one operand. Apart from the periodic ones and gamma, each is convex or concave on
  // either side of 0, so that it stays within twice its deviation at the middle from its secant.
  static scaled_form apply_function(operation op, const scaled_form& operand) {
    using enum expression::operation;
    const form a = operand.flatten();
    const auto [lower, upper] = a.range;
    scaled_form result = bound_range(op, a, {});
    result.may_be_nan = lower < get_domain(op).lower || upper > get_domain(op).upper;
    const bool is_constant = result.factor.get_width() == 0;
    if (expression::is_stepwise(op) || is_constant) {
      result.unresolved_fraction = flag_if(!is_constant);
      return result;
    }
    result.unresolved_fraction =
        std::max(operand.flag_steep(), flag_if(a.get_width() > max_resolved_width));
    const domain bounds = result.factor.range;
    const domain values{expression::apply(op, lower, 0), expression::apply(op, upper, 0)};
    if (op == sin || op == cos) {  // The second derivative is minus the function.
      const double scale = a.get_width() * a.get_width() / 8;
      result.factor = a.linearize(
          values, {scale * std::min(bounds.lower, 0.0), scale * std::max(bounds.upper, 0.0)},
          bounds);
      return result;
    }
    const bool is_convex = op == gamma || op == lgamma ? lower > 0
                                                       : lower >= 0 || upper <= 0 || op == cosh ||
                                                             op == expm1 || op == log1p;
    if (is_convex && op != tan && result.exponent.is_zero() && !result.may_be_nan) {
      const double deviation =
          2 * expression::apply(op, lower / 2 + upper / 2, 0) - values.lower - values.upper;
      result.factor =
          a.linearize(values, {std::min(deviation, 0.0), std::max(deviation, 0.0)}, bounds);
    }
    return result;
  }

  // sinh, cosh or expm1, as a sum of exponentials where they do not cancel.
  static scaled_form apply_exponential(operation op, const scaled_form& operand) {
    const form a = operand.flatten();
    if (!(a.range.lower > 1) && !(a.range.upper < -1)) return apply_function(op, operand);
    if (op == operation::expm1) return add({.exponent = a}, {form::from_constant(-1)});
    const form half = form::from_constant(0.5);
    return add({half, a}, {op == operation::sinh ? -half : half, -a});
  }

  // ln I is convex in ln x, ln K is convex in x, and |J''| is at most 1 for an integer order.
  static scaled_form apply_bessel(operation op, const form& order, const form& x) {
    scaled_form result = bound_range(op, order, x);
    result.unresolved_fraction =
        flag_if(op == operation::bessel_j && x.get_width() > max_resolved_width);
    const double nu = order.range.lower;
    const auto [lower, upper] = x.range;
    if (order.get_width() > 0 || !(nu >= 0 && lower > 0 && upper < inf)) return result;
    if (op == operation::bessel_j) {
      if (nu != std::floor(nu) || !result.exponent.is_zero()) return result;
      const double deviation = x.get_width() * x.get_width() / 8;
      result.factor =
          x.linearize({expression::apply(op, nu, lower), expression::apply(op, nu, upper)},
                      {-deviation, deviation}, result.factor.range);
      return result;
    }
    const auto get_log = [&](double point) {
      return log(expression::apply(op, expression::extended_float(nu), point));
    };
    const bool is_i = op == operation::bessel_i;
    const domain values{get_log(lower), get_log(upper)};
    const double middle = is_i ? std::sqrt(lower) * std::sqrt(upper) : lower / 2 + upper / 2;
    const double deviation = 2 * get_log(middle) - values.lower - values.upper;
    if (!std::isfinite(deviation)) return result;
    const auto [min, max] = std::minmax(values.lower, values.upper);
    return {.exponent =
                (is_i ? log(x) : x).linearize(values, {std::min(deviation, 0.0), 0}, {min, max})};
  }

  static scaled_form compute(operation op, const scaled_form& a, const scaled_form& b) {
    switch (op) {
      case operation::add: return add(a, b);
      case operation::subtract:
        return add(a, {-b.factor, b.exponent, false, b.unresolved_fraction});
      case operation::multiply: return multiply(a, b);
      case operation::divide: {
        scaled_form quotient = multiply(a, invert(b));
        quotient.unresolved_fraction = flag_near_zero(b.factor);
        return quotient;
      }
      case operation::power: return raise(a, b);
      case operation::negate: return {-a.factor, a.exponent};
      case operation::square: return {square(a.factor), a.exponent + a.exponent};
      case operation::abs:
        return {abs(a.factor), a.exponent, false,
                flag_if(a.factor.range.lower < 0 && a.factor.range.upper > 0)};
      case operation::sqrt: {
        const scaled_form clipped = a.clip_negative();
        return {sqrt(clipped.factor), a.exponent * form::from_constant(0.5), clipped.may_be_nan};
      }
      case operation::log: {
        const scaled_form clipped = a.clip_negative();
        return {a.exponent + log(clipped.factor), {}, clipped.may_be_nan, flag_near_zero(a.factor)};
      }
      case operation::exp: {
        const form argument = a.flatten();
        const double amplified =
            a.unresolved_fraction > 0 ? a.unresolved_fraction * argument.get_max_abs() : 0;
        return {.exponent = argument, .unresolved_fraction = std::min(1.0, amplified)};
      }
      case operation::sinh:
      case operation::cosh:
      case operation::expm1: return apply_exponential(op, a);
      case operation::gamma: {
        if (!(a.flatten().range.lower > 0)) return apply_function(op, a);
        return {.exponent = apply_function(operation::lgamma, a).flatten()};
      }
      case operation::is_positive:
      case operation::is_not_negative:
      case operation::is_not_zero: return apply_function(op, {a.factor});
      case operation::atan2: {
        scaled_form result = bound_range(op, a.flatten(), b.flatten());
        result.unresolved_fraction = flag_if(result.factor.get_width() > 1);
        return result;
      }
      case operation::bessel_i:
      case operation::bessel_j:
      case operation::bessel_k: return apply_bessel(op, a.flatten(), b.flatten());
      default: return apply_function(op, a);
    }
  }
};

}  // namespace entrodraw::families
