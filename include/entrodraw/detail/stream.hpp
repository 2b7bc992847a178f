#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>

#include <entrodraw/error.hpp>

// Stream operators write an object's bytes as hexadecimal digits followed by a semicolon. That
// works for any character type, and neither uses nor changes the stream's flags and locale.

namespace entrodraw::detail {

inline constexpr std::string_view hex_digits = "0123456789abcdef";

template <class Char, class Traits>
void write_hex(std::basic_ostream<Char, Traits>& out, std::string_view bytes) {
  std::basic_string<Char, Traits> text;
  text.reserve(2 * bytes.size() + 1);
  for (const char byte : bytes) {
    text += static_cast<Char>(hex_digits[static_cast<unsigned char>(byte) / 16]);
    text += static_cast<Char>(hex_digits[static_cast<unsigned char>(byte) % 16]);
  }
  text += static_cast<Char>(';');
  out.write(text.data(), static_cast<std::ptrdiff_t>(text.size()));
}

/// Returns an empty string on malformed input. The caller sets failbit.
template <class Char, class Traits>
std::string read_hex(std::basic_istream<Char, Traits>& in) {
  const auto read_char = [&in] {
    Char character{};
    return in.get(character) ? in.narrow(character, '\0') : '\0';
  };
  char first = read_char();
  while (std::string_view(" \t\r\n").find(first) != std::string_view::npos) first = read_char();
  std::string bytes;
  for (; first != ';'; first = read_char()) {
    const std::size_t high = hex_digits.find(first);
    if (high == std::string_view::npos) return {};
    const std::size_t low = hex_digits.find(read_char());
    if (low == std::string_view::npos) return {};
    bytes += static_cast<char>(16 * high + low);
  }
  return bytes;
}

/// A CRTP base that adds stream operators to a class that has `serialize` and `deserialize`.
template <class Object>
class streamable {
  friend Object;
  streamable() = default;

  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out,
                                                      const Object& source) {
    write_hex(out, source.serialize());
    return out;
  }

  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits>& operator>>(std::basic_istream<Char, Traits>& in,
                                                      Object& target) {
    try {
      target = Object::deserialize(read_hex(in));
    } catch (const error&) {
      in.setstate(in.failbit);
    }
    return in;
  }
};

}  // namespace entrodraw::detail
