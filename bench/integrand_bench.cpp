// Weight variance and acceptance on real integrands after a million evaluations, against VEGAS.
// Arguments, if any, select the cases by name. SEED in the environment selects the training seed.
// If DEFAULTS is set, training has the default limit and tolerance instead.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include <entrodraw/multivariate.hpp>

#include "multivariate/four_lepton_channels.hpp"
#include "multivariate/integrands.hpp"
#include "multivariate/rivals.hpp"
#include "support/timing.hpp"

namespace {

using integrands::test_case;

constexpr std::size_t evaluation_count = 1'000'000;
constexpr std::size_t test_count = 500'000;
constexpr double tolerance = 1e-3;

/// Of weights from new points, relative to the reference integral.
struct weight_summary {
  double variance = entrodraw::inf;
  double acceptance = 0;  ///< Under the bound that misplaces `tolerance` of those weights.
};

weight_summary summarize_weights(std::vector<double> weights, double integral) {
  const auto count = static_cast<double>(weights.size());
  weight_summary summary{0, 0};
  for (double& weight : weights) {
    weight /= integral;
    summary.variance += (weight - 1) * (weight - 1) / count;
  }
  std::ranges::sort(weights, std::greater<>());
  double sum = 0;
  double bound = 0;
  for (std::size_t n = 0; n < weights.size() && (n == 0 || weights[n] > bound); ++n) {
    sum += weights[n];
    bound = (sum - tolerance * count) / static_cast<double>(n + 1);
  }
  summary.acceptance = 1 / bound;
  return summary;
}

/// The better of two settings. An infinite range is cut to a box that holds the mass.
weight_summary measure_vegas(const test_case& integrand) {
  constexpr double max_coordinate = 100;
  const auto d = static_cast<std::size_t>(integrand.dimension);
  const auto evaluate = [](double* x, std::size_t, void* function) {
    return (*static_cast<decltype(test_case::function)*>(function))(x);
  };
  auto function = integrand.function;
  entrodraw::engine rng(1);
  weight_summary best;
  for (const double alpha : {0.5, 1.5}) {
    const auto grid = bench::multivariate_cases::adapt_vegas_grid(
        {evaluate, d, static_cast<void*>(&function)},
        std::vector(d, std::max(integrand.lower, -max_coordinate)),
        std::vector(d, std::min(integrand.upper, max_coordinate)), alpha, 20, evaluation_count);
    std::vector<double> weights(test_count);
    std::vector<double> x(d);
    double mean = 0;
    for (double& weight : weights) {
      for (std::size_t i = 0; i < d; ++i) {
        const double* edge = &grid.edges[i * (grid.bins + 1) + rng() % grid.bins];
        x[i] = std::lerp(edge[0], edge[1], std::ldexp(static_cast<double>(rng() >> 11), -53));
      }
      weight = function(x.data()) * grid.jacobian(x.data());
      mean += weight / test_count;
    }
    // A grid that has lost part of the mass has a misleadingly small variance.
    if (!(std::abs(mean / integrand.integral - 1) < 0.2)) continue;
    const weight_summary summary = summarize_weights(std::move(weights), integrand.integral);
    if (summary.variance < best.variance) best = summary;
  }
  return best;
}

void measure_case(const test_case& integrand, const std::string& name,
                  entrodraw::options settings) {
  const auto d = static_cast<std::size_t>(integrand.dimension);
  std::vector<entrodraw::variable> variables;
  for (std::size_t i = 1; i <= d; ++i) {
    variables.push_back({fmt::format("x{}", i), integrand.lower, integrand.upper});
  }
  if (!std::getenv("DEFAULTS")) {  // NOLINT(concurrency-mt-unsafe)
    settings.max_evaluations = evaluation_count;
    settings.tolerance = tolerance;
  }
  settings.threads = 1;
  const char* seed = std::getenv("SEED");  // NOLINT(concurrency-mt-unsafe)
  settings.seed = seed ? std::stoull(seed) : 0;
  const double start = bench::get_cpu_seconds();
  const entrodraw::multivariate sampler(integrand.function, variables, settings);
  const double trained = bench::get_cpu_seconds();
  entrodraw::engine rng(1);
  std::vector<double> points(test_count * d);
  std::vector<double> weights(test_count);
  sampler.generate_weighted(points, weights, rng);
  const double draw_us = 1e6 * (bench::get_cpu_seconds() - trained) / test_count;
  const double bound = integrand.integral / sampler.report().acceptance;
  double misplaced = 0;
  for (std::size_t n = 0; n < test_count; ++n) {
    weights[n] = integrand.function(&points[n * d]) / weights[n];
    misplaced += std::max(weights[n] - bound, 0.0) / (integrand.integral * test_count);
  }
  const weight_summary ours = summarize_weights(std::move(weights), integrand.integral);
  const weight_summary vegas = measure_vegas(integrand);
  const entrodraw::integral_result integral = sampler.integral();
  fmt::print(
      "{:<21} {:>7.1f} {:>7.1f} {:>9.3g} {:>9.3g} {:>8.1f}% {:>9.1e} {:>7.1f}% {:>7.2f}% {:>8.1e} "
      "{:>5.1f}  {}, {:.1e} evaluations\n",
      name, trained - start, draw_us, ours.variance, vegas.variance,
      100 * sampler.report().acceptance, misplaced, 100 * ours.acceptance, 100 * vegas.acceptance,
      integral.error / integral.value,
      (integral.value - integrand.integral) / std::hypot(integral.error, integrand.integral_error),
      sampler.report().method, static_cast<double>(sampler.report().evaluations));
}

}  // namespace

int main(int argc, char** argv) try {
  fmt::print("{:<21} {:>7} {:>7} {:>9} {:>9} {:>9} {:>9} {:>8} {:>8} {:>8} {:>5}  {}\n", "case",
             "train s", "draw us", "variance", "VEGAS", "certified", "misplaced", "accepted",
             "VEGAS", "error", "pull", "map");
  const auto run_case = [&](const test_case& integrand, const std::string& name,
                            const entrodraw::options& settings) {
    if (argc > 1 && std::find(argv + 1, argv + argc, name) == argv + argc) return;
    try {
      measure_case(integrand, name, settings);
    } catch (const entrodraw::error& failure) {
      fmt::print("{:<21} refused: {}\n", name, failure.what());
    }
    std::fflush(stdout);
  };
  for (const test_case& integrand : integrands::test_cases) {
    entrodraw::options settings;
    run_case(integrand, integrand.name, settings);
    if (integrand.function != integrands::evaluate_four_lepton) continue;
    settings.channels = integrands::make_four_lepton_channels();
    run_case(integrand, "four_lepton_channels", settings);
  }
} catch (const std::exception& failure) {
  std::fputs(failure.what(), stderr);
  return 1;
}
