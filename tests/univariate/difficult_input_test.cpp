#include <cfenv>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string>

#include <fmt/format.h>
#include <boost/math/special_functions/bessel.hpp>
#include <entrodraw/distribution.hpp>

#include "support/catch.hpp"
#include "univariate/matchers.hpp"
#include "univariate/model/validity_error.hpp"

using entrodraw::distribution;
using entrodraw::domain;
using entrodraw::inf;
using entrodraw::univariate::validity_error;
using std::numbers::pi;

TEST_CASE("numerically difficult formulas give the exact CDF") {
  const auto [formula, lower, upper, x, expected] =
      GENERATE(table<std::string, double, double, double, double>({
          {"1/x", 1, 1e4, 100, 0.5},
          {"1+39894.22804014327*exp(-0.5*((x-0.6617)/1e-5)^2)", 0, 1, 0.5, 0.25},
          {"exp(-x^2/2)+exp(-(x-20)^2/2)", -inf, inf, 10, 0.5},
          {"exp(-x^2/2)", 8, 9, 8.1, 0.55837540142},
          {"x<0 ? 0.9 : 1.1", -1, 1, 0, 0.45},
          {"sin(x)^2/x^2", -20, 20, 0, 0.5},
          {"((sin(x)-x*cos(x))/x^3)^2", 0, 20, 2, 0.828932057745},
          {"(sin(20*x)/sin(x))^2", 1, 4, 3.2, 0.827990077278},
          {"1/sqrt(cos(x)-cos(1))", 0, 1, 0.5, 0.327254744699},
          {"x^200*exp(-x)", 0, inf, 200, 0.481205690321},
          {"sqrt(1-x^2)", -1, 1, 0.5, 2.0 / 3 + std::sqrt(3) / (4 * pi)},
          {"sqrt((x-0.1)/1.9)", 0.1, 2, 0.575, 0.125},
          {"1/sqrt(0.49-x^2)", -0.7, 0.7, 0.35, 2.0 / 3},
          {"1/sqrt(abs(3*x-1))", 0, 2.0 / 3, 0.25, 0.25},
          {"1/sqrt(x+1e-14)", 0, 1, 0.25, (std::sqrt(0.25 + 1e-14) - 1e-7) / (1 + 5e-15 - 1e-7)},
          {"exp(x)/(1+exp(x))^2", -inf, inf, 1, 1 / (1 + std::exp(-1))},
          {"1/cosh(x)^2", -inf, inf, 1, (1 + std::tanh(1)) / 2},
          {"(exp(x)-1-x)/x^2*x^2", 0, 1, 0.5, (std::exp(0.5) - 1.625) / (std::exp(1) - 2.5)},
          {"sin(x)^2*exp(-x)", 0, inf, pi, 1 - std::exp(-pi)},
          {"exp(-floor(x))", 0, inf, 2, 1 - std::exp(-2)},
          {"floor(100*x)", 0, 1, 0.5, 1225.0 / 4950},
          {"x*besselk(0,x)", 0, inf, 1, 1 - boost::math::cyl_bessel_k(1, 1.0)},
          {"x*exp(-(x^2+1600)/2)*besseli(0,40*x)*(x>0)", -1, inf, 0, 0},
          {"besselj(1,x)^2/x", 0, 30, 2,
           (1 - std::pow(boost::math::cyl_bessel_j(0, 2.0), 2) -
            std::pow(boost::math::cyl_bessel_j(1, 2.0), 2)) /
               (1 - std::pow(boost::math::cyl_bessel_j(0, 30.0), 2) -
                std::pow(boost::math::cyl_bessel_j(1, 30.0), 2))},
          {"erfc(x)", 0, inf, 1, 1 - std::exp(-1) + std::sqrt(pi) * std::erfc(1)},
          {"exp(-x-exp(-x))", -inf, inf, 0, std::exp(-1)},
          {"exp(-ln(x)^2/18)/x", 0, inf, std::exp(3), std::erfc(-std::sqrt(0.5)) / 2},
          {"x^(-0.5)+x^(-0.75)", 0, 1, 0.0625, 2.5 / 6},
          {"exp(-1/x)/x^2", 0, inf, 1, std::exp(-1)},
          {"1-tanh(x)", 0, inf, 1, 1 - std::log2(1 + std::exp(-2))},
      }));
  CAPTURE(formula);
  CHECK_THAT(distribution<>(formula, {lower, upper}).cdf(x), WithinAbs(expected, 1e-10));
}

TEST_CASE("pi and e are exact where terms cancel") {
  constexpr double catalan = 0.915965594177219;
  for (const char* formula : {"(pi/2-atan(x))/x", "(-pi+2*atan(x))/(-2*x)"})
    CHECK_THAT(distribution<>(formula, {1, inf}).integral().value, WithinRel(catalan, 1e-10));
  CHECK_THAT(distribution<>("(pi/2-atan(x))^2", {0, inf}).integral().value,
             WithinRel(pi * std::log(2), 1e-10));
  CHECK_THAT(distribution<>("(ln(_e+1/x)-1)/(x*ln(1+1/(_e*x)))/x", {1, inf}).cdf(2),
             WithinAbs(0.5, 1e-10));
}

TEST_CASE("ordinary formulas in which x repeats agree with the same callable") {
  using function = double (*)(double);
  const auto [formula, f] = GENERATE(table<std::string, function>({
      {"log(500001*x*(1-x)+1)", [](double x) { return std::log1p(500001 * x * (1 - x)); }},
      {"1+x^x", [](double x) { return 1 + std::pow(x, x); }},
      {"2+sin(9*sin(x)*cos(x))", [](double x) { return 2 + std::sin(4.5 * std::sin(2 * x)); }},
      {"1+atan(x/(1+x^2))+atan2(x,x+0.01)",
       [](double x) { return 1 + std::atan(x / (1 + x * x)) + std::atan2(x, x + 0.01); }},
      {"1+besselj(0,30*x)", [](double x) { return 1 + boost::math::cyl_bessel_j(0, 30 * x); }},
      {"0.5+tanh(x*exp(-3*x))", [](double x) { return 0.5 + std::tanh(x * std::exp(-3 * x)); }},
      {"3+ln(x*ln(x)+1)", [](double x) { return 3 + std::log1p(x * std::log(x)); }},
  }));
  CAPTURE(formula);
  const distribution<> d(formula, {0, 1});
  CHECK_THAT(d.cdf(0.3), WithinAbs(distribution<>(f, {0, 1}).cdf(0.3), 1e-10));
  CHECK(d.report().evaluations < 10'000);
}

TEST_CASE("strong poles and narrow resonances train for a range of exponents and positions") {
  entrodraw::options settings;
  for (int i = 0; i < 60; ++i) {
    const double a = 0.048 + 0.0003 * i;
    const double m = 1 + 0.1337 * i;
    CAPTURE(a, m);
    settings.tolerance = i % 2 == 0 ? 1e-9 : 1e-10;
    settings.constants = {{"a", a}, {"m", m}};
    const distribution<> gamma("x^(a-1)*exp(-x)", {0, inf}, settings);
    CHECK_THAT(gamma.quantile(1e-3), WithinRel(std::pow(1e-3 * std::tgamma(a + 1), 1 / a), 1e-4));
    const distribution<> resonance("exp(-x)+1e-4/((x-m)^2+1e-8)", {0, 10}, settings);
    const double integral = -std::expm1(-10) + std::atan(1e4 * (10 - m)) + std::atan(1e4 * m);
    CHECK_THAT(resonance.integral().value, WithinRel(integral, 1e-9));
  }
}

TEST_CASE("a formula that is not a representable density throws with the cause and position") {
  const auto [formula, lower, upper, cause] =
      GENERATE(table<std::string, double, double, std::string>({
          {"x<0 ? 1 : 0", 0, 1, "no mass"},
          {"0", 0, 1, "no mass"},
          {"1/x", 0, 100, "diverges at x = 0"},
          {"1/x", 1, inf, "diverges at x = inf"},
          {"1", 0, inf, "diverges at x = inf"},
          {"1/(x-0.3)^2", 0, 1, "diverges at x = 0.3"},
          {"1/abs(x-0.3)", 0, 1, "diverges at x = 0.3"},
          {"exp((x/0.1)^2/2)", -inf, inf, "diverges"},
          {"exp(x)", 0, inf, "diverges"},
          {"exp(-x)+1e-30", 0, inf, "diverges"},
          {"x^(-0.99)", 0, 1, "range of doubles"},
          {"x^(-1.01)", 1, inf, "range of doubles"},
          {"sin(x)", 0, 4, "negative near x = 3."},
          {"1-2*exp(-((x-0.37)/1e-7)^2)", 0, 1, "negative near x = 0.37"},
          {"-1", 0, 1, "negative"},
          {"sqrt(x)", -1, 1, "not a number near x = -"},
          {"sqrt(x+5)*exp(-x^2)", -inf, inf, "not a number near x = -"},
          {"1", 1, 1 + 1e-15, "too narrow"},
      }));
  CAPTURE(formula);
  CHECK_THROWS_MATCHES(distribution<>(formula, {lower, upper}), validity_error, has_message(cause));
}

TEST_CASE("an empty domain throws invalid_argument") {
  const double lower = GENERATE(as<double>(), 1, 2, NAN);
  CHECK_THROWS_MATCHES(distribution<>("1", {lower, 1}), entrodraw::invalid_argument,
                       has_message("empty or invalid"));
}

TEST_CASE("too many oscillations throw limit_exceeded") {
  CHECK_THROWS_MATCHES(distribution<>("sin(1e12*x)^2", {0, 1}), entrodraw::limit_exceeded,
                       has_message("at the limit of"));
  CHECK_THROWS_MATCHES(distribution<>("sin(x)^2/x^2", {-inf, inf}), entrodraw::limit_exceeded,
                       has_message("at the limit of"));
}

TEST_CASE("a density that underflows works as a formula or a logarithm") {
  const domain far_tail{40, inf};
  const auto get_tail = [](long double x) { return std::erfc(x / std::sqrt(2.0L)); };
  const auto expected = static_cast<double>(get_tail(40.02L) / get_tail(40));
  const auto log_normal = [](double x) { return -x * x / 2; };
  for (const distribution<>& d : {distribution<>("exp(-x^2/2)", far_tail),
                                  distribution<>(entrodraw::log_density("-x^2/2"), far_tail),
                                  distribution<>(entrodraw::log_density(log_normal), far_tail)}) {
    CHECK_THAT(d.upper_cdf(40.02), WithinAbs(expected, 1e-10));
    CHECK_THAT(d.integral().logarithm,
               WithinAbs(static_cast<double>(std::log(get_tail(40) * std::sqrt(pi / 2))), 1e-10));
  }
  CHECK_THROWS_WITH(distribution<>([](double x) { return std::exp(-x * x / 2); }, far_tail),
                    contains_text("log_density"));
}

TEST_CASE("a callable that overflows, underflows or is not a density throws") {
  const auto train = [](auto f, domain range) { return distribution<>(f, range); };
  CHECK_THROWS_WITH(train([](double x) { return std::pow(x, 200) * std::exp(-x); }, {0, inf}),
                    contains_text("log_density"));
  CHECK_THROWS_WITH(train([](double x) { return std::exp(-x * x / 2); }, {38, inf}),
                    contains_text("log_density"));
  CHECK_THROWS_WITH(train([](double x) { return std::exp(x * x); }, {-inf, inf}),
                    contains_text("diverges"));
  CHECK_THROWS_WITH(train([](double x) { return 1 / x; }, {0, 1}), contains_text("diverges"));
  CHECK_THROWS_WITH(train([](double x) { return std::sqrt(x); }, {-1, 1}),
                    contains_text("not a number"));
  CHECK_THROWS_WITH(train([](double x) { return std::sin(x); }, {0, 4}), contains_text("negative"));
}

TEST_CASE("a callable that is 0/0 or cancels at a point is accurate") {
  const distribution<> planck([](double x) { return x * x * x / (std::exp(x) - 1); }, {0, inf});
  CHECK_THAT(planck.integral().value, WithinRel(std::pow(pi, 4) / 15, 1e-10));
  const distribution<> bose([](double x) { return x / (std::exp(x) - 1); }, {0, inf});
  CHECK_THAT(bose.integral().value, WithinRel(pi * pi / 6, 1e-10));
  const distribution<> pendulum([](double x) { return 1 / std::sqrt(std::cos(x) - std::cos(1)); },
                                {0, 1});
  CHECK_THAT(pendulum.cdf(0.5), WithinAbs(0.327254744699, 1e-10));
}

TEST_CASE("options are validated, and training can be limited and cancelled") {
  entrodraw::options settings;
  settings.tolerance = 1e-16;
  CHECK_THROWS_MATCHES(distribution<>("x", {0, 1}, settings), entrodraw::invalid_argument,
                       has_message("tolerance must be between 1e-13 and 0.1, got 1e-16"));
  settings = {};
  settings.points = {2};
  CHECK_THROWS_MATCHES(distribution<>("x", {0, 1}, settings), entrodraw::invalid_argument,
                       has_message("2 is outside the domain"));
  settings = {};
  settings.max_evaluations = 100;
  CHECK_THROWS_MATCHES(distribution<>("exp(-x)", {0, inf}, settings), entrodraw::limit_exceeded,
                       has_message("limit of 100"));
  settings = {};
  settings.on_progress = [](const entrodraw::progress&) { return false; };
  CHECK_THROWS_MATCHES(distribution<>("x", {0, 1}, settings), entrodraw::cancelled,
                       has_message("cancelled"));
}

TEST_CASE("training preserves the floating-point flags") {
  std::feclearexcept(FE_ALL_EXCEPT);
  const distribution<> d("x^3/(exp(x)-1)", {0, inf});
  CHECK(std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO) == 0);
}

TEST_CASE("a callable may throw beyond its mass, but not within it") {
  const auto make_callable = [](double limit) {
    return [limit](double x) {
      return x < limit ? std::exp(-x / 100) : throw std::range_error("x is too large");
    };
  };
  CHECK(std::abs(distribution<>(make_callable(1e6), {0, inf}).cdf(100) + std::expm1(-1)) < 1e-10);
  CHECK_THROWS_AS(distribution<>(make_callable(500), {0, inf}), std::range_error);
  CHECK_THROWS_AS(distribution<>(make_callable(1e6), {0, 1e7}), std::range_error);
}

TEST_CASE("cancellation propagates after a callable has thrown beyond its mass") {
  bool has_thrown = false;
  const auto f = [&](double x) {
    if (x < 1e6) return std::exp(-x / 10) * (2 + std::sin(30 * x));
    has_thrown = true;
    throw std::range_error("x is too large");
  };
  entrodraw::options settings;
  settings.on_progress = [&](const entrodraw::progress&) { return !has_thrown; };
  CHECK_THROWS_AS(distribution<>(f, {0, inf}, settings), entrodraw::cancelled);

  const auto cancel = [](double x) {
    return x < 1e6 ? std::exp(-x) : throw entrodraw::cancelled("cancelled");
  };
  CHECK_THROWS_AS(distribution<>(cancel, {0, inf}), entrodraw::cancelled);
}

TEST_CASE("a difference with a root very near 0 does not stall the subdivision") {
  entrodraw::options settings;
  settings.max_evaluations = 20'000;
  const double expected = distribution<>("exp(x^2/2)/sqrt(pi-x)", {0, pi}).integral().value;
  for (int exponent = 20; exponent < 300; exponent += 11) {
    CAPTURE(exponent);
    const distribution<> d(fmt::format("exp(x^2/2-1e-{}*x)/sqrt(pi-x)", exponent), {0, pi},
                           settings);
    CHECK_THAT(d.integral().value, WithinRel(expected, 1e-9));
  }
}

TEST_CASE("a tail in which terms cancel keeps its relative accuracy") {
  const auto check_tails = [](const std::string& formula, domain range, double x, double expected) {
    CAPTURE(formula);
    const distribution<> d(formula, range);
    CHECK_THAT(d.cdf(x), WithinRel(expected, 1e-6));
    CHECK_THAT(d.quantile(expected), WithinRel(x, 1e-6));
  };
  check_tails("exp(-x)-exp(-2*x)", {0, inf}, 1e-7, std::pow(std::expm1(-1e-7), 2));
  check_tails("x-sin(x)", {0, 3}, 1e-3, (1e-12 / 24 - 1e-18 / 720) / (3.5 + std::cos(3)));
  check_tails("(exp(x)-1-x)*exp(-2*x)", {0, inf}, 1e-4, 4 * (1e-12 / 6 - 5e-16 / 24));
  check_tails("1+tanh(x)", {-inf, 0}, -15, std::log1p(std::exp(-30)) / std::log(2));
  check_tails("(1+erf(x))*exp(-x^2)", {-inf, inf}, -3.5, std::pow(std::erfc(3.5) / 2, 2));
}

TEST_CASE("the peak of a product of exponentials is found at any distance") {
  for (double location = 10; location < 1e6; location *= 1.3) {
    CAPTURE(location);
    const distribution<> d(fmt::format("exp(-x^2)+exp(x-{0})/(1+exp(x-{0}))^2", location),
                           {-inf, inf});
    CHECK_THAT(d.integral().value, WithinRel(1 + std::sqrt(pi), 1e-10));
  }
}

TEST_CASE("exponentials that cancel far into a tail may be multiplied by a growing factor") {
  // With t = exp(-x), each is an integral over (0, 1) that has a closed form.
  const auto [formula, expected] = GENERATE(table<const char*, double>({
      {"(exp(-x)-atan(exp(-x)))*exp(2*x)", pi / 4 - 0.5},
      {"(exp(-x)-log(1+exp(-x)))*exp(x)", 2 * std::numbers::ln2 - 1},
      // A narrow peak beyond the bulk is still found.
      {"(exp(-x)-atan(exp(-x)))*exp(2*x)+1e3*exp(-(1e3*(x-500))^2)", pi / 4 - 0.5 + std::sqrt(pi)},
  }));
  CAPTURE(formula);
  CHECK_THAT(distribution<>(formula, {0, inf}).integral().value, WithinRel(expected, 1e-10));
}
