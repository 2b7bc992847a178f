#include "estimation/component_splitting.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "multivariate/mixture/mixture_fit.hpp"

namespace entrodraw::estimation {
namespace {

/// Assigns each row to one component, at random with its posterior probability.
std::vector<point_cloud> assign_rows(const std::vector<gaussian>& fit, const point_cloud& rows,
                                     random_stream& random) {
  const joint::gaussian_mixture mixture(fit);
  joint::moment_sums sums(mixture);
  std::vector<point_cloud> parts(fit.size(), point_cloud(rows.dimension));
  for (std::size_t first = 0; first < rows.size(); first += simd::block_size) {
    const std::size_t count = std::min(simd::block_size, rows.size() - first);
    const simd::column& log_density = sums.visit(rows[first], count);
    for (std::size_t n = 0; n < count; ++n) {
      constexpr double min_log_probability = -20;
      std::size_t k = 0;
      for (double remaining = random.uniform(); k + 1 < fit.size(); ++k) {
        const double log_probability =
            mixture.log_peak_density(k) - sums.distances(k)[n] / 2 - log_density[n];
        if (log_probability > min_log_probability) remaining -= std::exp(log_probability);
        if (remaining <= 0) break;
      }
      parts[k].add(rows[first + n], rows.weights[first + n]);
    }
  }
  return parts;
}

struct component_split {
  std::size_t index;
  double gain;  ///< In the log-likelihood of the component's rows.
  std::vector<gaussian> halves;
};

/// The best of the pairs that start from the two sides of the mean of one variable.
component_split find_split(std::size_t index, const point_cloud& part, random_stream& random) {
  constexpr std::size_t max_rows = 500;
  constexpr std::size_t step_count = 8;
  const std::size_t d = part.dimension;
  const point_cloud rows =
      part.size() > max_rows ? joint::draw_stratified_batch(part, max_rows, random) : part;
  const gaussian whole = joint::fit_gaussian(rows);
  const double baseline = joint::compute_mean_log_density({whole}, rows);
  component_split best{index, 0, {}};
  for (std::size_t j = 0; j < d; ++j) {
    std::vector<point_cloud> sides(2, point_cloud(d));
    for (std::size_t n = 0; n < rows.size(); ++n) {
      sides[rows[n][j] > whole.mean[j] ? 1 : 0].add(rows[n], rows.weights[n]);
    }
    if (std::min(sides[0].size(), sides[1].size()) < 2 * d + 2) continue;
    std::vector<gaussian> halves;
    for (const point_cloud& side : sides) {
      halves.emplace_back(joint::fit_gaussian(side)).weight = side.total_weight();
    }
    halves = joint::run_em(std::move(halves), rows, {std::vector<joint::em_step>(step_count)});
    const double gain =
        part.total_weight() * (joint::compute_mean_log_density(halves, rows) - baseline);
    if (halves.size() == 2 && gain > best.gain) best = {index, gain, std::move(halves)};
  }
  return best;
}

}  // namespace

void split_components(std::vector<gaussian>& fit, const point_cloud& rows, std::size_t max_count,
                      random_stream& random) {
  const std::vector<point_cloud> parts = assign_rows(fit, rows, random);
  std::vector<component_split> splits;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    if (parts[k].size() > 4 * rows.dimension) splits.push_back(find_split(k, parts[k], random));
  }
  std::ranges::sort(splits, std::greater(), &component_split::gain);
  for (auto& [index, gain, halves] : splits) {
    if (halves.empty() || fit.size() >= max_count) break;
    joint::normalize_weights(halves, fit[index].weight);
    fit[index] = std::move(halves[0]);
    fit.push_back(std::move(halves[1]));
  }
}

}  // namespace entrodraw::estimation
