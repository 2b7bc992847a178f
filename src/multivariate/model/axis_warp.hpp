#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/model/segment.hpp"

namespace entrodraw::joint {

using knot_table = std::vector<std::vector<double>>;

/// A monotone map for each variable, from the inner coordinate y in (-inner_limit, inner_limit) to
/// the outer coordinate x, that makes every marginal nearly standard normal in y. It absorbs edges,
/// poles on faces and heavy tails, which Gaussians fit poorly. Without knots it is the identity.
class axis_warp {
 public:
  static constexpr double inner_limit = 5.6;
  static constexpr std::size_t segment_count = warp_segment_count;
  static constexpr double spacing = 2 * inner_limit / segment_count;

  /// y at a fractional segment index.
  static constexpr double index_to_inner(double index) { return spacing * index - inner_limit; }
  /// The index of the segment that contains y, and the fractional position in it.
  static std::pair<std::size_t, double> find_segment(double y) {
    const double position = (y + inner_limit) * (1 / spacing);
    const int index = std::clamp(static_cast<int>(position), 0, int{segment_count} - 1);
    return {static_cast<std::size_t>(index), position - index};
  }

  /// `knots` is empty, or holds segment_count + 1 increasing values that span each variable.
  axis_warp(box support, knot_table knots);

  [[nodiscard]] bool is_identity() const { return knots_.empty(); }
  [[nodiscard]] const knot_table& knots() const { return knots_; }
  [[nodiscard]] const box& support() const { return support_; }
  [[nodiscard]] const box& inner_box() const { return inner_box_; }  ///< The range of y.

  // These change one point in place, and return ln |dx/dy|.
  double to_outer(double* point) const;
  double to_inner(double* point) const;
  [[nodiscard]] point_cloud to_inner(point_cloud cloud) const;

 private:
  [[nodiscard]] double to_log_jacobian(double scaled_jacobian) const;

  box support_;
  box inner_box_;
  knot_table knots_;
  std::vector<segment> segments_;  ///< `segment_count` for each variable.
  /// Each derivative is divided by its axis's central width, so that their product cannot overflow.
  std::vector<double> inverse_widths_;
  double log_jacobian_scale_ = 0;
};

/// Knots at the quantiles of `cloud`. Empty if they are not distinct in double precision.
knot_table fit_knots(const point_cloud& cloud, const box& support);

bool is_increasing(std::span<const double> knots);

/// The standard normal distribution function.
double normal_cdf(double z);
/// Its inverse, which is finite for every `p` in [0, 1].
double normal_quantile(double p);

}  // namespace entrodraw::joint
