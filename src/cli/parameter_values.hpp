#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/plot.hpp>

namespace entrodraw::cli {

inline constexpr std::string_view integer_suffix = ":int";

/// NAME=LOW:HIGH for each parameter, with :int after that of an integer.
std::vector<std::string> format_parameters(const std::vector<parameter>& parameters);

/// The values that --param gives to some of a family's parameters.
struct parameter_values {
  parameter_values(std::vector<parameter> ranges, const std::vector<constant>& given);

  /// The index of the first parameter that has no value.
  std::optional<std::size_t> find_free_parameter() const;
  /// The values, with each free parameter at the midpoint of its axis.
  std::vector<double> get_point() const;
  /// Throws unless every parameter has a value.
  std::vector<double> get_given_point() const;

  std::vector<parameter> parameters;
  chart::fixed_parameters values;
};

}  // namespace entrodraw::cli
