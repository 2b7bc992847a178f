#include "observations/compressed_sample.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>
#include <queue>

namespace entrodraw::observations {
namespace {

/// The values with indices in [first, end). It must be split if `excess` is above 1.
struct cell {
  double excess;
  std::size_t first;
  std::size_t end;

  bool operator<(const cell& other) const { return excess < other.excess; }
};

/// Bisects cells until each has a small weight and a small Kolmogorov distance from uniform.
std::vector<cell> divide_into_cells(sorted_sample values) {
  constexpr std::size_t max_cells = 1000;
  constexpr std::size_t probe_count = 32;
  std::vector<double> cumulative{0};
  cumulative.reserve(values.size() + 1);
  for (const weighted_value& value : values) cumulative.push_back(cumulative.back() + value.weight);
  const double min_cells = 12 * std::pow(std::min(cumulative.back(), 1e7), 0.2);
  const double max_weight = cumulative.back() / min_cells;
  const auto make_cell = [&](std::size_t first, std::size_t end) -> cell {
    const std::size_t count = end - first;
    if (count <= 2) return {0, first, end};
    const double weight = cumulative[end] - cumulative[first];
    const double width = values[end - 1].x - values[first].x;
    const double gap = width / static_cast<double>(count - 1);
    double distance = 0;
    for (std::size_t probe = 0; probe <= probe_count; ++probe) {
      const std::size_t i = first + probe * (count - 1) / probe_count;
      const double uniform_cdf = (values[i].x - values[first].x + gap / 2) / (width + gap);
      const double sample_cdf = (cumulative[i] - cumulative[first] + values[i].weight / 2) / weight;
      distance = std::max(distance, std::abs(uniform_cdf - sample_cdf));
    }
    const double max_distance = std::min(0.25, 1.5 / std::sqrt(weight));
    return {std::max(weight / max_weight, distance / max_distance), first, end};
  };
  std::priority_queue<cell> queue;
  queue.push(make_cell(0, values.size()));
  while (queue.top().excess > 1 && queue.size() < max_cells) {
    const auto [excess, first, end] = queue.top();
    queue.pop();
    const double middle = std::midpoint(values[first].x, values[end - 1].x);
    const weighted_value* after =
        std::ranges::upper_bound(&values[first], &values[end - 1], middle, {}, &weighted_value::x);
    const auto split = static_cast<std::size_t>(after - values.data());
    queue.push(make_cell(first, split));
    queue.push(make_cell(split, end));
  }
  std::vector<cell> cells;
  for (; !queue.empty(); queue.pop()) cells.push_back(queue.top());
  std::ranges::sort(cells, {}, &cell::first);
  return cells;
}

/// The two-point Gauss quadrature rule of the values, which has their first three moments.
std::array<weighted_value, 2> compute_gauss_pair(sorted_sample values) {
  constexpr double min_variance = 1e-12;  // In units of the squared width.
  const double origin = values.front().x;
  const double width = values.back().x - origin;
  double weight = 0;
  double mean = 0;
  for (const weighted_value& value : values) {
    weight += value.weight;
    mean += value.weight * ((value.x - origin) / width);
  }
  mean /= weight;
  double second = 0;
  double third = 0;
  for (const weighted_value& value : values) {
    const double offset = (value.x - origin) / width - mean;
    second += value.weight * offset * offset;
    third += value.weight * offset * offset * offset;
  }
  if (!(second > min_variance * weight)) return {{{origin + width * mean, weight}, {}}};
  const double shift = third / second / 2;
  const double half_gap = std::sqrt(second / weight + shift * shift);
  const auto make_node = [&](double sign) {
    return weighted_value{origin + width * std::clamp(mean + shift + sign * half_gap, 0.0, 1.0),
                          weight * (half_gap - sign * shift) / (2 * half_gap)};
  };
  return {make_node(-1), make_node(1)};
}

double estimate_rounding_margin(sorted_sample values, std::size_t index) {
  return values[index].is_tied() ? estimate_spacing(values, index) / 2 : 0;
}

}  // namespace

double sum_weights(sorted_sample values) {
  double sum = 0;
  for (const weighted_value& value : values) sum += value.weight;
  return sum;
}

double estimate_spacing(sorted_sample values, std::size_t index) {
  assert(values.size() >= 2 && index < values.size());
  constexpr std::size_t window = 8;
  const std::size_t last = values.size() - 1;
  const std::size_t count = std::min(window, last);
  const std::size_t first = std::min(index - std::min(index, count / 2), last - count);
  std::array<double, window> gaps{};
  for (std::size_t i = 0; i < count; ++i) gaps[i] = values[first + i + 1].x - values[first + i].x;
  double* median = &gaps[(count - 1) / 2];
  std::nth_element(gaps.data(), median, gaps.data() + count);
  if (values[index].is_tied()) return *median;
  // An isolated value locates its mass only to within the distance to its nearest neighbour.
  const double left = index > 0 ? values[index].x - values[index - 1].x : inf;
  const double right = index < last ? values[index + 1].x - values[index].x : inf;
  return std::max(*median, std::min(left, right));
}

compressed_sample::compressed_sample(sorted_sample values, domain known_bounds)
    : bounds(known_bounds), support(known_bounds), extremes{values.front().x, values.back().x} {
  constexpr std::size_t max_uncompressed = 300;
  constexpr double normal_interquartile_range = 1.349;
  const std::size_t last = values.size() - 1;
  data_range = {std::max(bounds.lower, extremes.lower - estimate_rounding_margin(values, 0)),
                std::min(bounds.upper, extremes.upper + estimate_rounding_margin(values, last))};
  const auto add_point = [&](weighted_value point, std::size_t index, double min_spacing = 0) {
    if (!(point.weight > 0)) return;
    const double step = estimate_spacing(values, index);
    // A value on a bound moves to the middle of the half step inside it.
    const double lower_offset = std::min(step, values[1].x - values[0].x) / 4;
    const double upper_offset = std::min(step, values[last].x - values[last - 1].x) / 4;
    x.push_back(point.x);
    if (point.x <= bounds.lower) x.back() = bounds.lower + lower_offset;
    if (point.x >= bounds.upper) x.back() = bounds.upper - upper_offset;
    weight.push_back(point.weight);
    spacing.push_back(std::max(step, min_spacing));
    size += point.weight;
  };
  if (values.size() <= max_uncompressed) {
    for (std::size_t i = 0; i < values.size(); ++i) add_point(values[i], i);
  } else {
    for (const auto& [excess, first, end] : divide_into_cells(values)) {
      const std::size_t count = end - first;
      if (count <= 2) {
        for (std::size_t i = first; i < end; ++i) add_point(values[i], i);
        continue;
      }
      const std::array pair = compute_gauss_pair(values.subspan(first, count));
      const double node_spacing = (values[end - 1].x - values[first].x) * 0.6;
      add_point(pair[0], first + count / 4, node_spacing);
      add_point(pair[1], end - 1 - count / 4, node_spacing);
    }
  }
  median = quantile(0.5);
  const auto middle = std::min(std::ranges::lower_bound(x, median), x.end() - 1) - x.begin();
  // The last two terms keep it positive where most values are tied.
  spread = std::max({(quantile(0.75) - quantile(0.25)) / normal_interquartile_range,
                     (quantile(0.9) - quantile(0.1)) / 10, spacing[middle]});
}

double compressed_sample::quantile(double probability) const {
  double remaining = probability * size;
  std::size_t i = 0;
  for (; i + 1 < x.size() && remaining > weight[i]; ++i) remaining -= weight[i];
  return x[i];
}

}  // namespace entrodraw::observations
