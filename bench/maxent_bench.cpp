// The maximum-entropy solvers against Boost, SciPy and scikit-learn, on one core.
//
// Usage: maxent_bench [PYTHON [DATA_DIRECTORY]], where PYTHON has SciPy and scikit-learn and the
// directory holds ewt/train.events.gz.

#include <sys/resource.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include <boost/random/discrete_distribution.hpp>

#include <entrodraw/engine.hpp>
#include <entrodraw/maxent.hpp>

#include "support/timing.hpp"

namespace {

namespace maxent = entrodraw::maxent;

/// Runs the rivals' script, and returns the minimum time of the solvers within `max_error`.
double time_rivals(const std::string& python, const std::string& job, double max_error) {
  setenv("RIVAL_PYTHON", python.c_str(), 1);
  setenv("RIVAL_SCRIPT", ENTRODRAW_TEST_DATA "/../../bench/maxent_rivals.py", 1);
  std::fflush(stdout);
  // NOLINTNEXTLINE(bugprone-command-processor)
  std::FILE* output = popen((R"("$RIVAL_PYTHON" "$RIVAL_SCRIPT" )" + job).c_str(), "r");
  if (output == nullptr) throw entrodraw::error("cannot start " + python);
  double min_seconds = entrodraw::inf;
  char name[32];
  for (double seconds = 0, error = 0;
       // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the count is checked.
       std::fscanf(output, "%31s %lf %lf", name, &seconds, &error) == 3;) {
    fmt::print("  {:<12} {:7.3f} s, error {:.1e}\n", name, seconds, error);
    if (error <= max_error) min_seconds = std::min(min_seconds, seconds);
  }
  if (pclose(output) != 0 || std::isinf(min_seconds)) {
    throw entrodraw::error("no rival finished; pass a PYTHON that has SciPy and scikit-learn");
  }
  return min_seconds;
}

void time_tagging(const std::string& python, const std::string& path) {
  constexpr double optimum = 26228.938;
  constexpr double tolerance = 1e-4;  // Of the objective, relative to `optimum`.
  const maxent::events data = maxent::read_events(path);
  double objective = 0;
  const double seconds = bench::measure_seconds(
      {[&] { objective = maxent::train(data).report().objective; }}, /*round_count=*/5)[0];
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("Tagging\n  {:<12} {:7.3f} s\n", "entrodraw", seconds);
  setenv("RIVAL_EVENTS", path.c_str(), 1);
  const double rival =
      time_rivals(python, fmt::format(R"(tagging "$RIVAL_EVENTS" {})", optimum), tolerance);
  bench::print_at_most("Tagging: relative distance from the optimum",
                       std::abs(objective / optimum - 1), tolerance);
  bench::print_at_most("Tagging: peak MB, with loading",
                       static_cast<double>(usage.ru_maxrss) * 1024e-6, 200);
  bench::print_at_least("Tagging: times as fast as scikit-learn's fastest", rival / seconds, 5);
}

void time_moments(const std::string& python, const std::string& kind, double target) {
  constexpr std::size_t states = 1'000'000;
  constexpr int moment_count = 20;
  const auto tabulate = [](auto function) {
    std::vector<double> values(states);
    for (std::size_t i = 0; i < states; ++i)
      values[i] = function((static_cast<double>(i) + 0.5) / states);
    return values;
  };
  const auto weighted_mean = [](const std::vector<double>& values,
                                const std::vector<double>& weights) {
    long double sum = 0;
    long double total = 0;
    for (std::size_t i = 0; i < states; ++i) {
      sum += weights[i] * values[i];
      total += weights[i];
    }
    return static_cast<double>(sum / total);
  };
  const std::vector<double> shape = tabulate([](double x) {
    return std::exp(-std::pow(x - 0.3, 2) / 0.005) + 0.5 * std::exp(-std::pow(x - 0.7, 2) / 0.02) +
           0.02;
  });
  maxent::problem problem(states);
  for (int j = 1; j <= moment_count; ++j) {
    const std::vector<double> values = tabulate([&](double x) {
      return kind == "cosines" ? std::cos(std::numbers::pi * j * x) : std::pow(x, j);
    });
    problem.expect(values, weighted_mean(values, shape));
  }
  const double seconds =
      bench::measure_seconds({[&] { maxent::solve(problem); }}, /*round_count=*/3)[0];
  const maxent::solution solution = maxent::solve(problem);
  double residual = 0;
  for (const maxent::constraint& constraint : problem.constraints()) {
    residual = std::max(
        residual, std::abs(weighted_mean(constraint.values.values(), solution.probabilities()) -
                           constraint.average.lower));
  }
  fmt::print("A million states, 20 {}\n  {:<12} {:7.3f} s\n", kind, "entrodraw", seconds);
  // SciPy's time counts even if it stops before reaching the residual.
  const double rival = time_rivals(python, kind, entrodraw::inf);
  bench::print_at_most(kind + ": largest residual", residual, 1e-10);
  bench::print_at_least(kind + ": times as fast as trust-exact", rival / seconds, target);
}

template <class Engine>
void time_draws(const std::string& engine_name, Engine rng) {
  constexpr std::size_t count = std::size_t{1} << 21U;
  std::vector<double> weights(1000);
  for (double& weight : weights) weight = std::exponential_distribution<>()(rng);
  const maxent::discrete_distribution ours(weights);
  const boost::random::discrete_distribution<> boost_sampler(weights);
  const auto seconds =
      bench::measure_seconds({bench::repeat_call(count, [&] { return ours(rng); }),
                              bench::repeat_call(count, [&] { return boost_sampler(rng); })});
  fmt::print("One draw of 1000 states, {}: {:.2f} ns; Boost {:.2f} ns\n", engine_name,
             1e9 * seconds[0] / count, 1e9 * seconds[1] / count);
  bench::print_at_least("Draw, " + engine_name + ": times as fast as Boost",
                        seconds[1] / seconds[0], 2);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string python = argc > 1 ? argv[1] : "python3";
  const std::string events =
      std::string(argc > 2 ? argv[2] : ENTRODRAW_DATA_DIR) + "/ewt/train.events.gz";
  time_draws("entrodraw::engine", entrodraw::engine(1));
  time_draws("std::mt19937_64", std::mt19937_64(1));
  // This precedes the larger problems, since peak memory never decreases.
  if (std::filesystem::exists(events)) {
    time_tagging(python, events);
  } else {
    fmt::print("Skipping the tagging benchmark: {} does not exist\n", events);
  }
  time_moments(python, "cosines", 2);
  time_moments(python, "monomials", 10);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
