#pragma once

#include <gsl/gsl_monte_vegas.h>
#include <gsl/gsl_rng.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <entrodraw/engine.hpp>

namespace bench::multivariate_cases {

/// A product of piecewise uniform densities: VEGAS's map, or with one bin, the flat one.
struct grid {
  std::size_t bins = 1;
  std::vector<double> edges;  ///< bins + 1 for each variable.
  double integral = 0;        ///< The estimate that VEGAS reported.
  double error = 0;           ///< Its standard error.

  /// 1 / density, or 0 outside the box.
  [[nodiscard]] double jacobian(const double* x) const {
    double result = 1;
    for (const double* axis = edges.data(); axis != edges.data() + edges.size(); axis += bins + 1) {
      const double* upper_edge = std::upper_bound(axis, axis + bins + 1, *x++);
      if (upper_edge == axis || upper_edge == axis + bins + 1) return 0;
      result *= (upper_edge[0] - upper_edge[-1]) * static_cast<double>(bins);
    }
    return result;
  }
};

inline grid make_flat_grid(const std::vector<double>& lower, const std::vector<double>& upper) {
  grid flat;
  for (std::size_t i = 0; i < lower.size(); ++i)
    flat.edges.insert(flat.edges.end(), {lower[i], upper[i]});
  return flat;
}

/// Runs GSL's VEGAS. `alpha` is the exponent that damps its adaptation.
inline grid adapt_vegas_grid(gsl_monte_function f, std::vector<double> lower,
                             std::vector<double> upper, double alpha, std::size_t iterations,
                             std::size_t evaluation_count = 2'000'000) {
  const std::unique_ptr<gsl_rng, void (*)(gsl_rng*)> rng(gsl_rng_alloc(gsl_rng_taus2),
                                                         gsl_rng_free);
  const std::unique_ptr<gsl_monte_vegas_state, void (*)(gsl_monte_vegas_state*)> state(
      gsl_monte_vegas_alloc(f.dim), gsl_monte_vegas_free);
  state->mode = GSL_VEGAS_MODE_IMPORTANCE_ONLY;
  state->alpha = alpha;
  state->iterations = static_cast<unsigned>(iterations / 2);
  grid result;
  // The second half keeps the grid of the first, and discards its estimates.
  for (int half = 0; half < 2; ++half) {
    gsl_monte_vegas_integrate(&f, lower.data(), upper.data(), f.dim, evaluation_count / iterations,
                              rng.get(), state.get(), &result.integral, &result.error);
  }
  result.bins = state->bins;
  for (std::size_t i = 0; i < f.dim; ++i) {
    for (std::size_t k = 0; k <= result.bins; ++k) {
      result.edges.push_back(lower[i] + (upper[i] - lower[i]) * state->xi[k * f.dim + i]);
    }
  }
  return result;
}

/// Runs `trials` rejection trials under the grid, optimized as far as plain C++ allows: bulk words,
/// a constant dimension, f inlined and no branch on acceptance. Returns the number accepted.
template <std::size_t D, class Function>
std::size_t run_trials(const grid& map, Function f, double bound, std::size_t trials,
                       entrodraw::engine& rng, double* points) {
  constexpr std::size_t block_size = 128;
  const auto to_uniform = [](std::uint64_t word) {
    return static_cast<double>(static_cast<std::int64_t>(word >> 11)) * 0x1p-53;
  };
  const auto bins = static_cast<double>(map.bins);
  for (std::size_t i = 0; i < D; ++i) bound /= bins;
  std::array<std::uint64_t, block_size*(D + 1)> words{};
  std::size_t accepted = 0;
  for (std::size_t done = 0; done < trials; done += block_size) {
    rng.generate_random(words);
    for (std::size_t n = 0; n < block_size; ++n) {
      std::array<double, D> x{};
      double width = 1;
      for (std::size_t i = 0; i < D; ++i) {
        const double position = to_uniform(words[n * (D + 1) + i]) * bins;
        const auto bin = static_cast<std::int64_t>(position);
        const double* edge = &map.edges[i * (map.bins + 1)] + bin;
        x[i] = edge[0] + (position - static_cast<double>(bin)) * (edge[1] - edge[0]);
        width *= edge[1] - edge[0];
      }
      std::ranges::copy(x, points + accepted * D);
      accepted += to_uniform(words[n * (D + 1) + D]) * bound < f(x.data()) * width ? 1 : 0;
    }
  }
  return accepted;
}

}  // namespace bench::multivariate_cases
