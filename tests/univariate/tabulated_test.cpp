#include <algorithm>
#include <cmath>
#include <numeric>

#include <entrodraw/csv.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"
#include "univariate/matchers.hpp"

namespace {

using entrodraw::bin_values;
using entrodraw::bins;
using entrodraw::distribution;
using entrodraw::inf;
using entrodraw::interpolation;
using point_table = entrodraw::table;

distribution<> make_line_on_continuum() {
  const distribution<> line(entrodraw::lines({0.6617}, {1}));
  return distribution<>(entrodraw::mixture{{0.3, line}, {0.7, distribution<>("exp(-x)", {0, 2})}});
}

template <class Distribution>
std::vector<double> draw_in_bulk(const Distribution& d, std::size_t count = 1000) {
  entrodraw::engine rng(1);
  std::vector<double> draws(count);
  d.generate_random(draws, rng);
  return draws;
}

}  // namespace

TEST_CASE("each interpolation law equals its formula") {
  const auto [law, formula] = GENERATE(table<interpolation, std::string>({
      {interpolation::histogram, "x<100 ? 5 : 1e-6"},
      {interpolation::linear, "x<100 ? 5+(1e-6-5)*(x-1)/99 : 1e-6+(2-1e-6)*(x-100)"},
      {interpolation::log_x,
       "x<100 ? 5+(1e-6-5)*ln(x)/ln(100) : 1e-6+(2-1e-6)*ln(x/100)/ln(101/100)"},
      {interpolation::log_y, "x<100 ? 5*2e-7^((x-1)/99) : 1e-6*2e6^(x-100)"},
      {interpolation::log_log, "x<100 ? 5*2e-7^(ln(x)/ln(100)) : 1e-6*2e6^(ln(x/100)/ln(101/100))"},
  }));
  CAPTURE(formula);
  const distribution<> d(point_table({1, 100, 101}, {5, 1e-6, 2}, law));
  const distribution<> expected(formula, {1, 101});
  for (int i = 0; i < 500; ++i) {
    const double u = (i + 0.5) / 500;
    CHECK_THAT(expected.cdf(d.quantile(u)), WithinAbs(u, 1e-10));
  }
  CHECK_THAT(d.pdf(3), WithinRel(expected.pdf(3), 1e-8));
  CHECK_THAT(d.integral().value, WithinRel(expected.integral().value, 1e-10));
  CHECK_THAT(d.mean(), WithinRel(expected.mean(), 1e-9));
  CHECK_THAT(d.variance(), WithinRel(expected.variance(), 1e-9));
}

TEST_CASE("bins and tables follow their bin_values and interpolation law") {
  CHECK_THAT(distribution<>(bins({0, 1, 10}, {1, 1}, bin_values::densities)).cdf(1),
             WithinAbs(0.1, 1e-15));
  CHECK_THAT(distribution<>(bins({0, 1, 10}, {1, 1}, bin_values::counts)).cdf(1),
             WithinAbs(0.5, 1e-15));
  CHECK_THAT(distribution<>(point_table({1, 100}, {1, 0.01}, interpolation::log_log)).quantile(0.5),
             WithinRel(10, 1e-10));
  CHECK_THAT(distribution<>(point_table({0, 1, 1, 2}, {1, 1, 3, 3}, interpolation::linear)).cdf(1),
             WithinAbs(0.25, 1e-15));
  const distribution<> nearly_flat(
      point_table({0, 1}, {1 - 0x1p-53, 1 + 0x1p-52}, interpolation::linear));
  CHECK_THAT(nearly_flat.mean(), WithinAbs(0.5, 1e-15));
  CHECK((nearly_flat.min() >= 0 && nearly_flat.max() <= 1));
  const distribution<> with_gap(bins(entrodraw::parse_csv("0 1 3\n2 4 1\n"), bin_values::counts));
  CHECK((with_gap.cdf(1.5) == 0.75 && with_gap.pdf(1.5) == 0));
}

TEST_CASE("random tables with zeros and a large dynamic range meet the tolerance") {
  entrodraw::engine rng(9);
  const auto uniform = [&] { return static_cast<double>(rng()) * 0x1p-64; };
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<double> x{1000 * uniform() - 500};
    std::vector<double> y{1};
    std::vector<long double> cumulative{0};
    for (int row = 1; row < 3 * trial + 2; ++row) {
      x.push_back(x.back() + std::pow(1e-8, uniform()));
      y.push_back(uniform() < 0.3 ? 0 : std::pow(trial % 2 == 0 ? 0.1 : 1e-20, uniform()));
      cumulative.push_back(cumulative.back() + (x[row] - x[row - 1]) * (y[row] + y[row - 1]) / 2);
    }
    const auto cdf = [&](double position) {
      const auto k = std::upper_bound(x.begin() + 1, x.end() - 1, position) - x.begin() - 1;
      const double s = std::clamp((position - x[k]) / (x[k + 1] - x[k]), 0.0, 1.0);
      return (cumulative[k] + (x[k + 1] - x[k]) * s * (y[k] + s / 2 * (y[k + 1] - y[k]))) /
             cumulative.back();
    };
    const distribution<> d(point_table(x, y, interpolation::linear));
    long double max_error = 0;
    for (int i = 0; i < 1000; ++i) {
      const double u = uniform();
      const double quantile = d.quantile(u);
      max_error = std::max({max_error, cdf(std::nextafter(quantile, -inf)) - u,
                            u - cdf(std::nextafter(quantile, inf))});
    }
    CAPTURE(trial);
    CHECK(max_error <= 1e-10);
    CHECK(entrodraw::from_bytes<distribution<>>(entrodraw::to_bytes(d)) == d);
  }
}

TEST_CASE("an invalid table throws with its row") {
  const auto train_linear = [](std::vector<double> x, std::vector<double> y) {
    return distribution<>(point_table(std::move(x), std::move(y), interpolation::linear));
  };
  CHECK_THROWS_MATCHES(train_linear({0, 1, 2}, {1, -1, 1}), entrodraw::invalid_argument,
                       has_message("row 2") && has_message("negative"));
  CHECK_THROWS_MATCHES(train_linear({0, 2, 1}, {1, 1, 1}), entrodraw::invalid_argument,
                       has_message("row 3") && has_message("ascend"));
  CHECK_THROWS_MATCHES(train_linear({0, 1}, {1, NAN}), entrodraw::invalid_argument,
                       has_message("row 2"));
  CHECK_THROWS_MATCHES(train_linear({0, 1}, {0, 0}), entrodraw::invalid_argument,
                       has_message("no mass"));
  CHECK_THROWS_MATCHES(train_linear({0, 1}, {1}), entrodraw::invalid_argument,
                       has_message("1 values"));
  CHECK_THROWS_WITH(distribution<>(point_table({1, 2}, {1, 0}, interpolation::log_log)),
                    contains_text("row 2") && contains_text("logarithm"));
  CHECK_THROWS_WITH(distribution<>(point_table(entrodraw::parse_csv("x,f\n0,1\n\n1,-2\n"),
                                               interpolation::linear)),
                    contains_text("line 4"));
  CHECK_THROWS_MATCHES(distribution<>(entrodraw::mixture{{-1, distribution<>()}}),
                       entrodraw::invalid_argument, has_message("weight 1"));
}

TEST_CASE("a mixture of too many components throws limit_exceeded") {
  entrodraw::mixture sum;
  for (int i = 0; i < 1001; ++i) sum.add(1, distribution<>());
  CHECK_THROWS_MATCHES(distribution<>(sum), entrodraw::limit_exceeded,
                       has_message("1001 components"));
}

TEST_CASE("lines and mixtures have their exact probabilities") {
  const distribution<> d = make_line_on_continuum();
  CHECK_THAT(d.probability({0.6617, 0.6617}), WithinAbs(0.3, 1e-15));
  CHECK_THAT(d.cdf(1), WithinAbs(0.3 + 0.7 * std::expm1(-1) / std::expm1(-2), 1e-10));
  CHECK_THAT(d.mean(), WithinAbs(0.3 * 0.6617 + 0.7 * (1 - 2 / std::expm1(2)), 1e-10));
  // Five standard deviations: a false-positive rate of 6e-7.
  CHECK(std::abs(std::ranges::count(draw_in_bulk(d, 100'000), 0.6617) - 30'000) < 725);

  const distribution<> die(entrodraw::lines({3, 1, 2, 1}, {2, 1, 0, 1}));
  CHECK((die.quantile(0.49) == 1 && die.quantile(0.51) == 3 && die.min() == 1 && die.max() == 3));
  CHECK(distribution<float>(entrodraw::lines({0.1}, {1})).quantile(0.7) == 0.1F);
}

TEST_CASE("a cut is accurate without retraining, far into either tail") {
  const distribution<> normal("exp(-x^2/2)", {-inf, inf});
  const auto upper_tail = [](double x) { return std::erfc(x / std::sqrt(2)); };
  for (const double a : {-3.0, 0.0, 2.0, 6.0, 9.5}) {
    for (const double b : {a + 1e-3, a + 1, inf}) {
      for (const double u : {1e-9, 0.2, 0.5, 0.999}) {
        CAPTURE(a, b, u);
        const auto cut_cdf = [&](double x) {
          return (upper_tail(a) - upper_tail(x)) / (upper_tail(a) - upper_tail(b));
        };
        CHECK_THAT(cut_cdf(normal.quantile(u, {a, b})), WithinAbs(u, 1e-7));
        CHECK_THAT(cut_cdf(-normal.quantile(1 - u, {-b, -a})), WithinAbs(u, 1e-7));
      }
    }
  }
  entrodraw::engine rng(1);
  const distribution<float> photons("x^2/(exp(x)-1)", {0, inf});
  for (int i = 0; i < 600; ++i) CHECK(photons(rng, {0.1 * i, inf}) >= 0.1 * i);
  CHECK(make_line_on_continuum().quantile(0.1, {0.6617, 1}) == 0.6617);
  CHECK_THROWS_MATCHES(normal(rng, {20, 21}), entrodraw::invalid_argument,
                       has_message("too little"));
  CHECK_THROWS_MATCHES(normal(rng, {1, 0}), entrodraw::invalid_argument,
                       has_message("empty or invalid"));
}

TEST_CASE("a saved distribution gives identical draws, and loads as either type") {
  const distribution<> d = make_line_on_continuum();
  const std::string bytes = entrodraw::to_bytes(d);
  CHECK(draw_in_bulk(entrodraw::from_bytes<distribution<>>(bytes)) == draw_in_bulk(d));
  CHECK_THAT(entrodraw::from_bytes<distribution<float>>(bytes).quantile(0.9),
             WithinRel(d.quantile(0.9), 1e-7));
  CHECK_THROWS_AS(entrodraw::from_bytes<distribution<>>(bytes.substr(0, bytes.size() / 2)),
                  entrodraw::io_error);
}
