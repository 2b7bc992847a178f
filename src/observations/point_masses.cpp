#include "observations/point_masses.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace entrodraw::observations {
namespace {

/// Whether the values are categories or small counts, and not a rounded continuous variable.
bool is_discrete(sorted_sample values) {
  constexpr double min_mean_count = 3;
  constexpr std::size_t max_levels = 4;
  constexpr std::size_t max_integer_levels = 10;
  constexpr double max_small_integer = 30;
  constexpr double min_duplication = 20;
  double total_count = 0;
  std::size_t tied_count = 0;
  bool is_integer = true;
  for (const weighted_value& value : values) {
    total_count += value.count;
    tied_count += value.is_tied() ? 1 : 0;
    is_integer = is_integer && value.x == std::round(value.x);
  }
  if (total_count < min_mean_count * static_cast<double>(values.size())) return false;
  if (2 * tied_count < values.size()) return false;
  if (values.size() <= (is_integer ? max_integer_levels : max_levels)) return true;
  if (is_integer && values.front().x >= 0 && values.back().x <= max_small_integer) return true;
  return estimate_duplication(values) >= min_duplication;
}

/// The repeats of values[index] that chance explains, from its neighbours in `direction` (+-1).
double predict_repeats(sorted_sample values, std::ptrdiff_t index, std::ptrdiff_t direction,
                       bool has_duplicates) {
  constexpr int max_window = 8;
  constexpr double sufficient_repeats = 30;
  constexpr double max_gap_in_steps = 20;  // Beyond this a neighbour is not on the same grid.
  const auto has_neighbour = [&](int distance) {
    const std::ptrdiff_t i = index + direction * distance;
    return i >= 0 && i < std::ssize(values);
  };
  const auto get_repeats = [&](int distance) {
    if (!has_neighbour(distance)) return 0.0;
    return std::max(values[index + direction * distance].count - 1, 0.0);
  };
  if (!has_neighbour(1)) return 0;
  double sum = 0;
  int window = 0;
  // The limit on each term keeps one point mass from masking another.
  while (window < max_window && has_neighbour(window + 1) && sum < sufficient_repeats) {
    sum += std::min(get_repeats(++window), get_repeats(0));
  }
  const double gap = std::abs(values[index + direction].x - values[index].x);
  if (gap > max_gap_in_steps * estimate_spacing(values, static_cast<std::size_t>(index))) return 0;
  if (has_duplicates) return sum / window;
  // A smooth peak is log-concave, so it is below the geometric extrapolation of its flank.
  const double growth = has_neighbour(2) ? (get_repeats(1) + 1) / (get_repeats(2) + 1) : 1;
  return std::max(sum / window, get_repeats(1) * std::max(growth, 1.0));
}

/// Repeats have a Poisson distribution after rounding. With `has_duplicates`, as in a Markov chain,
/// it is geometric.
bool is_point_mass(sorted_sample values, std::ptrdiff_t index, bool has_duplicates) {
  constexpr double safety_factor = 2;
  constexpr double min_expected = 0.06;
  constexpr double min_log_ratio = 5;  // After a correction for the number of values tested.
  const double repeats = values[index].count - 1;
  if (repeats < 2) return false;
  const double expected =
      min_expected + safety_factor * std::max(predict_repeats(values, index, -1, has_duplicates),
                                              predict_repeats(values, index, 1, has_duplicates));
  const double log_ratio = has_duplicates ? repeats * std::log1p(1 / expected)
                                          : compute_poisson_log_ratio(repeats, expected);
  return repeats > expected && log_ratio > min_log_ratio + std::log(values.size());
}

}  // namespace

separated_sample separate_point_masses(std::vector<weighted_value> values, domain bounds) {
  if (is_discrete(values)) return {std::move(values), {}, bounds};
  const bool has_duplicates = estimate_duplication(values) > 1;
  std::vector<weighted_value> point_masses;
  for (std::ptrdiff_t i = 0; i < std::ssize(values); ++i) {
    if (is_point_mass(values, i, has_duplicates)) point_masses.push_back(values[i]);
  }
  if (point_masses.empty()) return {{}, std::move(values), bounds};
  if (point_masses.front().x == values.front().x) bounds.lower = values.front().x;
  if (point_masses.back().x == values.back().x) bounds.upper = values.back().x;
  std::vector<weighted_value> continuous;
  std::ranges::set_difference(values, point_masses, std::back_inserter(continuous), {},
                              &weighted_value::x, &weighted_value::x);
  if (continuous.size() < 2 || is_discrete(continuous)) return {std::move(values), {}, bounds};
  return {std::move(point_masses), std::move(continuous), bounds};
}

double estimate_duplication(sorted_sample values) {
  constexpr double max_gap_ratio = 1.6;   // Random gaps are this similar with probability 0.23.
  constexpr double max_sparse_count = 5;  // Beside such a value, points of a grid may be empty.
  constexpr double multiple_tolerance = 0.01;
  double sum = 0;
  double squares = 0;
  std::ptrdiff_t irregular_majority = 0;
  for (std::size_t i = 1; i + 1 < values.size(); ++i) {
    const double count = values[i].count;
    sum += count;
    squares += count * count;
    if (!values[i].is_tied()) continue;
    const double left = values[i].x - values[i - 1].x;
    const double right = values[i + 1].x - values[i].x;
    const double ratio = std::max(left / right, right / left);
    const bool is_multiple = std::abs(ratio - std::round(ratio)) < multiple_tolerance;
    const bool is_regular = ratio < max_gap_ratio || (count <= max_sparse_count && is_multiple);
    irregular_majority += is_regular ? -1 : 1;
  }
  return irregular_majority > 0 ? std::max(squares / sum, 1.0) : 1;
}

}  // namespace entrodraw::observations
