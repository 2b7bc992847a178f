#include "expression/interval.hpp"

#include <cmath>
#include <numbers>

#include <entrodraw/options.hpp>

#include "expression/special_bounds.hpp"

namespace entrodraw::expression {
namespace {

using std::numbers::pi;

interval make_unbounded() { return {-inf, inf}; }

interval make_interval(extended_float a, extended_float b) {
  if (a.is_nan() || b.is_nan()) return make_unbounded();
  return {std::min(a, b), std::max(a, b)};
}

interval bound_abs(interval a) { return {a.min_abs(), a.max_abs()}; }

interval clamp_interval(interval a, double lower, double upper) {
  return {std::clamp<extended_float>(a.lower, lower, upper),
          std::clamp<extended_float>(a.upper, lower, upper)};
}

interval bound_monotone(operation op, interval a) {
  return make_interval(apply(op, a.lower, extended_float()), apply(op, a.upper, extended_float()));
}

interval bound_product(interval a, interval b) {
  const auto multiply = [](extended_float x, extended_float y) {
    return x.is_zero() || y.is_zero() ? extended_float() : x * y;  // Even if the other is infinite.
  };
  if (a.lower.is_positive() && b.lower.is_positive() && a.upper.is_positive() &&
      b.upper.is_positive())
    return make_interval(a.lower * b.lower, a.upper * b.upper);
  return make_hull(make_interval(multiply(a.lower, b.lower), multiply(a.lower, b.upper)),
                   make_interval(multiply(a.upper, b.lower), multiply(a.upper, b.upper)));
}

// For an operation that is monotone in each operand.
interval bound_corners(operation op, interval a, interval b) {
  const auto bound_edge = [&](extended_float y) {
    return make_interval(apply(op, a.lower, y), apply(op, a.upper, y));
  };
  const interval lower = bound_edge(b.lower);
  return b.width().is_zero() ? lower : make_hull(lower, bound_edge(b.upper));
}

interval bound_reciprocal(interval a) {
  if (!a.contains_zero()) return make_interval(1 / a.lower, 1 / a.upper);
  if (a.lower.is_zero()) return {1 / abs(a.upper), inf};
  return a.upper.is_zero() ? interval{-inf, 1 / a.lower} : make_unbounded();
}

// Rounds outward, so that the bounds still contain the result of terms that cancel.
interval bound_sum(interval a, interval b) {
  const double rounding = a.width().is_zero() || b.width().is_zero() ? 0 : 0x1p-51;
  const auto get_margin = [=](extended_float x, extended_float y) {
    return rounding == 0 ? 0 : std::min(abs(x), abs(y)) * rounding;
  };
  return make_interval(a.lower + b.lower - get_margin(a.lower, b.lower),
                       a.upper + b.upper + get_margin(a.upper, b.upper));
}

interval bound_power(interval base, interval exponent) {
  const auto p = static_cast<double>(exponent.lower);
  if (!base.lower.is_negative() || !exponent.width().is_zero() || p != std::floor(p)) {
    return bound_corners(operation::power, clamp_interval(base, 0, inf), exponent);
  }
  const interval x = std::fmod(p, 2) == 0 ? bound_abs(base) : base;
  const interval result = make_interval(pow(x.lower, std::abs(p)), pow(x.upper, std::abs(p)));
  return p < 0 ? bound_reciprocal(result) : result;
}

// Whether `a` may contain phase + k * period for some integer k.
bool contains_phase(interval a, double phase, double period) {
  constexpr double max_resolved = 1e12;  // Rounding obscures the phase of larger arguments.
  const auto to_turns = [&](extended_float x) { return (static_cast<double>(x) - phase) / period; };
  return !(a.max_abs() < max_resolved) || std::floor(to_turns(a.upper)) >= to_turns(a.lower);
}

interval bound_sinusoid(operation op, interval a, double max_phase) {
  interval result = bound_monotone(op, a);
  if (contains_phase(a, max_phase, 2 * pi)) result.upper = 1;
  if (contains_phase(a, max_phase + pi, 2 * pi)) result.lower = -1;
  return clamp_interval(result, -1, 1);
}

interval bound_gamma(operation op, interval a) {
  constexpr double argmin = 1.4616321449683623;
  if (a.lower.is_zero()) a.lower = 0;  // -0 would be the other side of the pole.
  if (a.lower.is_negative()) return make_unbounded();
  const interval ends = bound_monotone(op, a);
  if (a.upper < argmin || a.lower > argmin) return ends;
  return {apply(op, argmin, 0.0), ends.upper};
}

interval bound_bessel_j(interval order, interval x) {
  if (order.lower.is_negative()) return make_unbounded();
  constexpr double c = 0.786;  // Landau's bound is |J(x)| <= c |x|^(-1/3).
  const extended_float amplitude = std::min<extended_float>(1, c * pow(x.min_abs(), -1.0 / 3));
  if (!order.width().is_zero()) return {-amplitude, amplitude};
  const interval ends = bound_corners(operation::bessel_j, order, x);
  if (x.upper < order.lower && !x.lower.is_negative()) return ends;
  // The deviation from linear interpolation between the ends, if |J''| <= 2.
  const extended_float margin = x.width() * x.width() / 4;
  return {std::max(-amplitude, ends.lower - margin), std::min(amplitude, ends.upper + margin)};
}

}  // namespace

interval apply(operation op, interval a, interval b, interval c) {
  using enum operation;
  switch (op) {
    case add: return bound_sum(a, b);
    case subtract: return bound_sum(a, {-b.upper, -b.lower});
    case multiply: return bound_product(a, b);
    case divide: return bound_product(a, bound_reciprocal(b));
    case power: return bound_power(a, b);
    case atan2:
      return a.contains_zero() && !b.lower.is_positive() ? interval{-pi, pi}
                                                         : bound_corners(op, a, b);
    case bessel_i:
      return make_hull(bound_corners(op, a, b), bound_corners(op, a, {b.min_abs(), b.min_abs()}));
    case bessel_k: return bound_corners(op, bound_abs(a), clamp_interval(b, 0, inf));
    case bessel_j: return bound_bessel_j(a, b);
    case square:
    case abs:
    case cosh:
    case is_not_zero: return bound_monotone(op, bound_abs(a));
    case sqrt:
    case log:
    case log2:
    case log10: return bound_monotone(op, clamp_interval(a, 0, inf));
    case log1p: return bound_monotone(op, clamp_interval(a, -1, inf));
    case acosh: return bound_monotone(op, clamp_interval(a, 1, inf));
    case asin:
    case acos:
    case atanh: return bound_monotone(op, clamp_interval(a, -1, 1));
    case sin: return bound_sinusoid(op, a, pi / 2);
    case cos: return bound_sinusoid(op, a, 0);
    case tan: return contains_phase(a, pi / 2, pi) ? make_unbounded() : bound_monotone(op, a);
    case gamma:
    case lgamma: return bound_gamma(op, a);
    default: return is_special(op) ? bound_special(op, a, b, c) : bound_monotone(op, a);
  }
}

}  // namespace entrodraw::expression
