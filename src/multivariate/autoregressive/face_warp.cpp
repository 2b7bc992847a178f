#include "multivariate/autoregressive/face_warp.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "multivariate/model/segment.hpp"

namespace entrodraw::joint {
namespace {

/// A margin spans thousands of doubles, which are densest near a face at zero.
double get_min_margin(const box& support, std::size_t axis, double face) {
  return std::clamp(1e-12 * std::abs(face) / support.width(axis), min_face_margin, 1.0);
}

}  // namespace

face_warp::face_warp(const box& support, const autoregressive_data& data, std::size_t axis)
    : lower_(support.lower[axis]), upper_(support.upper[axis]) {
  if (data.face_margins.empty() || data.face_margins[axis] == no_face_margins) return;
  lower_margin_ = data.face_margins[axis][0] * support.width(axis);
  upper_margin_ = data.face_margins[axis][1] * support.width(axis);
}

double face_warp::to_inner(double x) const {
  return is_identity() ? x : std::log((x - lower_ + lower_margin_) / (upper_ - x + upper_margin_));
}

double face_warp::to_outer(double t) const {
  if (is_identity()) return clamp_to_interior(t, lower_, upper_);
  const double distance =
      (upper_ - lower_ + lower_margin_ + upper_margin_) / (1 + std::exp(std::abs(t)));
  const double x =
      t < 0 ? lower_ + (distance - lower_margin_) : upper_ - (distance - upper_margin_);
  return clamp_to_interior(x, lower_, upper_);
}

double face_warp::compute_log_derivative(double t) const {
  if (is_identity()) return 0;
  const double odds = std::exp(t);
  return std::log((upper_ - lower_ + lower_margin_ + upper_margin_) / (2 + odds + 1 / odds));
}

box get_warped_box(const box& support, const autoregressive_data& data) {
  box ranges = support;
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    const face_warp warp(support, data, i);
    ranges.lower[i] = warp.to_inner(support.lower[i]);
    ranges.upper[i] = warp.to_inner(support.upper[i]);
  }
  return ranges;
}

point_cloud warp_cloud(point_cloud cloud, const box& support, const autoregressive_data& data) {
  for (std::size_t i = 0; i < cloud.dimension; ++i) {
    const face_warp warp(support, data, i);
    for (std::size_t n = 0; n < cloud.size(); ++n) cloud[n][i] = warp.to_inner(cloud[n][i]);
  }
  return cloud;
}

std::vector<std::array<double, 2>> measure_pole_margins(target_density& target,
                                                        const point_cloud& mass,
                                                        const autoregressive_data& data) {
  constexpr std::array distances{1e-6, 1e-9};  // As fractions of the range.
  constexpr double max_line_count = 7;
  constexpr double min_exponent = 0.2;
  constexpr double unresolved_mass = 1e-6;  // Within the margin: margin^(1 - exponent).
  const box& support = target.support();
  const std::size_t d = support.dimension();
  const std::size_t line_count =
      target.resolve_budget({max_line_count * 4 * static_cast<double>(d), 0.02}) / (4 * d);
  const auto measure_margin = [&](std::size_t axis, double face, double direction) {
    point_cloud points(d);
    for (std::size_t n = 0; n < 2 * line_count; ++n) {
      points.add(mass[n / 2 * mass.size() / line_count])[axis] =
          face + direction * distances[n % 2] * support.width(axis);
    }
    const std::vector<double> log_f = target.unchecked_log_values(points);
    std::vector<double> exponents(line_count);
    for (std::size_t n = 0; n < line_count; ++n) {
      const double slope =
          (log_f[2 * n + 1] - log_f[2 * n]) / std::log(distances[0] / distances[1]);
      exponents[n] = std::isfinite(slope) ? slope : 0;
    }
    std::ranges::sort(exponents);
    const double exponent = std::min(exponents[line_count / 2], 0.9);
    if (exponent < min_exponent) return 1.0;
    return std::max(std::pow(unresolved_mass, 1 / (1 - exponent)),
                    get_min_margin(support, axis, face));
  };
  std::vector margins(d, no_face_margins);
  for (std::size_t i = 0; i < d; ++i) {
    if (line_count == 0 || std::isinf(support.width(i)) || data.bin_counts[i] > 0) continue;
    margins[i] = {measure_margin(i, support.lower[i], 1), measure_margin(i, support.upper[i], -1)};
  }
  return margins;
}

std::vector<std::array<double, 2>> choose_face_margins(const point_cloud& mass, const box& support,
                                                       const autoregressive_data& data) {
  // The distance of the 5% quantile from a face over that of the median is 0.1 for a uniform
  // density, 0.074 for an exponential one, and 0.01 for 1 / sqrt(x).
  constexpr double max_distance_ratio = 0.045;
  // The warp must also resolve mass of the size of a tolerance, which is far nearer to the face.
  constexpr double quantile_fraction = 0.03;
  constexpr std::array probabilities{0.02, 0.05, 0.5, 0.95, 0.98};
  std::vector margins = data.face_margins;
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    if (std::isinf(support.width(i)) || data.bin_counts[i] > 0) continue;
    const std::vector<double> x = mass.quantiles(i, probabilities);
    const auto get_distance = [&](std::size_t side, std::size_t k) {
      const double distance = side == 0 ? x[k] - support.lower[i] : support.upper[i] - x[4 - k];
      return std::clamp(distance / support.width(i), min_face_margin, 1.0);
    };
    const auto is_concentrated = [&](std::size_t side) {
      return get_distance(side, 1) < max_distance_ratio * get_distance(side, 2);
    };
    if (!is_concentrated(0) && !is_concentrated(1)) continue;
    for (const std::size_t side : {0, 1}) {
      // A fraction of the 2% quantile, or much less if the density is still rising there.
      const double ratio = std::min(4 * get_distance(side, 0) / get_distance(side, 1), 1.0);
      const double min_margin =
          get_min_margin(support, i, (side == 0 ? support.lower : support.upper)[i]);
      margins[i][side] = std::clamp(quantile_fraction * get_distance(side, 0) * std::pow(ratio, 4),
                                    min_margin, margins[i][side]);
    }
  }
  return margins;
}

}  // namespace entrodraw::joint
