#pragma once

#include <cstddef>
#include <span>

#include "expression/extended_float.hpp"
#include "expression/formula.hpp"

namespace entrodraw::expression {

/// Evaluates every step at x with MPFR, raising the precision up to 4096 bits as cancellation
/// requires. Bessel and special functions keep double precision. Returns the cost, in steps at 128
/// bits.
std::size_t evaluate_precisely(std::span<const instruction> steps, double x,
                               std::span<extended_float> values);

}  // namespace entrodraw::expression
