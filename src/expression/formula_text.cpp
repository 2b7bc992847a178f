#include "expression/formula_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <utility>

#include <fmt/format.h>

namespace entrodraw::expression {
namespace {

constexpr std::size_t max_length = 19'000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_start(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_name_character(char c) { return is_name_start(c) || is_digit(c); }
bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_utf8_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// Removes the first character of `text`, and returns it. Invalid UTF-8 gives U+FFFD.
char32_t pop_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  char32_t code = lead & (0x7FU >> length);
  std::size_t end = 1;
  for (; end < std::min(length, text.size()) && is_utf8_continuation(text[end]); ++end)
    code = code << 6U | (static_cast<unsigned char>(text[end]) & 0x3FU);
  text.remove_prefix(end);
  return length == 0 || (end == length && code >= 0x80) ? code : U'\uFFFD';
}

constexpr std::u32string_view superscripts = U"⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻";

// A character that has no ASCII spelling becomes one that starts no token.
std::string spell_in_ascii(char32_t code) {
  constexpr auto spellings = std::to_array<std::pair<std::u32string_view, std::string_view>>({
      {U"\t\r\n\u00A0\u2002\u2003\u2004\u2005\u2006\u2009\u200A\u202F\u205F", " "},
      {U"\u00AD\u200B\u2061\uFEFF", ""},
      {U"−–—‐‑‒", "-"},
      {U"×·⋅∗∙\u2062", "*"},
      {U"÷∕⁄", "/"},
      {U"ˆ", "^"},
      {U"≤⩽", "<="},
      {U"≥⩾", ">="},
      {U"≠", "!="},
      {U"π𝜋", " pi "},
      {U"∞", " inf "},
      {U"√", " sqrt "},
      {U"µ", "mu"},
      {U"ϕ", "phi"},
      {U"ϵ", "epsilon"},
      {U"ϑ", "theta"},
      {U"ℎ", "h"},
      {U"ﬁ", "fi"},
      {U"ﬂ", "fl"},
  });
  constexpr auto greek_names = std::to_array<std::string_view>(
      {"alpha", "beta",   "gamma",   "delta", "epsilon", "zeta",    "eta",  "theta", "iota",
       "kappa", "lambda", "mu",      "nu",    "xi",      "omicron", "pi",   "rho",   "sigma",
       "sigma", "tau",    "upsilon", "phi",   "chi",     "psi",     "omega"});
  for (const auto& [characters, spelling] : spellings) {
    if (characters.find(code) != std::u32string_view::npos) return std::string(spelling);
  }
  if (const std::size_t k = superscripts.find(code); k < superscripts.size())
    return {"0123456789+-"[k]};
  const auto shift = [=](char32_t first, char base) {
    return std::string{static_cast<char>(base + (code - first))};
  };
  if (code >= U'₀' && code <= U'₉') return shift(U'₀', '0');
  if (code >= U'𝐴' && code <= U'𝑍') return shift(U'𝐴', 'A');
  if (code >= U'𝑎' && code <= U'𝑧') return shift(U'𝑎', 'a');
  if (code >= U'𝛼' && code <= U'𝜔') return std::string(greek_names[code - U'𝛼']);
  if (code >= U'α' && code <= U'ω') return std::string(greek_names[code - U'α']);
  if (code < U'Α' || code > U'Ω') return "#";
  std::string name(greek_names[code - U'Α']);
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name;
}

// Appends to `offsets` the offset in `text` of each character of the result, and of its end.
std::string convert_to_ascii(std::string_view text, std::vector<std::size_t>& offsets) {
  std::string ascii;
  bool is_in_superscript = false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    const char32_t code = pop_code_point(rest);
    const bool is_plain = code >= ' ' && code <= '~';
    const bool is_superscript = !is_plain && superscripts.find(code) < superscripts.size();
    if (std::exchange(is_in_superscript, is_superscript) != is_superscript)
      ascii += is_superscript ? "^(" : ")";
    if (is_plain) {
      ascii += static_cast<char>(code);
    } else {
      ascii += spell_in_ascii(code);
    }
    offsets.resize(ascii.size(), offset);
  }
  if (is_in_superscript) ascii += ')';
  offsets.resize(ascii.size() + 1, text.size());
  return ascii;
}

// `text` is null-terminated, here and below.
std::size_t measure_name(const char* text) {
  std::size_t end = 0;
  while (true) {
    while (is_name_character(text[end])) ++end;
    const std::size_t separator =
        text[end] == ':' && text[end + 1] == ':' ? 2 : std::size_t{text[end] == '.'};
    if (separator == 0 || !is_name_start(text[end + separator])) return end;
    end += separator;
  }
}

// The exponent may follow e, Fortran's d, or Mathematica's *^. The range 0..2 has two numbers.
std::size_t measure_number(const char* text) {
  std::size_t end = 0;
  while (is_digit(text[end])) ++end;
  if (text[end] == '.' && text[end + 1] != '.') ++end;
  while (is_digit(text[end])) ++end;
  const std::size_t marker =
      text[end] == '*' && text[end + 1] == '^' ? 2 : std::size_t{is_one_of(text[end], "eEdD")};
  std::size_t digit = end + marker;
  if (is_one_of(text[digit], "+-")) ++digit;
  if (marker == 0 || !is_digit(text[digit])) return end;
  while (is_digit(text[digit])) ++digit;
  return digit;
}

}  // namespace

formula_text::formula_text(std::string_view text) : text_(text) {
  if (text.size() > max_length) {
    throw limit_exceeded(
        fmt::format("the formula has {} characters and the limit is {}; pass a callable",
                    text.size(), max_length));
  }
  ascii_ = convert_to_ascii(text, offsets_);
  for (std::size_t start = 0; (start = ascii_.find_first_not_of(' ', start)) < ascii_.size();)
    start += tokens_.emplace_back(read_token(start)).text.size();
  if (tokens_.empty()) throw invalid_argument("the formula is empty");
  tokens_.push_back({token_kind::end, std::string_view(ascii_).substr(ascii_.size())});
}

token formula_text::read_token(std::size_t start) const {
  constexpr auto digraphs =
      std::to_array<std::string_view>({"**", "<=", ">=", "==", "!=", "&&", "||", "..", "//", "++"});
  const char* const first = &ascii_[start];
  if (is_name_start(*first)) return {token_kind::name, {first, measure_name(first)}};
  if (is_digit(*first) || (*first == '.' && is_digit(first[1])))
    return {token_kind::number, {first, measure_number(first)}};
  const bool is_digraph = std::ranges::count(digraphs, std::string_view(first, 2)) > 0;
  const token symbol{token_kind::symbol, {first, is_digraph ? 2U : 1U}};
  if (is_digraph || is_one_of(*first, "+-*/^()[]<>=!&|?:,;%")) return symbol;
  throw_at(symbol, is_one_of(*first, "{}\\") ? "invalid character; write (a)/(b) for \\frac{a}{b}, "
                                               "x^(a) for x^{a}, and a ? b : c for Piecewise"
                                             : "invalid character");
}

std::string formula_text::format_error(const token& location, std::string_view problem) const {
  constexpr std::size_t context_length = 30;
  const std::size_t position = offsets_[location.text.data() - ascii_.data()];
  std::size_t first = position - std::min(position, context_length);
  std::size_t last = std::min(text_.size(), position + context_length);
  while (first > 0 && is_utf8_continuation(text_[first])) --first;
  while (last < text_.size() && is_utf8_continuation(text_[last])) ++last;
  std::string excerpt =
      fmt::format("{}{} >>> {}{}", first > 0 ? "..." : "", text_.substr(first, position - first),
                  text_.substr(position, last - position), last < text_.size() ? "..." : "");
  std::ranges::replace_if(excerpt, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  const auto column =
      position + 1 - std::ranges::count_if(text_.substr(0, position), is_utf8_continuation);
  return fmt::format("formula, character {}: {} (in \"{}\")", column, problem, excerpt);
}

std::string normalize_name(std::string_view name) {
  std::vector<std::size_t> offsets;
  std::string ascii = convert_to_ascii(name, offsets);
  if (!ascii.empty() && is_name_start(ascii[0]) && std::ranges::all_of(ascii, is_name_character))
    return ascii;
  throw invalid_argument(fmt::format("invalid name \"{}\"; use letters, digits and _", name));
}

std::string swap_names(const std::string& text, std::string_view first, std::string_view second) {
  const std::array names{normalize_name(first), normalize_name(second)};
  if (names[0] == names[1]) return text;
  const formula_text source(text);
  std::string result;
  const char* copied_end = source.ascii().data();
  for (const token& t : source.tokens()) {
    if (t.text != names[0] && t.text != names[1]) continue;
    result.append(copied_end, std::to_address(t.text.begin()));
    result += fmt::format("{:{}}", names[t.text == names[0] ? 1 : 0], t.text.size());
    copied_end = std::to_address(t.text.end());
  }
  return result + copied_end;
}

}  // namespace entrodraw::expression
