#include <entrodraw/engine.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <hwy/targets.h>

#include "support/catch.hpp"

namespace {

using entrodraw::engine;
using state_type = engine::state_type;
using words = std::vector<std::uint64_t>;

static_assert(std::uniform_random_bit_generator<engine>);

words draw_words(engine& g, std::size_t count) {
  words result(count);
  for (auto& word : result) word = g();
  return result;
}

/// One step of the xoshiro256 recurrence, as its paper states it.
state_type advance_state(const state_type& s) {
  return {s[0] ^ s[1] ^ s[3], s[0] ^ s[1] ^ s[2], s[0] ^ (s[1] << 17) ^ s[2],
          std::rotl(s[1] ^ s[3], 45)};
}

/// A linear map over GF(2), as the images of the 256 single bits.
using bit_matrix = std::array<state_type, 256>;

state_type apply_map(const bit_matrix& map, const state_type& state) {
  state_type sum{};
  for (std::size_t bit = 0; bit < map.size(); ++bit) {
    if (((state[bit / 64] >> bit % 64) & 1) == 0) continue;
    for (std::size_t word = 0; word < sum.size(); ++word) sum[word] ^= map[bit][word];
  }
  return sum;
}

/// 2^128 steps, by squaring the recurrence: independent of the published jump polynomial.
bit_matrix make_jump_matrix() {
  bit_matrix map{};
  for (std::size_t bit = 0; bit < map.size(); ++bit) {
    map[bit][bit / 64] = std::uint64_t{1} << bit % 64;
    map[bit] = advance_state(map[bit]);
  }
  for (int squaring = 0; squaring < 128; ++squaring) {
    const bit_matrix previous = map;
    for (state_type& column : map) column = apply_map(previous, column);
  }
  return map;
}

TEST_CASE("the first lane gives the known answers of the reference xoshiro256++") {
  const words expected{41943041U,
                       58720359U,
                       3588806011781223U,
                       3591011842654386U,
                       9228616714210784205U,
                       9973669472204895162U,
                       14011001112246962877U,
                       12406186145184390807U,
                       15849039046786891736U,
                       10450023813501588000U};
  engine g = engine::from_state({1, 2, 3, 4});
  for (const std::uint64_t word : expected) {
    CHECK(g() == word);
    g.discard(engine::lanes - 1);
  }
}

TEST_CASE("lanes are 2^128 steps apart, on every instruction set") {
  const bit_matrix jump = make_jump_matrix();
  words expected(std::size_t{600} * engine::lanes);
  state_type start{1, 2, 3, 4};
  for (std::size_t lane = 0; lane < engine::lanes; ++lane, start = apply_map(jump, start)) {
    state_type s = start;
    for (std::size_t i = lane; i < expected.size(); i += engine::lanes, s = advance_state(s)) {
      expected[i] = std::rotl(s[0] + s[3], 23) + s[0];
    }
  }
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    words actual(expected.size());
    engine::from_state({1, 2, 3, 4}).generate_random(actual);
    CHECK(actual == expected);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("bulk fills, single calls and discards agree in any order") {
  engine single(7);
  engine bulk(7);
  engine discarding(7);
  for (const std::size_t count :
       {0, 1, 63, 64, 0, 65, 5, 256, 58, 128, 4099, 65535, 65536, 200'003}) {
    words actual(count);
    bulk.generate_random(actual);
    discarding.discard(count);
    CHECK(actual == draw_words(single, count));
    CHECK(bulk == single);
    CHECK(discarding == single);
  }
}

TEST_CASE("long discards add up") {
  engine once(7);
  engine twice(7);
  once.discard(~0ULL);
  twice.discard(0x123456789ABCDEF);
  twice.discard(~0ULL - 0x123456789ABCDEF);
  CHECK(once == twice);
  CHECK(once != engine(7));
}

TEST_CASE("seeded output is pinned") {
  engine g(1, 2);
  CHECK(draw_words(g, 1) == words{17464009401145681903U});
}

TEST_CASE("adjacent seeds and streams are uncorrelated") {
  // Each check of a bit is at 6 sigma: a false alarm in 1e-7 of runs over all 64.
  constexpr std::uint64_t grid_size = 64;
  std::set<std::uint64_t> seen;
  std::array<double, 64> flip_counts{};
  for (std::uint64_t seed = 0; seed < grid_size; ++seed) {
    std::uint64_t previous = engine(seed, grid_size)();
    for (std::uint64_t stream = 0; stream < grid_size; ++stream) {
      const std::uint64_t word = engine(seed, stream)();
      seen.insert(word);
      for (std::size_t bit = 0; bit < flip_counts.size(); ++bit) {
        flip_counts[bit] += static_cast<double>(((word ^ previous) >> bit) & 1);
      }
      previous = word;
    }
  }
  CHECK(seen.size() == grid_size * grid_size);
  for (const double count : flip_counts) CHECK_THAT(count, WithinAbs(2048, 6 * 32));
}

TEST_CASE("each seed overload matches its constructor") {
  engine g(5);
  g();
  CHECK(g != engine(5));
  g.seed(5);
  CHECK(g == engine(5, 0));
  g.seed();
  CHECK(g == engine());
  std::seed_seq sequence{1, 2, 3};
  g.seed(sequence);
  CHECK(g == engine(sequence));
  CHECK(g != engine());
  CHECK(engine::from_state({}) == engine());
}

TEMPLATE_TEST_CASE("an engine round-trips through a stream with any flags", "", char, wchar_t) {
  engine original(3, 4);
  original.discard(GENERATE(0, 5, 64));
  std::basic_stringstream<TestType> stream;
  stream << std::oct << std::noskipws << original << ' ' << original;
  const auto flags = stream.flags();
  engine first;
  engine second;
  REQUIRE(stream >> first >> second);
  CHECK(stream.flags() == flags);
  CHECK(first == original);
  CHECK(draw_words(second, 100) == draw_words(original, 100));
}

TEST_CASE("malformed text sets failbit and leaves the engine unchanged") {
  const std::string valid = (std::ostringstream() << engine(1)).str();
  std::string zero_state(513, '0');
  zero_state.back() = ';';
  std::istringstream stream(GENERATE_COPY(as<std::string>{}, "", "12;", "zz;", valid.substr(2),
                                          valid.substr(0, 512), zero_state));
  engine g(9);
  CHECK_FALSE(stream >> g);
  CHECK(g == engine(9));
}

}  // namespace
