#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "observations/coordinate_transform.hpp"

namespace entrodraw::estimation {

/// A linear form in four consecutive coefficients of a spline.
struct spline_stencil {
  std::size_t first = 0;
  std::array<double, 4> factors{};

  [[nodiscard]] double operator()(const double* coefficients) const {
    const double* c = coefficients + first;
    return factors[0] * c[0] + factors[1] * c[1] + factors[2] * c[2] + factors[3] * c[3];
  }
};

/// Cubic B-splines, extrapolated linearly beyond the outer knots.
class spline_basis {
 public:
  /// The knots are dense where the points are, but never closer than their spacing allows.
  explicit spline_basis(const observations::transformed_sample& sample);

  [[nodiscard]] const std::vector<double>& knots() const { return knots_; }
  [[nodiscard]] std::size_t interval_count() const { return knots_.size() - 1; }
  [[nodiscard]] std::size_t size() const { return knots_.size() + 2; }
  [[nodiscard]] double length(std::size_t k) const { return knots_[k + 1] - knots_[k]; }

  [[nodiscard]] spline_stencil evaluate(double z) const;
  /// The third derivative in interval k, times the cube of its length.
  [[nodiscard]] spline_stencil compute_roughness(std::size_t k) const;
  /// The mean of the inner knots of B-spline j, which is near its maximum.
  [[nodiscard]] double compute_greville_abscissa(std::size_t j) const;

 private:
  [[nodiscard]] double get_knot(std::size_t k, int offset) const;
  [[nodiscard]] spline_stencil evaluate_interval(std::size_t k, double z) const;

  std::vector<double> knots_;
};

}  // namespace entrodraw::estimation
