#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/detail/api.h>

namespace entrodraw {

/// Which point of its bin a row's position is. `log_centre` is the geometric mean of the edges.
enum class bin_edges : std::uint8_t { lower, upper, centre, log_centre };

struct csv_options {
  /// Numeric columns to read, by name or by number from 1. Empty selects all but the label column.
  std::vector<std::string> columns;
  /// A column to read as text, by name or number.
  std::string label_column;
  /// One of , ; | tab or space. Zero detects it from the first lines.
  char separator = 0;
  /// Reads 1,234 as 1.234 and 1.234 as 1234. A file whose decimal mark is ambiguous is an error
  /// without this or `decimal_point`.
  bool decimal_comma = false;
  /// Allows a last row with only the first selected column: the closing edge of a histogram.
  bool closing_edge = false;
  /// Reads 1.234 as 1.234 and 1,234 as 1234.
  bool decimal_point = false;
  /// The number of leading lines that are not data. The header may be among them or follow them.
  std::size_t skip_rows = 0;
  /// Exactly the lines that start with this are comments; if it is empty, none are. By default
  /// those that start with #, %, ! or // are, unless they could be rows.
  std::optional<std::string> comment_prefix;
  /// Excludes reading a row like 1812,28 as one number, for a caller that needs several columns.
  bool has_several_columns = false;
  /// Reads only this block of rows, counted from 1 after `skip_rows`. Titles, blank lines or
  /// comments separate blocks. Zero reads the whole file as one table.
  std::size_t block = 0;
  /// Reads only the lines that start with this, and removes it from them.
  std::string line_prefix;
  /// With `line_prefix`, reads rows that other text separates as one table instead of throwing.
  bool merge_blocks = false;
  /// The rows end before the first line that starts with this.
  std::string terminator;
  /// Omits each row that has an empty cell, NA, nan or the like in a selected column.
  bool drop_missing = false;
  /// For `read_bins`: the meaning of the first of two columns.
  std::optional<bin_edges> edges;
  /// For `read_bins`: the minimum and the maximum edge, where the file lacks them.
  std::optional<double> first_edge;
  std::optional<double> last_edge;
};

/// Columns of finite numbers, with at least one row.
struct csv_table {
  std::string source;
  std::vector<std::string> names;  ///< From the header, or else each column's number.
  std::vector<std::vector<double>> columns;
  std::vector<std::string> labels;
  std::vector<std::size_t> lines;   ///< The line number of each row, from 1.
  bool has_explicit_order = false;  ///< Whether `csv_options::columns` gave the column order.
  std::vector<std::size_t> dropped_lines;  ///< The rows that `csv_options::drop_missing` omitted.

  [[nodiscard]] std::size_t rows() const { return lines.size(); }
  /// "file, line 7", for a message about a row.
  [[nodiscard]] std::string format_location(std::size_t row) const {
    return source + ", line " + std::to_string(lines.at(row));
  }
};

inline constexpr std::size_t max_csv_bytes = std::size_t{1} << 30;  ///< After decompression.
inline constexpr std::size_t max_csv_columns = 10'000;

/// Reads a plain or gzipped file, or standard input if `path` is "-". Titles, comments and blank
/// rows are skipped. An invalid row throws `invalid_argument` with its line number.
ENTRODRAW_API csv_table read_csv(const std::string& path, const csv_options& settings = {});

/// The same for uncompressed text in memory. `source` names it in messages.
ENTRODRAW_API csv_table parse_csv(std::string_view text, const csv_options& settings = {},
                                  std::string source = "the text");

}  // namespace entrodraw
