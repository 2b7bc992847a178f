// Trains once, and draws on every rank. Run it with mpirun.

#include <cmath>
#include <iostream>

#include <entrodraw/mpi.hpp>

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  MPI_Comm world = MPI_COMM_WORLD;

  // Rank 0 trains, and the others receive the model.
  const auto planck = entrodraw::mpi::train_once(
      world, [] { return entrodraw::distribution<>("x^3/(exp(x)-1)", {0, entrodraw::inf}); });

  // All ranks share the evaluations of a slow function.
  const auto cross_section = [](double mu) { return std::cyl_bessel_k(1.0, 2 - mu); };
  const auto angle = entrodraw::mpi::train_together(world, cross_section, {-1, 1});

  entrodraw::engine rng = entrodraw::mpi::make_engine(world, /*seed*/ 1);
  constexpr int count = 100'000;
  double forward_energy = 0;
  for (int i = 0; i < count; ++i) {
    if (angle(rng) > 0) forward_energy += planck(rng) / count;
  }
  MPI_Finalize();

  // K1 integrates to -K0, and the mean energy is 360 zeta(5) / pi^4.
  const auto k0 = [](double x) { return std::cyl_bessel_k(0.0, x); };
  const double expected = 3.8322295 * (k0(1) - k0(2)) / (k0(1) - k0(3));
  constexpr double tolerance = 0.045;  // 6 standard errors: a false-alarm rate of 2e-9 per rank.
  std::cout << "forward energy per photon " << forward_energy << ", expected " << expected << '\n';
  return std::abs(forward_energy - expected) < tolerance ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
