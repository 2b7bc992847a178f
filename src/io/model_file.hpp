#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <entrodraw/model_file.hpp>

#include "io/fields.hpp"

// The container of every model:
//
//   signature (8 bytes) | version (u32) | kind (u32) | payload size (u64) | payload | CRC-32 (u32)
//
// The checksum covers all preceding bytes. Numbers are little-endian.

namespace entrodraw::io {

/// Every version from 1 to this one is read.
inline constexpr std::uint32_t format_version = 2;
inline constexpr std::size_t max_model_bytes = std::size_t{1} << 32;

/// Whether `bytes` start as every model does.
bool has_signature(std::string_view bytes);

class writer {
 public:
  explicit writer(model_type kind);

  /// A file has the lowest version that can hold its model, so that older releases read what they
  /// can. Call this with the version that introduced a field that is written.
  void require_version(std::uint32_t version);

  /// Reserves capacity for `bytes` more, so that a large model is not copied as it grows.
  void reserve(std::size_t bytes) { bytes_.reserve(bytes_.size() + bytes); }

  template <class T>
  void put(const T& value) {
    store_fields(value, append_bytes(stored_size<T>));
  }

  /// Writes the element count and then the elements of a vector, span or array.
  template <std::ranges::sized_range Range>
  void put_vector(const Range& values) {
    constexpr std::size_t item_bytes = stored_size<std::ranges::range_value_t<Range>>;
    put<std::uint64_t>(values.size());
    char* bytes = append_bytes(values.size() * item_bytes);
    for (const auto& value : values) store_fields(value, std::exchange(bytes, bytes + item_bytes));
  }

  void put_string(std::string_view text) { put_vector(text); }
  void put_strings(const std::vector<std::string>& texts);

  /// Returns the complete file. The writer must not be used afterwards.
  [[nodiscard]] std::string finish();

 private:
  /// Appends `size` bytes, and returns their address.
  char* append_bytes(std::size_t size);

  std::string bytes_;
};

/// Reads values in the order of writing. It never reads past the end or allocates more than the
/// file could fill. A crafted file has a valid checksum, so validate every value with `require`.
class reader {
 public:
  /// Validates the header, size and checksum. `bytes` must outlive the reader.
  reader(std::string_view bytes, model_type kind);

  /// The format version of the file, by which a model's reader selects its migration.
  [[nodiscard]] std::uint32_t version() const { return version_; }

  template <class T>
  [[nodiscard]] T get() {
    if constexpr (std::is_same_v<T, bool>) {
      const auto byte = get<std::uint8_t>();
      require(byte <= 1, "a flag is neither 0 nor 1");
      return byte == 1;
    } else {
      T value{};
      load_fields(&read_bytes(stored_size<T>).front(), value);
      return value;
    }
  }

  template <class T, class Allocator = std::allocator<T>>
  [[nodiscard]] std::vector<T, Allocator> get_vector() {
    std::vector<T, Allocator> values(get_count(stored_size<T>));
    const char* bytes = read_bytes(values.size() * stored_size<T>).data();
    for (T& value : values) load_fields(std::exchange(bytes, bytes + stored_size<T>), value);
    return values;
  }

  [[nodiscard]] std::string get_string();
  /// A formula, in the current syntax.
  [[nodiscard]] std::string get_formula();
  [[nodiscard]] std::vector<std::string> get_strings();

  /// Reads a `std::uint64_t` count, and checks that so many items of `item_bytes` fit in the file.
  [[nodiscard]] std::size_t get_count(std::size_t item_bytes);

  /// Throws `io_error` unless `condition` is true. `cause` is like "the knots are unsorted".
  static void require(bool condition, std::string_view cause) {
    if (!condition) throw_corrupt(cause);
  }
  [[noreturn]] static void throw_corrupt(std::string_view cause);

  /// Throws `io_error` if any bytes are unread.
  void finish() const;

 private:
  std::string_view read_bytes(std::size_t size);

  std::string_view unread_;
  std::uint32_t version_;
};

}  // namespace entrodraw::io
