#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include <entrodraw/distribution.hpp>

#include "support/catch.hpp"
#include "support/random_numbers.hpp"
#include "support/univariate_cases.hpp"
#include "univariate/model/cut_table.hpp"

namespace {

using entrodraw::distribution;
using entrodraw::domain;
using entrodraw::inf;

/// Checks the u-error within random cuts against the encoder, and returns the fraction of the cuts
/// that the table serves. Their ends are draws, infinite, or as far as 1e-5 into a tail.
double check_random_cuts(const distribution<>& d) {
  constexpr int cut_count = 400;
  entrodraw::univariate::cut_table table(entrodraw::detail::access::get_state(d).trained());
  random_numbers random(1);
  int served_count = 0;
  double max_error = 0;
  for (int i = 0; i < cut_count; ++i) {
    const double a = d.quantile(random.uniform(0, 1));
    const double b = d.quantile(random.uniform(0, 1));
    const double tail = random.log_uniform(1e-5, 1);
    const std::vector<domain> cuts{{std::min(a, b), std::max(a, b)},
                                   {a, inf},
                                   {-inf, d.quantile(tail)},
                                   {d.upper_quantile(tail), inf}};
    const domain cut = cuts[i % cuts.size()];
    const double u = random.uniform(0, 1);
    const std::optional<double> x = table.find_quantile(cut, u, 1 - u);
    if (!x) continue;
    ++served_count;
    REQUIRE((*x >= cut.lower && *x <= cut.upper && *x == d.quantile(u, cut)));
    const auto get_cut_cdf = [&](double y) {
      return y < cut.lower ? 0 : d.probability({cut.lower, y}) / d.probability(cut);
    };
    max_error = std::max({max_error, get_cut_cdf(std::nextafter(*x, -inf)) - u,
                          u - get_cut_cdf(std::nextafter(*x, inf))});
  }
  CHECK(max_error <= d.report().tolerance / 4);
  return static_cast<double>(served_count) / cut_count;
}

}  // namespace

TEST_CASE("the cut table meets the tolerance within a cut, for every reference density") {
  std::vector<double> served_fractions;
  for (const univariate_case& c : univariate_cases()) {
    CAPTURE(c.name);
    served_fractions.push_back(check_random_cuts({c.formula, c.range}));
  }
  std::ranges::sort(served_fractions);
  CHECK(served_fractions.front() > 0.6);  // Doubles do not resolve the tail at a pole.
  CHECK(served_fractions[3] > 0.98);
}

TEST_CASE("the cut table follows the tolerance") {
  entrodraw::options settings;
  settings.tolerance = GENERATE(1e-3, 1e-7, 1e-12);
  CHECK(check_random_cuts({"x^3/(exp(x)-1)", {0, inf}, settings}) > 0.9);
}

TEST_CASE("the cut table serves tables, lines and mixtures") {
  using enum entrodraw::interpolation;
  random_numbers random(2);
  std::vector<double> x;
  std::vector<double> y;
  for (int i = 1; i <= 100; ++i) {
    x.push_back(i * i);
    y.push_back(random.uniform(0.01, 1));
  }
  for (const auto law : {histogram, linear, log_x, log_y, log_log})
    CHECK(check_random_cuts(distribution<>(entrodraw::table(x, y, law))) > 0.98);
  const distribution<> spectrum(entrodraw::lines(x, y));
  CHECK(check_random_cuts(spectrum) > 0.6);
  const distribution<> continuum("exp(-x/3000)", {0, inf});
  CHECK(check_random_cuts(distribution<>(entrodraw::mixture{{1, spectrum}, {2, continuum}})) >
        0.98);
}

TEST_CASE("a cut of an exponential has the closed-form quantile") {
  const distribution<> decay("exp(-x)", {0, inf});
  random_numbers random(3);
  for (int i = 0; i < 1000; ++i) {
    const double a = random.uniform(0, 25);
    const double width = random.log_uniform(1e-3, 30);
    const double u = random.uniform(0, 1);
    CAPTURE(a, width, u);
    const double b = a + width;
    // In a tail, the encoder's own error is about 1e-10 of the cut.
    CHECK_THAT(std::expm1(a - decay.quantile(u, {a, b})) / std::expm1(a - b), WithinAbs(u, 1e-9));
  }
}

TEST_CASE("a cut includes the lines at its ends, and its draws avoid gaps") {
  const double zero = GENERATE(0.0, -0.0);
  const distribution<> steps(
      entrodraw::bins({-3, -2, 2, 3}, {1, 0, 1}, entrodraw::bin_values::counts));
  const distribution<> spikes(entrodraw::lines({-1, zero, 1}, {1, 1, 1}));
  const distribution<> d(entrodraw::mixture{{2, steps}, {3, spikes}});
  for (const double end : {0.0, -0.0}) {
    CHECK((d.quantile(0.49, {end, 1}) == 0 && d.quantile(0.51, {end, 1}) == 1));
    CHECK((d.quantile(0.49, {-1, end}) == -1 && d.quantile(0.51, {-1, end}) == 0));
    CHECK(d.quantile(0.5, {end, end}) == 0);
  }
  for (const double u : {0.0, 1e-17, 0.5, 1 - 1e-16, 1.0}) {
    CAPTURE(u);
    CHECK(d.quantile(u, {0.5, 1.5}) == 1);
    CHECK(d.quantile(u, {1.5, 2.5}) >= 2);
    CHECK(d.quantile(u, {-2.5, -1.5}) <= -2);
    CHECK(distribution<>(entrodraw::lines({4}, {1})).quantile(u, {0, 5}) == 4);
  }
  CHECK_THROWS_AS(d.quantile(0.5, {1.2, 1.8}), entrodraw::invalid_argument);
  CHECK_THROWS_AS(d.quantile(0.5, {NAN, 1.8}), entrodraw::invalid_argument);
}
