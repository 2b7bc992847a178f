#pragma once

// Replacements for two of Geant4's angular generators. Each worker thread constructs its own
// generators, which draw from that thread's engine. All threads share the trained samplers.

#include <algorithm>
#include <string>

#include <G4PhysicalConstants.hh>
#include <G4VEmAngularDistribution.hh>
#include <Randomize.hh>
#include <entrodraw/clhep.hpp>
#include <entrodraw/direction.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/family.hpp>

/// Construct it on the thread that uses it, after that thread's engine is set, as
/// `ConstructProcess` does. Reseeding the engine is safe; replacing it is not.
class angular_generator : public G4VEmAngularDistribution {
 protected:
  using G4VEmAngularDistribution::G4VEmAngularDistribution;

  CLHEP::HepRandomEngine& engine_ = *G4Random::getTheEngine();
  entrodraw::clhep_source<CLHEP::HepRandomEngine> rng_ = entrodraw::make_clhep_source(engine_);
};

/// The direction of a photoelectron, as from G4SauterGavrilaAngularDistribution.
class sauter_gavrila_generator : public angular_generator {
 public:
  sauter_gavrila_generator() : angular_generator("entrodraw Sauter-Gavrila") {}

  G4ThreeVector& SampleDirection(const G4DynamicParticle* photon, G4double /*energy*/, G4int /*Z*/,
                                 const G4Material* /*material*/) override {
    const double energy = std::max(photon->GetKineticEnergy(), min_energy);
    if (energy > max_energy) return fLocalDirection = photon->GetMomentumDirection();
    const double azimuth = engine_.flat();
    const double mu = 1 - versine_(rng_, energy * per_mass);
    return fLocalDirection =
               entrodraw::rotate_direction(photon->GetMomentumDirection(), mu, azimuth);
  }

 private:
  static constexpr double min_energy = 1 * CLHEP::eV;
  static constexpr double max_energy = 100 * CLHEP::MeV;
  static constexpr double per_mass = 1 / CLHEP::electron_mass_c2;

  // x = 1 - cos(theta) and k = E / mc^2. With p = sqrt(k (k + 2)), Sauter's K-shell cross-section
  // is x (2 - x) (1 / w^4 + k (k - 1) / (2 w^3)), where w = gamma - p cos(theta).
  static const entrodraw::family& get_versine() {
    static const entrodraw::family versine = [] {
      const std::string w = "(1/(1+k+sqrt(k*(k+2)))+sqrt(k*(k+2))*x)";
      return entrodraw::family("x*(2-x)*(1/" + w + "+k*(k-1)/2)/" + w + "^3", {0, 2},
                               {{"k", min_energy * per_mass, max_energy * per_mass}});
    }();
    return versine;
  }

  entrodraw::family versine_ = get_versine();
};

/// The direction of a bremsstrahlung photon or of a pair, as from G4ModifiedTsai.
class tsai_generator : public angular_generator {
 public:
  tsai_generator() : angular_generator("entrodraw Tsai") {}

  G4ThreeVector& SampleDirection(const G4DynamicParticle* electron, G4double /*energy*/,
                                 G4int /*Z*/, const G4Material* /*material*/) override {
    const double azimuth = engine_.flat();
    const double mu = draw_cosine(electron->GetKineticEnergy());
    return fLocalDirection =
               entrodraw::rotate_direction(electron->GetMomentumDirection(), mu, azimuth);
  }

  void SamplePairDirections(const G4DynamicParticle* photon, G4double electron_energy,
                            G4double positron_energy, G4ThreeVector& electron,
                            G4ThreeVector& positron, G4int /*Z*/,
                            const G4Material* /*material*/) override {
    const double azimuth = engine_.flat();
    const double opposite = azimuth < 0.5 ? azimuth + 0.5 : azimuth - 0.5;
    const G4ThreeVector& axis = photon->GetMomentumDirection();
    electron = entrodraw::rotate_direction(axis, draw_cosine(electron_energy), azimuth);
    positron = entrodraw::rotate_direction(axis, draw_cosine(positron_energy), opposite);
  }

 private:
  // u = 2 gamma sin(theta / 2) has one distribution at all energies, cut at 2 gamma.
  static const entrodraw::distribution<>& get_scaled_angle() {
    static const entrodraw::distribution<> angle("x*(exp(-0.625*x)+27*exp(-1.875*x))",
                                                 {0, entrodraw::inf});
    return angle;
  }

  double draw_cosine(double kinetic_energy) {
    const double max_u = 2 + kinetic_energy * (2 / CLHEP::electron_mass_c2);
    // The cut keeps over 3/4 of the mass, so a plain draw is usually inside it, and is faster.
    double u = scaled_angle_(rng_);
    while (u > max_u) u = scaled_angle_(rng_);
    const double half_sine = u / max_u;
    return 1 - 2 * half_sine * half_sine;
  }

  entrodraw::distribution<> scaled_angle_ = get_scaled_angle();
};
