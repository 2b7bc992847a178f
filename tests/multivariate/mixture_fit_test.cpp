// The EM fit against known mixtures.

#include <algorithm>
#include <array>
#include <cmath>

#include "multivariate/mixture/mixture_fit.hpp"
#include "support/catch.hpp"

namespace {

using entrodraw::joint::point_cloud;
using entrodraw::random::random_stream;

/// A correlated mode of weight 3/4 at (0, 0), and a narrow one of weight 1/4 at (5, -5).
point_cloud draw_two_modes(random_stream& random) {
  point_cloud cloud(2);
  for (int n = 0; n < 4000; ++n) {
    const double x = random.normal();
    cloud.add(std::array{x, 2 * x + 0.1 * random.normal()}.data(), 3);
    cloud.add(std::array{5 + 0.01 * random.normal(), -5 + 0.01 * random.normal()}.data(), 1);
  }
  return cloud;
}

}  // namespace

TEST_CASE("a mixture is recovered from weighted points") {
  random_stream random(2);
  const point_cloud cloud = draw_two_modes(random);
  auto components = GENERATE(true, false)
                        ? entrodraw::joint::fit_mixture(cloud, 2, random).components
                        : entrodraw::joint::fit_by_splitting(cloud, 8, 0.25, random);
  REQUIRE(components.size() == 2);
  std::ranges::sort(components, {}, &entrodraw::joint::gaussian::weight);
  CHECK(std::abs(components[0].weight - 0.25) < 1e-6);
  CHECK(std::abs(components[0].mean[1] + 5) < 1e-3);
  CHECK(std::abs(components[0].factor[0] - 0.01) < 1e-3);
  CHECK(std::abs(components[1].factor[2] / components[1].factor[0] - 2) < 0.01);
  CHECK(std::abs(components[1].factor[3] - 0.1) < 0.01);
}

TEST_CASE("a prior keeps a component from collapsing onto repeated points") {
  const auto start = entrodraw::joint::make_diagonal_gaussian({0, 0}, std::array{1.0, 1.0});
  const entrodraw::joint::moments one_point{1, {1, 2}, {1, 2, 2, 4}};
  const auto fit = maximize_component(start, one_point, std::array{4.0, 0.0, 0.0, 16.0}, 1.0 / 3);
  CHECK(std::abs(fit.factor[0] - 1) < 1e-5);
  CHECK(std::abs(fit.factor[3] - 2) < 1e-5);
}
