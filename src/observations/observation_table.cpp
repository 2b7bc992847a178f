#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "multivariate/model/quantizer.hpp"
#include "observations/observations.hpp"
#include "observations/point_mass_cells.hpp"
#include "random/random_stream.hpp"

namespace entrodraw::observations {
namespace {

/// The distance from values[index] to its nearest neighbour.
double get_nearest_gap(sorted_sample values, std::size_t index) {
  return std::min(index > 0 ? values[index].x - values[index - 1].x : inf,
                  index + 1 < values.size() ? values[index + 1].x - values[index].x : inf);
}

/// Adds normal noise, truncated at `bounds`, to each value that is tied or lies on a bound. A point
/// mass gets so little that it stays apart from its neighbours, and none unless `is_condition`.
void jitter_ties(sorted_sample distinct, sorted_sample point_masses, domain bounds,
                 bool is_condition, std::span<double> values, random::random_stream& random) {
  constexpr double sigma_in_steps = 0.45;  // The full width at half maximum is about one step.
  constexpr double point_mass_sigma = 0.1;
  constexpr int max_attempts = 100;
  const auto needs_jitter = [&](const weighted_value& value) {
    return value.is_tied() || value.x <= bounds.lower || value.x >= bounds.upper;
  };
  if (point_masses.empty() && std::ranges::none_of(distinct, needs_jitter)) return;
  for (double& x : values) {
    const auto match = std::ranges::upper_bound(distinct.subspan(1), x, {}, &weighted_value::x) - 1;
    const auto index = static_cast<std::size_t>(match - distinct.begin());
    if (std::ranges::binary_search(point_masses, match->x, {}, &weighted_value::x)) {
      x = match->x;
      if (is_condition) x += point_mass_sigma * get_nearest_gap(distinct, index) * random.normal();
      continue;
    }
    if (!needs_jitter(*match)) continue;
    const double sigma = sigma_in_steps * estimate_spacing(distinct, index);
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      const double jittered = x + sigma * random.normal();
      if (!(jittered > bounds.lower && jittered < bounds.upper)) continue;
      x = jittered;
      break;
    }
  }
}

/// Gives the first of each set of identical rows their total weight, and the others none.
std::vector<double> merge_identical_rows(std::span<const column* const> columns,
                                         std::vector<double> weights) {
  const std::size_t row_count = columns.front()->values.size();
  weights.resize(row_count, 1);
  const auto is_less = [&](std::size_t a, std::size_t b) {
    for (const column* c : columns) {
      if (c->values[a] != c->values[b]) return c->values[a] < c->values[b];
    }
    return false;
  };
  std::vector<std::size_t> order(row_count);
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, is_less);
  for (std::size_t i = row_count; i-- > 1;) {
    if (!is_less(order[i - 1], order[i]))
      weights[order[i - 1]] += std::exchange(weights[order[i]], 0);
  }
  return weights;
}

/// The source row of each point of the cloud, whose weights it writes to `point_weights`.
std::vector<std::size_t> expand_rows(std::span<const double> weights, std::size_t row_count,
                                     bool are_counts, std::vector<double>& point_weights) {
  constexpr double max_copies = 200'000;
  point_weights.clear();
  // A row with a count is repeated, so that its copies can be in different cross-validation folds.
  const double copy_weight =
      std::max(1.0, std::accumulate(weights.begin(), weights.end(), 0.0) / max_copies);
  std::vector<std::size_t> source_rows;
  for (std::size_t row = 0; row < row_count; ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight == 0) continue;
    const double copies = are_counts ? std::ceil(weight / copy_weight) : 1;
    source_rows.insert(source_rows.end(), static_cast<std::size_t>(copies), row);
    point_weights.resize(source_rows.size(), weight / copies);
  }
  return source_rows;
}

}  // namespace

observation_table::observation_table(const std::vector<column>& y, const std::vector<column>& x,
                                     const weights& row_weights, point_mass_policy policy)
    : cloud(x.size() + y.size()) {
  constexpr double max_duplication = 1.1;
  if (y.empty() || cloud.dimension > joint::max_observed_dimension) {
    throw invalid_argument(
        fmt::format("y.size() ({}) must be positive, and y.size() + x.size() ({}) at most {}",
                    y.size(), cloud.dimension, joint::max_observed_dimension));
  }
  const std::size_t row_count = y.front().values.size();
  std::vector<const column*> columns;
  for (std::size_t j = 0; j < cloud.dimension; ++j) {
    const column& c = *columns.emplace_back(j < x.size() ? &x[j] : &y[j - x.size()]);
    if (c.values.size() == row_count) continue;
    throw invalid_argument(fmt::format("columns must have equal lengths: {} has {} and {} has {}",
                                       c.name, c.values.size(), y.front().name, row_count));
  }
  conditions.resize(x.size());
  read_columns(columns, row_weights, policy);
  if (std::ranges::max(duplication) > max_duplication) {
    // Identical rows, as in a Markov chain, are one observation with a larger weight.
    const weights merged(merge_identical_rows(columns, row_weights.values));
    const auto unique_count = std::ranges::count_if(merged.values, [](double w) { return w > 0; });
    if (static_cast<double>(cloud.size()) > max_duplication * static_cast<double>(unique_count)) {
      read_columns(columns, merged, policy);
    }
  }
  for (std::size_t j = 0; j < x.size(); ++j) {
    const auto& [name, observed, range] = x[j];
    const auto [min_x, max_x] = std::ranges::minmax(observed);
    conditions[j] = {name, std::isinf(range.lower) ? min_x : range.lower,
                     std::isinf(range.upper) ? max_x : range.upper};
  }
}

void observation_table::read_columns(std::span<const column* const> columns,
                                     const weights& row_weights, point_mass_policy policy) {
  constexpr std::size_t max_clusters = 16;
  const std::size_t d = columns.size();
  const std::size_t row_count = columns.front()->values.size();
  const std::vector<double> weights = normalize_row_weights(row_weights, row_count);
  marginals.clear();
  variables.clear();
  cells.clear();
  duplication.clear();
  const std::vector<std::size_t> source_rows =
      expand_rows(weights, row_count, row_weights.are_counts, cloud.weights);
  cloud.points.resize(cloud.size() * d);
  random::random_stream random(0);
  std::size_t cluster_count = 1;
  for (std::size_t j = 0; j < d; ++j) {
    const auto& [name, observed, range] = *columns[j];
    const bool is_condition = j < conditions.size();
    const std::vector<weighted_value> distinct =
        collect_varying(name, observed, range, weights, row_weights.are_counts);
    const domain bounds = is_condition ? domain{-inf, inf} : range;
    const separated_sample parts = separate_point_masses(distinct, bounds);
    variables.push_back({name, bounds.lower, bounds.upper});
    duplication.push_back(estimate_duplication(parts.continuous));
    std::vector<double> values(cloud.size());
    for (std::size_t n = 0; n < values.size(); ++n) values[n] = observed[source_rows[n]];
    jitter_ties(distinct, parts.point_masses, is_condition ? bounds : parts.bounds, is_condition,
                values, random);
    if (is_condition || parts.point_masses.empty()) {
      marginals.emplace_back(distinct, bounds);
    } else if (policy == point_mass_policy::reject) {
      throw invalid_argument(fmt::format(
          "{} has a point mass at {}, which a family or a network cannot represent; use "
          "estimate_conditional (fit --no-table), or the standard encoder",
          name, std::ranges::max(parts.point_masses, {}, &weighted_value::weight).x));
    } else {
      // Each combination of clusters needs its own components.
      const std::size_t level_count =
          parts.point_masses.size() + (parts.continuous.empty() ? 0 : 1);
      const bool is_clustered =
          policy == point_mass_policy::clustered && cluster_count * level_count <= max_clusters;
      if (is_clustered) cluster_count *= level_count;
      cells.resize(d);
      cells[j] = make_cells(parts, is_clustered);
      for (double& value : values) value = joint::dequantize(cells[j], value, random.uniform());
      const domain latent = joint::get_latent_range(cells[j], bounds);
      marginals.emplace_back(collect_varying(name, values, latent, cloud.weights), latent);
    }
    for (std::size_t n = 0; n < values.size(); ++n) cloud.points[n * d + j] = values[n];
  }
}

}  // namespace entrodraw::observations
