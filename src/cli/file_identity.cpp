#include "file_identity.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <utility>

#include "console.hpp"

namespace entrodraw::cli {
namespace {

/// The device and inode of a regular file. The path "-" denotes `descriptor`.
std::optional<std::pair<dev_t, ino_t>> get_file_identity(const std::string& path, int descriptor) {
  struct stat status{};
  const int result = path == "-" ? fstat(descriptor, &status) : stat(path.c_str(), &status);
  if (result != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

void check_distinct_files(const std::string& input_path, const std::string& output_path) {
  const auto input = get_file_identity(input_path, STDIN_FILENO);
  if (!input || input != get_file_identity(output_path, STDOUT_FILENO)) return;
  throw_usage_error("{} is the same file as {}; write to another file",
                    output_path == "-" ? "standard output" : "--output " + output_path,
                    input_path == "-" ? "standard input" : "the input " + input_path);
}

}  // namespace entrodraw::cli
