#pragma once

#include <span>
#include <string_view>

#include "expression/step_builder.hpp"

namespace entrodraw::expression {

/// A function that is an operation, or that C++ code lowers to operations. One whose name starts
/// with _ is only for the definitions in aliases.cpp.
struct function {
  static constexpr int variadic = -1;

  std::string_view name;
  int arity;
  operation op;
  /// Lowers the call to other operations. If it is set, `op` is unused. It returns -1 if the first
  /// operand is a degree that is not a constant integer from 0 to `max_polynomial_degree`.
  int (*expand)(step_builder&, std::span<const int>) = nullptr;

  int make_call(step_builder& builder, std::span<const int> operands) const {
    if (expand != nullptr) return expand(builder, operands);
    return builder.make(op, operands[0], arity >= 2 ? operands[1] : -1,
                        arity == 3 ? operands[2] : -1);
  }
};

inline constexpr int max_polynomial_degree = 50;

std::span<const function> get_functions();

}  // namespace entrodraw::expression
