#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <entrodraw/distribution.hpp>

#include "expression/block_evaluator.hpp"
#include "support/catch.hpp"
#include "support/univariate_cases.hpp"
#include "univariate/matchers.hpp"

namespace {

using entrodraw::distribution;

template <class Real>
void check_accuracy(const distribution<Real>& d, const univariate_case& c, double tolerance,
                    const distribution<>& reference) {
  CHECK(u_error(c, [&](double u) { return d.quantile(u); }, reference) <= tolerance);
  double max_error = 0;
  for (const auto& [x, u] : c.cdf) max_error = std::max(max_error, std::abs(d.cdf(x) - u));
  CHECK(max_error <= tolerance);
  CHECK(d.report().u_error <= tolerance);
  CHECK_THAT(d.integral().value, WithinRel(c.integral, tolerance));
}

distribution<> train_as_callable(const univariate_case& c,
                                 const entrodraw::options& settings = {}) {
  const entrodraw::expression::block_evaluator evaluate({c.formula, {"x"}, {}});
  const auto f = [&](double x) {
    double value = 0;
    evaluate(&x, {&value, 1});
    return value;
  };
  return {f, c.range, settings};
}

}  // namespace

TEST_CASE("every reference density meets the default tolerance without `points`") {
  for (const univariate_case& c : univariate_cases()) {
    CAPTURE(c.name);
    const distribution<> d(c.formula, c.range);
    check_accuracy(d, c, 1e-10, d);
    CHECK(std::isfinite(d.mean()) == c.mean.has_value());
    CHECK(std::isfinite(d.variance()) == c.variance.has_value());
    if (c.mean) {
      CHECK_THAT(d.mean(), WithinAbs(*c.mean, 1e-8 * std::sqrt(c.variance.value_or(1))));
    }
    if (c.variance) CHECK_THAT(d.variance(), WithinRel(*c.variance, 1e-8));
  }
}

TEST_CASE("tolerances from 1e-4 to 1e-13 are honoured") {
  entrodraw::options settings;
  settings.tolerance = GENERATE(1e-4, 1e-7, 1e-12, 1e-13);
  for (const univariate_case& c : univariate_cases()) {
    CAPTURE(c.name, settings.tolerance);
    const distribution<> d(c.formula, c.range, settings);
    check_accuracy(d, c, settings.tolerance, d);
  }
}

TEST_CASE("float meets the tolerance, or throws if mass lies beyond its range") {
  for (const univariate_case& c : univariate_cases()) {
    CAPTURE(c.name);
    if (c.name == "pole_at_zero" || c.name == "tail_power_1.1") {
      CHECK_THROWS_MATCHES(distribution<float>(c.formula, c.range), entrodraw::invalid_argument,
                           has_message("range of float"));
    } else {
      check_accuracy(distribution<float>(c.formula, c.range), c, 1e-10, {c.formula, c.range});
    }
  }
}

TEST_CASE(
    "as callables, the reference densities meet the tolerance, and only three need `points`") {
  const std::vector<std::string> need_points{"mean_1e6", "narrow_at_1e3", "spike_and_slab"};
  for (const univariate_case& c : univariate_cases()) {
    CAPTURE(c.name);
    entrodraw::options settings;
    if (std::ranges::count(need_points, c.name) > 0) settings.points = {c.centre};
    const distribution<> d = train_as_callable(c, settings);
    check_accuracy(d, c, 1e-10, d);
  }
}
