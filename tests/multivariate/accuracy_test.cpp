// Integrals and moments against independent references, with no hints.

#include <cmath>
#include <fstream>
#include <numbers>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "expression/block_evaluator.hpp"
#include "multivariate/support.hpp"

namespace {

using entrodraw::inf;
using entrodraw::multivariate;
using nlohmann::json;
using std::numbers::pi;

double parse_limit(const json& end) {
  return end.is_string() ? std::stod(end.get<std::string>()) : end.get<double>();
}

void check_moments(const json& reference, const std::vector<double>& points, std::size_t d) {
  const std::size_t count = points.size() / d;
  for (std::size_t i = 0; i < d; ++i) {
    check_mean(count, reference["means"][i], [&](std::size_t n) { return points[n * d + i]; });
    for (std::size_t j = 0; j <= i; ++j) {
      check_mean(count, reference["second_moments"][i][j],
                 [&](std::size_t n) { return points[n * d + i] * points[n * d + j]; });
    }
  }
  for (const json& expectation : reference["expectations"]) {
    const entrodraw::expression::formula term(expectation["expr"], reference["variables"], {});
    std::vector<double> values(count);
    entrodraw::expression::block_evaluator{term}(points.data(), values);
    check_mean(count, expectation["value"], [&](std::size_t n) { return values[n]; });
  }
}

double compute_squared_distance(const double* x, std::size_t d, double centre) {
  double sum = 0;
  for (std::size_t i = 0; i < d; ++i) sum += (x[i] - centre) * (x[i] - centre);
  return sum;
}

double normal_density(const double* x, std::size_t d, double centre, double sigma) {
  return std::exp(-compute_squared_distance(x, d, centre) / (2 * sigma * sigma)) /
         std::pow(2 * pi * sigma * sigma, static_cast<double>(d) / 2);
}

/// Checks the integral, and the mean of `term` over unweighted points.
template <class Term>
void check_sampler(const multivariate& sampler, double integral, double mean, Term term) {
  constexpr std::size_t count = 200'000;
  check_integral(sampler.integral(), integral);
  const std::vector<double> points = draw_points(sampler, count);
  check_mean(count, mean, [&](std::size_t n) { return term(&points[n * sampler.dimension()]); });
}

}  // namespace

TEST_CASE("each reference case has its integral and moments at a million events") {
  const json file = json::parse(std::ifstream(ENTRODRAW_TEST_DATA "/cases/multivariate.json"));
  REQUIRE(file["cases"].size() >= 12);
  for (const json& reference : file["cases"]) {
    INFO(reference["name"]);
    const std::size_t d = reference["dimension"];
    std::vector<entrodraw::variable> variables;
    for (std::size_t i = 0; i < d; ++i) {
      variables.push_back({reference["variables"][i], parse_limit(reference["lower"][i]),
                           parse_limit(reference["upper"][i])});
    }
    const multivariate sampler(reference["expr"].get<std::string>(), variables);
    check_integral(sampler.integral(), reference["integral"]);

    entrodraw::engine random(1);
    entrodraw::tally counts;
    std::vector<double> points(1'000'000 * d);
    sampler.generate_random(points, random, counts);
    check_moments(reference, points, d);
    CHECK(counts.misplaced() <= 1e-4);
    CHECK(counts.acceptance() >= (d <= 3 ? 0.8 : 0.3));
    CHECK(std::abs(counts.acceptance() - sampler.report().acceptance) < 0.01);
  }
}

TEST_CASE("a callable's narrow minor peak is found beside a broad one") {
  const std::size_t d = GENERATE(3, 5);
  const auto f = [d](const double* x) {
    return normal_density(x, d, 0.35, 0.05) + 0.02 * normal_density(x, d, 0.8, 0.01);
  };
  check_sampler({f, make_cube(d, 0, 1)}, 1.02, 0.02 / 1.02,
                [](const double* x) { return x[0] > 0.7; });
}

TEST_CASE("a formula's narrow peak is found from its terms") {
  // The peak has 1e-25 of the volume, and underflows nearly everywhere.
  const char* f =
      "1 + 1e25*exp(-1e10*((x1-0.3)^2+(x2-0.6)^2))*exp(-1e10*((x3-0.2)^2+(x4-x1)^2+(x5-0.9)^2))";
  const double peak_mass = std::pow(pi, 2.5);
  entrodraw::options settings;
  settings.max_evaluations = 4'000'000;
  check_sampler({f, make_cube(5, 0, 1), settings}, 1 + peak_mass,
                (0.5 + 0.9 * peak_mass) / (1 + peak_mass), [](const double* x) { return x[4]; });
}

TEST_CASE("a narrow peak is found when its term overflows all around it") {
  const char* f = GENERATE("1 + 1e10/4/cosh((x1-0.8)/1e-5)^2/cosh((x2-0.1)/1e-5)^2",
                           "1 + 1e10/(pi*ln(2))/(1+exp(((x1-0.8)^2+(x2-0.1)^2)/1e-10))");
  check_sampler({f, make_cube(2, 0, 1)}, 2, 0.65, [](const double* x) { return x[0]; });
}

TEST_CASE("options::points locates a callable's narrow peak") {
  const auto f = [](const double* x) { return 1 + normal_density(x, 2, 0.25, 1e-8); };
  entrodraw::options hinted;
  hinted.points = {0.25, 0.25};
  check_sampler({f, make_cube(2, 0, 1), hinted}, 2, 0.375, [](const double* x) { return x[1]; });
}

TEST_CASE("a plateau of a few times the reported volume is found") {
  const multivariate flat([](const double*) { return 1; }, make_cube(2, 0, 2));
  CHECK(flat.report().searched_volume == 4);
  const double volume = 4 * flat.report().smallest_volume;  // Missed with probability exp(-12).
  CHECK(volume < 1e-3);
  const auto f = [volume](const double* x) {
    return compute_squared_distance(x, 2, 1.234) < volume / pi ? 1 + 4 / volume : 1;
  };
  check_integral(multivariate(f, make_cube(2, 0, 2)).integral(), 8);
}

TEST_CASE("a thin diagonal ridge in badly scaled units is sampled") {
  const auto f = [](const double* x) {
    const double along = x[0] * 1e19 + x[1] * 1e-9;
    const double across = (x[0] * 1e19 - x[1] * 1e-9) * 300;
    return -along * along - across * across - (x[2] - 500) * (x[2] - 500);
  };
  check_sampler({entrodraw::log_density(f), make_unbounded_box(3)}, std::pow(pi, 1.5) * 1e-10 / 600,
                0.5, [](const double* x) { return std::pow(x[0] * 1e19 + x[1] * 1e-9, 2); });
}

TEST_CASE("a curved ridge is sampled in its tails") {
  check_sampler({"exp(-x1^2/2-(x2-x1^2)^2/0.02)", make_unbounded_box(2)}, 0.2 * pi,
                std::erfc(3 / std::sqrt(2)), [](const double* x) { return std::abs(x[0]) > 3; });
}

TEST_CASE("tails with no mean are covered") {
  const double beyond_100 = 1 - 2 * std::atan(100) / pi;
  check_sampler({"(1+x1^2+x2^2+x3^2+x4^2)^-2.5", make_unbounded_box(4)}, 4 * pi * pi / 3,
                beyond_100, [](const double* x) { return std::abs(x[3]) > 100; });
}

TEST_CASE("poles on the faces are covered") {
  check_sampler({"1/sqrt(x1*(1-x2))", make_cube(2, 0, 1)}, 4, 0.01,
                [](const double* x) { return x[1] > 1 - 1e-4; });
}

TEST_CASE("overflow far beyond the mass is treated as zero") {
  check_sampler({"exp(x1)/(1+exp(x1))^2*exp(-x2)", {{"x1", -inf, inf}, {"x2", 0, inf}}}, 1,
                pi * pi / 3, [](const double* x) { return x[0] * x[0]; });
}

TEST_CASE("a batch callable in sixteen variables, with an integral beyond a double") {
  const auto log_f = [](const double* points, std::size_t count, double* values) {
    for (std::size_t n = 0; n < count; ++n)
      values[n] = 900 - compute_squared_distance(points + 16 * n, 16, 2);
  };
  const multivariate sampler{entrodraw::log_density(entrodraw::batch(log_f)),
                             make_unbounded_box(16)};
  CHECK(sampler.integral().value == inf);
  CHECK(std::abs(sampler.integral().logarithm - 900 - 8 * std::log(pi)) < 3e-3);
  const std::vector<double> points = draw_points(sampler, 50'000);
  check_mean(50'000, 8,
             [&](std::size_t n) { return compute_squared_distance(&points[16 * n], 16, 2); });
}

TEST_CASE("a tighter tolerance misplaces less") {
  entrodraw::options strict;
  strict.tolerance = 1e-6;
  const multivariate sampler("1+cos(9*x1*x2)", make_cube(2, 0, 1), strict);
  CHECK(sampler.report().misplaced + 2 * sampler.report().misplaced_error <= 1e-6);
  entrodraw::engine random(2);
  entrodraw::tally counts;
  std::vector<double> points(2 * 500'000);
  for (int round = 0; round < 8; ++round) sampler.generate_random(points, random, counts);
  CHECK(counts.misplaced() <= 1e-6);
}

TEST_CASE("about 95% of integrals lie within two errors") {
  const auto f = [](const double* x) { return std::exp(-3 * std::abs(x[0] - x[1])); };
  const double expected = 2 * (2 + std::exp(-3)) / 9;
  const auto count_covered = [expected](const entrodraw::integral_result& actual) {
    return std::abs(actual.value - expected) <= 2 * actual.error ? 1 : 0;
  };
  entrodraw::options settings;
  settings.tolerance = 1e-2;
  settings.max_evaluations = 30'000;
  int training_hits = 0;
  int integrate_hits = 0;
  entrodraw::engine random(3);
  for (settings.seed = 0; settings.seed < 100; ++settings.seed) {
    const multivariate sampler(f, make_cube(2, 0, 1), settings);
    training_hits += count_covered(sampler.integral());
    for (int repeat = 0; repeat < 5; ++repeat)
      integrate_hits += count_covered(sampler.integrate(2000, random));
  }
  // A binomial count is outside these limits about once in 20,000 runs.
  CHECK(training_hits >= 85);
  CHECK(integrate_hits >= 455);
  CHECK(integrate_hits <= 494);
}
