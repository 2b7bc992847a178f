#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "family/model/parameter_box.hpp"

namespace entrodraw::families {

/// A polynomial in the coordinates of a box, in the kernel's order. The constant term is last.
using polynomial = std::vector<double>;

/// The powers of up to four variables in a monomial.
using exponents = std::array<int, 4>;

/// The monomials up to a total degree, in the kernel's order.
std::vector<exponents> list_monomials(std::size_t variable_count, int degree);

/// Two polynomials as the kernel's pairs. A shorter `second` fills the last terms.
std::vector<double> interleave(const polynomial& first, const polynomial& second = {});

/// Least-squares polynomials on a box, from values on a Chebyshev grid that includes its faces.
/// Its points are the nodes of that grid, followed by checks at which fits are only evaluated.
class box_basis {
 public:
  box_basis(const parameter_box& box, std::size_t nodes_per_axis);

  void add_point(const point& p);

  [[nodiscard]] const parameter_box& box() const { return box_; }
  [[nodiscard]] std::size_t dimension() const { return box_.dimension; }
  [[nodiscard]] std::size_t nodes_per_axis() const { return nodes_per_axis_; }
  [[nodiscard]] std::size_t node_count() const { return node_count_; }
  [[nodiscard]] std::size_t size() const { return points_.size(); }
  [[nodiscard]] const point& position(std::size_t i) const { return points_[i]; }
  [[nodiscard]] const point& coordinates(std::size_t i) const { return coordinates_[i]; }
  /// A node adjacent to node i, with a smaller index.
  [[nodiscard]] std::size_t get_predecessor(std::size_t i) const;

  polynomial fit(int degree, std::span<const double> values);
  /// The values at every point, as the kernel computes them.
  [[nodiscard]] std::vector<double> evaluate(int degree, const polynomial& c) const;
  /// The axis along which `values` have the largest Chebyshev coefficient of the highest order. If
  /// none exceeds `noise`, it is the shallowest axis.
  [[nodiscard]] std::size_t find_roughest_axis(std::span<const double> values,
                                               double noise = 0) const;

 private:
  const std::vector<double>& get_pseudoinverse(int degree);

  parameter_box box_;
  std::size_t nodes_per_axis_;
  std::size_t node_count_ = 1;
  std::vector<point> points_;
  std::vector<point> coordinates_;
  std::map<int, std::vector<double>> pseudoinverses_;  // By degree.
};

}  // namespace entrodraw::families
