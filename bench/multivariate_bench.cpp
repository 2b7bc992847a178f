// Time for one unweighted event, against VEGAS and flat rejection, all misplacing at most 1e-4.
// Arguments, if any, select the cases whose names contain one of them.

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <functional>
#include <numbers>
#include <span>
#include <string>
#include <vector>

#include <entrodraw/multivariate.hpp>
#include <nlohmann/json.hpp>

#include "multivariate/functions.hpp"
#include "multivariate/rivals.hpp"
#include "support/timing.hpp"

namespace {

using namespace bench::multivariate_cases;
using entrodraw::multivariate;
using nlohmann::json;

constexpr std::size_t timed_count = 1 << 16;
constexpr double max_misplaced = 1e-4;

struct case_result {
  std::size_t dimension = 0;
  bool is_reference = false;
  bool is_vegas_correct = false;
  double training_seconds = 0;
  double acceptance = 0;
  double speed_up = 0;
  double formula_ratio = 0;
};

/// The bound on f / density that misplaces max_misplaced of the probability. It is estimated from
/// exact events, which cover the tails that a rival's own points do not. An event of weight w has
/// the fraction 1 - bound / w misplaced.
double find_weight_bound(const grid& map, const std::vector<double>& events,
                         const std::vector<double>& f) {
  std::vector<double> weights(f.size());
  const std::size_t d = events.size() / f.size();
  for (std::size_t n = 0; n < f.size(); ++n) weights[n] = f[n] * map.jacobian(&events[n * d]);
  std::ranges::sort(weights, std::greater<>());
  const double max_excess = max_misplaced * static_cast<double>(f.size());
  double reciprocal_sum = 0;
  for (std::size_t n = 1;; ++n) {
    reciprocal_sum += 1 / weights[n - 1];
    const double bound = (static_cast<double>(n) - max_excess) / reciprocal_sum;
    if (n == weights.size() || bound >= weights[n]) return bound;
  }
}

struct rival {
  grid map;
  double bound = entrodraw::inf;
};

/// The best of four settings.
rival tune_vegas(gsl_monte_function f, const json& spec, const std::vector<double>& events,
                 const std::vector<double>& values) {
  rival best;
  for (const double alpha : {0.5, 1.5}) {
    for (const std::size_t iterations : {10, 40}) {
      const grid map =
          adapt_vegas_grid(f, spec["bench_lower"], spec["bench_upper"], alpha, iterations);
      const double bound = find_weight_bound(map, events, values);
      if (bound < best.bound) best = {map, bound};
    }
  }
  return best;
}

std::vector<entrodraw::variable> parse_variables(const json& spec) {
  const auto parse_limit = [](const json& end) {
    return end.is_string() ? std::stod(end.get<std::string>()) : end.get<double>();
  };
  std::vector<entrodraw::variable> variables;
  variables.reserve(spec["lower"].size());
  for (std::size_t i = 0; i < spec["lower"].size(); ++i) {
    variables.push_back(
        {fmt::format("x{}", i + 1), parse_limit(spec["lower"][i]), parse_limit(spec["upper"][i])});
  }
  return variables;
}

/// The operations that depend on the type of f, so that the rest is compiled once.
struct compiled_function {
  std::function<multivariate(const std::vector<entrodraw::variable>&)> train;
  double (*evaluate)(double*, std::size_t, void*);
  std::function<std::size_t(const rival&, entrodraw::engine&, double*)> run_rival;
};

template <std::size_t D, class Function>
compiled_function compile_case() {
  return {[](const auto& variables) { return multivariate(Function(), variables); },
          [](double* x, std::size_t, void*) { return Function()(x); },
          [](const rival& other, entrodraw::engine& rng, double* points) {
            return run_trials<D>(other.map, Function(), other.bound, timed_count, rng, points);
          }};
}

case_result measure_case(const json& spec, const compiled_function& f) {
  const auto variables = parse_variables(spec);
  const std::size_t d = variables.size();
  case_result result{.dimension = d, .is_reference = spec.contains("reference")};
  const double start = bench::get_cpu_seconds();
  const multivariate ours = f.train(variables);
  result.training_seconds = bench::get_cpu_seconds() - start;
  const multivariate from_formula(spec["expr"].get<std::string>(), variables);

  entrodraw::engine rng(1);
  entrodraw::tally counts;
  std::vector<double> values(1'000'000);
  std::vector<double> events(values.size() * d);
  ours.generate_random(events, rng, counts);
  result.acceptance = counts.acceptance();
  for (std::size_t n = 0; n < values.size(); ++n)
    values[n] = f.evaluate(&events[n * d], d, nullptr);
  if (std::abs(from_formula.pdf(events.data()) * from_formula.integral() / values[0] - 1) > 1e-9) {
    throw entrodraw::error("the compiled function differs from its formula");
  }

  const double integral = spec.value("integral", ours.integral().value);
  const rival vegas = tune_vegas({f.evaluate, d, nullptr}, spec, events, values);
  rival flat{make_flat_grid(spec["bench_lower"], spec["bench_upper"])};
  flat.bound = find_weight_bound(flat.map, events, values);
  constexpr double max_sigmas = 5;
  constexpr double box_truncation = 1e-3;  // The fraction that the rivals' box may omit.
  constexpr double max_relative_error = 0.05;
  result.is_vegas_correct = std::abs(vegas.map.integral - integral) <
                            std::min(max_sigmas * vegas.map.error + box_truncation * integral,
                                     max_relative_error * integral);

  const std::span<double> points(events.data(), timed_count * d);
  const auto make_rival_job = [&](const rival& other) {
    return [&] { benchmark::DoNotOptimize(f.run_rival(other, rng, events.data())); };
  };
  std::vector<double> ns =
      bench::measure_seconds({[&] { ours.generate_random(points, rng); },
                              [&] { from_formula.generate_random(points, rng); },
                              make_rival_job(vegas), make_rival_job(flat)});
  for (double& time : ns) time *= 1e9 / timed_count;
  // The rivals are timed per trial, since some have too low an acceptance to time per event.
  ns[2] *= vegas.bound / integral;
  ns[3] *= flat.bound / integral;
  result.speed_up = ns[2] / ns[0];
  result.formula_ratio = ns[1] / ns[0];
  fmt::print(
      "{:<14} {:<21} {:>7.2f} {:>7.1f}% {:>7.1f} {:>7.1f} {:>9.3g} {:>9.3g} {:>9} {:>9.1e}\n",
      spec["name"].get<std::string>(), ours.report().method, result.training_seconds,
      100 * result.acceptance, ns[0], ns[1], ns[2], ns[3],
      result.is_vegas_correct ? fmt::format("{:.3g}", result.speed_up) : "is wrong",
      counts.misplaced());
  std::fflush(stdout);
  return result;
}

/// The sum of `term` for i = 1 to d, with {0} replaced by i and {1} by its cyclic successor.
std::string expand_sum(std::size_t d, const char* term) {
  std::string text;
  for (std::size_t i = 1; i <= d; ++i) {
    if (i > 1) text += '+';
    text += fmt::format(fmt::runtime(term), i, i % d + 1);
  }
  return text;
}

/// This and make_chain_case take any `d`, to show how cost grows with the dimension.
json make_camel_case(std::size_t d) {
  const double axis_integral =
      std::sqrt(std::numbers::pi) / 10 * (std::erf(5.0 / 3) + std::erf(10.0 / 3));
  return {{"name", fmt::format("camel_{}d", d)},
          {"expr", fmt::format("exp(-25*({}))+exp(-25*({}))", expand_sum(d, "(x{0}-1/3)^2"),
                               expand_sum(d, "(x{0}-2/3)^2"))},
          {"integral", 2 * std::pow(axis_integral, d)},
          {"lower", std::vector(d, 0)},
          {"upper", std::vector(d, 1)},
          {"bench_lower", std::vector(d, 0)},
          {"bench_upper", std::vector(d, 1)}};
}

json make_chain_case(std::size_t d) {
  return {{"name", fmt::format("phi4_{}d", d)},
          {"expr", fmt::format("exp(-({}))", expand_sum(d, "(x{0}-x{1})^2+(x{0}^2-1)^2"))},
          {"lower", std::vector(d, json("-inf"))},
          {"upper", std::vector(d, json("inf"))},
          {"bench_lower", std::vector(d, -2.2)},
          {"bench_upper", std::vector(d, 2.2)}};
}

std::vector<std::pair<json, compiled_function>> make_cases() {
  const json file = json::parse(std::ifstream(ENTRODRAW_TEST_DATA "/cases/multivariate.json"));
  const auto find_case = [&file](const char* name) {
    return *std::ranges::find_if(file["cases"], [&](const json& c) { return c["name"] == name; });
  };
  return {{find_case("gauss_2d"), compile_case<2, gauss<2>>()},
          {find_case("gauss_4d"), compile_case<4, gauss<4>>()},
          {find_case("gauss_8d"), compile_case<8, gauss<8>>()},
          {find_case("lepage3_4d"), compile_case<4, lepage>()},
          {find_case("ring_2d"), compile_case<2, ring>()},
          {find_case("dalitz_2d"), compile_case<2, dalitz>()},
          {find_case("corrgauss_6d"), compile_case<6, correlated_gauss>()},
          {find_case("hydrogen3d_3d"), compile_case<3, hydrogen>()},
          {find_case("drellyan_3d"), compile_case<3, drell_yan>()},
          {find_case("camel_2d"), compile_case<2, camel<2>>()},
          {make_camel_case(4), compile_case<4, camel<4>>()},
          {find_case("camel_8d"), compile_case<8, camel<8>>()},
          {make_camel_case(12), compile_case<12, camel<12>>()},
          {make_camel_case(16), compile_case<16, camel<16>>()},
          {make_chain_case(4), compile_case<4, chain<4>>()},
          {find_case("phi4_8d"), compile_case<8, chain<8>>()},
          {make_chain_case(16), compile_case<16, chain<16>>()}};
}

void print_targets(const std::vector<case_result>& results) {
  double log_sum = 0;
  double reference_count = 0;
  double min_speed_up = entrodraw::inf;
  double formula_ratio = 0;
  std::array acceptance{1.0, 1.0};
  std::array seconds{0.0, 0.0};
  for (const case_result& result : results) {
    const std::size_t group = result.dimension <= 3 ? 0 : 1;
    acceptance[group] = std::min(acceptance[group], result.acceptance);
    seconds[group] = std::max(seconds[group], result.training_seconds);
    formula_ratio = std::max(formula_ratio, result.formula_ratio);
    if (!result.is_vegas_correct) continue;
    min_speed_up = std::min(min_speed_up, result.speed_up);
    log_sum += result.is_reference ? std::log(result.speed_up) : 0;
    reference_count += result.is_reference ? 1 : 0;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  bench::print_at_least("Over VEGAS, geometric mean of the reference cases",
                        std::exp(log_sum / reference_count), 10);
  bench::print_at_least("Over VEGAS, minimum", min_speed_up, 1);
  bench::print_at_least("Minimum acceptance, d <= 3", acceptance[0], 0.8);
  bench::print_at_least("Minimum acceptance, d > 3", acceptance[1], 0.3);
  bench::print_at_most("Longest training in seconds, d <= 3", seconds[0], 2);
  bench::print_at_most("Longest training in seconds, d > 3", seconds[1], 20);
  bench::print_at_most("Peak memory in GB, with this program's events",
                       static_cast<double>(usage.ru_maxrss) / 1e6, 1);
  bench::print_at_most("Formula over compiled f, maximum", formula_ratio, 2);
}

}  // namespace

int main(int argc, char** argv) try {
  fmt::print("{:<14} {:<21} {:>7} {:>8} {:>7} {:>7} {:>9} {:>9} {:>9} {:>9}\n", "case", "map",
             "train s", "accepted", "ns", "formula", "VEGAS", "flat", "speed-up", "misplaced");
  std::vector<case_result> results;
  for (const auto& [spec, f] : make_cases()) {
    const std::string name = spec["name"];
    const auto name_contains = [&name](const char* part) {
      return name.find(part) != std::string::npos;
    };
    if (argc == 1 || std::any_of(argv + 1, argv + argc, name_contains))
      results.push_back(measure_case(spec, f));
  }
  print_targets(results);
} catch (const std::exception& failure) {
  std::fputs(failure.what(), stderr);
  return 1;
}
