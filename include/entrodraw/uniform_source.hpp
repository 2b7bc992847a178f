#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include <entrodraw/detail/word.hpp>
#include <entrodraw/error.hpp>

namespace entrodraw {

/// The results of a generator that never returns 0: `step`, 2 `step`, ..., `count` `step`, all
/// equally likely.
struct generator_grid {
  double step;
  std::uint64_t count;
};

/// Adapts any callable that returns a uniform number in [0, 1] into a 64-bit engine.
///
///     entrodraw::uniform_source rng([] { return G4UniformRand(); });
///
/// The first call gives the leading bits of a word, so a draw is non-decreasing in it. Further
/// calls supply the bits that a coarse generator lacks, and the tails that no single call can
/// reach. The adapter is stateless: save or seed the underlying generator as usual.
template <class Uniform>
class uniform_source {
  static_assert(std::is_floating_point_v<std::decay_t<std::invoke_result_t<Uniform&>>>,
                "the callable must return a floating-point number in [0, 1]");

 public:
  using result_type = std::uint64_t;

  /// For a generator with at least 24 random bits. Outside the tails, a word takes one call if the
  /// value has more than 33 bits, and otherwise two.
  explicit uniform_source(Uniform uniform) : uniform_(std::move(uniform)) {}

  /// `bits` is the number of random leading bits in each result. From 52 bits up, every word takes
  /// exactly one call.
  explicit uniform_source(Uniform uniform, int bits)
      : uniform_(std::move(uniform)), bits_(bits), is_resolution_known_(true) {
    constexpr int max_bits = 8 * sizeof(uniform_());
    if (bits < 1 || bits > max_bits) {
      throw invalid_argument("uniform_source: bits must be in [1, " + std::to_string(max_bits) +
                             "], got " + std::to_string(bits) +
                             "; pass the generator's resolution, such as 24, 32 or 53");
    }
    tail_bits_ = bits >= single_call_bits
                     ? 0
                     : (bits < default_bits ? bits : default_bits) - tail_value_bits;
  }

  /// Each result gets an equal fraction of the words, so no probability is lost below the smallest
  /// result or above the largest. A word takes two calls, or three after either of those.
  explicit uniform_source(Uniform uniform, generator_grid grid)
      : uniform_(std::move(uniform)), grid_(check_grid(grid)) {}

  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return ~result_type{0}; }

  /// Throws `invalid_argument` if the callable returns a value outside [0, 1].
  [[gnu::always_inline]] result_type operator()() {
    if (grid_.count != 0) return draw_from_grid();
    return refine_word(read_fraction(), tail_bits_, 64);
  }

 private:
  using uint128 = __uint128_t;
  static constexpr int default_bits = 24;
  static constexpr int single_call_bits = 52;
  // Many generators never return 0, so the outer 64 values on each side form a single interval.
  static constexpr int tail_value_bits = 6;

  struct grid_map {
    result_type count = 0;  // 0 without a grid.
    double inverse_step = 0;
    uint128 reciprocal = 0;  // 2^128 / count.

    /// (index + fraction) / count, in fixed point.
    [[nodiscard]] result_type prepend_digit(result_type index, result_type fraction) const {
      return static_cast<result_type>(index * reciprocal >> 64) +
             static_cast<result_type>(fraction * (reciprocal >> 64) >> 64);
    }
  };

  static grid_map check_grid(generator_grid grid) {
    constexpr result_type min_count = result_type{1} << 22;
    constexpr result_type max_count = result_type{1} << 48;
    const double max_result = grid.step * static_cast<double>(grid.count);
    if (grid.count < min_count || grid.count > max_count ||
        !(max_result > 0.5 && max_result <= 1)) {
      throw invalid_argument(
          "uniform_source: count must be in [2^22, 2^48] and step * count in (0.5, 1], got " +
          std::to_string(grid.count) + " and " + std::to_string(max_result) +
          "; for another generator, pass its bits");
    }
    return {grid.count, 1 / grid.step, ~uint128{0} / grid.count};
  }

  [[gnu::always_inline]] result_type draw_from_grid() {
    const result_type first = read_index();
    const result_type second = read_index();
    const bool is_extreme = first == 0 || first == grid_.count - 1;
    const result_type rest = is_extreme ? grid_.prepend_digit(read_index(), 0) : 0;
    return grid_.prepend_digit(first, grid_.prepend_digit(second, rest));
  }

  result_type read_index() {
    const double u = read_uniform();
    // The product is near an integer, so truncating it after adding a half finds that integer.
    const double position = u * grid_.inverse_step + 0.5;
    const auto index = static_cast<result_type>(static_cast<std::int64_t>(position) - 1);
    if (index >= grid_.count) throw_off_grid(u);
    return index;
  }

  static bool is_in_tail(result_type word, int tail_bits) {
    const result_type width = result_type{1} << (64 - tail_bits);
    return word + width <= 2 * width - 1;
  }

  /// Completes the word of one call. Only the leading `needed_bits` of the result are used.
  [[gnu::always_inline]] result_type refine_word(result_type word, int tail_bits, int needed_bits) {
    if (tail_bits < 1 || tail_bits >= needed_bits || !is_in_tail(word, tail_bits)) {
      return append_low_bits(word);
    }
    return (word & ~(max() >> tail_bits)) | draw_tail_position(tail_bits, needed_bits) >> tail_bits;
  }

  /// Within 2^-`tail_bits` of 0 or 1, the position in that interval is drawn recursively.
  [[gnu::noinline]] result_type draw_tail_position(int tail_bits, int needed_bits) {
    constexpr int max_inner_tail_bits = 9;  // A missing value matters less in a wider interval.
    const int inner_bits = tail_bits < max_inner_tail_bits ? tail_bits : max_inner_tail_bits;
    return refine_word(read_fraction(), inner_bits, needed_bits - tail_bits);
  }

  /// Replaces the bits of `word` that may not be random with further calls.
  result_type append_low_bits(result_type word) {
    constexpr int min_random_bits = 44;
    constexpr int max_coarse_bits = 33;
    constexpr int coarse_tail_bits = 10;  // Beyond it, 31 bits give a relative error above 1e-6.
    const bool is_fine = word << max_coarse_bits != 0 && !is_in_tail(word, coarse_tail_bits);
    if (is_fine && !is_resolution_known_) return word;
    for (int count = bits_; count < min_random_bits; count += bits_) {
      word = (word & ~(max() >> count)) | read_fraction() >> count;
    }
    return word;
  }

  result_type read_fraction() { return detail::to_fixed_point<64>(read_uniform()); }

  double read_uniform() {
    const auto u = static_cast<double>(uniform_());
    if (u >= 0 && u <= 1) return u;
    throw_out_of_range(u);
  }

  [[noreturn]] static void throw_off_grid(double u) {
    throw invalid_argument("the generator returned " + std::to_string(u) +
                           ", outside its generator_grid; correct the grid, or pass its bits");
  }

  [[noreturn]] static void throw_out_of_range(double u) {
    throw invalid_argument("the generator returned " + std::to_string(u) +
                           "; it must be uniform on [0, 1]");
  }

  Uniform uniform_;
  int bits_ = default_bits;
  int tail_bits_ = default_bits - tail_value_bits;
  bool is_resolution_known_ = false;
  grid_map grid_;
};

}  // namespace entrodraw
