// Hidden peaks, distant modes, poles and invalid values: each result is correct or an exception.

#include <cmath>
#include <numbers>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "multivariate/support.hpp"

namespace {

using entrodraw::inf;
using entrodraw::invalid_argument;
using entrodraw::multivariate;
using std::numbers::pi;

/// Few evaluations, so that random points cannot find what only the structure of f reveals.
entrodraw::options make_small_options() {
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 200'000;
  return settings;
}

template <class Function>
void check_rejected(const std::string& expected, Function f,
                    const std::vector<entrodraw::variable>& variables,
                    const entrodraw::options& settings = make_small_options()) {
  CAPTURE(expected);
  try {
    const multivariate sampler(f, variables, settings);
    FAIL_CHECK("the integral is " << sampler.integral().value);
  } catch (const invalid_argument& failure) {
    CHECK_THAT(failure.what(), contains_text(expected));
  }
}

/// It is NaN beyond x[0] = 710.
double evaluate_logistic(const double* x) {
  return std::exp(x[0]) / std::pow(1 + std::exp(x[0]), 2) * std::exp(-x[1] * x[1]);
}

}  // namespace

TEST_CASE("a peak in an exponent is found with default options") {
  const multivariate sampler("exp(20*exp(-((x1-0.3)^2+(x2-0.6)^2)/2e-8))", make_cube(2, 0, 1));
  check_integral(sampler.integral(), 2.6095);
}

TEST_CASE("a formula's peak is found wherever it is nested") {
  struct nested_peak {
    const char* shape;  ///< g(u), where u is the squared distance over the squared width.
    double integral;    ///< Of g over u > 0.
  };
  const double ln2 = std::numbers::ln2;
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> position(0.05, 0.95);
  for (const auto& [shape, integral] : std::vector<nested_peak>{
           {"sqrt(1+3*exp(-{0}))-1", 2 - 2 * std::log(1.5)},
           {"ln(1+exp(-{0}))", pi * pi / 12},
           {"1/(1-0.5*exp(-{0}))-1", ln2},
           {"exp(-{0})>0.5 ? 1 : 0", ln2},
           {"(1+exp(-{0}))^-1-1+exp(-{0})", 1 - ln2},
           {"3^exp(-{0})-1", 1.4923251},  // Ei(ln 3) - ln ln 3 - Euler's constant.
           {"1-tanh({0})", ln2},
           {"max(0, 1-{0})", 0.5}}) {
    const double x1 = position(random);
    const double x2 = position(random);
    const std::string u = fmt::format("(((x1-{})^2+(x2-{})^2)/1e-12)", x1, x2);
    const std::string f = "1+1e12*(" + fmt::format(fmt::runtime(shape), u) + ")";
    INFO(f);
    check_integral(multivariate(f, make_cube(2, 0, 1), make_small_options()).integral(),
                   1 + pi * integral);
  }
}

TEST_CASE("a nested peak is found far from the known mass") {
  const char* f = "exp(-x1^2-x2^2-x3^2)+1e3*tanh(1e-3*exp(-(x1-1e6)^2-(x2+3e7)^2-(x3-x1)^2))";
  check_integral(multivariate(f, make_unbounded_box(3), make_quick_options()).integral(),
                 2 * std::pow(pi, 1.5));
}

TEST_CASE("a narrow window between steep edges is found") {
  const char* f =
      "1+1e12/4*(erf((x1-0.3)/1e-7)-erf((x1-0.300001)/1e-7))*"
      "(tanh((x2-0.7)/1e-7)-tanh((x2-0.700001)/1e-7))";
  check_integral(multivariate(f, make_cube(2, 0, 1), make_quick_options()).integral(), 2);
}

TEST_CASE("each of many peaks in one term is found") {
  const char* f = "1+1e10*exp(-(sin(6*pi*x1-1)^2+sin(6*pi*x2-2)^2)/1e-10)";
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 2'000'000;
  check_integral(multivariate(f, make_cube(2, 0, 1), settings).integral(), 1 + 1 / pi);
}

TEST_CASE("a callable's distant mode is found") {
  const auto check = [](double x1, double x2, const entrodraw::options& settings) {
    CAPTURE(x1, x2);
    const auto f = [=](const double* x) {
      const auto evaluate_normal = [](double a, double b) {
        return std::exp(-(a * a + b * b) / 2);
      };
      return evaluate_normal(x[0], x[1]) + evaluate_normal(x[0] - x1, x[1] - x2);
    };
    const multivariate sampler(f, make_unbounded_box(2), settings);
    check_integral(sampler.integral(), 4 * pi);
    CHECK(sampler.report().searched_volume > std::abs(x1 * x2));  // The box contains both modes.
  };
  check(1000, 700, {});
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 1'000'000;  // It shortens the range to 1900.
  std::mt19937_64 random(2);
  std::uniform_real_distribution<double> position(-1200, 1200);
  for (settings.seed = 1; settings.seed <= 3; ++settings.seed) {
    const double x1 = position(random);
    check(x1, position(random), settings);
  }
}

TEST_CASE("a divergent pole throws, however small its coefficient") {
  const auto square = make_cube(2, 0, 1);
  CHECK_THROWS_WITH(multivariate("1+1e-6/abs(x1-x2)", square), contains_text("not integrable"));
  check_rejected("codimension 1 ", "1+x1*x2+1e-10/abs(x1^2+x2^2-0.5)", square);
  check_rejected("codimension 1 ", "1+1e-9/x1+x2", square);
  check_rejected("codimension 2 ", "1+1e-9/((x1-0.3)^2+(x2-x3)^2)", make_cube(3, 0, 1));
  check_rejected("codimension 2 ", "1+1e-7/(1-cos(x1)*cos(x2))", square);
  check_rejected("codimension 1 ", "1+1e-8*(x1>x2)/(x1-x2)", square);
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 1'500'000;
  check_rejected("codimension 4 ", "1+1e-12/(x1+x2+x3+x4)^4", make_cube(4, 0, 1), settings);
  check_rejected("codimension 1.5 ", "1+1e-7/(x1^2+x2^4)^0.75", square);
  check_rejected(
      "not integrable", [](const double* x) { return 1 + 1e-6 / std::abs(x[0] - x[1]); }, square);
}

TEST_CASE("a pole is accepted if and only if its exponent is below its codimension") {
  std::mt19937_64 random(3);
  std::uniform_real_distribution<double> uniform(0.1, 0.9);
  for (int trial = 0; trial < 3; ++trial) {
    const double centre = uniform(random);
    const double exponent = uniform(random);
    const auto make_formula = [&](double power) {
      return fmt::format("1+1e-7/abs(x1-{})^{}", centre, power);
    };
    INFO(make_formula(exponent));
    const double p = 1 - exponent;
    check_integral(
        multivariate(make_formula(exponent), make_cube(2, 0, 1), make_small_options()).integral(),
        1 + 1e-7 * (std::pow(centre, p) + std::pow(1 - centre, p)) / p);
    check_rejected("integrable", make_formula(1 + exponent / 8), make_cube(2, 0, 1));
  }
  // A regularized pole is finite.
  const multivariate regularized("1+1e-6/(abs(x1-x2)+1e-12)", make_cube(2, 0, 1),
                                 make_small_options());
  check_integral(regularized.integral(), 1 + 2e-6 * (std::log(1e12) - 1));
}

TEST_CASE("an integrable pole at a point is not mistaken for one along a line") {
  const auto check = [](const char* f, double lower, double upper, double integral) {
    INFO(f);
    check_integral(multivariate(f, make_cube(2, lower, upper), make_quick_options()).integral(),
                   integral);
  };
  const double unit_integral = std::numbers::ln2 + pi / 2;
  check("1/(x1+x2^2)", 0, 1, unit_integral);
  check("1/(abs(x1-3)+(x2-3)^2)", 2, 4, 4 * unit_integral);
  check("(abs(x1-x2)<1)*(abs(x1+x2-6)<1)/(abs(x1-x2)+(x1+x2-6)^2)", 2, 4, 2 * unit_integral);
}

TEST_CASE("an integrable pole whose denominator rounds to zero is accepted") {
  const multivariate watson("1/(1-cos(x1)*cos(x2)*cos(x3))", make_cube(3, 0, pi));
  check_integral(watson.integral(), 1.3932039297 * std::pow(pi, 3));
  // This pole has 2.5% of its mass where f is infinite.
  check_rejected("integrable", "(1-cos(x1)*cos(x2))^-0.9", make_cube(2, 0, 1));
  check_rejected("f is inf", "1/(abs(x1-0.5)>1e-3)", make_cube(2, 0, 1));
}

TEST_CASE("a divergent tail throws, however small its coefficient") {
  check_rejected("distance^-2 in 2", "exp(-x1^2-x2^2)+1e-9/(1+x1^2+x2^2)", make_unbounded_box(2));
  check_rejected("distance^-1 in 1", "exp(-x2)*(exp(-x1)+1e-9/(1+x1))", make_cube(2, 0, inf));
}

TEST_CASE("a zero from an intermediate overflow throws where f has mass") {
  const auto quadrant = make_cube(2, 0, inf);
  check_rejected("intermediate", "cosh(x1)^-0.005*exp(-x2)", quadrant);
  check_rejected(
      "intermediate",
      [](const double* x) { return std::pow(std::cosh(x[0]), -0.005) * std::exp(-x[1]); },
      quadrant);
  const auto true_step = [](const double* x) {
    return (std::exp(-1000 * x[0]) + (x[0] < 2 ? 1 : 0)) * std::exp(-x[1]);
  };
  check_integral(multivariate(true_step, quadrant, make_small_options()).integral(), 2.001);
}

TEST_CASE("NaN in the mass throws although overflow elsewhere counts as zero") {
  double radius = 0;
  const auto f = [&radius](const double* x) {
    return std::hypot(x[0] - 1, x[1] - 1) < radius ? NAN : evaluate_logistic(x);
  };
  const multivariate sampler(f, make_unbounded_box(2), make_small_options());
  check_integral(sampler.integral(), std::sqrt(pi));
  CHECK(sampler.pdf(std::vector{800.0, 0.0}.data()) == 0);

  radius = 0.1;
  CHECK(std::isnan(sampler.pdf(std::vector{1.0, 1.0}.data())));
  CHECK_THROWS_AS(draw_points(sampler, 100'000), invalid_argument);
  entrodraw::engine random(4);
  CHECK_THROWS_AS(sampler.integrate(100'000, random), invalid_argument);
  check_rejected("f is NaN", f, make_unbounded_box(2));
}

TEST_CASE("an exception from f is ignored only beyond the mass") {
  double scale = 1;
  const auto f = [&scale](const double* x) {
    if (x[0] > 1e4) throw std::range_error("x[0] is out of range");
    return std::exp(-x[0] / scale - x[1]);
  };
  const multivariate sampler(f, make_cube(2, 0, inf), make_small_options());
  check_integral(sampler.integral(), 1);
  CHECK_NOTHROW(draw_points(sampler, 100'000));
  scale = 1e4;
  CHECK_THROWS_AS(multivariate(f, make_cube(2, 0, inf), make_small_options()), std::range_error);
}

TEST_CASE("a limit on evaluations leaves enough to validate, or throws before they are spent") {
  std::size_t calls = 0;
  const auto ring = [&calls](const double* x) {
    return ++calls, std::exp(-5000 * std::pow(std::hypot(x[0] - 0.5, x[1] - 0.5) - 0.35, 2));
  };
  entrodraw::options settings;
  settings.max_evaluations = 250'000;
  check_integral(multivariate(ring, make_cube(2, 0, 1), settings).integral(),
                 0.7 * pi * std::sqrt(pi / 5000));
  CHECK(calls <= settings.max_evaluations);
  calls = 0;
  settings.max_evaluations = 80'000;
  CHECK_THROWS_AS(multivariate(ring, make_cube(2, 0, 1), settings), entrodraw::limit_exceeded);
  CHECK(calls < settings.max_evaluations / 2);
}

TEST_CASE("a callable's variables need distinct names") {
  check_rejected("name x is used twice", evaluate_logistic, {{"x", 0, 1}, {"x", 0, 1}});
}
