// Seeds are fixed. The limit on a divergence is several times its mean over seeds, so that each
// check would fail by chance less than once in a thousand.

#include <algorithm>
#include <cmath>
#include <functional>

#include <entrodraw/estimate.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"
#include "support/estimate_cases.hpp"

namespace {

using namespace entrodraw;
using namespace estimate_cases;
using values = std::vector<double>;

double compute_divergence(const test_density& reference, const distribution<>& fit) {
  return compute_kl_divergence(reference, [&](double x) { return fit.pdf(x); }, 4000);
}

values map_values(values all, const std::function<double(double)>& map) {
  std::ranges::transform(all, all.begin(), map);
  return all;
}

int count_peaks(const distribution<>& fit, double lower, double upper) {
  const double step = (upper - lower) / 1000;
  int peaks = 0;
  for (int i = 0; i < 1000; ++i) {
    const double x = lower + i * step;
    peaks += fit.pdf(x) > fit.pdf(x - step) && fit.pdf(x) >= fit.pdf(x + step) ? 1 : 0;
  }
  return peaks;
}

}  // namespace

TEST_CASE("estimates have a small KL divergence for many densities") {
  std::vector<test_density> shapes = list_other_densities();
  for (const int number : {1, 2, 3, 4, 6, 8, 10}) shapes.push_back(marron_wand(number));
  for (const test_density& reference : shapes) {
    INFO(reference.name);
    CHECK(compute_divergence(reference, estimate(reference.sample(5000, 11))) < 0.008);
  }
}

TEST_CASE("an estimate does not depend on units, and is an ordinary distribution") {
  const values sample = marron_wand(8).sample(2000, 1);
  const distribution<> fit = estimate(sample);
  for (const double unit : {1e-30, 1e30}) {
    const distribution<> scaled = estimate(map_values(sample, [&](double x) { return x * unit; }));
    CHECK_THAT(scaled.cdf(0.7 * unit), WithinAbs(fit.cdf(0.7), 1e-4));
  }
  const distribution<> shifted = estimate(map_values(sample, [](double x) { return x + 1e9; }));
  CHECK_THAT(shifted.cdf(1e9 + 0.7), WithinAbs(fit.cdf(0.7), 1e-3));
  CHECK(estimate(sample) == fit);
  CHECK(from_bytes<distribution<>>(to_bytes(fit)) == fit);
  CHECK(fit.report().u_error <= 1e-10);
  CHECK(std::isfinite(fit.variance()));
}

TEST_CASE("bounds are respected, with a pole on one or values on both") {
  const values squares = map_values(triangular().sample(3000, 2), [](double x) { return x * x; });
  const distribution<> pole = estimate(squares, {0, 1});
  CHECK(pole.min() >= 0);
  CHECK(pole.max() <= 1);
  CHECK_THAT(pole.cdf(1e-3), WithinAbs(1 - std::pow(1 - std::sqrt(1e-3), 2), 0.015));
  CHECK_THAT(estimate({0, 0, 0.2, 0.5, 0.8, 1, 1}, {0, 1}).mean(), WithinAbs(0.5, 0.02));
}

TEST_CASE("weights and counts reweight a sample") {
  const values sample = marron_wand(1).sample(20'000, 4);
  const values tilt = map_values(sample, [](double x) { return 1e-7 * std::exp(x / 2); });
  CHECK_THAT(estimate(sample, weights(tilt)).mean(), WithinAbs(0.5, 0.035));

  const values centres{1, 2, 3, 4, 5};
  const values bin_counts{10, 50, 90, 40, 5};
  values repeated;
  for (std::size_t i = 0; i < 5; ++i)
    repeated.insert(repeated.end(), static_cast<std::size_t>(bin_counts[i]), centres[i]);
  CHECK_THAT(estimate(centres, counts(bin_counts)).cdf(2.2),
             WithinAbs(estimate(repeated).cdf(2.2), 1e-3));
}

TEST_CASE("rounding leaves no feature narrower than its step") {
  for (const std::size_t size : {300, 100'000}) {
    const values rounded =
        map_values(marron_wand(1).sample(size, 5), [](double x) { return std::round(2 * x); });
    CHECK(count_peaks(estimate(rounded), -4.5, 4.5) == 1);
  }
  values mostly_one(10'000, 1);
  for (const double value : {0, 0, 2, 3}) mostly_one.push_back(value);
  const distribution<> spike = estimate(mostly_one);
  for (int i = 0; i <= 100; ++i) CHECK(spike.pdf(0.5 + i / 100.0) < 1);
  CHECK_THAT(spike.mean(), WithinAbs(1, 0.2));
}

TEST_CASE("outliers and zero inflation do not degrade the fit elsewhere") {
  const test_density reference = marron_wand(6);
  for (const double outlier : {30.0, -1e6, 1e40}) {
    values sample = reference.sample(3000, 6);
    sample.push_back(outlier);
    const distribution<> fit = estimate(sample);
    INFO(outlier);
    CHECK(compute_divergence(reference, fit) < 0.008);
    CHECK(fit.pdf(outlier) > 0);
  }
  values inflated = exponential().sample(7000, 7);
  inflated.resize(10'000, 0);
  const distribution<> fit = estimate(inflated, {0, inf});
  CHECK_THAT(fit.cdf(0.01), WithinAbs(0.307, 0.02));
  CHECK_THAT(fit.cdf(1), WithinAbs(1 - 0.7 / std::numbers::e, 0.02));
}

TEST_CASE("small, rounded and heavy-tailed samples give a usable fit") {
  generator g(8);
  const std::vector<test_density> shapes = list_other_densities();
  for (std::size_t trial = 0; trial < 70; ++trial) {
    values sample = shapes[trial % shapes.size()].sample(2 + trial * trial / 12, trial);
    const double step = std::pow(10, -3 * uniform(g));
    if (trial % 3 == 1)
      sample = map_values(sample, [&](double x) { return step * std::round(x / step); });
    if (trial % 5 == 2) sample = map_values(sample, [](double x) { return x * x * x; });
    const auto [min_x, max_x] = std::ranges::minmax(sample);
    if (min_x == max_x) continue;
    INFO(trial);
    const distribution<> fit =
        estimate(sample, {trial % 4 == 0 ? min_x : -inf, trial % 6 == 0 ? max_x : inf});
    CHECK(fit.probability({min_x - (max_x - min_x), max_x + (max_x - min_x)}) > 0.7);
    CHECK(std::ranges::all_of(sample, [&](double x) { return fit.pdf(x) > 0; }));
  }
}

TEST_CASE("the report names the model and its tabulation") {
  estimate_report report;
  report.fallback_reason = "stale";
  (void)estimate(cauchy().sample(3000, 1), weights(), {-inf, inf}, options(), &report);
  CHECK_THAT(report.model, contains_text("% "));
  CHECK_THAT(report.effective_rows, WithinRel(3000, 1e-12));
  CHECK(report.tabulation == tabulation_method::standard);
  CHECK(report.fallback_reason.empty());
}

TEST_CASE("a fit that cannot be trained on falls back to a piecewise table, and reports why") {
  const auto check_fallback = [](const values& sample, domain bounds, const options& settings,
                                 const std::string& reason) {
    INFO(reason);
    estimate_report report;
    const distribution<> fit = estimate(sample, weights(), bounds, settings, &report);
    CHECK(report.tabulation == tabulation_method::piecewise);
    CHECK_THAT(report.fallback_reason, contains_text(reason));
    values sorted = sample;
    std::ranges::sort(sorted);
    CHECK_THAT(fit.cdf(sorted[sorted.size() / 2]), WithinAbs(0.5, 0.05));
  };
  const values sample = marron_wand(1).sample(1000, 1);
  const values timestamps = map_values(sample, [](double x) { return 1e12 + x; });
  check_fallback(timestamps, {-inf, inf}, options(), "x = ");
  const values pole = map_values(sample, [](double x) { return 1 + std::pow(x, 6); });
  check_fallback(pole, {1, inf}, options(), "x = 1");

  options limited;
  limited.max_evaluations = 10;
  check_fallback(sample, {-inf, inf}, limited, "max_evaluations");
}

TEST_CASE("samples in small units need no fallback") {
  const auto draw_nanoseconds = [](generator& g) { return 1e-9 * (2 * uniform(g) - 1); };
  estimate_report report;
  const distribution<> fit =
      estimate(draw_sample(100, 1, draw_nanoseconds), weights(), {-inf, inf}, options(), &report);
  CHECK_THAT(fit.cdf(0), WithinAbs(0.5, 0.2));
  CHECK(report.tabulation == tabulation_method::standard);
}

TEST_CASE("cancellation and invalid options do not cause a fallback") {
  const values sample = marron_wand(1).sample(100, 1);
  options cancelling;
  cancelling.on_progress = [](const progress&) { return false; };
  CHECK_THROWS_AS(estimate(sample, {-inf, inf}, cancelling), cancelled);

  options invalid;
  invalid.tolerance = 2;
  estimate_report report;
  CHECK_THROWS_WITH(estimate(sample, weights(), {-inf, inf}, invalid, &report),
                    contains_text("tolerance"));
  CHECK(report.tabulation == tabulation_method::standard);
}
