#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <entrodraw/detail/alias_table.hpp>
#include <entrodraw/detail/word_source.hpp>

#include "multivariate/mixture/gaussian.hpp"
#include "multivariate/mixture/mixture_kernels.hpp"
#include "multivariate/model/point_cloud.hpp"

namespace entrodraw::joint {

/// A mixture of Gaussians, laid out for drawing and evaluating blocks of points.
class gaussian_mixture {
 public:
  /// The weights must be positive, and are normalized here.
  explicit gaussian_mixture(std::vector<gaussian> components);

  [[nodiscard]] std::size_t dimension() const { return components_.front().mean.size(); }
  [[nodiscard]] std::size_t size() const { return components_.size(); }
  [[nodiscard]] const std::vector<gaussian>& components() const { return components_; }
  [[nodiscard]] std::span<const double> whitener(std::size_t k) const { return whiteners_[k]; }
  [[nodiscard]] double log_peak_density(std::size_t k) const { return log_heights_[k]; }

  /// Makes `trials` draws, at most simd::block_size, and keeps those inside `bounds` unless that is
  /// null. Returns the number kept.
  std::size_t draw(detail::word_source words, std::size_t trials, const box* bounds,
                   simd::point_rows& points) const;

  /// |z|^2 under component k, for one block.
  void compute_distances(std::size_t k, const simd::point_columns& points, std::size_t count,
                         simd::column& result) const;
  /// `count` is at most simd::block_size.
  void log_density(const double* points, std::size_t count, simd::column& result) const;
  /// The same density as a sum, whose logarithm is not yet taken.
  [[nodiscard]] simd::log_sum_exp sum_terms(const double* points, std::size_t count) const;

 private:
  std::vector<gaussian> components_;
  std::vector<std::vector<double>> whiteners_;
  std::vector<double> log_heights_;
  simd::aligned_vector maps_;  ///< In the layout of simd::transform_normals.
  detail::alias_table component_table_;
};

/// The sums of 1, z and z z^T over weighted points, where z is whitened by one component.
struct moments {
  double mass = 0;
  std::vector<double> first;
  std::vector<double> second;
};

/// Assigns weighted points to the components of a mixture by their responsibilities, and sums the
/// moments of each. These give both the E step of EM and the gradient of the sum of weight * ln q.
class moment_sums {
 public:
  /// `source` must outlive this.
  explicit moment_sums(const gaussian_mixture& source);

  /// Sets the current block, of at most simd::block_size points. Returns ln q at each.
  const simd::column& visit(const double* points, std::size_t count);
  /// |z|^2 under component k, for the current block.
  [[nodiscard]] const simd::column& distances(std::size_t k) const { return distances_[k]; }
  /// Adds the current block to the sums. Weights may be negative.
  void add(const double* weights);
  void add(const point_cloud& cloud);

  [[nodiscard]] moments get_moments(std::size_t k) const;

 private:
  simd::weighted_block block_{};
  const gaussian_mixture* source_;
  std::vector<simd::column> distances_;
  std::vector<double> sums_;  ///< In the layout of simd::add_moments, for each component in turn.
};

}  // namespace entrodraw::joint
