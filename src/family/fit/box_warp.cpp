#include <algorithm>
#include <cmath>

#include <Eigen/QR>

#include "family/fit/box_fit.hpp"

namespace entrodraw::families {
namespace {

// Each column holds one quantile along one line of nodes, times the largest density there.
Eigen::MatrixXd sample_quantiles(const box_samples& samples, std::size_t stride) {
  constexpr std::array probabilities{0.004, 0.1, 0.5, -0.1, -0.004};
  constexpr double relative_tolerance = 1e-7;
  const auto count = static_cast<Eigen::Index>(samples.basis.nodes_per_axis());
  const std::size_t last_start = samples.basis.node_count() - 1 - (count - 1) * stride;
  const std::size_t line_count = last_start == 0 ? 1 : 3;
  Eigen::MatrixXd columns(count, line_count * probabilities.size());
  for (Eigen::Index column = 0; column < columns.cols(); ++column) {
    const double u = probabilities[column / line_count];
    const std::size_t start = column % line_count * last_start / 2;
    double density = 0;
    for (Eigen::Index k = 0; k < count; ++k) {
      const slice& s = samples.slices[start + k * stride];
      const cdf_point near = s.find_quantile(u, relative_tolerance * std::abs(u), s.get_extent(),
                                             s.encoder.approximate_median());
      columns(k, column) = s.get_ordinate(0, u, near);
      density = std::max(density, near.density);
    }
    columns.col(column) = (columns.col(column).array() - columns(0, column)) * density;
  }
  return columns;
}

double get_max_residual(double warp, const box_samples& samples, std::size_t axis,
                        std::size_t stride, const Eigen::MatrixXd& quantiles) {
  parameter_box box = samples.basis.box();
  box.warp[axis] = warp;
  Eigen::MatrixXd design = Eigen::MatrixXd::Ones(quantiles.rows(), samples.degree() + 1);
  for (Eigen::Index k = 0; k < design.rows(); ++k) {
    const double z = box.to_coordinates(samples.basis.position(k * stride))[axis];
    for (Eigen::Index n = 1; n < design.cols(); ++n) design(k, n) = design(k, n - 1) * z;
  }
  const Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> factors(design);
  return (design * factors.solve(quantiles) - quantiles).cwiseAbs().maxCoeff();
}

}  // namespace

point choose_warp(const box_samples& samples) {
  constexpr double min_gain = 3;  // A moving feature gains little, and is best followed unwarped.
  constexpr int candidate_count = 40;  // Of both signs, from 1/2 downward in quarter octaves.
  const box_basis& basis = samples.basis;
  point best{};
  for (std::size_t j = 0, stride = 1; j < basis.dimension();
       ++j, stride *= basis.nodes_per_axis()) {
    if (!basis.box().is_warpable(j)) continue;
    const Eigen::MatrixXd quantiles = sample_quantiles(samples, stride);
    double min_residual = get_max_residual(0, samples, j, stride, quantiles) / min_gain;
    if (!(min_residual > samples.goal.tolerance / 100)) continue;
    for (int k = 0; k < candidate_count; ++k) {
      const double warp = std::copysign(0.5 * std::exp2(-(k >> 1) / 4.0), k % 2 - 0.5);
      const double residual = get_max_residual(warp, samples, j, stride, quantiles);
      if (residual < min_residual) best[j] = warp;
      min_residual = std::min(min_residual, residual);
    }
  }
  return best;
}

}  // namespace entrodraw::families
