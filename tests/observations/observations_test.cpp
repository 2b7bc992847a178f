#include "observations/observations.hpp"

#include <cmath>

#include <entrodraw/estimate.hpp>

#include "observations/coordinate_transform.hpp"
#include "support/catch.hpp"
#include "support/estimate_cases.hpp"

using namespace entrodraw;

TEST_CASE("an invalid row is reported with its number") {
  CHECK_THROWS_WITH(estimate({1, NAN, 3}), contains_text("row 2: x is nan"));
  CHECK_THROWS_WITH(estimate({1, 2, inf}), contains_text("row 3"));
  CHECK_THROWS_WITH(estimate({1, 2, 7}, {0, 5}), contains_text("row 3: x is 7, outside"));
  CHECK_THROWS_WITH(estimate({1, 2}, weights({1, -1})), contains_text("row 2: the weight"));
  CHECK_THROWS_MATCHES(estimate({1, NAN, 3}), row_error,
                       Catch::Matchers::Predicate<row_error>(
                           [](const row_error& failure) { return failure.index() == 1; }));
}

TEST_CASE("invalid columns, bounds and weights are rejected") {
  const auto check_rejected = [](const auto& call, const std::string& text) {
    INFO(text);
    CHECK_THROWS_AS(call(), invalid_argument);
    CHECK_THROWS_WITH(call(), contains_text(text));
  };
  check_rejected([] { return estimate({4, 4, 4}); }, "constant");
  check_rejected([] { return estimate({4}); }, "from 2");
  check_rejected([] { return estimate({0, 1e-200}); }, "rescale");
  check_rejected([] { return estimate({1, 2}, {3, 0}); }, "lower < upper");
  check_rejected([] { return estimate({1, 2}, weights({1})); }, "1 weights for 2 rows");
  check_rejected([] { return estimate({1, 2}, weights({0, 0})); }, "zero");
  check_rejected([] { return estimate({1, 2}, counts({0.5, 0.5})); }, "sum of the counts");
  check_rejected([] { return estimate_joint({{"a", {1, 2, 3}}, {"b", {1, 2}}}); },
                 "equal lengths: b has 2 and a has 3");
  check_rejected([] { return estimate_joint(std::vector<column>(17, {"a", {1, 2}})); },
                 "at most 16");
}

TEST_CASE("weights are scaled to the effective number of rows, and counts are not") {
  CHECK(observations::normalize_row_weights(weights({8, 8, 0}), 3) == std::vector<double>{1, 1, 0});
  CHECK(observations::normalize_row_weights(counts({8, 8, 0}), 3) == std::vector<double>{8, 8, 0});
}

TEST_CASE("values that differ only by rounding are tied") {
  const auto values = observations::collect_values("x", std::vector{1.0, 0.1 + 0.2, 0.3}, {0, 1});
  REQUIRE(values.size() == 2);
  CHECK(values[0].weight == 2);
  CHECK(values[0].is_tied());
  CHECK_FALSE(values[1].is_tied());
}

TEST_CASE("compression keeps the weight and the first three moments") {
  const std::vector<double> sample = estimate_cases::exponential().sample(20'000, 1);
  const observations::compressed_sample compressed(
      observations::collect_varying("x", sample, {0, inf}), {0, inf});
  CHECK(compressed.x.size() < 1000);
  for (const int power : {0, 1, 2, 3}) {
    double expected = 0;
    for (const double x : sample) expected += std::pow(x, power);
    double actual = 0;
    for (std::size_t i = 0; i < compressed.x.size(); ++i) {
      actual += compressed.weight[i] * std::pow(compressed.x[i], power);
    }
    CHECK_THAT(actual, WithinRel(expected, 1e-10));
  }
}

TEST_CASE("each coordinate agrees with its slope and its inverse") {
  using observations::coordinate;
  for (const coordinate& map :
       {coordinate{coordinate::form::linear, 1, 2}, coordinate{coordinate::form::arcsinh, 1, 2},
        coordinate{coordinate::form::logarithmic, 0, 2, {-1, inf}},
        coordinate{coordinate::form::logarithmic, 0, 2, {-inf, 5}},
        coordinate{coordinate::form::logarithmic, 0, 2, {-1, 5}}}) {
    CHECK_THAT(map.inverse(map(3)), WithinRel(3, 1e-14));
    CHECK_THAT((map(3 + 1e-6) - map(3 - 1e-6)) / 2e-6, WithinRel(map.slope(3), 1e-8));
  }
}
