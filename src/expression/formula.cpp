#include "expression/formula.hpp"

#include <cassert>
#include <cmath>
#include <cstddef>

#include "expression/step_builder.hpp"

namespace entrodraw::expression {

std::vector<unsigned> get_dependencies(std::span<const instruction> steps) {
  std::vector<unsigned> masks;
  for (const instruction& step : steps) {
    unsigned mask = step.op == operation::variable ? 1U << static_cast<unsigned>(step.value) : 0;
    for (const int operand : step.operands()) mask |= operand < 0 ? 0 : masks[operand];
    masks.push_back(mask);
  }
  return masks;
}

std::vector<double> evaluate_steps(std::span<const instruction> steps, const double* variables) {
  std::vector<double> values;
  values.reserve(steps.size());
  const auto get_operand = [&](int k) { return k < 0 ? 0 : values[k]; };
  for (const instruction& step : steps) {
    using enum operation;
    const double a = get_operand(step.a);
    if (step.op == constant || step.op == variable) {
      values.push_back(step.op == constant ? step.value : variables[static_cast<int>(step.value)]);
    } else if (step.op == select) {
      values.push_back(get_operand(select_operand(step, std::isnan(a), a == 0)));
    } else {
      values.push_back(apply(step.op, a, get_operand(step.b), get_operand(step.c)));
    }
  }
  return values;
}

formula formula::exponentiate() const {
  step_builder builder;
  std::vector<int> variables(variables_.size());
  for (int k = 0; int& variable : variables) variable = builder.make_variable(k++);
  const int exponent = builder.copy_steps(steps_, variables);
  formula result = *this;
  result.steps_ = builder.extract_steps(builder.make(operation::exp, exponent));
  return result;
}

formula formula::bind_parameters(std::span<const double> values) const {
  assert(values.size() + 1 >= variables_.size());
  step_builder builder;
  formula result = *this;
  result.variables_.resize(1);
  std::vector variables{builder.make_variable(0)};
  for (const double value : values) variables.push_back(builder.make_constant(value));
  result.steps_ = builder.extract_steps(builder.copy_steps(steps_, variables));
  return result;
}

formula formula::round_variable(std::size_t index, double max_value) const {
  step_builder builder;
  std::vector<int> variables(variables_.size());
  for (int k = 0; int& variable : variables) variable = builder.make_variable(k++);
  const int nearest = builder.make(
      operation::floor, builder.make(operation::add, variables[index], builder.make_constant(0.5)));
  const int limit = builder.make_constant(max_value);
  variables[index] =
      builder.make(operation::select, builder.make_greater(nearest, limit), limit, nearest);
  formula result = *this;
  result.steps_ = builder.extract_steps(builder.copy_steps(steps_, variables));
  return result;
}

std::vector<formula> formula::extract_parameter_terms(int index,
                                                      std::span<const double> values) const {
  assert(index >= 1 && index < std::ssize(variables_));
  const std::vector<unsigned> masks = get_dependencies(steps_);
  const auto depends_on = [&](std::size_t k, int j) { return (masks[k] >> j & 1U) != 0; };
  std::vector<bool> is_maximal(steps_.size());
  for (std::size_t k = 0; k < steps_.size(); ++k) {
    const instruction& step = steps_[k];
    for (const int operand : step.operands()) {
      if (operand >= 0 && depends_on(k, 0)) is_maximal[operand] = true;
    }
  }
  is_maximal.back() = true;
  std::vector<formula> terms;
  for (std::size_t k = 0; k < steps_.size(); ++k) {
    const bool is_variable = steps_[k].op == operation::variable;
    if (!is_maximal[k] || is_variable || depends_on(k, 0) || !depends_on(k, index)) continue;
    step_builder builder;
    std::vector variables{builder.make_variable(0)};
    for (const double value : values) variables.push_back(builder.make_constant(value));
    variables[index] = variables[0];
    const int root = builder.copy_steps(std::span(steps_).first(k + 1), variables);
    formula& term = terms.emplace_back(*this);
    term.variables_ = {variables_[index]};
    term.steps_ = builder.extract_steps(builder.make(operation::abs, root));
  }
  return terms;
}

}  // namespace entrodraw::expression
