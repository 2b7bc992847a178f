#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include <entrodraw/direction.hpp>

#include "support/catch.hpp"
#include "support/random_numbers.hpp"

namespace {

using entrodraw::rotate_direction;
using vector3 = std::array<double, 3>;

double get_dot_product(const vector3& a, const vector3& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

TEST_CASE("a rotated direction has the given polar angle and azimuth") {
  const vector3 axis = GENERATE(vector3{0, 0, 1}, vector3{0, 0, -1}, vector3{1, 0, 0},
                                vector3{0, -1, -0.0}, vector3{1e-9, 0, -1},
                                vector3{2.0 / 7, -3.0 / 7, 6.0 / 7}, vector3{0.48, 0.64, -0.6});
  const vector3 first = rotate_direction(axis, 0, 0);
  const vector3 second = rotate_direction(axis, 0, 0.25);
  random_numbers random(1);
  for (int i = 0; i < 200; ++i) {
    const double mu = std::clamp(random.uniform(-1.1, 1.1), -1.0, 1.0);
    const double u = random.uniform(0, 1);
    const vector3 result = rotate_direction(axis, mu, u);
    const double sine = std::sqrt(1 - mu * mu);
    CHECK_THAT(get_dot_product(result, result), WithinAbs(1, 2e-15));
    CHECK_THAT(get_dot_product(result, axis), WithinAbs(mu, 1e-15));
    CHECK_THAT(get_dot_product(result, first),
               WithinAbs(sine * std::cos(2 * std::numbers::pi * u), 1e-12));
    CHECK_THAT(get_dot_product(result, second),
               WithinAbs(sine * std::sin(2 * std::numbers::pi * u), 1e-12));
  }
}

TEST_CASE("repeated rotations keep a direction normalized") {
  const double min_mu = GENERATE(-1.0, 0.5, 0.9999);
  random_numbers random(2);
  vector3 direction{0, 0, 1};
  double max_error = 0;
  for (int i = 0; i < 200'000; ++i) {
    const double mu = random.uniform(min_mu, 1);
    direction = rotate_direction(direction, mu, random.uniform(0, 1));
    max_error = std::max(max_error, std::abs(get_dot_product(direction, direction) - 1));
  }
  CHECK(max_error < 1e-12);
}

TEST_CASE("rotate_direction throws for an invalid argument") {
  const vector3 axis{0, 0, 1};
  CHECK_THROWS_WITH(rotate_direction(vector3{0, 0, 2}, 0.5, 0.5), contains_text("got 2.0"));
  CHECK_THROWS_AS(rotate_direction(axis, 1.001, 0.5), entrodraw::invalid_argument);
  CHECK_THROWS_AS(rotate_direction(axis, NAN, 0.5), entrodraw::invalid_argument);
  CHECK_THROWS_AS(rotate_direction(axis, 0.5, 2), entrodraw::invalid_argument);
}
