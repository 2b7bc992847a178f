// The calls on arrays, which must equal single calls bit for bit, and the quintics behind them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <list>
#include <numbers>
#include <random>
#include <vector>

#include <hwy/targets.h>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"
#include "support/univariate_cases.hpp"
#include "univariate/matchers.hpp"
#include "univariate/model/probability_table.hpp"

namespace {

using entrodraw::distribution;
using entrodraw::inf;

const edraw_decoder& get_decoder(const auto& d) {
  return entrodraw::detail::access::get_state(d).decoder();
}

// Between them they have every kind of segment, gaps, several components, and no quintics.
std::vector<distribution<>> make_varied_models() {
  using namespace entrodraw;
  std::vector<double> x;
  std::vector<double> y;
  for (int i = 1; i <= 700; ++i) {
    x.push_back(i);
    y.push_back(1 + i * 37 % 11);
  }
  const distribution<> planck("x^3/(exp(x)-1)", {0, inf});
  const distribution<> rough(table(x, y, interpolation::log_log));
  return {planck,
          rough,
          {"sin(9*x)^2*exp(-x^2/2)*(abs(x)>0.3)", {-inf, inf}},
          {"1/sqrt(x*(1-x))", {0, 1}},
          distribution<>(table(x, y, interpolation::linear)),
          distribution<>(
              mixture{{2, planck}, {0.1, rough}, {1, distribution<>(lines({1, 2.5}, {1, 3}))}})};
}

std::vector<double> make_probabilities() {
  std::vector<double> u{0, 1, 0.5, 0x1p-12, 0x1p-11, 1 - 0x1p-53, 1e-20, 5e-324, -0.0};
  entrodraw::engine rng(1);
  std::uniform_real_distribution<double> uniform;
  for (int i = 0; i < 3000; ++i) u.push_back(i < 500 ? std::exp(-30 * uniform(rng)) : uniform(rng));
  return u;
}

// `evaluate` takes an argument, or an input and an output.
template <class Result = double, class Evaluate>
void check_array_form(const std::vector<double>& arguments, Evaluate evaluate) {
  std::vector<Result> expected(arguments.size());
  std::ranges::transform(arguments, expected.begin(), evaluate);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    std::vector<Result> results(arguments.size());
    evaluate(arguments, results);
    CHECK(results == expected);
  }
  hwy::SetSupportedTargetsForTest(0);
  if constexpr (std::is_same_v<Result, double>) {
    std::vector<double> in_place = arguments;
    evaluate(in_place, in_place);
    CHECK(in_place == expected);
  }
}

}  // namespace

TEST_CASE("the array forms equal single calls on every instruction set") {
  const std::vector<double> u = make_probabilities();
  for (const distribution<>& d : make_varied_models()) {
    CAPTURE(d.mean());
    check_array_form(u, [&](auto&&... arguments) { return d.quantile(arguments...); });
    check_array_form(u, [&](auto&&... arguments) { return d.upper_quantile(arguments...); });
    std::vector<double> x(u.size());
    d.quantile(u, x);
    x.insert(x.end(), {-inf, inf, -1, 0, 0.1, 0.3, 1, 2.5, 700, 1e300});
    for (int pass = 0; pass < 2; ++pass) {
      check_array_form(x, [&](auto&&... arguments) { return d.cdf(arguments...); });
      check_array_form(x, [&](auto&&... arguments) { return d.upper_cdf(arguments...); });
      check_array_form(x, [&](auto&&... arguments) { return d.pdf(arguments...); });
      std::ranges::sort(x);
    }
  }
  const distribution<float> single("exp(-x)", {0.1, inf});
  check_array_form<float>(u, [&](auto&&... arguments) { return single.quantile(arguments...); });
}

TEST_CASE("tabulated probabilities agree with the encoder, and cover most of a smooth density") {
  using namespace entrodraw::univariate;
  std::vector<distribution<>> models = make_varied_models();
  const std::size_t planck_index = 0;
  for (const univariate_case& c : univariate_cases()) models.emplace_back(c.formula, c.range);
  const std::vector<double> u = make_probabilities();
  std::vector<double> x(u.size());
  for (std::size_t index = 0; index < models.size(); ++index) {
    const trained_model& model = entrodraw::detail::access::get_state(models[index]).trained();
    models[index].quantile(u, x);
    for (const query kind : {query::cdf, query::upper_cdf, query::pdf}) {
      CAPTURE(index, kind);
      const probability_table table = probability_table::fit(model, kind);
      double max_error = 0;
      std::size_t tabulated_count = 0;
      for (const double point : x) {
        const double value = table.evaluate(point);
        if (std::isnan(value)) continue;
        const double expected = evaluate_encoder(model.encoder, kind, point);
        max_error = std::max(max_error, std::abs(value / expected - 1));
        ++tabulated_count;
      }
      CHECK(max_error < 1e-13);
      if (index == planck_index) CHECK(tabulated_count > x.size() * 3 / 4);
    }
  }
}

TEST_CASE("a jump of the density within an ulp of a table's cell keeps its position") {
  const double jump = GENERATE(-1e-20, 0.0, 1e-20);
  const double mean = GENERATE(-1.0, 1.0);
  const distribution<> normal([=](double x) { return std::exp(-(x - mean) * (x - mean) / 2); },
                              {jump, inf});
  const distribution<> tail("exp(x)", {-inf, jump});
  const distribution<> d(entrodraw::mixture{{1, normal}, {3, tail}});
  CHECK_THAT(d.pdf(jump - 1e-21), Catch::Matchers::WithinRel(0.75, 1e-7));
  CHECK_THAT(d.pdf(jump + 1e-21), Catch::Matchers::WithinRel(normal.pdf(1e-10) / 4, 1e-7));
}

TEST_CASE("the array forms take any range, and name the index of an invalid argument") {
  const distribution<> d("exp(-x)", {0, inf});
  const std::list<float> x{1, 2};
  std::list<double> f(2);
  d.pdf(x, f);
  CHECK(f == std::list{d.pdf(1), d.pdf(2)});
  CHECK_NOTHROW(d.cdf(nullptr, nullptr, 0));

  std::vector<double> arguments(2000, 0.5);
  std::vector<double> results(arguments.size());
  for (const double invalid : {-1e-300, 1.5, inf, std::nan("")}) {
    arguments[1500] = invalid;
    CHECK_THROWS_MATCHES(d.upper_quantile(arguments, results), entrodraw::invalid_argument,
                         has_message("quantile 1500: the probability must be in [0, 1]"));
  }
  CHECK_THROWS_MATCHES(d.cdf(arguments, results), entrodraw::invalid_argument,
                       has_message("point 1500: x is not a number"));
  const distribution<> uniform;  // It has no table.
  CHECK_THROWS_MATCHES(uniform.pdf(arguments, results), entrodraw::invalid_argument,
                       has_message("point 1500: x is not a number"));
  CHECK_THROWS_MATCHES(d.pdf(arguments, f), entrodraw::invalid_argument,
                       has_message("pdf: f.size() (2) must equal x.size() (2000)"));
}

TEMPLATE_TEST_CASE("a parallel fill gives the serial draws and final state", "", double, float) {
  const distribution<TestType> d("exp(-x^2/2)", {-inf, inf});
  entrodraw::engine start(5);
  start.discard(13);
  entrodraw::engine serial = start;
  std::vector<TestType> expected(900'001);
  d.generate_random(expected, serial);
  for (const unsigned thread_count : {0U, 1U, 2U, 7U}) {
    entrodraw::engine rng = start;
    std::vector<TestType> draws(expected.size());
    d.generate_parallel(draws, rng, thread_count);
    CHECK((draws == expected && rng == serial));
  }
}

TEST_CASE("quintics meet the tolerance in every cell, and survive saving") {
  entrodraw::options settings;
  settings.tolerance = GENERATE(1e-6, 1e-10, 1e-11);
  const distribution<> d("1/(1+x^2)", {-inf, inf}, settings);
  REQUIRE(get_decoder(d).quintics != nullptr);
  const auto loaded = entrodraw::from_bytes<distribution<>>(entrodraw::to_bytes(d));
  CHECK(loaded == d);
  constexpr int count = 23 * EDRAW_QUINTIC_COUNT;
  double max_error = 0;
  int mismatch_count = 0;
  for (int i = 1; i < count; ++i) {
    const double u = static_cast<double>(i) / count;
    const double x = d.quantile(u);
    max_error = std::max(max_error, std::abs(std::atan2(1, -x) / std::numbers::pi - u));
    mismatch_count += loaded.quantile(u) != x ? 1 : 0;
  }
  CHECK(max_error <= d.report().u_error);
  CHECK(d.report().u_error <= settings.tolerance);
  CHECK(mismatch_count == 0);
}

TEST_CASE("a quintic within a line gives that line exactly, at any magnitude") {
  const std::vector<double> values{-1e300, -3, 0, 1e-300, 1e-199, 0.1, 1e300};
  const distribution<> d(entrodraw::lines(values, {20, 20, 20, 1, 20, 20, 20}));
  REQUIRE(get_decoder(d).quintics != nullptr);
  entrodraw::engine rng(3);
  std::vector<double> draws(4000);
  d.generate_random(draws, rng);
  std::ranges::sort(draws);
  draws.erase(std::unique(draws.begin(), draws.end()), draws.end());
  CHECK(draws == values);
}

TEST_CASE("draws never decrease between adjacent words of a quintic, or from one to the next") {
  entrodraw::engine rng(2);
  for (const univariate_case& c : univariate_cases()) {
    CAPTURE(c.name);
    const distribution<> d(c.formula, c.range);
    const edraw_decoder& decoder = get_decoder(d);
    if (decoder.quintics == nullptr) continue;
    int decrease_count = 0;
    for (std::uint64_t cell = 0; cell < EDRAW_QUINTIC_COUNT; ++cell) {
      if (decoder.quintics[cell].fields[2] < 0) continue;
      const std::uint64_t first = cell << EDRAW_QUINTIC_SHIFT;
      const std::uint64_t last = first + (std::uint64_t{1} << EDRAW_QUINTIC_SHIFT) - 1;
      for (const std::uint64_t word : {first - 1, first | rng() >> 9 | 15, last - 16, last})
        decrease_count += edraw_decode(&decoder, word + 1) < edraw_decode(&decoder, word) ? 1 : 0;
    }
    CHECK(decrease_count == 0);
  }
}

TEST_CASE("cdf keeps its relative accuracy where a tabulated cell ends just inside the support") {
  for (const double lower : {-2e-8, -1e-6, -1e-4}) {
    CAPTURE(lower);
    const entrodraw::distribution<> d(
        entrodraw::table({lower, 3.0}, {1.0, 0.05}, entrodraw::interpolation::log_y));
    const double x = 1e-9;
    const double expected = std::expm1(std::log(0.05) * (x - lower) / (3 - lower)) / (0.05 - 1);
    CHECK_THAT(d.cdf(x), WithinRel(expected, 1e-13));
  }
}
