#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <entrodraw/distribution.hpp>

#include "univariate/model/encoder.hpp"

namespace entrodraw::dependence {

using unary_function = std::function<double(double)>;

/// A mass that is uniform on [lower, upper], or a point mass if those are equal.
struct uniform_mass {
  double lower = 0;
  double upper = 0;
  double mass = 0;
};

struct mesh_node {
  double x = 0;
  double y = 0;      ///< g(x).
  double below = 0;  ///< The mass of the continuous part of X below x.
  double above = 0;
};

/// An interval of X, with g linear in probability on each side of a node near its median.
struct image_cell {
  std::array<mesh_node, 3> nodes;
  double mass = 0;
  double fraction = 0;  ///< Of `mass`, below the middle node. Zero if the cell has no such node.
  /// The estimated error in the CDF of g(X), which applies from `min_y` to `max_y`.
  double error = 0;
  double min_y = 0;
  double max_y = 0;
  /// The distribution of g on the cell. Both masses are zero if g is finite at no node.
  std::array<uniform_mass, 2> image{};
  bool is_continuous = false;  ///< False at a jump or a pole, where `image` omits a node.

  [[nodiscard]] bool is_undefined() const { return image[0].mass + image[1].mass == 0; }
};

/// An adaptive partition of X, on which g is piecewise linear in probability.
class image_mesh {
 public:
  /// Evaluates g at `probes`, which must ascend. Later error estimates include those values.
  image_mesh(const distribution<>& x, unary_function g, std::span<const double> probes);

  /// In no particular order.
  [[nodiscard]] const std::vector<image_cell>& cells() const { return cells_; }
  /// The point masses of X, at their values of g.
  [[nodiscard]] const std::vector<uniform_mass>& point_masses() const { return point_masses_; }
  /// The x of each of `point_masses()`.
  [[nodiscard]] const std::vector<double>& point_positions() const { return point_positions_; }

  /// Bisects a cell, and repeats that at a singularity until the error is below `max_error`.
  void refine_cell(std::size_t index, double max_error);

 private:
  void separate_point_masses(const univariate::encoder& source);
  [[nodiscard]] double evaluate_g(double x) const;
  [[nodiscard]] mesh_node make_node(double x) const;
  [[nodiscard]] image_cell make_cell(const mesh_node& first, const mesh_node& last,
                                     double mass) const;
  void set_middle_node(image_cell& cell) const;
  void estimate_error(image_cell& cell) const;

  unary_function g_;
  univariate::encoder continuous_;  ///< X without its point masses, and not renormalized.
  std::vector<uniform_mass> point_masses_;
  std::vector<double> point_positions_;
  std::vector<mesh_node> probes_;
  std::vector<image_cell> cells_;
};

}  // namespace entrodraw::dependence
