#include "observations/point_mass_cells.hpp"

#include <algorithm>

#include "multivariate/model/axis_warp.hpp"

namespace entrodraw::observations {
namespace {

/// Each cell is wide enough to hold a whole normal peak.
std::vector<joint::point_mass_cell> make_clustered_cells(const separated_sample& sample) {
  constexpr double width_in_sigmas = 10;
  constexpr double relative_sigma = 0.01;
  const auto& [point_masses, continuous, bounds] = sample;
  const double sigma =
      continuous.empty() ? 1 : relative_sigma * compressed_sample(continuous, bounds).spread;
  const double width = width_in_sigmas * sigma;
  std::vector<joint::point_mass_cell> cells;
  for (const weighted_value& point : point_masses) {
    double lower = cells.empty() ? 0 : cells.back().upper;
    if (!continuous.empty() && !cells.empty()) lower += point.x - cells.back().value;
    cells.push_back({point.x, lower, lower + width, lower + width / 2, sigma});
  }
  return cells;
}

/// The latent variable is standard normal.
std::vector<joint::point_mass_cell> make_normal_cells(sorted_sample levels) {
  constexpr double min_width = 1e-9;  // For a level of negligible weight.
  const double total = sum_weights(levels);
  std::vector<joint::point_mass_cell> cells;
  double cumulative = 0;
  for (const weighted_value& level : levels) {
    cumulative += level.weight;
    const double lower = cells.empty() ? -inf : cells.back().upper;
    const double upper = joint::normal_quantile(cumulative / total);
    cells.push_back({level.x, lower, std::max(upper, lower + min_width)});
  }
  return cells;
}

/// Each cell continues the density next to it: flat, or as half a normal peak at a clipping limit.
std::vector<joint::point_mass_cell> make_matched_cells(const separated_sample& sample) {
  constexpr double half_normal_sigma = 0.8;  // Its peak density is that of a cell of unit width.
  constexpr double flat_sigma = 3;
  const auto& [point_masses, continuous, bounds] = sample;
  const std::ptrdiff_t radius = 2 + std::ssize(continuous) / 20;
  std::vector<joint::point_mass_cell> cells;
  for (const weighted_value& point : point_masses) {
    const auto next = std::ranges::lower_bound(continuous, point.x, {}, &weighted_value::x);
    const sorted_sample near(next - std::min(radius, next - continuous.begin()),
                             next + std::min(radius, continuous.end() - next));
    const double width = point.weight / sum_weights(near) *
                         (std::max(near.back().x, point.x) - std::min(near.front().x, point.x));
    const double lower = cells.empty() ? 0 : cells.back().upper + (point.x - cells.back().value);
    joint::point_mass_cell cell{point.x, lower, lower + width, lower + width / 2,
                                flat_sigma * width};
    if (point.x == bounds.lower || point.x == bounds.upper) {
      cell.mean = point.x == bounds.lower ? cell.upper : cell.lower;
      cell.sigma = half_normal_sigma * width;
    }
    cells.push_back(cell);
  }
  return cells;
}

}  // namespace

std::vector<joint::point_mass_cell> make_cells(const separated_sample& sample, bool is_clustered) {
  const auto& [point_masses, continuous, bounds] = sample;
  std::vector<joint::point_mass_cell> cells;
  if (is_clustered) {
    cells = make_clustered_cells(sample);
  } else {
    cells = continuous.empty() ? make_normal_cells(point_masses) : make_matched_cells(sample);
  }
  if (continuous.empty() || cells.front().value == bounds.lower) cells.front().lower = -inf;
  if (continuous.empty() || cells.back().value == bounds.upper) cells.back().upper = inf;
  return cells;
}

}  // namespace entrodraw::observations
