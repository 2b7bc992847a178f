#include <cmath>
#include <random>
#include <vector>

#include <entrodraw/entrodraw.hpp>

int main() {
  const entrodraw::distribution<> planck("x^3/(exp(x)-1)", {0, entrodraw::inf});
  entrodraw::save(planck, "planck.edraw");
  const auto loaded = entrodraw::load<entrodraw::distribution<>>("planck.edraw");

  std::vector<double> energies(1000);
  entrodraw::engine bulk_rng(1);
  entrodraw::engine single_rng(1);
  planck.generate_random(energies, bulk_rng);
  for (const double energy : energies) {
    if (loaded(single_rng) != energy) return 1;
  }

  std::mt19937 standard_rng(1);
  const double pi = std::acos(-1.0);
  if (planck(standard_rng) <= 0 || std::abs(planck.integral() - std::pow(pi, 4) / 15) > 1e-9)
    return 2;

  // An exception must keep its type across the library's boundary.
  try {
    const entrodraw::distribution<> negative("-1", {0, 1});
  } catch (const entrodraw::error&) {
    return 0;
  }
  return 3;
}
