#include "discrete/family_source.hpp"

#include <numeric>

#include <entrodraw/error.hpp>

#include "expression/step_builder.hpp"
#include "family/model/parameter_box.hpp"

namespace entrodraw::integers {
namespace {

options rename_variable(options settings, const std::string& name) {
  settings.variable_name = name;
  return settings;
}

/// Adds the subexpressions in the parameters alone at whose zeros `f` may have a feature. Its first
/// `first_parameter` variables are not parameters.
void add_feature_terms(const expression::formula& f, int first_parameter,
                       std::vector<step_list>& terms) {
  const auto steps = f.steps();
  const std::vector<unsigned> masks = get_dependencies(steps);
  for (const expression::instruction& step : steps) {
    const int operand = get_feature_operand(step);
    if (operand < 0 || masks[operand] == 0 || (first_parameter == 1 && (masks[operand] & 1U) != 0))
      continue;
    expression::step_builder builder;
    std::vector<int> variables(f.variables().size());
    for (int k = 0; int& variable : variables)
      variable = builder.make_variable(std::max(k++ - first_parameter, 0));
    terms.push_back(builder.extract_steps(builder.copy_steps(steps.first(operand + 1), variables)));
  }
}

}  // namespace

family_source::family_source(const family_density& f, const family_domain& range,
                             const std::vector<parameter>& parameters, const options& settings,
                             double error_limit)
    : variable_name(select_variable_name(f.formula, parameters, settings)),
      definition(f, range, parameters, rename_variable(settings, variable_name)),
      function(f, definition.density_formula, parameters.size()),
      tolerance(error_limit) {
  if (definition.density_formula) add_feature_terms(*definition.density_formula, 1, feature_terms_);
  for (const auto& formula : definition.limit_formulas) {
    if (formula) add_feature_terms(*formula, 0, feature_terms_);
  }
}

domain family_source::get_limits(const double* p) const {
  const auto get_limit = [&](std::size_t end) {
    const auto& formula = definition.limit_formulas[end];
    return formula ? evaluate_result(formula->steps(), p) : definition.get_limit(end, p);
  };
  return {get_limit(0), get_limit(1)};
}

mass_profile family_source::sum_member(const double* p, families::training_budget* budget,
                                       double min_tolerance) const try {
  const double goal = std::max(tolerance, min_tolerance);
  summation_settings settings{.tolerance = goal / 2,
                              .tail_tolerance = goal / 8,
                              .dense_radius = function.is_formula() ? 0 : 128,
                              .probes_per_octave = 4,
                              .max_block_probability = inf,
                              .points = definition.points,
                              .budget = budget};
  mass_profile profile = sum_masses(function, p, get_limits(p), settings);
  if (!profile.empty() || function.is_formula()) return profile;
  // A callable may underflow away from its peak.
  settings.dense_radius = 4096;
  settings.probes_per_octave = 256;
  return sum_masses(function, p, get_limits(p), settings);
} catch (error& failure) {
  detail::add_context(failure, "at " + families::format_point(definition.parameters, p));
  throw;
}

std::vector<double> family_source::find_feature_points(parameter_values p, std::size_t axis,
                                                       std::span<const double> samples) const {
  std::vector<double> points;
  for (const step_list& term : feature_terms_) {
    const auto is_positive = [&](double x) {
      p[axis] = x;
      return evaluate_result(term, p.data()) > 0;
    };
    for (std::size_t i = 0; i + 1 < samples.size(); ++i) {
      double left = samples[i];
      double right = samples[i + 1];
      const bool starts_positive = is_positive(left);
      if (starts_positive == is_positive(right)) continue;
      for (double x = std::midpoint(left, right); x > left && x < right;
           x = std::midpoint(left, right)) {
        (is_positive(x) == starts_positive ? left : right) = x;
      }
      points.insert(points.end(), {left, right});
    }
  }
  for (const double x : definition.parameters[axis].points) {
    if (x > samples.front() && x < samples.back()) points.push_back(x);
  }
  return points;
}

}  // namespace entrodraw::integers
