#include "family/table_training.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "family/fit/family_fit.hpp"
#include "family/table_audit.hpp"
#include "univariate/encoder/callable_source.hpp"
#include "univariate/encoder/formula_source.hpp"
#include "univariate/training.hpp"

namespace entrodraw::families {
namespace {

// A function of a parameter need not be a valid density, and then it is skipped.
void add_scan(scan_results& scans, univariate::density_source& f, domain range,
              std::vector<double> hints = {}) {
  options settings;
  settings.max_evaluations = 50'000;
  std::erase_if(hints, [=](double p) { return !(p > range.lower && p < range.upper); });
  settings.points = std::move(hints);
  try_call([&] { scans.push_back(univariate::train_encoder(f, range, settings)); });
}

scan_results scan_formula(const expression::formula& f, std::size_t axis, const point& p,
                          domain range) {
  scan_results scans;
  for (const auto& term : f.extract_parameter_terms(static_cast<int>(axis) + 1, p)) {
    univariate::formula_source source(term);
    add_scan(scans, source, range);
  }
  return scans;
}

// Scans f along a parameter through (base_x, base), with x fixed relative to its limits.
void add_line_scan(scan_results& scans, const family_definition& definition, std::size_t axis,
                   const table_violation& base, domain range) {
  const domain from = definition.get_limits(base.p.data());
  const auto evaluate = [&](const double* axis_values, std::size_t count, double* results) {
    std::vector<double> x(count, base.x);
    std::vector<parameter_values> p(count);
    for (std::size_t i = 0; i < count; ++i) {
      std::ranges::copy(base.p, p[i].begin());
      p[i][axis] = axis_values[i];
      const domain to = definition.get_limits(p[i].data());
      if (std::isfinite(from.upper - from.lower)) {
        x[i] = std::lerp(to.lower, to.upper, (base.x - from.lower) / (from.upper - from.lower));
      } else if (std::isfinite(from.lower) || std::isfinite(from.upper)) {
        x[i] += std::isfinite(from.lower) ? to.lower - from.lower : to.upper - from.upper;
      }
    }
    definition.evaluate_logs(x, p, results);
  };
  univariate::callable_source source(evaluate, /*is_logarithm=*/true);
  add_scan(scans, source, range, definition.parameters[axis].points);
}

scan_results scan_callable(const family_problem& problem, const family_definition& definition,
                           std::size_t axis, const point& base, domain range) {
  constexpr std::array probabilities{1e-12, 1e-4, 0.1, 0.3, 0.5, -0.3, -0.1, -1e-4, -1e-12};
  const slice base_slice = problem.train_slice(base, problem.get_limits(base));
  const domain extent = base_slice.get_extent();
  scan_results scans;
  for (const double u : probabilities) {
    const double x = base_slice.find_quantile(u, std::abs(u) / 100, extent, extent.lower).x;
    add_line_scan(scans, definition, axis, {x, base}, range);
  }
  return scans;
}

void set_limit(family_problem& problem, const family_definition& definition, std::size_t end) {
  std::optional<bound_bytecode>& code = problem.limit_code[end];
  if (definition.limits[end].is_number) code = bound_bytecode(definition.limits[end].value);
  if (const auto& formula = definition.limit_formulas[end]) code = compile_limit(*formula);
  problem.limits[end] = [&definition, end](const point& p) {
    return definition.get_limit(end, p.data());
  };
  if (code) problem.limits[end] = *code;
}

}  // namespace

trained_model train_table(const family_definition& definition, double tolerance, table_size size,
                          const options& settings, training_budget& budget) {
  constexpr std::size_t max_refit_count = 4;
  constexpr double small_budget_fraction = 0.3;          // The rest is for an envelope.
  constexpr std::array max_work_seconds{1.5, 7.0, inf};  // By size.
  std::vector<table_violation> violations;
  family_problem problem;
  problem.parameters = definition.parameters;
  problem.goal = {tolerance};
  problem.max_work_seconds = max_work_seconds[static_cast<std::size_t>(size)];
  if (size == table_size::small) problem.budget_fraction = small_budget_fraction;
  for (const std::size_t end : {0, 1}) set_limit(problem, definition, end);
  problem.stores_density = !definition.density_formula;
  problem.is_thread_safe = definition.density_formula || settings.thread_safe;
  problem.train = [&](const point& p, domain range, double slice_tolerance) {
    return definition.train_encoder(p.data(), range, slice_tolerance);
  };
  problem.scan = [&](std::size_t axis, const point& p, domain range) {
    scan_results scans = definition.density_formula
                             ? scan_formula(*definition.density_formula, axis, p, range)
                             : scan_callable(problem, definition, axis, p, range);
    for (const table_violation& base : violations)
      add_line_scan(scans, definition, axis, base, range);
    return scans;
  };
  while (true) {
    trained_model table = fit_family(problem, settings, budget);
    const std::optional<table_violation> violation =
        audit_table(table, definition, definition.has_callable() || size != table_size::small);
    if (!violation) return table;
    violations.push_back(*violation);
    problem.checks.push_back(violation->p);
    if (size == table_size::small || violations.size() > max_refit_count) {
      throw limit_exceeded(
          fmt::format("at {}: a table misses its tolerance near x = {:.6g}, where f has a jump or "
                      "a narrow peak",
                      format_point(problem.parameters, violation->p.data()), violation->x));
    }
  }
}

}  // namespace entrodraw::families
