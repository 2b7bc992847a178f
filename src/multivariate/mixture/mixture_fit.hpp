#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include <entrodraw/options.hpp>

#include "multivariate/mixture/gaussian_mixture.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "random/random_stream.hpp"

/// Maximizes I = sum of weight * ln q over Gaussian mixtures q, by expectation-maximization (EM).
namespace entrodraw::joint {

struct em_step {
  /// If the cloud has more points, the step uses `draw_stratified_batch`.
  std::size_t batch_size = std::numeric_limits<std::size_t>::max();
  double momentum = 0;  ///< The step starts by repeating this fraction of the previous one.
};

struct em_settings {
  std::vector<em_step> steps;
  double min_gain = -inf;  ///< EM stops once a step adds less than this to the mean of ln q.
  /// If positive, weights count rows, and each covariance is shrunk towards the mean of the initial
  /// covariances as if by this many rows. Batches and momentum require it.
  double prior_rows = 0;
};

struct fitted_mixture {
  std::vector<gaussian> components;
  double mean_log_density = 0;
};

/// The weighted mean of ln q over the cloud.
double compute_mean_log_density(const std::vector<gaussian>& components, const point_cloud& cloud);

/// One point from each of `count` equal index ranges, weighted for its whole range.
point_cloud draw_stratified_batch(const point_cloud& cloud, std::size_t count,
                                  random::random_stream& random);

/// The component with the mass, mean and covariance of `sum`. The covariance is shrunk towards
/// `prior`, which is whitened as `sum` is, as if by points of total weight `prior_mass`.
gaussian maximize_component(gaussian component, moments sum, std::span<const double> prior = {},
                            double prior_mass = 0);

/// Improves `fit`. Without a prior, its weights are left unnormalized. Batches require `random`.
std::vector<gaussian> run_em(std::vector<gaussian> fit, const point_cloud& cloud,
                             const em_settings& settings, random::random_stream* random = nullptr);

/// The mean and covariance of the cloud, kept positive definite if the cloud is degenerate.
gaussian fit_gaussian(const point_cloud& cloud);

/// Runs EM on at most `count` components, initialized from k-means++ clusters.
fitted_mixture fit_mixture(const point_cloud& cloud, std::size_t count,
                           random::random_stream& random, std::size_t max_steps = 30);

/// Splits components in two while a split adds `min_gain` to the mean of ln q over that component's
/// own points, so that a small mode is resolved as well as a large one.
std::vector<gaussian> fit_by_splitting(const point_cloud& cloud, std::size_t max_count,
                                       double min_gain, random::random_stream& random);

}  // namespace entrodraw::joint
