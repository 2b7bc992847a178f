#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.hpp"

// Reading, decompression and line splitting for every text input.

namespace entrodraw::io {

/// The path "-" is standard input.
inline input_file open_text_file(const std::string& path) { return input_file(path, path == "-"); }

/// Reads a whole file, plain or gzipped. `max_bytes` limits its size after decompression.
std::string read_text(input_file& file, std::size_t max_bytes);

/// "file, line 7", for error messages.
std::string format_location(std::string_view source, std::size_t line_number);

/// Splits UTF-8 text at LF, CRLF and CR, and skips a byte order mark before line 1.
class line_reader {
 public:
  /// `source` names the text in messages; both must outlive the reader. `line_offset` is the number
  /// of lines before `text`. Unless `splits_at_cr`, only LF ends a line.
  line_reader(std::string_view text, std::string_view source, std::size_t line_offset,
              bool splits_at_cr = true);

  /// The next line, without its terminator. A null byte in it throws `invalid_argument`.
  std::optional<std::string_view> read_line();

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::string_view source() const { return source_; }
  /// The number of the last line read, from 1.
  [[nodiscard]] std::size_t line_number() const { return line_number_; }

 private:
  std::string_view text_;
  std::string_view source_;
  std::size_t line_number_;
  std::size_t position_ = 0;
  // Cached positions, or npos, so that the text is scanned only once for each character.
  std::size_t next_lf_;
  std::size_t next_cr_;
  std::size_t first_null_;
};

}  // namespace entrodraw::io
