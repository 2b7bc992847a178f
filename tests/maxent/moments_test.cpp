#include <entrodraw/maxent/moments.hpp>

#include <cmath>
#include <functional>

#include "maxent/error_checks.hpp"
#include "support/catch.hpp"

namespace {

using entrodraw::inf;
using entrodraw::maxent::from_central_moments;
using entrodraw::maxent::from_moments;
using function = std::function<double(double)>;

/// Simpson's rule.
double integrate(const function& f, double lower, double upper) {
  constexpr int steps = 20'000;
  const double width = (upper - lower) / steps;
  long double sum = f(lower) + f(upper);
  for (int i = 1; i < steps; ++i) sum += (i % 2 == 0 ? 2 : 4) * f(lower + i * width);
  return static_cast<double>(sum) * width / 3;
}

void check_normal(const entrodraw::distribution<>& fitted, double mean, double sigma) {
  for (const double z : {-5.0, -1.0, 0.0, 0.5, 3.0}) {
    CHECK_THAT(fitted.cdf(mean + sigma * z), WithinAbs(std::erfc(-z / std::sqrt(2)) / 2, 2e-10));
  }
}

}  // namespace

TEST_CASE("a mean and a variance give the normal distribution") {
  const auto [mean, sigma] = GENERATE(std::pair(0.0, 1.0), std::pair(5e4, 0.25),
                                      std::pair(-3e-20, 1e-21), std::pair(1e30, 1e28));
  CAPTURE(mean, sigma);
  check_normal(from_central_moments({mean, sigma * sigma}, {-inf, inf}), mean, sigma);
  check_normal(from_central_moments({mean, sigma * sigma}, {-1e40, 1e35}), mean, sigma);
}

TEST_CASE("redundant higher moments do not change the density") {
  check_normal(from_moments({2, 13}, {-inf, inf}), 2, 3);
  check_normal(from_moments({2, 13, 62}, {-inf, inf}), 2, 3);
  check_normal(from_moments({0, 1, 0, 3, 0, 15}, {-inf, inf}), 0, 1);
  CHECK_THAT(from_moments({2}, {0, inf}).cdf(3), WithinAbs(1 - std::exp(-1.5), 2e-10));
  CHECK_THAT(from_moments({2, 8}, {0, inf}).cdf(3), WithinAbs(1 - std::exp(-1.5), 2e-10));
  CHECK_THAT(from_moments({-2}, {-inf, 0}).cdf(-3), WithinAbs(std::exp(-1.5), 2e-10));
  CHECK_THAT(from_moments({0.5, 1.0 / 3, 0.25}, {0, 1}).cdf(0.3), WithinAbs(0.3, 2e-10));
}

TEST_CASE("the exponential of a polynomial is recovered from its moments") {
  struct reference {
    function log_f;
    int degree;
    entrodraw::domain range;
    entrodraw::domain support;
  };
  const reference expected = GENERATE(
      reference{
          [](double x) { return 0.3 * x + 2 * x * x - std::pow(x, 4); }, 4, {-inf, inf}, {-5, 5}},
      reference{[](double x) { return 0.5 * x - 2000 * std::pow(x * x - 1, 2); },
                4,
                {-inf, inf},
                {-2, 2}},
      reference{[](double x) { return 30 * x * (x - 1); }, 2, {0, 1}, {0, 1}},
      reference{[](double x) { return x * (1 - x * x / 8); }, 3, {0, inf}, {0, 12}},
      reference{[](double x) { return 2 * std::cos(10 * std::acos(x)); }, 10, {-1, 1}, {-1, 1}});
  CAPTURE(expected.degree, expected.support.upper);
  const auto integrate_power = [&](int power, double upper) {
    return integrate(
        [&](double x) {
          return std::pow(x, power) * std::exp(expected.log_f(std::min(x, expected.support.upper)));
        },
        expected.support.lower, upper);
  };
  const double total = integrate_power(0, expected.support.upper);
  std::vector<double> moments;
  for (int k = 1; k <= expected.degree; ++k)
    moments.push_back(integrate_power(k, expected.support.upper) / total);
  const entrodraw::distribution<> fitted = from_moments(moments, expected.range);
  for (const double u : {0.05, 0.3, 0.8}) {
    CHECK_THAT(integrate_power(0, fitted.quantile(u)) / total, WithinAbs(u, 1e-7));
  }
}

TEST_CASE("moments without a maximum-entropy density throw invalid_argument") {
  CHECK_ERROR(from_moments({2}, {0, 1}), invalid_argument,
              "mean must be strictly between 0 and 1, got 2");
  CHECK_ERROR(from_moments({0}, {-inf, inf}), invalid_argument,
              "a mean alone needs a range with a finite end");
  CHECK_ERROR(from_moments({1, 1}, {-inf, inf}), invalid_argument,
              "variance must be strictly between 0 and inf, got 0");
  CHECK_ERROR(from_central_moments({0.5, 0.3}, {0, 1}), invalid_argument, "0 and 0.25");
  CHECK_ERROR(from_moments({0, NAN}, {-1, 1}), invalid_argument, "moment 2");
  CHECK_ERROR(from_moments({0, 1, 0, 0.9}, {-inf, inf}), invalid_argument, "no density was found");
  CHECK_ERROR(from_moments({0, 1, 0.5}, {-inf, inf}), invalid_argument, "entropy has no maximum");
  CHECK_ERROR(from_moments({0, 1, 0, 4}, {-inf, inf}), invalid_argument, "entropy has no maximum");
  CHECK_ERROR(from_central_moments({1, 2}, {0, inf}), invalid_argument, "entropy has no maximum");
  CHECK_THAT(from_central_moments({1, 2}, {0, 500}).variance(), WithinRel(2, 1e-6));
}
