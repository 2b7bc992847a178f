#include "expression/term_pruner.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "expression/interval.hpp"

namespace entrodraw::expression {
namespace {

std::vector<interval> bound_steps(std::span<const instruction> steps, domain range) {
  std::vector<interval> bounds(steps.size());
  const auto get_operand = [&](int k) { return k < 0 ? interval() : bounds[k]; };
  for (std::size_t k = 0; k < steps.size(); ++k) {
    const instruction& step = steps[k];
    switch (step.op) {
      case operation::constant: bounds[k] = {step.value, step.value}; break;
      case operation::variable: bounds[k] = {range.lower, range.upper}; break;
      case operation::select: bounds[k] = make_hull(bounds[step.b], bounds[step.c]); break;
      default: bounds[k] = apply(step.op, bounds[step.a], get_operand(step.b), get_operand(step.c));
    }
  }
  return bounds;
}

// For each step: its own index if it is kept, the operand that replaces it, or -1 if it is unused.
std::vector<int> find_replacements(std::span<const instruction> steps, domain range) {
  constexpr double negligible = 1e-21;
  const std::vector<interval> bounds = bound_steps(steps, range);
  std::vector<int> replacements(steps.size(), -1);
  // A lower bound on each sum that a step is a term of, or 0 if it is a factor. It is `exact` if
  // the step is an operand of anything else, since cancellation amplifies any error.
  constexpr double exact = -1;
  std::vector<std::optional<extended_float>> scales(steps.size());
  scales.back() = 0;
  for (int k = static_cast<int>(steps.size()) - 1; k >= 0; --k) {
    const std::optional<extended_float> own_scale = scales[k];
    if (!own_scale) continue;
    const instruction& step = steps[k];
    replacements[k] = k;
    extended_float scale = exact;
    const bool is_product = step.op == operation::multiply || step.op == operation::divide;
    if (!own_scale->is_negative() && is_product) scale = 0;
    if (!own_scale->is_negative() && step.op == operation::add &&
        !bounds[step.a].lower.is_negative() && !bounds[step.b].lower.is_negative()) {
      scale = std::max(*own_scale, bounds[k].lower);
      if (bounds[step.b].upper < scale * negligible) replacements[k] = step.a;
      if (bounds[step.a].upper < scale * negligible) replacements[k] = step.b;
    }
    for (const int operand : step.operands()) {
      if (operand >= 0 && (replacements[k] == k || replacements[k] == operand))
        scales[operand] = std::min(scales[operand].value_or(scale), scale);
    }
  }
  return replacements;
}

pruned_formula apply_replacements(const pruned_formula& parent, std::span<const int> replacements) {
  pruned_formula result;
  std::vector<int> new_indices(replacements.size());
  for (int k = 0; k < std::ssize(replacements); ++k) {
    if (replacements[k] != k) {
      if (replacements[k] >= 0) new_indices[k] = new_indices[replacements[k]];
      continue;
    }
    new_indices[k] = static_cast<int>(result.steps.size());
    result.original_indices.push_back(parent.original_indices[k]);
    instruction& step = result.steps.emplace_back(parent.steps[k]);
    for (int* operand : {&step.a, &step.b, &step.c}) {
      if (*operand >= 0) *operand = new_indices[*operand];
    }
  }
  return result;
}

}  // namespace

term_pruner::term_pruner(const formula& f) : nodes_(1) {
  pruned_formula& whole = nodes_.front();
  whole.steps.assign(f.steps().begin(), f.steps().end());
  whole.original_indices.resize(whole.steps.size());
  std::iota(whole.original_indices.begin(), whole.original_indices.end(), 0);
}

const pruned_formula& term_pruner::prune_terms(domain range) {
  constexpr std::size_t min_node_size = 32;
  pruned_formula* node = &nodes_.front();
  if (node->steps.size() < min_long_formula_steps) return *node;
  const auto contains_range = [&](const pruned_formula* child) {
    return child->range.lower <= range.lower && child->range.upper >= range.upper;
  };
  while (true) {
    const auto child = std::ranges::find_if(node->children, contains_range);
    if (child == node->children.end()) break;
    node = *child;
  }
  if (node->steps.size() < min_node_size) return *node;
  pruned_formula pruned = apply_replacements(*node, find_replacements(node->steps, range));
  pruned.range = range;
  if (3 * pruned.steps.size() > 2 * node->steps.size()) return *node;
  return *node->children.emplace_back(&nodes_.emplace_back(std::move(pruned)));
}

const pruned_formula& term_pruner::extract_step(int index) {
  const pruned_formula& whole = nodes_.front();
  if (whole.steps.size() < min_long_formula_steps) return whole;
  std::vector<int> replacements(index + 1, -1);
  replacements[index] = index;
  for (int k = index; k >= 0; --k) {
    for (const int operand : whole.steps[k].operands()) {
      if (replacements[k] >= 0 && operand >= 0) replacements[operand] = operand;
    }
  }
  return nodes_.emplace_back(apply_replacements(whole, replacements));
}

}  // namespace entrodraw::expression
