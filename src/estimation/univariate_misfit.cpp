#include "estimation/univariate_misfit.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace entrodraw::estimation {
namespace {

using observations::compute_poisson_log_ratio;

/// The gap between two adjacent values. Rounding makes the position of an edge within it uncertain.
struct cell_edge {
  double weight;    ///< Of all earlier values.
  double variance;  ///< Of `weight`.
  domain cdf;       ///< The fit's, at the two ends of the gap.
};

std::vector<cell_edge> list_cell_edges(const distribution<>& fit,
                                       observations::sorted_sample values) {
  constexpr std::size_t max_cells = 16'384;
  const std::size_t stride = 1 + values.size() / max_cells;
  std::vector<cell_edge> edges{{0, 0, {0, 0}}};
  double weight = 0;
  double variance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i % stride == 0) {
      const double before = i > 0 ? fit.cdf(values[i - 1].x) : 0;
      edges.push_back({weight, variance, {before, fit.cdf(values[i].x)}});
    }
    weight += values[i].weight;
    variance += values[i].variance();
  }
  edges.push_back({weight, variance, {fit.cdf(values.back().x), 1}});
  edges.push_back({weight, variance, {1, 1}});
  return edges;
}

}  // namespace

bool has_misfit(const distribution<>& fit, observations::sorted_sample values) {
  constexpr double min_log_ratio = 4;  // After a correction for the number of intervals tested.
  constexpr double min_probability = 1e-15;
  const std::vector<cell_edge> edges = list_cell_edges(fit, values);
  const double total = edges.back().weight;
  const double max_log_ratio = min_log_ratio + std::log(edges.size());
  for (std::size_t width = 1; width < edges.size(); width += (width + 1) / 2) {
    for (std::size_t i = 0; i + 1 < edges.size(); i += 1 + width / 4) {
      const cell_edge& first = edges[i];
      const cell_edge& last = edges[std::min(i + width, edges.size() - 1)];
      const double observed = last.weight - first.weight;
      const double nearest = std::min(std::max(observed / total, last.cdf.lower - first.cdf.upper),
                                      last.cdf.upper - first.cdf.lower);
      const double expected = total * std::clamp(nearest, min_probability, 1 - min_probability);
      if (std::pow(observed - expected, 2) < std::min(expected, total - expected)) continue;
      const double dispersion = (last.variance - first.variance + 1) / (observed + 1);
      const double log_ratio = (compute_poisson_log_ratio(observed, expected) +
                                compute_poisson_log_ratio(total - observed, total - expected)) /
                               std::max(dispersion, 1.0);
      if (log_ratio > max_log_ratio) return true;
    }
  }
  return false;
}

}  // namespace entrodraw::estimation
