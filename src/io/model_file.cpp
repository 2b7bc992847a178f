#include "io/model_file.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <cassert>
#include <cstddef>
#include <filesystem>
#include <tuple>
#include <utility>

#include "io/file.hpp"

namespace entrodraw {
namespace {

// The high bit and the line ending detect a transfer in text mode.
constexpr std::array<char, 8> signature{'\x89', 'E', 'D', 'R', 'A', 'W', '\r', '\n'};

struct header {
  std::array<char, 8> signature;
  std::uint32_t version;
  model_type kind;
  std::uint64_t payload_bytes;
};

}  // namespace

template <>
constexpr auto io::fields<header> =
    std::tuple{&header::signature, &header::version, &header::kind, &header::payload_bytes};

namespace {

constexpr std::size_t header_bytes = io::stored_size<header>;
constexpr std::size_t checksum_bytes = sizeof(std::uint32_t);
constexpr const char* remedy = "copy it again or retrain the model";

std::uint32_t compute_checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

header parse_header(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, signature.size());
  if (bytes.empty() || !std::string_view(signature.data(), signature.size()).starts_with(start))
    throw io_error("not an entrodraw model; give a file written by save() or `entrodraw train`");
  if (bytes.size() < header_bytes)
    throw io_error(fmt::format("the model is truncated at byte {}; {}", bytes.size(), remedy));
  header parsed{};
  io::load_fields(&bytes.front(), parsed);
  if (parsed.version > io::format_version) {
    throw io_error(fmt::format(
        "the model has format version {}, newer than this library's {}; upgrade entrodraw",
        parsed.version, io::format_version));
  }
  io::reader::require(parsed.version != 0, "the format version is 0");
  io::reader::require(
      parsed.kind >= model_type::distribution && parsed.kind <= model_type::correlated_family,
      "the model kind is unknown");
  io::reader::require(parsed.payload_bytes <= io::max_model_bytes, "its size exceeds 4 GiB");
  return parsed;
}

header parse_file_header(const std::string& path, std::string_view bytes) {
  try {
    return parse_header(bytes);
  } catch (error& failure) {
    detail::add_context(failure, path);
    throw;
  }
}

}  // namespace

const char* get_model_type_name(model_type type) noexcept {
  switch (type) {
    case model_type::distribution: return "distribution";
    case model_type::family: return "family";
    case model_type::multivariate: return "multivariate sampler";
    case model_type::maxent_solution: return "maxent solution";
    case model_type::maxent_conditional: return "maxent conditional model";
    case model_type::conditional: return "conditional density";
    case model_type::network: return "network";
    case model_type::joint_family: return "joint family";
    case model_type::discrete: return "discrete distribution";
    case model_type::discrete_family: return "discrete family";
    case model_type::correlated_family: return "correlated family";
  }
  return "model of unknown kind";
}

model_type model_kind(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_fifo(path, ignored))
    throw io_error(path + " is a pipe, which can be read only once; copy the model to a file");
  std::string bytes;
  io::input_file(path).append_to(bytes, header_bytes);
  return parse_file_header(path, bytes).kind;
}

model_type detail::parse_model_kind(std::string_view bytes) { return parse_header(bytes).kind; }

std::string detail::read_model_file(const std::string& path) {
  io::input_file file(path);
  std::string bytes;
  file.append_to(bytes, header_bytes);
  // One extra byte lets the reader detect trailing data.
  file.append_to(bytes, parse_file_header(path, bytes).payload_bytes + checksum_bytes + 1);
  return bytes;
}

namespace io {

bool has_signature(std::string_view bytes) {
  return bytes.starts_with({signature.data(), signature.size()});
}

writer::writer(model_type kind) { put(header{signature, 1, kind, 0}); }

void writer::require_version(std::uint32_t version) {
  header fields{};
  load_fields(bytes_.data(), fields);
  fields.version = std::max(fields.version, version);
  store_fields(fields, bytes_.data());
}

void writer::put_strings(const std::vector<std::string>& texts) {
  put<std::uint64_t>(texts.size());
  for (const std::string& text : texts) put_string(text);
}

std::string writer::finish() {
  const std::uint64_t payload_bytes = bytes_.size() - header_bytes;
  if (payload_bytes > max_model_bytes)
    throw limit_exceeded("the model exceeds the file size limit of 4 GiB; train a smaller one");
  store_fields(payload_bytes, &bytes_[header_bytes - sizeof payload_bytes]);
  put(compute_checksum(bytes_));
  return std::move(bytes_);
}

char* writer::append_bytes(std::size_t size) {
  bytes_.resize(bytes_.size() + size);
  return bytes_.data() + bytes_.size() - size;
}

reader::reader(std::string_view bytes, model_type kind) {
  const header parsed = parse_header(bytes);
  version_ = parsed.version;
  const std::size_t payload_end = header_bytes + parsed.payload_bytes;
  if (bytes.size() < payload_end + checksum_bytes) {
    throw io_error(fmt::format("the model is truncated at byte {} of {}; {}", bytes.size(),
                               payload_end + checksum_bytes, remedy));
  }
  unread_ = bytes.substr(payload_end);
  require(get<std::uint32_t>() == compute_checksum(bytes.substr(0, payload_end)),
          "the checksum does not match");
  finish();
  if (parsed.kind != kind) {
    throw invalid_argument(fmt::format("the model is a {0}, not a {1}; load it as a {0}",
                                       get_model_type_name(parsed.kind),
                                       get_model_type_name(kind)));
  }
  unread_ = bytes.substr(header_bytes, parsed.payload_bytes);
}

std::string reader::get_string() { return std::string(read_bytes(get_count(1))); }

std::string reader::get_formula() {
  // Release 0.1 read a++b as a sum. Beside a constant p0 it is now refused as ROOT's linear form.
  std::string text = get_string();
  for (std::size_t i = 0; (i = text.find("++", i)) != std::string::npos;) text[++i] = ' ';
  return text;
}

std::vector<std::string> reader::get_strings() {
  std::vector<std::string> texts(get_count(sizeof(std::uint64_t)));
  for (std::string& text : texts) text = get_string();
  return texts;
}

std::size_t reader::get_count(std::size_t item_bytes) {
  assert(item_bytes > 0);
  const auto count = get<std::uint64_t>();
  require(count <= unread_.size() / item_bytes, "a list is longer than the file");
  return count;
}

void reader::throw_corrupt(std::string_view cause) {
  throw io_error(fmt::format("the model is corrupt: {}; {}", cause, remedy));
}

void reader::finish() const { require(unread_.empty(), "there is trailing data"); }

std::string_view reader::read_bytes(std::size_t size) {
  require(size <= unread_.size(), "the payload ends unexpectedly");
  const std::string_view bytes = unread_.substr(0, size);
  unread_.remove_prefix(size);
  return bytes;
}

}  // namespace io
}  // namespace entrodraw
