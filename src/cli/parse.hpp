#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/options.hpp>

// Parsers for option values. Invalid `text` throws a `usage_error` that names `option`.

namespace entrodraw::cli {

/// Sets the constants from the NAME=VALUE of each --const. A value may use the earlier ones.
void define_constants(const std::vector<std::string>& assignments);
const std::vector<constant>& get_constants();

/// A decimal number or inf.
std::optional<double> try_parse_literal(std::string_view text);
/// A formula in the constants, as is every number and count below.
double parse_number(std::string_view text, std::string_view option);
std::uint64_t parse_count(std::string_view text, std::string_view option);
/// 1,2,3
std::vector<double> parse_numbers(std::string_view text, std::string_view option);
/// LOW:HIGH
domain parse_range(std::string_view text, std::string_view option);

struct assignment {
  std::string name;
  std::string value;
};
/// NAME=VALUE
assignment parse_assignment(std::string_view text, std::string_view option);
/// NAME=NUMBER
constant parse_constant(std::string_view text, std::string_view option);
/// NAME=LOW:HIGH
variable parse_variable(std::string_view text, std::string_view option);

/// Splits at each `separator` that is not part of a formula: in brackets, in :: or in a ? b : c.
std::vector<std::string> split_formulas(std::string_view text, char separator);

std::string_view trim(std::string_view text);
std::string to_lowercase(std::string text);
std::vector<std::string> split(std::string_view text, char separator);

}  // namespace entrodraw::cli
