#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "dependence/image_mesh.hpp"

namespace entrodraw::dependence {

/// An interval between consecutive values of g on the mesh.
struct image_bin {
  double lower = 0;
  double upper = 0;
  double point_mass = 0;  ///< At `lower`.
  double mass = 0;        ///< Uniform on the interval.
  double below = 0;       ///< P(Y < upper).
  double above = 0;       ///< P(Y > lower).
  double error = 0;       ///< In the CDF: the sum over the cells that overlap the bin.
  double cell_count = 0;  ///< Of those cells.

  [[nodiscard]] double get_tail(univariate::tail side) const {
    return side == univariate::tail::lower ? below : above;
  }
};

/// The distribution of Y = g(X) on a mesh. Its sums never cancel, so tails keep their precision.
class image_histogram {
 public:
  explicit image_histogram(const image_mesh& mesh);

  /// In ascending order. The last has zero width.
  [[nodiscard]] const std::vector<image_bin>& bins() const { return bins_; }

  /// For each cell, an error that would bring all of its bins within `get_max_error`. It is
  /// infinite if they already are.
  [[nodiscard]] std::vector<double> allocate_errors(
      const std::function<double(const image_bin&)>& get_max_error) const;

  [[nodiscard]] univariate::encoder make_encoder() const;

 private:
  std::vector<image_bin> bins_;
  std::vector<std::pair<std::size_t, std::size_t>> cell_ranges_;  ///< Half-open, in `bins_`.
};

}  // namespace entrodraw::dependence
