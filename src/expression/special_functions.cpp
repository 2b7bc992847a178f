#include "expression/special_functions.hpp"

#include <cmath>
#include <exception>
#include <numbers>
#include <utility>

#include <boost/math/special_functions/airy.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/legendre.hpp>
#include <boost/math/special_functions/zeta.hpp>

#include "expression/physics_functions.hpp"
#include "expression/quiet_policy.hpp"

namespace entrodraw::expression {
namespace {

namespace math = boost::math;

// Below this Boost's result nears underflow, and a continued fraction converges in a few terms.
constexpr double min_direct_value = 1e-250;
constexpr int fraction_depth = 40;
// Beyond this the Airy functions near the limits of a double.
constexpr double max_direct_airy = 100;

// exp(x) x^-a gamma(a, x) for x far above a (DLMF 8.9.2, contracted).
double evaluate_upper_fraction(double a, double x) {
  double tail = 0;
  for (int k = fraction_depth; k > 0; --k) tail = k * (k - a) / (x + 2 * k + 1 - a - tail);
  return 1 / (x + 1 - a - tail);
}

// The continued fraction of the incomplete beta function (DLMF 8.17.22) with u = b x and v = x. At
// v = 0 it is that of the lower incomplete gamma function at u.
double evaluate_lower_fraction(double a, double u, double v) {
  double tail = 1;
  for (int m = fraction_depth; m >= 0; --m) {
    tail = 1 - (a + m) * (u + (a + m) * v) / ((a + 2 * m) * (a + 2 * m + 1) * tail);
    if (m > 0) tail = 1 + m * (u - m * v) / ((a + 2 * m - 1) * (a + 2 * m) * tail);
  }
  return 1 / tail;
}

double get_log_gamma(double x) { return apply(operation::lgamma, x, 0.0); }

// Near 1 each of these takes the complement, so that 1 - exp(result) keeps its digits.
double compute_log_gamma_p(double x, double a) {
  if (x == 0 || x == inf) return x == 0 ? -inf : 0;
  const double p = math::gamma_p(a, x, quiet_policy());
  if (p > 0.5) return std::log1p(-math::gamma_q(a, x, quiet_policy()));
  if (p > min_direct_value) return std::log(p);
  return a * std::log(x) - x - get_log_gamma(a + 1) + std::log(evaluate_lower_fraction(a, x, 0));
}

double compute_log_gamma_q(double x, double a) {
  if (x == 0 || x == inf) return x == 0 ? 0 : -inf;
  const double q = math::gamma_q(a, x, quiet_policy());
  if (q > 0.5) return std::log1p(-math::gamma_p(a, x, quiet_policy()));
  if (q > min_direct_value) return std::log(q);
  return a * std::log(x) - x - get_log_gamma(a) + std::log(evaluate_upper_fraction(a, x));
}

double compute_log_beta_inc(double x, double a, double b) {
  if (x == 0 || x == 1) return std::log(x);
  const double p = math::ibeta(a, b, x, quiet_policy());
  if (p > 0.5) return std::log1p(-math::ibetac(a, b, x, quiet_policy()));
  if (p > min_direct_value) return std::log(p);
  return a * std::log(x) + b * std::log1p(-x) + get_log_gamma(a + b) - get_log_gamma(a + 1) -
         get_log_gamma(b) + std::log(evaluate_lower_fraction(a, b * x, x));
}

double compute_log_expint(double x, double n) {
  constexpr double max_direct_argument = 50;
  if (x == inf) return -inf;
  if (n == 0) return -x - std::log(x);
  if (x > max_direct_argument) return std::log(evaluate_upper_fraction(1 - n, x)) - x;
  return std::log(math::expint(static_cast<unsigned>(n), x, quiet_policy()));
}

// By the recurrence in the degree, from P_m^m = (2m - 1)!! (-sqrt(1 - x^2))^m. Boost's loses the
// digits of 1 - x^2 near the ends.
double compute_legendre(double x, unsigned degree, unsigned order) {
  if (order > degree) return 0;
  const double sine = std::sqrt((1 - x) * (1 + x));
  double value = 1;
  for (unsigned k = 0; k < order; ++k) value *= -(2 * k + 1.0) * sine;
  double previous = 0;
  for (unsigned l = order; l < degree; ++l)
    previous = std::exchange(value, math::legendre_next(l, order, x, value, previous));
  return value;
}

// For a large positive x, from the Bessel functions (DLMF 9.6).
extended_float compute_large_airy(operation op, extended_float x) {
  using enum operation;
  const bool is_ai = op == airy_ai || op == airy_ai_prime;
  const bool is_derivative = op == airy_ai_prime || op == airy_bi_prime;
  const extended_float phase = pow(x, 1.5) * (2.0 / 3);
  if (std::isinf(static_cast<double>(phase))) return is_ai ? 0 : inf;
  const extended_float bessel =
      apply(is_ai ? bessel_k : bessel_i, (is_derivative ? 2.0 : 1.0) / 3, phase);
  const double factor = is_ai ? (is_derivative ? -1 : 1) / std::numbers::pi : 2;
  return bessel * pow(x, is_derivative ? 1 : 0.5) * (factor / std::numbers::sqrt3);
}

// The asymptotic series for large |x|.
extended_float compute_large_ei(double x) {
  constexpr int term_count = 10;
  if (std::isinf(x)) return x > 0 ? x : -0.0;
  double series = 1;
  for (int k = term_count; k > 0; --k) series = 1 + series * k / x;
  return extended_float::exp(x) * series / x;
}

double dispatch_special(operation op, double a, double b, double c) {
  using enum operation;
  if (is_airy(op) && a > max_direct_airy) return static_cast<double>(compute_large_airy(op, a));
  switch (op) {
    case airy_ai: return math::airy_ai(a, quiet_policy());
    case airy_ai_prime: return math::airy_ai_prime(a, quiet_policy());
    case airy_bi: return math::airy_bi(a, quiet_policy());
    case airy_bi_prime: return math::airy_bi_prime(a, quiet_policy());
    case ei: return a == 0 ? -inf : math::expint(a, quiet_policy());
    case erfinv: return math::erf_inv(a, quiet_policy());
    case erfcinv: return math::erfc_inv(a, quiet_policy());
    case digamma: return a == 0 ? -inf : math::digamma(a, quiet_policy());
    case zeta: return a == 1 ? inf : math::zeta(a, quiet_policy());
    case legendre: return compute_legendre(a, static_cast<unsigned>(b), static_cast<unsigned>(c));
    case log_landau: return compute_log_landau(a);
    case log_synchrotron: return compute_log_synchrotron(a);
    case log_voigt: return compute_log_voigt(a, b);
    case log_gamma_p: return compute_log_gamma_p(a, b);
    case log_gamma_q: return compute_log_gamma_q(a, b);
    case log_expint: return compute_log_expint(a, b);
    case log_coulomb: return compute_log_coulomb(a, b);
    default: return compute_log_beta_inc(a, b, c);
  }
}

}  // namespace

std::array<domain, 3> get_special_domains(operation op) {
  using enum operation;
  constexpr domain real{-inf, inf};
  constexpr domain non_negative{0, inf};
  constexpr domain shape{1e-100, 1e100};
  constexpr domain index{0, 1e4};      // A recurrence takes this many steps.
  constexpr double min_airy = -1e150;  // The phase must not overflow.
  switch (op) {
    case erfinv: return {{{-1, 1}, real, real}};
    case erfcinv: return {{{0, 2}, real, real}};
    case digamma:
    case log_synchrotron: return {non_negative, real, real};
    case zeta: return {{{1, inf}, real, real}};
    case legendre: return {{{-1, 1}, index, index}};
    case log_voigt: return {real, non_negative, real};
    case log_gamma_p:
    case log_gamma_q: return {non_negative, shape, real};
    case log_expint: return {non_negative, index, real};
    case log_coulomb: return {{real, {0.5, shape.upper}, real}};
    case log_beta_inc: return {{{0, 1}, shape, shape}};
    default: return {{{is_airy(op) ? min_airy : -inf, inf}, real, real}};
  }
}

double evaluate_special(operation op, double a, double b, double c) noexcept try {
  const std::array operands{a, b, c};
  for (std::size_t k = 0; const auto [lower, upper] : get_special_domains(op)) {
    const double value = operands[k++];
    if (!(value >= lower && value <= upper)) return not_a_number;
  }
  if (has_integer_parameters(op) && b != std::floor(b)) return not_a_number;
  if (op == operation::legendre && c != std::floor(c)) return not_a_number;
  return dispatch_special(op, a, b, c);
} catch (const std::exception&) {
  return not_a_number;
}

extended_float evaluate_special(operation op, extended_float a, double b, double c) {
  constexpr double max_direct_ei = 700;
  constexpr double max_magnitude = 1e300;
  constexpr double sample_ratio = 0x1p-64;
  const auto x = static_cast<double>(a);
  if (is_airy(op) && x > max_direct_airy) return compute_large_airy(op, a);
  if (op == operation::ei && std::abs(x) > max_direct_ei) return compute_large_ei(x);
  const bool is_large = std::abs(x) > max_magnitude;
  const bool is_extreme =
      (is_large || std::abs(x) < 1 / max_magnitude) && a.is_finite() && !a.is_zero();
  if (op < operation::log_landau || !is_extreme) return evaluate_special(op, x, b, c);
  // Beyond the range of a double, a function that has not vanished follows a power law.
  const double edge = (a.is_negative() ? -1 : 1) * (is_large ? max_magnitude : 1 / max_magnitude);
  const double inner = is_large ? edge * sample_ratio : edge / sample_ratio;
  const double value = evaluate_special(op, edge, b, c);
  if (!std::isfinite(value)) return value;
  const double slope = (value - evaluate_special(op, inner, b, c)) / std::log(edge / inner);
  return extended_float(slope) * log(a / edge) + value;
}

}  // namespace entrodraw::expression
