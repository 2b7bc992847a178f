#include "estimation/joint_misfit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "estimation/batch_em.hpp"
#include "multivariate/mixture/rosenblatt_transform.hpp"
#include "observations/observations.hpp"

namespace entrodraw::estimation {
namespace {

/// Adds the same small normal noise to the fit and the rows, since no mixture resolves a variable
/// that is an exact function of the others.
void convolve_with_noise(std::vector<gaussian>& fit, point_cloud& rows) {
  constexpr double relative_sigma = 1e-3;
  const std::size_t d = rows.dimension;
  const std::vector<double> spread = joint::extent(rows).spread;
  std::vector<double> noise(d * d);
  for (std::size_t j = 0; j < d; ++j) noise[j * d + j] = std::pow(relative_sigma * spread[j], 2);
  for (gaussian& c : fit) {
    std::vector<double> covariance = joint::whiten_matrix(noise, joint::compute_whitener(c), d);
    for (std::size_t j = 0; j < d; ++j) covariance[j * d + j] += 1;
    joint::reshape_component(c, std::vector<double>(d), covariance);
  }
  random_stream random(1);
  for (std::size_t n = 0; n < rows.size(); ++n) {
    for (std::size_t j = 0; j < d; ++j) rows[n][j] += relative_sigma * spread[j] * random.normal();
  }
}

/// The Rosenblatt transform of each row, except for its conditions.
point_cloud encode_rows(std::vector<gaussian> fit, point_cloud rows, std::size_t condition_count) {
  const std::size_t d = rows.dimension;
  const joint::gaussian_mixture mixture(std::move(fit));
  const joint::box unbounded{std::vector(d, -inf), std::vector(d, inf)};
  const joint::rosenblatt_transform start(mixture, unbounded);
  for (std::size_t n = 0; n < rows.size(); ++n) {
    joint::rosenblatt_transform transform = start;
    for (std::size_t j = 0; j < d; ++j) {
      const double value = rows[n][j];
      if (j >= condition_count) rows[n][j] = transform.cdf(value);
      if (j + 1 < d) transform.condition_on(value);
    }
  }
  return rows;
}

/// Tests variable j of `uniforms` on `bin_count` bins, in consecutive groups of `order`.
double bound_divergence(const point_cloud& uniforms, std::size_t j,
                        std::span<const std::size_t> order, std::size_t group_count,
                        std::size_t bin_count, double duplication) {
  constexpr double standard_errors = 5;
  const auto bins = static_cast<double>(bin_count);
  std::vector<double> observed(bin_count);
  double excess = 0;
  double variance = 0;
  for (std::size_t g = 0; g < group_count; ++g) {
    std::ranges::fill(observed, 0);
    double weight = 0;
    double squares = 0;
    for (std::size_t i = g * order.size() / group_count; i < (g + 1) * order.size() / group_count;
         ++i) {
      const double w = uniforms.weights[order[i]];
      observed[static_cast<std::size_t>(std::fmin(uniforms[order[i]][j] * bins, bins - 1))] += w;
      weight += w;
      squares += w * w;
    }
    const double dispersion = duplication * squares / weight;
    for (const double count : observed)
      excess += std::pow(count - weight / bins, 2) * bins / weight;
    excess -= (bins - 1) * dispersion;
    variance += 2 * (bins - 1) * dispersion * dispersion;
  }
  return (excess - standard_errors * std::sqrt(variance)) / uniforms.total_weight();
}

/// A mixture near the maximum size is limited by that, and not by its rows. A smaller one is
/// regularized, which trades some divergence for less variance.
double choose_max_divergence(std::size_t component_count, std::size_t d, double row_count) {
  constexpr double limit_at_capacity = 0.005;
  constexpr double base_limit = 0.02;
  if (10 * component_count > 9 * joint::max_components) return limit_at_capacity;
  const std::size_t parameter_count = component_count * (d + 1) * (d + 2) / 2;
  return base_limit + static_cast<double>(parameter_count) / row_count / 3;
}

}  // namespace

joint_misfit measure_misfit(std::vector<gaussian> fit, point_cloud rows,
                            std::size_t condition_count, std::span<const double> duplication) {
  constexpr double min_cell_rows = 4;
  constexpr double duplication_margin = 1.5;
  constexpr std::size_t min_bins = 4;
  const std::size_t d = rows.dimension;
  const double row_count = rows.effective_size();
  joint_misfit worst{.max_divergence = choose_max_divergence(fit.size(), d, row_count)};
  convolve_with_noise(fit, rows);
  const point_cloud uniforms = encode_rows(std::move(fit), rows, condition_count);
  for (std::size_t j = condition_count; j < d; ++j) {
    const double inflation = 1 + duplication_margin * (duplication[j] - 1);
    const auto max_cells = static_cast<std::size_t>(row_count / inflation / min_cell_rows);
    const std::vector<std::size_t> order = order_spatially(observations::select_leading(rows, j));
    for (std::size_t groups = 1; groups <= (j == 0 ? 1 : max_cells); groups *= 2) {
      for (std::size_t bins = min_bins; groups * bins <= max_cells; bins *= 4) {
        const double divergence = bound_divergence(uniforms, j, order, groups, bins, inflation);
        if (divergence > worst.divergence) worst = {divergence, j, worst.max_divergence};
      }
    }
  }
  return worst;
}

void require_agreement(const joint_misfit& misfit, const std::vector<variable>& variables) {
  if (misfit.divergence <= misfit.max_divergence) return;
  throw limit_exceeded(fmt::format(
      "no mixture of up to {} Gaussians fits {}{}: the chi-square divergence from the rows is at "
      "least {:.2g}, and the limit is {:.2g}; subtract its trend, fit narrower ranges separately, "
      "or "
      "omit it if it is a function of the others",
      joint::max_components, variables[misfit.variable].name,
      misfit.variable > 0 ? " given the variables before it" : "", misfit.divergence,
      misfit.max_divergence));
}

}  // namespace entrodraw::estimation
