#include "expression/step_builder.hpp"

#include <bit>
#include <cassert>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace entrodraw::expression {

int step_builder::make_constant(double value) {
  return intern({.op = operation::constant, .value = value}, value);
}

int step_builder::make_variable(int index) {
  return intern({.op = operation::variable, .value = static_cast<double>(index), .varies = true});
}

int step_builder::make(operation op, int a, int b, int c) {
  assert(a >= 0 && a < std::ssize(steps_));
  if (const int rewritten = rewrite(op, a, b, c); rewritten >= 0) return rewritten;
  const auto varies = [&](int step) { return step >= 0 && steps_[step].varies; };
  const instruction step{op, a, b, c, 0, varies(a) || varies(b) || varies(c)};
  if (step.varies) return intern(step);
  const double value = apply(op, values_[a], b >= 0 ? values_[b] : 0, c >= 0 ? values_[c] : 0);
  // Constant steps stay unfolded, to be recomputed in higher precision. Discontinuous ones are
  // folded: floor(1/0.1) is 10 to the user and 9 in exact arithmetic.
  return is_stepwise(op) || op == operation::select ? make_constant(value) : intern(step, value);
}

int step_builder::copy_step(const instruction& step, std::span<const int> copies) {
  if (step.op == operation::constant) return make_constant(step.value);
  if (step.op == operation::variable) return make_variable(static_cast<int>(step.value));
  const auto get_copy = [&](int operand) { return operand < 0 ? -1 : copies[operand]; };
  return make(step.op, get_copy(step.a), get_copy(step.b), get_copy(step.c));
}

int step_builder::copy_steps(std::span<const instruction> steps, std::span<const int> variables) {
  std::vector<int> copies;
  for (const instruction& step : steps) {
    copies.push_back(step.op == operation::variable ? variables[static_cast<int>(step.value)]
                                                    : copy_step(step, copies));
  }
  return copies.back();
}

int step_builder::intern(const instruction& step, double value) {
  const auto [entry, is_new] = indices_.try_emplace(
      {step.op, step.a, step.b, step.c, std::bit_cast<std::uint64_t>(step.value)},
      static_cast<int>(steps_.size()));
  if (is_new) {
    steps_.push_back(step);
    values_.push_back(value);
  }
  return entry->second;
}

bool step_builder::is_constant(int step, double value) const {
  return has_op(step, operation::constant) && values_[step] == value;
}

std::optional<int> step_builder::get_integer(int step) const {
  const double value = values_[step];
  if (steps_[step].varies || !(std::abs(value) <= std::numeric_limits<int>::max()) ||
      value != std::floor(value))
    return {};
  return static_cast<int>(value);
}

int step_builder::rewrite(operation op, int a, int b, int c) {
  using enum operation;
  switch (op) {
    case select:
      if (steps_[a].varies || std::isnan(values_[a])) return -1;
      return values_[a] != 0 ? b : c;
    case negate: return has_op(a, constant) ? make_constant(-values_[a]) : -1;
    case multiply: return a == b ? make(square, a) : -1;
    case add: return rewrite_sum(a, b);
    case subtract: return rewrite_difference(a, b);
    case power: return rewrite_power(a, b);
    case log:
      if (has_op(a, exp)) return steps_[a].a;
      if (has_op(a, add) && is_constant(steps_[a].a, 1)) return make(log1p, steps_[a].b);
      if (has_op(a, add) && is_constant(steps_[a].b, 1)) return make(log1p, steps_[a].a);
      return -1;
    default: return -1;
  }
}

int step_builder::rewrite_power(int a, int b) {
  using enum operation;
  if (is_constant(a, std::numbers::e)) return make(exp, b);
  if (steps_[b].varies) return -1;
  // An exponent that is an integer in double precision must remain one in any precision.
  if (!has_op(b, constant) && values_[b] == std::floor(values_[b]) && values_[b] != 0) {
    return make(power, a, make_constant(values_[b]));
  }
  if (is_constant(b, 1)) return a;
  if (is_constant(b, 2)) return make(square, a);
  return is_constant(b, 0.5) ? make(sqrt, a) : -1;
}

int step_builder::rewrite_sum(int a, int b) {
  using enum operation;
  // Mathematica writes exp(u) - 1 as -1 + E^u.
  if (is_constant(a, -1) && has_op(b, exp)) return make(expm1, steps_[b].a);
  if (is_constant(b, 1)) std::swap(a, b);
  if (!is_constant(a, 1) || !(has_op(b, tanh) || has_op(b, erf))) return -1;
  const instruction odd_function = steps_[b];
  return rewrite_difference(a, make(odd_function.op, make(negate, odd_function.a)));
}

int step_builder::rewrite_difference(int a, int b) {
  using enum operation;
  if (a == b) return make_constant(0);
  if (is_constant(b, 0)) return a;
  if (is_constant(b, 1) && has_op(a, exp)) return make(expm1, steps_[a].a);
  if (!is_constant(a, 1)) return -1;
  const int argument = steps_[b].a;
  if (has_op(b, exp)) return make(negate, make(expm1, argument));
  if (has_op(b, erf)) return make(erfc, argument);
  if (has_op(b, tanh)) {
    const int two = make_constant(2);
    return make(divide, two, make(add, a, make(exp, make(multiply, two, argument))));
  }
  if (has_op(b, cos)) {
    const int half_angle_sine = make(sin, make(multiply, make_constant(0.5), argument));
    return make(multiply, make_constant(2), make(square, half_angle_sine));
  }
  return -1;
}

std::vector<instruction> step_builder::extract_steps(int result) const {
  std::vector<bool> is_needed(result + 1);
  is_needed[result] = true;
  for (int k = result; k >= 0; --k) {
    for (const int operand : steps_[k].operands()) {
      if (is_needed[k] && operand >= 0) is_needed[operand] = true;
    }
  }
  std::vector<instruction> steps;
  std::vector<int> new_index(result + 1);
  for (int k = 0; k <= result; ++k) {
    if (!is_needed[k]) continue;
    new_index[k] = static_cast<int>(steps.size());
    instruction& step = steps.emplace_back(steps_[k]);
    for (int* operand : {&step.a, &step.b, &step.c}) {
      if (*operand >= 0) *operand = new_index[*operand];
    }
  }
  return steps;
}

}  // namespace entrodraw::expression
