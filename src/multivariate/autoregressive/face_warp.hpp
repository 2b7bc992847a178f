#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

inline constexpr double min_face_margin = 1e-40;

/// t = ln((p + a) / (1 - p + b)), where p is the fraction of a finite range and the margins a and b
/// are at most 1. A soft or collinear pole near a face is broad and smooth in t. An axis with no
/// margins has t = x.
class face_warp {
 public:
  face_warp(const box& support, const autoregressive_data& data, std::size_t axis);

  [[nodiscard]] bool is_identity() const { return !(lower_margin_ > 0); }
  [[nodiscard]] double to_inner(double x) const;
  /// The result is strictly inside the range.
  [[nodiscard]] double to_outer(double t) const;
  [[nodiscard]] double compute_log_derivative(double t) const;  ///< ln dx/dt.

 private:
  double lower_;
  double upper_;
  double lower_margin_ = 0;  ///< In the units of x.
  double upper_margin_ = 0;
};

/// The range of t for each variable.
box get_warped_box(const box& support, const autoregressive_data& data);
point_cloud warp_cloud(point_cloud cloud, const box& support, const autoregressive_data& data);

/// Margins for the faces at which f diverges, from its exponent on lines through points of `mass`.
/// A sample cannot give these, since it lacks the distances that the map does not yet resolve.
std::vector<std::array<double, 2>> measure_pole_margins(target_density& target,
                                                        const point_cloud& mass,
                                                        const autoregressive_data& data);

/// The margins of `data`, reduced for the variables whose `mass` is concentrated at a face.
std::vector<std::array<double, 2>> choose_face_margins(const point_cloud& mass, const box& support,
                                                       const autoregressive_data& data);

}  // namespace entrodraw::joint
