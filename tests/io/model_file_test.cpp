#include "io/model_file.hpp"

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <string>
#include <tuple>
#include <vector>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace {

struct padded_record {
  std::uint8_t tag;
  double weight;
  std::array<std::uint16_t, 2> indices;

  bool operator==(const padded_record&) const = default;
};

}  // namespace

// Not in declaration order.
template <>
constexpr auto entrodraw::io::fields<padded_record> =
    std::tuple{&padded_record::indices, &padded_record::tag, &padded_record::weight};

namespace {

namespace fs = std::filesystem;
using entrodraw::from_bytes;
using entrodraw::io_error;
using entrodraw::model_type;

constexpr std::size_t version_offset = 8;

struct toy_model {
  bool flag = true;
  std::vector<std::string> names{"x", ""};
  std::vector<double> values{1.5, -2};

  [[nodiscard]] std::string serialize() const {
    entrodraw::io::writer out(model_type::family);
    out.put(flag);
    out.put_strings(names);
    out.put_vector(values);
    return out.finish();
  }

  static toy_model deserialize(std::string_view bytes, double scale = 1) {
    entrodraw::io::reader in(bytes, model_type::family);
    toy_model model{in.get<bool>(), in.get_strings(), in.get_vector<double>()};
    in.finish();
    for (double& value : model.values) value *= scale;
    return model;
  }

  bool operator==(const toy_model&) const = default;
};

TEST_CASE("a model round-trips through a file, and load forwards its arguments") {
  const scratch_directory directory;
  const std::string path = directory.path("toy.edraw");
  entrodraw::save(toy_model{}, path);
  CHECK(entrodraw::model_kind(path) == model_type::family);
  CHECK(entrodraw::load<toy_model>(path) == toy_model{});
  CHECK(entrodraw::load<toy_model>(path, 2.0).values == std::vector<double>{3, -4});
  const toy_model empty{false, {}, {}};
  CHECK(from_bytes<toy_model>(entrodraw::to_bytes(empty)) == empty);
}

TEST_CASE("the container has its documented layout") {
  entrodraw::io::writer out(model_type::family);
  out.put<std::uint16_t>(0x0102);
  using namespace std::string_literals;
  // The checksum is that of Python's binascii.crc32.
  CHECK(out.finish() ==
        "\x89"
        "EDRAW\r\n\1\0\0\0\2\0\0\0\2\0\0\0\0\0\0\0\2\1\x93\xe7\xca\x83"s);
}

TEST_CASE("a struct is stored without padding, in the order of its field list") {
  using namespace std::string_literals;
  const padded_record record{7, -2.0, {0x0102, 0x0304}};
  const std::string expected = "\2\1\4\3\7\0\0\0\0\0\0\0\xc0"s;
  STATIC_REQUIRE(entrodraw::io::stored_size<padded_record> == 13);
  STATIC_REQUIRE(sizeof(padded_record) > 13);

  entrodraw::io::writer out(model_type::family);
  out.put(record);
  out.put_vector(std::vector{record, record});
  const std::string bytes = out.finish();
  constexpr std::size_t header_bytes = 24;
  constexpr std::size_t checksum_bytes = 4;
  const std::string count = "\2\0\0\0\0\0\0\0"s;
  CHECK(bytes.substr(header_bytes, bytes.size() - header_bytes - checksum_bytes) ==
        expected + count + expected + expected);

  entrodraw::io::reader in(bytes, model_type::family);
  CHECK(in.get<padded_record>() == record);
  CHECK(in.get_vector<padded_record>() == std::vector{record, record});
  CHECK_NOTHROW(in.finish());
}

TEST_CASE("the reader reports the format version of the file") {
  const std::string current = toy_model{}.serialize();
  CHECK(entrodraw::io::reader(current, model_type::family).version() == 1);
  entrodraw::io::writer out(model_type::family);
  out.require_version(entrodraw::io::format_version);
  const std::string latest = out.finish();
  CHECK(entrodraw::io::reader(latest, model_type::family).version() ==
        entrodraw::io::format_version);
  std::size_t file_count = 0;
  for (const auto& entry : fs::directory_iterator(ENTRODRAW_TEST_DATA "/format1")) {
    if (entry.path().extension() != ".edraw") continue;
    const std::string bytes = entrodraw::detail::read_model_file(entry.path());
    CHECK(entrodraw::io::reader(bytes, entrodraw::model_kind(entry.path())).version() == 1);
    ++file_count;
  }
  CHECK(file_count > 0);
  std::string version_zero = current;
  version_zero[version_offset] = 0;
  CHECK_THROWS_WITH(from_bytes<toy_model>(version_zero), contains_text("format version is 0"));
}

TEST_CASE("every truncation and every flipped bit throws io_error") {
  const std::string bytes = toy_model{}.serialize();
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    CHECK_THROWS_WITH(from_bytes<toy_model>(bytes.substr(0, size)), contains_text("truncated"));
    CHECK_THROWS_AS(from_bytes<toy_model>(bytes.substr(0, size)), io_error);
  }
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string corrupted = bytes;
    corrupted[bit / 8] = static_cast<char>(corrupted[bit / 8] ^ (1 << bit % 8));
    CHECK_THROWS_AS(from_bytes<toy_model>(corrupted), io_error);
  }
}

TEST_CASE("a failed load names the file and the cause, and keeps its error type") {
  const scratch_directory directory;
  const auto load = [&](std::string_view bytes) {
    return entrodraw::load<toy_model>(directory.write("m.edraw", bytes));
  };
  std::string newer = toy_model{}.serialize();
  newer[version_offset] = 3;
  CHECK_THROWS_WITH(load(newer), contains_text("m.edraw") && contains_text("version 3, newer"));
  CHECK_THROWS_WITH(load("x,y\n1,2\n"), contains_text("not an entrodraw model"));
  CHECK_THROWS_WITH(load(""), contains_text("not an entrodraw model"));
  CHECK_THROWS_WITH(load(toy_model{}.serialize() + "\n"), contains_text("trailing data"));
  CHECK_THROWS_WITH(load(entrodraw::io::writer(model_type::distribution).finish()),
                    contains_text("m.edraw") && contains_text("is a distribution, not a family"));
  CHECK_THROWS_WITH(entrodraw::load<toy_model>(directory.path("none")),
                    contains_text("No such file"));
  CHECK_THROWS_WITH(entrodraw::load<toy_model>(directory.path()), contains_text("Is a directory"));
  CHECK_THROWS_AS(load(newer), io_error);
  CHECK_THROWS_AS(load("x,y\n1,2\n"), io_error);
  CHECK_THROWS_AS(entrodraw::load<toy_model>(directory.path("none")), io_error);
  CHECK_THROWS_AS(load(entrodraw::io::writer(model_type::distribution).finish()),
                  entrodraw::invalid_argument);
}

TEST_CASE("lengths and flags are validated even if the checksum matches") {
  entrodraw::io::writer invalid_length(model_type::family);
  invalid_length.put(true);
  invalid_length.put(std::uint64_t{1} << 61);
  CHECK_THROWS_WITH(from_bytes<toy_model>(invalid_length.finish()),
                    contains_text("longer than the file"));
  entrodraw::io::writer invalid_flag(model_type::family);
  invalid_flag.put<std::uint8_t>(2);
  CHECK_THROWS_WITH(from_bytes<toy_model>(invalid_flag.finish()), contains_text("flag"));
}

TEST_CASE("a failed save leaves the old file intact and no temporary file") {
  const scratch_directory directory;
  const std::string path = directory.write("m.edraw", "old");
  rlimit old_limit{};
  getrlimit(RLIMIT_FSIZE, &old_limit);
  const rlimit full_disk{16, old_limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full_disk);
  std::string message;
  try {
    entrodraw::save(toy_model{}, path);
  } catch (const io_error& failure) {
    message = failure.what();
  }
  setrlimit(RLIMIT_FSIZE, &old_limit);
  std::signal(SIGXFSZ, handler);

  CHECK_THAT(message, contains_text("cannot write") && contains_text("too large"));
  CHECK(directory.read("m.edraw") == "old");
  CHECK(std::distance(fs::directory_iterator(directory.path()), {}) == 1);
}

TEST_CASE("saving keeps a symlink and the file's permissions") {
  const scratch_directory directory;
  const std::string path = directory.write("m.edraw", "old");
  const auto private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, private_file);
  fs::create_symlink(path, directory.path("link"));
  entrodraw::replace_file(directory.path("link"), "new");
  CHECK(directory.read("m.edraw") == "new");
  CHECK(fs::status(path).permissions() == private_file);
}

TEST_CASE("saving follows a dangling symlink, and throws for a loop") {
  const scratch_directory directory;
  fs::create_directory(directory.path("models"));
  fs::create_symlink("models/latest", directory.path("link"));
  fs::create_symlink("m.edraw", directory.path("models/latest"));
  entrodraw::replace_file(directory.path("link"), "new");
  CHECK(directory.read("models/m.edraw") == "new");
  CHECK(fs::is_symlink(directory.path("link")));
  fs::create_symlink("loop", directory.path("loop"));
  CHECK_THROWS_AS(entrodraw::replace_file(directory.path("loop"), "new"), io_error);
}

}  // namespace
