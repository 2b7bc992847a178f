#pragma once

#include <array>

#include <entrodraw/options.hpp>

#include "expression/extended_float.hpp"

namespace entrodraw::expression {

/// The range of each operand of a special function, outside which it is NaN.
std::array<domain, 3> get_special_domains(operation op);

/// Whether the parameters that a special function has must be integers.
constexpr bool has_integer_parameters(operation op) {
  return op == operation::legendre || op == operation::log_expint;
}

/// `apply` for an operation that `is_special`.
double evaluate_special(operation op, double a, double b, double c) noexcept;
extended_float evaluate_special(operation op, extended_float a, double b, double c);

}  // namespace entrodraw::expression
