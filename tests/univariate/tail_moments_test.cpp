#include <cmath>
#include <string>

#include <fmt/format.h>
#include <entrodraw/distribution.hpp>

#include "support/catch.hpp"
#include "support/random_numbers.hpp"

using entrodraw::distribution;
using entrodraw::inf;

TEST_CASE("moments include the part of a power law beyond the range of doubles") {
  CHECK_THAT(distribution<>("x^(-2.02)", {1, inf}).mean(), WithinRel(51, 1e-8));
  CHECK_THAT(distribution<>("x^(-3.01)", {1, inf}).variance(), WithinAbs(197.04, 0.005));
  random_numbers random(3);
  for (int trial = 0; trial < 16; ++trial) {
    const int order = 1 + trial % 2;
    const double sign = trial % 4 < 2 ? 1 : -1;
    const double a = order + random.log_uniform(1e-3, 0.2);
    const double scale = random.log_uniform(1e-3, 1e3);
    CAPTURE(a, scale, sign);
    const auto range = sign > 0 ? entrodraw::domain{0, inf} : entrodraw::domain{-inf, 0};
    const auto f = [&](double x) { return std::pow(1 + std::abs(x) / scale, -a - 1); };
    const std::string formula = fmt::format("(1+abs(x)/{})^({})", scale, -a - 1);
    const double mean = scale / (a - 1);
    for (const distribution<>& d : {distribution<>(formula, range), distribution<>(f, range)}) {
      CHECK_THAT(d.mean(), WithinRel(sign * mean, 1e-7));
      CHECK_THAT(d.variance(), WithinRel(order == 2 ? mean * mean * a / (a - 2) : inf, 1e-7));
    }
  }
}

TEST_CASE("a logarithmic factor or a small amplitude decides whether the mean is finite") {
  CHECK_THAT(distribution<>("ln(x)*x^(-2.01)", {1, inf}).mean(), WithinRel(101.0 * 101, 1e-7));
  const distribution<> d("1/(x*ln(x))^2", {2, inf});
  CHECK_THAT(d.mean() * d.integral().value, WithinRel(1 / std::log(2), 1e-7));
  for (const char* formula : {"x^(-2)", "1/(x^2*ln(x))", "x^(-1.999)", "exp(-x)+1e-12/x^2"}) {
    CAPTURE(formula);
    CHECK(distribution<>(formula, {2, inf}).mean() == inf);
  }
  CHECK_FALSE(std::isfinite(distribution<>("(2+sin(ln(x)))/x^2", {1, inf}).mean()));
}

TEST_CASE("a wide lognormal has finite moments") {
  const auto f = [](double x) { return std::exp(-std::pow(std::log(x), 2) / 128) / x; };
  CHECK_THAT(distribution<>(f, {0, inf}).variance(), WithinRel(std::exp(128), 1e-7));
}
