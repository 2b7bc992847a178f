#include "parameter_values.hpp"

#include <algorithm>
#include <utility>

#include "console.hpp"

namespace entrodraw::cli {

std::vector<std::string> format_parameters(const std::vector<parameter>& parameters) {
  std::vector<std::string> ranges = format_ranges({parameters.begin(), parameters.end()});
  for (std::size_t j = 0; j < ranges.size(); ++j) {
    if (parameters[j].is_integer) ranges[j] += integer_suffix;
  }
  return ranges;
}

parameter_values::parameter_values(std::vector<parameter> ranges,
                                   const std::vector<constant>& given)
    : parameters(std::move(ranges)), values(parameters.size()) {
  for (const auto& [name, value] : given) {
    const auto found = std::ranges::find(parameters, name, &parameter::name);
    if (found == parameters.end())
      throw_usage_error("the family has no parameter '{}'; see `entrodraw info`", name);
    if (std::exchange(values[found - parameters.begin()], value))
      throw_usage_error("--param gives two values for {}; keep one", name);
  }
}

std::optional<std::size_t> parameter_values::find_free_parameter() const {
  const auto found = std::ranges::find_if(values, [](const auto& value) { return !value; });
  if (found == values.end()) return {};
  return found - values.begin();
}

std::vector<double> parameter_values::get_point() const {
  std::vector<double> p(values.size());
  for (std::size_t j = 0; j < p.size(); ++j)
    p[j] = values[j] ? *values[j] : chart::interpolate_parameter(parameters[j], 0.5);
  return p;
}

std::vector<double> parameter_values::get_given_point() const {
  const std::optional<std::size_t> index = find_free_parameter();
  if (!index) return get_point();
  const parameter& range = parameters[*index];
  throw_usage_error("{0} requires a value from {1} to {2}, as in --param {0}={3:.3g}", range.name,
                    range.lower, range.upper, get_point()[*index]);
}

}  // namespace entrodraw::cli
