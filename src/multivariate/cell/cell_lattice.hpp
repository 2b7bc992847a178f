#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/model/segment.hpp"

namespace entrodraw::joint {

/// ln h is clamped to this, so that sums of h are finite.
inline constexpr double max_log_integrand = 600;

/// A leaf of the tree during training. In the cell's own coordinates t, which fill the unit cube, f
/// becomes the integrand h = f |dx/dt|. No trial is rejected where h is constant.
struct cell {
  std::array<double, max_cell_dimension> lower{};
  std::array<double, max_cell_dimension> upper{};
  std::array<double, max_cell_dimension> shape{};
  double mass = 0;      ///< The mean of h.
  double envelope = 0;  ///< The largest known h.
  std::size_t node = 0;
  std::size_t split_axis = 0;                 ///< The axis along which h varies most.
  std::vector<std::size_t> envelope_samples;  ///< Indices of points where f is known to be large.
  std::optional<std::size_t> outlier;         ///< An envelope sample far above every lattice point.

  [[nodiscard]] bool is_finite(std::size_t i) const { return std::isfinite(upper[i] - lower[i]); }
  [[nodiscard]] segment side(std::size_t axis) const {
    return segment::from_interval(lower[axis], upper[axis], shape[axis]);
  }
  /// The two halves on either side of the median, unless double precision cannot resolve them.
  [[nodiscard]] std::optional<std::array<cell, 2>> bisect(std::size_t axis) const;
};

/// Samples a cell on a lattice of three points for each axis. The lattice includes the corners and
/// the centres of the faces, so it detects a boundary or a ridge that only clips the cell.
class cell_lattice {
 public:
  using triple = std::array<double, 3>;

  explicit cell_lattice(std::size_t dimension);

  /// The lattice's three values of t.
  [[nodiscard]] static triple get_fractions(const cell& leaf, std::size_t axis);
  [[nodiscard]] std::size_t size() const { return digits_.size(); }
  void compute_points(const cell& leaf, double* points) const;
  /// From ln f at those points, sets the shape that flattens h, and then the mass (by Simpson's
  /// rule), envelope and split axis. `log_f` must be padded to whole vectors, and is overwritten.
  void fit_cell(cell& leaf, std::span<double> log_f, double log_unit) const;
  /// Adds to `maxima` the highest point on each face, reflected across it and weighted by ln f.
  void add_face_maxima(const cell& leaf, const double* points, const double* log_f,
                       point_cloud& maxima) const;

 private:
  void scale_along(std::size_t axis, const triple& factors, std::span<double> h) const;
  void fit_shape(cell& leaf, std::size_t axis, std::span<double> h) const;
  [[nodiscard]] std::size_t choose_split_axis(std::span<const double> h) const;

  std::size_t dimension_;
  std::vector<std::array<unsigned char, max_cell_dimension>> digits_;  ///< Of each index, base 3.
  std::vector<double> simpson_weights_;
};

}  // namespace entrodraw::joint
