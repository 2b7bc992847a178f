#include "family/envelope/scale_removal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace entrodraw::families {
namespace {

using expression::operation;

/// base^degree times a step.
struct homogeneous_step {
  int factor = -1;
  double degree = 0;
};

constexpr double no_degree = std::numeric_limits<double>::quiet_NaN();

int expand(formula_graph& graph, homogeneous_step step, int base) {
  if (step.degree == 0) return step.factor;
  return graph.make(operation::multiply, raise_base(graph, base, step.degree), step.factor);
}

// The degree of a result, or NaN if the powers of the base cannot be taken out of the operation.
double combine_degrees(operation op, double a, double b) {
  using enum operation;
  switch (op) {
    case negate:
    case abs: return a;
    case square: return a * 2;
    case sqrt: return a / 2;
    case multiply: return a + b;
    case divide: return a - b;
    case add:
    case subtract: return a == b ? a : no_degree;
    default: return no_degree;
  }
}

// The degree of `step` in x, if it is a power of x times a factor that is free of x.
double get_degree(const formula_graph& graph, int step) {
  if (!graph.depends_on_x(step)) return 0;
  const instruction s = graph.get_step(step);
  if (s.op == operation::variable) return 1;
  if (graph.depends_on_x(s.a) && graph.depends_on_x(s.b)) return no_degree;
  return combine_degrees(s.op, get_degree(graph, s.a), get_degree(graph, s.b));
}

homogeneous_step split_scale(formula_graph& graph, int step, scale_substitution scale) {
  std::vector<int> copies;
  std::vector<homogeneous_step> parts;
  std::vector<bool> is_x;
  int x = expand(graph, {graph.make_variable(0), scale.power}, scale.base);
  if (scale.max_x >= 0)
    x = graph.make(operation::select, graph.make_greater(x, scale.max_x), scale.max_x, x);
  const auto get_part = [&](int k) { return k < 0 ? homogeneous_step{} : parts[k]; };
  const auto expand_part = [&](int k) {
    return k >= 0 && is_x[k] ? x : expand(graph, get_part(k), scale.base);
  };
  for (const instruction& s : graph.extract_steps(step)) {
    copies.push_back(graph.copy_step(s, copies));
    is_x.push_back(copies.back() == graph.make_variable(0));
    const double degree = combine_degrees(s.op, get_part(s.a).degree, get_part(s.b).degree);
    if (copies.back() == scale.base) {
      parts.push_back({graph.make_constant(1), 1});
    } else if (s.op == operation::constant || s.op == operation::variable) {
      parts.push_back({copies.back(), graph.depends_on_x(copies.back()) ? scale.power : 0});
    } else if (scale.is_limit && (s.op == operation::add || s.op == operation::subtract)) {
      const double lowest = std::min(parts[s.a].degree, parts[s.b].degree);
      const auto divide_part = [&](int k) {
        if (lowest == 0) return expand_part(k);
        return expand(graph, {parts[k].factor, parts[k].degree - lowest}, scale.base);
      };
      const int first = divide_part(s.a);
      parts.push_back({graph.make(s.op, first, divide_part(s.b)), lowest});
    } else if (s.op == operation::power && graph.get_step(copies[s.b]).op == operation::constant) {
      parts.push_back({graph.make(s.op, parts[s.a].factor, copies[s.b]),
                       parts[s.a].degree * graph.get_step(copies[s.b]).value});
    } else if (std::isnan(degree)) {
      parts.push_back({graph.make(s.op, expand_part(s.a), expand_part(s.b), expand_part(s.c))});
    } else {
      parts.push_back({graph.make(s.op, get_part(s.a).factor, get_part(s.b).factor), degree});
    }
  }
  return parts.back();
}

}  // namespace

int raise_base(formula_graph& graph, int base, double degree) {
  if (degree == -1 || degree == -0.5)
    return graph.make(operation::divide, graph.make_constant(1), raise_base(graph, base, -degree));
  return graph.make(operation::power, base, graph.make_constant(degree));
}

std::vector<scale_substitution> find_scales(formula_graph& graph, int step) {
  std::vector<scale_substitution> scales;
  std::vector<int> copies;
  for (const instruction& s : graph.extract_steps(step)) {
    copies.push_back(graph.copy_step(s, copies));
    if (s.op != operation::multiply && s.op != operation::divide) continue;
    const double degree = get_degree(graph, copies.back());
    if (degree == 0 || std::isnan(degree)) continue;
    const int base = copies[graph.depends_on_x(copies[s.a]) ? s.b : s.a];
    const bool is_divisor = s.op == operation::divide && base == copies[s.b];
    const scale_substitution scale{base, (is_divisor ? 1 : -1) / degree};
    const expression::interval range = graph.get_bounds(base);
    if (graph.varies(base) && range.lower.is_positive() && range.upper.is_finite() &&
        std::ranges::count(scales, scale) == 0)
      scales.push_back(scale);
  }
  return scales;
}

int substitute_scale(formula_graph& graph, int step, scale_substitution scale) {
  return expand(graph, split_scale(graph, step, scale), scale.base);
}

int remove_scale(formula_graph& graph, int step, scale_substitution scale) {
  const instruction s = graph.get_step(step);
  const bool is_product = s.op == operation::multiply || s.op == operation::divide;
  if (is_product)
    return graph.make(s.op, remove_scale(graph, s.a, scale), remove_scale(graph, s.b, scale));
  if (s.op == operation::power && !graph.depends_on_x(s.b))
    return graph.make(s.op, remove_scale(graph, s.a, scale), s.b);
  return split_scale(graph, step, scale).factor;
}

}  // namespace entrodraw::families
