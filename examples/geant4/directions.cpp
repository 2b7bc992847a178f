// Compares the replacement generators with Geant4's own classes: their angles and their speed.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

#include <G4Gamma.hh>
#include <G4ModifiedTsai.hh>
#include <G4RandomDirection.hh>
#include <G4SauterGavrilaAngularDistribution.hh>
#include <G4SystemOfUnits.hh>

#include "angular_generators.hpp"
#include "histogram.hpp"

namespace {

using generator_pair = std::array<G4VEmAngularDistribution*, 2>;  // Geant4's, then the replacement.

bool compare_angles(const std::string& name, const generator_pair& generators, double energy) {
  constexpr int draw_count = 400'000;
  const G4DynamicParticle particle(G4Gamma::Gamma(), G4RandomDirection(), energy);
  const G4ThreeVector& axis = particle.GetMomentumDirection();
  const G4ThreeVector first = axis.orthogonal().unit();
  std::array<histogram, 2> polar;
  std::array<histogram, 2> azimuthal;
  for (std::size_t k = 0; k < generators.size(); ++k) {
    for (int i = 0; i < draw_count; ++i) {
      const G4ThreeVector result = generators[k]->SampleDirection(&particle, 0, 1, nullptr);
      polar[k].add(scale_angle(result * axis));
      azimuthal[k].add(0.5 + std::atan2(result * first, result * axis.cross(first)) / twopi);
    }
  }
  const std::string label = name + " at " + std::to_string(std::lround(energy / keV)) + " keV, ";
  const bool is_polar_equal = check_agreement(label + "theta", polar[0], polar[1]);
  return check_agreement(label + "phi", azimuthal[0], azimuthal[1]) && is_polar_equal;
}

// Each call has another direction, and another energy, which is log-uniform.
void compare_times(const std::string& name, const generator_pair& generators, double min_energy,
                   double max_energy, double target) {
  constexpr int particle_count = 1000;
  constexpr int pass_count = 100;
  constexpr int round_count = 15;
  std::vector<G4DynamicParticle> particles;
  particles.reserve(particle_count);
  for (int i = 0; i < particle_count; ++i) {
    const double energy = min_energy * std::pow(max_energy / min_energy, G4UniformRand());
    particles.emplace_back(G4Gamma::Gamma(), G4RandomDirection(), energy);
  }
  std::array<double, 2> nanoseconds{HUGE_VAL, HUGE_VAL};
  for (int round = 0; round < round_count; ++round) {
    for (std::size_t k = 0; k < generators.size(); ++k) {
      G4VEmAngularDistribution* volatile generator = generators[k];  // Keeps the call virtual.
      const std::clock_t start = std::clock();
      for (int pass = 0; pass < pass_count; ++pass) {
        for (const auto& particle : particles) generator->SampleDirection(&particle, 0, 1, nullptr);
      }
      const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      nanoseconds[k] = std::min(nanoseconds[k], 1e9 * seconds / (pass_count * particle_count));
    }
  }
  std::printf("%s, %g to %g MeV: Geant4 %.1f ns, entrodraw %.1f ns, ratio %.2f (target %g)\n",
              name.c_str(), min_energy / MeV, max_energy / MeV, nanoseconds[0], nanoseconds[1],
              nanoseconds[0] / nanoseconds[1], target);
}

}  // namespace

int main() try {
  std::printf("Engine: %s\n", G4Random::getTheEngine()->name().c_str());
  G4SauterGavrilaAngularDistribution original_sauter;
  sauter_gavrila_generator new_sauter;
  G4ModifiedTsai original_tsai;
  tsai_generator new_tsai;
  const generator_pair sauter{&original_sauter, &new_sauter};
  const generator_pair tsai{&original_tsai, &new_tsai};

  bool agrees = true;
  for (const double energy : {1 * keV, 100 * keV, 2 * MeV, 90 * MeV}) {
    agrees = compare_angles("Sauter-Gavrila", sauter, energy) && agrees;
    agrees = compare_angles("Tsai", tsai, energy) && agrees;
  }
  compare_times("Sauter-Gavrila", sauter, 1 * keV, 1 * MeV, 2);
  compare_times("Sauter-Gavrila", sauter, 1 * keV, 100 * MeV, 2);
  compare_times("Tsai", tsai, 10 * keV, 1 * MeV, 1.3);
  compare_times("Tsai", tsai, 1 * MeV, 1 * GeV, 1.3);
  return agrees ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
