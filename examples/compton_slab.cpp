// Transports photons through a slab by Compton scattering, once with Kahn's rejection loop and once
// with a family. Energies are in units of the electron's mass, and lengths in Thomson mean free
// paths.

#include <cmath>
#include <cstdio>
#include <ctime>

#include <entrodraw/engine.hpp>
#include <entrodraw/family.hpp>

#include "check.hpp"

namespace {

constexpr double pi = 3.141592653589793;
constexpr int photon_count = 300'000;
constexpr double source_energy = 2.45;  // 1.25 MeV, the mean of cobalt-60.
constexpr double cutoff_energy = 0.05;
constexpr double thickness = 10;

double draw_uniform(entrodraw::engine& g) {
  return (static_cast<double>(g() >> 12) + 0.5) * 0x1p-52;
}

// The Klein-Nishina cross-section, in units of the Thomson cross-section.
double cross_section(double k) {
  const double max_ratio = 1 + 2 * k;
  const double logarithm = std::log(max_ratio);
  return 0.75 * ((1 + k) / (k * k) * (2 * (1 + k) / max_ratio - logarithm / k) +
                 logarithm / (2 * k) - (1 + 3 * k) / (max_ratio * max_ratio));
}

double draw_kahn_cosine(entrodraw::engine& g, double k) {
  while (true) {
    const bool is_flat = draw_uniform(g) * (9 + 2 * k) <= 1 + 2 * k;
    const double step = 1 + 2 * k * draw_uniform(g);
    const double energy_ratio = is_flat ? step : (1 + 2 * k) / step;
    const double mu = 1 - (energy_ratio - 1) / k;
    const double acceptance =
        is_flat ? 4 * (step - 1) / (step * step) : (mu * mu + 1 / energy_ratio) / 2;
    if (draw_uniform(g) <= acceptance) return mu;
  }
}

// The mean score per photon, and the variance of that mean.
struct tally {
  double sum = 0;
  double square_sum = 0;

  void add(double score) {
    sum += score;
    square_sum += score * score;
  }
  [[nodiscard]] double mean() const { return sum / photon_count; }
  [[nodiscard]] double variance() const {
    return (square_sum / photon_count - mean() * mean()) / photon_count;
  }
};

struct transport_result {
  tally transmitted;
  tally reflected;
  tally transmitted_energy;
  double seconds = 0;
};

template <class Scatter>
transport_result transport_photons(entrodraw::engine g, const Scatter& draw_cosine) {
  transport_result result;
  const std::clock_t start = std::clock();
  for (int photon = 0; photon < photon_count; ++photon) {
    double depth = 0;
    double direction = 1;
    for (double k = source_energy; k >= cutoff_energy;) {
      depth -= direction * std::log(draw_uniform(g)) / cross_section(k);
      if (depth < 0) result.reflected.add(1);
      if (depth > thickness) {
        result.transmitted.add(1);
        result.transmitted_energy.add(k / source_energy);
      }
      if (depth < 0 || depth > thickness) break;
      const double mu = draw_cosine(g, k);
      const double sines = std::sqrt(std::abs((1 - mu * mu) * (1 - direction * direction)));
      direction = direction * mu + sines * std::cos(pi * draw_uniform(g));
      k /= 1 + k * (1 - mu);
    }
  }
  result.seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  return result;
}

void check_agreement(const char* name, const tally& actual, const tally& expected) {
  constexpr double sigmas = 4.5;  // The false-alarm rate is 7e-6.
  const double standard_error = std::sqrt(actual.variance() + expected.variance());
  check_near(name, actual.mean(), expected.mean(), sigmas * standard_error);
}

}  // namespace

int main() try {
  const entrodraw::family compton("(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2", {-1, 1},
                                  {{"k", cutoff_energy, source_energy}});
  const transport_result expected = transport_photons(
      entrodraw::engine(1, 0), [](auto& g, double k) { return draw_kahn_cosine(g, k); });
  const transport_result actual = transport_photons(entrodraw::engine(1, 1), compton);

  std::printf("%.3f s with the family, %.3f s with rejection\n", actual.seconds, expected.seconds);
  check_agreement("transmitted", actual.transmitted, expected.transmitted);
  check_agreement("reflected", actual.reflected, expected.reflected);
  check_agreement("transmitted energy", actual.transmitted_energy, expected.transmitted_energy);
  // In the Thomson limit, k = 0, the formula integrates to 8/3.
  check_near("cross-section", 3.0 / 8 * compton.integral(source_energy),
             cross_section(source_energy), 1e-6);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
