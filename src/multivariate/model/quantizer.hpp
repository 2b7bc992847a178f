#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include <entrodraw/options.hpp>

#include "multivariate/model/model.hpp"

/// A variable with point masses is a monotone function of a continuous latent variable. The
/// function is constant on the cell of each point mass, and has slope 1 elsewhere.
namespace entrodraw::joint {

using cell_span = std::span<const point_mass_cell>;

/// The latent value of `x`, or NaN if `x` is impossible. For a point mass it is the quantile `u` of
/// the cell's dequantization density.
double dequantize(cell_span cells, double x, double u);
double quantize(cell_span cells, double latent);
domain get_latent_range(cell_span cells, domain range);

/// The same for all variables of a point. Without cells it is the identity.
class quantizer {
 public:
  quantizer(box support, cell_table cells)
      : support_(std::move(support)), cells_(std::move(cells)) {}

  [[nodiscard]] const cell_table& cells() const { return cells_; }
  [[nodiscard]] box get_latent_support() const;

  /// Quantizes `point` in place, and returns ln of its dequantization density.
  double quantize_point(double* point) const;
  /// Copies `x` to `latent`, with each point mass at the median of its cell.
  void dequantize_point(const double* x, double* latent) const;
  /// ln of the latent density at `x`, integrated over the cell of each point mass in `x`.
  double integrate_cells(const double* x,
                         const std::function<double(const double*)>& log_density) const;

 private:
  [[nodiscard]] double dequantize_variable(std::size_t j, double x, double u) const;

  box support_;
  cell_table cells_;
};

}  // namespace entrodraw::joint
