#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <ranges>
#include <tuple>
#include <type_traits>

// A value of fixed size is stored as its numbers in order, little-endian and without padding, so a
// file does not depend on the layout of any struct.

namespace entrodraw::io {

static_assert(std::endian::native == std::endian::little, "numbers are copied from memory");

/// Specialize as a tuple of member pointers, in file order, to store a struct. A change to a list
/// needs a new format version. No field may be a bool, which `reader::get` must validate.
template <class T>
inline constexpr auto fields = nullptr;

template <class T>
concept number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Calls `visit` on each number in `value`: a number, an array, or a struct that has `fields`.
template <class T, class Visitor>
[[gnu::always_inline]] constexpr void visit_numbers(T& value, const Visitor& visit) {
  if constexpr (number<T>) {
    visit(value);
  } else if constexpr (std::ranges::range<T>) {
    for (auto& element : value) visit_numbers(element, visit);
  } else {
    std::apply([&](auto... member) { (visit_numbers(value.*member, visit), ...); },
               fields<std::remove_const_t<T>>);
  }
}

template <class T>
inline constexpr std::size_t stored_size = [] {
  std::size_t size = 0;
  T value{};
  visit_numbers(value, [&](const auto& field) { size += sizeof field; });
  return size;
}();

template <class T>
void store_fields(const T& value, char* bytes) {
  visit_numbers(value, [&](const auto& field) {
    std::memcpy(bytes, &field, sizeof field);
    bytes += sizeof field;
  });
}

template <class T>
void load_fields(const char* bytes, T& value) {
  visit_numbers(value, [&](auto& field) {
    std::memcpy(&field, bytes, sizeof field);
    bytes += sizeof field;
  });
}

}  // namespace entrodraw::io
