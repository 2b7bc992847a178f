// Seeds are fixed. A correct fit exceeds a Kolmogorov distance of 2 / sqrt(rows) less than once in
// a thousand.

#include <algorithm>
#include <array>
#include <cmath>

#include <entrodraw/dependence.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/estimate.hpp>

#include "support/catch.hpp"
#include "support/estimate_cases.hpp"

namespace {

using namespace entrodraw;
using namespace estimate_cases;

/// y = sin(`frequency` x) + 0.05 noise, for x uniform on [0, 1].
std::vector<column> make_sine_columns(std::size_t row_count, double frequency) {
  const column x("x", draw_sample(row_count, 1, uniform));
  column y("y", draw_sample(row_count, 2, normal));
  for (std::size_t i = 0; i < row_count; ++i) {
    y.values[i] = std::sin(frequency * x.values[i]) + 0.05 * y.values[i];
  }
  return {x, y};
}

}  // namespace

TEST_CASE("a spectrum of narrow lines on a continuum is fitted to statistical accuracy") {
  const auto [line_count, row_count] =
      GENERATE(Catch::Generators::table<std::size_t, std::size_t>({{25, 200'000}, {100, 30'000}}));
  const std::vector<double> centres =
      draw_sample(line_count, 1, [](generator& g) { return 10 + 3000 * uniform(g); });
  const auto draw = [&](generator& g) {
    if (uniform(g) < 0.5) return -500 * std::log(uniform(g));
    const double centre = centres[g() % centres.size()];
    return centre + 0.5 * normal(g);
  };
  const distribution<> fit = estimate(draw_sample(row_count, 2, draw), {0, inf});
  const double line_mass = 0.5 / static_cast<double>(line_count);
  double distance = 0;
  for (const double position : centres) {
    for (const double x : {position - 1, position + 1, position + 20}) {
      double expected = -std::expm1(-x / 500) / 2;
      for (const double centre : centres) expected += line_mass * normal_cdf((x - centre) / 0.5);
      distance = std::max(distance, std::abs(fit.cdf(x) - expected));
    }
    CHECK(fit.probability({position - 0.5, position + 0.5}) > 0.45 * line_mass);
  }
  CHECK(distance < 2 / std::sqrt(row_count));
}

TEST_CASE("an outlier of any size keeps its one row of probability") {
  for (const std::size_t size : {50, 1000}) {
    for (const double outlier : {1e8, 1e66, -1e100}) {
      std::vector<double> sample = marron_wand(1).sample(size - 1, 1);
      sample.push_back(outlier);
      const distribution<> fit = estimate(sample);
      CHECK_THAT(fit.mean(), WithinRel(outlier / static_cast<double>(size), 1e-3));
      CHECK_THAT(fit.cdf(1), WithinAbs(normal_cdf(1), 2 / std::sqrt(size)));
    }
  }
}

TEST_CASE("the tails of a fit do not dominate its moments") {
  const std::vector<double> normals = marron_wand(1).sample(100, 1);
  CHECK_THAT(estimate_output("exp(x)", normals).mean(), WithinAbs(1.65, 0.6));
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const double rate = seed % 2 == 0 ? 1 : 0.4;
    const auto sample = (seed % 2 == 0 ? marron_wand(1) : exponential()).sample(100, seed);
    const distribution<> fit = estimate(sample);
    double expected = 0;
    for (const double x : sample) expected += std::exp(rate * x) / 100;
    double actual = 0;
    for (int i = -2000; i < 20'000; ++i) {
      actual += std::exp(rate * i / 100) * fit.probability({(i - 0.5) / 100, (i + 0.5) / 100});
    }
    CHECK_THAT(actual, WithinRel(expected, 0.15));
  }
}

TEST_CASE("a conditional fit is enlarged until it follows an oscillation") {
  const std::vector<column> data = make_sine_columns(20'000, 40);
  const conditional fit = estimate_conditional({data[1]}, {data[0]});
  // The mixture has about one component for 200 rows, so its local error is about 0.05.
  double error_sum = 0;
  for (int i = 0; i < 25; ++i) {
    const double x = (i + 0.5) / 25;
    const distribution<> slice = fit.distribution_at({x});
    double error = 0;
    for (const double z : {-1, 0, 1}) {
      error = std::max(error, std::abs(slice.cdf(std::sin(40 * x) + 0.05 * z) - normal_cdf(z)));
    }
    CHECK(error < 0.15);
    error_sum += error;
  }
  CHECK(error_sum / 25 < 0.06);
}

TEST_CASE("joint and conditional fits that cannot follow their rows are refused") {
  const std::vector<column> data = make_sine_columns(5000, 600);
  CHECK_THROWS_AS(estimate_joint(data), limit_exceeded);
  CHECK_THROWS_WITH(estimate_conditional({data[1]}, {data[0]}),
                    contains_text("fits y given") && contains_text("subtract its trend"));
}

TEST_CASE("a joint fit follows sharp edges in several variables, and is unharmed by an outlier") {
  constexpr std::size_t row_count = 4000;
  std::vector<column> cube;
  for (const std::uint64_t seed : {1, 2, 3, 4, 5}) {
    cube.emplace_back("x" + std::to_string(seed), draw_sample(row_count, seed, uniform));
  }
  for (const double first_value : {0.5, 1e30}) {
    cube[0].values[0] = first_value;
    engine rng(1);
    std::vector<double> points(50'000);
    estimate_joint(cube).generate_random(points, rng);
    CHECK(std::ranges::count_if(points, [](double x) { return x < 0 || x > 1; }) < 150);
    CHECK_THAT(std::ranges::count_if(points, [](double x) { return x < 0.1; }) / 50'000.0,
               WithinAbs(0.1, 0.01));
  }
}

TEST_CASE("duplicated rows are not evidence in a joint fit") {
  std::vector<column> data{{"x", {}}, {"y", {}}};
  generator g(1);
  for (int i = 0; i < 500; ++i) {
    for (column& c : data) c.values.insert(c.values.end(), 10, normal(g));
  }
  estimate_report report;
  const multivariate fit = estimate_joint(data, weights(), options(), &report);
  CHECK_THAT(report.effective_rows, WithinRel(500, 1e-9));
  CHECK_THAT(fit.pdf(std::array{0.0, 0.0}.data()), WithinRel(normal_pdf(0) * normal_pdf(0), 0.2));
}

TEST_CASE("a conditional fit of an exact curve has a distribution at each x") {
  const column x("x", draw_sample(1000, 1, uniform));
  column y("y", x.values);
  for (double& value : y.values) value *= value;
  CHECK_THAT(estimate_conditional({y}, {x}).distribution_at({0.3}).quantile(0.5),
             WithinAbs(0.09, 1e-3));
}
