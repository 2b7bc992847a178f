// Seeds are fixed, and each margin is at least four standard deviations of the sampling error.

#include <cmath>

#include <entrodraw/dependence.hpp>
#include <entrodraw/observations.hpp>

#include "support/catch.hpp"
#include "support/estimate_cases.hpp"

using namespace entrodraw;
using namespace estimate_cases;
using values = std::vector<double>;

TEST_CASE("g(X) is accurate where g has an extremum or is constant") {
  const distribution<> x("exp(-x^2/2)", {-inf, inf});
  const distribution<> square = transformed(x, "x^2");
  for (const double y : {1e-8, 1e-4, 0.3, 4.0}) {
    CHECK_THAT(square.cdf(y), WithinAbs(std::erf(std::sqrt(y / 2)), square.report().u_error));
  }
  CHECK(square.report().u_error <= 1e-4);
  const distribution<> clipped = transformed(x, [](double value) { return std::max(value, 0.0); });
  CHECK_THAT(clipped.cdf(0), WithinAbs(0.5, 1e-4));
  CHECK_THAT(clipped.cdf(1), WithinAbs(normal_cdf(1), 1e-4));
  CHECK_THROWS_WITH(transformed(x, "sqrt(x)"), contains_text("not finite"));
  CHECK_THAT(estimate_output("exp(x)", draw_sample(10'000, 1, normal)).cdf(2),
             WithinAbs(normal_cdf(std::log(2)), 0.02));
}

TEST_CASE("X is estimated from g(X) only where g is monotone") {
  const values y = draw_sample(10'000, 2, [](generator& g) { return std::exp(-normal(g)); });
  CHECK_THAT(estimate_input("exp(-x)", y).cdf(0.5), WithinAbs(normal_cdf(0.5), 0.02));
  CHECK_THAT(estimate_input("x^2", y, {0, inf}).cdf(1.5),
             WithinAbs(normal_cdf(2 * std::log(1.5)), 0.02));
  CHECK_THAT(estimate_input("1/x", y, {0, inf}).cdf(2), WithinAbs(normal_cdf(std::log(2)), 0.02));
  CHECK_THROWS_WITH(estimate_input("x^2", y), contains_text("no unique"));
  CHECK_THROWS_WITH(estimate_input("sin(x)", y, {0, 3}), contains_text("no unique"));
  CHECK_THROWS_WITH(estimate_input("x+exp(-((x-1.2345)/1e-9)^2)", y), contains_text("no unique"));
  CHECK_THROWS_WITH(estimate_input("exp(x)", {1, -2, 3}), contains_text("row 2"));
}

TEST_CASE("X is bounded where g becomes NaN") {
  const values x = draw_sample(3000, 13, [](generator& g) { return std::abs(normal(g)); });
  const double below_one = 2 * normal_cdf(1) - 1;
  CHECK_THAT(estimate_output("log(x)", x).cdf(0), WithinAbs(below_one, 0.035));
  CHECK_THAT(estimate_output("acos(x)", draw_sample(3000, 14, uniform)).cdf(1),
             WithinAbs(1 - std::cos(1), 0.035));
  CHECK_THAT(estimate_input("sqrt(x)", x).cdf(1), WithinAbs(below_one, 0.035));
  CHECK_THROWS_WITH(estimate_output("sqrt(x-1)", x), contains_text("not finite"));
  CHECK_THROWS_WITH(estimate_input("x*sqrt(x^2-1)", x), contains_text("not a number"));
  CHECK_THROWS_WITH(estimate_input("x^2", x), contains_text("is not monotone near x = 0;"));
}

TEST_CASE("a calibration curve is estimated from unpaired samples") {
  const auto evaluate_curve = [](double x) { return x + x * x * x / 5; };
  const values x = draw_sample(20'000, 3, normal);
  const values y = draw_sample(30'000, 4, [&](generator& g) { return evaluate_curve(normal(g)); });
  const calibration rising = estimate_calibration(x, y, trend::rising);
  const calibration falling = estimate_calibration(x, y, trend::falling);
  for (const double position : {-1.0, 0.0, 1.2}) {
    CHECK_THAT(rising(position), WithinAbs(evaluate_curve(position), 0.1));
    CHECK_THAT(falling(position), WithinAbs(evaluate_curve(-position), 0.1));
    CHECK_THAT(falling.inverse()(falling(position)), WithinAbs(position, 1e-6));
  }
}

TEST_CASE("additive noise is recovered") {
  const auto draw_signal = bimodal().draw;
  const values x1 = draw_sample(40'000, 5, draw_signal);
  const distribution<> gaussian = estimate_noise(
      noise::additive, x1,
      draw_sample(40'000, 6, [&](generator& g) { return draw_signal(g) + 0.2 + 0.4 * normal(g); }));
  CHECK_THAT(gaussian.mean(), WithinAbs(0.2, 0.03));
  CHECK_THAT(std::sqrt(gaussian.variance()), WithinAbs(0.4, 0.025));

  const auto draw_line = [](generator& g) { return uniform(g) < 0.5 ? 1.0 : 30.0; };
  const distribution<> skewed = estimate_noise(
      noise::additive, draw_sample(20'000, 7, draw_line),
      draw_sample(20'000, 8, [&](generator& g) { return draw_line(g) + marron_wand(8).draw(g); }));
  CHECK_THAT(skewed.cdf(1), WithinAbs(0.75 * normal_cdf(1) + 0.25 * normal_cdf(-1.5), 0.025));

  const values narrower =
      draw_sample(40'000, 9, [&](generator& g) { return 0.8 * draw_signal(g); });
  CHECK_THROWS_WITH(estimate_noise(noise::additive, x1, narrower),
                    contains_text("no noise explains"));
  CHECK_THROWS_WITH(estimate_noise(noise::additive, x1, x1), contains_text("too small to detect"));
}

TEST_CASE("noise with long tails is recovered") {
  const auto draw_cauchy = cauchy().draw;
  const distribution<> fit = estimate_noise(
      noise::additive, draw_sample(5000, 15, normal),
      draw_sample(5000, 16, [&](generator& g) { return normal(g) + draw_cauchy(g); }));
  CHECK_THAT(fit.probability({-1, 1}), WithinAbs(0.5, 0.07));
  CHECK_THAT(fit.probability({-30, 30}), WithinAbs(2 * std::atan(30) / std::numbers::pi, 0.01));
}

TEST_CASE("noise has no mass beyond the range that was fitted") {
  const auto draw_signal = [](generator& g) { return normal(g) / 2; };
  const auto draw_output = [&](generator& g) {
    const double noise = uniform(g) < 0.9 ? normal(g) : 8 * std::log(uniform(g));
    return draw_signal(g) + noise;
  };
  for (const std::uint64_t seed : {6, 51}) {  // A tail component has its mean outside that range.
    const distribution<> fit = estimate_noise(noise::additive, draw_sample(2000, seed, draw_signal),
                                              draw_sample(2000, seed + 1000, draw_output));
    CHECK_THAT(fit.probability({-3, 3}), WithinAbs(0.929, 0.04));
  }
}

TEST_CASE("multiplicative noise, and noise through any g, are recovered") {
  const auto draw_peak = [](generator& g) { return 91 + 2 * normal(g); };
  const values x1 = draw_sample(20'000, 10, draw_peak);
  const distribution<> factor =
      estimate_noise(noise::multiplicative, x1, draw_sample(20'000, 11, [&](generator& g) {
                       return draw_peak(g) * (0.98 + 0.03 * normal(g));
                     }));
  CHECK_THAT(factor.mean(), WithinAbs(0.98, 0.002));
  CHECK_THAT(std::sqrt(factor.variance()), WithinAbs(0.03, 0.002));

  const values y = draw_sample(20'000, 12, [&](generator& g) {
    const double energy = draw_peak(g);
    return energy + std::sqrt(energy) * 0.3 * normal(g);
  });
  CHECK_THAT(std::sqrt(estimate_noise("x1+sqrt(x1)*x2", x1, y, {-1000, 1000}).variance()),
             WithinAbs(0.3, 0.02));
  CHECK_THROWS_WITH(estimate_noise("x1+x2^2", x1, y, {-5, 5}), contains_text("no unique"));
}

TEST_CASE("dependence errors have their own types") {
  const distribution<> x("exp(-x^2/2)", {-inf, inf});
  const values sample = draw_sample(1000, 1, normal);
  CHECK_THROWS_AS(transformed(x, "sqrt(x)"), invalid_argument);
  CHECK_THROWS_AS(estimate_input("x^2", sample), invalid_argument);
  CHECK_THROWS_AS(estimate_input("x", sample, {1, 0}), invalid_argument);
  CHECK_THROWS_AS(estimate_input("exp(x)", sample), row_error);
  CHECK_THROWS_AS(estimate_noise(noise::additive, sample, sample), invalid_argument);
  CHECK_THROWS_AS(estimate_noise(noise::additive, {1, 2}, {1, 2}), invalid_argument);
  CHECK_THROWS_AS(estimate_noise(noise::multiplicative, {0, 0}, sample), invalid_argument);
  CHECK_THROWS_AS(estimate_noise("x1+x2", sample, sample, {0, inf}), invalid_argument);
  options strict;
  strict.tolerance = 1e-10;
  CHECK_THAT(transformed(
                 x, [](double value) { return std::round(10 * value); }, strict)
                 .cdf(3),
             WithinAbs(normal_cdf(0.35), 1e-10));
  CHECK_THROWS_AS(transformed(transformed(x, "x^2"), "x", strict), limit_exceeded);
}
