#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <entrodraw/csv.hpp>

#include "io/csv_text.hpp"
#include "io/text_file.hpp"

// Separator detection from the first lines of a CSV file.

namespace entrodraw::io {

struct sample_row {
  csv_line line;
  field_list fields;
  std::size_t number_count = 0;          ///< 0 for an excluded row.
  std::size_t requested_name_count = 0;  ///< How many names in `csv_options` are fields.
  bool has_open_quote = false;
  bool is_excluded = false;  ///< A comment or one of `skip_rows`: not data, but maybe the header.
  bool follows_blank_row = false;
};

/// The first lines of a file that are not blank, split at one separator.
struct line_sample {
  char separator = 0;
  std::vector<sample_row> rows;
  std::size_t width = 0;  ///< The field count whose rows have the highest score, or 0.
  /// The count of numbers in those rows, then the negated count of their other fields.
  std::pair<std::size_t, std::ptrdiff_t> score;
  std::size_t requested_name_count = 0;  ///< The maximum over the rows.

  [[nodiscard]] bool is_typical(const sample_row& row) const {
    return row.number_count > 0 && row.fields.size() == width;
  }
};

/// Splits at `settings.separator`, or else at the separator that reveals the most requested
/// column names and then has the highest score.
line_sample read_sample(const line_reader& lines, const csv_options& settings);

}  // namespace entrodraw::io
