#include <entrodraw/counter_based.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"

namespace {

TEST_CASE("counter-based draws depend on neither the parts nor their alignment") {
  const entrodraw::distribution<float> sampler("1", {0.1, 0.7});
  const std::size_t start = GENERATE(0U, 1U);
  const std::size_t split = GENERATE(0U, 1U, 2U, 5U);
  std::vector<float> expected(start + 10);
  entrodraw::philox rng(3, 8);
  sampler.generate_random(expected.data() + start, 9, rng);
  std::vector<float> draws(expected.size());
  generate_random(view_of(sampler), draws.data() + start + split, 9 - split, 3, 8 + split);
  generate_random(view_of(sampler), draws.data() + start, split, 3, 8);
  CHECK(draws == expected);
}

TEST_CASE("counter-based integers mark an invalid parameter and an overflow") {
  const entrodraw::discrete_family choice({0, 1}, {{0, 1}, {0, 1}},
                                          entrodraw::interpolation::linear);
  const std::array parameters{0.5F, 2.0F};
  std::array<int, 2> integers{};
  std::array<double, 2> reals{};
  generate_random(view_of(choice), integers.data(), 2, 1, 0, parameters.data());
  generate_random(view_of(choice), reals.data(), 2, 1, 0, parameters.data());
  CHECK(integers == std::array{1, std::numeric_limits<int>::min()});
  CHECK((reals[0] == 1 && std::isnan(reals[1])));
  const entrodraw::discrete large("1", {3e9, 4e9});
  generate_random(view_of(large), integers.data(), 1, 1, 0);
  CHECK(integers[0] == std::numeric_limits<int>::min());

  const float* p = parameters.data();
  CHECK_THROWS_WITH(generate_random(view_of(choice), reals.data(), 2, 1, 0, p, p),
                    contains_text("2 arrays"));
  CHECK_THROWS_WITH(generate_random(view_of(choice), reals.data(), 2, 1, UINT64_MAX, p),
                    contains_text("exceeds 2^64"));
}

TEST_CASE("a compact view gives the family's draws, in both tails too") {
  const auto sampler = entrodraw::load<entrodraw::family>(
      ENTRODRAW_TEST_DATA +
      std::string(GENERATE("/known_answers/compton", "/known_answers/tails",
                           "/format1/family_tables", "/format1/family_callable")) +
      ".edraw");
  const entrodraw::family_view view(sampler);
  const entrodraw::compact_family_view compact = view.to_compact();
  const entrodraw::parameter range = sampler.parameters().at(0);
  entrodraw::philox rng(1);
  for (unsigned i = 0; i < 2000; ++i) {
    const double p = std::lerp(range.lower, range.upper, static_cast<double>(rng()) * 0x1p-64);
    const std::uint64_t word = (rng() >> i % 41) ^ (i % 2 == 0 ? 0 : UINT64_MAX);
    REQUIRE(edraw_to_bits(compact.draw(word, p)) == edraw_to_bits(view.draw(word, p)));
  }
  CHECK(std::isnan(compact.draw(rng(), 2 * range.upper + 1)));
}

TEST_CASE("bytecode gives the same result in slots if no live result is overwritten") {
  entrodraw::philox rng(2);
  int fitting_count = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const std::uint64_t count = 1 + rng() % 16;
    std::vector code{static_cast<double>(count)};
    for (std::uint64_t index = 3; index < 3 + count; ++index) {
      code.push_back(static_cast<double>(rng() % (EDRAW_IF_POSITIVE + 1)));
      for (int k = 0; k < 3; ++k) code.push_back(static_cast<double>(rng() % index));
    }
    if (!entrodraw::detail::fits_slots(code.data())) continue;
    ++fitting_count;
    const std::array p{1.7, 0.0, 0.0};
    const double expected = edraw_run_bytecode(code.data(), p.data());
    const double result = entrodraw::detail::run_bytecode_in_slots(code.data(), p[0]);
    REQUIRE((result == expected || (std::isnan(result) && std::isnan(expected))));
  }
  CHECK((fitting_count > 500 && fitting_count < 1900));
}

TEST_CASE("a family of several parameters has no compact view") {
  const auto sampler = entrodraw::load<entrodraw::family>(ENTRODRAW_TEST_DATA
                                                          "/format1/family_two_parameters.edraw");
  CHECK_THROWS_WITH(view_of(sampler).to_compact(), contains_text("one parameter"));
}

}  // namespace
