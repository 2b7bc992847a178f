#include <cmath>
#include <numbers>
#include <random>

#include <entrodraw/dependence.hpp>
#include <entrodraw/engine.hpp>

#include "support/catch.hpp"

namespace {

entrodraw::distribution<> make_normal() {
  return {"exp(-x^2/2)", {-entrodraw::inf, entrodraw::inf}};
}

/// Checks a tail probability against both the tolerance and the reported error.
void check_tail(const entrodraw::distribution<>& y, double probability, double expected) {
  CHECK_THAT(probability, WithinRel(expected, std::min(y.report().tail_error, 1e-4)));
}

}  // namespace

TEST_CASE("powers of a uniform have the moments and tails of a Pareto distribution") {
  const entrodraw::distribution<> uniform;
  const auto heavy = transformed(uniform, "x^(-1/1.5)");
  CHECK_THAT(heavy.mean(), WithinRel(3, 1e-6));
  CHECK(heavy.variance() == entrodraw::inf);
  CHECK(heavy.support().upper == entrodraw::inf);
  CHECK_THAT(transformed(uniform, "x^(-1/3)").variance(), WithinRel(0.75, 1e-6));
  CHECK(transformed(uniform, "1/x").mean() == entrodraw::inf);
  CHECK(transformed(uniform, "-1/(1-x)").mean() == -entrodraw::inf);

  std::mt19937_64 random(1);
  for (const double pole : {0.0, 1.0, 0.3, 0.77}) {
    const double index = std::uniform_real_distribution<>(2.1, 4)(random);
    CAPTURE(pole, index);
    const auto y =
        transformed(uniform, [&](double x) { return std::pow(std::abs(x - pole), -1 / index); });
    const auto get_moment = [&](int order) {
      const double power = 1 - order / index;
      return (std::pow(pole, power) + std::pow(1 - pole, power)) / power;
    };
    CHECK_THAT(y.mean(), WithinRel(get_moment(1), 1e-6));
    CHECK_THAT(y.variance(), WithinRel(get_moment(2) - std::pow(get_moment(1), 2), 1e-4));
    const double side_count = pole == 0 || pole == 1 ? 1 : 2;
    for (const double q : {1e-2, 1e-6, 1e-12}) {
      check_tail(y, y.upper_cdf(std::pow(q, -1 / index)), side_count * q);
    }
  }
}

TEST_CASE("tails of g(X) have a small relative error, which the report bounds") {
  const auto exponential = transformed(entrodraw::distribution<>(), "-ln(x)");
  const auto chi_square = transformed(make_normal(), "x^2");
  CHECK(exponential.report().tail_error <= 1e-4);
  CHECK(chi_square.report().tail_error <= 1.1e-4);
  for (const double q : {1e-3, 1e-9, 1e-15}) {
    check_tail(exponential, exponential.upper_cdf(-std::log(q)), q);
    check_tail(chi_square, chi_square.cdf(2 * q * q), std::erf(q));
    check_tail(chi_square, chi_square.upper_cdf(-2 * std::log(q)),
               std::erfc(std::sqrt(-std::log(q))));
  }
  CHECK_THAT(exponential.variance(), WithinRel(1, 1e-6));
  CHECK_THAT(chi_square.variance(), WithinRel(2, 1e-6));
  CHECK(entrodraw::distribution<>::deserialize(exponential.serialize()) == exponential);
}

TEST_CASE("a moment of g(X) is right, infinite if it diverges, or NaN if it is undetermined") {
  const auto normal = make_normal();
  CHECK_THAT(transformed(normal, "exp(2*x)").variance(),
             WithinRel(std::exp(8) - std::exp(4), 1e-5));
  CHECK(std::isnan(transformed(normal, "exp(6*x)").variance()));
  CHECK(std::isnan(transformed(entrodraw::distribution<>(), "tan(pi*(x-0.5))").mean()));
  const auto reciprocal = transformed(normal, "1/x");
  CHECK(std::isnan(reciprocal.mean()));
  CHECK(reciprocal.variance() == entrodraw::inf);
  const entrodraw::distribution<> student("(1+x^2/3)^-2", {-entrodraw::inf, entrodraw::inf});
  CHECK(transformed(student, "exp(x)").mean() == entrodraw::inf);
  CHECK_THAT(transformed(student, "2*x").variance(), WithinRel(12, 1e-5));
}

TEST_CASE("jumps of g, and point masses and gaps of X, are kept") {
  const auto digit = transformed(entrodraw::distribution<>(), "floor(10*x)");
  CHECK_THAT(digit.probability({3, 3}), WithinAbs(0.1, 1e-4));
  CHECK(digit.probability({3.001, 3.999}) == 0);
  const entrodraw::distribution<> x(
      entrodraw::mixture{{1, entrodraw::distribution<>("1", {-2, -1})},
                         {1, entrodraw::distribution<>("1", {1, 2})},
                         {2, entrodraw::distribution<>(entrodraw::lines({1.5, 9}, {1, 1}))}});
  const auto y = transformed(x, "x*sqrt(x^2-1)/sqrt(x^2-1+1e-30)");
  CHECK_THAT(y.probability({1.5, 1.5}), WithinAbs(0.25, 1e-9));
  CHECK(y.probability({2.001, 8.999}) == 0);
  CHECK_THAT(y.mean(), WithinAbs(10.5 / 4, 1e-4));
  CHECK(entrodraw::distribution<>::deserialize(y.serialize()) == y);
}

TEST_CASE("a periodic g is resolved, or throws if it has too many periods") {
  const entrodraw::distribution<> uniform;
  CHECK_THAT(transformed(uniform, "64*x-floor(64*x)").cdf(0.3), WithinAbs(0.3, 1e-4));
  CHECK_THROWS_AS(transformed(uniform, "65536*x-floor(65536*x)"), entrodraw::limit_exceeded);
}

TEST_CASE("a narrow peak of g is found in a formula, or at options::points") {
  const entrodraw::distribution<> uniform;
  const double expected = 0.5 + std::sqrt(std::numbers::pi);
  CHECK_THAT(transformed(uniform, "x+1e10*exp(-((x-0.3)/1e-10)^2)").mean(),
             WithinRel(expected, 1e-4));
  entrodraw::options settings;
  settings.points = {0.3};
  const auto g = [](double x) { return x + 1e8 * std::exp(-std::pow((x - 0.3) / 1e-8, 2)); };
  CHECK_THAT(transformed(uniform, g, settings).mean(), WithinRel(expected, 1e-4));
}
