#include "multivariate/model/quantizer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "multivariate/model/axis_warp.hpp"
#include "multivariate/model/segment.hpp"

namespace entrodraw::joint {
namespace {

/// The probabilities of the cell's untruncated normal density below each end of the cell.
domain get_cell_probabilities(const point_mass_cell& cell) {
  return {normal_cdf((cell.lower - cell.mean) / cell.sigma),
          normal_cdf((cell.upper - cell.mean) / cell.sigma)};
}

/// ln of the dequantization density. It is 0 outside the cells.
double compute_log_cell_density(cell_span cells, double latent) {
  constexpr double log_root_two_pi = 0.9189385332046727;
  const auto cell = std::ranges::lower_bound(cells, latent, {}, &point_mass_cell::upper);
  if (cell == cells.end() || latent < cell->lower) return 0;
  const auto [below, through] = get_cell_probabilities(*cell);
  return -std::pow((latent - cell->mean) / cell->sigma, 2) / 2 - log_root_two_pi -
         std::log(cell->sigma * std::max(through - below, min_magnitude));
}

}  // namespace

double dequantize(cell_span cells, double x, double u) {
  if (cells.empty()) return x;
  const auto next = std::ranges::lower_bound(cells, x, {}, &point_mass_cell::value);
  if (next != cells.end() && next->value == x) {
    const auto [below, through] = get_cell_probabilities(*next);
    const double latent = next->mean + next->sigma * normal_quantile(std::lerp(below, through, u));
    return clamp_to_interior(latent, next->lower, next->upper);
  }
  const bool is_first = next == cells.begin();
  const domain gap{is_first ? -inf : (next - 1)->upper, next == cells.end() ? inf : next->lower};
  if (!(gap.lower < gap.upper)) return NAN;
  const double latent =
      is_first ? gap.upper - (next->value - x) : gap.lower + (x - (next - 1)->value);
  return clamp_to_interior(latent, gap.lower, gap.upper);
}

double quantize(cell_span cells, double latent) {
  if (cells.empty()) return latent;
  const auto next = std::ranges::lower_bound(cells, latent, {}, &point_mass_cell::upper);
  if (next != cells.end() && latent >= next->lower) return next->value;
  if (next == cells.begin()) return next->value - (next->lower - latent);
  return (next - 1)->value + (latent - (next - 1)->upper);
}

domain get_latent_range(cell_span cells, domain range) {
  if (cells.empty()) return range;
  return {cells.front().lower - (cells.front().value - range.lower),
          cells.back().upper + (range.upper - cells.back().value)};
}

box quantizer::get_latent_support() const {
  box latent = support_;
  for (std::size_t j = 0; j < cells_.size(); ++j) {
    const domain range = get_latent_range(cells_[j], {support_.lower[j], support_.upper[j]});
    latent.lower[j] = range.lower;
    latent.upper[j] = range.upper;
  }
  return latent;
}

double quantizer::quantize_point(double* point) const {
  double log_density = 0;
  for (std::size_t j = 0; j < cells_.size(); ++j) {
    log_density += compute_log_cell_density(cells_[j], point[j]);
    point[j] = std::clamp(quantize(cells_[j], point[j]), support_.lower[j], support_.upper[j]);
  }
  return log_density;
}

// Callers move a point off the faces of the support, where a point mass may be.
double quantizer::dequantize_variable(std::size_t j, double x, double u) const {
  if (cells_.empty() || cells_[j].empty()) return x;
  for (const double value : {cells_[j].front().value, cells_[j].back().value}) {
    if (x == clamp_to_interior(value, support_.lower[j], support_.upper[j])) x = value;
  }
  return dequantize(cells_[j], x, u);
}

void quantizer::dequantize_point(const double* x, double* latent) const {
  for (std::size_t j = 0; j < support_.dimension(); ++j) {
    latent[j] = dequantize_variable(j, x[j], 0.5);
  }
}

// Importance sampling on a Korobov lattice. The fit approximates the dequantization density, so
// their ratio is nearly constant.
double quantizer::integrate_cells(const double* x,
                                  const std::function<double(const double*)>& log_density) const {
  constexpr std::size_t node_count = 61;
  constexpr std::size_t multiplier = 17;
  if (cells_.empty()) return log_density(x);
  std::array<double, node_count> terms{};
  std::array<double, max_dimension> latent{};
  for (std::size_t n = 0; n < node_count; ++n) {
    for (std::size_t j = 0, node = n; j < cells_.size(); ++j) {
      latent[j] = dequantize_variable(j, x[j], (static_cast<double>(node) + 0.5) / node_count);
      if (std::isnan(latent[j])) return -inf;
      terms[n] -= compute_log_cell_density(cells_[j], latent[j]);
      if (!cells_[j].empty()) node = node * multiplier % node_count;
    }
    terms[n] += log_density(latent.data());
  }
  const double max_term = std::ranges::max(terms);
  if (std::isinf(max_term)) return max_term;
  double sum = 0;
  for (const double term : terms) sum += std::exp(term - max_term);
  return max_term + std::log(sum / node_count);
}

}  // namespace entrodraw::joint
