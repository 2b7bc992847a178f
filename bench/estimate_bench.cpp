// Accuracy and speed of estimates from samples, and of the networks.
// Usage: estimate_bench [directory of real data sets] [first seed]

#include <cmath>
#include <cstdlib>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include <entrodraw/entrodraw.hpp>

#include "support/estimate_cases.hpp"
#include "support/timing.hpp"

namespace {

using namespace entrodraw;
using estimate_cases::test_density;

constexpr std::size_t fold_count = 10;

double compute_mean_divergence(const test_density& truth, std::size_t size, std::uint64_t seed) {
  constexpr int sample_count = 20;
  double sum = 0;
  for (int i = 0; i < sample_count; ++i) {
    const distribution<> fit = estimate(truth.sample(size, seed * 1'000'003 + size + i));
    sum += estimate_cases::compute_kl_divergence(truth, [&](double x) { return fit.pdf(x); });
  }
  return sum / sample_count;
}

void run_synthetic_cases(std::uint64_t seed) {
  struct test_case {
    test_density truth;
    std::size_t size;
    double best_rival;
  };
  using estimate_cases::marron_wand;
  const std::vector<test_case> cases{
      {estimate_cases::bimodal(), 50, 63}, {estimate_cases::triangular(), 200, 21},
      {marron_wand(2), 1000, 4.6},         {marron_wand(2), 10'000, 0.85},
      {marron_wand(3), 1000, 8.3},         {marron_wand(3), 10'000, 1.6},
      {marron_wand(6), 1000, 2.2},         {marron_wand(6), 10'000, 0.2},
      {marron_wand(10), 1000, 11},         {marron_wand(10), 10'000, 2.1}};
  fmt::print("KL divergence times 1000, the mean of 20 samples\n");
  double log_sum = 0;
  for (const auto& [truth, size, best_rival] : cases) {
    const double divergence = compute_mean_divergence(truth, size, seed);
    log_sum += std::log(divergence);
    fmt::print("  {:<16} n = {:<6} {:>6.3g}   best rival {}\n", truth.name, size, 1000 * divergence,
               best_rival);
  }
  bench::print_at_most("Geometric mean KL divergence",
                       std::exp(log_sum / static_cast<double>(cases.size())), 0.0038);
  for (const test_density& truth : estimate_cases::list_other_densities()) {
    fmt::print("  {:<16} n = 1000   {:>6.3g}\n", truth.name,
               1000 * compute_mean_divergence(truth, 1000, seed));
  }
}

struct data_set {
  std::string file;
  std::vector<std::string> columns;
  bool is_conditional;  ///< The first column is then the condition.
  domain bounds;
  double best_rival;
};

/// The sum of ln p over the rows of one fold, from a fit to the others.
double sum_held_out_log_likelihood(const data_set& data, const csv_table& table, std::size_t fold) {
  std::vector<column> training;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    column& c = training.emplace_back(table.names[j], std::vector<double>(), data.bounds);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (row % fold_count != fold) c.values.push_back(table.columns[j][row]);
    }
  }
  std::function<double(const double*)> pdf;
  if (data.is_conditional) {
    const auto [min, max] = std::ranges::minmax(table.columns[0]);
    training[0].range = {min, max};
    pdf = [fit = estimate_conditional({training[1]}, {training[0]})](const double* p) {
      return fit.pdf(p + 1, p);
    };
  } else if (training.size() > 1) {
    pdf = [fit = estimate_joint(training)](const double* p) { return fit.pdf(p); };
  } else {
    pdf = [fit = estimate(training[0].values, data.bounds)](const double* p) {
      return fit.pdf(*p);
    };
  }
  double sum = 0;
  for (std::size_t row = fold; row < table.rows(); row += fold_count) {
    std::vector<double> point;
    point.reserve(table.columns.size());
    for (const std::vector<double>& values : table.columns) point.push_back(values[row]);
    sum += std::log(pdf(point.data()));
  }
  return sum;
}

void run_real_data(const std::string& directory) {
  const domain unbounded{-inf, inf};
  const std::vector<data_set> data_sets{{"faithful", {"eruptions"}, false, unbounded, -1.003},
                                        {"faithful", {"waiting"}, false, unbounded, -3.821},
                                        {"faithful", {}, false, unbounded, -4.197},
                                        {"galaxies", {}, false, unbounded, -2.509},
                                        {"sunspots", {"sunspots"}, false, {0, inf}, -4.918},
                                        {"cms_z_dimuon_mass", {}, false, {60, 120}, -3.123},
                                        {"penguins", {}, false, unbounded, -15.248},
                                        {"mcycle", {"times", "accel"}, true, unbounded, -4.372},
                                        {"engel", {"income", "foodexp"}, true, unbounded, -5.940}};
  fmt::print("Held-out mean log-likelihood, minus the best rival's\n");
  int better_count = 0;
  for (const data_set& data : data_sets) {
    csv_options settings;
    settings.columns = data.columns;
    const csv_table table = read_csv(directory + "/" + data.file + ".csv", settings);
    double mean = 0;
    for (std::size_t fold = 0; fold < fold_count; ++fold) {
      mean += sum_held_out_log_likelihood(data, table, fold) / static_cast<double>(table.rows());
    }
    better_count += mean > data.best_rival ? 1 : 0;
    bench::print_at_least(fmt::format("  {} {} ({:.3f})", data.file,
                                      data.columns.empty() ? "" : data.columns.back(), mean),
                          mean - data.best_rival, -0.02);
  }
  bench::print_at_least("Data sets where it is better, of 9", better_count, 5);
}

double time_job(const std::function<void()>& job) {
  return bench::measure_seconds({job}, /*round_count=*/2).front();
}

void time_fits() {
  std::vector<test_density> shapes = estimate_cases::list_other_densities();
  for (const int number : {3, 10}) shapes.push_back(estimate_cases::marron_wand(number));
  for (const auto& [size, target] : {std::pair{10'000, 0.1}, {1'000'000, 1.0}}) {
    double slowest = 0;
    for (const test_density& truth : shapes) {
      const std::vector<double> values = truth.sample(size, 1);
      slowest = std::max(slowest, time_job([&] { benchmark::DoNotOptimize(estimate(values)); }));
    }
    bench::print_at_most(fmt::format("Seconds for {} points, the slowest of 9 shapes", size),
                         slowest, target);
    const column x("x", estimate_cases::bimodal().sample(size, 1));
    column y("y", estimate_cases::marron_wand(1).sample(size, 2));
    for (std::size_t i = 0; i < y.values.size(); ++i) y.values[i] += x.values[i] * x.values[i];
    bench::print_at_most("  two variables",
                         time_job([&] { benchmark::DoNotOptimize(estimate_joint({x, y})); }),
                         target);
    bench::print_at_most(
        "  one given the other",
        time_job([&] { benchmark::DoNotOptimize(estimate_conditional({y}, {x})); }), target);
    bench::print_at_most("  the same, tabulated as a family",
                         time_job([&] { benchmark::DoNotOptimize(estimate_family(y, x)); }),
                         target);
  }
}

template <class Draw>
double time_draw_ns(Draw draw) {
  constexpr std::size_t draws = 50'000;
  return time_job(bench::repeat_call(draws, draw)) * 1e9 / draws;
}

void time_networks() {
  options network_options;
  network_options.encoder = network_options.decoder = method::network;
  engine rng(1);
  fmt::print("Standard against networks: u-error, training time, and one draw\n");
  for (const auto& [formula, range] : {std::pair<std::string, domain>{"x^3/(exp(x)-1)", {0, inf}},
                                       {"1/(1+x^2)", {-inf, inf}},
                                       {"1-abs(x)", {-1, 1}},
                                       {"exp(-(x-1.5)^2)+exp(-(x+1.5)^2)", {-inf, inf}}}) {
    distribution<> standard;
    const double standard_time = time_job([&] { standard = distribution<>(formula, range); });
    const double start = bench::get_cpu_seconds();
    const network net(standard, network_options);
    const double network_time = bench::get_cpu_seconds() - start;
    const network_report& r = net.report();
    fmt::print("  {:<32} {:.0e} {:.2g} ms {:.1f} ns | {}+{} units {:.0e} {:.0f} ms {:.0f} ns\n",
               formula, standard.report().u_error, 1e3 * standard_time,
               time_draw_ns([&] { return standard(rng); }), r.encoder_units, r.decoder_units,
               r.encoder_error + r.decoder_error, 1e3 * network_time, time_draw_ns([&] {
                 double x = 0;
                 net(&x, rng);
                 return x;
               }));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1) run_real_data(argv[1]);
  run_synthetic_cases(argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 1);
  time_fits();
  time_networks();
} catch (const std::exception& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 1;
}
