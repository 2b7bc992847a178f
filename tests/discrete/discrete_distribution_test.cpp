#include <entrodraw/maxent/discrete_distribution.hpp>

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>
#include <vector>

#include <entrodraw/error.hpp>

#include "support/catch.hpp"

using entrodraw::maxent::discrete_distribution;

TEST_CASE(
    "discrete_distribution is a RandomNumberDistribution that draws in proportion to weight") {
  const discrete_distribution weighted{0, 1, 0, 3, 6, 0};
  CHECK(weighted.min() == 1);
  CHECK(weighted.max() == 4);
  CHECK(discrete_distribution(weighted.param()) == weighted);
  CHECK(discrete_distribution().max() == 0);

  std::wstringstream text;
  discrete_distribution restored;
  text << weighted << " junk";
  CHECK(text >> restored);
  CHECK_FALSE(text >> restored);
  CHECK(restored == weighted);

  std::mt19937 bulk_engine(1);
  std::mt19937 single_engine(1);
  std::vector<int> draws(100'000);
  weighted.generate_random(draws, bulk_engine);
  CHECK(std::ranges::all_of(draws, [&](std::size_t draw) {
    return draw == discrete_distribution()(single_engine, restored);
  }));
  for (int state = 0; state < 6; ++state) {
    const double mean = 1e5 * weighted.probabilities()[static_cast<std::size_t>(state)];
    // Five standard deviations: a false alarm once in 500,000 seeds.
    CHECK_THAT(static_cast<double>(std::ranges::count(draws, state)),
               WithinAbs(mean, 5 * std::sqrt(mean)));
  }
}

TEST_CASE("discrete_distribution fills a range of proxy references") {
  std::vector<bool> flags(3);
  std::mt19937_64 rng(1);
  discrete_distribution({0, 1}).generate_random(flags, rng);
  CHECK(flags == std::vector<bool>(3, true));
}

TEST_CASE("discrete_distribution reports its state count and table size") {
  const entrodraw::discrete_report small = discrete_distribution{0, 1, 3}.report();
  const entrodraw::discrete_report large = discrete_distribution(std::vector(1000, 1.0)).report();
  CHECK(discrete_distribution().report().state_count == 1);
  CHECK(small.state_count == 3);
  CHECK(large.state_count == 1000);
  CHECK(large.bytes > 1000 * sizeof(double));
  CHECK(small.bytes < large.bytes);
  CHECK(to_string(small) ==
        "states          3\ntable           " + std::to_string(small.bytes) + " bytes\n");
}

TEST_CASE("discrete_distribution throws invalid_argument for invalid weights") {
  using weights = std::vector<double>;
  const weights invalid =
      GENERATE(weights{}, weights{0, 0}, weights{1, -1}, weights{1, NAN}, weights{1, INFINITY});
  CHECK_THROWS_AS(discrete_distribution(invalid), entrodraw::invalid_argument);
  CHECK_THROWS_WITH(discrete_distribution({1, -1}),
                    "entry 1 of the weights must be finite and non-negative, got -1");
  CHECK_THROWS_WITH(discrete_distribution({0, 0}), contains_text("at least one positive entry"));
}
