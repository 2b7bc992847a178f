#include "io/text_file.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <new>
#include <utility>

#include <entrodraw/error.hpp>
#include <entrodraw/text_file.hpp>

namespace entrodraw {
namespace {

using text_visitor = basic_callback<void(std::string_view)>;

constexpr std::size_t block_bytes = std::size_t{1} << 17;
constexpr std::string_view gzip_signature = "\x1f\x8b";

/// Replaces `block` with the next bytes of `file`. Returns false at the end of the file.
bool read_block(io::input_file& file, std::string& block) {
  block.clear();
  file.append_to(block, block_bytes);
  return !block.empty();
}

/// Decompresses `block` and the rest of `file`, which must hold only complete gzip members.
/// zlib's gzread would take a corrupt second member for trailing garbage, and ignore it.
void inflate_blocks(io::input_file& file, std::string block, const text_visitor& visit) {
  constexpr int gzip_window_bits = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> stream_guard(&stream, inflateEnd);
  const auto throw_damaged = [&](const char* damage) {
    throw io_error(fmt::format("cannot read {}: the gzip stream is {}; copy the file again",
                               file.name(), damage));
  };
  std::string text(block_bytes, '\0');
  std::exception_ptr parse_failure;
  int status = Z_OK;
  do {
    stream.next_in = reinterpret_cast<Bytef*>(block.data());
    stream.avail_in = static_cast<uInt>(block.size());
    while (stream.avail_in > 0) {
      if (status == Z_STREAM_END) inflateReset(&stream);
      stream.next_out = reinterpret_cast<Bytef*>(text.data());
      stream.avail_out = block_bytes;
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) throw_damaged("corrupt");
      try {
        if (!parse_failure) visit({text.data(), block_bytes - stream.avail_out});
      } catch (const invalid_argument&) {
        // Deferred until the checksum has shown that corruption is not the cause.
        parse_failure = std::current_exception();
      }
    }
  } while (read_block(file, block));
  if (status != Z_STREAM_END) throw_damaged("truncated");
  if (parse_failure) std::rethrow_exception(parse_failure);
}

}  // namespace

std::string io::read_text(input_file& file, std::size_t max_bytes) {
  const auto check_size = [&](std::size_t size) {
    if (size <= max_bytes) return;
    throw limit_exceeded(fmt::format(
        "{} exceeds the limit of {} bytes of uncompressed text; split it, or keep fewer rows",
        file.name(), max_bytes));
  };
  check_size(file.size());
  std::string text;
  read_block(file, text);
  if (text.starts_with(gzip_signature)) {
    inflate_blocks(file, std::exchange(text, {}), [&](std::string_view block) {
      check_size(text.size() + block.size());
      text += block;
    });
  } else {
    file.append_to(text, max_bytes + 1);
    check_size(text.size());
  }
  return text;
}

std::string io::format_location(std::string_view source, std::size_t line_number) {
  return fmt::format("{}, line {}", source, line_number);
}

io::line_reader::line_reader(std::string_view text, std::string_view source,
                             std::size_t line_offset, bool splits_at_cr)
    : text_(text),
      source_(source),
      line_number_(line_offset),
      next_lf_(text.find('\n')),
      next_cr_(splits_at_cr ? text.find('\r') : std::string_view::npos),
      first_null_(text.find('\0')) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  while (line_offset == 0 && text.substr(position_).starts_with(byte_order_mark))
    position_ += byte_order_mark.size();
}

std::optional<std::string_view> io::line_reader::read_line() {
  const std::size_t start = position_;
  if (start >= text_.size()) return std::nullopt;
  if (next_lf_ < start) next_lf_ = text_.find('\n', start);
  if (next_cr_ < start) next_cr_ = text_.find('\r', start);
  const std::size_t end = std::min({next_lf_, next_cr_, text_.size()});
  ++line_number_;
  if (first_null_ < end) {
    throw invalid_argument(format_location(source_, line_number_) +
                           ": the file is binary or UTF-16; save it as UTF-8, plain or gzipped");
  }
  position_ = next_lf_ == end + 1 ? end + 2 : end + 1;  // CRLF is one terminator.
  return std::string_view(text_.data() + start, end - start);
}

void for_each_line(const std::string& path, const text_visitor& visit) {
  constexpr std::size_t max_line_mib = 64;
  io::input_file file = io::open_text_file(path);
  std::size_t line_count = 0;
  std::string pending;
  const auto visit_pending_lines = [&] {
    io::line_reader lines(pending, file.name(), line_count);
    while (const std::optional<std::string_view> line = lines.read_line()) {
      try {
        visit(*line);
      } catch (error& failure) {
        detail::add_context(failure, io::format_location(file.name(), lines.line_number()));
        throw;
      }
    }
    line_count = lines.line_number();
    pending.clear();
  };
  const auto visit_block = [&](std::string_view block) {
    // A CR at the end of the block may be the first half of a CRLF.
    const std::size_t complete_bytes =
        block.substr(0, block.size() - (block.ends_with('\r') ? 1 : 0)).find_last_of("\r\n") + 1;
    pending += block.substr(0, complete_bytes);
    if (complete_bytes > 0) visit_pending_lines();
    pending += block.substr(complete_bytes);
    if (pending.size() <= max_line_mib << 20) return;
    const std::string location = io::format_location(file.name(), line_count + 1);
    throw limit_exceeded(fmt::format("{} exceeds {} MiB; split the line", location, max_line_mib));
  };
  std::string block;
  read_block(file, block);
  if (block.starts_with(gzip_signature)) {
    inflate_blocks(file, block, visit_block);
  } else {
    for (; !block.empty(); read_block(file, block)) visit_block(block);
  }
  visit_pending_lines();
}

}  // namespace entrodraw
