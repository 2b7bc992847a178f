#pragma once

#include <array>

#include <mpfr.h>

#include "expression/extended_float.hpp"

namespace entrodraw::expression {

/// Must enclose any use of MPFR. Widens its thread-local exponent range, and restores it, since the
/// caller may use MPFR too.
class mpfr_guard {
 public:
  mpfr_guard();
  mpfr_guard(const mpfr_guard&) = delete;
  mpfr_guard& operator=(const mpfr_guard&) = delete;
  ~mpfr_guard();

 private:
  mpfr_exp_t saved_min_ = mpfr_get_emin();
  mpfr_exp_t saved_max_ = mpfr_get_emax();
};

extended_float to_extended(mpfr_srcptr value);

/// The doubles nearest to pi and e stand for those numbers. Returns whether `result` is inexact.
bool set_constant(mpfr_ptr result, double value);

/// As `apply` on doubles. Returns MPFR's ternary value, which is 0 if `result` is exact.
/// Operations that MPFR lacks use `rounded`, which holds the operands in double precision.
int apply_mpfr(operation op, mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr b,
               const std::array<extended_float, 3>& rounded);

}  // namespace entrodraw::expression
