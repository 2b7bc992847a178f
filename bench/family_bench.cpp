// Times families against the hand-written methods, with new parameters for each draw. An argument
// selects the families whose names it contains.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/engine.hpp>
#include <entrodraw/family.hpp>
#include <entrodraw/joint_family.hpp>

#include "family/cases.hpp"
#include "support/hand_written.hpp"
#include "support/inline_engine.hpp"
#include "support/timing.hpp"
#include "support/transport_methods.hpp"

namespace {

using entrodraw::engine;
using entrodraw::inf;
using family_test::family_case;
using numbers = std::vector<double>;

constexpr std::size_t draw_count = 1 << 18;

/// Times are in nanoseconds for each draw.
struct result {
  double rival = 0;
  double single = 0;
  double bulk = 0;
  double seconds = 0;
  double megabytes = 0;
};

numbers draw_parameters(const family_case& source, engine& g) {
  numbers values;
  for (std::size_t i = 0; i < draw_count * source.parameters.size(); ++i) {
    const std::size_t j = i % source.parameters.size();
    const entrodraw::parameter& p = source.parameters[j];
    const double u = bench::draw_uniform(g);
    if (p.is_integer) {
      values.push_back(std::floor(std::lerp(p.lower, p.upper + 1, u)));
    } else {
      values.push_back(source.is_log_uniform[j] ? p.lower * std::pow(p.upper / p.lower, u)
                                                : std::lerp(p.lower, p.upper, u));
    }
  }
  return values;
}

// The Kolmogorov distance of two samples times sqrt(n / 2), which exceeds 2 by chance once in 1500.
double compute_ks_statistic(numbers a, numbers b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  std::ptrdiff_t distance = 0;
  for (auto x = a.begin(); x != a.end(); ++x) {
    distance = std::max(distance,
                        std::abs((x - a.begin()) - (std::ranges::lower_bound(b, *x) - b.begin())));
  }
  return static_cast<double>(distance) / std::sqrt(2.0 * draw_count);
}

template <std::size_t N, class Draw>
[[gnu::noinline]] void fill_draws(numbers& x, const numbers& values, engine& g, const Draw& draw) {
  [&]<std::size_t... J>(std::index_sequence<J...>) {
    for (std::size_t i = 0; i < draw_count; ++i) x[i] = draw(g, values[i * N + J]...);
  }(std::make_index_sequence<N>());
}

/// Makes the function a part of the type, so that a loop can inline it.
template <auto Function>
constexpr auto inlined = [](engine& g, auto... p) { return Function(g, p...); };

// `rival` has N parameters, or is null.
template <std::size_t N, class Rival>
result measure_family(const family_case& source, const Rival& rival) {
  constexpr bool has_rival = !std::is_null_pointer_v<Rival>;
  const double start = bench::get_cpu_seconds();
  const entrodraw::family sampler = source.train();
  const double seconds = bench::get_cpu_seconds() - start;
  engine g(1);
  const numbers values = draw_parameters(source, g);
  numbers x(draw_count);
  numbers expected(draw_count);
  std::vector<std::function<void()>> jobs{
      [&] { fill_draws<N>(x, values, g, sampler); },
      [&] { sampler.generate_random(x.data(), draw_count, g, values.data()); }};
  if constexpr (has_rival) jobs.emplace_back([&] { fill_draws<N>(expected, values, g, rival); });
  numbers times = bench::measure_seconds(jobs, /*round_count=*/15);
  for (double& time : times) time *= 1e9 / draw_count;
  const result measured{
      has_rival ? times.back() : 0, times[0], times[1], seconds,
      static_cast<double>(std::max(sampler.serialize().size(), sampler.report().bytes)) / 1e6};
  fmt::print("{:<18} {:>8.1f} {:>8.1f} {:>8.2f} {:>8.2f} {:>8.3f}", source.name, measured.single,
             measured.bulk, seconds, measured.megabytes, sampler.report().evaluations_per_draw);
  if (has_rival)
    fmt::print(" {:>8.1f} {:>8.2f}", measured.rival, compute_ks_statistic(x, expected));
  fmt::print("\n");
  return measured;
}

result measure_case(const family_case& source) {
  namespace textbook = bench::hand_written;
  namespace transport = bench::transport;
  const std::string& name = source.name;
  if (name == "klein_nishina")
    return measure_family<1>(source, inlined<textbook::draw_klein_nishina<engine>>);
  if (name == "maxwell_juttner")
    return measure_family<1>(source, inlined<textbook::draw_maxwell_juttner<engine>>);
  if (name == "gamma") return measure_family<1>(source, inlined<textbook::draw_gamma<engine>>);
  if (name == "von_mises")
    return measure_family<1>(source, inlined<textbook::draw_von_mises<engine>>);
  if (name == "beta") return measure_family<2>(source, inlined<textbook::draw_beta<engine>>);
  if (name == "sauter_gavrila")
    return measure_family<1>(source, inlined<transport::draw_sauter_gavrila<engine>>);
  if (name == "tsai") return measure_family<1>(source, inlined<transport::draw_tsai<engine>>);
  if (name == "moller") return measure_family<2>(source, inlined<transport::draw_moller<engine>>);
  if (name == "kalbach") return measure_family<2>(source, inlined<transport::draw_kalbach<engine>>);
  if (name == "watt") return measure_family<3>(source, inlined<transport::draw_watt<engine>>);
  if (name == "pair_production") return measure_family<2>(source, transport::pair_production());
  if (source.parameters.size() == 1) return measure_family<1>(source, nullptr);
  return source.parameters.size() == 2 ? measure_family<2>(source, nullptr)
                                       : measure_family<4>(source, nullptr);
}

std::vector<family_case> list_cases() {
  constexpr double pi = std::numbers::pi;
  std::vector<family_case> cases{
      {"klein_nishina",
       "(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2",
       {-1, 1},
       {{"k", 1e-3, 1e3}},
       {true},
       {}},
      {"maxwell_juttner",
       "x^2*exp(-sqrt(1+x^2)/theta)",
       {0, inf},
       {{"theta", 0.01, 100}},
       {true},
       {}},
      {"gamma", "x^(a-1)*exp(-x)", {0, inf}, {{"a", 0.5, 50}}, {true}, {}},
      {"von_mises", "exp(kappa*cos(x))", {-pi, pi}, {{"kappa", 0.1, 100}}, {true}, {}},
      {"beta", "x^(a-1)*(1-x)^(b-1)", {0, 1}, {{"a", 0.5, 50}, {"b", 0.5, 50}}, {true, true}, {}}};
  std::ranges::move(family_test::read_cases(), std::back_inserter(cases));
  return cases;
}

void measure_free_gas() {
  const double start = bench::get_cpu_seconds();
  const entrodraw::joint_family gas("v^2*exp(-v^2)*sqrt(v^2+y^2-2*v*y*mu)",
                                    {{"v", 0, inf}, {"mu", -1, 1}}, {{"y", 1e-3, 310}});
  const double seconds = bench::get_cpu_seconds() - start;
  engine g(1);
  const numbers values = draw_parameters({"", "", {0, 1}, gas.parameters(), {true}, {}}, g);
  numbers x(2 * draw_count);
  const double time = bench::measure_seconds(
      {[&] { gas.generate_random(x.data(), draw_count, g, values.data()); }})[0];
  fmt::print("{:<18} {:>8.1f} {:>8} {:>8.2f} {:>8.2f} {:>8.3f}\n", "free_gas",
             1e9 * time / draw_count, "", seconds, static_cast<double>(gas.report().bytes) / 1e6,
             gas.report().evaluations_per_draw);
}

void print_targets(const std::map<std::string, result>& results) {
  const auto print_speed_ups = [&](std::string_view label, const std::vector<std::string>& names,
                                   double result::* time, double mean, double min) {
    numbers ratios;
    double product = 1;
    for (const std::string& name : names)
      product *= ratios.emplace_back(results.at(name).rival / results.at(name).*time);
    bench::print_at_least(fmt::format("{}: speed-up, geometric mean", label),
                          std::pow(product, 1.0 / static_cast<double>(names.size())), mean);
    if (min > 0)
      bench::print_at_least(fmt::format("{}: minimum speed-up", label), std::ranges::min(ratios),
                            min);
  };
  const std::vector<std::string> textbook{"klein_nishina", "maxwell_juttner", "gamma", "von_mises"};
  const std::vector<std::string> transport{"sauter_gavrila", "tsai", "moller",
                                           "kalbach",        "watt", "pair_production"};
  print_speed_ups("One parameter, one draw", textbook, &result::single, 3, 2);
  print_speed_ups("One parameter, bulk", textbook, &result::bulk, 5, 0);
  print_speed_ups("Beta, one draw", {"beta"}, &result::single, 1.5, 0);
  print_speed_ups("Transport, one draw", transport, &result::single, 2.5, 1.2);
  print_speed_ups("Transport, bulk", transport, &result::bulk, 4, 0);
  result worst;
  result worst_textbook;
  for (const auto& [name, measured] : results) {
    if (measured.rival == 0) worst.single = std::max(worst.single, measured.single);
    const double allowance = name == "pair_production" ? 4 : 1;  // It has an integer parameter.
    result& group = std::ranges::count(textbook, name) > 0 ? worst_textbook : worst;
    group.seconds = std::max(group.seconds, measured.seconds / allowance);
    group.megabytes = std::max(group.megabytes, measured.megabytes / allowance);
  }
  bench::print_at_most("No rival: slowest draw, over a Klein-Nishina draw",
                       worst.single / results.at("klein_nishina").single, 5);
  bench::print_at_most("One parameter: longest set-up, CPU s", worst_textbook.seconds, 0.5);
  bench::print_at_most("One parameter: largest model, MB", worst_textbook.megabytes, 2);
  bench::print_at_most("Others: longest set-up, CPU s", worst.seconds, 5);
  bench::print_at_most("Others: largest model, MB", worst.megabytes, 8);
}

}  // namespace

int main(int argument_count, char** arguments) try {
  const std::string selection = argument_count > 1 ? arguments[1] : "";
  fmt::print("{:<18} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8}\n", "family", "one ns", "bulk ns",
             "CPU s", "MB", "f a draw", "hand ns", "KS");
  std::map<std::string, result> results;
  for (const family_case& source : list_cases()) {
    if (selection.empty() || selection.find(source.name) != std::string::npos)
      results[source.name] = measure_case(source);
  }
  if (!selection.empty()) return 0;
  measure_free_gas();
  fmt::print("\nKS compares the draws with the hand-written ones, and should be below 2.\n\n");
  print_targets(results);
} catch (const std::exception& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 1;
}
