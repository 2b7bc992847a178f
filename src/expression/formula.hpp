#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include <entrodraw/options.hpp>

#include "expression/operation.hpp"

namespace entrodraw::expression {

/// One step of a formula. An operand is the index of an earlier step, or -1 if absent.
struct instruction {
  operation op = operation::constant;
  int a = -1;
  int b = -1;
  int c = -1;
  double value = 0;     ///< The value of a constant, or the index of a variable.
  bool varies = false;  ///< Whether it depends on any variable.

  [[nodiscard]] std::array<int, 3> operands() const { return {a, b, c}; }
};

/// The step whose value a `select` takes. A NaN condition gives a NaN result.
inline int select_operand(const instruction& select, bool condition_is_nan,
                          bool condition_is_zero) {
  if (condition_is_nan) return select.a;
  return condition_is_zero ? select.c : select.b;
}

/// For each step, a mask in which bit j is set if it depends on variable j, for j below 32.
std::vector<unsigned> get_dependencies(std::span<const instruction> steps);

/// The value of each step in plain doubles, without rearrangement.
std::vector<double> evaluate_steps(std::span<const instruction> steps, const double* variables);

/// A parsed formula: an immutable list of steps in which equal subexpressions are shared and the
/// last step is the result. Evaluation is thread-safe.
class formula {
 public:
  /// Defined in parser.cpp. A syntax error throws `invalid_argument` with the character position.
  formula(const std::string& text, std::vector<std::string> variables,
          std::span<const constant> constants);

  /// The formula for exp of this one.
  [[nodiscard]] formula exponentiate() const;
  /// This formula with each variable after the first fixed at its entry in `values`.
  [[nodiscard]] formula bind_parameters(std::span<const double> values) const;
  /// This formula with variable `index` replaced by the nearest integer, at most `max_value`.
  [[nodiscard]] formula round_variable(std::size_t index, double max_value) const;
  /// |t| for each maximal subexpression t that depends on variable `index` but not on variable 0,
  /// as a formula in variable `index` alone. The other variables are fixed as in `bind_parameters`.
  [[nodiscard]] std::vector<formula> extract_parameter_terms(int index,
                                                             std::span<const double> values) const;

  [[nodiscard]] const std::vector<std::string>& variables() const { return variables_; }
  [[nodiscard]] std::span<const instruction> steps() const { return steps_; }

 private:
  std::vector<std::string> variables_;
  std::vector<instruction> steps_;
};

}  // namespace entrodraw::expression
