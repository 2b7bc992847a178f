// Four problems in which Y = g(X) or Y = g(X1, X2), and one part is unknown.

#include <cmath>
#include <cstdio>
#include <vector>

#include <entrodraw/entrodraw.hpp>

#include "check.hpp"

int main() try {
  using entrodraw::inf;
  constexpr double pi = 3.141592653589793;
  entrodraw::engine rng(1);
  const auto draw_sample = [](auto draw) {
    std::vector<double> values(20'000);
    for (double& value : values) value = draw();
    return values;
  };
  const entrodraw::distribution<> speed("x^2*exp(-x^2/2)", {0, inf});
  const auto speeds = draw_sample([&] { return speed(rng); });
  const auto energies = draw_sample([&] { return std::pow(speed(rng), 2) / 2; });

  // Each tolerance is at least five standard deviations of the estimate over seeds.

  // 1. Kinetic energies from measured speeds.
  const auto energy = entrodraw::estimate_output("x^2/2", speeds, {0, inf});
  check_near("mean energy", energy.mean(), 1.5, 0.05);

  // 2. Speeds from measured energies. The bounds select the positive root.
  const auto inferred_speed = entrodraw::estimate_input("x^2/2", energies, {0, inf});
  check_near("mean speed", inferred_speed.mean(), std::sqrt(8 / pi), 0.03);

  // 3. The function g itself, from two independent samples.
  const auto curve = entrodraw::estimate_calibration(speeds, energies, entrodraw::trend::rising);
  check_near("g(2)", curve(2), 2, 0.1);

  // 4. A detector's resolution, from a simulated peak and a measured one.
  const entrodraw::distribution<> peak("1/((x-91.2)^2+1.25^2)", {60, 120});
  const entrodraw::distribution<> normal("exp(-x^2/2)", {-inf, inf});
  const auto simulated = draw_sample([&] { return peak(rng); });
  const auto shifted = draw_sample([&] { return peak(rng) + 1.5 * normal(rng); });
  const auto scaled = draw_sample([&] { return peak(rng) * (1 + 0.02 * normal(rng)); });
  const auto offset = entrodraw::estimate_noise(entrodraw::noise::additive, simulated, shifted);
  const auto factor =
      entrodraw::estimate_noise(entrodraw::noise::multiplicative, simulated, scaled);
  check_near("resolution", std::sqrt(offset.variance()), 1.5, 0.2);
  check_near("relative resolution", std::sqrt(factor.variance()), 0.02, 0.002);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
