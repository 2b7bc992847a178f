#include <entrodraw/discrete_family.hpp>

#include <cmath>
#include <numeric>

#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"

namespace {

using entrodraw::discrete_family;
using entrodraw::interpolation;

/// The weight of a table at x, by the definition of its law.
double interpolate_table(const entrodraw::table& source, double x) {
  const std::size_t j = std::ranges::upper_bound(source.x, x) - source.x.begin();
  if (j == 0 || j == source.x.size()) return 0;
  const double a = source.y[j - 1];
  const double b = source.y[j];
  const int law = static_cast<int>(source.law);
  if (law == 1) return a;
  const double linear = (x - source.x[j - 1]) / (source.x[j] - source.x[j - 1]);
  const double t = law % 2 == 0
                       ? linear
                       : std::log(x / source.x[j - 1]) / std::log(source.x[j] / source.x[j - 1]);
  if (law < 4) return a + t * (b - a);
  return a == 0 || b == 0 ? a + linear * (b - a) : a * std::pow(b / a, t);
}

/// Tables with thresholds, jumps and zeros, beside one that covers [1, 100].
std::vector<entrodraw::table> make_random_tables(int round, const auto& draw_uniform) {
  std::vector<entrodraw::table> tables{{{1, 100}, {0.01, 0.02}, interpolation::linear}};
  for (int k = 0; k < round % 9; ++k) {
    auto& source = tables.emplace_back(std::vector<double>{1 + 30 * draw_uniform()},
                                       std::vector<double>{k % 2 * draw_uniform()},
                                       static_cast<interpolation>(1 + (k + round / 9) % 5));
    for (int i = 0; i < 30; ++i) {
      source.x.push_back(source.x.back() + (i % 7 == 3 ? 0 : 2 * draw_uniform()));
      source.y.push_back(i == 20 ? 0 : 1 + (i % 5 == 0 ? 9 : 0.1) * draw_uniform());
    }
  }
  return tables;
}

TEST_CASE("a choice among tables on their own grids follows each law exactly") {
  entrodraw::engine rng(1);
  const auto draw_uniform = [&] { return static_cast<double>(rng() >> 11U) * 0x1p-53; };
  for (int round = 0; round < 30; ++round) {
    const std::vector<entrodraw::table> tables = make_random_tables(round, draw_uniform);
    const auto choice = entrodraw::from_bytes<discrete_family>(to_bytes(discrete_family(tables)));
    double error = 0;
    for (int i = 0; i < 1000; ++i) {
      const double x =
          i % 8 == 0 ? tables.back().x[i % (tables.back().x.size() - 1)] : 1 + 99 * draw_uniform();
      std::vector<double> sums{0};
      for (const auto& source : tables) sums.push_back(sums.back() + interpolate_table(source, x));
      const double u = entrodraw::detail::to_family_probability(entrodraw::engine(rng)());
      const std::int64_t k = choice(rng, x);
      error = std::max({error, sums[k] / sums.back() - u, u - sums[k + 1] / sums.back(),
                        std::abs(choice.cdf(k, x) - sums[k + 1] / sums.back()),
                        std::abs(choice.total_weight(x) / sums.back() - 1)});
    }
    CAPTURE(round);
    CHECK(error < 1e-11);
  }
}

TEST_CASE("a choice follows the law of each region of a table") {
  const entrodraw::table capture({1, 100, 200}, {10, 1, 3},
                                 {{2, interpolation::log_log}, {3, interpolation::linear}});
  const discrete_family choice(
      {capture, entrodraw::table({1, 200}, {2, 2}, interpolation::linear)});
  CHECK_THAT(choice.pmf(0, 4), WithinRel(5.0 / 7, 1e-14));
  CHECK_THAT(choice.pmf(0, 150), WithinRel(0.5, 1e-14));
}

TEST_CASE("a choice on one grid has thresholds and jumps") {
  const discrete_family choice({1, 2, 2, 4, 8},
                               {{0, 0, 0}, {1, 0, 0}, {1, 0, 4}, {4, 0, 1}, {0, 1, 0}},
                               interpolation::log_log, "E");
  entrodraw::engine rng(1);
  CHECK_FALSE(choice.can_draw(1));
  CHECK_THROWS_WITH(choice(rng, 1), contains_text("every weight is 0 at E = 1"));
  CHECK(choice.total_weight(1.5) == 0.5);
  CHECK(choice.quantile(1, std::nextafter(2, 0)) == 0);
  CHECK(choice.pmf(2, 2) == 0.8);
  CHECK_THAT(choice.pmf(0, std::sqrt(8)), WithinRel(0.5, 1e-14));
  CHECK(choice.quantile(0, 8) == 1);
  CHECK(choice.cdf(-1, 3) == 0);
  CHECK(choice.upper_cdf(2, 3) == 0);
  CHECK_THROWS_WITH(choice(rng, 8.5), contains_text("outside"));
}

TEST_CASE("a choice names the position of an invalid table") {
  constexpr interpolation law = interpolation::log_log;
  CHECK_THROWS_WITH(discrete_family({1, 2}, {{1}, {-1}}, law), contains_text("weights[1][0]"));
  CHECK_THROWS_WITH(discrete_family({2, 1}, {{1}, {1}}, law), contains_text("grid[1]"));
  CHECK_THROWS_WITH(discrete_family({0, 1}, {{1}, {1}}, law), contains_text("positive"));
  CHECK_THROWS_WITH(discrete_family({1, 2}, {{1}, {1, 2}}, law),
                    contains_text("weights[1].size()"));
  CHECK_THROWS_WITH(discrete_family({1, 2}, {{0}, {0}}, law), "every weight is 0");
  const std::vector<entrodraw::table> tables{{{1, 2}, {1, 1}, law}, {{1, 2}, {1, NAN}, law}};
  CHECK_THROWS_WITH(discrete_family(tables), contains_text("alternative 1: row"));
  CHECK_THROWS_AS(discrete_family(std::vector<entrodraw::table>()), entrodraw::invalid_argument);
}

}  // namespace
