#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>

namespace entrodraw::io {

struct file_closer {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};
using file_handle = std::unique_ptr<std::FILE, file_closer>;

/// A file or pipe that is read sequentially. A failure throws an `io_error` with its name.
class input_file {
 public:
  explicit input_file(const std::string& path, bool is_standard_input = false);

  /// The path, or "standard input".
  [[nodiscard]] const std::string& name() const { return name_; }
  /// In bytes, or 0 for a pipe.
  [[nodiscard]] std::size_t size() const;

  /// Appends `max_bytes` bytes, or fewer if the file ends. Memory grows only as bytes arrive.
  void append_to(std::string& bytes, std::size_t max_bytes);

 private:
  std::string name_;
  file_handle file_;
};

}  // namespace entrodraw::io
