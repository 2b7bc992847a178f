#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "multivariate/mixture/gaussian_mixture.hpp"
#include "multivariate/model/axis_warp.hpp"
#include "multivariate/model/map.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// Trains a mixture map on points drawn from itself, by stochastic natural-gradient ascent.
///
/// With w = f / q, the gradient is the integral of f w^(order - 1) grad ln q. Order 1 maximizes the
/// objective I. Higher orders minimize a Renyi divergence, which emphasizes the largest w: those
/// that set the cost of rejection. The gradient of the integral of q, which is zero, is subtracted
/// as a control variate, so that the noise vanishes as q approaches f.
class mixture_learner {
 public:
  /// Starts from a fit to `cloud`, which is in x. `target` and `random` must outlive this.
  mixture_learner(target_density& target, random_stream& random, axis_warp warp,
                  const point_cloud& cloud);
  /// Continues from the result of `make_map`.
  mixture_learner(target_density& target, random_stream& random, mixture_data initial);

  void run_gradient_ascent(std::size_t step_count, double order);
  /// Adds up to `count` components where w is largest.
  void split_components(std::size_t count);
  /// Adds components fitted to `points`, with a total `weight` relative to the existing ones.
  void cover_points(const point_cloud& points, double weight);
  /// The components stay valid, since every warp makes the marginals nearly standard normal.
  void set_warp(axis_warp warp) { warp_ = std::move(warp); }

  [[nodiscard]] std::size_t size() const { return components_.size(); }
  [[nodiscard]] std::size_t batch_size() const;  ///< The evaluations of f in one step.
  [[nodiscard]] map_pointer make_map() const;

 private:
  /// Points in y, each weighted by its coefficient in the gradient.
  point_cloud draw_batch(const gaussian_mixture& current, double order);

  target_density* target_;
  random_stream* random_;
  axis_warp warp_;
  std::vector<gaussian> components_;
};

}  // namespace entrodraw::joint
