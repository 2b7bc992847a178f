#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>  // For std::data: <iterator> is slow to compile.
#include <type_traits>
#include <utility>

namespace entrodraw {
class engine;
}

// Every draw starts from one uniform 64-bit word. An engine's range is read at run time, because
// Boost's min() and max() are not constexpr; the optimizer folds it away when it is a constant.

namespace entrodraw::detail {

template <class Engine, class = void>
inline constexpr bool is_quasi_random = false;
template <class Engine>
inline constexpr bool
    is_quasi_random<Engine, std::void_t<decltype(std::declval<Engine&>().dimension())>> = true;

/// Whether a range is contiguous and writable, with elements of type T.
template <class T, class Range, class = void>
inline constexpr bool is_array_of = false;
template <class T, class Range>
inline constexpr bool
    is_array_of<T, Range, std::void_t<decltype(std::data(std::declval<Range&>()))>> =
        std::is_same_v<decltype(std::data(std::declval<Range&>())), T*>;

/// With this many random bits, no tail of probability above 1e-18 is truncated.
inline constexpr int min_word_bits = 60;

/// Reads calls of `get_digit` as a fraction in base `max_digit` + 1, least significant digit first.
/// Nothing is rejected, so the number of calls is fixed and a constant engine cannot hang a draw.
template <class GetDigit>
inline std::uint64_t combine_digits(GetDigit get_digit, std::uint64_t max_digit,
                                    bool is_single_call = false) {
  __extension__ using uint128 = unsigned __int128;
  const std::uint64_t base = max_digit == 0 ? 2 : max_digit + 1;
  const int digit_bits = 63 - __builtin_clzll(base);
  const int call_count = is_single_call ? 1 : (min_word_bits + digit_bits - 1) / digit_bits;
  std::uint64_t word = 0;
  for (int call = 0; call < call_count; ++call) {
    if ((base & (base - 1)) == 0) {
      word = (get_digit() << (64 - digit_bits)) | (word >> digit_bits);
    } else {
      word = static_cast<std::uint64_t>(((uint128{get_digit()} << 64) | word) / base);
    }
  }
  return word;
}

/// The leading `Bits` bits of a fraction, which is clamped to [0, 1).
template <int Bits>
inline std::uint64_t to_fixed_point(double fraction) {
  constexpr std::uint64_t max_value = ~std::uint64_t{0} >> (64 - Bits);
  constexpr double scale = 2 * static_cast<double>(std::uint64_t{1} << (Bits - 1));
  if (fraction >= 1) return max_value;
  // Converting to an unsigned word takes a branch that is mispredicted half of the time. A signed
  // word omits only the last bit, which is 0 in all but the smallest fractions.
  if (Bits == 64 && fraction >= 0x1p-11) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(fraction * 0x1p63)) << 1;
  }
  return fraction > 0 ? static_cast<std::uint64_t>(fraction * scale) : 0;
}

template <class Engine>
inline std::uint64_t combine_fractions(Engine& g) {
  const auto get_fraction = [&g] {
    const auto min_value = static_cast<double>((g.min)());
    return (static_cast<double>(g()) - min_value) / (static_cast<double>((g.max)()) - min_value);
  };
  if constexpr (is_quasi_random<Engine>) {
    return to_fixed_point<64>(get_fraction());
  } else {
    // Such an engine does not report its resolution, and the coarsest in use have 24 bits.
    constexpr int trusted_bits = 22;
    return combine_digits([&] { return to_fixed_point<trusted_bits>(get_fraction()); },
                          (std::uint64_t{1} << trusted_bits) - 1);
  }
}

/// A uniform word from any standard or Boost engine. A 64-bit engine is called once. So is a
/// quasi-random one, whose output is mapped monotonically onto the high bits.
template <class Engine>
inline std::uint64_t draw_word(Engine& g) {
  if constexpr (std::is_floating_point_v<decltype(g())>) {
    return combine_fractions(g);
  } else {
    const auto min_value = static_cast<std::uint64_t>((g.min)());
    const std::uint64_t max_digit = static_cast<std::uint64_t>((g.max)()) - min_value;
    const auto get_digit = [&g, min_value] { return static_cast<std::uint64_t>(g()) - min_value; };
    if (max_digit == ~std::uint64_t{0}) return get_digit();
    return combine_digits(get_digit, max_digit, is_quasi_random<Engine>);
  }
}

/// The same words as `count` calls of draw_word.
template <class Engine>
inline void fill_words(Engine& g, std::uint64_t* words, std::size_t count) {
  if constexpr (std::is_same_v<Engine, engine>) {
    g.generate_random(words, count);
  } else {
    for (std::size_t i = 0; i < count; ++i) words[i] = draw_word(g);
  }
}

}  // namespace entrodraw::detail
