#include "family/model/definition.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "expression/plain_value.hpp"
#include "family/model/parameter_box.hpp"
#include "support/floating_point.hpp"
#include "univariate/encoder/callable_source.hpp"
#include "univariate/encoder/formula_source.hpp"
#include "univariate/encoder/region.hpp"
#include "univariate/model/validity_error.hpp"
#include "univariate/training.hpp"

namespace entrodraw::families {
namespace {

void check_arity(std::size_t arity, std::size_t parameter_count, std::string_view role) {
  if (arity == 0 || arity == parameter_count) return;
  throw invalid_argument(
      fmt::format("the callable for {} takes {} parameters, but the family has {}", role, arity,
                  parameter_count));
}

void check_range(const parameter& p) {
  constexpr double max_integer = 0x1p31 - 1;
  if (!has_valid_range(p)) {
    throw invalid_argument(
        fmt::format("the range of {} must be finite with lower < upper, got [{}, {}]", p.name,
                    p.lower, p.upper));
  }
  const auto is_valid_integer = [](double v) {
    return v == std::floor(v) && std::abs(v) <= max_integer;
  };
  if (p.is_integer && !(is_valid_integer(p.lower) && is_valid_integer(p.upper))) {
    throw invalid_argument(fmt::format("the range of {} must end at 32-bit integers, got [{}, {}]",
                                       p.name, p.lower, p.upper));
  }
  for (const double value : p.points) {
    if (value >= p.lower && value <= p.upper) continue;
    throw invalid_argument(fmt::format("the point {} of {} is outside its range [{}, {}]", value,
                                       p.name, p.lower, p.upper));
  }
}

}  // namespace

std::vector<std::string> list_variables(std::vector<std::string> names,
                                        std::span<const parameter> parameters) {
  for (const parameter& p : parameters) names.push_back(p.name);
  return names;
}

void check_parameters(std::span<const parameter> parameters) {
  constexpr std::ptrdiff_t max_real_count = 6;
  const auto real_count = std::ranges::count(parameters, false, &parameter::is_integer);
  if (parameters.empty() || parameters.size() > max_family_parameters ||
      real_count > max_real_count) {
    throw invalid_argument(fmt::format(
        "a family takes 1 to {} parameters, of which at most {} are real, got {} with {} real; fix "
        "some as constants, or apply a location or a scale to the draws instead",
        max_family_parameters, max_real_count, parameters.size(), real_count));
  }
  for (const parameter& p : parameters) {
    check_range(p);
    if (p.name == "x" || std::ranges::count(parameters, p.name, &parameter::name) > 1) {
      throw invalid_argument(fmt::format(
          "the parameter name '{}' is already in use; names must be unique and not x", p.name));
    }
  }
}

void check_values(std::span<const parameter> parameters, const double* p) {
  for (const parameter& range : parameters) {
    const double value = *p++;
    if (!(value >= range.lower && value <= range.upper)) {
      throw invalid_argument(fmt::format(
          "{} = {} is outside the trained range [{}, {}]; {}", range.name, value, range.lower,
          range.upper, std::isnan(value) ? "check how it was computed" : "train on a wider range"));
    }
    if (range.is_integer && value != std::floor(value)) {
      throw invalid_argument(fmt::format("{} must be an integer, got {}", range.name, value));
    }
  }
}

void throw_threshold(std::span<const parameter> parameters, const double* p) {
  throw invalid_argument(
      fmt::format("{} is at a threshold, where the integral is 0; check integral() before drawing",
                  format_point(parameters, p)));
}

expression::formula parse_limit(const std::string& text, std::vector<std::string> variables,
                                std::span<const constant> constants) try {
  return {text, std::move(variables), constants};
} catch (error& failure) {
  detail::add_context(failure, "in a limit of x");
  throw;
}

family_definition::family_definition(family_density f, const family_domain& range,
                                     std::vector<parameter> ranges, const options& settings)
    : parameters(std::move(ranges)),
      density(std::move(f)),
      limits{range.lower, range.upper},
      constants(settings.constants),
      points(settings.points) {
  check_parameters(parameters);
  for (const std::size_t end : {0, 1}) {
    check_arity(limits[end].parameters, parameters.size(), "a limit of x");
    if (std::isnan(limits[end].value)) throw invalid_argument("a limit of x is not a number");
    if (const std::string& text = limits[end].formula; text == "inf" || text == "-inf")
      limits[end] = text == "inf" ? inf : -inf;
    if (limits[end].is_number || limits[end].function) continue;
    limit_formulas[end] =
        parse_limit(limits[end].formula, list_variables({}, parameters), constants);
  }
  check_arity(density.parameters, parameters.size(), "f");
  if (density.function) return;
  const expression::formula parsed(density.formula,
                                   list_variables({settings.variable_name}, parameters), constants);
  density_formula = density.is_logarithm ? parsed.exponentiate() : parsed;
}

double family_definition::get_limit(std::size_t end, const double* p) const {
  if (const auto& formula = limit_formulas[end]) return evaluate_steps(formula->steps(), p).back();
  return limits[end].is_number ? limits[end].value : limits[end].function(p);
}

double family_definition::evaluate_log(double x, const double* p) const {
  if (density_formula) return families::evaluate_log(*density_formula, x, {p, parameters.size()});
  const double value = density.function(x, p);
  return density.is_logarithm ? value : std::log(value);
}

void family_definition::evaluate_logs(std::span<const double> x,
                                      std::span<const parameter_values> p, double* values) const {
  if (!density.batch_callable || x.empty()) {
    for (std::size_t i = 0; i < x.size(); ++i) values[i] = evaluate_log(x[i], p[i].data());
    return;
  }
  std::vector<double> rows;
  for (const parameter_values& row : p)
    rows.insert(rows.end(), row.data(), row.data() + parameters.size());
  density.batch_callable(x.data(), x.size(), rows.data(), parameters.size(), values);
  for (std::size_t i = 0; i < x.size() && !density.is_logarithm; ++i)
    values[i] = std::log(values[i]);
}

univariate::trained_model family_definition::train_encoder(const double* p, domain range,
                                                           double tolerance) const {
  options settings;
  settings.tolerance = tolerance;
  for (const double x : points) {
    // A limit that depends on the parameters may exclude a hint.
    if (!(x <= range.lower || x >= range.upper)) settings.points.push_back(x);
  }
  if (density_formula) {
    univariate::formula_source source(density_formula->bind_parameters({p, parameters.size()}));
    return univariate::train_encoder(source, range, settings);
  }
  const auto train = [&](auto evaluate) {
    univariate::callable_source source(evaluate, density.is_logarithm, search);
    return univariate::train_encoder(source, range, settings);
  };
  if (!density.batch_callable) return train([&](double x) { return density.function(x, p); });
  return train([&](const double* x, std::size_t count, double* values) {
    density.batch_callable(x, count, p, 0, values);
  });
}

std::optional<univariate::trained_model> family_definition::train_member(const double* p,
                                                                         double tolerance,
                                                                         domain cut) const try {
  const support::floating_point_guard guard;
  const domain ends = get_limits(p);
  if (std::isunordered(ends.lower, ends.upper)) return {};
  const domain range{std::max(ends.lower, cut.lower), std::min(ends.upper, cut.upper)};
  const double ulp = get_relative_ulp(range);
  if (!(ulp <= max_relative_ulp)) return {};
  return train_encoder(p, range, std::max(tolerance, 4 * ulp));
} catch (const univariate::zero_mass_error&) {
  return {};
} catch (error& failure) {
  detail::add_context(failure, "at " + format_point(parameters, p));
  throw;
}

double get_relative_ulp(domain range) {
  const double width = range.upper - range.lower;
  if (!(width > 0)) return inf;
  return width < inf ? univariate::get_double_spacing(range.upper) / width : 0;
}

double evaluate_log(const expression::formula& f, double x, std::span<const double> p) {
  constexpr double max_noise = 1e-10;  // Above it, f is evaluated again in higher precision.
  std::array<double, max_family_parameters + 1> variables{x};
  std::ranges::copy(p, variables.begin() + 1);
  const auto trap_guard = support::suspend_enabled_traps();
  if (const auto plain = expression::try_evaluate_plain(f, variables.data(), max_noise))
    return std::log(*plain);
  const support::floating_point_guard guard;
  univariate::formula_source source(f.bind_parameters(p));
  univariate::sample value{.x = x, .f = {}};
  source.evaluate({&value, 1}, false);
  if (!(value.noise < max_noise)) source.evaluate({&value, 1}, true);
  return value.f.is_zero() ? -inf : log(value.f);
}

}  // namespace entrodraw::families
