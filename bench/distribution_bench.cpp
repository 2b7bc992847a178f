// Times `distribution` against its rivals, in one run. Each line shows the time for one draw (or
// one set-up) and the sampler's u-error. The medians follow, beside their targets.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <muParser.h>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/piecewise_linear_distribution.hpp>
#include <entrodraw/entrodraw.hpp>
#ifdef ENTRODRAW_HAS_MKL
#include <mkl_service.h>
#include <mkl_vsl.h>
#endif

#include "support/compiled_cases.hpp"
#include "support/inline_engine.hpp"
#include "support/pinv.hpp"
#include "support/timing.hpp"
#include "support/univariate_cases.hpp"

namespace {

using bench::draw_uniform;
using bench::inline_engine;
using entrodraw::distribution;

constexpr std::size_t batch_size = 4000;
constexpr std::size_t bulk_size = 4096;
constexpr double default_tolerance = 1e-10;

// Indexed by measure, then by case. A time is the minimum over its repetitions.
std::map<std::string, std::map<std::string, double>> measurements;

class recording_reporter : public benchmark::ConsoleReporter {
 public:
  recording_reporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    if (runs.front().run_type != Run::RT_Iteration) return;
    const Run& best = *std::ranges::min_element(runs, {}, &Run::GetAdjustedCPUTime);
    const std::string& name = best.run_name.function_name;
    const std::size_t slash = name.find('/');
    measurements[name.substr(slash + 1)][name.substr(0, slash)] = best.GetAdjustedCPUTime();
    ConsoleReporter::ReportRuns({best});
  }
};

// Times `fill`, which computes `batch` results.
template <class Fill>
void add_benchmark(const std::string& name, double error, std::size_t batch, Fill fill) {
  const auto run = [=, fill = std::move(fill)](benchmark::State& state) mutable {
    std::vector<double> results(batch);
    while (state.KeepRunningBatch(static_cast<benchmark::IterationCount>(batch))) {
      fill(results);
      benchmark::DoNotOptimize(results.data());
      benchmark::ClobberMemory();
    }
    state.SetLabel(fmt::format("u-error {:.1e}", error));
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->MinTime(0.01)->Repetitions(5);
}

template <class Engine, class Draw>
void add_draws(const std::string& name, double error, const Draw& draw,
               std::size_t batch = batch_size) {
  add_benchmark(name, error, batch, [draw, saved = Engine()](std::vector<double>& results) mutable {
    Engine g = saved;
    const Draw local = draw;  // NOLINT(performance-*): a local stays in registers.
    for (double& x : results) x = local(g);
    saved = g;
  });
}

// Times `evaluate(arguments, results, count)`. The arguments are too many for a branch predictor.
template <class Evaluate>
void add_array_call(const std::string& name, double error, const distribution<>& source,
                    const Evaluate& evaluate) {
  constexpr std::size_t block_count = 8;
  auto arguments = std::make_shared<std::vector<double>>(block_count * bulk_size);
  entrodraw::engine g(1);
  source.generate_random(*arguments, g);
  add_benchmark(name, error, bulk_size, [=, block = std::size_t{0}](auto& results) mutable {
    evaluate(&(*arguments)[block++ % block_count * bulk_size], results.data(), results.size());
  });
}

void add_entrodraw(const univariate_case& c, const distribution<>& d) {
  const double error = u_error(c, [&](double u) { return d.quantile(u); }, d);
  add_draws<inline_engine>(c.name + "/ours", error, d);
  add_benchmark(
      c.name + "/ours bulk", error, bulk_size,
      [d, g = entrodraw::engine(1)](auto& results) mutable { d.generate_random(results, g); });
  if (c.group == "hard") return;
  add_array_call(c.name + "/ours array quantile", error, distribution<>(),
                 [d](auto... arguments) { d.quantile(arguments...); });
  add_array_call(c.name + "/ours array cdf", error, d,
                 [d](auto... arguments) { d.cdf(arguments...); });
  add_array_call(c.name + "/ours array pdf", error, d,
                 [d](auto... arguments) { d.pdf(arguments...); });
  add_draws<std::mt19937_64>(c.name + "/ours mt19937_64", error, d);
  add_benchmark(c.name + "/ours set-up", error, 1,
                [c](auto& results) { results[0] = distribution<>(c.formula, c.range).mean(); });
  measurements["our evaluations"][c.name] = static_cast<double>(d.report().evaluations);
  measurements["our kB"][c.name] = static_cast<double>(d.report().bytes) / 1000;
}

template <class Function>
void add_pinv(const univariate_case& c, const distribution<>& d, Function f) {
  const bench::pinv rival(f, c.range, c.centre);
  if (!rival) {
    fmt::print("PINV fails on {}\n", c.name);
    return;
  }
  const double error = u_error(c, [&](double u) { return rival.quantile(u); }, d);
  const auto draw = [rival](auto& g) { return rival.quantile(draw_uniform(g)); };
  add_draws<inline_engine>(c.name + "/PINV", error, draw);
  add_draws<std::mt19937_64>(c.name + "/PINV mt19937_64", error, draw);
  add_benchmark(c.name + "/PINV set-up, compiled f", error, 1, [c, f](auto& results) {
    results[0] = bench::pinv(f, c.range, c.centre).quantile(0.5);
  });
  add_benchmark(c.name + "/PINV set-up, formula", error, 1, [c](auto& results) {
    double x = 0;
    mu::Parser parser;
    parser.DefineVar("x", &x);
    parser.SetExpr(c.formula);
    const auto formula = [&](double point) {
      x = point;
      const double value = parser.Eval();
      return std::isnan(value) ? 0 : value;
    };
    results[0] = static_cast<double>(bench::pinv(formula, c.range, c.centre).evaluations());
  });
  measurements["PINV evaluations"][c.name] = static_cast<double>(rival.evaluations());
}

// Each draw has a new cut, whose ends are draws themselves. PINV's error is not scaled to the cut.
template <class Function>
void add_cuts(const univariate_case& c, const distribution<>& d, Function f) {
  const bench::pinv rival(f, c.range, c.centre, /*with_cdf=*/true);
  if (!rival) return;
  inline_engine source;
  std::vector<entrodraw::domain> tails(batch_size);
  std::vector<entrodraw::domain> windows(batch_size);
  for (std::size_t i = 0; i < batch_size; ++i) {
    tails[i] = {d(source), entrodraw::inf};
    const double other = d(source);
    windows[i] = {std::min(tails[i].lower, other), std::max(tails[i].lower, other)};
  }
  const auto add_job = [&](const char* measure, const auto& cuts, const auto& draw) {
    add_benchmark(c.name + measure, default_tolerance, batch_size,
                  [=, g = inline_engine()](std::vector<double>& results) mutable {
                    for (std::size_t i = 0; i < results.size(); ++i) results[i] = draw(g, cuts[i]);
                  });
  };
  const auto draw_with_pinv = [rival](inline_engine& g, entrodraw::domain cut) {
    const double lower = rival.cdf(cut.lower);
    const double upper = cut.upper == entrodraw::inf ? 1 : rival.cdf(cut.upper);
    return rival.quantile(lower + (upper - lower) * draw_uniform(g));
  };
  add_job("/ours above a cut", tails, d);
  add_job("/PINV above a cut", tails, draw_with_pinv);
  add_job("/ours within a cut", windows, d);
  add_job("/PINV within a cut", windows, draw_with_pinv);
}

template <class Function>
void add_piecewise(const univariate_case& c, const distribution<>& d, Function f) {
  constexpr std::size_t intervals = 1000;
  constexpr double omitted_tail = 1e-6;
  const entrodraw::domain range{d.quantile(omitted_tail), d.quantile(1 - omitted_tail)};
  const boost::random::piecewise_linear_distribution<> rival(intervals, range.lower, range.upper,
                                                             f);
  const distribution<> equivalent(
      entrodraw::table(rival.intervals(), rival.densities(), entrodraw::interpolation::linear));
  const double error = u_error(c, [&](double u) { return equivalent.quantile(u); }, d);
  add_draws<inline_engine>(c.name + "/Boost piecewise linear", error,
                           [rival](auto& g) { return rival(g); });
}

template <class Function>
void add_rejection(const univariate_case& c, const distribution<>& d, Function f) {
  const auto [lower, upper] = c.range;
  constexpr int probe_count = 10'000;
  constexpr double max_mean_trials = 1e6;
  double f_max = std::max(f(lower), f(upper));
  for (int i = 0; i < probe_count; ++i)
    f_max = std::max(f_max, f(d.quantile((i + 0.5) / probe_count)));
  const double mean_trials = f_max * (upper - lower) / c.integral;
  if (!(mean_trials < max_mean_trials)) return;
  const auto draw = [f, f_max, range = c.range](auto& g) {
    while (true) {
      const double x = range.lower + (range.upper - range.lower) * draw_uniform(g);
      if (draw_uniform(g) * f_max < f(x)) return x;
    }
  };
  const std::size_t batch = mean_trials < 100 ? batch_size : 50;  // Shorter, if draws are slow.
  add_draws<inline_engine>(c.name + "/rejection", /*error=*/0, draw, batch);
}

// Each draw uses a different table from the previous one, as in a simulation. A job visits each
// cache line of the tables many times, since a shorter one would time only their first misses.
void time_interleaved() {
  constexpr int count = 200;
  constexpr int pass_count = 10'000;
  std::vector<distribution<>> ours;
  std::vector<bench::pinv> rivals;
  for (int k = 0; k < count; ++k) {
    const double power = 1 + 0.05 * k;
    ours.emplace_back(fmt::format("x^{}*exp(-x)", power), entrodraw::domain{0, entrodraw::inf});
    rivals.emplace_back([=](double x) { return std::pow(x, power) * std::exp(-x); },
                        entrodraw::domain{0, entrodraw::inf}, power);
  }
  std::vector<double> results(count);
  inline_engine saved;
  const auto make_job = [&](auto draw) {
    return bench::repeat_call(pass_count, [&, draw] {
      inline_engine g = saved;
      for (std::size_t k = 0; k < count; ++k) results[k] = draw(k, g);
      saved = g;
      return results.data();
    });
  };
  const auto seconds = bench::measure_seconds(
      {make_job([&](std::size_t k, auto& g) { return ours[k](g); }),
       make_job([&](std::size_t k, auto& g) { return rivals[k].quantile(draw_uniform(g)); })});
  bench::print_at_least("200 distributions in turn: times PINV", seconds[1] / seconds[0], 2);
}

#ifdef ENTRODRAW_HAS_MKL
// Inversion is the fastest of MKL's three methods for doubles.
void time_mkl_normal() {
  constexpr std::size_t call_count = 100;
  mkl_set_threading_layer(MKL_THREADING_SEQUENTIAL);
  VSLStreamStatePtr stream = nullptr;
  vslNewStream(&stream, VSL_BRNG_SFMT19937, 1);
  const distribution<> normal("exp(-x^2/2)", {-entrodraw::inf, entrodraw::inf});
  entrodraw::engine g(1);
  std::vector<double> draws(bulk_size);
  const auto fill_ours = [&] { return normal.generate_random(draws, g), draws.data(); };
  const auto fill_rival = [&] {
    return vdRngGaussian(VSL_RNG_METHOD_GAUSSIAN_ICDF, stream, bulk_size, draws.data(), 0, 1);
  };
  const auto seconds = bench::measure_seconds(
      {bench::repeat_call(call_count, fill_ours), bench::repeat_call(call_count, fill_rival)},
      /*round_count=*/500);
  vslDeleteStream(&stream);
  bench::print_at_least("Bulk normal: times MKL", seconds[1] / seconds[0], 2);
}
#endif

void time_large_table() {
  constexpr std::size_t row_count = 1'000'000;
  inline_engine source;
  std::vector<double> x(row_count);
  std::vector<double> y(row_count);
  for (std::size_t i = 0; i < row_count; ++i) {
    x[i] = static_cast<double>(i);
    y[i] = 0.1 + draw_uniform(source);
  }
  const entrodraw::table points(x, y, entrodraw::interpolation::linear);
  distribution<> ours;
  boost::random::piecewise_linear_distribution<> rival;
  entrodraw::engine g(1);
  std::vector<double> draws(2 * row_count);  // Enough for both caches to reach a steady state.
  const auto seconds = bench::measure_seconds(
      {[&] { ours = distribution<>(points); }, [&] { rival = {x.begin(), x.end(), y.begin()}; },
       [&] { ours.generate_random(draws, g); },
       [&] { std::ranges::generate(draws, [&] { return rival(g); }); }},
      3);
  bench::print_at_most("A million rows: set-up over Boost's", seconds[0] / seconds[1], 2);
  bench::print_at_least("A million rows, bulk: times Boost's", seconds[3] / seconds[2], 5);
  bench::print_at_most("A million rows: MB", static_cast<double>(ours.report().bytes) / 1e6, 40);
}

void time_parallel_fill() {
  const distribution<> normal("exp(-x^2/2)", {-entrodraw::inf, entrodraw::inf});
  std::vector<double> draws(100'000'000);
  entrodraw::engine g(1);
  const auto measure_wall_seconds = [&](unsigned thread_count) {
    double min_seconds = entrodraw::inf;
    for (int round = 0; round < 3; ++round) {
      const auto start = std::chrono::steady_clock::now();
      normal.generate_parallel(draws, g, thread_count);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      min_seconds = std::min(min_seconds, elapsed.count());
    }
    return min_seconds;
  };
  const unsigned core_count = std::thread::hardware_concurrency();
  bench::print_at_least(fmt::format("1e8 doubles on {} threads: times one thread", core_count),
                        measure_wall_seconds(1) / measure_wall_seconds(core_count),
                        0.8 * core_count);
}

// One ratio for each case that has both measures, or a single NaN if there is none.
std::vector<double> get_ratios(const std::string& numerator, const std::string& denominator) {
  std::vector<double> result;
  for (const auto& [name, value] : measurements[numerator]) {
    if (measurements[denominator].contains(name))
      result.push_back(value / measurements[denominator][name]);
  }
  return result.empty() ? std::vector{std::nan("")} : result;
}

std::vector<double> get_values(const std::string& measure) {
  std::vector<double> result;
  for (const auto& [name, value] : measurements[measure]) result.push_back(value);
  return result.empty() ? std::vector{std::nan("")} : result;
}

void print_summary() {
  using bench::median, bench::print_at_least, bench::print_at_most;
  fmt::print("\nMedians (times in ns)\n");
  for (const auto& [measure, cases] : measurements)
    fmt::print("{:<60} {:>9.3g}\n", measure, median(get_values(measure)));
  fmt::print("\n");
  print_at_least("One draw, inline engine: times PINV", median(get_ratios("PINV", "ours")), 5);
  print_at_least("One normal draw: times Boost's ziggurat",
                 median(get_ratios("Boost ziggurat", "ours")), 1);
  print_at_least("One draw, std::mt19937_64: times PINV",
                 median(get_ratios("PINV mt19937_64", "ours mt19937_64")), 2);
  print_at_least("Bulk: times PINV", median(get_ratios("PINV", "ours bulk")), 10);
  print_at_most("Array quantile over a bulk draw",
                median(get_ratios("ours array quantile", "ours bulk")), 1.3);
  print_at_most("Array cdf over a bulk draw", median(get_ratios("ours array cdf", "ours bulk")), 5);
  print_at_most("Array pdf over a bulk draw", median(get_ratios("ours array pdf", "ours bulk")), 5);
  print_at_least("Minimum over bounded f: times flat rejection",
                 std::ranges::min(get_ratios("rejection", "ours")), 5);
  print_at_least("Above a new cut: times PINV's CDF and quantile",
                 median(get_ratios("PINV above a cut", "ours above a cut")), 4);
  print_at_least("Within a new cut: times PINV's two CDFs and quantile",
                 median(get_ratios("PINV within a cut", "ours within a cut")), 4);
  const std::vector<double> setup_speed_ups = get_ratios("PINV set-up, formula", "ours set-up");
  print_at_least("Set-up: times PINV on the same formula", median(setup_speed_ups), 2);
  print_at_least("  the minimum", std::ranges::min(setup_speed_ups), 0.5);
  print_at_least("Set-up from a formula: times PINV on compiled f",
                 median(get_ratios("PINV set-up, compiled f", "ours set-up")), 1);
  print_at_least("PINV's evaluations over ours",
                 median(get_ratios("PINV evaluations", "our evaluations")), 5);
  print_at_most("Table, kB", median(get_values("our kB")), 256);
  print_at_most("Slowest case over the median, one draw",
                std::ranges::max(get_values("ours")) / median(get_values("ours")), 2);
  print_at_most("Slowest case over the median, bulk",
                std::ranges::max(get_values("ours bulk")) / median(get_values("ours bulk")), 2);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<char*> arguments(argv, argv + argc);
  std::string interleave = "--benchmark_enable_random_interleaving=true";
  arguments.insert(arguments.begin() + 1, interleave.data());
  int count = argc + 1;
  benchmark::Initialize(&count, arguments.data());

  for (const univariate_case& c : univariate_cases()) {
    const distribution<> d(c.formula, c.range);
    add_entrodraw(c, d);
    bench::for_each_compiled_case([&](std::string_view name, auto f) {
      if (name != c.name) return;
      add_pinv(c, d, +f);
      add_cuts(c, d, +f);
      add_piecewise(c, d, +f);
      add_rejection(c, d, f);
    });
  }
  add_draws<inline_engine>("normal/Boost ziggurat", 0,
                           [](auto& g) { return boost::random::normal_distribution<>()(g); });
  add_benchmark("floor/engine and store", 0, bulk_size,
                [g = entrodraw::engine(1)](std::vector<double>& results) mutable {
                  g.generate_random(reinterpret_cast<std::uint64_t*>(results.data()),
                                    results.size());
                });

  recording_reporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  print_summary();
#ifdef ENTRODRAW_HAS_MKL
  time_mkl_normal();
#endif
  time_interleaved();
  time_large_table();
  time_parallel_fill();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
