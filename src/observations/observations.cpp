#include "observations/observations.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <boost/sort/pdqsort/pdqsort.hpp>

namespace entrodraw::observations {
namespace {

// Squares of lengths, and of their ratios, must stay within the range of doubles.
constexpr double max_magnitude = 1e100;
constexpr double min_magnitude = 1e-100;

/// Sorts the values, and merges those that differ only by rounding, as 0.1 + 0.2 and 0.3 do.
void merge_ties(std::vector<weighted_value>& values) {
  assert(!values.empty());
  constexpr double tie_tolerance = 4 * std::numeric_limits<double>::epsilon();
  boost::sort::pdqsort_branchless(values.begin(), values.end(),
                                  [](const auto& a, const auto& b) { return a.x < b.x; });
  std::size_t last = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i].x - values[last].x <= tie_tolerance * std::abs(values[i].x)) {
      values[last].weight += values[i].weight;
      values[last].count += values[i].count;
    } else {
      values[++last] = values[i];
    }
  }
  values.resize(last + 1);
}

}  // namespace

std::vector<double> normalize_row_weights(const weights& row_weights, std::size_t row_count) {
  constexpr double max_total_count = 1e12;
  std::vector<double> values = row_weights.values;
  if (values.empty()) return values;
  if (values.size() != row_count) {
    throw invalid_argument(
        fmt::format("got {} weights for {} rows; give one per row", values.size(), row_count));
  }
  for (std::size_t row = 0; row < row_count; ++row) {
    if (values[row] >= 0 && std::isfinite(values[row])) continue;
    throw row_error(
        row, fmt::format("the weight is {}; it must be finite and not negative", values[row]));
  }
  const double largest = std::ranges::max(values);
  if (largest == 0) throw invalid_argument("every weight is zero; at least two must be positive");
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value / largest;
    squares += std::pow(value / largest, 2);
  }
  if (row_weights.are_counts && (sum * largest < 2 || sum * largest > max_total_count)) {
    throw invalid_argument(fmt::format(
        "the sum of the counts must be in [2, {:g}], got {:g}; pass other numbers as weights",
        max_total_count, sum * largest));
  }
  for (double& value : values) {
    if (!row_weights.are_counts) value = value / largest * (sum / squares);
    if (value < min_magnitude) value = 0;
  }
  return values;
}

std::vector<weighted_value> collect_values(std::string_view name, std::span<const double> values,
                                           domain bounds, std::span<const double> weights,
                                           bool are_counts) {
  assert(weights.empty() || weights.size() == values.size());
  const auto [lower, upper] = bounds;
  if (!(lower < upper)) {
    throw invalid_argument(
        fmt::format("the bounds of {} must have lower < upper, got [{}, {}]", name, lower, upper));
  }
  if (values.size() < 2 || values.size() > max_observations) {
    const std::string message = fmt::format("{} must have from 2 to {} values, got {}", name,
                                            max_observations, values.size());
    if (values.size() < 2) throw invalid_argument(message);
    throw limit_exceeded(message);
  }
  std::vector<weighted_value> distinct;
  distinct.reserve(values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double x = values[row];
    if (!(std::abs(x) <= max_magnitude)) {
      const char* remedy = std::isfinite(x) ? "rescale it to within 1e100" : "remove the row";
      throw row_error(row, fmt::format("{} is {}; {}", name, x, remedy));
    }
    if (x < lower || x > upper) {
      throw row_error(
          row, fmt::format("{} is {}, outside [{}, {}]; remove the row or widen the bounds", name,
                           x, lower, upper));
    }
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight > 0) distinct.push_back({x, weight, are_counts ? weight : 1});
  }
  merge_ties(distinct);
  return distinct;
}

std::vector<weighted_value> collect_varying(std::string_view name, std::span<const double> values,
                                            domain bounds, std::span<const double> weights,
                                            bool are_counts) {
  std::vector<weighted_value> distinct = collect_values(name, values, bounds, weights, are_counts);
  if (distinct.size() < 2) {
    throw invalid_argument(fmt::format(
        "{} is constant ({} in every row{}), so it has no density; use `lines` for a fixed value",
        name, distinct.front().x, weights.empty() ? "" : " of positive weight"));
  }
  if (distinct.back().x - distinct.front().x >= min_magnitude) return distinct;
  throw invalid_argument(fmt::format("{} varies by less than {}; rescale it", name, min_magnitude));
}

joint::point_cloud select_leading(const joint::point_cloud& cloud, std::size_t count) {
  assert(count <= cloud.dimension);
  joint::point_cloud selected(count);
  for (std::size_t n = 0; n < cloud.size(); ++n) selected.add(cloud[n], cloud.weights[n]);
  return selected;
}

}  // namespace entrodraw::observations
