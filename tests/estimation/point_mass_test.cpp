// Seeds are fixed. A tolerance on a frequency is about four standard errors.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>

#include <entrodraw/engine.hpp>
#include <entrodraw/estimate.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"
#include "support/estimate_cases.hpp"

namespace {

using namespace entrodraw;
using namespace estimate_cases;
using values = std::vector<double>;

double get_frequency(const values& sample, double x) {
  return static_cast<double>(std::ranges::count(sample, x)) / static_cast<double>(sample.size());
}

double get_point_mass(const distribution<>& fit, double x) {
  return fit.cdf(x) - fit.cdf(std::nextafter(x, -inf));
}

double draw_poisson(generator& g, double mean) {
  double count = 0;
  double time = exponential().draw(g);
  for (; time < mean; ++count) time -= std::log(uniform(g));
  return count;
}

/// Draws from a saved and loaded copy of a fit in two variables, as one vector for each.
std::array<values, 2> draw_columns(const multivariate& fit) {
  engine rng(1);
  values points(20'000);
  from_bytes<multivariate>(to_bytes(fit)).generate_random(points, rng);
  std::array<values, 2> columns;
  for (std::size_t i = 0; i < points.size(); ++i) columns[i % 2].push_back(points[i]);
  return columns;
}

}  // namespace

TEST_CASE("a point mass keeps its frequency, wherever it is") {
  for (const double position : {0.0, -999.0, 0.7}) {
    for (const std::size_t size : {40, 3000}) {
      INFO(position << " " << size);
      const values sample = draw_sample(size, size, [&](generator& g) {
        return uniform(g) < 0.3 ? position : -std::log(uniform(g));
      });
      estimate_report report;
      const distribution<> fit = estimate(sample, weights(), {-inf, inf}, options(), &report);
      CHECK_THAT(get_point_mass(fit, position), WithinAbs(get_frequency(sample, position), 1e-9));
      CHECK_THAT(fit.upper_cdf(1), WithinAbs(0.7 / std::numbers::e, 1.8 / std::sqrt(size)));
      CHECK_THAT(report.model, contains_text("1 point mass, and "));
    }
  }
}

TEST_CASE("clipped values stay on their limits, also after rounding") {
  for (const double step : {1e-12, 0.1}) {
    const values sample = draw_sample(3000, 1, [&](generator& g) {
      return std::clamp(step * std::round(normal(g) / step), -1.0, 1.5);
    });
    const distribution<> fit = estimate(sample);
    CHECK(fit.min() == -1);
    CHECK(fit.max() == 1.5);
    CHECK(fit.quantile(0.1) == -1);
    CHECK_THAT(get_point_mass(fit, 1.5), WithinAbs(get_frequency(sample, 1.5), 1e-9));
    CHECK_THAT(fit.pdf(0.05), WithinAbs(normal_pdf(0.05), 0.05));
  }
}

TEST_CASE("a weighted point mass has its fraction of the weight") {
  values sample = marron_wand(1).sample(500, 1);
  sample.resize(600, 5);
  values row_weights(500, 1e-3);
  row_weights.resize(600, 1);
  const distribution<> fit = estimate(sample, weights(row_weights));
  CHECK_THAT(fit.cdf(4.9), WithinRel(0.5 / 100.5, 1e-3));
  CHECK_THAT(fit.cdf(1) / fit.cdf(4.9), WithinAbs(normal_cdf(1), 0.06));
}

TEST_CASE("categories, small counts and irregular levels are discrete") {
  const values levels = exponential().sample(40, 1);
  const std::vector<std::function<double(generator&)>> variables{
      [](generator& g) { return uniform(g) < 0.2 ? 0.5 : -0.5; },
      [](generator& g) { return std::ceil(6 * uniform(g)); },
      [](generator& g) { return draw_poisson(g, 6); },
      [&](generator& g) { return levels[g() % levels.size()]; }};
  for (const auto& draw : variables) {
    const values sample = draw_sample(2000, 2, draw);
    const distribution<> fit = estimate(sample);
    for (const double x : std::span(sample).first(20)) {
      CHECK_THAT(get_point_mass(fit, x), WithinAbs(get_frequency(sample, x), 1e-12));
    }
  }
}

TEST_CASE("rounded data and Markov chains have no point masses") {
  std::vector<values> samples;
  for (const test_density& shape : {exponential(), cauchy(), marron_wand(4)}) {
    for (const double step : {0.002, 0.2}) {
      samples.push_back(draw_sample(
          5000, 3, [&](generator& g) { return step * std::round(shape.draw(g) / step); }));
    }
  }
  samples.push_back(draw_sample(10'000, 4, [x = 0.0](generator& g) mutable {
    const double proposal = x + 4 * normal(g);
    if (2 * std::log(uniform(g)) < x * x - proposal * proposal) x = proposal;
    return x;
  }));
  for (const values& sample : samples) {
    estimate_report report;
    (void)estimate(sample, weights(), {-inf, inf}, options(), &report);
    CHECK_THAT(report.model, !contains_text("point mass"));
  }
}

TEST_CASE("a binary column of a joint fit stays binary, and keeps its dependence") {
  column label("label", {});
  column y("y", marron_wand(1).sample(2000, 1));
  for (std::size_t i = 0; i < y.values.size(); ++i) {
    y.values[i] += 10 * label.values.emplace_back(i % 5 == 0 ? 1 : 0);
  }
  for (const domain bounds : {domain{-inf, inf}, domain{0, 1}}) {
    label.range = bounds;
    const multivariate fit = estimate_joint({label, y});
    const auto [labels, draws] = draw_columns(fit);
    CHECK_THAT(get_frequency(labels, 1), WithinAbs(0.2, 0.016));
    CHECK_THAT(get_frequency(labels, 0) + get_frequency(labels, 1), WithinAbs(1, 1e-12));
    int mismatch_count = 0;
    for (std::size_t i = 0; i < draws.size(); ++i) {
      mismatch_count += (draws[i] > 5) != (labels[i] == 1) ? 1 : 0;
    }
    CHECK(mismatch_count < 10);
    CHECK_THAT(fit.pdf(std::array{1.0, 10.0}.data()), WithinRel(0.2 * normal_pdf(0), 0.15));
    CHECK(fit.pdf(std::array{0.5, 10.0}.data()) == 0);
  }
}

TEST_CASE("a joint fit keeps a count and a zero-inflated column") {
  const column count("n", draw_sample(3000, 1, [](generator& g) { return draw_poisson(g, 8); }));
  column hours("hours", exponential().sample(1200, 2), {0, inf});
  hours.values.resize(3000, 0);
  const auto [counts_drawn, hours_drawn] = draw_columns(estimate_joint({count, hours}));
  CHECK(std::ranges::all_of(counts_drawn, [](double n) { return n == std::round(n); }));
  CHECK_THAT(get_frequency(counts_drawn, 8), WithinAbs(0.1396, 0.025));
  CHECK_THAT(get_frequency(hours_drawn, 0), WithinAbs(0.6, 0.025));
  CHECK(std::ranges::min(hours_drawn) == 0);
}

TEST_CASE("a joint fit keeps more point masses than it has components for their combinations") {
  std::vector<column> data;
  for (const std::uint64_t seed : {1, 2, 3, 4}) {
    data.emplace_back("x" + std::to_string(seed), draw_sample(800, seed, [](generator& g) {
                        return std::clamp(normal(g), -0.5, 1.0);
                      }));
  }
  engine rng(1);
  values points(20'000);
  estimate_joint(data).generate_random(points, rng);
  CHECK_THAT(get_frequency(points, -0.5), WithinAbs(normal_cdf(-0.5), 0.035));
  CHECK_THAT(get_frequency(points, 1), WithinAbs(normal_cdf(-1), 0.035));
}

TEST_CASE("a conditional fit keeps a clipped variable, which a family rejects") {
  const column x("x", marron_wand(1).sample(3000, 1));
  column y("y", marron_wand(1).sample(3000, 2), {0, inf});
  for (std::size_t i = 0; i < 3000; ++i) y.values[i] = std::max(0.0, y.values[i] + x.values[i]);
  const auto fit = from_bytes<conditional>(to_bytes(estimate_conditional({y}, {x})));
  const double given = 0.5;
  const double zero = 0;
  const distribution<> slice = fit.distribution_at({given});
  CHECK_THAT(slice.cdf(0), WithinAbs(normal_cdf(-given), 0.05));
  CHECK_THAT(slice.cdf(1.5), WithinAbs(normal_cdf(1), 0.05));
  CHECK_THAT(fit.pdf(&zero, &given), WithinAbs(slice.cdf(0), 0.03));
  engine rng(1);
  values draws(5000);
  for (double& draw : draws) fit(&draw, rng, &given);
  CHECK_THAT(get_frequency(draws, 0), WithinAbs(slice.cdf(0), 0.03));
  CHECK_THROWS_WITH(estimate_family(y, x), contains_text("y has a point mass at 0") &&
                                               contains_text("estimate_conditional"));
}

TEST_CASE("the levels of a discrete condition are not mixed") {
  column x("x", {});
  column y("y", marron_wand(1).sample(1000, 1));
  for (std::size_t i = 0; i < 1000; ++i) y.values[i] += 10 * x.values.emplace_back(i % 2);
  const conditional fit = estimate_conditional({y}, {x});
  for (const double level : {0, 1}) {
    CHECK_THAT(fit.distribution_at({level}).cdf(10 * level + 1), WithinAbs(normal_cdf(1), 0.06));
  }
}
