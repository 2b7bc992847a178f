#include "estimation/batch_em.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "multivariate/mixture/mixture_fit.hpp"

namespace entrodraw::estimation {
namespace {

/// Partitions `order` at the median of its widest variable, recursively.
void partition_at_medians(const point_cloud& rows, std::span<std::size_t> order) {
  constexpr std::size_t leaf_size = 4;
  constexpr std::size_t max_probes = 32;
  if (order.size() <= leaf_size) return;
  std::size_t axis = 0;
  double max_width = 0;
  for (std::size_t j = 0; j < rows.dimension; ++j) {
    double width = 0;
    for (std::size_t i = 1; i < std::min(order.size(), max_probes); ++i) {
      width += std::abs(rows[order[i]][j] - rows[order[order.size() - i]][j]);
    }
    if (width > max_width) axis = j;
    max_width = std::max(max_width, width);
  }
  const std::size_t half = order.size() / 2;
  std::ranges::nth_element(order, order.begin() + static_cast<std::ptrdiff_t>(half), {},
                           [&](std::size_t n) { return rows[n][axis]; });
  partition_at_medians(rows, order.first(half));
  partition_at_medians(rows, order.subspan(half));
}

std::size_t choose_batch_size(std::size_t components, const point_cloud& rows) {
  constexpr std::size_t min_size = 256;
  constexpr std::size_t rows_per_mean = 12;
  return std::min(rows.size(), std::max(min_size, rows_per_mean * components * rows.dimension));
}

}  // namespace

std::vector<std::size_t> order_spatially(const point_cloud& rows) {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  if (rows.dimension > 0) partition_at_medians(rows, order);
  return order;
}

point_cloud sort_spatially(const point_cloud& rows) {
  point_cloud sorted(rows.dimension);
  for (const std::size_t n : order_spatially(rows)) sorted.add(rows[n], rows.weights[n]);
  return sorted;
}

std::vector<gaussian> seed_mixture(const point_cloud& rows, std::size_t count,
                                   random_stream& random) {
  constexpr std::size_t max_count_to_retry = 10;  // Among more, one poor seed matters little.
  const point_cloud batch = draw_stratified_batch(rows, choose_batch_size(count, rows), random);
  joint::fitted_mixture best = joint::fit_mixture(batch, count, random, /*max_steps=*/1);
  if (count <= max_count_to_retry) {
    joint::fitted_mixture other = joint::fit_mixture(batch, count, random, /*max_steps=*/1);
    if (other.mean_log_density > best.mean_log_density) best = std::move(other);
  }
  return std::move(best.components);
}

std::vector<gaussian> run_batch_em(std::vector<gaussian> fit, const point_cloud& rows,
                                   double prior_rows, std::size_t min_batch,
                                   random_stream& random) {
  const std::size_t size = std::max(min_batch, choose_batch_size(fit.size(), rows));
  const std::size_t small_steps = fit.size() == 1 ? 0 : 8;
  std::vector<joint::em_step> steps(small_steps, {.batch_size = size, .momentum = 0.7});
  steps.insert(steps.end(), {{.batch_size = 3 * size, .momentum = 0.5}, {.momentum = 0}});
  return run_em(std::move(fit), rows, {.steps = steps, .prior_rows = prior_rows}, &random);
}

std::vector<gaussian> run_full_em(std::vector<gaussian> fit, const point_cloud& rows,
                                  double prior_rows, random_stream& random) {
  constexpr std::size_t step_count = 12;
  std::vector<joint::em_step> steps(step_count, {.momentum = 0.7});
  steps.emplace_back();
  return run_em(std::move(fit), rows, {.steps = steps, .prior_rows = prior_rows}, &random);
}

std::vector<gaussian> run_final_em(std::vector<gaussian> fit, const point_cloud& rows,
                                   double prior_rows, random_stream& random) {
  constexpr std::size_t first_batch = 15'000;
  constexpr std::size_t few_rows = 1600;      // More steps would lose the variety of the folds.
  constexpr std::size_t many_rows = 100'000;  // The batches leave little for full steps.
  std::vector<joint::em_step> steps;
  for (std::size_t size = first_batch; size < rows.size() / 2; size += size / 2) {
    steps.push_back({.batch_size = size, .momentum = 0.6});
  }
  std::size_t full_steps = rows.size() > few_rows ? 4 : 2;
  if (rows.size() > many_rows) full_steps = 1;
  steps.insert(steps.end(), full_steps, {.momentum = 0.4});
  return run_em(std::move(fit), rows, {.steps = steps, .prior_rows = prior_rows}, &random);
}

}  // namespace entrodraw::estimation
