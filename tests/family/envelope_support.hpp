#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <entrodraw/engine.hpp>
#include <entrodraw/family.hpp>

#include "family/envelope/envelope.hpp"

namespace family_test {

/// The density with which one trial of the kernel is accepted at x, up to a factor that is free of
/// x. It equals f unless f leaves its band. Nothing if p has no bins.
inline std::optional<double> get_accepted_density(const edraw_envelope& e, const double* p,
                                                  double x) {
  const std::uint32_t n = e.parameter_count;
  const std::uint32_t link = edraw_find_cell(&e, edraw_get_cell_link(&e, n, p), p);
  if (!entrodraw::families::has_bins(link)) return {};
  const double* cell = edraw_get_cell(&e, n, link);
  std::array<double, EDRAW_REGISTER_COUNT> registers{};
  std::copy_n(p, n, &registers[EDRAW_FIRST_PARAMETER]);
  registers[EDRAW_LOG_SCALE] = edraw_get_log_scale(cell, n, p);
  const auto run = [&](const edraw_program& program) {
    return edraw_run(&e.code, &program, registers.data());
  };
  double density = 0;
  for (const edraw_bin& bin :
       std::span(e.bins + edraw_get_first_bin(link), edraw_count_bins(link))) {
    const edraw_component& part = e.components[bin.component];
    const double t = registers[0] = (x - run(part.origin)) / run(part.scale);
    if (bin.mass == 0 || !(t >= bin.start && t < bin.end)) continue;
    if (bin.is_conditional != 0 && !(run(part.condition) > 0)) continue;
    double jacobian = 1;
    edraw_map_trial(&bin, entrodraw::families::get_trial_probability(bin, t), &jacobian);
    const auto index = static_cast<std::size_t>(&bin - e.bins);
    const double squeeze = edraw_get_squeeze(edraw_get_slot(&e, index), n, p);
    const double unit = bin.mass / jacobian / double{EDRAW_HEIGHT};
    density += std::min(
        std::clamp(run(part.weight), edraw_get_band_start(squeeze, e.aliases[index]) * unit,
                   edraw_get_band_end(squeeze, e.aliases[index]) * unit),
        bin.mass / jacobian);
  }
  return density;
}

/// Pearson's statistic for `draw` in 20 bins of equal probability, as a number of standard
/// deviations. It exceeds 6 by chance less than once in 20,000 calls.
template <class Draw, class Quantile>
double measure_chi_square(Draw draw, Quantile quantile, int draw_count = 20'000) {
  constexpr int bin_count = 20;
  std::vector<double> edges;
  for (int k = 1; k < bin_count; ++k) edges.push_back(quantile(static_cast<double>(k) / bin_count));
  std::array<double, bin_count> counts{};
  for (int i = 0; i < draw_count; ++i)
    ++counts[std::ranges::lower_bound(edges, draw()) - edges.begin()];
  const double expected = static_cast<double>(draw_count) / bin_count;
  double sum = 0;
  for (const double count : counts) sum += (count - expected) * (count - expected) / expected;
  return (sum - (bin_count - 1)) / std::sqrt(2.0 * (bin_count - 1));
}

inline double measure_draws(const entrodraw::family& f, const std::vector<double>& p,
                            int draw_count = 20'000) {
  entrodraw::engine rng(11);
  return measure_chi_square([&] { return f(rng, p.data()); },
                            [&](double u) { return f.quantile(u, p.data()); }, draw_count);
}

}  // namespace family_test
