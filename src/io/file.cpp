#include "io/file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <string_view>
#include <system_error>
#include <utility>

#include <entrodraw/error.hpp>
#include <entrodraw/model_file.hpp>

namespace entrodraw {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_io_error(const char* action, const std::string& path, int code = errno) {
  throw io_error(
      fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(code)));
}

/// Returns null, with errno set, on failure.
io::file_handle open_and_write(const fs::path& path, const char* mode, std::string_view bytes) {
  io::file_handle file(std::fopen(path.c_str(), mode));
  if (!file) return nullptr;
  const bool is_written =
      bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size();
  return is_written && std::fflush(file.get()) == 0 ? std::move(file) : nullptr;
}

/// Follows symbolic links to a file that need not exist.
fs::path resolve_symlinks(const std::string& path) {
  constexpr int max_links = 40;
  fs::path target = path;
  for (int count = 0; count <= max_links; ++count) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  throw_io_error("write", path, ELOOP);
}

}  // namespace

void replace_file(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  const fs::file_status old = fs::status(path, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {  // A pipe or device must not be replaced.
    if (!open_and_write(path, "wb", bytes)) throw_io_error("write", path);
    return;
  }
  // Renaming is atomic within one directory. A symlink is followed, and permissions are kept.
  const fs::path target = resolve_symlinks(path);
  const fs::path temporary =
      target.parent_path() / fmt::format(".entrodraw-{}-{:x}", getpid(), std::random_device()());
  const io::file_handle file = open_and_write(temporary, "wbx", bytes);
  if (file && fs::exists(old)) fs::permissions(temporary, old.permissions(), ignored);
  if (file && fsync(fileno(file.get())) == 0 && std::rename(temporary.c_str(), target.c_str()) == 0)
    return;
  const int code = errno;
  fs::remove(temporary, ignored);
  throw_io_error("write", path, code);
}

io::input_file::input_file(const std::string& path, bool is_standard_input)
    : name_(is_standard_input ? "standard input" : path),
      // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): fdopen(-1) returns null.
      file_(is_standard_input ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb")) {
  if (!file_) throw_io_error("read", name_);
}

std::size_t io::input_file::size() const {
  struct stat status{};
  const bool is_regular = fstat(fileno(file_.get()), &status) == 0 && S_ISREG(status.st_mode);
  return is_regular ? static_cast<std::size_t>(status.st_size) : 0;
}

void io::input_file::append_to(std::string& bytes, std::size_t max_bytes) {
  constexpr std::size_t chunk_bytes = std::size_t{1} << 18;
  bytes.reserve(bytes.size() + std::min(size() + chunk_bytes, max_bytes));
  while (max_bytes > 0 && std::feof(file_.get()) == 0) {
    const std::size_t start = bytes.size();
    bytes.resize(start + std::min(max_bytes, chunk_bytes));
    const std::size_t count = std::fread(&bytes[start], 1, bytes.size() - start, file_.get());
    if (std::ferror(file_.get()) != 0) throw_io_error("read", name_);
    bytes.resize(start + count);
    max_bytes -= count;
  }
}

}  // namespace entrodraw
