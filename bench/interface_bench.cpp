// Times each method of `distribution` against a rival, on densities outside the reference cases.
// Then times tables, files and the command-line program, at a typical size and at ten times that.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <boost/random/piecewise_linear_distribution.hpp>
#include <entrodraw/entrodraw.hpp>

#include "support/inline_engine.hpp"
#include "support/pinv.hpp"
#include "support/scratch.hpp"
#include "support/timing.hpp"

namespace {

using bench::draw_uniform;
using entrodraw::distribution;
using entrodraw::inf;
using job = std::function<void()>;

constexpr std::size_t count = 1 << 16;

struct density {
  const char* formula;
  double (*f)(double);
  entrodraw::domain range;
  double centre;
};

const std::array<density, 7> densities{{
    {"exp(-(x+exp(-x))/2)",
     [](double x) { return std::exp(-(x + std::exp(-x)) / 2); },
     {-inf, inf},
     0},
    {"(1+x^2/3)^(-2)", [](double x) { return std::pow(1 + x * x / 3, -2); }, {-inf, inf}, 0},
    {"sqrt(4-x^2)", [](double x) { return std::sqrt(4 - x * x); }, {-2, 2}, 0},
    {"x*exp(-sqrt(x^2+0.02)/0.16)",
     [](double x) { return x * std::exp(-std::sqrt(x * x + 0.02) / 0.16); },
     {0, inf},
     0.2},
    {"1-4/3*x*(1-x)", [](double x) { return 1 - 4.0 / 3 * x * (1 - x); }, {0, 1}, 0.5},
    {"x^2/(1+x^2)^2.5", [](double x) { return x * x / std::pow(1 + x * x, 2.5); }, {0, inf}, 1},
    {"x*(1+x/4)^(-7.1)", [](double x) { return x * std::pow(1 + x / 4, -7.1); }, {0.1, 200}, 1},
}};

// Prints the medians of pairs of times, in the order in which they were first added.
class comparison_table {
 public:
  void add(const std::string& name, double calls, const job& ours, const job& rival,
           int round_count = 9) {
    if (!times_.contains(name)) names_.push_back(name);
    const std::vector<double> seconds = bench::measure_seconds({ours, rival}, round_count);
    times_[name].first.push_back(1e9 * seconds[0] / calls);
    times_[name].second.push_back(1e9 * seconds[1] / calls);
  }

  void print() const {
    fmt::print("{:<58}{:>10}{:>10}{:>8}\n", "Call; rival", "ns", "rival ns", "ratio");
    for (const std::string& name : names_) {
      fmt::print("{:<58}{:>10.3g}{:>10.3g}{:>8.3g}\n", name, get_our_time(name),
                 get_rival_time(name), get_speed_up(name));
    }
  }

  [[nodiscard]] double get_our_time(const std::string& name) const {
    return bench::median(times_.at(name).first);
  }
  [[nodiscard]] double get_rival_time(const std::string& name) const {
    return bench::median(times_.at(name).second);
  }
  [[nodiscard]] double get_speed_up(const std::string& name) const {
    return get_rival_time(name) / get_our_time(name);
  }

 private:
  std::vector<std::string> names_;
  std::map<std::string, std::pair<std::vector<double>, std::vector<double>>> times_;
};

template <class Call>
job make_draw_job(const Call& call, std::size_t calls = count) {
  return [=, saved = bench::inline_engine()]() mutable {
    bench::inline_engine g = saved;
    for (std::size_t i = 0; i < calls; ++i) benchmark::DoNotOptimize(call(g));
    saved = g;
  };
}

template <class Call>
job make_map_job(const std::vector<double>& inputs, Call call) {
  return [&inputs, call] {
    for (const double input : inputs) benchmark::DoNotOptimize(call(input));
  };
}

template <class Real>
job make_bulk_job(const distribution<Real>& d, std::size_t size) {
  return [=, draws = std::vector<Real>(size), g = entrodraw::engine(1)]() mutable {
    for (std::size_t done = 0; done < count; done += size) d.generate_random(draws, g);
  };
}

void time_calls(comparison_table& table, const density& c) {
  const distribution<> d(c.formula, c.range);
  const distribution<float> single_precision(c.formula, c.range);
  const bench::pinv pinv(c.f, c.range, c.centre, /*with_cdf=*/true);
  if (!pinv) {
    fmt::print("PINV fails on {}\n", c.formula);
    return;
  }
  const job rival = make_draw_job([&](auto& g) { return pinv.quantile(draw_uniform(g)); });
  table.add("One double; PINV", count, make_draw_job(d), rival);
  table.add("One float; PINV", count, make_draw_job(single_precision), rival);
  table.add("16 doubles at a time; PINV", count, make_bulk_job(d, 16), rival);
  table.add("4096 doubles at a time; PINV", count, make_bulk_job(d, 4096), rival);
  table.add("4096 floats at a time; PINV", count, make_bulk_job(single_precision, 4096), rival);

  bench::inline_engine source;
  std::vector<double> u(count);
  for (double& p : u) p = draw_uniform(source);
  std::vector<double> x(count);
  const job quantiles = make_map_job(u, [&](double p) { return pinv.quantile(p); });
  table.add("quantile; PINV", count, make_map_job(u, [&](double p) { return d.quantile(p); }),
            quantiles);
  table.add("quantile of an array; PINV", count, [&] { d.quantile(u, x); }, quantiles);
  table.add("cdf; PINV's", count, make_map_job(x, [&](double point) { return d.cdf(point); }),
            make_map_job(x, [&](double point) { return pinv.cdf(point); }));
  table.add("pdf; compiled f", count, make_map_job(x, [&](double point) { return d.pdf(point); }),
            make_map_job(x, c.f));

  const auto draw_threshold = [&](auto& g) { return x[g() % count]; };
  const auto draw_truncated = [&](auto& g) { return d(g, {draw_threshold(g), inf}); };
  table.add("A draw above a new cut; PINV's cdf and quantile", count, make_draw_job(draw_truncated),
            make_draw_job([&](auto& g) {
              return pinv.quantile(std::lerp(pinv.cdf(draw_threshold(g)), 1, draw_uniform(g)));
            }));
  const auto retrain_and_draw = [&](auto& g) {
    return distribution<>(c.formula, {draw_threshold(g), c.range.upper})(g);
  };
  constexpr std::size_t retrain_count = 50;
  table.add("The same; rebuilding", retrain_count, make_draw_job(draw_truncated, retrain_count),
            make_draw_job(retrain_and_draw, retrain_count));

  const job pinv_setup_job =
      bench::repeat_call(1, [&] { return bench::pinv(c.f, c.range, c.centre).evaluations(); });
  const std::string bytes = entrodraw::to_bytes(d);
  table.add(
      "Set-up from a formula; PINV on compiled f", 1, [&] { distribution<>(c.formula, c.range); },
      pinv_setup_job);
  table.add(
      "Set-up from a callable; the same", 1, [&] { distribution<>(c.f, c.range); }, pinv_setup_job);
  table.add(
      "Loading; the same", 1, [&] { entrodraw::from_bytes<distribution<>>(bytes); },
      pinv_setup_job);
}

void time_table(comparison_table& table, std::size_t row_count) {
  bench::inline_engine source;
  std::vector<double> x(row_count);
  std::iota(x.begin(), x.end(), 0);
  std::vector<double> y(row_count);
  for (double& value : y) value = 1 + draw_uniform(source);
  const auto train = [&] {
    return distribution<>(entrodraw::table(x, y, entrodraw::interpolation::linear));
  };
  const auto build = [&] {
    return boost::random::piecewise_linear_distribution<>(x.begin(), x.end(), y.begin());
  };
  const auto make_label = [&](const char* call) {
    return fmt::format("{} rows, {}; Boost's piecewise linear", row_count, call);
  };
  table.add(make_label("set-up"), 1, train, build, /*round_count=*/3);
  const distribution<> d = train();
  const job rival = make_draw_job(build());
  table.add(make_label("one draw"), count, make_draw_job(d), rival);
  table.add(make_label("in bulk"), count, make_bulk_job(d, 4096), rival);
}

std::string make_random_csv(std::size_t row_count) {
  bench::inline_engine g;
  std::string text = "x,y\n";
  for (std::size_t row = 0; row < row_count; ++row)
    text += fmt::format("{},{}\n", 0.1 * static_cast<double>(row), 1 + draw_uniform(g));
  return text;
}

void time_engine_and_csv(comparison_table& table) {
  entrodraw::engine ours(1);
  std::mt19937_64 twister(1);
  const job twister_job = bench::repeat_call(count, std::ref(twister));
  std::vector<std::uint64_t> words(4096);
  table.add("A word of the engine; std::mt19937_64", count,
            bench::repeat_call(count, std::ref(ours)), twister_job);
  for (const std::size_t size : {256, 512, 4096}) {
    const std::string name = fmt::format("{} words at a time; the same", size);
    const auto fill = [&] { return ours.generate_random(words.data(), size), words[0]; };
    table.add(name, count, bench::repeat_call(count / size, fill), twister_job);
    bench::print_at_most(fmt::format("ns a word, blocks of {}", size), table.get_our_time(name),
                         0.15);
  }

  const std::string text = make_random_csv(count);
  const auto parse_with_stream = [&] {
    std::istringstream in(text.substr(text.find('\n')));
    std::vector<double> values;
    char comma = 0;
    for (double x = 0, y = 0; in >> x >> comma >> y;) values.insert(values.end(), {x, y});
    return values.size();
  };
  table.add("A row of CSV; operator>>", count,
            bench::repeat_call(1, [&] { return entrodraw::parse_csv(text).rows(); }),
            bench::repeat_call(1, parse_with_stream));

  const bench::pinv pinv(densities[0].f, densities[0].range, 0);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> sink(std::fopen("/dev/null", "w"),
                                                             std::fclose);
  const job printf_job = make_draw_job(
      [&](auto& g) { return std::fprintf(sink.get(), "%.17g\n", pinv.quantile(draw_uniform(g))); });
  fmt::print("PINV and printf take {:.0f} ns for a line\n",
             1e9 * bench::measure_seconds({printf_job})[0] / count);
}

void time_program(const scratch_directory& directory, const std::string& arguments) {
  const std::string line = fmt::format("cd '{}' && exec '{}' {} >/dev/null", directory.path(),
                                       ENTRODRAW_PROGRAM, arguments);
  const pid_t child = fork();
  if (child == 0) _exit(execl("/bin/sh", "sh", "-c", line.c_str(), nullptr));
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) < 0 || status != 0)
    throw std::runtime_error("command failed: " + line);
  const auto to_seconds = [](timeval t) {
    return static_cast<double>(t.tv_sec) + 1e-6 * static_cast<double>(t.tv_usec);
  };
  fmt::print("{:>7.3f} s {:>6} MB  {}\n", to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime),
             usage.ru_maxrss / 1000, arguments);
}

void time_commands() {
  const scratch_directory directory;
  const auto time_command = [&](const std::string& arguments) {
    time_program(directory, arguments);
  };
  const std::string moyal = fmt::format("'{}' --domain -inf:inf", densities[0].formula);
  time_command(fmt::format("sample {} -n 5", moyal));
  for (const std::size_t size : {1'000'000, 10'000'000}) {
    time_command(fmt::format("sample {} -n {}", moyal, size));
    time_command(fmt::format("sample {} -n {} --binary", moyal, 100 * size));
    time_command(fmt::format("sample 'exp(-x*y)' --var x=0:3 --var y=0:3 -n {}", size));
    directory.write(fmt::format("{}.csv", size), make_random_csv(size));
    time_command(fmt::format("train --table {}.csv --interpolation linear -o table.edraw", size));
    time_command(fmt::format("sample --model table.edraw -n {} --binary", 10 * size));
    time_command(fmt::format("fit {}.csv --column y -o fit.edraw", size));
  }
}

}  // namespace

int main() try {
  comparison_table table;
  for (const density& c : densities) time_calls(table, c);
  for (const std::size_t row_count : {1000, 1'000'000}) time_table(table, row_count);
  time_engine_and_csv(table);
  table.print();
  bench::print_at_least("A cut: times rebuilding", table.get_speed_up("The same; rebuilding"), 10);
  bench::print_at_most("Seconds to train a million rows",
                       table.get_our_time("1000000 rows, set-up; Boost's piecewise linear") / 1e9,
                       1);
  bench::print_at_most("Seconds to read a million rows of CSV",
                       table.get_our_time("A row of CSV; operator>>") / 1e3, 0.3);
  std::fflush(stdout);
  time_commands();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
