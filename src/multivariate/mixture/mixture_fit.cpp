#include "multivariate/mixture/mixture_fit.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

namespace entrodraw::joint {
namespace {

using random::random_stream;
using simd::block_size;

constexpr double default_em_gain = 1e-3;

/// The E step. Adds the cloud to `sums` with weights in `unit`, and returns sum w and sum w ln q.
std::array<double, 2> add_expectations(const point_cloud& cloud, double unit, moment_sums& sums) {
  double total_weight = 0;
  double log_likelihood = 0;
  simd::column weights;
  for (std::size_t first = 0; first < cloud.size(); first += block_size) {
    const std::size_t count = std::min(block_size, cloud.size() - first);
    const simd::column& log_density = sums.visit(cloud[first], count);
    for (std::size_t n = 0; n < count; ++n) {
      weights[n] = cloud.weights[first + n] / unit;
      total_weight += weights[n];
      log_likelihood += weights[n] * log_density[n];
    }
    sums.add(weights.data());
  }
  return {total_weight, log_likelihood};
}

/// `fit` + `momentum` * (`fit` - `previous`), in the logarithms of the weights and of the factors'
/// diagonals so that those stay positive.
std::vector<gaussian> extrapolate_mixture(std::vector<gaussian> fit,
                                          std::span<const gaussian> previous, double momentum) {
  constexpr domain ratio_limits{0.7, 1.4};
  const auto extrapolate_logarithm = [&](double& value, double old) {
    value *= std::pow(std::clamp(value / old, ratio_limits.lower, ratio_limits.upper), momentum);
  };
  for (std::size_t k = 0; k < fit.size() && fit.size() == previous.size(); ++k) {
    auto& [weight, mean, factor] = fit[k];
    const gaussian& old = previous[k];
    extrapolate_logarithm(weight, old.weight);
    for (std::size_t i = 0, d = mean.size(); i < d; ++i) {
      mean[i] += momentum * (mean[i] - old.mean[i]);
      for (std::size_t j = i * d; j < i * d + i; ++j) {
        factor[j] += momentum * (factor[j] - old.factor[j]);
      }
      extrapolate_logarithm(factor[i * d + i], old.factor[i * d + i]);
    }
  }
  return fit;
}

std::vector<double> pool_covariances(std::span<const gaussian> components) {
  std::vector<double> pooled(components.front().factor.size());
  for (const gaussian& c : components) {
    const std::vector<double> covariance = compute_covariance(c);
    for (std::size_t i = 0; i < pooled.size(); ++i) pooled[i] += c.weight * covariance[i];
  }
  return pooled;
}

struct em_prior {
  std::vector<double> covariance;
  double rows = 0;
  /// Rows drawn from the current component itself, which damp the noise of a batch.
  double damping_rows = 0;
};

/// The M step for component k under a prior.
gaussian maximize_posterior(const gaussian_mixture& current, std::size_t k, moments sum,
                            double total_weight, const em_prior& prior) {
  // The prior weakens for a component that is narrower than it by more than this.
  constexpr double max_variance_ratio = 25;
  const std::size_t d = current.dimension();
  const gaussian& old = current.components()[k];
  const std::vector<double> whitened = whiten_matrix(prior.covariance, current.whitener(k), d);
  const double inertia = prior.damping_rows / (prior.damping_rows + old.weight * total_weight);
  const double weight = std::lerp(sum.mass / total_weight, old.weight, inertia);
  double trace = 0;
  sum.mass += prior.damping_rows;
  for (std::size_t i = 0; i < d; ++i) {
    sum.second[i * d + i] += prior.damping_rows;
    trace += whitened[i * d + i];
  }
  const double strength = std::min(1.0, max_variance_ratio * static_cast<double>(d) / trace);
  gaussian next = maximize_component(old, std::move(sum), whitened, strength * prior.rows);
  next.weight = weight;
  return next;
}

std::size_t draw_weighted_index(const std::vector<double>& weights, random_stream& random) {
  double remaining = std::accumulate(weights.begin(), weights.end(), 0.0) * random.uniform();
  std::size_t n = 0;
  while (n + 1 < weights.size() && (remaining -= weights[n]) > 0) ++n;
  return n;
}

/// Arthur and Vassilvitskii's k-means++ seeding, with each variable in units of its spread.
std::vector<point_cloud> seed_clusters(const point_cloud& cloud, std::size_t count,
                                       random_stream& random) {
  const std::vector<double> spread = extent(cloud).spread;
  std::vector<double> min_distances(cloud.size(), inf);
  std::vector<std::size_t> labels(cloud.size());
  std::vector<double> seed_weights = cloud.weights;
  for (std::size_t k = 0; k < count; ++k) {
    const double* centre = cloud[draw_weighted_index(seed_weights, random)];
    for (std::size_t n = 0; n < cloud.size(); ++n) {
      double distance = 0;
      for (std::size_t i = 0; i < cloud.dimension; ++i) {
        const double offset = (cloud[n][i] - centre[i]) / spread[i];
        distance += offset * offset;
      }
      if (distance < min_distances[n]) labels[n] = k;
      min_distances[n] = std::min(min_distances[n], distance);
      seed_weights[n] = cloud.weights[n] * min_distances[n];
    }
  }
  std::vector<point_cloud> parts(count, point_cloud(cloud.dimension));
  for (std::size_t n = 0; n < cloud.size(); ++n) parts[labels[n]].add(cloud[n], cloud.weights[n]);
  return parts;
}

/// Assigns each point to the more probable of two components.
std::array<point_cloud, 2> partition_cloud(const point_cloud& cloud, const gaussian_mixture& pair) {
  moment_sums sums(pair);
  std::array parts{point_cloud(cloud.dimension), point_cloud(cloud.dimension)};
  for (std::size_t first = 0; first < cloud.size(); first += block_size) {
    const std::size_t count = std::min(block_size, cloud.size() - first);
    sums.visit(cloud[first], count);
    for (std::size_t n = 0; n < count; ++n) {
      const bool is_second = pair.log_peak_density(1) - sums.distances(1)[n] / 2 >
                             pair.log_peak_density(0) - sums.distances(0)[n] / 2;
      parts[is_second ? 1 : 0].add(cloud[first + n], cloud.weights[first + n]);
    }
  }
  return parts;
}

std::optional<std::array<point_cloud, 2>> try_split_cloud(const point_cloud& cloud, double min_gain,
                                                          random_stream& random) {
  constexpr int attempt_count = 3;
  constexpr std::size_t max_steps = 12;
  const std::size_t d = cloud.dimension;
  const std::size_t min_points = 3 * d + 6;
  if (cloud.size() < 2 * min_points) return std::nullopt;
  // What one more component gains from noise alone, with a margin for correlated points.
  const double noise_gain = static_cast<double>(d * (d + 3)) * 2 / cloud.effective_size();
  double best = compute_mean_log_density({fit_gaussian(cloud)}, cloud) + min_gain + noise_gain;
  std::optional<std::array<point_cloud, 2>> result;
  for (int attempt = 0; attempt < attempt_count; ++attempt) {
    const fitted_mixture pair = fit_mixture(cloud, 2, random, max_steps);
    if (pair.components.size() < 2 || !(pair.mean_log_density > best)) continue;
    auto parts = partition_cloud(cloud, gaussian_mixture(pair.components));
    if (std::min(parts[0].size(), parts[1].size()) < min_points) continue;
    best = pair.mean_log_density;
    result = std::move(parts);
  }
  return result;
}

}  // namespace

double compute_mean_log_density(const std::vector<gaussian>& components, const point_cloud& cloud) {
  const gaussian_mixture current(components);
  const double total = cloud.total_weight();
  double mean = 0;
  simd::column values;
  for (std::size_t first = 0; first < cloud.size(); first += block_size) {
    const std::size_t count = std::min(block_size, cloud.size() - first);
    current.log_density(cloud[first], count, values);
    for (std::size_t n = 0; n < count; ++n) mean += cloud.weights[first + n] / total * values[n];
  }
  return mean;
}

point_cloud draw_stratified_batch(const point_cloud& cloud, std::size_t count,
                                  random_stream& random) {
  const std::size_t d = cloud.dimension;
  point_cloud batch(d);
  batch.points.resize(count * d);
  batch.weights.resize(count);
  const double stride = static_cast<double>(cloud.size()) / static_cast<double>(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double position = stride * (static_cast<double>(i) + random.uniform());
    const std::size_t n = std::min(static_cast<std::size_t>(position), cloud.size() - 1);
    for (std::size_t j = 0; j < d; ++j) batch.points[i * d + j] = cloud[n][j];
    batch.weights[i] = stride * cloud.weights[n];
  }
  return batch;
}

gaussian maximize_component(gaussian component, moments sum, std::span<const double> prior,
                            double prior_mass) {
  constexpr double min_variance_ratio = 1e-6;  // New over old, to stay positive definite.
  const std::size_t d = sum.first.size();
  for (double& entry : sum.first) entry /= sum.mass;
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j < d; ++j) {
      double scatter = sum.second[i * d + j] - sum.mass * sum.first[i] * sum.first[j];
      if (prior_mass > 0) scatter += prior_mass * prior[i * d + j];
      sum.second[i * d + j] = scatter / (sum.mass + prior_mass);
    }
    sum.second[i * d + i] += min_variance_ratio;
  }
  reshape_component(component, sum.first, sum.second);
  component.weight = sum.mass;
  return component;
}

std::vector<gaussian> run_em(std::vector<gaussian> fit, const point_cloud& cloud,
                             const em_settings& settings, random_stream* random) {
  const bool has_prior = settings.prior_rows > 0;
  const double weight_unit = has_prior ? 1 : cloud.total_weight();
  const double min_mass = has_prior ? 0.5 : 1e-6;  // In that unit.
  em_prior prior{has_prior ? pool_covariances(fit) : std::vector<double>(), settings.prior_rows};
  std::vector<gaussian> previous;
  double log_likelihood = -inf;
  for (const auto [batch_size, momentum] : settings.steps) {
    const bool is_batch = batch_size < cloud.size();
    assert((has_prior && random != nullptr) || (!is_batch && momentum == 0));
    const gaussian_mixture current(momentum > 0 ? extrapolate_mixture(fit, previous, momentum)
                                                : fit);
    moment_sums sums(current);
    const auto [total, value] =
        is_batch ? add_expectations(draw_stratified_batch(cloud, batch_size, *random), 1, sums)
                 : add_expectations(cloud, weight_unit, sums);
    if (value - std::exchange(log_likelihood, value) < settings.min_gain) break;
    // 2 d times the weight by which a point of the batch exceeds a point of the cloud.
    prior.damping_rows = 2 * static_cast<double>(cloud.dimension) *
                         (total / static_cast<double>(std::min(batch_size, cloud.size())) -
                          total / static_cast<double>(cloud.size()));
    std::vector<gaussian> next;
    for (std::size_t k = 0; k < current.size(); ++k) {
      moments sum = sums.get_moments(k);
      if (!is_batch && !(sum.mass > min_mass)) continue;
      next.push_back(has_prior ? maximize_posterior(current, k, std::move(sum), total, prior)
                               : maximize_component(current.components()[k], std::move(sum)));
    }
    if (has_prior) normalize_weights(next);
    if (!next.empty()) previous = std::exchange(fit, std::move(next));
  }
  return fit;
}

gaussian fit_gaussian(const point_cloud& cloud) {
  // The second step removes the influence of the initial guess on a very thin cloud.
  const em_settings settings{.steps = std::vector<em_step>(2)};
  const extent guess(cloud);
  auto fit = run_em({make_diagonal_gaussian(guess.centre, guess.spread)}, cloud, settings);
  normalize_weights(fit);
  return std::move(fit.front());
}

fitted_mixture fit_mixture(const point_cloud& cloud, std::size_t count, random_stream& random,
                           std::size_t max_steps) {
  std::vector<gaussian> fit;
  for (const point_cloud& cluster : seed_clusters(cloud, count, random)) {
    if (cluster.size() <= cloud.dimension + 1 || !(cluster.total_weight() > 0)) continue;
    fit.emplace_back(fit_gaussian(cluster)).weight = cluster.total_weight();
  }
  if (fit.empty()) fit.push_back(fit_gaussian(cloud));
  fit = run_em(std::move(fit), cloud, {std::vector<em_step>(max_steps), default_em_gain});
  const double mean_log_density = compute_mean_log_density(fit, cloud);
  normalize_weights(fit);
  return {std::move(fit), mean_log_density};
}

std::vector<gaussian> fit_by_splitting(const point_cloud& cloud, std::size_t max_count,
                                       double min_gain, random_stream& random) {
  constexpr std::size_t final_steps = 3;
  std::vector<gaussian> fit;
  for (std::deque<point_cloud> pending{cloud}; !pending.empty(); pending.pop_front()) {
    const point_cloud& part = pending.front();
    const bool can_split = fit.size() + pending.size() < max_count;
    if (auto halves = can_split ? try_split_cloud(part, min_gain, random) : std::nullopt) {
      for (point_cloud& half : *halves) pending.push_back(std::move(half));
    } else {
      fit.emplace_back(fit_gaussian(part)).weight = part.total_weight();
    }
  }
  fit = run_em(std::move(fit), cloud, {std::vector<em_step>(final_steps), default_em_gain});
  normalize_weights(fit);
  return fit;
}

}  // namespace entrodraw::joint
