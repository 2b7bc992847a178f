#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/csv.hpp>

#include "io/text_file.hpp"

// Lexical analysis of CSV: comments, fields and numbers.

namespace entrodraw::io {

struct csv_line {
  std::string_view text;  ///< Without its terminator.
  std::size_t number = 0;
  std::size_t comment_start = 0;  ///< The index after a comment prefix, or 0 if there is none.

  [[nodiscard]] bool is_comment() const { return comment_start > 0; }
  /// Whether whitespace or nothing follows the comment prefix, as in "# note" but not in "#1".
  [[nodiscard]] bool has_detached_prefix() const;
};

/// The next line that is not blank. `comment_prefix` is as in `csv_options`.
std::optional<csv_line> read_csv_line(line_reader& lines,
                                      const std::optional<std::string>& comment_prefix);

using field_list = std::vector<std::string_view>;

/// Splits a line into trimmed, unquoted fields, at most `max_csv_columns` + 1 of them.
/// The separator ' ' matches any run of whitespace. A # comment after a number is removed.
/// Returns false if a quote is not closed.
bool split_fields(std::string_view line, char separator, field_list& fields,
                  bool may_have_comment = true);

/// The number of fields, excluding trailing empty ones.
std::size_t count_fields(const field_list& fields);

/// Replaces each "" with ".
std::string unescape_quotes(std::string_view field);

enum class decimal_mark { none, point, point_or_thousands, comma, comma_or_thousands };

struct csv_number {
  double value = 0;
  decimal_mark mark = decimal_mark::none;
};

/// The character that groups thousands if `settings` specifies the decimal mark, or else 0.
inline char get_group_mark(const csv_options& settings) {
  if (settings.decimal_comma) return '.';
  return settings.decimal_point ? ',' : '\0';
}

/// Whether `text` has the form of 1,234 or -12,345,678.9, with `group_mark` for the comma.
bool has_digit_groups(std::string_view text, char group_mark);

/// Parses a finite number in the syntax of `std::from_chars`. Underflow gives 0.
std::optional<double> parse_standard_number(std::string_view text);

/// Parses a finite number as C, Fortran or a spreadsheet writes it. Digit groups are accepted only
/// with a `group_mark`.
std::optional<csv_number> parse_number(std::string_view field, char group_mark = 0);

/// Parses a column key that consists of digits only.
std::optional<std::size_t> parse_column_number(std::string_view text);

/// Whether `text` starts with a value such as #N/A.
bool is_spreadsheet_error(std::string_view text);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Removes whitespace and no-break spaces from both ends.
std::string_view trim(std::string_view text);

/// Converts ASCII letters only, whatever the locale.
std::string to_lowercase(std::string_view text);

/// Truncates input text and replaces its control characters, for a one-line message.
std::string make_excerpt(std::string_view text);

}  // namespace entrodraw::io
