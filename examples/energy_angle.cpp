// Learns the energy and angle of a scattered particle, given the beam's energy and the target's
// thickness, from the events of a slow simulation. The fit then replaces the simulation.

#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include <entrodraw/entrodraw.hpp>

#include "check.hpp"

namespace {

using pair = std::array<double, 2>;

/// Multiple scattering in many thin slices. Returns the energy and the angle in radians.
pair simulate_event(const pair& beam_and_thickness, entrodraw::engine& rng) {
  constexpr int slice_count = 30;
  std::normal_distribution<> deflection;
  std::exponential_distribution<> loss;
  const double slice = beam_and_thickness[1] / slice_count;
  double energy = beam_and_thickness[0];
  pair direction{};
  for (int i = 0; i < slice_count; ++i) {
    for (double& slope : direction) slope += deflection(rng) * std::sqrt(slice) / energy;
    energy *= std::exp(-0.2 * slice * loss(rng) * (1 + std::hypot(direction[0], direction[1])));
  }
  return {energy, std::hypot(direction[0], direction[1])};
}

}  // namespace

int main() try {
  using entrodraw::inf;
  constexpr int event_count = 20'000;
  entrodraw::engine rng(1);
  // A range may be wider than the data, as that of `beam` is.
  std::vector<entrodraw::column> x{{"beam", {}, {4, 22}}, {"thickness", {}}};
  std::vector<entrodraw::column> y{{"energy", {}, {0, inf}}, {"angle", {}, {0, inf}}};
  for (int event = 0; event < event_count; ++event) {
    const pair setting{std::uniform_real_distribution<>(5, 20)(rng),
                       std::uniform_real_distribution<>(0.5, 2)(rng)};
    const pair outcome = simulate_event(setting, rng);
    for (const int j : {0, 1}) {
      x[j].values.push_back(setting[j]);
      y[j].values.push_back(outcome[j]);
    }
  }
  const entrodraw::conditional scatter = entrodraw::estimate_conditional(y, x);

  // Compares the fit with the simulation over part of the training range.
  pair simulated{};
  pair fitted{};
  for (int event = 0; event < event_count; ++event) {
    const pair setting{std::uniform_real_distribution<>(7, 13)(rng),
                       std::uniform_real_distribution<>(0.6, 1.4)(rng)};
    const pair simulated_event = simulate_event(setting, rng);
    pair fitted_event{};
    scatter(fitted_event.data(), rng, setting.data());
    for (const int j : {0, 1}) {
      simulated[j] += simulated_event[j] / event_count;
      fitted[j] += fitted_event[j] / event_count;
    }
  }
  // Each tolerance is at least five standard deviations of the difference over seeds.
  check_near("mean energy", fitted[0], simulated[0], 0.02 * simulated[0]);
  check_near("mean angle", fitted[1], simulated[1], 0.1 * simulated[1]);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
