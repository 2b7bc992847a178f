// The run time of C, Fortran and exported code, relative to C++.

#include <cstdint>
#include <vector>

#include <entrodraw/entrodraw.h>
#include <entrodraw/entrodraw.hpp>

#include "support/timing.hpp"

extern "C" {
void planck_in_c(const double* u, double* x, std::size_t count);
void planck_in_fortran(const double* u, double* x, std::size_t count);
void fill_in_fortran(entrodraw_distribution* d, entrodraw_engine* g, double* x, std::size_t count);
void compton_in_c(const double* u, const double* k, double* x, std::size_t count);
void compton_in_fortran(const double* u, const double* k, double* x, std::size_t count);
void scatter_in_fortran(entrodraw_family* f, entrodraw_engine* g, const double* k, double* x,
                        std::size_t count);
void points_in_fortran(entrodraw_multivariate* m, entrodraw_engine* g, double* x,
                       std::size_t count);
void states_in_fortran(entrodraw_maxent* m, entrodraw_engine* g, std::int32_t* states,
                       std::size_t count);
}

namespace {

constexpr std::size_t count = 8192;
constexpr std::size_t repeat_count = 16;
constexpr int round_count = 51;
constexpr double max_time_ratio = 1.1;

template <class Cpp, class C, class Fortran>
void compare_languages(const char* name, Cpp cpp, C c, Fortran fortran) {
  const auto make_job = [](auto call) {
    return bench::repeat_call(repeat_count, [call] {
      call();
      return 0;
    });
  };
  const auto seconds =
      bench::measure_seconds({make_job(cpp), make_job(c), make_job(fortran)}, round_count);
  fmt::print("{}: {:.2f} ns each in C++\n", name, 1e9 * seconds[0] / (count * repeat_count));
  bench::print_at_most("  time in C over C++", seconds[1] / seconds[0], max_time_ratio);
  bench::print_at_most("  time in Fortran over C++", seconds[2] / seconds[0], max_time_ratio);
}

struct workspace {
  workspace() { entrodraw_engine_fill(c_rng, u.data(), count, nullptr); }

  entrodraw::engine rng{1};
  entrodraw_engine* c_rng = entrodraw_engine_new(1, 0, nullptr);
  std::vector<double> u = std::vector<double>(count);
  std::vector<double> x = std::vector<double>(count);
};

void time_distribution(workspace& w) {
  const char* formula = "x^3/(exp(x)-1)";
  const entrodraw::distribution<> planck(formula, {0, entrodraw::inf});
  auto* handle = entrodraw_distribution_from_formula(formula, 0, entrodraw::inf, nullptr, nullptr);
  compare_languages(
      "Bulk draws of a distribution", [&] { planck.generate_random(w.x, w.rng); },
      [&] { entrodraw_distribution_fill(handle, w.c_rng, w.x.data(), count, nullptr); },
      [&] { fill_in_fortran(handle, w.c_rng, w.x.data(), count); });
  compare_languages(
      "Exported quantiles of a distribution", [&] { planck.quantile(w.u, w.x); },
      [&] { planck_in_c(w.u.data(), w.x.data(), count); },
      [&] { planck_in_fortran(w.u.data(), w.x.data(), count); });
  entrodraw_distribution_free(handle);
}

void time_family(workspace& w) {
  const char* formula = "(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2";
  const entrodraw::family compton(formula, {-1, 1}, {{"k", 1e-3, 1e3}});
  const entrodraw_end ends[] = {{-1, nullptr}, {1, nullptr}};
  const entrodraw_range range{"k", 1e-3, 1e3};
  auto* handle = entrodraw_family_from_formula(formula, ends, &range, 1, nullptr, nullptr);
  std::vector<double> k(count);
  entrodraw::distribution<>("1/x", {1e-3, 1e3}).generate_random(k, w.rng);
  compare_languages(
      "Bulk draws of a family", [&] { compton.generate_random(w.x, w.rng, k); },
      [&] { entrodraw_family_fill(handle, w.c_rng, k.data(), w.x.data(), count, nullptr); },
      [&] { scatter_in_fortran(handle, w.c_rng, k.data(), w.x.data(), count); });
  compare_languages(
      "Exported quantiles of a family",
      [&] {
        for (std::size_t i = 0; i < count; ++i) w.x[i] = compton.quantile(w.u[i], k[i]);
      },
      [&] { compton_in_c(w.u.data(), k.data(), w.x.data(), count); },
      [&] { compton_in_fortran(w.u.data(), k.data(), w.x.data(), count); });
  entrodraw_family_free(handle);
}

void time_multivariate(workspace& w) {
  const char* formula = "exp(-50*(sqrt(x^2+y^2)-0.5)^2)";
  const entrodraw::multivariate ring(formula, {{"x", -1, 1}, {"y", -1, 1}});
  const entrodraw_range plane[] = {{"x", -1, 1}, {"y", -1, 1}};
  auto* handle = entrodraw_multivariate_from_formula(formula, plane, 2, nullptr, nullptr);
  std::vector<double> xy(2 * count);
  compare_languages(
      "Bulk draws of two variables", [&] { ring.generate_random(xy, w.rng); },
      [&] { entrodraw_multivariate_fill(handle, w.c_rng, xy.data(), count, nullptr, nullptr); },
      [&] { points_in_fortran(handle, w.c_rng, xy.data(), count); });
  entrodraw_multivariate_free(handle);
}

void time_maxent(workspace& w) {
  const std::vector<double> faces{1, 2, 3, 4, 5, 6};
  const auto die = solve(entrodraw::maxent::problem(6).expect(faces, 4.5)).distribution();
  const entrodraw_constraint mean{faces.data(), 4.5, 4.5, 0};
  auto* handle = entrodraw_maxent_solve(6, &mean, 1, nullptr, nullptr);
  std::vector<std::int32_t> states(count);
  compare_languages(
      "Bulk draws of discrete states", [&] { die.generate_random(states, w.rng); },
      [&] { entrodraw_maxent_fill(handle, w.c_rng, 0, states.data(), count, nullptr); },
      [&] { states_in_fortran(handle, w.c_rng, states.data(), count); });
  entrodraw_maxent_free(handle);
}

}  // namespace

int main() {
  workspace w;
  time_distribution(w);
  time_family(w);
  time_multivariate(w);
  time_maxent(w);
  entrodraw_engine_free(w.c_rng);
}
