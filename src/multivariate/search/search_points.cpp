#include "multivariate/search/search_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <entrodraw/options.hpp>

namespace entrodraw::joint {
namespace {

/// A normal density underflows beyond this many standard deviations.
constexpr double underflow_sigmas = 38;

/// Zero if that is inside the range, and otherwise a finite end.
double choose_origin(double lower, double upper, bool prefer_upper) {
  if (lower < 0 && upper > 0) return 0;
  return std::isinf(lower) || (prefer_upper && std::isfinite(upper)) ? upper : lower;
}

/// origin + offset, or its reflection about `origin` if that is out of range.
double add_offset(double origin, double offset, double lower, double upper) {
  return origin + offset > lower && origin + offset < upper ? origin + offset : origin - offset;
}

}  // namespace

double compute_log_volume(const box& bounds) {
  double sum = 0;
  for (std::size_t i = 0; i < bounds.dimension(); ++i) sum += std::log(bounds.width(i));
  return sum;
}

box clip_to_mass(box support, const extent& mass, double sigmas) {
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    support.lower[i] = std::max(support.lower[i], mass.centre[i] - sigmas * mass.spread[i]);
    support.upper[i] = std::min(support.upper[i], mass.centre[i] + sigmas * mass.spread[i]);
  }
  return support;
}

void draw_uniform_point(const box& bounds, random_stream& random, double* point) {
  for (std::size_t i = 0; i < bounds.dimension(); ++i) {
    point[i] = random.uniform(bounds.lower[i], bounds.upper[i]);
  }
}

double draw_near_mass(const box& bounds, const extent& mass, random_stream& random, double* point) {
  constexpr double max_uniform_width = 8;  // In units of `scale`.
  const std::size_t d = bounds.dimension();
  const bool is_around_origin = random.uniform_index(2) == 0;
  const bool is_isotropic = random.uniform_index(4) != 0;  // Variables usually share their units.
  const auto get_length = [&](std::size_t i) {
    return mass.spread[i] + (is_around_origin ? std::abs(mass.centre[i]) : 0);
  };
  double mean_length = 0;
  for (std::size_t i = 0; i < d; ++i) mean_length += get_length(i) / static_cast<double>(d);
  constexpr domain origin_log_factors{-0.4, 1.2};
  constexpr domain mass_log_factors{0.5, 3.4};
  const domain log_factors = is_around_origin ? origin_log_factors : mass_log_factors;
  const double factor = std::exp(random.uniform(log_factors.lower, log_factors.upper));
  double volume = 1;
  for (std::size_t i = 0; i < d; ++i) {
    const double lower = bounds.lower[i];
    const double upper = bounds.upper[i];
    const double scale = factor * (is_isotropic ? mean_length : get_length(i));
    const double origin = is_around_origin ? choose_origin(lower, upper, false) : mass.centre[i];
    point[i] = add_offset(origin, scale * random.normal(), lower, upper);
    if (upper - lower < max_uniform_width * scale) point[i] = random.uniform(lower, upper);
    volume *= std::min(scale, upper - lower) / mean_length;
  }
  return std::log(volume) + static_cast<double>(d) * std::log(mean_length);
}

double draw_at_any_scale(const box& support, random_stream& random, double* point) {
  // The variables share a scale near 1 in half of the draws, and an extreme one in a quarter.
  enum scale_type : std::size_t { extreme = 2, per_axis = 3, type_count = 4 };
  const std::size_t type = random.uniform_index(type_count);
  constexpr double max_log_scale = 80;
  const double log_common =
      type < extreme ? 1 + 3 * random.normal() : random.uniform(-max_log_scale, max_log_scale);
  const double log_scale_deviation = type == per_axis ? 25 * random.uniform() : 0;
  const bool prefer_upper = random.uniform_index(4) == 0;
  double log_volume = 0;
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    const double lower = support.lower[i];
    const double upper = support.upper[i];
    const double width = upper - lower;
    double log_scale = type == per_axis ? log_scale_deviation * random.normal() : log_common;
    if (width < inf && type == extreme) log_scale = std::log(width) - std::abs(log_common) / 8;
    const double offset = std::exp(log_scale) * random.normal();
    point[i] = add_offset(choose_origin(lower, upper, prefer_upper), offset, lower, upper);
    if (!(point[i] > lower && point[i] < upper) && std::isfinite(width)) {
      point[i] = random.uniform(lower, upper);
      log_scale = std::log(width);
    }
    log_volume += log_scale;
  }
  return log_volume;
}

distant_points::distant_points(const box& support, const extent& mass, std::size_t max_count)
    : support_(&support), mass_(&mass) {
  constexpr double expected_hits = 7;
  constexpr std::array<std::size_t, 4> counts{0, 1 << 17, 1 << 21, 1 << 22};  // By wide axes.
  double max_width = 0;
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    const double width = support.width(i) / mass.spread[i];
    if (width > underflow_sigmas) wide_axes_.push_back(i);
    max_width = std::max(max_width, width);
  }
  count_ = std::min(max_count, counts[std::min(wide_axes_.size(), counts.size() - 1)]);
  const auto k = static_cast<double>(std::max<std::size_t>(wide_axes_.size(), 1));
  const double unit_ball = std::pow(std::numbers::pi, k / 2) / std::tgamma(k / 2 + 1);
  const double cube_volume = unit_ball * static_cast<double>(count_) / 2 / expected_hits;
  cube_sigmas_ = underflow_sigmas * std::pow(cube_volume, 1 / k) / 2;
  if (max_width < cube_sigmas_) count_ = 0;  // The uniform scan of the box covers it.
}

void distant_points::draw_point(random_stream& random, double* point) const {
  constexpr double max_sigmas = 1e5;
  enum pattern : std::size_t {
    diagonal = 0,
    two_axes = 1,
    all_axes = 2,
    cube = 4,
    pattern_count = 8
  };
  const std::size_t type = random.uniform_index(pattern_count);
  const auto draw_wide_axis = [&] { return wide_axes_[random.uniform_index(wide_axes_.size())]; };
  const auto draw_coordinate = [&](std::size_t i, double sigmas) {
    const double length = sigmas * mass_->spread[i];
    point[i] = random.uniform(std::max(support_->lower[i], mass_->centre[i] - length),
                              std::min(support_->upper[i], mass_->centre[i] + length));
  };
  const double sigmas =
      type >= cube ? cube_sigmas_
                   : underflow_sigmas * std::pow(max_sigmas / underflow_sigmas, random.uniform());
  for (std::size_t i = 0; i < support_->dimension(); ++i) {
    draw_coordinate(i, type >= all_axes ? sigmas : 3);
  }
  if (type == two_axes) {
    for (int n = 0; n < 2; ++n) draw_coordinate(draw_wide_axis(), sigmas);
  } else if (type == diagonal) {
    const double length = sigmas * mass_->spread[draw_wide_axis()];
    const double offset = length * random.uniform(-1, 1);
    for (const std::size_t i : wide_axes_) point[i] += offset;
  }
}

}  // namespace entrodraw::joint
