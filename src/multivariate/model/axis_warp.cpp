#include "multivariate/model/axis_warp.hpp"

#include <cassert>
#include <cmath>
#include <functional>
#include <numbers>

#include <boost/math/special_functions/erf.hpp>

namespace entrodraw::joint {
namespace {

constexpr std::size_t last_knot = axis_warp::segment_count;

double get_knot_probability(std::size_t knot) {
  return normal_cdf(axis_warp::index_to_inner(static_cast<double>(knot)));
}

/// Warps segment j by the harmonic mean of the slopes of ln(width) on its two sides. Slopes of
/// opposite sign indicate a gap or a peak, and the segment is then linear.
segment make_segment(const std::vector<double>& knots, std::size_t j) {
  constexpr double max_slope = 4;
  const auto width = [&knots](std::size_t k) { return knots[k + 1] - knots[k]; };
  if (std::isinf(width(j))) {
    return segment::from_interval(knots[j], knots[j + 1], width(j == 0 ? 1 : j - 1));
  }
  const bool has_left = j > 0 && std::isfinite(width(j - 1));
  const bool has_right = j + 1 < last_knot && std::isfinite(width(j + 1));
  const double left = has_left ? std::log(width(j) / width(j - 1)) : 0;
  const double right = has_right ? std::log(width(j + 1) / width(j)) : 0;
  const double slope = left * right > 0 ? 2 * left * right / (left + right) : 0;
  const double shape = std::exp(-std::clamp(slope, -max_slope, max_slope) / 2);
  return segment::from_interval(knots[j], knots[j + 1], shape);
}

/// Sets the first `count` knots, where the cloud has too few points, by continuing the density at
/// knots[count] towards `end` as an inverse square, which is heavier than most tails.
void extend_lower_tail(std::vector<double>& knots, std::size_t count, double end) {
  const double tail = get_knot_probability(count);
  const double length =
      (knots[count + 1] - knots[count]) * tail / (get_knot_probability(count + 1) - tail);
  const double width = knots[count] - end;
  const double reciprocal = 1 / std::min(length, width) - 1 / width;
  for (std::size_t j = 1; j < count; ++j) {
    const double p = get_knot_probability(j) / tail;
    knots[j] = knots[count] - 1 / (1 / width + (1 / width + reciprocal) * p / (1 - p));
  }
  knots[0] = end;
}

void reflect_knots(std::vector<double>& knots) {
  std::ranges::reverse(knots);
  for (double& knot : knots) knot = -knot;
}

}  // namespace

bool is_increasing(std::span<const double> knots) {
  return std::ranges::adjacent_find(knots, std::not_fn(std::less())) == knots.end();
}

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

double normal_quantile(double p) {
  using no_promotion = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const double clamped = std::clamp(p, min_magnitude, 1 - 0x1p-53);
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * clamped, no_promotion());
}

axis_warp::axis_warp(box support, knot_table knots)
    : support_(std::move(support)), inner_box_(support_), knots_(std::move(knots)) {
  if (is_identity()) return;
  std::ranges::fill(inner_box_.lower, -inner_limit);
  std::ranges::fill(inner_box_.upper, inner_limit);
  for (const std::vector<double>& axis : knots_) {
    assert(axis.size() == segment_count + 1);
    for (std::size_t j = 0; j < segment_count; ++j) segments_.push_back(make_segment(axis, j));
    const double central_width = axis[segment_count / 2 + 1] - axis[segment_count / 2];
    inverse_widths_.push_back(1 / central_width);
    log_jacobian_scale_ += std::log(central_width / spacing);
  }
}

double axis_warp::to_log_jacobian(double scaled_jacobian) const {
  // Only a point in the far tails of many axes at once exceeds these limits.
  return log_jacobian_scale_ + std::log(std::clamp(scaled_jacobian, min_magnitude, max_magnitude));
}

double axis_warp::to_outer(double* point) const {
  if (is_identity()) return 0;
  double jacobian = 1;
  for (std::size_t i = 0; i < knots_.size(); ++i) {
    const auto [j, fraction] = find_segment(point[i]);
    const segment& map = segments_[i * segment_count + j];
    const double t = map.orient(fraction);
    const double reciprocal = 1 / map.divisor(t);  // For the position and the derivative.
    const double slope = map.scale * reciprocal;
    point[i] = clamp_to_interior(map.origin + slope * t, support_.lower[i], support_.upper[i]);
    jacobian *= std::abs(slope) * reciprocal * inverse_widths_[i];
  }
  return to_log_jacobian(jacobian);
}

double axis_warp::to_inner(double* point) const {
  if (is_identity()) return 0;
  double jacobian = 1;
  for (std::size_t i = 0; i < knots_.size(); ++i) {
    std::size_t j = 0;  // The binary search is branchless, since its comparisons are unpredictable.
    for (std::size_t step = segment_count / 2; step > 0; step /= 2) {
      j += step * static_cast<std::size_t>(knots_[i][j + step] <= point[i]);
    }
    const segment& map = segments_[i * segment_count + j];
    const double t = map.to_fraction(point[i]);
    point[i] = index_to_inner(static_cast<double>(j) + map.orient(t));
    jacobian *= map.derivative(t) * inverse_widths_[i];
  }
  return to_log_jacobian(jacobian);
}

point_cloud axis_warp::to_inner(point_cloud cloud) const {
  for (std::size_t n = 0; n < cloud.size(); ++n) to_inner(cloud[n]);
  return cloud;
}

knot_table fit_knots(const point_cloud& cloud, const box& support) {
  constexpr double min_tail_points = 40;
  std::vector<double> probabilities;
  for (std::size_t j = 0; j <= last_knot; ++j) probabilities.push_back(get_knot_probability(j));
  const double min_tail = min_tail_points / cloud.effective_size();
  std::size_t tail_count = 1;
  while (tail_count + 2 < last_knot / 2 && probabilities[tail_count] < min_tail) ++tail_count;

  knot_table knots;
  for (std::size_t i = 0; i < cloud.dimension; ++i) {
    std::vector<double>& axis = knots.emplace_back(cloud.quantiles(i, probabilities));
    // The second pass treats the upper tail, and restores the orientation.
    for (const double end : {support.lower[i], -support.upper[i]}) {
      extend_lower_tail(axis, tail_count, end);
      reflect_knots(axis);
    }
    // Separate the knots that rounding has merged near a pole on a face.
    const double median = axis[last_knot / 2];
    for (std::size_t j = 1, k = last_knot - 1; j < k; ++j, --k) {
      axis[j] = std::max(axis[j], std::nextafter(axis[j - 1], median));
      axis[k] = std::min(axis[k], std::nextafter(axis[k + 1], median));
    }
    if (!is_increasing(axis)) return {};
  }
  return knots;
}

}  // namespace entrodraw::joint
