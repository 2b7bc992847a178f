#include "parse.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>

#include <entrodraw/error.hpp>
#include <entrodraw/formula.hpp>

#include "console.hpp"

namespace entrodraw::cli {
namespace {

[[noreturn]] void throw_invalid_value(std::string_view text, std::string_view option,
                                      std::string_view expected) {
  throw_usage_error("{} must be {}, got '{}'", option, expected, text);
}

template <class Number>
std::optional<Number> parse_literal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* const end = std::to_address(text.end());
  const auto [stop, status] = std::from_chars(std::to_address(text.begin()), end, value);
  return status == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// Those of --const, which every number on the command line may use.
std::vector<constant>& get_mutable_constants() {
  static std::vector<constant> constants;
  return constants;
}

}  // namespace

void define_constants(const std::vector<std::string>& assignments) {
  std::vector<constant>& constants = get_mutable_constants();
  constants.clear();
  for (const std::string& text : assignments) constants.push_back(parse_constant(text, "--const"));
}

const std::vector<constant>& get_constants() { return get_mutable_constants(); }

std::optional<double> try_parse_literal(std::string_view text) {
  const std::optional<double> value = parse_literal<double>(trim(text));
  return value && !std::isnan(*value) ? value : std::nullopt;
}

double parse_number(std::string_view text, std::string_view option) {
  if (const std::optional<double> value = try_parse_literal(text)) return *value;
  constexpr std::string_view expected = "a number or a constant formula, such as 1e-3, 2*pi or inf";
  double value = 0;
  try {
    value = evaluate_formula(std::string(trim(text)), get_constants());
  } catch (const error& failure) {
    throw_usage_error("{} must be {}, got '{}': {}", option, expected, trim(text), failure.what());
  }
  if (std::isnan(value)) throw_usage_error("{} is undefined: '{}' gives NaN", option, trim(text));
  return value;
}

std::uint64_t parse_count(std::string_view text, std::string_view option) {
  constexpr double max_exact_integer = 0x1p53;
  if (const auto count = parse_literal<std::uint64_t>(text)) return *count;
  const double value = parse_number(text, option);
  if (value > max_exact_integer)
    throw_invalid_value(text, option, "at most 2^53, or below 2^64 in plain digits");
  if (value < 0 || value != std::floor(value))
    throw_invalid_value(text, option, "a non-negative integer");
  return static_cast<std::uint64_t>(value);
}

std::vector<std::string> split_formulas(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  int open_conditionals = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
    if (c == '?' && depth == 0) ++open_conditionals;
    const bool is_scope = text.substr(i).starts_with("::") || text.substr(0, i + 1).ends_with("::");
    const bool is_outer = depth == 0 && !is_scope;
    if (is_outer && c == separator && open_conditionals == 0) {
      parts.emplace_back();
      continue;
    }
    if (is_outer && c == ':' && open_conditionals > 0) --open_conditionals;
    parts.back() += c;
  }
  return parts;
}

std::vector<double> parse_numbers(std::string_view text, std::string_view option) {
  std::vector<double> numbers;
  for (const std::string& part : split_formulas(text, ','))
    numbers.push_back(parse_number(part, option));
  return numbers;
}

domain parse_range(std::string_view text, std::string_view option) {
  const std::vector<std::string> limits = split_formulas(text, ':');
  if (limits.size() != 2) throw_invalid_value(text, option, "LOW:HIGH, such as 0:inf");
  return {parse_number(limits[0], option), parse_number(limits[1], option)};
}

assignment parse_assignment(std::string_view text, std::string_view option) {
  const std::size_t sign = text.find('=');
  if (sign == 0 || sign == std::string_view::npos) throw_invalid_value(text, option, "NAME=VALUE");
  return {std::string(trim(text.substr(0, sign))), std::string(trim(text.substr(sign + 1)))};
}

constant parse_constant(std::string_view text, std::string_view option) {
  const auto [name, value] = parse_assignment(text, option);
  return {name, parse_number(value, option)};
}

variable parse_variable(std::string_view text, std::string_view option) {
  const auto [name, value] = parse_assignment(text, option);
  const auto [lower, upper] = parse_range(value, option);
  return {name, lower, upper};
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::string to_lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1)
    parts.emplace_back(text.substr(start, text.find(separator, start) - start));
  return parts;
}

}  // namespace entrodraw::cli
