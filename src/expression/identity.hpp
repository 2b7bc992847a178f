#pragma once

#include <span>

#include "expression/formula.hpp"

namespace entrodraw::expression {

/// Whether the last of `steps` is 0 by the rules of arithmetic alone, wherever it is defined.
///
/// Each variable and each result of a function is an independent unknown. The test evaluates the
/// rest exactly, modulo a 64-bit prime at pseudorandom values, so it errs about once in 1e17 times.
bool is_identically_zero(std::span<const instruction> steps);

}  // namespace entrodraw::expression
