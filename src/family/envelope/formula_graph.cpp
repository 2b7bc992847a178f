#include "family/envelope/formula_graph.hpp"

#include <algorithm>
#include <cmath>

#include "expression/box_bounds.hpp"
#include "expression/identity.hpp"
#include "family/envelope/parameter_measure.hpp"

namespace entrodraw::families {
namespace {

using expression::operation;

bool is_sum(operation op) { return op == operation::add || op == operation::subtract; }

bool is_finite_value(double x) { return std::isfinite(x); }

}  // namespace

formula_graph::formula_graph(const envelope_problem& problem) {
  constexpr std::size_t sample_count = 16;
  box_.fill({-inf, inf});
  for (int k = 0; k < std::ssize(box_); ++k) variables_.push_back(make_variable(k));
  for (std::size_t j = 0; j < problem.parameters.size(); ++j) {
    box_[EDRAW_FIRST_PARAMETER + j] = {problem.parameters[j].lower, problem.parameters[j].upper};
  }
  for (std::size_t i = 0; i < sample_count; ++i) {
    const parameter_values p =
        get_sample_point(problem.parameters, get_root_cell(problem.parameters), i);
    std::ranges::copy(p, samples_.emplace_back().begin() + EDRAW_FIRST_PARAMETER);
  }
  for (const auto& [lower, upper] : problem.limits) {
    const std::array ends{copy_steps(lower, variables_), copy_steps(upper, variables_)};
    box_[limits.size()] = {get_bounds(ends[0]).lower, get_bounds(ends[1]).upper};
    limits.push_back(ends);
  }
  density = copy_steps(problem.density, variables_);
}

expression::interval formula_graph::get_bounds(int step) const {
  return expression::bound_formula(extract_steps(step), box_);
}

bool formula_graph::depends_on_x(int step) const {
  return step >= 0 && (get_dependencies(extract_steps(step)).back() & coordinate_mask) != 0;
}

std::vector<double> formula_graph::evaluate_at_samples(int step) const {
  const step_list steps = extract_steps(step);
  std::vector<double> values;
  values.reserve(samples_.size());
  for (const auto& inputs : samples_) values.push_back(evaluate_steps(steps, inputs.data()).back());
  return values;
}

// A constant counts if it rounds to 0, as pi - x does at a limit that is the double nearest to pi.
bool formula_graph::is_zero_everywhere(int step) const {
  const step_list steps = extract_steps(step);
  return is_identically_zero(steps) || (!varies(step) && evaluate_at_samples(step)[0] == 0);
}

int formula_graph::remove_constant_factors(int step) {
  const instruction s = get_step(step);
  if (s.op != operation::multiply && s.op != operation::divide) return step;
  const auto is_removable = [&](int k) {
    return !depends_on_x(k) && get_bounds(k).lower.is_positive() && get_bounds(k).upper.is_finite();
  };
  if (is_removable(s.b)) return remove_constant_factors(s.a);
  const int b = remove_constant_factors(s.b);
  if (!is_removable(s.a)) return make(s.op, remove_constant_factors(s.a), b);
  return s.op == operation::multiply ? b : make(s.op, make_constant(1), b);
}

int formula_graph::normalize_peaks(int step) {
  using enum operation;
  const instruction s = get_step(step);
  if (s.op == multiply) return make(multiply, normalize_peaks(s.a), normalize_peaks(s.b));
  if (s.op == divide) {
    const int numerator = normalize_peaks(s.a);
    const instruction d = get_step(s.b);
    const bool is_fermi = d.op == add && get_step(d.a).op == exp && is_constant(d.b, 1);
    if (d.op != expm1 && !is_fermi) return make(divide, numerator, s.b);
    // 1 / (exp(g) +- 1) = exp(-g) / (1 +- exp(-g)), whose divisor has no large factor if g >= 0.
    const int g = is_fermi ? get_step(d.a).a : d.a;
    const int decay = make(exp, make(negate, g));
    const int normalized = normalize_peaks(decay);
    if (normalized == decay || get_bounds(g).lower.is_negative())
      return make(divide, numerator, s.b);
    return make(divide, make(multiply, numerator, normalized),
                make(is_fermi ? add : subtract, make_constant(1), decay));
  }
  return s.op == exp ? normalize_exponential(step) : step;
}

int formula_graph::normalize_exponential(int step) {
  using enum operation;
  const instruction s = get_step(step);
  const auto [lower, upper] = limits[0];
  const auto may_be_below = [&](int a, int b) {
    return get_bounds(make(subtract, a, b)).lower.is_negative();
  };
  const std::vector<int> points = find_feature_points(s.a);
  if (points.size() > 1) return step;
  const bool is_at_lower = points.empty() || !may_be_below(lower, points[0]);
  int peak = is_at_lower ? lower : points[0];
  if (may_be_below(peak, lower)) peak = make(select, make_greater(peak, lower), peak, lower);
  if (!is_at_lower && may_be_below(upper, peak))
    peak = make(select, make_greater(peak, upper), upper, peak);
  const int offset = make(subtract, make_variable(0), peak);
  const shifted_step shifted = shift_step(s.a, peak, offset, /*needs_delta=*/true);
  if (shifted.delta < 0 || !get_bounds(peak).width().is_finite()) return step;
  if (!points.empty() && varies(points[0]) && peak != points[0]) {
    // A pole of the exponent is not a peak.
    const int at_point = shift_step(s.a, points[0], offset, /*needs_delta=*/true).at_origin;
    if (std::ranges::all_of(evaluate_at_samples(at_point), is_finite_value))
      return make(exp, shifted.delta);
  }
  // Elsewhere than at a maximum, the divisor would add a factor rather than remove one.
  const expression::extended_float log_range = get_bounds(shifted.at_origin).width();
  const int delta =
      shift_step(s.a, peak, is_at_lower ? make(abs, offset) : offset, /*needs_delta=*/true).delta;
  return log_range.is_finite() && !log_range.is_zero() && !get_bounds(delta).upper.is_positive()
             ? make(exp, shifted.delta)
             : step;
}

std::vector<int> formula_graph::expand_terms(int step) {
  const instruction s = get_step(step);
  if (s.op == operation::add) {
    const std::vector<int> points = find_feature_points(step);
    if (std::ranges::none_of(points, [&](int k) { return varies(k); })) return {step};
    std::vector<int> terms = expand_terms(s.a);
    std::ranges::copy(expand_terms(s.b), std::back_inserter(terms));
    return terms;
  }
  if (s.op != operation::multiply && s.op != operation::divide) return {step};
  std::vector<int> terms = expand_terms(s.a);
  int factor = s.b;
  if (terms.size() == 1 && s.op == operation::multiply) {
    terms = expand_terms(s.b);
    factor = s.a;
  }
  if (terms.size() == 1) return {step};
  for (int& term : terms) term = make(s.op, term, factor);
  return terms;
}

// Inverts each operation on the path to x, if there is only one path.
std::optional<int> formula_graph::solve_for_x(int step, int target) {
  using enum operation;
  const instruction s = get_step(step);
  if (s.op == variable) return target;
  const bool is_in_a = depends_on_x(s.a);
  if (is_in_a == depends_on_x(s.b)) return {};
  const int inner = is_in_a ? s.a : s.b;
  const int other = is_in_a ? s.b : s.a;
  const bool is_zero = is_constant(target, 0);
  switch (s.op) {
    case add: return solve_for_x(inner, make(subtract, target, other));
    case subtract:
      if (!is_in_a) return solve_for_x(inner, make(subtract, other, target));
      return solve_for_x(inner, is_zero ? other : make(add, target, other));
    case multiply: return solve_for_x(inner, make(divide, target, other));
    case divide:
      return solve_for_x(inner,
                         is_in_a ? make(multiply, target, other) : make(divide, other, target));
    case negate: return solve_for_x(inner, make(negate, target));
    case sqrt: return solve_for_x(inner, make(square, target));
    case log: return solve_for_x(inner, make(exp, target));
    case square:
      return solve_for_x(inner,
                         get_step(target).op == square ? get_step(target).a : make(sqrt, target));
    default: return {};
  }
}

std::vector<int> formula_graph::find_feature_points(int step) {
  const step_list steps = extract_steps(step);
  const std::vector<unsigned> masks = get_dependencies(steps);
  std::vector<bool> is_used(steps.size());  // By an operation other than a sum.
  for (const instruction& s : steps) {
    for (const int k : s.operands()) {
      if (k >= 0 && !is_sum(s.op)) is_used[k] = true;
    }
  }
  std::vector<int> copies;
  std::vector<int> points;
  for (std::size_t k = 0; k < steps.size(); ++k) {
    copies.push_back(copy_step(steps[k], copies));
    const bool is_x = steps[k].op == operation::variable;
    if (!(is_x || is_sum(steps[k].op)) || !is_used[k] || (masks[k] & 1U) == 0) continue;
    const std::optional<int> root = solve_for_x(copies.back(), make_constant(0));
    if (!root) continue;
    const expression::interval range = get_bounds(*root);
    const auto is_same = [&](int other) {
      return is_identically_zero(extract_steps(make(operation::subtract, *root, other)));
    };
    if (!(range.upper < box_[0].lower) && !(range.lower > box_[0].upper) &&
        std::ranges::all_of(evaluate_at_samples(*root), is_finite_value) &&
        std::ranges::none_of(points, is_same)) {
      points.push_back(*root);
    }
  }
  return points;
}

int formula_graph::make_delta(operation op, shifted_step result, shifted_step a, shifted_step b) {
  using enum operation;
  const int zero = make_constant(0);
  const auto sum = [&](int p, int q) {
    return p == zero || q == zero ? p + q - zero : make(add, p, q);
  };
  const auto product = [&](int p, int q) {
    return p == zero || q == zero ? zero : make(multiply, p, q);
  };
  if (a.delta < 0 || b.delta < 0) return -1;
  switch (op) {
    case add: return sum(a.delta, b.delta);
    case subtract:
      return a.delta == zero ? make(negate, b.delta) : make(subtract, a.delta, b.delta);
    case multiply: return sum(product(a.delta, b.value), product(a.at_origin, b.delta));
    case divide:
      return make(divide, make(subtract, a.delta, product(result.at_origin, b.delta)), b.value);
    case negate: return make(negate, a.delta);
    case square:
      return a.at_origin == zero ? make(square, a.delta)
                                 : product(a.delta, make(add, a.value, a.at_origin));
    case cosh:
      if (a.at_origin != zero) return -1;
      return product(make_constant(2),
                     make(square, make(sinh, product(make_constant(0.5), a.delta))));
    case sqrt: return make(divide, a.delta, make(add, result.value, result.at_origin));
    case log: return make(log1p, make(divide, a.delta, a.at_origin));
    case exp: return product(result.at_origin, make(expm1, a.delta));
    default: return -1;
  }
}

auto formula_graph::shift_step(int step, int origin, int offset, bool needs_delta) -> shifted_step {
  const step_list steps = extract_steps(step);
  const std::vector<unsigned> masks = get_dependencies(steps);
  const int zero = make_constant(0);
  std::vector<int> values;
  std::vector<int> at_origin;
  std::vector<int> deltas;
  const auto get_operand = [&](int k) {
    return k < 0 ? shifted_step{zero, zero, zero}
                 : shifted_step{values[k], at_origin[k], deltas[k]};
  };
  for (std::size_t k = 0; k < steps.size(); ++k) {
    const instruction& s = steps[k];
    shifted_step next{copy_step(s, values), copy_step(s, at_origin), zero};
    if (s.op == operation::variable && s.value == 0) {
      next = {origin == zero ? offset : make(operation::add, origin, offset), origin, offset};
    } else if ((masks[k] & 1U) != 0 && (origin != zero || needs_delta)) {
      next.delta = make_delta(s.op, next, get_operand(s.a), get_operand(s.b));
      const bool may_cancel = is_sum(s.op) && next.delta >= 0;
      if (may_cancel && is_zero_everywhere(next.at_origin)) next = {next.delta, zero, next.delta};
    }
    values.push_back(next.value);
    at_origin.push_back(next.at_origin);
    deltas.push_back(next.delta);
  }
  return get_operand(static_cast<int>(steps.size()) - 1);
}

}  // namespace entrodraw::families
