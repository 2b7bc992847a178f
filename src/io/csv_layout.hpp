#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <entrodraw/csv.hpp>

#include "io/csv_text.hpp"
#include "io/text_file.hpp"

namespace entrodraw::io {

/// The structure of a CSV file, and the columns that `csv_options` selects from it.
struct csv_layout {
  char separator = ',';
  std::size_t min_fields = 0;          ///< Every row has this many, though some may be empty.
  std::size_t max_fields = 0;          ///< Any further field must be empty.
  std::size_t first_data_line = 0;     ///< Lines before it are titles, the header and units.
  std::size_t first_numeric_line = 0;  ///< The first row with a number in every numeric column.
  std::vector<std::string> names;
  std::vector<std::size_t> numeric_columns;  ///< Ascending, whether they are selected or not.
  std::vector<std::size_t> text_columns;     ///< Likewise.
  std::vector<std::size_t> columns;
  std::optional<std::size_t> label_column;
  std::string common_prefix;  ///< A word that starts many rows, as a hint for `line_prefix`.

  /// Whether a line with a comment prefix also reads as a row whose label starts with that prefix.
  [[nodiscard]] bool could_be_row(const csv_line& comment) const;
};

/// Infers the layout from the first lines. A line that could be data is never skipped, so an
/// invalid first row is reported instead of being taken for a title or for units.
csv_layout detect_layout(const line_reader& lines, const csv_options& settings);

}  // namespace entrodraw::io
