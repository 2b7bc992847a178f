// Draws with CLHEP's engines, as a Geant4 program would.

#include <CLHEP/Random/JamesRandom.h>
#include <CLHEP/Random/MTwistEngine.h>

#include <cmath>
#include <iostream>

#include <entrodraw/clhep.hpp>
#include <entrodraw/distribution.hpp>

int main() try {
  const entrodraw::distribution<> planck("x^3/(exp(x)-1)", {0, entrodraw::inf});

  // The adapter knows that these have 24 and 32 random bits, and that the first never returns 0.
  CLHEP::HepJamesRandom james(1);
  auto james_source = entrodraw::make_clhep_source(james);
  CLHEP::MTwistEngine twister(1);
  auto twister_source = entrodraw::make_clhep_source(twister);

  constexpr int count = 100'000;
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += planck(james_source) + planck(twister_source);
  const double mean = sum / (2 * count);
  constexpr double expected = 3.8322295;  // 360 zeta(5) / pi^4.
  constexpr double tolerance = 0.03;      // 6.6 standard errors: a false-alarm rate below 1e-10.
  std::cout << "mean energy " << mean << ", expected " << expected << '\n';
  return std::abs(mean - expected) < tolerance ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
