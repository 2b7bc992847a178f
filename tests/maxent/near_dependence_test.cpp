// Nearly dependent features, where small residuals do not imply accurate probabilities.

#include <entrodraw/maxent/problem.hpp>

#include <cmath>
#include <numeric>
#include <random>

#include "maxent/error_checks.hpp"
#include "support/catch.hpp"

namespace {

namespace maxent = entrodraw::maxent;

/// Groups of consecutive states, each with the same probability.
maxent::problem make_groups(std::size_t group_count, std::size_t group_size) {
  maxent::problem input(group_count * group_size);
  std::vector<std::size_t> states(group_size);
  for (std::size_t group = 0; group < group_count; ++group) {
    std::iota(states.begin(), states.end(), group * group_size);
    input.expect(maxent::indicator(states), 1 / static_cast<double>(group_count));
  }
  return input;
}

/// (group mod 2), plus `difference` on the first of each group's four states.
std::vector<double> make_parity_feature(std::size_t group_count, double difference) {
  std::vector<double> values(4 * group_count);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<double>(i / 4 % 2) + (i % 4 == 0 ? difference : 0);
  }
  return values;
}

/// The total variation between the solution and the repetitions of `pattern`, normalized.
double measure_distance(const maxent::problem& input, const std::vector<double>& pattern) {
  const std::vector<double> p = solve(input).probabilities();
  const double total = std::reduce(pattern.begin(), pattern.end()) * static_cast<double>(p.size()) /
                       static_cast<double>(pattern.size());
  double distance = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    distance += std::abs(p[i] - pattern[i % pattern.size()] / total) / 2;
  }
  return distance;
}

}  // namespace

TEST_CASE("a feature that indicators nearly explain determines the probabilities") {
  const std::size_t group_count = GENERATE(2U, 16U, 1024U);  // By QR, and by conjugate gradients.
  const int exponent = GENERATE(-10, -20, -28, -36, -44);
  CAPTURE(group_count, exponent);
  const double difference = std::ldexp(1, exponent);
  const std::vector<double> values = make_parity_feature(group_count, difference);
  const double mean = 0.5 + difference / 2;
  CHECK(measure_distance(make_groups(group_count, 4).expect(values, mean), {3, 1, 1, 1}) < 1e-9);

  std::vector<std::size_t> states(values.size());
  std::iota(states.begin(), states.end(), 0);
  CHECK(measure_distance(make_groups(group_count, 4).expect(maxent::sparse(states, values), mean),
                         {3, 1, 1, 1}) < 1e-9);
}

TEST_CASE("a nearly dependent inequality or tight error bar is solved accurately, or throws") {
  const std::vector<double> values = make_parity_feature(1024, 0x1p-36);
  const double mean = 0.5 + 0x1p-37;
  const auto make_problem = [&](maxent::target average) {
    return make_groups(1024, 4).expect(values, average);
  };
  CHECK(measure_distance(make_problem(maxent::at_least(mean)), {3, 1, 1, 1}) < 1e-9);
  CHECK(measure_distance(make_problem(maxent::at_most(mean)), {1}) < 1e-9);
  CHECK(measure_distance(make_problem(maxent::about(mean, 1e-3)), {1}) < 1e-9);
  CHECK_ERROR(solve(make_problem(maxent::about(mean, 1e-14))), error, "widen the error bars");
}

TEST_CASE("strata with the means of four powers of the calendar year") {
  constexpr std::size_t year_count = 31;
  const std::size_t stratum_count = GENERATE(8U, 800U);
  std::vector<double> weights(year_count);
  for (std::size_t k = 0; k < year_count; ++k) {
    const double t = (static_cast<double>(k) - 15) / 15;
    weights[k] = std::exp(t * (0.5 + t * (-1 + t * (0.7 + t))));
  }
  const long double total = std::accumulate(weights.begin(), weights.end(), 0.0L);
  maxent::problem input = make_groups(stratum_count, year_count);
  std::vector<double> powers(input.states(), 1);
  for (int degree = 1; degree <= 4; ++degree) {
    for (std::size_t i = 0; i < powers.size(); ++i) {
      powers[i] *= static_cast<double>(1990 + i % year_count);
    }
    long double mean = 0;
    for (std::size_t k = 0; k < year_count; ++k) mean += weights[k] / total * powers[k];
    input.expect(powers, static_cast<double>(mean));
  }
  CHECK(measure_distance(input, weights) < 1e-6);
}

TEST_CASE("an error bar on the difference of two hard features does not override them") {
  const std::vector<double> first{0.3, 1.7, -0.9, 0.1, 2.3};
  const std::vector<double> difference{1.1, -0.7, 0.3, 1.9, -1.3};
  std::vector<double> second = first;
  for (std::size_t i = 0; i < second.size(); ++i) second[i] += 1e-9 * difference[i];
  const auto solve_with = [&](double sigma) {
    maxent::problem input(5);
    input.expect(first, 0.7).expect(second, 0.7 + 0.26e-9);  // The means under a uniform p.
    return solve(input.expect(difference, maxent::about(0.265, sigma)));
  };
  CHECK_THAT(solve_with(0.01).expectations()[2], WithinAbs(0.26, 1e-6));
  CHECK_ERROR(solve_with(1e-9), error, "widen the error bars");
}

TEST_CASE("nearly dependent hard constraints and a tight error bar match an orthogonal form") {
  int solved_count = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const std::size_t state_count = 5 + random() % 8;
    const auto draw_feature = [&] {
      std::vector<double> values(state_count);
      for (double& value : values) value = static_cast<double>(random() % 9);
      return values;
    };
    // The means under random dyadic probabilities, so that every target is exact.
    std::vector<double> p(state_count, 1.0 / 64);
    for (std::size_t k = state_count; k < 64; ++k) p[random() % state_count] += 1.0 / 64;
    const auto get_mean = [&](const std::vector<double>& values) {
      return std::inner_product(values.begin(), values.end(), p.begin(), 0.0);
    };
    const std::vector<double> first = draw_feature();
    const std::vector<double> second = draw_feature();
    const std::vector<double> measured = seed % 2 == 0 ? draw_feature() : second;
    const maxent::target average =
        maxent::about(get_mean(measured) + 0.1, std::pow(10, -static_cast<double>(random() % 9)));
    std::vector<double> perturbed = first;
    for (std::size_t i = 0; i < state_count; ++i) perturbed[i] += 0x1p-30 * second[i];
    const auto solve_with = [&](const std::vector<double>& values) {
      maxent::problem input(state_count);
      input.expect(first, get_mean(first)).expect(values, get_mean(values));
      return solve(input.expect(measured, average)).probabilities();
    };
    std::vector<double> solved;
    try {
      solved = solve_with(perturbed);
    } catch (const entrodraw::error&) {
      continue;
    }
    ++solved_count;
    const std::vector<double> expected = solve_with(second);
    for (std::size_t i = 0; i < state_count; ++i)
      CHECK_THAT(solved[i], WithinAbs(expected[i], 1e-9));
  }
  CHECK(solved_count > 100);
}
