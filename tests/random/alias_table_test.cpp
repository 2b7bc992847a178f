#include <entrodraw/detail/alias_table.hpp>

#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include <entrodraw/error.hpp>

#include "support/catch.hpp"

using entrodraw::detail::alias_table;

TEST_CASE("evenly spaced words select each index in proportion to its weight") {
  const std::size_t size = GENERATE(1U, 2U, 7U, 100U);
  std::mt19937_64 random(size);
  std::vector<double> weights(size);
  for (std::size_t i = 0; i < size; ++i) {
    weights[i] = i % 3 == 1 ? 0 : std::exp(std::normal_distribution<>(0, 2)(random));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const alias_table table(weights);

  constexpr std::uint64_t word_count = 1U << 20U;
  std::vector<double> counts(size);
  for (std::uint64_t k = 0; k < word_count; ++k) ++counts[table(k << 44U)];
  for (std::size_t i = 0; i < size; ++i) {
    // An index has at most one interval in each column, whose count is off by less than 1.
    const double tolerance = weights[i] > 0 ? static_cast<double>(size) : 0;
    CHECK_THAT(counts[i], WithinAbs(word_count * weights[i] / total, tolerance));
  }
}

TEST_CASE("extreme words and weights never select an index of zero weight") {
  const alias_table table({0, 1e308, 1e308, 0});
  for (const std::uint64_t word : {std::uint64_t{0}, ~std::uint64_t{0}}) {
    CHECK((table(word) == 1 || table(word) == 2));
    CHECK(alias_table()(word) == 0);
  }
}

TEST_CASE("an alias table rejects invalid weights") {
  CHECK_THROWS_WITH(alias_table({1, -1}), contains_text("weight 1 is -1"));
  CHECK_THROWS_WITH(alias_table({1, NAN}), contains_text("weight 1"));
  CHECK_THROWS_WITH(alias_table({0, 0, 0}), contains_text("positive weight"));
  CHECK_THROWS_WITH(alias_table(std::vector<double>{}), contains_text("positive weight"));
  CHECK_THROWS_AS(alias_table({1, -1}), entrodraw::invalid_argument);
  CHECK_THROWS_AS(alias_table({0, 0, 0}), entrodraw::invalid_argument);
}
