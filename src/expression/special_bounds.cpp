#include "expression/special_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "expression/special_functions.hpp"

namespace entrodraw::expression {
namespace {

domain to_doubles(interval a) {
  return {static_cast<double>(a.lower), static_cast<double>(a.upper)};
}

interval make_range(extended_float a, extended_float b) {
  if (a.is_nan() || b.is_nan()) return {-inf, inf};
  return {std::min(a, b), std::max(a, b)};
}

interval widen_within(interval ends, double margin, double amplitude) {
  if (!(margin < 2 * amplitude)) return {-amplitude, amplitude};
  return {std::max<extended_float>(-amplitude, ends.lower - margin),
          std::min<extended_float>(amplitude, ends.upper + margin)};
}

/// Bounds one special function on a box that lies within its domain.
class special_bounder {
 public:
  special_bounder(operation op, domain b, domain c) : op_(op), b_(b), c_(c) {}

  [[nodiscard]] interval bound(interval a) const {
    using enum operation;
    constexpr double landau_mode = -0.22278298125640850;
    constexpr double synchrotron_mode = 0.28581224784586219;
    switch (op_) {
      case log_landau: return bound_around(a, landau_mode);
      case log_synchrotron: return bound_around(a, synchrotron_mode);
      case ei: return bound_around(a, 0);
      case log_voigt: return bound_voigt(a);
      case legendre: return bound_legendre(to_doubles(a));
      case log_coulomb: return bound_coulomb(a);
      case log_gamma_p:
      case log_beta_inc:  // These decrease with b, and increase with a and c.
        return make_range(evaluate(a.lower, b_.upper, c_.lower),
                          evaluate(a.upper, b_.lower, c_.upper));
      case log_gamma_q: return make_range(evaluate(a.upper, b_.lower), evaluate(a.lower, b_.upper));
      case log_expint: return make_range(evaluate(a.upper, b_.upper), evaluate(a.lower, b_.lower));
      default: return is_airy(op_) && a.lower.is_negative() ? bound_airy(a) : bound_ends(a);
    }
  }

 private:
  [[nodiscard]] extended_float evaluate(extended_float a, double b = 0, double c = 0) const {
    return evaluate_special(op_, a, b, c);
  }

  [[nodiscard]] interval bound_ends(interval a) const {
    return make_range(evaluate(a.lower, b_.lower, c_.lower), evaluate(a.upper, b_.lower, c_.lower));
  }

  // For a function that is monotone on either side of `extremum`.
  [[nodiscard]] interval bound_around(interval a, double extremum) const {
    const interval ends = bound_ends(a);
    if (a.upper < extremum || a.lower > extremum) return ends;
    const extended_float value = evaluate(extremum);
    return make_hull(ends, {value, value});
  }

  // K = Re w(x + iy) decreases with |x|. K / y decreases with y, and
  // |dK/dy| <= 2 / sqrt(pi). Splitting its integral at |t - x| = |x| / 2 gives the tail's bound.
  [[nodiscard]] interval bound_voigt(interval a) const {
    const auto min = static_cast<double>(evaluate(a.max_abs(), b_.upper));
    const auto max = static_cast<double>(evaluate(a.min_abs(), b_.lower));
    if (b_.lower == b_.upper) return make_range(min, max);
    const double log_ratio = std::log(b_.upper / b_.lower);
    const double shift = 2 * std::numbers::inv_sqrtpi * (b_.upper - b_.lower);
    const auto x = static_cast<double>(a.min_abs());
    const extended_float tail = extended_float::exp(-x * x / 4) + 4 * std::numbers::inv_sqrtpi *
                                                                      b_.upper /
                                                                      (a.min_abs() * a.min_abs());
    // fmin and fmax ignore a bound that is NaN.
    return {std::fmax(std::fmax(min - log_ratio, std::log(std::exp(min) - shift)), -inf),
            std::fmin(std::fmin(max + log_ratio, std::log(std::exp(max) + shift)),
                      std::fmin(log(tail), 0))};
  }

  // It increases with eta, and its derivative in u is 2 Re digamma(u + i eta).
  [[nodiscard]] interval bound_coulomb(interval a) const {
    constexpr double min_digamma = -2;
    const interval ends = bound_ends(a);
    const double width = b_.upper - b_.lower;
    if (width == 0) return ends;
    const double max_digamma = log(a.max_abs() + (b_.upper + 1));
    return make_range(ends.lower + 2 * min_digamma * width, ends.upper + 2 * max_digamma * width);
  }

  // In the angle acos(x) it is a trigonometric polynomial of the same degree, so that Bernstein's
  // inequality bounds its second derivative.
  [[nodiscard]] interval bound_legendre(domain x) const {
    const double degree = b_.upper;
    double amplitude = 1;  // sqrt((l + m)! / (l - m)!)
    for (int k = 0; k < std::min(c_.upper, degree) && amplitude < inf; ++k)
      amplitude *= std::sqrt((degree - k) * (degree + k + 1));
    if (b_.lower != b_.upper || c_.lower != c_.upper) return {-amplitude, amplitude};
    const double angle = degree * (std::acos(x.lower) - std::acos(x.upper));
    return widen_within(bound_ends({x.lower, x.upper}), amplitude * angle * angle / 8, amplitude);
  }

  // For x <= 0 the moduli (DLMF 9.8) bound the function and its derivative, and y'' = x y.
  [[nodiscard]] interval bound_airy(interval a) const {
    const auto far = static_cast<double>(-a.lower);
    const double near = std::max(0.0, static_cast<double>(-a.upper));
    const double modulus = std::min(0.72, std::numbers::inv_sqrtpi / std::pow(near, 0.25));
    const double slope_modulus = 0.57 * std::pow(1 + far, 0.25);
    const bool is_derivative = op_ == operation::airy_ai_prime || op_ == operation::airy_bi_prime;
    const double curvature = is_derivative ? modulus + far * slope_modulus : far * modulus;
    const interval left =
        widen_within(bound_ends({-far, -near}), curvature * (far - near) * (far - near) / 8,
                     is_derivative ? slope_modulus : modulus);
    return a.upper.is_positive() ? make_hull(left, bound_ends({0, a.upper})) : left;
  }

  operation op_;
  domain b_;
  domain c_;
};

// Whether the function is convex or concave in its argument throughout `x`.
bool has_fixed_curvature(operation op, domain x) {
  using enum operation;
  constexpr domain landau_inflection{2.38262, 2.38263};
  switch (op) {
    case log_landau: return x.upper < landau_inflection.lower || x.lower > landau_inflection.upper;
    case log_synchrotron:
    case log_gamma_p:
    case log_gamma_q:
    case log_expint:
    case digamma:
    case zeta: return true;
    case airy_ai:
    case airy_bi:
    case airy_bi_prime: return x.lower >= 0;
    default: return false;
  }
}

}  // namespace

interval bound_special(operation op, interval a, interval b, interval c) {
  const std::array domains = get_special_domains(op);
  const auto clamp_parameter = [&](interval operand, domain valid) {
    domain range = to_doubles(operand);
    if (has_integer_parameters(op)) range = {std::ceil(range.lower), std::floor(range.upper)};
    return domain{std::clamp(range.lower, valid.lower, valid.upper),
                  std::clamp(range.upper, valid.lower, valid.upper)};
  };
  const auto [lower, upper] = domains[0];
  return special_bounder(op, clamp_parameter(b, domains[1]), clamp_parameter(c, domains[2]))
      .bound({std::clamp<extended_float>(a.lower, lower, upper),
              std::clamp<extended_float>(a.upper, lower, upper)});
}

special_shape analyze_special(operation op, const std::array<domain, 3>& box) {
  constexpr double max_resolved_width = 4;
  const auto [x, b, c] = box;
  special_shape shape{
      bound_special(op, {x.lower, x.upper}, {b.lower, b.upper}, {c.lower, c.upper})};
  for (std::size_t k = 0; const domain valid : get_special_domains(op)) {
    shape.may_be_nan = shape.may_be_nan || box[k].lower < valid.lower || box[k].upper > valid.upper;
    ++k;
  }
  // These vary on a scale that shrinks with their parameters, and the others on a scale of 1.
  const bool is_on_unit_range = op == operation::legendre || op == operation::log_beta_inc;
  const double width = (x.upper - x.lower) * (is_on_unit_range ? b.upper + c.upper : 1);
  const bool is_flat = op >= operation::log_landau && shape.bounds.width() < max_resolved_width;
  shape.may_hide_feature = width > max_resolved_width && !is_flat && op != operation::log_coulomb;
  if (shape.may_be_nan || b.lower != b.upper || !has_fixed_curvature(op, x)) return shape;
  // A convex function stays within twice its deviation at the middle from its secant.
  const auto evaluate = [&, parameter = b.lower](double a) { return apply(op, a, parameter); };
  shape.ends = {evaluate(x.lower), evaluate(x.upper)};
  const double deviation =
      2 * evaluate(x.lower / 2 + x.upper / 2) - shape.ends.lower - shape.ends.upper;
  if (std::isfinite(deviation))
    shape.deviation = {std::min(deviation, 0.0), std::max(deviation, 0.0)};
  return shape;
}

}  // namespace entrodraw::expression
