// Partial unweighting, signed integrands, cuts, channels and observables.

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "multivariate/support.hpp"

namespace {

using entrodraw::inf;
using entrodraw::multivariate;
using std::numbers::pi;

/// Checks the weighted mean of `term` over events, and returns their weights.
template <class Term>
std::vector<double> check_events(const multivariate& sampler, double expected, Term term) {
  constexpr std::size_t count = 30'000;
  std::vector<double> points(count * sampler.dimension());
  std::vector<double> weights(count);
  entrodraw::engine random(7);
  sampler.generate_events(points, weights, random);
  check_mean(count, 0, [&](std::size_t n) {
    return weights[n] * (term(&points[n * sampler.dimension()]) - expected);
  });
  return weights;
}

constexpr double resonance_width = 1e-5;

/// A Cauchy density in x[1] around `sign` x[0]^2.
double evaluate_resonance(const double* x, double sign) {
  return 1 /
         (pi * resonance_width * (1 + std::pow((x[1] - sign * x[0] * x[0]) / resonance_width, 2)));
}

entrodraw::channel make_resonance_channel(double sign) {
  return {[sign](const double* u, double* x) {
            x[0] = u[0];
            x[1] = sign * u[0] * u[0] + resonance_width * std::tan(pi * (u[1] - 0.5));
          },
          [sign](const double* x) { return evaluate_resonance(x, sign); }};
}

/// Its integral is 4, and the sign of x[1] has the mean 1/2.
double evaluate_two_resonances(const double* x) {
  return 6 * x[0] * evaluate_resonance(x, 1) + 2 * x[0] * evaluate_resonance(x, -1);
}

}  // namespace

TEST_CASE("events are unbiased where f exceeds the bound") {
  double factor = 1;
  const multivariate sampler([&factor](const double* x) { return x[0] < 0.1 ? factor : 1; },
                             make_cube(2, 0, 1), make_partial_options(50'000));
  factor = 5;
  const auto weights = check_events(sampler, 5.0 / 14, [](const double* x) { return x[0] < 0.1; });
  CHECK(std::ranges::min(weights) == 1);
  CHECK(std::ranges::max(weights) > 4);
  check_error("use generate_events", [&] { draw_points(sampler, 1); });
  entrodraw::engine random;
  check_error("weights.size() (2)", [&] {
    sampler.generate_events(std::vector<double>(3), std::vector<double>(2), random);
  });
}

TEST_CASE("a signed integrand gives signed events and its integral, also after loading") {
  const multivariate trained("(x1-0.75)*exp(-x2)", {{"x1", 0, 1}, {"x2", 0, inf}},
                             make_partial_options(300'000));
  const auto sampler = multivariate::deserialize(trained.serialize());
  entrodraw::engine random(1);
  for (entrodraw::integral_result integral :
       {sampler.integral(), sampler.integrate(20'000, random)}) {
    CHECK_THAT(integral.logarithm, WithinRel(std::log(-integral.value), 1e-12));
    integral.value = -integral.value;
    check_integral(integral, 0.25);
  }
  const auto weights = check_events(sampler, 1.0 / 6, [](const double* x) { return x[0]; });
  check_mean(weights.size(), 0.1, [&](std::size_t n) { return weights[n] > 0; });
}

TEST_CASE("integrate takes a signed function of one variable in each form") {
  const std::vector<entrodraw::variable> range{{"t", 0, inf}};
  entrodraw::options settings;
  settings.max_evaluations = 100'000;
  check_integral(entrodraw::integrate("exp(-t)*cos(t)", range, settings), 0.5);
  const auto f = [](const double* t, std::size_t count, double* values) {
    for (std::size_t n = 0; n < count; ++n) values[n] = std::exp(-t[n]) * std::sin(t[n]);
  };
  check_integral(entrodraw::integrate(entrodraw::batch(f), range, settings), 0.5);
  const char* dip = "3-1e6/sqrt(pi)*exp(-((t-0.3)/1e-6)^2)";
  check_integral(entrodraw::integrate(dip, {{"t", 0, 1}}, settings), 2);
  check_error("got 0", [] { entrodraw::integrate("1", {}); });
}

TEST_CASE("a budget too small to certify a bound names partial unweighting, which then works") {
  std::size_t calls = 0;
  const auto f = [&calls](const double* x) { return ++calls, x[0] * x[1] + x[2] * x[3]; };
  entrodraw::options settings;
  settings.max_evaluations = 5000;
  check_error<entrodraw::limit_exceeded>("unweighting::partial",
                                         [&] { multivariate(f, make_cube(4, 0, 1), settings); });
  calls = 0;
  const multivariate sampler(f, make_cube(4, 0, 1), make_partial_options(5000));
  CHECK(calls <= 5000);
  CHECK(std::abs(sampler.integral().value - 0.5) < max_sigmas * sampler.integral().error);
  check_events(sampler, 7.0 / 12, [](const double* x) { return x[0]; });
}

TEST_CASE("f is called only where the cut is true") {
  std::size_t calls = 0;
  bool has_violation = false;
  const auto f = [&](const double* x) {
    ++calls;
    has_violation = has_violation || x[0] + x[1] >= 1;
    return x[0];
  };
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 100'000;
  settings.cut = [](const double* x) { return x[0] + x[1] < 1; };
  const multivariate trained(f, make_cube(2, 0, 1), settings);
  CHECK(trained.report().evaluations == calls);
  check_error("pass the same options", [&] { multivariate::deserialize(trained.serialize(), f); });
  const auto sampler = multivariate::deserialize(trained.serialize(), f, settings);
  check_integral(sampler.integral(), 1.0 / 6);
  check_events(sampler, 0.25, [](const double* x) { return x[1]; });
  CHECK(sampler.pdf(std::array{0.9, 0.9}.data()) == 0);
  CHECK_FALSE(has_violation);
  check_integral(multivariate("x1", make_cube(2, 0, 1), settings).integral(), 1.0 / 6);
}

TEST_CASE("several observables are integrated from the same points") {
  const multivariate sampler("x1*x2", make_cube(2, 0, 1), make_partial_options(50'000));
  entrodraw::engine random(2);
  const auto results = sampler.integrate(50'000, random, 3, [](const double* x, double* values) {
    values[0] = 1;
    values[1] = x[0];
    values[2] = 1 - x[0];
  });
  check_integral(results[0], 1.0 / 4);
  check_integral(results[1], 1.0 / 6);
  CHECK_THAT(results[1].value + results[2].value, WithinRel(results[0].value, 1e-10));
  check_error("observable 0 is", [&] {
    sampler.integrate(1000, random, 1, [](const double*, double* value) { *value = NAN; });
  });
}

TEST_CASE("channels follow two narrow curved resonances, and their weights are learned") {
  const std::vector<entrodraw::variable> strip{{"x", 0, 1}, {"y", -inf, inf}};
  // The smaller budget trains an autoregressive map, and the larger one cells.
  entrodraw::options settings = make_partial_options(GENERATE(15'000, 200'000));
  settings.channels = {make_resonance_channel(1), make_resonance_channel(-1)};
  const multivariate trained(evaluate_two_resonances, strip, settings);
  const auto sampler =
      multivariate::deserialize(trained.serialize(), evaluate_two_resonances, settings);
  CHECK(sampler.dimension() == 2);
  CHECK(sampler.report().acceptance > 0.6);  // Equal weights allow 1/3.
  check_integral(sampler.integral(), 4);
  check_events(sampler, 0.5, [](const double* x) { return std::copysign(1, x[1]); });

  entrodraw::engine random(3);
  constexpr std::size_t count = 5000;
  std::vector<double> points(2 * count);
  std::vector<double> densities(count);
  sampler.generate_weighted(points, densities, random);
  check_mean(count, 4,
             [&](std::size_t n) { return evaluate_two_resonances(&points[2 * n]) / densities[n]; });
  const auto write_square = [](const double* x, double* value) { *value = x[0] * x[0]; };
  check_integral(sampler.integrate(20'000, random, 1, write_square)[0], 2);
  check_error("not supported with channels", [&] { sampler.map_density(points.data()); });
}

TEST_CASE("a channel with a wrong density, or that leaves part of f uncovered, throws") {
  entrodraw::options settings = make_quick_options();
  const auto train = [&] { multivariate("1+x1", make_cube(2, 0, 1), settings); };
  const auto decode_half = [](const double* u, double* x) {
    x[0] = u[0] / 2;
    x[1] = u[1];
  };
  settings.channels = {{decode_half, [](const double*) { return 1.0; }}};
  check_error("channels[0].density is 1", train);
  settings.channels[0].density = [](const double* x) { return x[0] < 0.5 ? 2.0 : 0.0; };
  check_error("every channel's density is zero", train);
  settings.channels[0].density = {};
  check_error("needs both", train);
}
