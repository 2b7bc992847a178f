#include "codegen/source_text.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

namespace entrodraw::codegen {
namespace {

constexpr std::string_view license =
#include "embedded/LICENSE.inc"
    ;

// With its suffixes, a name must fit in Fortran's 63 characters.
constexpr std::size_t max_name_length = 40;

// Keywords of C and C++, and the names in the standard headers that a user might choose.
constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float"
    " for friend goto if inline int linux long main mutable namespace new noexcept not not_eq"
    " nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast std struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unix unsigned"
    " using virtual void volatile while xor xor_eq HUGE_VAL INFINITY MAXFLOAT NAN NULL signgam ";
constexpr std::string_view functions =
    " abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp"
    " exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod fpclassify frexp gamma hypot ilogb"
    " isfinite isinf isnan isnormal j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb"
    " lrint lround modf nan nearbyint nextafter pow remainder remquo rint round scalb scalbn"
    " signbit significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn rand random "
    "index memcpy strlen ";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_name_character(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; }

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

bool is_reserved(std::string_view name) {
  const bool has_type_suffix = name.ends_with('f') || name.ends_with('l');
  return is_listed(keywords, name) || is_listed(functions, name) || name.starts_with("M_") ||
         name.starts_with("entrodraw") || name.starts_with("edraw") ||
         (has_type_suffix && is_listed(functions, name.substr(0, name.size() - 1))) ||
         (name.ends_with("_t") && (name.starts_with("int") || name.starts_with("uint")));
}

bool is_safe_in_comment(char c, char previous) {
  const bool makes_token = (previous == '*' && c == '/') || (previous == '/' && c == '*') ||
                           (previous == '?' && c == '?');
  return c >= ' ' && c <= '~' && c != '\\' && c != '%' && !makes_token;
}

std::string escape_comment(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (is_safe_in_comment(c, result.empty() ? ' ' : result.back())) {
      result += c;
    } else {
      result += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return result;
}

}  // namespace

void check_function_name(std::string_view name) {
  if (name.empty() || name.size() > max_name_length || !is_letter(name[0]) ||
      !std::ranges::all_of(name, is_name_character)) {
    throw invalid_argument(fmt::format(
        "name must be 1 to {} letters, digits and underscores, starting with a letter, got '{}'",
        max_name_length, escape_comment(name.substr(0, 2 * max_name_length))));
  }
  if (is_reserved(name)) {
    throw invalid_argument(fmt::format(
        "the name '{0}' is a keyword or belongs to a library; choose another, such as draw_{0}",
        name));
  }
}

std::string format_heading(const source_heading& heading, std::string_view marker) {
  constexpr std::size_t width = 90;
  std::string lines;
  for (const std::string& comment : heading.comments) {
    const std::string text = escape_comment(comment);
    for (std::size_t start = 0; start < text.size(); start += width) {
      lines += fmt::format("{} {}\n", marker, text.substr(start, width));
    }
  }
  std::istringstream notice(fmt::format(
      "Written by entrodraw. Fast-math compiler options would change its results.\n\n{}", license));
  for (std::string line; std::getline(notice, line);) {
    lines += fmt::format("{}{}{}\n", marker, line.empty() ? "" : " ", line);
  }
  return lines;
}

std::string list_parameters(std::size_t count, std::string_view prefix) {
  std::vector<std::string> names;
  for (std::size_t j = 1; j <= count; ++j) names.push_back(fmt::format("{}p{}", prefix, j));
  return join_items(names);
}

std::string join_items(std::span<const std::string> items, std::size_t per_line,
                       std::string_view line_break) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += fmt::format(",{}", i % per_line == 0 ? line_break : " ");
    text += items[i];
  }
  return text;
}

}  // namespace entrodraw::codegen
