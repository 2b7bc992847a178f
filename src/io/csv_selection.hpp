#pragma once

#include <cstddef>
#include <string>

#include <entrodraw/csv.hpp>

#include "io/text_file.hpp"

// Selection of the lines that hold a table, by `line_prefix`, `block` and `terminator`.

namespace entrodraw::io {

inline bool has_line_selection(const csv_options& settings) {
  return !settings.line_prefix.empty() || settings.block != 0 || !settings.terminator.empty();
}

struct line_selection {
  std::string text;  ///< Lines that are not selected are empty, so that line numbers are preserved.
  std::size_t skip_rows = 0;  ///< Replaces `csv_options::skip_rows`: it includes a block's titles.
  std::string block_hint;     ///< For messages: where the blocks start, if there are several.
};

line_selection select_lines(const line_reader& lines, const csv_options& settings);

}  // namespace entrodraw::io
