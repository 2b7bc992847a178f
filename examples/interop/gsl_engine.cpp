// Draws with one of GSL's generators.

#include <gsl/gsl_rng.h>

#include <cmath>
#include <iostream>
#include <numeric>
#include <vector>

#include <entrodraw/distribution.hpp>
#include <entrodraw/uniform_source.hpp>

int main() try {
  const entrodraw::distribution<> maxwell("x^2*exp(-x^2/2)", {0, entrodraw::inf});
  gsl_rng* ranlux = gsl_rng_alloc(gsl_rng_ranlux);
  entrodraw::uniform_source rng([ranlux] { return gsl_rng_uniform(ranlux); });

  constexpr int count = 100'000;
  std::vector<double> speeds(count);
  maxwell.generate_random(speeds, rng);
  gsl_rng_free(ranlux);

  const double mean = std::reduce(speeds.begin(), speeds.end()) / count;
  constexpr double expected = 1.5957691;  // sqrt(8 / pi).
  constexpr double tolerance = 0.015;     // 7 standard errors: a false-alarm rate below 1e-10.
  std::cout << "mean speed " << mean << ", expected " << expected << '\n';
  return std::abs(mean - expected) < tolerance ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
