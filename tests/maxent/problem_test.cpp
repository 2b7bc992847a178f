#include <entrodraw/maxent/problem.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include <nlohmann/json.hpp>

#include <entrodraw/model_file.hpp>

#include "io/model_file.hpp"
#include "maxent/error_checks.hpp"
#include "support/catch.hpp"

namespace {

using namespace entrodraw::maxent;
using real_vector = std::vector<double>;
using index_vector = std::vector<std::size_t>;

const real_vector die{1, 2, 3, 4, 5, 6};
const real_vector die_squares{1, 4, 9, 16, 25, 36};

void check_probabilities(const solution& solved, const real_vector& expected) {
  REQUIRE(solved.probabilities().size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CHECK_THAT(solved.probabilities()[i], WithinAbs(expected[i], 1e-9));
    CHECK((solved.probabilities()[i] == 0) == (expected[i] == 0));
  }
}

index_vector get_conflict(const problem& input) {
  try {
    solve(input);
  } catch (const infeasible& failure) {
    return failure.conflict();
  }
  return {};
}

/// A reference case with each feature f replaced by unit * (f + offset).
problem make_reference_problem(const nlohmann::json& reference, double unit, double offset) {
  problem result(reference["states"].size());
  for (std::size_t j = 0; j < reference["features"].size(); ++j) {
    real_vector values = reference["features"][j];
    const double shift = offset * std::ranges::max(values);
    for (double& value : values) value = unit * (value + shift);
    result.expect(values, unit * (reference["targets"][j].get<double>() + shift));
  }
  if (reference.contains("prior")) result.prior(reference["prior"].get<real_vector>());
  return result;
}

}  // namespace

TEST_CASE("the reference cases are solved in any units and at any offset") {
  const double unit = GENERATE(1.0, -0.37, 1.602e-19, 6.022e23, 1e-250, 1e250);
  const double offset = GENERATE(0.0, -273.15, 1e5);
  const auto cases =
      nlohmann::json::parse(std::ifstream(ENTRODRAW_TEST_DATA "/cases/maxent.json"))["cases"];
  for (const auto& reference : cases) {
    CAPTURE(reference["name"].get<std::string>(), unit, offset);
    const problem input = make_reference_problem(reference, unit, offset);
    if (reference.contains("infeasible")) {
      CHECK(get_conflict(input).size() == reference["certificate"].size());
      continue;
    }
    const solution solved = solve(input);
    check_probabilities(solved, reference["probabilities"]);
    CHECK(solved.on_boundary() == reference.contains("boundary"));
    if (offset != 0) continue;
    CHECK_THAT(solved.entropy(), WithinAbs(reference["entropy"], 1e-11));
    if (reference.contains("relative_entropy")) {
      CHECK_THAT(solved.relative_entropy(), WithinAbs(reference["relative_entropy"], 1e-11));
    }
    if (!reference.contains("multipliers")) continue;
    CHECK_THAT(solved.log_z(), WithinRel(reference["log_z"].get<double>(), 1e-9));
    for (std::size_t j = 0; j < solved.multipliers().size(); ++j) {
      CHECK_THAT(solved.multipliers()[j] * unit,
                 WithinRel(reference["multipliers"][j].get<double>(), 1e-9));
      CHECK(std::abs(solved.residuals()[j]) <= 1e-12 * std::abs(solved.expectations()[j]));
    }
  }
}

TEST_CASE("an offset that leaves few significant bits does not change the solution") {
  real_vector shifted = die;
  for (double& value : shifted) value += GENERATE(1e9, 1e15);
  const double offset = shifted[0] - 1;
  check_probabilities(solve(problem(6).expect(shifted, offset + 4.5)),
                      solve(problem(6).expect(die, 4.5)).probabilities());
}

TEST_CASE("calendar years and their squares are not treated as redundant") {
  real_vector years = die;
  real_vector squares;
  for (double& year : years) squares.push_back(std::pow(year += 2020, 2));
  check_probabilities(solve(problem(6).expect(years, 2024).expect(squares, 2024.0 * 2024 + 1.5)),
                      solve(problem(6).expect(die, 4).expect(die_squares, 17.5)).probabilities());
}

TEST_CASE("tiny targets, outliers and skewed priors keep relative accuracy") {
  CHECK_THAT(solve(problem(2).expect({0, 1}, 1e-40)).probabilities()[1], WithinRel(1e-40, 1e-9));
  check_probabilities(solve(problem(2).expect({0, 1}, 0.75).prior({1e300, 1e-300})), {0.25, 0.75});
  const solution outlier = solve(problem(3).expect({0, 1, 1e30}, 0.25));
  CHECK_THAT(outlier.probabilities()[1], WithinAbs(0.25, 1e-12));
  CHECK(get_conflict(problem(3).expect({0, 1, 1e30}, -0.25)) == index_vector{0});
}

TEST_CASE("a feature may span many decades above its target") {
  const double shift = GENERATE(0.0, 1.0);
  real_vector values(200);
  real_vector p(values.size());
  for (std::size_t i = 0; i < p.size(); ++i) values[i] = std::pow(1.7, i);
  std::ranges::transform(values, p.begin(), [](double value) { return std::exp(-value / 30); });
  const double total = std::accumulate(p.begin(), p.end(), 0.0);
  const double mean = std::inner_product(p.begin(), p.end(), values.begin(), 0.0) / total;
  for (double& value : values) value -= shift * mean;
  const solution solved = solve(problem(p.size()).expect(values, (1 - shift) * mean));
  CHECK_THAT(solved.probabilities()[3], WithinAbs(p[3] / total, 1e-12));
  CHECK(get_conflict(problem(p.size()).expect(values, values[0] - 1)) == index_vector{0});
  check_probabilities(solve(problem(3).expect({1, std::cos(std::acos(0.0)), 2}, 0)), {0, 1, 0});
}

TEST_CASE("a face that several constraints imply jointly gives exact zeros") {
  check_probabilities(solve(problem(6).expect(die, 3.5).expect(die_squares, 12.5)),
                      {0, 0, 0.5, 0.5, 0, 0});
  check_probabilities(solve(problem(6).expect(die, 3).expect(die_squares, 9)), {0, 0, 1, 0, 0, 0});
  // As doubles, the first pair sums to less than one and the second to more.
  for (const auto& [a, b] : {std::pair(0.3, 0.7), std::pair(0.1, 0.9)}) {
    check_probabilities(solve(problem(4).expect(indicator({0}), a).expect(indicator({2, 1}), b)),
                        {a, b / 2, b / 2, 0});
  }
  check_probabilities(
      solve(
          problem(3).expect(indicator({0}), at_least(0.25)).expect(indicator({1}), at_least(0.75))),
      {0.25, 0.75, 0});
  check_probabilities(solve(problem(3).expect({0.1, 0.2, 0.1 * 3}, 0.3)), {0, 0, 1});
  check_probabilities(solve(problem(3).expect({1, 2, 3}, 2).prior({1, 1, 0})), {0, 1, 0});
}

TEST_CASE("a conflict lists only the conflicting constraints") {
  problem input(6);
  input.expect(indicator({0, 2, 4}), 0.5, "odd").expect(die, 3.5, "mean");
  input.expect(indicator({5}), at_most(0.9)).expect(die_squares, 12.375, "square");
  CHECK(get_conflict(input) == index_vector{1, 3});
  CHECK_THROWS_WITH(solve(input),
                    contains_text("'mean'") && contains_text("'square'") && !contains_text("odd"));
  CHECK_ERROR(solve(problem(6).expect(die, 6 + 1e-12)), maxent::infeasible, "from 1 to 6");
  CHECK(get_conflict(problem(6).expect(die, 3).expect(die, 3 + 1e-9)) == index_vector{0, 1});
  CHECK(get_conflict(problem(6).expect(die, at_least(4)).expect(die, at_most(3))) ==
        index_vector{0, 1});
  CHECK(get_conflict(problem(6).expect(die, 3.5).expect(die_squares, 12.5 - 1e-9)) ==
        index_vector{0, 1});
}

TEST_CASE("an inequality is either active, like an equality, or has no effect") {
  const real_vector expected = solve(problem(6).expect(die, 4.5)).probabilities();
  check_probabilities(solve(problem(6).expect(die, between(4.5, 5))), expected);
  check_probabilities(solve(problem(6).expect(die, at_least(4)).expect(die, at_least(4.5))),
                      expected);
  const solution inactive = solve(problem(6).expect(die, between(-1e30, 4.5)));
  check_probabilities(inactive, real_vector(6, 1.0 / 6));
  CHECK(inactive.multipliers()[0] == 0);
  CHECK(inactive.residuals()[0] == 0);
  CHECK_THAT(inactive.expectations()[0], WithinAbs(3.5, 1e-14));
  CHECK_THAT(solve(problem(6).expect(die, between(-1e30, 2.5))).expectations()[0],
             WithinAbs(2.5, 1e-12));
}

TEST_CASE("a soft target's residual is minus its variance times its multiplier") {
  const double measured = GENERATE(4.5, 7.0, -40.0);
  const double sigma = GENERATE(1e-3, 0.5, 100.0);
  const solution solved = solve(problem(6).expect(die, about(measured, sigma)));
  const real_vector& p = solved.probabilities();
  const double multiplier = solved.multipliers()[0];
  const double mean = std::inner_product(p.begin(), p.end(), die.begin(), 0.0);
  CHECK_THAT(mean - measured, WithinAbs(-sigma * sigma * multiplier, 1e-10));
  for (std::size_t i = 0; i < 6; ++i) {
    CHECK_THAT(p[i], WithinAbs(std::exp(multiplier * die[i] - solved.log_z()),
                               1e-13 * (1 + std::abs(solved.log_z()))));
  }
}

TEST_CASE("tight error bars may conflict with hard targets or with each other") {
  const double sigma = GENERATE(1e-4, 1e-6, 1e-8, 1e-10, 1e-30, 1e-200);
  CAPTURE(sigma);
  const real_vector a{1, 2, 3};
  const auto solve_with = [&](const feature& values, target average) {
    return solve(problem(3).expect(a, about(2.5, sigma)).expect(values, average));
  };
  // p is proportional to 1, r and r^2, and a mean of 1.5 gives 3 r^2 + r = 1.
  const double r = (std::sqrt(13.0) - 1) / 6;
  const double z = 1 + r + r * r;
  for (const solution& solved :
       {solve_with(a, 1.5), solve_with(a, at_most(1.5)),
        solve_with(real_vector{0.1, 0.2, 0.3}, 0.15), solve_with(sparse({1, 2}, {1, 2}), 0.5)}) {
    check_probabilities(solved, {1 / z, r / z, r * r / z});
    CHECK_THAT(solved.expectations()[0], WithinAbs(1.5, 1e-12));
    CHECK_THAT(solved.residuals()[0], WithinAbs(-1, 1e-12));
  }
  check_probabilities(solve_with(a, about(1.5, sigma)), real_vector(3, 1.0 / 3));
  check_probabilities(solve(problem(3).expect({0.1, 0.7, 0.7}, about(9, sigma)).expect(a, 2.25)),
                      {0, 0.75, 0.25});
}

TEST_CASE("a conflict that depends on the features' last bits throws, and names the constraints") {
  problem input(4);
  input.expect(indicator({0}), 0.25, "first").expect({1, 2, 3, 4}, about(3, 1e-5), "count");
  input.expect({1, 2 + 1e-10, 3, 4}, 2.5, "perturbed");
  CHECK_THROWS_WITH(solve(input), contains_text("'count'") && contains_text("'perturbed'") &&
                                      !contains_text("'first'") &&
                                      contains_text("widen the error bars"));
}

TEST_CASE("an invalid problem throws, and names the position") {
  CHECK_ERROR(problem(0), invalid_argument, "states must be at least 1, got 0");
  CHECK_ERROR(problem(max_states + 1), limit_exceeded, "at most 1000000000");
  CHECK_ERROR(sparse({0}, {1, 2}), invalid_argument, "values.size() (2)");
  CHECK_ERROR(problem(2).prior({1}), invalid_argument, "must have 2 weights, got 1");
  CHECK_ERROR(problem(3).expect(die, 1, "price"), invalid_argument,
              "'price': the feature must have 3 values, got 6");
  CHECK_ERROR(problem(2).expect({1, NAN}, 1), invalid_argument, "nan at state 1");
  CHECK_ERROR(problem(40).expect(real_vector(40, INFINITY), 1), invalid_argument, "inf at state 0");
  CHECK_ERROR(problem(6).expect(die, NAN), invalid_argument, "target must be finite");
  CHECK_ERROR(problem(6).expect(die, between(2, 1)), invalid_argument,
              "lower <= upper, got [2, 1]");
  CHECK_ERROR(problem(6).expect(die, about(2, -1)), invalid_argument,
              "sigma must be finite and non-negative, and 0 for a range, got -1");
  CHECK_ERROR(problem(6).expect(indicator({6}), 0), invalid_argument, "state 6 is out of range");
  CHECK_ERROR(indicator({1, 2, 1}), invalid_argument, "state 1 twice");
  CHECK_ERROR(problem(2).prior({1, -1}), invalid_argument, "entry 1 of the prior");
}

TEST_CASE("solutions are saved, and validated on loading") {
  const solution solved = solve(problem(6).expect(die, 4.5));
  const auto reloaded = entrodraw::from_bytes<solution>(entrodraw::to_bytes(solved));
  CHECK(reloaded.serialize() == solved.serialize());
  CHECK(reloaded.distribution() == solved.distribution());
  check_probabilities(entrodraw::load<solution>(ENTRODRAW_TEST_DATA "/samples/die.edraw"),
                      solved.probabilities());

  entrodraw::io::writer corrupt(entrodraw::model_type::maxent_solution);
  for (const real_vector& list : {real_vector{2, -1}, real_vector{}, real_vector{}, real_vector{}})
    corrupt.put_vector(list);
  for (int i = 0; i < 3; ++i) corrupt.put(0.0);
  corrupt.put(false);
  const std::string bytes = corrupt.finish();
  CHECK_ERROR(solution::deserialize(bytes), io_error,
              "probabilities are negative or do not sum to 1");
}
