#include "expression/box_bounds.hpp"

#include <vector>

namespace entrodraw::expression {

interval bound_formula(std::span<const instruction> steps, std::span<const interval> box) {
  std::vector<interval> bounds;
  bounds.reserve(steps.size());
  const auto get_operand = [&](int k) { return k < 0 ? interval() : bounds[k]; };
  for (const instruction& step : steps) {
    const interval a = get_operand(step.a);
    const interval b = get_operand(step.b);
    if (step.op == operation::constant) {
      bounds.push_back({step.value, step.value});
    } else if (step.op == operation::variable) {
      bounds.push_back(box[static_cast<std::size_t>(step.value)]);
    } else if (step.op != operation::select) {
      bounds.push_back(apply(step.op, a, b, get_operand(step.c)));
    } else if (!a.contains_zero()) {
      bounds.push_back(b);
    } else {
      const interval c = get_operand(step.c);
      bounds.push_back(a.max_abs().is_zero() ? c : make_hull(b, c));
    }
  }
  return bounds.back();
}

interval bound_formula(const formula& f, std::span<const double> lower,
                       std::span<const double> upper) {
  std::vector<interval> box(f.variables().size());
  for (std::size_t k = 0; k < box.size(); ++k) box[k] = {lower[k], upper[k]};
  return bound_formula(f.steps(), box);
}

}  // namespace entrodraw::expression
