#pragma once

#include <string>

#include <entrodraw/uniform_source.hpp>

namespace entrodraw {

namespace detail {
template <class Engine>
struct clhep_uniform {
  Engine* engine;
  double operator()() const { return engine->flat(); }
};
}  // namespace detail

/// The type that `make_clhep_source` returns, for a member variable.
template <class Engine>
using clhep_source = uniform_source<detail::clhep_uniform<Engine>>;

/// A `uniform_source` with the true resolution of a CLHEP engine, which it identifies by `name()`.
/// An unknown engine gets the default. `generator` must outlive the result.
///
///     auto rng = entrodraw::make_clhep_source(*G4Random::getTheEngine());
template <class Engine>
clhep_source<Engine> make_clhep_source(Engine& generator) {
  using source = clhep_source<Engine>;
  const detail::clhep_uniform<Engine> uniform{&generator};
  const std::string name = generator.name();
  // MixMaxRng has 53 bits near 1. Stating fewer lets further calls extend that tail.
  if (name == "MixMaxRng" || name == "Ranlux64Engine" || name == "RanluxppEngine") {
    return source(uniform, 48);
  }
  if (name == "MTwistEngine") return source(uniform, 32);  // Its low bits repeat its high ones.
  if (name == "RanluxEngine") return source(uniform, 24);
  if (name == "HepJamesRandom") return source(uniform, generator_grid{0x1p-24, (1U << 24) - 1});
  // This step is rounded, so the results end 6e-8 below 1.
  if (name == "RanecuEngine") return source(uniform, generator_grid{4.6566128e-10, 2147483562});
  return source(uniform);
}

}  // namespace entrodraw
