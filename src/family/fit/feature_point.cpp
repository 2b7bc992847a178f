#include "family/fit/feature_point.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace entrodraw::families {
namespace {

// The encoder's segments resolve every feature, so a few points in each detect them all.
std::vector<double> list_sample_points(const univariate::encoder& encoder, domain range) {
  constexpr int points_per_segment = 8;
  const univariate::component& component = encoder.components.front();
  std::vector<double> points{range.lower};
  for (std::size_t k = component.find(range.lower, univariate::edge::closed);
       k < component.segments.size(); ++k) {
    const univariate::mapped_interval& segment = component.segments[k].span;
    if (segment.lower >= range.upper) break;
    const univariate::mapped_interval span = segment.subinterval(
        std::max(segment.lower, range.lower), std::min(segment.upper, range.upper));
    if (span.lower > points.back()) points.push_back(points.back() / 2 + span.lower / 2);
    for (int i = 0; i < points_per_segment; ++i) {
      points.push_back(span.position((i + 0.5) / points_per_segment));
    }
    points.push_back(span.upper);
  }
  if (points.back() < range.upper) points.push_back(points.back() / 2 + range.upper / 2);
  points.push_back(range.upper);
  return points;
}

// Golden-section search, which needs no smoothness, from an x that is higher than both ends.
template <class Objective>
double maximize(Objective objective, double lower, double x, double upper) {
  constexpr int iteration_count = 70;
  constexpr double golden_fraction = 0.382;
  double best = objective(x);
  for (int i = 0; i < iteration_count; ++i) {
    const bool is_upward = upper - x > x - lower;
    const double trial = std::lerp(x, is_upward ? upper : lower, golden_fraction);
    if (const double value = objective(trial); value > best) {
      (is_upward ? lower : upper) = x;
      x = trial;
      best = value;
    } else {
      (is_upward ? upper : lower) = trial;
    }
  }
  return x;
}

}  // namespace

double find_feature(const univariate::encoder& encoder, domain range, feature_point kind) {
  constexpr domain finite{1e-300, 1e300};
  const auto get_log_density = [&](double x) {
    return std::log(std::clamp(encoder.density(x), finite.lower, finite.upper));
  };
  const double first = get_log_density(range.lower);
  const double slope = (get_log_density(range.upper) - first) / (range.upper - range.lower);
  const auto get_height = [&](double x) {
    const double delta = get_log_density(x) - first - slope * (x - range.lower);
    return kind == feature_point::maximum ? delta : -delta;
  };
  const std::vector<double> points = list_sample_points(encoder, range);
  std::vector<double> heights(points.size());
  std::ranges::transform(points, heights.begin(), get_height);

  // Take the first of nearly equal features, or rounding would choose between them.
  constexpr double tie_fraction = 0.7;
  const double min_height = tie_fraction * std::ranges::max(heights);
  const auto is_candidate = [min_height](double h) { return h >= min_height; };
  const auto start = std::ranges::find_if(heights, is_candidate);
  const auto peak = std::max_element(start, std::find_if_not(start, heights.end(), is_candidate));
  if (peak == heights.begin() || peak + 1 >= heights.end()) return range.lower;
  const auto index = peak - heights.begin();
  return maximize(get_height, points[index - 1], points[index], points[index + 1]);
}

}  // namespace entrodraw::families
