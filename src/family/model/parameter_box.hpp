#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "family/model/model.hpp"

namespace entrodraw::families {

/// The number in [lower, upper] with the fewest significant bits, which aligns with guide cells.
double find_round_number(double lower, double upper);

/// A round number near the arithmetic mean of a <= b, or near the geometric mean if b / a is large.
double find_round_middle(double a, double b);

/// Distances from an origin that differ by more than this factor need a logarithmic scale.
inline constexpr double max_linear_ratio = 3;

/// Whether `ratio` or its reciprocal exceeds `factor`.
inline bool is_ratio_beyond(double ratio, double factor) {
  return ratio > factor || (ratio > 0 && ratio < 1 / factor);
}

/// "a = 1, b = 2".
std::string format_point(std::span<const parameter> parameters, const double* p);

/// A box is narrow along an axis once it reaches either of these.
struct size_limit {
  int depth;
  double relative_width;
};
/// A smooth family seldom needs narrower boxes.
inline constexpr size_limit smooth_size{.depth = 8, .relative_width = 0.15};

/// A closed interval of each parameter.
struct parameter_box {
  std::size_t dimension = 0;
  point lower{};
  point upper{};
  /// A nearby threshold. The coordinate is then linear in ln|p - origin|.
  std::array<std::optional<double>, 3> origin{};
  /// The warp coefficient of each coordinate, in (-1, 1). If positive, it expands the lower values.
  point warp{};
  std::array<int, 3> depth{};  ///< The number of splits along each axis that produced this box.

  static parameter_box from_ranges(std::span<const parameter> ranges);

  /// The kernel's form of the box, without its links.
  [[nodiscard]] edraw_box to_kernel_box() const;
  /// z, as the kernel computes it.
  [[nodiscard]] point to_coordinates(const point& p) const;
  [[nodiscard]] point to_parameters(const point& z) const;
  /// A point of a Kronecker sequence, with the arcsine density of a polynomial's error peaks.
  [[nodiscard]] point get_quasi_random_point(std::size_t index) const;

  [[nodiscard]] bool contains(const point& p) const;
  [[nodiscard]] double get_volume_fraction(const parameter_box& outer) const;

  [[nodiscard]] bool is_divisible(std::size_t axis) const { return lower[axis] < upper[axis]; }
  [[nodiscard]] bool is_logarithmic() const { return origin[0] || origin[1] || origin[2]; }
  [[nodiscard]] bool is_warpable(std::size_t axis) const {
    constexpr double min_relative_width = 1e-6;  // Or the warped centre would round too coarsely.
    return !origin[axis] && upper[axis] - lower[axis] > min_relative_width * std::abs(lower[axis]);
  }
  [[nodiscard]] bool is_narrow(std::size_t axis, size_limit limit = smooth_size) const {
    return depth[axis] >= limit.depth ||
           upper[axis] - lower[axis] < limit.relative_width * std::abs(lower[axis]);
  }

  /// A round number near the middle, above `lower`.
  [[nodiscard]] double choose_pivot(std::size_t axis) const;
  /// The divisible axis of minimum depth, or 0 if there is none.
  [[nodiscard]] std::size_t find_shallowest_axis() const;
  /// The part below `pivot`, or the part from `pivot` on.
  [[nodiscard]] parameter_box get_part(std::size_t axis, double pivot, bool is_upper) const;
};

/// A k-d tree of boxes. Children come after their parents.
class box_tree {
 public:
  explicit box_tree(const parameter_box& root) : nodes_{{root}} {}

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] bool is_leaf(std::size_t index) const { return nodes_[index].first_child == 0; }
  [[nodiscard]] parameter_box& box(std::size_t index) { return nodes_[index].box; }

  void split(std::size_t index, std::size_t axis, double pivot);

  /// Adds the tree to `model`, and returns its root. `add_leaf(index, box)` returns a leaf's link.
  template <class AddLeaf>
  std::uint32_t add_to(trained_model& model, AddLeaf add_leaf) const {
    std::vector<std::uint32_t> links(size());
    for (std::size_t i = size(); i-- > 0;) {
      const auto& [bounds, axis, child] = nodes_[i];
      links[i] = is_leaf(i) ? add_leaf(i, bounds)
                            : model.add_node({.pivot = nodes_[child + 1].box.lower[axis],
                                              .variable = static_cast<std::uint32_t>(axis),
                                              .curve = 0,
                                              .children = {links[child], links[child + 1]}});
    }
    return links[0];
  }

 private:
  struct node {
    parameter_box box;
    std::size_t axis = 0;
    std::size_t first_child = 0;  ///< 0 in a leaf.
  };

  std::vector<node> nodes_;
};

}  // namespace entrodraw::families
