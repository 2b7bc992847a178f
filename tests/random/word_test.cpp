#include <entrodraw/detail/word.hpp>

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <boost/random/additive_combine.hpp>
#include <boost/random/faure.hpp>
#include <boost/random/lagged_fibonacci.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/ranlux.hpp>
#include <boost/random/shuffle_order.hpp>
#include <boost/random/sobol.hpp>

#include <entrodraw/engine.hpp>

#include "support/catch.hpp"

namespace {

using entrodraw::detail::draw_word;

template <class Value>
struct constant_engine {
  Value min_value;
  Value max_value;
  Value value;
  int call_count = 0;

  Value min() const { return min_value; }
  Value max() const { return max_value; }
  Value operator()() {
    ++call_count;
    return value;
  }
};

TEMPLATE_TEST_CASE("the leading 56 bits of a word are uniform", "", std::mt19937, std::minstd_rand,
                   std::ranlux24_base, std::ranlux48_base, std::knuth_b, boost::mt19937,
                   boost::ecuyer1988, boost::kreutzer1986, boost::lagged_fibonacci607,
                   boost::ranlux3_01, entrodraw::engine) {
  // A chi-square with 255 degrees of freedom exceeds 400 with probability 2e-8, for each byte.
  constexpr int expected = 64;
  TestType g;
  std::vector<std::uint64_t> words(256 * expected);
  entrodraw::detail::fill_words(g, words.data(), words.size());
  for (int shift = 8; shift < 64; shift += 8) {
    std::vector<double> counts(256);
    for (const std::uint64_t word : words) ++counts[(word >> shift) % 256];
    double chi_square = 0;
    for (const double count : counts) chi_square += std::pow(count - expected, 2) / expected;
    CHECK(chi_square < 400);
  }
  TestType copy;
  for (std::size_t i = 0; i < 100; ++i) CHECK(draw_word(copy) == words[i]);
}

TEMPLATE_TEST_CASE("a 64-bit engine is passed through", "", std::mt19937_64, boost::mt19937_64) {
  TestType g;
  TestType copy;
  for (int i = 0; i < 3; ++i) CHECK(draw_word(g) == copy());
}

TEST_CASE("words come within 2^-60 of both ends, in a fixed number of calls") {
  const auto [min_value, max_value, call_count] =
      GENERATE(table<std::uint64_t, std::uint64_t, int>({
          {0, 1, 60},
          {0, 714024, 4},
          {0, (1 << 24) - 1, 3},
          {1, 2147483646, 2},
          {0, 0xffffffff, 2},
          {0, 0xffffffffffff, 2},
          {1, ~std::uint64_t{0}, 1},
      }));
  constant_engine<std::uint64_t> low{min_value, max_value, min_value};
  constant_engine<std::uint64_t> high{min_value, max_value, max_value};
  CHECK(draw_word(low) == 0);
  CHECK(~draw_word(high) < 16);
  CHECK(high.call_count == call_count);
}

TEST_CASE("a floating-point engine may return either end of its range") {
  constant_engine<float> low{0, 1, 0};
  constant_engine<float> high{0, 1, 1};
  CHECK(draw_word(low) == 0);
  CHECK(~draw_word(high) == 0);
}

TEST_CASE("a quasi-random engine gives one coordinate for each word") {
  boost::random::sobol wide(2);
  boost::random::sobol_engine<std::uint32_t, 32> narrow(2);
  boost::random::faure real(2);
  auto wide_copy = wide;
  auto narrow_copy = narrow;
  auto real_copy = real;
  for (int i = 0; i < 100; ++i) {
    CHECK(draw_word(wide) == wide_copy());
    CHECK(draw_word(narrow) == std::uint64_t{narrow_copy()} << 32);
    CHECK(std::ldexp(static_cast<double>(draw_word(real)), -64) == real_copy());
  }
}

}  // namespace
