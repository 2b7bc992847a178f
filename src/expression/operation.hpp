#pragma once

#include <cstdint>

namespace entrodraw::expression {

/// The operation of one step of a formula. Comparisons, min and max are lowered to a sign test
/// and `select`, so that every kink or jump lies at a zero of some step. Models of families store
/// these values, so append any new one.
enum class operation : std::uint8_t {
  constant,
  variable,
  select,  ///< a != 0 ? b : c
  // Two operands.
  add,
  subtract,
  multiply,
  divide,
  power,
  atan2,
  bessel_i,  ///< For all three Bessel functions, a is the order and b the argument.
  bessel_j,
  bessel_k,
  // One operand.
  negate,
  square,
  abs,
  is_positive,
  is_not_negative,
  is_not_zero,
  floor,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  log2,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  gamma,
  lgamma,
  // Special functions of an argument a, with parameters b and c. A positive function is represented
  // by its logarithm, so that no evaluator overflows or underflows.
  airy_ai,
  airy_ai_prime,
  airy_bi,
  airy_bi_prime,
  ei,
  erfinv,
  erfcinv,
  digamma,
  zeta,
  legendre,  ///< Of degree b and order c, with the Condon-Shortley phase.
  log_landau,
  log_synchrotron,
  log_voigt,    ///< ln Re w(a + ib), for the Faddeeva function w.
  log_gamma_p,  ///< ln P(b, a), for the regularized incomplete gamma function.
  log_gamma_q,
  log_expint,    ///< ln E_b(a)
  log_coulomb,   ///< ln(exp(pi a) |gamma(b + ia)|^2)
  log_beta_inc,  ///< ln I_a(b, c)
};

inline constexpr operation last_operation = operation::log_beta_inc;

/// The result of an operation other than `select`, which ignores the operands that it lacks.
/// Returns NaN if an operand is NaN or outside the function's domain.
double apply(operation op, double a, double b, double c = 0) noexcept;

/// Whether special_functions.cpp evaluates the operation.
constexpr bool is_special(operation op) { return op > operation::lgamma; }

constexpr bool is_airy(operation op) {
  return op >= operation::airy_ai && op <= operation::airy_bi_prime;
}

/// Whether a special function has its features where the argument is of order 1, and decays or
/// grows monotonically far from there on at least one side.
constexpr bool is_localized_special(operation op) {
  using enum operation;
  return op == log_landau || op == log_voigt || op == log_synchrotron || op == airy_ai ||
         op == airy_ai_prime;
}

/// Whether the result is piecewise constant in the operand.
constexpr bool is_stepwise(operation op) {
  return op == operation::is_positive || op == operation::is_not_negative ||
         op == operation::is_not_zero || op == operation::floor;
}

/// Whether the result can overflow or underflow for a moderate operand. Excludes `exp` itself.
constexpr bool is_exponential_like(operation op) {
  using enum operation;
  return op == expm1 || op == sinh || op == cosh || op == erfc || op == gamma || op == bessel_i ||
         op == bessel_k;
}

}  // namespace entrodraw::expression
