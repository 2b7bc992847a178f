#include <vector>

#include <entrodraw/formula.hpp>

#include "expression/extended_float.hpp"
#include "expression/formula.hpp"
#include "support/floating_point.hpp"

namespace entrodraw {

// Within the range of a double this rounds as the same terms do inside f, so that a limit is a
// root.
double evaluate_formula(const std::string& formula, const std::vector<constant>& constants) {
  const support::floating_point_guard guard;
  const expression::formula parsed(formula, {}, constants);
  std::vector<expression::extended_float> values;
  const auto get_operand = [&](int k) { return k < 0 ? 0 : values[k]; };
  for (const expression::instruction& step : parsed.steps()) {
    values.push_back(
        step.op == expression::operation::constant
            ? step.value
            : apply(step.op, get_operand(step.a), get_operand(step.b), get_operand(step.c)));
  }
  return static_cast<double>(values.back());
}

}  // namespace entrodraw
