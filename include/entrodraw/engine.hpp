#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <entrodraw/detail/api.h>
#include <entrodraw/detail/stream.hpp>

namespace entrodraw {

/// A standard random number engine that also generates in bulk, with SIMD instructions.
///
/// It runs eight copies of Blackman and Vigna's xoshiro256++, spaced 2^128 steps apart, and
/// interleaves their outputs. The sequence is the same on every machine, singly or in bulk.
/// It is not for cryptography.
class ENTRODRAW_API engine {
  template <class Sequence>
  using enable_if_seed_sequence = decltype(std::declval<Sequence&>().generate(
      std::declval<std::uint32_t*>(), std::declval<std::uint32_t*>()));

 public:
  using result_type = std::uint64_t;
  using state_type = std::array<std::uint64_t, 4>;
  static constexpr result_type default_seed = 0;
  static constexpr unsigned lanes = 8;

  engine() : engine(default_seed) {}
  /// Each pair of `seed` and `stream` gives a distinct state. Use one stream per thread or rank.
  explicit engine(result_type seed, result_type stream = 0);
  template <class Sequence, class = enable_if_seed_sequence<Sequence>>
  explicit engine(Sequence& sequence) {
    std::array<std::uint32_t, 8> halves{};
    sequence.generate(halves.data(), halves.data() + halves.size());
    state_type state{};
    for (std::size_t i = 0; i < state.size(); ++i) {
      state[i] = (result_type{halves[2 * i + 1]} << 32) | halves[2 * i];
    }
    initialize_lanes(state);
  }

  /// Starts the first lane from a state of xoshiro256++. All zeros selects `default_seed`.
  static engine from_state(const state_type& state);

  void seed(result_type seed = default_seed, result_type stream = 0) {
    *this = engine(seed, stream);
  }
  template <class Sequence, class = enable_if_seed_sequence<Sequence>>
  void seed(Sequence& sequence) {
    *this = engine(sequence);
  }

  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return ~result_type{0}; }

  result_type operator()() noexcept {
    unsigned index = index_;
    if (__builtin_expect(static_cast<long>(index == buffer_size), 0) != 0) {
      refill();
      index = 0;
    }
    index_ = index + 1;
    return buffer_[index];
  }

  /// The same words as `count` single calls.
  void generate_random(result_type* words, std::size_t count) noexcept;
  /// Fills a vector, array or span of words.
  template <class Range, class = std::enable_if_t<
                             std::is_same_v<decltype(std::declval<Range&>().data()), result_type*>>>
  void generate_random(Range&& words) noexcept {
    generate_random(words.data(), words.size());
  }

  /// Takes O(log count) time, and at most about 0.1 ms.
  void discard(unsigned long long count) noexcept;

  friend bool operator==(const engine& a, const engine& b) noexcept { return a.equals(b); }
  friend bool operator!=(const engine& a, const engine& b) noexcept { return !a.equals(b); }

  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out,
                                                      const engine& source) {
    detail::write_hex(out, source.save_snapshot());
    return out;
  }

  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits>& operator>>(std::basic_istream<Char, Traits>& in,
                                                      engine& target) {
    if (!target.restore_snapshot(detail::read_hex(in))) in.setstate(in.failbit);
    return in;
  }

 private:
  static constexpr unsigned buffer_size = 8 * lanes;

  void initialize_lanes(state_type state);
  void refill() noexcept;
  [[nodiscard]] bool equals(const engine& other) const noexcept;
  [[nodiscard]] std::string save_snapshot() const;
  [[nodiscard]] bool restore_snapshot(std::string_view snapshot);

  /// Word w of lane l is at w * lanes + l.
  std::array<result_type, std::size_t{4} * lanes> state_{};
  std::array<result_type, buffer_size> buffer_{};
  unsigned index_ = buffer_size;  ///< Of the next unread word in `buffer_`.
};

}  // namespace entrodraw
