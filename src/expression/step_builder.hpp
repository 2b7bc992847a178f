#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "expression/formula.hpp"

namespace entrodraw::expression {

/// Builds the steps of a formula, each identified by its index. It shares equal subexpressions, and
/// rewrites common forms that lose precision, such as exp(u) - 1.
class step_builder {
 public:
  int make_constant(double value);
  int make_variable(int index);
  int make(operation op, int a, int b = -1, int c = -1);
  int make_greater(int a, int b) {
    return make(operation::is_positive, make(operation::subtract, a, b));
  }
  /// Copies a step of another formula. `copies[k]` is the copy of that formula's step k.
  int copy_step(const instruction& step, std::span<const int> copies);
  /// Copies all of `steps`, with step `variables[k]` for variable k. Returns the last copy.
  int copy_steps(std::span<const instruction> steps, std::span<const int> variables);

  [[nodiscard]] instruction get_step(int index) const { return steps_[index]; }
  [[nodiscard]] bool is_constant(int step, double value) const;
  /// The value of a step that does not vary, if it is an integer in the range of an int.
  [[nodiscard]] std::optional<int> get_integer(int step) const;
  /// The steps that `result` depends on, in order, with `result` last.
  [[nodiscard]] std::vector<instruction> extract_steps(int result) const;

 private:
  int intern(const instruction& step, double value = 0);
  // These return an equivalent step, or -1 if no rule applies.
  int rewrite(operation op, int a, int b, int c);
  int rewrite_power(int a, int b);
  int rewrite_sum(int a, int b);
  int rewrite_difference(int a, int b);
  [[nodiscard]] bool has_op(int step, operation op) const { return steps_[step].op == op; }

  std::vector<instruction> steps_;
  std::vector<double> values_;  // Of the steps that do not vary.
  std::map<std::tuple<operation, int, int, int, std::uint64_t>, int> indices_;
};

}  // namespace entrodraw::expression
