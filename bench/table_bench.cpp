// Times evaluated nuclear data against a binary search in energy and then in the CDF, with a new
// energy for each draw. The argument is the output of scripts/extract_endf_tables.py.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <entrodraw/engine.hpp>

#include "family/tabulated/endf_tables.hpp"
#include "support/inline_engine.hpp"
#include "support/timing.hpp"

namespace {

using numbers = std::vector<double>;
using tabulated_test::endf_family;

/// The method of transport codes: one random number selects a table, and another a point in it.
/// It treats the logarithmic laws in x as linear, so it does no more work than an exact method.
class binary_search_sampler {
 public:
  explicit binary_search_sampler(const endf_family& source)
      : is_unit_base_(source.regions[0].law == entrodraw::family_law::unit_base) {
    for (const auto& [energy, density, columns] : source.tables) {
      energies_.push_back(energy);
      tables_.push_back(make_table(density));
    }
  }

  template <class Engine>
  double operator()(Engine& rng, double energy) const {
    const std::size_t i = find_interval(energies_, energy);
    const double w = (energy - energies_[i]) / (energies_[i + 1] - energies_[i]);
    const cdf_table& chosen = tables_[bench::draw_uniform(rng) < w ? i + 1 : i];
    const double u = bench::draw_uniform(rng);
    const std::size_t k = find_interval(chosen.cdf, u);
    if (k < chosen.line_count) return chosen.x[k];
    const double rest = u - chosen.cdf[k];
    const double f = chosen.pdf[k];
    const double slope =
        chosen.is_histogram ? 0 : (chosen.pdf[k + 1] - f) / (chosen.x[k + 1] - chosen.x[k]);
    const double x =
        chosen.x[k] +
        (slope == 0 ? rest / f : (std::sqrt(std::max(f * f + 2 * slope * rest, 0.0)) - f) / slope);
    if (!is_unit_base_) return x;
    const auto [lower, upper] = chosen.ends;
    const entrodraw::domain first = tables_[i].ends;
    const entrodraw::domain second = tables_[i + 1].ends;
    const double min_x = first.lower + w * (second.lower - first.lower);
    const double max_x = first.upper + w * (second.upper - first.upper);
    return min_x + (x - lower) * (max_x - min_x) / (upper - lower);
  }

 private:
  struct cdf_table {
    numbers x, pdf, cdf;
    std::size_t line_count;
    bool is_histogram;
    entrodraw::domain ends;
  };

  static std::size_t find_interval(const numbers& grid, double value) {
    const auto above = std::upper_bound(grid.begin() + 1, grid.end() - 1, value);
    return static_cast<std::size_t>(above - grid.begin()) - 1;
  }

  static cdf_table make_table(const entrodraw::tabulated_density& f) {
    cdf_table t{f.discrete.x,
                f.discrete.y,
                {0},
                f.discrete.x.size(),
                f.law == entrodraw::interpolation::histogram,
                {0, 0}};
    if (!f.x.empty()) t.ends = {f.x.front(), f.x.back()};
    for (const double weight : f.discrete.y) t.cdf.push_back(t.cdf.back() + weight);
    for (std::size_t k = 1; k < f.x.size(); ++k) {
      const double mean = t.is_histogram ? f.y[k - 1] : (f.y[k - 1] + f.y[k]) / 2;
      t.cdf.push_back(t.cdf.back() + mean * (f.x[k] - f.x[k - 1]));
    }
    t.x.insert(t.x.end(), f.x.begin(), f.x.end());
    t.pdf.insert(t.pdf.end(), f.y.begin(), f.y.end());
    const double total = t.cdf.back() > 0 ? t.cdf.back() : 1;
    for (numbers* column : {&t.pdf, &t.cdf}) {
      for (double& value : *column) value /= total;
    }
    return t;
  }

  numbers energies_;
  std::vector<cdf_table> tables_;
  bool is_unit_base_;
};

constexpr std::size_t draw_count = 1 << 16;

// Uniform, so that most tables are in use.
numbers draw_energies(const entrodraw::family& f) {
  bench::inline_engine rng;
  numbers energies;
  while (energies.size() < draw_count) {
    const double energy =
        std::lerp(f.parameters()[0].lower, f.parameters()[0].upper, bench::draw_uniform(rng));
    if (f.integral(energy).value > 0) energies.push_back(energy);
  }
  return energies;
}

// Both sides are inlined, as in the loop of a transport code.
template <class Draw>
[[gnu::flatten]] bench::inline_engine draw_all(const numbers& energies, const Draw& draw,
                                               const bench::inline_engine& state) {
  bench::inline_engine rng = state;
  for (const double energy : energies) benchmark::DoNotOptimize(draw(rng, energy));
  return {rng};
}

template <class Draw>
std::function<void()> make_job(const numbers& energies, const Draw& draw) {
  return [&energies, draw, rng = bench::inline_engine()]() mutable {
    rng = draw_all(energies, draw, rng);
  };
}

/// Prints one row, and returns the speed-up, or 0 for a series, which has no rival.
double measure_family(const std::string& name, const endf_family& source) {
  const double start = bench::get_cpu_seconds();
  const entrodraw::family f(source.tables, source.regions, "E");
  const double seconds = bench::get_cpu_seconds() - start;
  const double megabytes = 1e-6 * static_cast<double>(f.report().bytes);
  const numbers energies = draw_energies(f);
  numbers draws(draw_count);
  entrodraw::engine bulk_rng;
  std::vector<std::function<void()>> jobs{
      make_job(energies, [&](auto& rng, double e) { return f(rng, e); }),
      [&] { f.generate_random(draws, bulk_rng, energies); },
      make_job(energies, [&](auto& rng, double e) { return f.draw_located(rng, e).position; }),
      make_job(energies,
               [&](auto& rng, double e) { return f.quantile(bench::draw_uniform(rng), e); })};
  const bool has_rival = source.tables[0].density.legendre.empty();
  if (has_rival) jobs.push_back(make_job(energies, binary_search_sampler(source)));
  numbers ns = bench::measure_seconds(jobs, 5);
  for (double& time : ns) time *= 1e9 / draw_count;
  ns.resize(5);
  fmt::print("{:<28} {:6.1f} {:6.1f} {:6.2f} {:6.1f} {:7.1f} {:8.1f} {:7.3f} {:6.2f}\n", name,
             ns[4], ns[0], ns[4] / ns[0], ns[1], ns[2], ns[3], seconds, megabytes);
  if (name == "Zr-90 MF 4 MT 2 series") {
    bench::print_at_most("Zr-90's Legendre series, seconds", seconds, 1);
    bench::print_at_most("Zr-90's Legendre series, MB", megabytes, 2);
  }
  return ns[4] / ns[0];
}

void measure_pairs(const std::string& name, const endf_family& source) {
  const double start = bench::get_cpu_seconds();
  const entrodraw::correlated_family f(source.correlated, source.regions, "E");
  const double seconds = bench::get_cpu_seconds() - start;
  const numbers energies = draw_energies(f.marginal());
  const auto job = make_job(energies, [&](auto& rng, double e) { return f(rng, e)[1]; });
  fmt::print("{:<28} pairs: {:.1f} ns, {:.2f} s, {:.1f} MB, {:.2g} clipped\n", name,
             1e9 * bench::measure_seconds({job}, 5)[0] / draw_count, seconds,
             1e-6 * static_cast<double>(f.report().bytes), f.report().clipped_probability);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto families = tabulated_test::read_endf_families(argc > 1 ? argv[1] : "");
  if (families.empty()) {
    fmt::print("skipped: set ENTRODRAW_DATA_DIR to a directory that has endf/\n");
    return 0;
  }
  fmt::print("{:<28} {:>6} {:>6} {:>6} {:>6} {:>7} {:>8} {:>7} {:>6}\n", "ns for each draw",
             "search", "single", "ratio", "bulk", "located", "quantile", "train s", "MB");
  numbers ratios;
  for (const auto& [name, source] : families) {
    if (const double ratio = measure_family(name, source); ratio > 0) ratios.push_back(ratio);
  }
  bench::print_at_least("Median speed-up", bench::median(ratios), 2);
  bench::print_at_least("Minimum speed-up", std::ranges::min(ratios), 1);
  for (const auto& [name, source] : families) {
    if (!source.correlated.empty()) measure_pairs(name, source);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
