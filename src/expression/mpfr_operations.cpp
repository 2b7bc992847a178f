#include "expression/mpfr_operations.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace entrodraw::expression {
namespace {

// Frees MPFR's thread-local caches, which would otherwise leak when the thread exits.
struct cache_guard {
  cache_guard() = default;
  cache_guard(const cache_guard&) = delete;
  cache_guard& operator=(const cache_guard&) = delete;
  ~cache_guard() { mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); }
};

int set_mpfr(mpfr_ptr result, extended_float value) {
  if (value.is_unscaled()) return mpfr_set_d(result, static_cast<double>(value), MPFR_RNDN);
  constexpr double limit = 1e9;  // Within the range of an int.
  const double exponent =
      std::clamp(std::floor(log(abs(value)) / std::numbers::ln2), -limit, limit);
  mpfr_set_d(result, ratio(value, extended_float(1, exponent)), MPFR_RNDN);
  return mpfr_mul_2si(result, result, static_cast<int>(exponent), MPFR_RNDN);
}

}  // namespace

mpfr_guard::mpfr_guard() {
  thread_local const cache_guard caches;
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
}

mpfr_guard::~mpfr_guard() {
  mpfr_set_emin(saved_min_);
  mpfr_set_emax(saved_max_);
}

extended_float to_extended(mpfr_srcptr value) {
  long exponent = 0;  // NOLINT(google-runtime-int)
  const double mantissa = mpfr_get_d_2exp(&exponent, value, MPFR_RNDN);
  return {mantissa, static_cast<double>(exponent)};
}

bool set_constant(mpfr_ptr result, double value) {
  const bool is_pi = std::abs(value) == std::numbers::pi;
  if (!is_pi && std::abs(value) != std::numbers::e)
    return mpfr_set_d(result, value, MPFR_RNDN) != 0;
  if (is_pi) {
    mpfr_const_pi(result, MPFR_RNDN);
  } else {
    mpfr_set_d(result, 1, MPFR_RNDN);
    mpfr_exp(result, result, MPFR_RNDN);
  }
  if (value < 0) mpfr_neg(result, result, MPFR_RNDN);
  return true;
}

int apply_mpfr(operation op, mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr b,
               const std::array<extended_float, 3>& rounded) {
  using enum operation;
  int sign = 0;
  switch (op) {
    case add: return mpfr_add(result, a, b, MPFR_RNDN);
    case subtract: return mpfr_sub(result, a, b, MPFR_RNDN);
    case multiply: return mpfr_mul(result, a, b, MPFR_RNDN);
    case divide: return mpfr_div(result, a, b, MPFR_RNDN);
    case power: return mpfr_pow(result, a, b, MPFR_RNDN);
    case atan2: return mpfr_atan2(result, a, b, MPFR_RNDN);
    case negate: return mpfr_neg(result, a, MPFR_RNDN);
    case square: return mpfr_sqr(result, a, MPFR_RNDN);
    case abs: return mpfr_abs(result, a, MPFR_RNDN);
    case floor: return mpfr_rint_floor(result, a, MPFR_RNDN);
    case sqrt: return mpfr_sqrt(result, a, MPFR_RNDN);
    case exp: return mpfr_exp(result, a, MPFR_RNDN);
    case expm1: return mpfr_expm1(result, a, MPFR_RNDN);
    case log: return mpfr_log(result, a, MPFR_RNDN);
    case log1p: return mpfr_log1p(result, a, MPFR_RNDN);
    case log2: return mpfr_log2(result, a, MPFR_RNDN);
    case log10: return mpfr_log10(result, a, MPFR_RNDN);
    case sin: return mpfr_sin(result, a, MPFR_RNDN);
    case cos: return mpfr_cos(result, a, MPFR_RNDN);
    case tan: return mpfr_tan(result, a, MPFR_RNDN);
    case asin: return mpfr_asin(result, a, MPFR_RNDN);
    case acos: return mpfr_acos(result, a, MPFR_RNDN);
    case atan: return mpfr_atan(result, a, MPFR_RNDN);
    case sinh: return mpfr_sinh(result, a, MPFR_RNDN);
    case cosh: return mpfr_cosh(result, a, MPFR_RNDN);
    case tanh: return mpfr_tanh(result, a, MPFR_RNDN);
    case asinh: return mpfr_asinh(result, a, MPFR_RNDN);
    case acosh: return mpfr_acosh(result, a, MPFR_RNDN);
    case atanh: return mpfr_atanh(result, a, MPFR_RNDN);
    case erf: return mpfr_erf(result, a, MPFR_RNDN);
    case erfc: return mpfr_erfc(result, a, MPFR_RNDN);
    case gamma: return mpfr_gamma(result, a, MPFR_RNDN);
    case lgamma: return mpfr_lgamma(result, &sign, a, MPFR_RNDN);
    default: return set_mpfr(result, apply(op, rounded[0], rounded[1], rounded[2]));
  }
}

}  // namespace entrodraw::expression
