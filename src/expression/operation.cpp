#include "expression/operation.hpp"

#include <cmath>
#include <exception>

#include <boost/math/special_functions/bessel.hpp>

#include "expression/quiet_policy.hpp"
#include "expression/special_functions.hpp"

namespace entrodraw::expression {
namespace {

double evaluate_bessel(operation op, double order, double x) noexcept {
  // Boost's recurrences take O(order) time.
  constexpr double max_order = 1e5;
  if (!(std::abs(order) <= max_order) || !std::isfinite(x)) return not_a_number;
  try {
    if (op == operation::bessel_i) return boost::math::cyl_bessel_i(order, x, quiet_policy());
    if (op == operation::bessel_j) return boost::math::cyl_bessel_j(order, x, quiet_policy());
    return boost::math::cyl_bessel_k(order, x, quiet_policy());
  } catch (const std::exception&) {
    return not_a_number;
  }
}

// std::lgamma writes to a global, so it is not thread-safe.
double evaluate_lgamma(double x) noexcept {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double to_indicator(bool condition, double operand) {
  return std::isnan(operand) ? operand : static_cast<double>(condition);
}

}  // namespace

double apply(operation op, double a, double b, double c) noexcept {
  using enum operation;
  switch (op) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / b;
    case power: return std::isunordered(a, b) ? not_a_number : std::pow(a, b);
    case atan2: return std::atan2(a, b);
    case bessel_i:
    case bessel_j:
    case bessel_k: return evaluate_bessel(op, a, b);
    case negate: return -a;
    case square: return a * a;
    case abs: return std::abs(a);
    case is_positive: return to_indicator(a > 0, a);
    case is_not_negative: return to_indicator(a >= 0, a);
    case is_not_zero: return to_indicator(a != 0, a);
    case floor: return std::floor(a);
    case sqrt: return std::sqrt(a);
    case exp: return std::exp(a);
    case expm1: return std::expm1(a);
    case log: return std::log(a);
    case log1p: return std::log1p(a);
    case log2: return std::log2(a);
    case log10: return std::log10(a);
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case tan: return std::tan(a);
    case asin: return std::asin(a);
    case acos: return std::acos(a);
    case atan: return std::atan(a);
    case sinh: return std::sinh(a);
    case cosh: return std::cosh(a);
    case tanh: return std::tanh(a);
    case asinh: return std::asinh(a);
    case acosh: return std::acosh(a);
    case atanh: return std::atanh(a);
    case erf: return std::erf(a);
    case erfc: return std::erfc(a);
    case gamma: return std::tgamma(a);
    case lgamma: return evaluate_lgamma(a);
    case constant:
    case variable:
    case select: return not_a_number;
    default: return evaluate_special(op, a, b, c);
  }
}

}  // namespace entrodraw::expression
