#include "family/envelope/decomposition.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "family/envelope/formula_graph.hpp"
#include "family/envelope/scale_removal.hpp"

namespace entrodraw::families {
namespace {

using expression::operation;

/// The analysis of a formula takes a time that is quadratic in its length. It also follows each
/// path through sums, products and powers, whose count can be exponential with named
/// subexpressions.
bool can_analyze(const envelope_problem& problem) {
  using enum operation;
  constexpr std::size_t max_steps = 1000;
  constexpr double max_paths = 4000;
  if (problem.density.size() > max_steps) return false;
  std::vector<double> path_counts;
  for (const instruction& step : problem.density) {
    const bool is_followed =
        step.op == add || step.op == multiply || step.op == divide || step.op == power;
    path_counts.push_back(is_followed ? path_counts[step.a] + path_counts[step.b] : 1);
  }
  return std::ranges::max(path_counts) <= max_paths;
}

step_list make_variable_steps(int index) {
  return {{.op = operation::variable, .value = static_cast<double>(index), .varies = true}};
}

domain to_domain(expression::interval lower, expression::interval upper) {
  return {static_cast<double>(lower.lower), static_cast<double>(upper.upper)};
}

int make_greater_equal(formula_graph& graph, int a, int b) {
  return graph.make(operation::is_not_negative, graph.make(operation::subtract, a, b));
}

// Multiplies `condition` by the indicator of a limit of variable k, unless bins can end at it.
int apply_limit(formula_graph& graph, int condition, int k, int end, bool is_shifted) {
  const int x = graph.make_variable(k);
  const int limit = graph.limits[k][end];
  if (!graph.varies(limit) && !(is_shifted && graph.get_bounds(limit).lower.is_finite()))
    return condition;
  return graph.make_and(condition, end == 0 ? make_greater_equal(graph, x, limit)
                                            : make_greater_equal(graph, limit, x));
}

int apply_limits(formula_graph& graph, int condition, int k, bool is_shifted) {
  return apply_limit(graph, apply_limit(graph, condition, k, 0, is_shifted), k, 1, is_shifted);
}

component_steps make_component(formula_graph& graph, int condition, int weight, int origin,
                               int scale, domain range) {
  const int t = graph.make_variable(0);
  const int offset = graph.is_constant(scale, 1) ? t : graph.make(operation::multiply, scale, t);
  return {graph.extract_steps(origin),
          graph.extract_steps(scale),
          graph.extract_steps(graph.shift_origin(condition, origin, offset)),
          graph.extract_steps(graph.shift_origin(weight, origin, offset)),
          {range}};
}

// The part of `term` that is nearer to points[own] than to the other points.
component_steps make_feature_component(formula_graph& graph, int term, std::span<const int> points,
                                       std::size_t own) {
  using enum operation;
  const int origin = points[own];
  const int x = graph.make_variable(0);
  int condition = graph.make_constant(1);
  for (std::size_t other = 0; other < points.size(); ++other) {
    if (other == own) continue;
    const int gap = graph.make(subtract, points[other], origin);
    const int half_gap = graph.make(multiply, graph.make_constant(0.5), gap);
    const int margin =
        graph.make(multiply, gap, graph.make(subtract, half_gap, graph.make(subtract, x, origin)));
    condition =
        graph.make_and(condition, graph.make(own < other ? is_not_negative : is_positive, margin));
  }
  const auto [lower, upper] = graph.limits[0];
  const domain range = to_domain(graph.get_bounds(graph.make(subtract, lower, origin)),
                                 graph.get_bounds(graph.make(subtract, upper, origin)));
  return make_component(graph, apply_limits(graph, condition, 0, !graph.is_constant(origin, 0)),
                        term, origin, graph.make_constant(1), range);
}

component_steps make_scaled_component(formula_graph& graph, int density, int origin,
                                      scale_substitution scale) {
  using enum operation;
  const int t = graph.make_variable(0);
  const int unit = raise_base(graph, scale.base, scale.power);
  // A limit that is NaN marks a threshold.
  int condition = scale.is_limit ? graph.make(is_positive, unit) : graph.make_constant(1);
  std::array<expression::interval, 2> ends;
  for (const int end : {0, 1}) {
    const int limit = graph.limits[0][end];
    const bool is_at_origin = limit == origin;
    if (is_at_origin || (limit == unit && graph.is_constant(origin, 0))) {  // A bin can end there.
      ends[end] = graph.get_bounds(graph.make_constant(is_at_origin ? 0 : 1));
      continue;
    }
    ends[end] = graph.get_bounds(graph.make(divide, graph.make(subtract, limit, origin), unit));
    condition = apply_limit(graph, condition, 0, end, /*is_shifted=*/true);
  }
  condition = substitute_scale(graph, graph.shift_origin(condition, origin, t), scale);
  const int upper = graph.limits[0][1];
  if (scale.is_limit && upper != unit && graph.get_bounds(upper).upper.is_finite())
    scale.max_x = upper;
  return {graph.extract_steps(origin),
          graph.extract_steps(unit),
          graph.extract_steps(condition),
          graph.extract_steps(remove_scale(graph, graph.shift_origin(density, origin, t), scale)),
          {to_domain(ends[0], ends[1])}};
}

/// The feature points that each term uses.
using point_selection = std::vector<std::vector<int>>;

std::optional<decomposition> decompose_terms(formula_graph& graph, std::span<const int> terms,
                                             point_selection selection) {
  if (std::ranges::all_of(selection, [](const auto& points) { return points.empty(); })) return {};
  decomposition result;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    std::vector<int>& points = selection[i];
    if (points.empty()) points.push_back(graph.make_constant(0));
    if (result.components.size() + points.size() > max_component_count) return {};
    for (std::size_t own = 0; own < points.size(); ++own) {
      result.components.push_back(make_feature_component(graph, terms[i], points, own));
    }
  }
  return result;
}

}  // namespace

step_list renumber_variables(const expression::formula& f, std::size_t variable_count) {
  step_list steps(f.steps().begin(), f.steps().end());
  const auto count = static_cast<double>(variable_count);
  for (instruction& step : steps) {
    if (step.op == operation::variable && step.value >= count) {
      step.value += double{EDRAW_FIRST_PARAMETER} - count;
    }
  }
  return steps;
}

envelope_problem envelope_problem::from_definition(const family_definition& definition) {
  envelope_problem problem{definition.parameters, make_variable_steps(0), {{}}};
  if (const auto& f = definition.density_formula; f && !definition.has_callable()) {
    problem.density = renumber_variables(*f, 1);
  }
  for (const int end : {0, 1}) {
    step_list& steps = problem.limits[0][end];
    if (const auto& formula = definition.limit_formulas[end]) {
      steps = renumber_variables(*formula, 0);
    } else if (definition.limits[end].is_number) {
      steps = {{.value = definition.limits[end].value}};
    } else {
      steps = make_variable_steps(lower_callable + end);
    }
  }
  return problem;
}

bool component_steps::operator==(const component_steps& other) const {
  const auto get_fields = [](const instruction& s) {
    return std::tuple(s.op, s.a, s.b, s.c, s.value);
  };
  const auto is_same = [&](step_list component_steps::* steps) {
    return std::ranges::equal(this->*steps, other.*steps, {}, get_fields, get_fields);
  };
  const auto get_ends = [](domain range) { return std::pair(range.lower, range.upper); };
  return is_same(&component_steps::origin) && is_same(&component_steps::scale) &&
         is_same(&component_steps::condition) && is_same(&component_steps::weight) &&
         std::ranges::equal(ranges, other.ranges, {}, get_ends, get_ends) && group == other.group;
}

bool decomposition::has_moving_origin() const {
  return std::ranges::any_of(components, [](const component_steps& part) {
    return part.origin.back().varies || part.scale.back().varies;
  });
}

void decomposition::add_group(const decomposition& other) {
  if (components.size() + other.components.size() > max_component_count) return;
  const std::size_t group = count_groups();
  for (const component_steps& part : other.components) components.emplace_back(part).group = group;
}

decomposition decompose_absolute(const envelope_problem& problem) {
  formula_graph graph(problem);
  int weight = graph.density;
  if (can_analyze(problem)) weight = graph.remove_constant_factors(weight);
  if (can_analyze(problem) && graph.limits.size() == 1) weight = graph.normalize_peaks(weight);
  int condition = graph.make_constant(1);
  std::array<domain, EDRAW_MAX_VARIABLES> ranges{};
  for (int k = static_cast<int>(graph.limits.size()); k-- > 0;) {
    condition = apply_limits(graph, condition, k, false);
    ranges[k] =
        to_domain(graph.get_bounds(graph.limits[k][0]), graph.get_bounds(graph.limits[k][1]));
  }
  return {graph.limits.size(),
          {{{{.value = 0}},
            {{.value = 1}},
            graph.extract_steps(condition),
            graph.extract_steps(weight),
            ranges}}};
}

decomposition decompose_relative(const envelope_problem& problem) {
  using enum operation;
  formula_graph graph(problem);
  const auto is_infinite = [&](int k) {
    return !graph.varies(k) && !graph.get_bounds(k).lower.is_finite();
  };
  const auto [lower, upper] = graph.limits[0];
  if ((is_infinite(lower) && is_infinite(upper)) || !can_analyze(problem)) {
    return decompose_absolute(problem);
  }
  const int weight = graph.normalize_peaks(graph.remove_constant_factors(graph.density));
  int scale = graph.make_constant(1);
  int condition = scale;
  const int span = graph.make(subtract, upper, lower);
  domain range{0, inf};
  if (!is_infinite(lower) && !is_infinite(upper)) {
    range.upper =
        graph.varies(span) ? 0.5 : evaluate_steps(graph.extract_steps(span), nullptr).back() / 2;
    if (graph.varies(span)) scale = span;
    condition = graph.make(is_positive, span);
  }
  decomposition result;
  if (graph.is_constant(lower, 0) && scale == span && graph.get_bounds(span).lower.is_positive()) {
    // The span is also a scale of x, whose powers can be removed.
    const int one = graph.make_constant(1);
    const int unit_weight = remove_scale(graph, weight, {span, 1});
    result.components = {
        make_component(graph, one, unit_weight, lower, one, range),
        make_component(graph, one, unit_weight, one, graph.make(negate, one), range)};
    result.components[0].scale = result.components[1].origin = graph.extract_steps(span);
    result.components[1].scale = graph.extract_steps(graph.make(negate, span));
    return result;
  }
  if (!is_infinite(lower))
    result.components.push_back(make_component(graph, condition, weight, lower, scale, range));
  if (!is_infinite(upper)) {
    result.components.push_back(
        make_component(graph, condition, weight, upper, graph.make(negate, scale), range));
  }
  return result;
}

std::vector<decomposition> decompose_by_scales(const envelope_problem& problem) {
  constexpr std::size_t max_scale_count = 2;
  if (!can_analyze(problem)) return {};
  formula_graph graph(problem);
  const int density = graph.normalize_peaks(graph.remove_constant_factors(graph.density));
  std::vector<int> points = graph.find_feature_points(density);
  std::erase_if(points, [&](int k) { return !graph.varies(k); });
  const int origin = points.size() == 1 ? points[0] : graph.make_constant(0);
  std::vector<scale_substitution> scales =
      find_scales(graph, graph.shift_origin(density, origin, graph.make_variable(0)));
  scales.resize(std::min(scales.size(), max_scale_count));
  std::vector<decomposition> results;
  results.reserve(scales.size());
  for (const scale_substitution scale : scales)
    results.push_back({1, {make_scaled_component(graph, density, origin, scale)}});
  return results;
}

std::vector<decomposition> decompose_by_limits(const envelope_problem& problem) {
  if (!can_analyze(problem)) return {};
  formula_graph graph(problem);
  const int density = graph.normalize_peaks(graph.remove_constant_factors(graph.density));
  std::vector<decomposition> results;
  for (const int limit : graph.limits[0]) {
    const expression::interval range = graph.get_bounds(limit);
    if (graph.varies(limit) && range.lower.is_positive() && range.upper.is_finite()) {
      results.push_back({1,
                         {make_scaled_component(graph, density, graph.make_constant(0),
                                                {limit, 1, /*is_limit=*/true})}});
    }
  }
  return results;
}

std::vector<decomposition> decompose_by_features(const envelope_problem& problem) {
  constexpr std::size_t max_single_count = 3;
  if (!can_analyze(problem)) return {};
  formula_graph graph(problem);
  const int density = graph.remove_constant_factors(graph.density);
  std::vector<int> terms = graph.expand_terms(density);
  const auto may_be_negative = [&](int k) { return graph.get_bounds(k).lower.is_negative(); };
  if (terms.size() == 1 || terms.size() > max_component_count ||
      std::ranges::any_of(terms, may_be_negative)) {
    terms = {graph.normalize_peaks(density)};
  }
  std::vector<point_selection> selections(2 + max_single_count);
  for (const int term : terms) {
    std::vector<int> points = graph.find_feature_points(term);
    selections[1].push_back(points);
    std::erase_if(points, [&](int k) { return !graph.varies(k); });
    selections[0].push_back(points);
    for (std::size_t k = 0; k < max_single_count; ++k) {
      selections[2 + k].push_back(points.empty() ? points : std::vector{points[k % points.size()]});
    }
  }
  std::vector<decomposition> results;
  for (auto selection = selections.begin(); selection != selections.end(); ++selection) {
    if (std::find(selections.begin(), selection, *selection) != selection) continue;
    if (auto parts = decompose_terms(graph, terms, *selection))
      results.push_back(std::move(*parts));
  }
  return results;
}

}  // namespace entrodraw::families
