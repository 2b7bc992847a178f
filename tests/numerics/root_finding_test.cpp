#include "numerics/root_finding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "support/catch.hpp"
#include "support/random_numbers.hpp"

namespace {

using entrodraw::domain;
using entrodraw::inf;
using entrodraw::numerics::find_median_double;
using entrodraw::numerics::find_midpoint;
using entrodraw::numerics::find_root;
using entrodraw::numerics::root_iterate;

constexpr int trial_count = 1000;

double draw_any_magnitude(random_numbers& random) {
  return (random.uniform_index(2) == 0 ? -1 : 1) * random.log_uniform(1e-320, 1e300);
}

}  // namespace

TEST_CASE("the median double is strictly inside a bracket unless its ends are adjacent") {
  random_numbers random(1);
  for (int trial = 0; trial < trial_count; ++trial) {
    const double a = draw_any_magnitude(random);
    const double next = std::nextafter(a, inf);
    const double b = draw_any_magnitude(random);
    CAPTURE(a, b);
    REQUIRE(find_median_double(a, b) > std::min(a, b));
    REQUIRE(find_median_double(a, b) < std::max(a, b));
    REQUIRE(find_median_double(a, std::nextafter(next, inf)) == next);
    REQUIRE(find_median_double(a, next) == a);
    REQUIRE(find_median_double(-a, a) == 0);
  }
}

TEST_CASE("find_root locates a jump to one double in 64 bisections, for any Newton estimate") {
  const double next = GENERATE(std::numeric_limits<double>::quiet_NaN(), inf, -inf);
  random_numbers random(2);
  for (int trial = 0; trial < trial_count; ++trial) {
    const double jump = draw_any_magnitude(random);
    int evaluation_count = 0;
    const auto evaluate = [&](double x) -> root_iterate {
      ++evaluation_count;
      return {x < jump ? -1.0 : 1.0, next, false};
    };
    domain bracket{-inf, inf};
    CAPTURE(jump);
    REQUIRE(find_root(evaluate, bracket, draw_any_magnitude(random), find_median_double) == jump);
    REQUIRE(bracket.lower == std::nextafter(jump, -inf));
    REQUIRE(evaluation_count <= 1 + 64);
  }
}

TEST_CASE("find_root converges inside the bracket where plain Newton iteration diverges") {
  const auto bisect = GENERATE(&find_midpoint, &find_median_double);
  random_numbers random(3);
  for (int trial = 0; trial < trial_count; ++trial) {
    const double root = random.uniform(-100, 100);
    const double width = random.log_uniform(1e-3, 1e2);
    domain bracket{-200, 200};
    int evaluation_count = 0;
    // Newton's method on atan(t) diverges from |t| > 1.4.
    const auto evaluate = [&](double x) -> root_iterate {
      REQUIRE((x > bracket.lower && x < bracket.upper));
      REQUIRE((root >= bracket.lower && root <= bracket.upper));
      REQUIRE(++evaluation_count <= 60);
      const double t = (x - root) / width;
      return {std::atan(t), x - width * std::atan(t) * (1 + t * t), std::abs(t) < 1e-6};
    };
    CAPTURE(root, width);
    const double result = find_root(evaluate, bracket, random.uniform(-199, 199), bisect);
    REQUIRE_THAT(result, WithinAbs(root, 1e-13));
  }
}

// Draws within a cut depend on the sequence of iterates, so it must not change.
TEST_CASE("the iterates of find_root are pinned") {
  const std::vector<root_iterate> script{
      {-8, 2, false},    // The first step is accepted if it is inside the bracket.
      {-3, 3, false},    // Accepted: the residual is less than half the previous one.
      {-1.5, 4, false},  // Bisects [3, 16]: the residual is exactly half.
      {9, 5, false},     // Accepted: a bisection resets the previous residual.
      {1, 3, false},     // Bisects [3, 5]: the estimate is on the bracket's end.
      {0, 3.5, false},   // A zero residual moves the upper end.
      {0, 3.25, true},
  };
  std::vector<double> iterates;
  const auto evaluate = [&](double x) {
    iterates.push_back(x);
    return script.at(iterates.size() - 1);
  };
  domain bracket{0, 16};
  CHECK(find_root(evaluate, bracket, 1, find_midpoint) == 3.25);
  CHECK(iterates == std::vector<double>{1, 2, 3, 9.5, 5, 4, 3.5});
  CHECK(bracket.lower == 3);
  CHECK(bracket.upper == 4);
}
