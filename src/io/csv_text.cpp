#include "io/csv_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

namespace entrodraw::io {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t group_size = 3;
constexpr std::string_view unicode_minus = "\xe2\x88\x92";
constexpr std::string_view no_break_space = "\xc2\xa0";

bool is_blank(char c) { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r'); }

/// Returns 0 unless `text` starts with a comment prefix.
std::size_t get_comment_prefix_size(std::string_view text,
                                    const std::optional<std::string>& prefix) {
  if (prefix) return text.starts_with(*prefix) && !is_spreadsheet_error(text) ? prefix->size() : 0;
  if (text.starts_with("//")) return 2;
  if (text.front() == '%' || text.front() == '!') return 1;
  return text.front() == '#' && !is_spreadsheet_error(text) ? 1 : 0;
}

/// Cuts `line` at its first # if that follows a numeric field. Any other # may be part of a label.
[[gnu::noinline]] std::string_view strip_trailing_comment(std::string_view line, char separator) {
  const std::size_t hash = line.find('#');
  if (hash == npos || hash == 0 || !is_blank(line[hash - 1])) return line;
  const std::string_view row = separator == ' ' ? trim(line.substr(0, hash)) : line.substr(0, hash);
  const std::size_t last = separator == ' ' ? row.find_last_of(" \t") : row.rfind(separator);
  const bool is_quoted = std::ranges::count(row, '"') % 2 != 0;
  return !is_quoted && parse_number(trim(row.substr(last + 1))) ? row : line;
}

std::size_t find_closing_quote(std::string_view text) {
  std::size_t quote = text.find('"', 1);
  while (quote != npos && text.substr(quote).starts_with("\"\"")) quote = text.find('"', quote + 2);
  return quote;
}

std::size_t find_field_end(std::string_view text, std::size_t start, char separator) {
  if (separator != ' ') return std::min(text.find(separator, start), text.size());
  while (start < text.size() && !is_blank(text[start])) ++start;
  return start;
}

/// Fortran omits the E before a three-digit exponent, and nuclear data files always do.
void restore_exponent_letter(std::string& text) {
  constexpr std::size_t min_decimals = 4;  // Distinguishes 1.2345-6 from the range 1.5-2.
  const std::size_t point = text.find('.');
  if (point == npos || text.size() <= point + min_decimals + 1) return;
  const std::size_t sign = text.find_first_of("+-", point + min_decimals + 1);
  if (sign != npos && is_digit(text[sign - 1])) text.insert(sign, 1, 'e');
}

/// Classifies the point or comma at `index` of a number, whose sign is absent or '-'.
decimal_mark classify_mark(std::string_view number, std::size_t index) {
  if (index >= number.size()) return decimal_mark::none;
  const std::size_t start = number.front() == '-' ? 1 : 0;
  const bool may_group = number.size() - index == group_size + 1 && index > start &&
                         index - start <= group_size && number[start] != '0' &&
                         is_digit(number[index + 1]) && is_digit(number[index + 2]) &&
                         is_digit(number.back());
  if (number[index] == '.')
    return may_group ? decimal_mark::point_or_thousands : decimal_mark::point;
  return may_group ? decimal_mark::comma_or_thousands : decimal_mark::comma;
}

/// Accepts a leading +, a Unicode minus, Fortran exponents, a decimal comma and digit groups.
[[gnu::noinline]] std::optional<csv_number> parse_nonstandard_number(std::string_view field,
                                                                     char group_mark) {
  std::string text(field.starts_with('+') && !field.starts_with("+-") ? field.substr(1) : field);
  constexpr int max_signs = 2;  // Of the mantissa and the exponent.
  for (int sign = 0; sign < max_signs; ++sign) {
    const std::size_t position = text.find(unicode_minus);
    if (position == npos) break;
    text.replace(position, unicode_minus.size(), 1, '-');
  }
  std::ranges::replace_if(text, [](char c) { return c == 'd' || c == 'D'; }, 'e');

  if (group_mark != 0 && has_digit_groups(text, group_mark)) std::erase(text, group_mark);
  const std::size_t comma = text.find(',');
  const decimal_mark mark = classify_mark(text, comma == npos ? text.find('.') : comma);
  if (comma != npos) {
    if (comma == 0 || !is_digit(text[comma + 1])) return std::nullopt;
    text[comma] = '.';
  }
  restore_exponent_letter(text);
  const std::optional<double> value = parse_standard_number(text);
  return value ? std::optional(csv_number{*value, mark}) : std::nullopt;
}

}  // namespace

bool csv_line::has_detached_prefix() const {
  return is_comment() && (comment_start == text.size() || is_blank(text[comment_start]));
}

std::optional<csv_line> read_csv_line(line_reader& lines,
                                      const std::optional<std::string>& comment_prefix) {
  while (const std::optional<std::string_view> line = lines.read_line()) {
    // Fast path: a line that starts with a digit, a letter or - is neither blank nor a comment.
    const char first = line->empty() ? ' ' : line->front();
    if (((first >= '0' && first <= 'z') || first == '-') && !comment_prefix)
      return csv_line{*line, lines.line_number(), 0};
    const std::string_view content = trim(*line);
    if (content.empty()) continue;
    const std::size_t prefix_size = get_comment_prefix_size(content, comment_prefix);
    const auto indent = static_cast<std::size_t>(content.data() - line->data());
    return csv_line{*line, lines.line_number(), prefix_size == 0 ? 0 : indent + prefix_size};
  }
  return std::nullopt;
}

[[gnu::flatten]] bool split_fields(std::string_view line, char separator, field_list& fields,
                                   bool may_have_comment) {
  fields.clear();
  if (may_have_comment) line = strip_trailing_comment(line, separator);
  if (separator == ' ') line = trim(line);
  while (fields.size() <= max_csv_columns) {
    while (!line.empty() && is_blank(line[0]) && (separator == ' ' || line[0] != separator))
      line.remove_prefix(1);
    const std::size_t quote = line.starts_with('"') ? find_closing_quote(line) : 0;
    if (quote == npos) return false;
    const std::size_t end = find_field_end(line, quote, separator);
    const std::string_view field = trim(line.substr(0, end));
    const bool is_quoted = quote != 0 && field.size() == quote + 1;
    fields.push_back(is_quoted ? trim(field.substr(1, quote - 1)) : field);
    if (end == line.size()) break;
    line.remove_prefix(end + 1);
  }
  return true;
}

std::size_t count_fields(const field_list& fields) {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].empty()) --count;
  return count;
}

std::string unescape_quotes(std::string_view field) {
  std::string text;
  for (std::size_t index = 0; index < field.size(); ++index) {
    text += field[index];
    if (field.substr(index).starts_with("\"\"")) ++index;
  }
  return text;
}

bool has_digit_groups(std::string_view text, char group_mark) {
  std::size_t index = text.starts_with('-') ? 1 : 0;
  const auto skip_digits = [&] {
    const std::size_t start = index;
    while (index < text.size() && is_digit(text[index])) ++index;
    return index - start;
  };
  const std::size_t leading_count = skip_digits();
  if (leading_count == 0 || leading_count > group_size || text[index - leading_count] == '0')
    return false;
  do {
    if (index == text.size() || text[index] != group_mark) return false;
    ++index;
    if (skip_digits() != group_size) return false;
  } while (index < text.size() && text[index] == group_mark);
  if (index == text.size()) return true;
  const char mark = text[index++];
  return (mark == '.' || mark == ',') && skip_digits() > 0 && index == text.size();
}

std::optional<double> parse_standard_number(std::string_view text) {
  double value = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, status] = std::from_chars(std::to_address(text.begin()), end, value);
  if (stop != end) return std::nullopt;
  if (status == std::errc::result_out_of_range && text.find('-', 1) != npos) return 0.0;
  return status == std::errc() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

[[gnu::flatten]] std::optional<csv_number> parse_number(std::string_view field, char group_mark) {
  const std::optional<double> value = parse_standard_number(field);
  if (!value) return parse_nonstandard_number(field, group_mark);
  std::size_t point = 0;  // Scanning a few digits is faster than calling memchr.
  while (point < field.size() && field[point] != '.') ++point;
  const decimal_mark mark = classify_mark(field, point);
  if (mark == decimal_mark::point_or_thousands && group_mark == '.')
    return parse_nonstandard_number(field, group_mark);
  return csv_number{*value, mark};
}

std::optional<std::size_t> parse_column_number(std::string_view text) {
  std::size_t number = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, status] = std::from_chars(std::to_address(text.begin()), end, number);
  return status == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A",   "#DIV/0",  "#VALUE!", "#NUM!",  "#REF!", "#NAME?",
                              "#NULL!", "#SPILL!", "#CALC!",  "#WERT!", "#NV"};
  return std::ranges::any_of(errors, [&](std::string_view error) {
    return text.starts_with(error) &&
           (text.size() == error.size() || text[error.size()] < 'A' || text[error.size()] == '|');
  });
}

std::string_view trim(std::string_view text) {
  const auto is_graphic = [](char c) { return static_cast<signed char>(c) > ' '; };
  if (!text.empty() && is_graphic(text.front()) && is_graphic(text.back())) return text;
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
  if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
  return text;
}

std::string to_lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string make_excerpt(std::string_view text) {
  constexpr std::size_t max_length = 40;
  std::string excerpt(text.substr(0, max_length));
  std::ranges::replace_if(excerpt, [](unsigned char c) { return c < ' '; }, ' ');
  return text.size() > max_length ? excerpt + "..." : excerpt;
}

}  // namespace entrodraw::io
