#include "io/text_file.hpp"

#include <zlib.h>

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/csv.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/text_file.hpp>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace {

using line_list = std::vector<std::string>;

/// A multiple of the reader's block size.
constexpr std::size_t block_boundary = std::size_t{1} << 18;

/// One gzip member. With the `mode` "wb0" the text is stored uncompressed inside it.
std::string compress_gzip(std::string_view text, const char* mode = "wb") {
  const scratch_directory directory;
  gzFile file = gzopen(directory.path("member").c_str(), mode);
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return directory.read("member");
}

line_list read_lines(const std::string& path) {
  line_list lines;
  entrodraw::for_each_line(path, [&](std::string_view line) { lines.emplace_back(line); });
  return lines;
}

/// Rows that need several blocks, even when compressed.
std::string make_random_rows() {
  std::mt19937 rng(1);
  std::string text;
  while (text.size() < 4 * block_boundary) text += std::to_string(rng()) + "\n";
  return text;
}

TEST_CASE("lines end at LF, CRLF or CR, and a byte order mark is skipped") {
  const scratch_directory directory;
  const std::string text =
      "\xef\xbb\xbf"
      "a\nb\r\n\nc\r\rd";
  const line_list expected{"a", "b", "", "c", "", "d"};
  CHECK(read_lines(directory.write("plain", text)) == expected);
  CHECK(read_lines(directory.write("gzipped", compress_gzip(text + "\r"))) == expected);
  std::string one_byte_members;
  for (const char c : text) one_byte_members += compress_gzip({&c, 1});
  CHECK(read_lines(directory.write("members", one_byte_members)) == expected);
  CHECK(read_lines(directory.write("empty", "")).empty());
  CHECK(read_lines(directory.write("empty", compress_gzip(""))).empty());
}

TEST_CASE("a line terminator may lie on a block boundary") {
  const scratch_directory directory;
  const std::string terminator = GENERATE("\n", "\r\n", "\r");
  const std::string line(block_boundary - GENERATE(0U, 1U, 2U, 3U), 'x');
  const std::string text = line + terminator + terminator + "y";
  const line_list expected{line, "", "y"};
  CHECK(read_lines(directory.write("plain", text)) == expected);
  CHECK(read_lines(directory.write("gzipped", compress_gzip(text))) == expected);
}

TEST_CASE("a gzipped CSV file gives the same table as a plain one") {
  const scratch_directory directory;
  const std::string rows = make_random_rows();
  const std::string text = "\xef\xbb\xbfx\n" + rows + rows;
  const auto expected = entrodraw::read_csv(directory.write("plain", text));
  const std::size_t split = text.size() / 3;
  for (const std::string& bytes : {compress_gzip(text), compress_gzip(text.substr(0, split)) +
                                                            compress_gzip(text.substr(split))}) {
    const auto actual = entrodraw::read_csv(directory.write("gzipped", bytes));
    CHECK(actual.names == line_list{"x"});
    CHECK(actual.columns == expected.columns);
    CHECK(actual.lines == expected.lines);
  }
}

TEST_CASE("a truncated or corrupt gzip stream throws io_error, in either member") {
  const scratch_directory directory;
  const std::string first = compress_gzip("x\n1\n2\n");
  const std::string bytes = first + compress_gzip("3\n4\n");
  const auto check_throws = [&](const std::string& damaged) {
    const std::string path = directory.write("damaged", damaged);
    CHECK_THROWS_AS(entrodraw::read_csv(path), entrodraw::io_error);
    CHECK_THROWS_AS(read_lines(path), entrodraw::io_error);
  };
  constexpr std::size_t signature_bytes = 2;
  for (std::size_t index = signature_bytes; index < bytes.size(); ++index) {
    CAPTURE(index);
    if (index != first.size()) check_throws(bytes.substr(0, index));
    // Bytes 4 to 9 of a member are a time stamp and hints, which no checksum covers.
    const std::size_t offset = index < first.size() ? index : index - first.size();
    if (offset >= 4 && offset <= 9) continue;
    std::string corrupted = bytes;
    corrupted[index] = static_cast<char>(~corrupted[index]);
    check_throws(corrupted);
  }
  check_throws(first + std::string(first.size(), '\0'));
  CHECK_THROWS_WITH(entrodraw::read_csv(directory.write("a.gz", bytes.substr(0, bytes.size() - 1))),
                    contains_text("a.gz: the gzip stream is truncated"));
  CHECK_THROWS_WITH(entrodraw::read_csv(directory.write("a.gz", first + "3\n4\n")),
                    contains_text("a.gz: the gzip stream is corrupt"));
}

TEST_CASE("an invalid line in a gzip stream is an io_error only if the checksum fails") {
  const scratch_directory directory;
  const std::string rows = make_random_rows();
  std::string corrupted = compress_gzip("1\nmarker\n" + rows, "wb0");
  corrupted[corrupted.find("marker")] = '\0';
  CHECK_THROWS_AS(read_lines(directory.write("corrupted", corrupted)), entrodraw::io_error);
  const std::string path = directory.write("intact", compress_gzip(std::string("1\n\0", 3) + rows));
  CHECK_THROWS_AS(read_lines(path), entrodraw::invalid_argument);
  CHECK_THROWS_WITH(read_lines(path), contains_text("intact, line 2: the file is binary"));
}

TEST_CASE("size limits apply to the decompressed text") {
  const scratch_directory directory;
  const std::string text(block_boundary, '1');
  const std::string path = directory.write("text.gz", compress_gzip(text));
  const auto read_with_limit = [&](std::size_t max_bytes) {
    entrodraw::io::input_file file(path);
    return entrodraw::io::read_text(file, max_bytes);
  };
  CHECK(read_with_limit(text.size()).size() == text.size());
  CHECK_THROWS_AS(read_with_limit(text.size() - 1), entrodraw::limit_exceeded);

  constexpr std::size_t max_line_bytes = std::size_t{64} << 20;
  const std::string member = directory.read("text.gz");
  std::string long_line;
  for (std::size_t size = 0; size <= max_line_bytes; size += text.size()) long_line += member;
  CHECK_THROWS_AS(read_lines(directory.write("line.gz", long_line)), entrodraw::limit_exceeded);
}

TEST_CASE("for_each_line streams, and adds the line to an error without changing its type") {
  const scratch_directory directory;
  // A reader that decompressed the whole file first would report the truncation instead.
  const std::string bytes = compress_gzip("1\nstop\n" + make_random_rows());
  const std::string path = directory.write("rows", bytes.substr(0, bytes.size() - 1));
  const auto read_until_stop = [&] {
    entrodraw::for_each_line(path, [](std::string_view line) {
      if (line == "stop") throw entrodraw::cancelled("stopped");
    });
  };
  CHECK_THROWS_AS(read_until_stop(), entrodraw::cancelled);
  CHECK_THROWS_WITH(read_until_stop(), path + ", line 2: stopped");
  CHECK_THROWS_AS(read_lines(directory.path("missing")), entrodraw::io_error);
}

}  // namespace
