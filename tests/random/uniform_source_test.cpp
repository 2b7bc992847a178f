#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include <entrodraw/distribution.hpp>
#include <entrodraw/uniform_source.hpp>

#include "support/catch.hpp"

using entrodraw::uniform_source;

namespace {

/// The word of the default source, whose generator returns `first` and then always `rest`.
std::uint64_t make_word(double first, double rest) {
  return uniform_source([&] { return std::exchange(first, rest); })();
}

}  // namespace

TEST_CASE("the number of calls per word depends on the generator's resolution") {
  const auto [bits, expected] = GENERATE(Catch::Generators::table<int, int>(
      {{15, 3}, {24, 2}, {31, 2}, {32, 2}, {48, 1}, {52, 1}, {53, 1}, {64, 1}}));
  int calls = 0;
  uniform_source source([&] { return ++calls / 7.0; }, bits);
  source();
  CHECK(calls == expected);
}

TEST_CASE("the default source makes a second call only for a coarse value or a tail") {
  const auto [bits, expected] =
      GENERATE(Catch::Generators::table<int, double>({{24, 2}, {32, 2}, {48, 1}, {53, 1}}));
  std::mt19937_64 twister(1);
  int calls = 0;
  uniform_source source([&, resolution = bits] {
    ++calls;
    return std::ldexp(static_cast<double>(twister() >> (64 - resolution)), -resolution);
  });
  std::uint64_t used_bits = 0;
  for (int i = 0; i < 10'000; ++i) used_bits |= source();
  CHECK_THAT(calls / 1e4, WithinAbs(expected, 0.005));
  CHECK(~used_bits >> 16 == 0);
}

TEST_CASE("the default source is monotone in its first call") {
  const double rest = GENERATE(0.0, 0.3, 1 - 0x1p-24);
  std::vector<double> first_values{0, 1};
  for (double u = 1e-15; u < 0.5; u *= 1.1) first_values.insert(first_values.end(), {u, 1 - u});
  std::ranges::sort(first_values);
  std::uint64_t previous = 0;
  for (const double u : first_values) {
    const std::uint64_t word = make_word(u, rest);
    CHECK(word >= std::exchange(previous, word));
    const double tolerance = std::min(u, 1 - u) > 0x1p-18 ? 0x1p-24 : 0x1p-18;
    CHECK_THAT(static_cast<double>(word) * 0x1p-64, WithinAbs(u, tolerance));
  }
}

TEST_CASE("u and 1 - u give antithetic draws") {
  const entrodraw::distribution<> normal("exp(-x^2/2)", {-entrodraw::inf, entrodraw::inf});
  std::mt19937_64 twister(2);
  double u = 0;
  uniform_source source([&] { return u; });
  uniform_source mirrored([&] { return 1 - u; });
  double product_sum = 0;
  double square_sum = 0;
  for (int i = 0; i < 10'000; ++i) {
    u = std::uniform_real_distribution<>()(twister);
    const double x = normal(source);
    product_sum += x * normal(mirrored);
    square_sum += x * x;
  }
  CHECK_THAT(product_sum / square_sum, WithinAbs(-1, 1e-6));
}

TEST_CASE("the extreme values of a 24-bit generator reach the ends of the word's range") {
  CHECK(make_word(0x1p-24, 0x1p-24) == 0);
  CHECK(~make_word(1 - 0x1p-24, 1 - 0x1p-24) == 0);
}

TEST_CASE("a low-resolution generator that never returns 0 samples both tails") {
  // Every pair of a 10-bit generator's outputs. One call could not go below 1e-3.
  constexpr int value_count = 1023;
  constexpr int pair_count = value_count * value_count;
  std::mt19937 twister(3);
  int digits = 0;
  int calls = 0;
  const auto generate = [&] {
    const int digit = (++calls > 2 ? static_cast<int>(twister() >> 1) : digits) % value_count;
    digits /= value_count;
    return (digit + 1) / 1024.0;
  };
  uniform_source source(generate, 10);
  constexpr std::uint64_t tail = std::uint64_t{1} << 53;
  int lower_count = 0;
  int upper_count = 0;
  for (int repetition = 0; repetition < 4; ++repetition) {
    for (int pair = 0; pair < pair_count; ++pair) {
      digits = pair;
      calls = 0;
      const std::uint64_t word = source();
      lower_count += static_cast<int>(word < tail);
      upper_count += static_cast<int>(~word < tail);
    }
  }
  CHECK_THAT(lower_count, WithinRel(4 * pair_count * 0x1p-11, 0.1));
  CHECK_THAT(upper_count, WithinRel(4 * pair_count * 0x1p-11, 0.1));
}

TEST_CASE("draws from a float generator follow the density") {
  const entrodraw::distribution<> decay("exp(-x)", {0, entrodraw::inf});
  std::mt19937 twister(1);
  uniform_source source([&] { return static_cast<float>(twister() >> 8) * 0x1p-24F; });
  std::vector<double> draws(100'000);
  decay.generate_random(draws, source);
  std::ranges::sort(draws);
  double distance = 0;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    distance = std::max(distance, std::abs(static_cast<double>(i) / 1e5 + std::expm1(-draws[i])));
  }
  CHECK(distance < 2.7 / std::sqrt(1e5));  // Kolmogorov's test, with a false-alarm rate of 1e-6.
}

TEST_CASE("the ends of the unit interval give finite draws, and other values throw") {
  const entrodraw::distribution<> normal("exp(-x^2/2)", {-entrodraw::inf, entrodraw::inf});
  double u = 0;
  uniform_source source([&] { return u; }, GENERATE(24, 53));
  CHECK(std::isfinite(normal(source)));
  u = 1;
  CHECK(std::isfinite(normal(source)));
  u = GENERATE(-0.1, 1.5, NAN);
  CHECK_THROWS_WITH(normal(source), contains_text("uniform on [0, 1]"));
  CHECK_THROWS_AS(normal(source), entrodraw::invalid_argument);
}

TEST_CASE("bits must fit in the generator's result type") {
  CHECK_THROWS_WITH(uniform_source([] { return 0.5F; }, 53), contains_text("[1, 32], got 53"));
  CHECK_THROWS_WITH(uniform_source([] { return 0.5; }, 0), contains_text("[1, 64], got 0"));
  CHECK_THROWS_AS(uniform_source([] { return 0.5; }, 0), entrodraw::invalid_argument);
}

TEST_CASE("a grid gives each result an equal fraction of the words, up to both ends") {
  const auto grid = GENERATE(entrodraw::generator_grid{0x1p-24, (1U << 24) - 1},
                             entrodraw::generator_grid{4.6566128e-10, 2147483562},
                             entrodraw::generator_grid{0x1p-32, 0xFFFFFFFF});
  const auto make_grid_word = [&](std::uint64_t first, std::uint64_t rest) {
    return uniform_source(
        [&] { return static_cast<double>(std::exchange(first, rest)) * grid.step; }, grid)();
  };
  CHECK(make_grid_word(1, 1) == 0);
  CHECK(~make_grid_word(grid.count, grid.count) < 8);
  const double cell_width = 0x1p64 / static_cast<double>(grid.count);
  for (std::uint64_t k = 1; k < grid.count; k = 3 * k / 2 + 1) {
    for (const std::uint64_t first : {k, grid.count - k}) {
      const std::uint64_t start = make_grid_word(first + 1, 1);
      CHECK_THAT(static_cast<double>(start),
                 WithinRel(static_cast<double>(first) * cell_width, 1e-9));
      CHECK(start - make_grid_word(first, grid.count) - 1 < (1U << 17));
    }
  }
}

TEST_CASE("an invalid grid, or a result outside it, throws") {
  using entrodraw::generator_grid;
  const auto get_zero = [] { return 0.0; };
  const generator_grid invalid = GENERATE(
      generator_grid{0x1p-10, 1023}, generator_grid{1e-3, 1U << 24}, generator_grid{NAN, 1U << 24});
  CHECK_THROWS_WITH(uniform_source(get_zero, invalid), contains_text("step * count in (0.5, 1]"));
  CHECK_THROWS_WITH(uniform_source(get_zero, generator_grid{0x1p-24, 1U << 24})(),
                    contains_text("outside its generator_grid"));
}
