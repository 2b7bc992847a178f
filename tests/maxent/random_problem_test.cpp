// Problems with planted solutions: the targets are computed from a known optimum.

#include <entrodraw/maxent/problem.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include <hwy/targets.h>

#include "support/catch.hpp"

namespace {

using namespace entrodraw::maxent;
using real_vector = std::vector<double>;

double compute_mean(const real_vector& values, const real_vector& p) {
  long double sum = 0;
  long double total = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    sum += static_cast<long double>(p[i]) * values[i];
    total += p[i];
  }
  return static_cast<double>(sum / total);
}

real_vector normalize(real_vector weights) {
  const long double total = std::accumulate(weights.begin(), weights.end(), 0.0L);
  for (double& weight : weights) weight = static_cast<double>(weight / total);
  return weights;
}

void check_solution(const problem& input, const real_vector& expected, double tolerance) {
  const real_vector solved = solve(input).probabilities();
  double max_error = 0;
  int wrong_zeros = 0;
  for (std::size_t i = 0; i < solved.size(); ++i) {
    max_error = std::max(max_error, std::abs(solved[i] - expected[i]));
    if (expected[i] == 0 ? solved[i] != 0 : solved[i] == 0 && expected[i] > 1e-10) ++wrong_zeros;
  }
  CHECK(max_error <= tolerance);
  CHECK(wrong_zeros == 0);
}

/// Integer features, and a distribution that meets the Karush-Kuhn-Tucker conditions.
class planted_problem {
 public:
  enum class location { inside, on_face, outside };

  planted_problem(unsigned seed, location position, double offset_scale = 30)
      : random_(seed), position_(position), offset_scale_(offset_scale) {
    const auto states = static_cast<std::size_t>(draw_integer(2, seed % 4 == 0 ? 300 : 12));
    for (std::size_t i = 0; i < states; ++i) {
      prior_.push_back(seed % 3 == 0 ? std::exp(3 * draw_normal()) : 1);
    }
    expected_ = prior_;
    for (int j = draw_integer(1, 7); j > 0; --j) add_feature();
    for (int j = position == location::inside ? 0 : draw_integer(1, 2); j > 0; --j) add_face();
    expected_ = normalize(expected_);
  }

  const real_vector& expected() const { return expected_; }

  /// With `with_conflicts`, adds tight measurements that conflict but do not change the solution.
  problem build(bool with_conflicts = false) {
    std::vector<constraint> constraints;
    for (const planted_feature& source : features_) {
      constraints.push_back(make_constraint(source));
      if (source.is_exact && with_conflicts) add_conflict(source, constraints);
      if (source.is_exact && draw_integer(0, 3) == 0)
        constraints.push_back(make_constraint(source));
    }
    std::shuffle(constraints.begin(), constraints.end(), random_);
    problem input(expected_.size());
    for (const constraint& each : constraints) input.expect(each.values, each.average);
    return input.prior(prior_);
  }

 private:
  struct planted_feature {
    real_vector values;
    double multiplier;
    bool is_exact;
    double bias = 0;
  };

  int draw_integer(int low, int high) {
    return std::uniform_int_distribution<>(low, high)(random_);
  }
  double draw_normal() { return std::normal_distribution<>()(random_); }

  void add_feature() {
    planted_feature source{real_vector(expected_.size()),
                           draw_integer(0, 3) == 0 ? 0 : 0.5 * draw_normal(),
                           features_.empty() || draw_integer(0, 1) == 0};
    const int low = draw_integer(0, 1) == 0 ? 0 : -4;
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      source.values[i] = draw_integer(low, low == 0 ? 1 : 4);
      expected_[i] *= std::exp(source.multiplier * source.values[i]);
    }
    features_.push_back(source);
  }

  /// A feature that equals a linear combination of the exact ones on some states, and is lower on
  /// the others.
  void add_face() {
    planted_feature source{real_vector(expected_.size()), 0, true};
    for (const planted_feature& other : features_) {
      const int coefficient = other.is_exact ? draw_integer(-2, 2) : 0;
      for (std::size_t i = 0; i < expected_.size(); ++i)
        source.values[i] += coefficient * other.values[i];
    }
    for (std::size_t i = 1; i < expected_.size(); ++i) {
      if (draw_integer(0, 1) == 0) continue;
      source.values[i] -= draw_integer(1, 3);
      expected_[i] = 0;
    }
    if (position_ == location::outside) source.bias = std::pow(10.0, draw_integer(-6, 0));
    features_.push_back(source);
  }

  /// The constraint in random units, as an equality, an inequality or a measurement.
  constraint make_constraint(const planted_feature& source, double error_bar = 0) {
    const double unit = std::exp(20 * draw_normal());
    const double offset = draw_integer(0, 1) == 0 ? 0 : offset_scale_ * draw_normal();
    real_vector values = source.values;
    for (double& value : values) value = unit * (value + offset);
    const double mean = unit * (compute_mean(source.values, expected_) + source.bias + offset);
    if (source.is_exact) return {values, about(mean, unit * error_bar), ""};
    if (draw_integer(0, 2) == 0) {
      const double sigma = std::exp(draw_normal());
      return {values, about(mean + unit * sigma * sigma * source.multiplier, unit * sigma), ""};
    }
    return {values,
            between(mean - (source.multiplier > 0 ? 0 : unit * 0.1),
                    mean + (source.multiplier < 0 ? 0 : unit * 0.2)),
            ""};
  }

  /// Adds a biased measurement of an exact constraint, or replaces that with two biased
  /// measurements whose weighted mean is exact.
  void add_conflict(planted_feature source, std::vector<constraint>& constraints) {
    const bool is_pair = position_ == location::inside && draw_integer(0, 1) == 0;
    const double sigma = std::pow(10.0, draw_integer(-14, is_pair ? -7 : -3));
    const auto add_measurement = [&](double bias, double error_bar) {
      source.bias = bias;
      constraints.push_back(make_constraint(source, error_bar));
    };
    const double bias = draw_normal();
    if (is_pair) {
      constraints.pop_back();
      add_measurement(-4 * bias, 2 * sigma);
    }
    add_measurement(bias, sigma);
  }

  std::mt19937_64 random_;
  location position_;
  double offset_scale_;
  real_vector prior_;
  real_vector expected_;
  std::vector<planted_feature> features_;
};

constexpr unsigned seed_count = 300;

/// Row and column totals of a square table, which are redundant, and one block's total.
problem make_table_problem(const real_vector& p, std::size_t side, double bias) {
  problem input(side * side);
  const auto expect_total = [&](const auto& includes, double bias) {
    std::vector<std::size_t> cells;
    long double total = bias;
    for (std::size_t cell = 0; cell < p.size(); ++cell) {
      if (!includes(cell / side, cell % side)) continue;
      cells.push_back(cell);
      total += p[cell];
    }
    input.expect(indicator(cells), static_cast<double>(total));
  };
  for (std::size_t k = 0; k < side; ++k) {
    expect_total([k](std::size_t row, std::size_t) { return row == k; }, 0);
    expect_total([k](std::size_t, std::size_t column) { return column == k; }, 0);
  }
  expect_total([](std::size_t row, std::size_t column) { return row < 2 && column < 3; }, bias);
  return input;
}

real_vector permute(const real_vector& values, const std::vector<std::size_t>& order) {
  real_vector permuted;
  for (const std::size_t state : order) permuted.push_back(values[state]);
  return permuted;
}

/// The serialized solution, or the error message.
std::string solve_to_bytes(const problem& input) {
  try {
    return solve(input).serialize();
  } catch (const entrodraw::error& failure) {
    return failure.what();
  }
}

}  // namespace

TEST_CASE("planted solutions are found, inside and on faces") {
  using location = planted_problem::location;
  const location position = GENERATE(location::inside, location::on_face);
  for (unsigned seed = 0; seed < seed_count; ++seed) {
    CAPTURE(seed, position);
    planted_problem planted(seed, position);
    CHECK_NOTHROW(check_solution(planted.build(), planted.expected(), 1e-9));
  }
}

TEST_CASE("tight measurements in conflict do not change planted solutions") {
  using location = planted_problem::location;
  const location position = GENERATE(location::inside, location::on_face);
  for (unsigned seed = 0; seed < seed_count; ++seed) {
    CAPTURE(seed, position);
    planted_problem planted(seed, position);
    CHECK_NOTHROW(check_solution(planted.build(true), planted.expected(), 1e-9));
  }
}

TEST_CASE("the rounding of features with large offsets hides no face and is not amplified") {
  using location = planted_problem::location;
  for (const unsigned seed : {339U, 671U, 1454U, 1545U, 1736U, 2312U, 2320U, 2755U}) {
    CAPTURE(seed);
    planted_problem planted(seed, location::on_face, 3000);
    check_solution(planted.build(), planted.expected(), 1e-9);
  }
  for (const unsigned seed : {100U, 453U, 842U, 1096U, 1120U, 2160U}) {
    CAPTURE(seed);
    planted_problem planted(seed, location::inside, 3000);
    check_solution(planted.build(true), planted.expected(), 1e-9);
  }
}

// Reordering the states changes only the rounding. With seed 20, the multipliers times the rounding
// of the features exceed 100 unless the solver limits them, and one order in nine then fails.
TEST_CASE("rounding does not decide whether a conflict between tight measurements is solved") {
  planted_problem planted(20, planted_problem::location::on_face);
  const problem original = planted.build(true);
  std::vector<std::size_t> order(original.states());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 40; ++trial) {
    CAPTURE(trial);
    std::ranges::shuffle(order, random);
    problem permuted(original.states());
    permuted.prior(permute(original.prior(), order));
    for (const constraint& each : original.constraints()) {
      permuted.expect(permute(each.values.values(), order), each.average);
    }
    CHECK_NOTHROW(check_solution(permuted, permute(planted.expected(), order), 1e-9));
  }
}

TEST_CASE("every instruction set gives the same solution, bit for bit") {
  using location = planted_problem::location;
  std::vector<problem> problems;
  for (unsigned seed = 0; seed < 40; ++seed) {
    for (const location position : {location::inside, location::on_face, location::outside}) {
      problems.push_back(planted_problem(seed, position).build(true));
    }
  }
  // Several blocks of states with a remainder, by QR factorization and by conjugate gradients.
  for (const std::size_t side : {35U, 141U}) {
    problems.push_back(make_table_problem(normalize(real_vector(side * side, 1)), side, 1e-4));
  }
  for (std::size_t index = 0; index < problems.size(); ++index) {
    const std::string expected = solve_to_bytes(problems[index]);
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
      CAPTURE(index, hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      CHECK((solve_to_bytes(problems[index]) == expected));
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST_CASE("every instruction set finds planted solutions") {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (unsigned seed = 0; seed < 20; ++seed) {
      planted_problem planted(seed, planted_problem::location::on_face);
      CHECK_NOTHROW(check_solution(planted.build(), planted.expected(), 1e-9));
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("targets beyond a planted face are infeasible") {
  for (unsigned seed = 0; seed < seed_count; ++seed) {
    CAPTURE(seed);
    CHECK_THROWS_AS(solve(planted_problem(seed, planted_problem::location::outside).build()),
                    infeasible);
  }
}

TEST_CASE("the margins of a table, by QR factorization and by conjugate gradients") {
  const std::size_t side = GENERATE(6U, 140U);
  const bool on_face = GENERATE(false, true);
  CAPTURE(side, on_face);
  // On the face, the first two rows have all their probability in the block.
  real_vector p(side * side);
  for (std::size_t cell = 0; cell < p.size(); ++cell) {
    const std::size_t row = cell / side;
    const std::size_t column = cell % side;
    const double in_block = column < 3 ? 2 : static_cast<double>(!on_face);
    p[cell] = static_cast<double>((1 + row % 7) * (2 + column % 5)) * (row < 2 ? in_block : 1);
  }
  p = normalize(p);
  check_solution(make_table_problem(p, side, 0), p, 1e-12);
  // The first row's total is already known, so a biased measurement of it changes nothing.
  std::vector<std::size_t> row(side);
  std::iota(row.begin(), row.end(), 0);
  check_solution(make_table_problem(p, side, 0).expect(indicator(row), about(0.5, 1e-9)), p, 1e-12);
  if (on_face) {
    CHECK_THROWS_WITH(solve(make_table_problem(p, side, 1e-5)),
                      contains_text("constraint 2 ") && !contains_text("constraint 4 "));
  }
}

TEST_CASE("twenty powers of x on many states meet their targets") {
  constexpr std::size_t states = 150'000;
  real_vector x(states);
  real_vector shape(states);
  for (std::size_t i = 0; i < states; ++i) {
    x[i] = (static_cast<double>(i) + 0.5) / states;
    shape[i] = 1 / (1 + 50 * std::pow(x[i] - 0.4, 2));
  }
  problem input(states);
  real_vector power(states, 1);
  for (int j = 0; j < 20; ++j) {
    std::ranges::transform(power, x, power.begin(), std::multiplies());
    input.expect(power, compute_mean(power, shape));
  }
  const solution solved = solve(input);
  for (const constraint& each : input.constraints()) {
    CHECK_THAT(compute_mean(each.values.values(), solved.probabilities()),
               WithinAbs(each.average.lower, 1e-11));
  }
}

TEST_CASE(
    "high powers, whose distant states dominate the Hessian, do not cause false convergence") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    std::vector<real_vector> powers(3, real_vector(300 + seed));
    real_vector p(300 + seed, 1);
    for (std::size_t j = 0; j < 3; ++j) {
      const std::size_t degree = 4 + 3 * j;
      const double rate = std::exponential_distribution<>()(random) / std::pow(3, degree);
      for (std::size_t i = 0; i < p.size(); ++i) {
        powers[j][i] = std::pow(i, degree);
        p[i] *= std::exp(-rate * powers[j][i]);
      }
    }
    p = normalize(p);
    problem input(p.size());
    for (const real_vector& power : powers) input.expect(power, compute_mean(power, p));
    const solution solved = solve(input);
    for (std::size_t i = 0; i < 6; ++i)
      CHECK_THAT(solved.probabilities()[i], WithinAbs(p[i], 1e-9));
  }
}
