#pragma once

#include <cstddef>
#include <vector>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"

/// Distributions of search points. A returned value is ln of the approximate volume sampled.
namespace entrodraw::joint {

double compute_log_volume(const box& bounds);

/// The part of `support` within `sigmas` times the spread of `mass` from its centre.
box clip_to_mass(box support, const extent& mass, double sigmas);

/// `bounds` must be finite.
void draw_uniform_point(const box& bounds, random_stream& random, double* point);

/// Draws where another mode is most likely: around `mass` and up to thirty times as wide, or around
/// the origin and as far from it as `mass` is. A narrow finite range is covered uniformly.
double draw_near_mass(const box& bounds, const extent& mass, random_stream& random, double* point);

/// Draws at a random scale from the origin or a face, since the units of an infinite range are
/// unknown, and the mass may fill only a small part of a finite one.
double draw_at_any_scale(const box& support, random_stream& random, double* point);

/// Draws points for finding a distant mode with the widths of `mass`. A normal mode is nonzero in
/// doubles to 38 standard deviations, so one point in that ball reveals it.
class distant_points {
 public:
  /// The arguments must outlive this. It plans at most `max_count` points.
  distant_points(const box& support, const extent& mass, std::size_t max_count);

  /// Zero if the box is too small to need them.
  [[nodiscard]] std::size_t size() const { return count_; }
  /// Half of the points are uniform in the largest cube in which they hit such a ball with a
  /// probability of 99.9%. The others are at any distance, in all axes, in two, or on the diagonal.
  void draw_point(random_stream& random, double* point) const;

 private:
  const box* support_;
  const extent* mass_;
  std::vector<std::size_t> wide_axes_;  ///< Those whose range is much wider than the mass.
  std::size_t count_;
  double cube_sigmas_;
};

}  // namespace entrodraw::joint
