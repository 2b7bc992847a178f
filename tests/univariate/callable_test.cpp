#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>
#include <stdexcept>
#include <vector>

#include <entrodraw/distribution.hpp>

#include "support/catch.hpp"
#include "support/random_numbers.hpp"
#include "univariate/encoder/callable_source.hpp"
#include "univariate/matchers.hpp"
#include "univariate/training.hpp"

namespace {

using entrodraw::distribution;
using entrodraw::domain;
using entrodraw::inf;
using std::numbers::pi;
using function = std::function<double(double)>;

double evaluate_normal(double x, double mean, double sigma) {
  const double z = (x - mean) / sigma;
  return std::exp(-z * z / 2) / (sigma * std::sqrt(2 * pi));
}

auto make_batch(const function& f) {
  return entrodraw::batch([f](const double* x, std::size_t count, double* values) {
    std::transform(x, x + count, values, f);
  });
}

function wrap_clearing_flags(const function& f) {
  return [f](double x) {
    const volatile double value = f(x);
    std::feclearexcept(FE_ALL_EXCEPT);
    return static_cast<double>(value);
  };
}

function wrap_throwing(const function& f, double min_throwing_x) {
  return [=](double x) {
    return std::abs(x) < min_throwing_x ? f(x) : throw std::range_error("x is too large");
  };
}

// As a family trains each of its encoders.
entrodraw::univariate::summary train_sparsely(const function& f, domain range) {
  entrodraw::univariate::callable_source source(f, false);
  return train_encoder(source, range, {}).summary;
}

}  // namespace

TEST_CASE("a second unit normal is found at 380 and at 1000") {
  const double mean = GENERATE(380.0, 1000.0);
  const auto f = [&](double x) { return evaluate_normal(x, 0, 1) + evaluate_normal(x, mean, 1); };
  CHECK_THAT(distribution<>(f, {-inf, inf}).mean(), WithinRel(mean / 2, 1e-9));
}

TEST_CASE("a gamma line on a continuum is found in large batches") {
  std::size_t call_count = 0;
  const auto f = [&](const double* points, std::size_t count, double* values) {
    ++call_count;
    std::transform(points, points + count, values,
                   [](double x) { return std::exp(-x) + evaluate_normal(x, 0.6617, 1e-4); });
  };
  const distribution<> d(entrodraw::batch(f), {0, inf});
  CHECK_THAT(d.integral().value, WithinRel(2, 1e-10));
  CHECK(d.report().evaluations < 100'000);
  CHECK(call_count < 300);
}

TEST_CASE("a line whose sigma is 1e-5 of its position is found anywhere in the bulk") {
  const auto [formula, f, range] = GENERATE(table<const char*, function, domain>({
      {"1", [](double) { return 1; }, {0, 1}},
      {"exp(-x)", [](double x) { return std::exp(-x); }, {0, inf}},
      {"exp(-x^2/2)", [](double x) { return std::exp(-x * x / 2); }, {-inf, inf}},
      {"1/(1+x^2)", [](double x) { return 1 / (1 + x * x); }, {-inf, 3}},
      {"1/x", [](double x) { return 1 / x; }, {1e-3, 1e5}},
  }));
  const distribution<> continuum(formula, range);
  random_numbers random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const double mean = continuum.quantile(random.uniform(0.005, 0.995));
    const double mass = random.log_uniform(1e-4, 100);
    entrodraw::options settings;
    settings.tolerance = trial % 2 == 0 ? 1e-10 : 1e-6;
    CAPTURE(formula, mean, mass, settings.tolerance);
    if (std::abs(continuum.cdf(mean) - continuum.cdf(0)) < 0.005) continue;
    const auto sum = [&, &background = f](double x) {
      return background(x) + mass * evaluate_normal(x, mean, 1e-5 * std::abs(mean));
    };
    CHECK_THAT(distribution<>(sum, range, settings).integral().value,
               WithinRel(continuum.integral().value + mass, settings.tolerance));
  }
}

TEST_CASE("a mode as wide as the bulk is found up to 1e4 widths away") {
  const function shape = GENERATE(
      as<function>(),  //
      [](double z) { return evaluate_normal(z, 0, 1); },
      [](double z) { return z > 0 ? std::exp(-z) : 0; },
      [](double z) { return std::abs(z) < 0.5 ? 1 : 0; });
  random_numbers random(2);
  for (int trial = 0; trial < 10; ++trial) {
    const double width = random.log_uniform(1e-4, 1e4);
    const double offset = (trial % 2 == 0 ? 1 : -1) * random.uniform(10, 1e4);
    const double mass = random.log_uniform(1e-6, 10);
    CAPTURE(width, offset, mass);
    const auto f = [&](double x) { return shape(x / width) + mass * shape(x / width - offset); };
    CHECK_THAT(distribution<>(f, {-inf, inf}).integral().value,
               WithinRel(width * (1 + mass), 1e-10));
  }
}

TEST_CASE("the search extends to the mass that it finds") {
  const auto f = [](double x) {
    return evaluate_normal(x, 0, 1) + evaluate_normal(x, 7000, 1) + evaluate_normal(x, 3000, 0.03) +
           evaluate_normal(x, -2e7, 1000);
  };
  CHECK_THAT(distribution<>(f, {-inf, inf}).integral().value, WithinRel(4, 1e-10));
  const auto log_f = [](double x) { return -1e4 - std::min(x * x, (x - 5000) * (x - 5000)); };
  CHECK_THAT(distribution<>(entrodraw::log_density(log_f), {-1e9, 1e9}).mean(),
             WithinRel(2500, 1e-9));
}

TEST_CASE("max_evaluations is never exceeded, and narrowest_peak holds outside the bulk too") {
  entrodraw::options settings;
  settings.max_evaluations = GENERATE(500, 3000, 20'000, 100'000, 2'000'000);
  const domain range = GENERATE(domain{0, 1}, domain{0, 1e3}, domain{0, inf});
  CAPTURE(settings.max_evaluations, range.upper);
  std::vector<double> points;
  const auto f = [&](double x) { return std::exp(-points.emplace_back(x)); };
  const entrodraw::distribution_report report = distribution<>(f, range, settings).report();
  CHECK(points.size() == report.evaluations);
  CHECK(points.size() <= settings.max_evaluations);
  const double bulk_width = std::log(0.995 / 0.005);
  const double end = std::min(range.upper, 1e4 * bulk_width);
  std::ranges::sort(points);
  double max_gap = 0;
  for (std::size_t i = 1; i < points.size() && points[i - 1] < end; ++i)
    max_gap = std::max(max_gap, std::min(points[i], end) - points[i - 1]);
  CHECK(max_gap <= report.narrowest_peak * (1 + 1e-9));
}

TEST_CASE("training stops before it exceeds max_evaluations") {
  entrodraw::options settings;
  for (settings.max_evaluations = 1; settings.max_evaluations < 2000;
       settings.max_evaluations += 37) {
    std::size_t call_count = 0;
    const auto f = [&](double x) {
      ++call_count;
      return x * x * std::exp(-x * x / 2);
    };
    try {
      const distribution<> d(f, {0, inf}, settings);
      CHECK_THAT(d.cdf(1), WithinAbs(0.198748043099, 1e-10));
    } catch (const entrodraw::limit_exceeded&) {
      CHECK(settings.max_evaluations < 1500);
    }
    CHECK(call_count <= settings.max_evaluations);
  }
}

TEST_CASE("the sparse search takes about 3000 evaluations") {
  CHECK(train_sparsely([](double x) { return 1 + x; }, {0, 1}).evaluations < 3200);
}

TEST_CASE("a zero from overflow or underflow inside a callable throws where there is mass") {
  const auto check_overflow = [](const entrodraw::univariate_density& f) {
    CHECK_THROWS_MATCHES(distribution<>(f, {0, inf}), entrodraw::invalid_argument,
                         has_message("overflows"));
  };
  const auto f = [](double x) { return std::pow(std::cosh(x), -0.005); };
  check_overflow(f);
  check_overflow(make_batch(f));
  check_overflow(wrap_clearing_flags(f));
  check_overflow([](double x) { return std::pow(std::exp(-x * x), 0.01); });
  check_overflow([](double x) { return std::pow(1 + x * x, -0.52); });
  check_overflow(entrodraw::log_density([](double x) { return -0.005 * std::log(std::cosh(x)); }));
  const auto log_f = [](double x) { return -0.005 * (x + std::log1p(std::exp(-2 * x))); };
  CHECK_THAT(distribution<>(entrodraw::log_density(log_f), {0, inf}).mean(),
             WithinAbs(200.002, 1e-3));
  CHECK_THAT(distribution<>("cosh(x)^(-0.005)", {0, inf}).mean(), WithinAbs(200.002, 1e-3));
}

TEST_CASE("harmless overflow or underflow inside a callable is accepted") {
  const function f = GENERATE(
      as<function>(), [](double x) { return 1 / (1 + std::exp((x - 5) * 1e20)); },
      [](double x) { return (3 * x < 15 ? 1 : 0) + 1e-30 * std::exp(-1e4 * x); },
      [](double x) { return (x < 5 ? 1 : 0) * (1 - 1 / (1 + std::exp(1e3 + x))); });
  for (const function& g : {f, wrap_clearing_flags(f)})
    CHECK_THAT(distribution<>(g, {0, inf}).integral().value, WithinRel(5, 1e-10));
}

TEST_CASE("a callable that clears the floating-point flags may be NaN far from its mass only") {
  const auto [f, range, expected] = GENERATE(table<function, domain, double>({
      {[](double x) { return x * x * std::exp(-x * x / 2); }, {0, inf}, 0.198748043099},
      {[](double x) { return std::exp(-1 / x) / (x * x); }, {0, inf}, std::exp(-1)},
      {[](double x) { return std::exp(x) / std::pow(1 + std::exp(x), 2); },
       {-inf, 1e4},
       1 / (1 + std::exp(-1))},
  }));
  CHECK_THAT(distribution<>(wrap_clearing_flags(f), range).cdf(1), WithinAbs(expected, 1e-10));
  CHECK_THAT(distribution<>(make_batch(wrap_clearing_flags(f)), range).cdf(1),
             WithinAbs(expected, 1e-10));
}

TEST_CASE("a callable that is NaN near its mass throws") {
  const function f = GENERATE(
      as<function>(), [](double x) { return std::sqrt(x + 5) * std::exp(-x * x); },
      [](double x) { return std::pow(x, 2.5) * std::exp(-x * x); },
      [](double x) { return x > 1 && x < 1.001 ? NAN : std::exp(-x * x); },
      [](double x) { return x > 1e6 ? NAN : 1 / (1 + x * x); }, [](double) { return NAN; });
  CHECK_THROWS_WITH(distribution<>(wrap_clearing_flags(f), {-inf, inf}),
                    contains_text("not a number"));
}

TEST_CASE("a batch callable or a family's may throw beyond its mass, but not within it") {
  const auto f = [](double x) { return std::exp(-std::abs(x) / 100); };
  const domain range{-inf, inf};
  CHECK_THAT(distribution<>(make_batch(wrap_throwing(f, 1e4)), range).integral().value,
             WithinRel(200, 1e-10));
  CHECK_THAT(train_sparsely(wrap_throwing(f, 1e4), range).integral, WithinRel(200, 1e-10));
  CHECK_THROWS_AS(distribution<>(make_batch(wrap_throwing(f, 500)), range), std::range_error);
  CHECK_THROWS_AS(train_sparsely(wrap_throwing(f, 500), range), std::range_error);
  const auto has_gap = [&](double x) {
    return x > 200 && x < 200.1 ? throw std::range_error("x is in the gap") : f(x);
  };
  CHECK_THROWS_AS(distribution<>(has_gap, range), std::range_error);
  CHECK_THROWS_AS(distribution<>(make_batch(has_gap), range), std::range_error);
}

TEST_CASE("an exception beyond the mass does not hide another error") {
  const auto negative = [](double x) { return (x - 1) * (x - 2) * std::exp(-x); };
  CHECK_THROWS_WITH(distribution<>(wrap_throwing(negative, 1e4), {0, inf}),
                    contains_text("f is negative"));
  const auto overflowing = [](double x) { return std::pow(x, 200) * std::exp(-x); };
  CHECK_THROWS_WITH(distribution<>(wrap_throwing(overflowing, 1e4), {0, inf}),
                    contains_text("log_density"));
}

TEST_CASE("noise where a callable has negligible mass costs few evaluations") {
  const auto [f, range, integral] = GENERATE(table<function, domain, double>({
      {[](double x) { return 1 + std::cos(x); }, {-pi, pi}, 2 * pi},
      {[](double x) { return 1 - std::cos(x); }, {0, pi}, pi},
      {[](double x) { return std::pow(1 - std::sin(x), 2); }, {-pi / 2, pi / 2}, 1.5 * pi},
      {[](double x) { return std::exp(-x) * (x < 50 ? 1 : 1 + std::sin(1e15 * x)); }, {0, inf}, 1},
      {[](double x) { return std::exp(-x) + 1e-24 * std::max(std::sin(1e15 * x), 0.0); },
       {0, 100},
       1},
  }));
  CAPTURE(range.lower, range.upper);
  const distribution<> d(f, range);
  const distribution<> smooth([](double x) { return std::exp(-std::abs(x)); }, range);
  CHECK_THAT(d.integral().value, WithinRel(integral, 1e-10));
  CHECK(d.report().evaluations < 1.5 * smooth.report().evaluations);
  CHECK(train_sparsely(f, range).evaluations < 40'000);
}

TEST_CASE("a callable without noise is accurate in tails below 1e-20") {
  const distribution<> steps([](double x) { return std::exp(-std::floor(x)); }, {0, inf});
  CHECK_THAT(steps.upper_cdf(55), WithinRel(std::exp(-55), 1e-6));
  const distribution<> fringes([](double x) { return (2 + std::sin(9 * x)) * std::exp(-x); },
                               {0, inf});
  const auto get_tail = [](double x) {
    return (2 + (std::sin(9 * x) + 9 * std::cos(9 * x)) / 82) * std::exp(-x);
  };
  CHECK_THAT(fringes.upper_cdf(55), WithinRel(get_tail(55) / get_tail(0), 1e-6));
}
