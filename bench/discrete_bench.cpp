// Times integer draws against their rivals, with new parameters for each draw. An argument names a
// CSV file of an energy and 29 subshell cross-sections on each row, in place of a synthetic atom.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/discrete_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include <entrodraw/csv.hpp>
#include <entrodraw/discrete_family.hpp>

#include "support/inline_engine.hpp"
#include "support/timing.hpp"

namespace {

using bench::draw_uniform;
using bench::inline_engine;
using entrodraw::discrete_family;
using entrodraw::inf;
using numbers = std::vector<double>;

constexpr std::size_t draw_count = 1 << 18;

numbers draw_log_uniform(double lower, double upper, unsigned seed) {
  std::mt19937_64 rng(seed);
  numbers values(draw_count);
  for (double& value : values) value = lower * std::pow(upper / lower, draw_uniform(rng));
  return values;
}

/// A job that calls draw(engine, index) for each index.
template <class Draw>
std::function<void()> make_job(Draw draw) {
  return [draw, state = inline_engine()]() mutable {
    inline_engine rng = state;
    for (std::size_t i = 0; i < draw_count; ++i) benchmark::DoNotOptimize(draw(rng, i));
    state = rng;
  };
}

numbers measure_nanoseconds(const std::vector<std::function<void()>>& jobs, int round_count = 9) {
  numbers times = bench::measure_seconds(jobs, round_count);
  for (double& time : times) time *= 1e9 / draw_count;
  return times;
}

/// Sequential inversion for a small mean, and otherwise Hormann's transformed rejection (PTRS)
/// with a table of ln k!.
std::int64_t draw_poisson_hybrid(inline_engine& rng, double mean, const numbers& log_factorials) {
  constexpr double min_rejection_mean = 20;
  if (mean < min_rejection_mean) {
    double u = draw_uniform(rng);
    if (u < 1 - mean) return 0;
    std::int64_t k = 0;
    for (double mass = std::exp(-mean); u > mass && k < 200;
         mass *= mean / static_cast<double>(++k))
      u -= mass;
    return k;
  }
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const double a = -0.059 + 0.02483 * b;
  for (;;) {
    const double u = draw_uniform(rng) - 0.5;
    const double v = draw_uniform(rng);
    const double distance = 0.5 - std::abs(u);
    const double x = (2 * a / distance + b) * u + mean + 0.43;
    if (distance >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<std::int64_t>(x);
    if (x < 0 || x >= 4096 || (distance < 0.013 && v > distance)) continue;
    const auto k = static_cast<std::int64_t>(x);
    if (std::log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (distance * distance) + b)) <=
        static_cast<double>(k) * std::log(mean) - mean - log_factorials[k]) {
      return k;
    }
  }
}

void time_poisson() {
  const double start = bench::get_cpu_seconds();
  const discrete_family poisson("m^n/gamma(n+1)", {0, inf}, {{"m", 0.01, 1000}});
  const double seconds = bench::get_cpu_seconds() - start;
  const numbers means = draw_log_uniform(0.01, 1000, 1);
  numbers log_factorials{0};
  for (int k = 1; k < 4096; ++k) log_factorials.push_back(log_factorials.back() + std::log(k));
  const double* m = means.data();
  const numbers ns = measure_nanoseconds({
      make_job([&](auto& g, std::size_t i) { return poisson(g, m[i]); }),
      make_job([&](auto& g, std::size_t i) { return std::poisson_distribution<>(m[i])(g); }),
      make_job(
          [&](auto& g, std::size_t i) { return boost::random::poisson_distribution<>(m[i])(g); }),
      make_job(
          [&](auto& g, std::size_t i) { return draw_poisson_hybrid(g, m[i], log_factorials); }),
  });
  fmt::print("Poisson, ns: entrodraw {:.1f}, std {:.1f}, Boost {:.1f}, hybrid {:.1f}\n", ns[0],
             ns[1], ns[2], ns[3]);
  bench::print_at_least("Poisson: speed-up over std::", ns[1] / ns[0], 3);
  bench::print_at_least("Poisson: speed-up over the fastest rival",
                        std::min({ns[1], ns[2], ns[3]}) / ns[0], 2);
  bench::print_at_most("Poisson: training, s", seconds, 1);
  bench::print_at_most("Poisson: MB", 1e-6 * static_cast<double>(poisson.report().bytes), 2);
}

/// Each subshell opens at an edge, and then falls as a power of the energy.
void make_synthetic_atom(numbers& energies, std::vector<numbers>& weights) {
  constexpr int point_count = 8144;
  for (int i = 0; i < point_count; ++i) {
    const double fraction = static_cast<double>(i) / (point_count - 1);
    const double energy = 6 * std::pow(1e11 / 6, fraction * fraction * fraction);
    energies.push_back(energy);
    numbers& row = weights.emplace_back();
    for (int k = 0; k < 29; ++k) {
      const double edge = 1.2e5 * std::pow(0.7, k);
      row.push_back(energy < edge ? 0 : std::pow(edge / energy, 1.5 + 0.2 * (k % 3)) / edge);
    }
  }
}

void time_subshells(const char* path) {
  numbers energies;
  std::vector<numbers> weights;
  if (path == nullptr) {
    make_synthetic_atom(energies, weights);
  } else {
    const entrodraw::csv_table file = entrodraw::read_csv(path);
    energies = file.columns[0];
    weights.resize(energies.size());
    for (std::size_t k = 1; k < file.columns.size(); ++k) {
      for (std::size_t i = 0; i < energies.size(); ++i) weights[i].push_back(file.columns[k][i]);
    }
  }
  const std::size_t count = weights[0].size();
  numbers flat;
  numbers totals;
  for (const numbers& row : weights) {
    flat.insert(flat.end(), row.begin(), row.end());
    totals.push_back(std::accumulate(row.begin(), row.end(), 0.0));
  }
  const auto scan = [&](inline_engine& rng, double energy) {
    const std::size_t i =
        std::upper_bound(energies.begin(), energies.end(), energy) - energies.begin() - 1;
    const double t = (energy - energies[i]) / (energies[i + 1] - energies[i]);
    double rest = draw_uniform(rng) * (totals[i] + t * (totals[i + 1] - totals[i]));
    const double* row = &flat[i * count];
    std::size_t k = 0;
    while (k + 1 < count && (rest -= row[k] + t * (row[k + count] - row[k])) >= 0) ++k;
    return k;
  };
  const discrete_family linear(energies, weights, entrodraw::interpolation::linear, "E");
  const discrete_family log_log(energies, weights, entrodraw::interpolation::log_log, "E");
  for (const auto& [lower, upper] : {std::array{10.0, 1e11}, std::array{1e3, 1e7}}) {
    const numbers values = draw_log_uniform(lower, upper, 2);
    const double* e = values.data();
    const numbers ns = measure_nanoseconds({
        make_job([&](auto& g, std::size_t i) { return linear(g, e[i]); }),
        make_job([&](auto& g, std::size_t i) { return log_log(g, e[i]); }),
        make_job([&](auto& g, std::size_t i) { return scan(g, e[i]); }),
    });
    fmt::print(
        "Subshells in [{:g}, {:g}] eV, ns: linear {:.1f}, log-log {:.1f}, linear scan {:.1f}\n",
        lower, upper, ns[0], ns[1], ns[2]);
    bench::print_at_least("Subshells: speed-up over a linear scan", ns[2] / ns[0], 2);
  }
  bench::print_at_most(
      "Subshells: size over that of the weights",
      static_cast<double>(linear.report().bytes) / (8.0 * static_cast<double>(flat.size())), 2);
}

void time_binomial(int max_trials) {
  const double start = bench::get_cpu_seconds();
  const discrete_family binomial("p^n*(1-p)^(N-n)/(gamma(n+1)*gamma(N-n+1))", {0, "N"},
                                 {entrodraw::integer("N", 1, max_trials), {"p", 0, 1}});
  const double seconds = bench::get_cpu_seconds() - start;
  const numbers trials = draw_log_uniform(1, max_trials + 1, 3);
  const numbers p = draw_log_uniform(0.01, 1, 4);
  const auto get_count = [&](std::size_t i) { return static_cast<int>(trials[i]); };
  const numbers ns = measure_nanoseconds({
      make_job([&](auto& g, std::size_t i) { return binomial(g, get_count(i), p[i]); }),
      make_job([&](auto& g, std::size_t i) {
        return std::binomial_distribution<>(get_count(i), p[i])(g);
      }),
      make_job([&](auto& g, std::size_t i) {
        return boost::random::binomial_distribution<>(get_count(i), p[i])(g);
      }),
  });
  fmt::print(
      "Binomial, N <= {}, ns: entrodraw {:.1f}, std {:.1f}, Boost {:.1f}; {:.2f} s, {:.1f} MB\n",
      max_trials, ns[0], ns[1], ns[2], seconds,
      1e-6 * static_cast<double>(binomial.report().bytes));
}

void time_fixed_distributions() {
  const entrodraw::discrete poisson("30^n/gamma(n+1)", {0, inf});
  const entrodraw::discrete zipf("n^-2", {1, inf});
  const numbers weights(draw_log_uniform(1e-3, 1, 5));
  const entrodraw::discrete table(numbers(weights.begin(), weights.begin() + 1000));
  const boost::random::poisson_distribution<> boost_poisson(30);
  const boost::random::discrete_distribution<> boost_table(weights.begin(), weights.begin() + 1000);
  const numbers ns = measure_nanoseconds({
      make_job([&](auto& g, std::size_t) { return poisson(g); }),
      make_job([&](auto& g, std::size_t) { return boost_poisson(g); }),
      make_job([&](auto& g, std::size_t) { return table(g); }),
      make_job([&](auto& g, std::size_t) { return boost_table(g); }),
      make_job([&](auto& g, std::size_t) { return zipf(g); }),
  });
  fmt::print(
      "Fixed, ns: Poisson(30) {:.1f}, Boost {:.1f}; 1000 weights {:.1f}, Boost {:.1f}; n^-2 "
      "{:.1f}\n",
      ns[0], ns[1], ns[2], ns[3], ns[4]);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(*-exception-escape)
  time_poisson();
  time_subshells(argc > 1 ? argv[1] : nullptr);
  time_fixed_distributions();
  time_binomial(100);
  time_binomial(10'000);
}
