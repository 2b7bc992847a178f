#include "expression/plain_value.hpp"

#include <boost/container/small_vector.hpp>

#include "expression/extended_float.hpp"

namespace entrodraw::expression {
namespace {

// For any other function of one operand.
plain_value apply_plain_function(operation op, plain_value a) {
  const auto f = [op](double argument) { return apply(op, argument, 0); };
  const double value = f(a.value);
  return {value, a.noise == 0 ? roundoff : estimate_function_noise(f, a.value, a.noise, value)};
}

plain_value apply_plain_step(const instruction& step, const double* variables,
                             const plain_value* values) {
  using enum operation;
  if (step.op == constant) return {step.value, 0};
  if (step.op == variable) return {variables[static_cast<int>(step.value)], 0};
  const plain_value a = values[step.a];
  const plain_value b = values[step.b < 0 ? step.a : step.b];
  switch (step.op) {
    case add: return apply_plain<add>(a, b);
    case subtract: return apply_plain<subtract>(a, b);
    case multiply: return apply_plain<multiply>(a, b);
    case divide: return apply_plain<divide>(a, b);
    case power: return apply_plain<power>(a, b);
    case negate: return apply_plain<negate>(a, b);
    case abs: return apply_plain<abs>(a, b);
    case square: return apply_plain<square>(a, b);
    case sqrt: return apply_plain<sqrt>(a, b);
    case exp: return apply_plain<exp>(a, b);
    default: return step.b < 0 ? apply_plain_function(step.op, a) : plain_value{0, HUGE_VAL};
  }
}

}  // namespace

std::optional<double> try_evaluate_plain(const formula& f, const double* variables,
                                         double max_noise) {
  boost::container::small_vector<plain_value, 128> values;
  for (const instruction& step : f.steps()) {
    const plain_value result = apply_plain_step(step, variables, values.data());
    if (!(extended_float::is_in_unscaled_range(result.value) && result.noise < max_noise))
      return std::nullopt;
    values.push_back(result);
  }
  return values.back().value;
}

}  // namespace entrodraw::expression
