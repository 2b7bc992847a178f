// The caller's floating-point environment does not affect training, and is restored afterwards.

#include <cfenv>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <entrodraw/entrodraw.hpp>

#include "support/catch.hpp"
#include "support/floating_point.hpp"
#include "support/random_numbers.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace {

using entrodraw::inf;
using entrodraw::to_bytes;

/// Each function trains one kind of model and returns its bytes.
std::vector<std::function<std::string()>> list_trainings() {
  using entrodraw::distribution;
  random_numbers random(1);
  std::vector<double> samples(100);
  for (double& sample : samples) sample = random.log_uniform(1, 10);
  entrodraw::options coarse;
  coarse.tolerance = 1e-2;
  coarse.max_evaluations = 100'000;
  const entrodraw::table flux({1, 30, 100}, {1, 0.7, 0.01}, entrodraw::interpolation::log_log);
  const entrodraw::lines spectrum({0.1, 0.7}, {0.3, 1.1});
  const entrodraw::mixture sum{{0.3, distribution<>(flux)}, {0.9, distribution<>(spectrum)}};
  entrodraw::maxent::problem menu(3);
  menu.expect({1, 2, 3}, 1.7);
  entrodraw::maxent::events days;
  days.add("walk", {"bias", {"wind", 0.3}});
  days.add("bus", {"bias", "rain"});
  return {
      [] { return to_bytes(distribution<>("x^3/(exp(x/0.7)-1)", {0, inf})); },
      [] { return to_bytes(distribution<>([](double x) { return std::exp(-x); }, {0, inf})); },
      [=] { return to_bytes(distribution<>(flux)); },
      [=] { return to_bytes(distribution<>(spectrum)); },
      [=] { return to_bytes(distribution<>(sum)); },
      [=] { return to_bytes(entrodraw::family("exp(-a*x/0.7)", {0, 1}, {{"a", 1, 2}}, coarse)); },
      [=] {
        return to_bytes(entrodraw::multivariate("x+y/0.7", {{"x", 0, 1}, {"y", 0, 1}}, coarse));
      },
      [=] { return to_bytes(entrodraw::estimate(samples)); },
      [=] { return to_bytes(entrodraw::network({entrodraw::column("y", samples)})); },
      [=] { return to_bytes(entrodraw::maxent::solve(menu)); },
      [=] { return to_bytes(entrodraw::maxent::train(days)); },
      [] { return to_bytes(entrodraw::maxent::from_moments({0.4, 0.2}, {0, 1})); }};
}

TEST_CASE("training gives the same model in every floating-point environment") {
  const auto trainings = list_trainings();
  for (std::size_t index = 0; index < trainings.size(); ++index) {
    const std::string expected = trainings[index]();
    for (const int mode : {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}) {
      CAPTURE(index, mode);
      const entrodraw::support::floating_point_guard restore_environment;
      std::fesetround(mode);
#ifdef __x86_64__
      constexpr unsigned flush_subnormals = 0x8040;  // The FTZ and DAZ bits of MXCSR.
      _mm_setcsr(_mm_getcsr() | flush_subnormals);
#endif
      const bool is_same_model = trainings[index]() == expected;
      CHECK(is_same_model);
      CHECK(std::fegetround() == mode);
    }
  }
}

}  // namespace
