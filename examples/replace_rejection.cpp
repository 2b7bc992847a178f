// Draws the energy of a decay electron (the Michel spectrum) with a rejection loop, and then with
// the one line that replaces it.

#include <cmath>
#include <cstdio>
#include <random>

#include <entrodraw/distribution.hpp>

#include "check.hpp"

namespace {

double michel(double x) { return x * x * (3 - 2 * x); }

double draw_by_rejection(std::mt19937_64& rng) {
  constexpr double maximum = 1;  // If this were too small, the draws would be silently wrong.
  std::uniform_real_distribution<> uniform;
  while (true) {
    const double x = uniform(rng);
    if (maximum * uniform(rng) < michel(x)) return x;
  }
}

}  // namespace

int main() try {
  const entrodraw::distribution<> energy(michel, {0, 1});

  constexpr int draw_count = 1'000'000;
  std::mt19937_64 rng(1);
  double rejection_mean = 0;
  double entrodraw_mean = 0;
  for (int i = 0; i < draw_count; ++i) {
    rejection_mean += draw_by_rejection(rng) / draw_count;
    entrodraw_mean += energy(rng) / draw_count;
  }

  // The exact mean is 7/10, and the variance 13/300.
  const double standard_error = std::sqrt(13.0 / 300 / draw_count);
  check_near("mean by rejection", rejection_mean, 0.7, 5 * standard_error);
  check_near("mean by entrodraw", entrodraw_mean, 0.7, 5 * standard_error);
  check_near("difference", entrodraw_mean - rejection_mean, 0, 5 * std::sqrt(2) * standard_error);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
