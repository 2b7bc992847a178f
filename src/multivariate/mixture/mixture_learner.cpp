#include "multivariate/mixture/mixture_learner.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "multivariate/mixture/mixture_fit.hpp"
#include "multivariate/mixture/mixture_map.hpp"

namespace entrodraw::joint {
namespace {

using simd::block_size;

constexpr double prune_weight = 1e-7;  ///< Lighter components are removed after an ascent.

/// Points in y from the training density g, which mixes the current density q, its components
/// widened, and defensive components.
struct training_sample {
  training_sample(const gaussian_mixture& q, const box& bounds, std::size_t count,
                  random_stream& random)
      : cloud(q.dimension()) {
    const double inflation = get_tail_inflation(q.dimension());
    const gaussian_mixture g(make_components(q.components(), bounds, inflation));
    cloud.points.reserve(count * q.dimension());
    simd::point_rows rows;
    simd::point_columns columns;
    simd::column values;
    for (std::size_t first = 0; first < count; first += block_size) {
      const auto size = g.draw(random.words(), std::min(block_size, count - first), nullptr, rows);
      cloud.points.insert(cloud.points.end(), rows.data(), rows.data() + size * q.dimension());
      simd::transpose(rows.data(), q.dimension(), size, columns);
      simd::log_sum_exp q_sum;
      simd::log_sum_exp g_sum;
      // A component of q and its widened copy share their distances.
      for (std::size_t k = 0; k < q.size(); ++k) {
        q.compute_distances(k, columns, size, values);
        q_sum.add(q.log_peak_density(k), -0.5, values, size);
        g_sum.add(g.log_peak_density(q.size() + k), -0.5 / (inflation * inflation), values, size);
      }
      for (std::size_t k = 2 * q.size(); k < g.size(); ++k) {
        g.compute_distances(k, columns, size, values);
        g_sum.add(g.log_peak_density(k), -0.5, values, size);
      }
      q_sum.get_result(size, values);
      log_q.insert(log_q.end(), values.data(), values.data() + size);
      g_sum.add(std::log(current_weight), 1, values, size);
      g_sum.get_result(size, values);
      log_g.insert(log_g.end(), values.data(), values.data() + size);
    }
    cloud.weights.resize(log_q.size());  // A draw that overflows is dropped.
  }

  static std::vector<gaussian> make_components(std::vector<gaussian> all, const box& bounds,
                                               double inflation) {
    std::vector<gaussian> wide = all;
    for (gaussian& c : wide) c = inflate_component(c, inflation, std::cbrt(c.weight));
    std::vector<gaussian> defensive = make_defensive_components(all, bounds);
    normalize_weights(all, current_weight);
    normalize_weights(wide, 1 - current_weight - defensive_weight);
    normalize_weights(defensive, defensive_weight);
    all.insert(all.end(), wide.begin(), wide.end());
    all.insert(all.end(), defensive.begin(), defensive.end());
    return all;
  }

  static constexpr double current_weight = 0.55;
  static constexpr double defensive_weight = 0.05;
  point_cloud cloud;
  std::vector<double> log_q;
  std::vector<double> log_g;
};

/// Converts logarithms to weights that sum to 1, and caps the largest so that at least `min_count`
/// points contribute. For a poor map that selects the best points, as evolution strategies do.
/// Returns false if all weights are zero.
bool normalize_capped(std::vector<double>& weights, std::size_t min_count) {
  constexpr double max_log_weight = 100;
  constexpr int cap_iterations = 3;
  const std::size_t count = weights.size();
  std::vector<double> sorted = weights;
  std::erase(sorted, -inf);
  if (sorted.empty()) return false;
  min_count = std::min(min_count, sorted.size());
  const auto last = sorted.begin() + static_cast<std::ptrdiff_t>(min_count) - 1;
  std::nth_element(sorted.begin(), last, sorted.end(), std::greater<>());
  for (double& weight : weights) weight = std::min(weight - *last, max_log_weight);
  weights.resize(simd::pad_to_lanes(count));
  simd::exp_in_place(weights.data(), count);
  weights.resize(count);
  double cap = 1;
  const auto add_capped = [&cap](double sum, double weight) { return sum + std::min(weight, cap); };
  const auto sum_capped = [&] {
    return std::accumulate(weights.begin(), weights.end(), 0.0, add_capped);
  };
  for (int k = 0; k < cap_iterations; ++k) cap = sum_capped() / static_cast<double>(min_count);
  const double total = sum_capped();
  for (double& weight : weights) weight = std::min(weight, cap) / total;
  return true;
}

/// A cap on ln w, a little above its 90th percentile, so that a few extreme ratios far from every
/// component do not dominate the gradient.
double choose_log_weight_cap(std::vector<double> typical_log_w) {
  constexpr double margin = 1.5;
  if (typical_log_w.empty()) return inf;
  const auto percentile = typical_log_w.begin() + std::ssize(typical_log_w) * 9 / 10;
  std::ranges::nth_element(typical_log_w, percentile);
  return *percentile + margin;
}

void clip_norm(std::vector<double>& v, double max_norm) {
  const double norm = std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0));
  if (norm <= max_norm) return;
  for (double& entry : v) entry = std::isfinite(norm) ? entry * (max_norm / norm) : 0;
}

/// Adds the natural gradient to `velocity`, and applies that to `component`. The velocity is a
/// change in ln weight, and in the mean and covariance of z.
void apply_momentum_step(gaussian& component, moments& velocity, const moments& gradient,
                         double rate) {
  constexpr double momentum = 0.8;
  constexpr double max_log_step = 0.7;
  constexpr double max_step_norm = 0.6;
  constexpr double weight_floor = 5e-10;
  const std::size_t d = component.mean.size();
  const double scale = rate / (component.weight + std::max(gradient.mass, 0.0));
  velocity.mass =
      std::clamp(momentum * velocity.mass + scale * gradient.mass, -max_log_step, max_log_step);
  for (std::size_t i = 0; i < d; ++i) {
    velocity.first[i] = momentum * velocity.first[i] + scale * gradient.first[i];
    for (std::size_t j = 0; j < d; ++j) {
      const double slope = gradient.second[i * d + j] - (i == j ? gradient.mass : 0);
      velocity.second[i * d + j] = momentum * velocity.second[i * d + j] + scale * slope;
    }
  }
  clip_norm(velocity.first, max_step_norm);
  clip_norm(velocity.second, max_step_norm);
  std::vector<double> covariance = velocity.second;
  for (std::size_t i = 0; i < d; ++i) covariance[i * d + i] += 1;
  reshape_component(component, velocity.first, covariance);
  component.weight = std::max(component.weight * std::exp(velocity.mass), weight_floor);
}

}  // namespace

mixture_learner::mixture_learner(target_density& target, random_stream& random, axis_warp warp,
                                 const point_cloud& cloud)
    : target_(&target), random_(&random), warp_(std::move(warp)) {
  constexpr std::size_t max_count = 64;
  constexpr double min_gain = 0.25;
  components_ = fit_by_splitting(warp_.to_inner(cloud), max_count, min_gain, random);
}

mixture_learner::mixture_learner(target_density& target, random_stream& random,
                                 mixture_data initial)
    : target_(&target),
      random_(&random),
      warp_(target.support(), std::move(initial.knots)),
      components_(std::move(initial.components)) {
  if (components_.size() > 1) components_.pop_back();  // The defensive component.
}

std::size_t mixture_learner::batch_size() const {
  const std::size_t d = target_->dimension();
  const auto count = static_cast<double>((size() + 6) * (d + 4) * 16);
  return std::max(target_->resolve_budget({.max_count = count, .max_fraction = 0.002}), 16 * d);
}

point_cloud mixture_learner::draw_batch(const gaussian_mixture& current, double order) {
  constexpr double outside_cost = 0.15;  // Of a trial, relative to one inside, which needs f.
  constexpr double min_typical_cost = 0.5;
  auto [batch, log_q, log_g] = training_sample(current, warp_.inner_box(), batch_size(), *random_);
  const std::size_t count = batch.size();
  point_cloud outer = batch;         // In x, weighted by ln |dx/dy|.
  std::vector<double> costs(count);  // The control variate: q / g times the cost of a trial.
  for (std::size_t n = 0; n < count; ++n) {
    const bool is_inside = warp_.inner_box().contains(batch[n]);
    if (is_inside) outer.weights[n] = warp_.to_outer(outer[n]);
    if (!is_inside) outer[n][0] = NAN;  // So that f is not evaluated.
    costs[n] = std::exp(log_q[n] - log_g[n]) * (is_inside ? 1 : outside_cost);
  }
  batch.weights = target_->log_values(outer);

  std::vector<double> log_w(count);
  std::vector<double> typical_log_w;
  for (std::size_t n = 0; n < count; ++n) {
    log_w[n] = batch.weights[n] + outer.weights[n] - log_q[n];
    if (log_w[n] > -inf && costs[n] > min_typical_cost) typical_log_w.push_back(log_w[n]);
  }
  const double cap = choose_log_weight_cap(std::move(typical_log_w));
  for (std::size_t n = 0; n < count; ++n) {
    batch.weights[n] += outer.weights[n] - log_g[n];
    if (log_w[n] > -inf) batch.weights[n] += (order - 1) * std::min(log_w[n], cap);
  }
  const std::size_t min_contributing = count / 30 + 2;
  if (!normalize_capped(batch.weights, min_contributing)) return point_cloud(batch.dimension);
  const double total_cost = std::accumulate(costs.begin(), costs.end(), 0.0);
  for (std::size_t n = 0; n < count; ++n) batch.weights[n] -= costs[n] / total_cost;
  return std::move(batch);
}

void mixture_learner::run_gradient_ascent(std::size_t step_count, double order) {
  const std::size_t d = target_->dimension();
  std::vector<moments> velocities(size(), {0, std::vector<double>(d), std::vector<double>(d * d)});
  for (std::size_t step = 0; step < step_count; ++step) {
    const gaussian_mixture current(components_);
    moment_sums sums(current);
    sums.add(draw_batch(current, order));
    // The rate decays to zero over the last two thirds of the steps, which averages out the noise.
    const double progress = static_cast<double>(step) / static_cast<double>(step_count);
    const double decay = std::min(1.0, 1.5 * (1 - progress));
    const double rate = 0.7 / order * decay * decay;
    components_ = current.components();
    for (std::size_t k = 0; k < size(); ++k) {
      apply_momentum_step(components_[k], velocities[k], sums.get_moments(k), rate);
    }
  }
  normalize_weights(components_);
  std::erase_if(components_, [](const gaussian& c) { return c.weight < prune_weight; });
}

void mixture_learner::split_components(std::size_t count) {
  constexpr double order = 3;
  const std::size_t d = target_->dimension();
  const gaussian_mixture current(components_);
  point_cloud batch = draw_batch(current, order);
  for (double& weight : batch.weights) weight = std::max(weight, 0.0);
  const point_cloud seeds = batch.resample(count, *random_);
  components_ = current.components();
  moment_sums sums(current);
  for (std::size_t n = 0; n < seeds.size() && size() + 1 < max_components; ++n) {
    sums.visit(seeds[n], 1);
    std::vector<double> log_terms(current.size());
    for (std::size_t k = 0; k < current.size(); ++k) {
      log_terms[k] = current.log_peak_density(k) - sums.distances(k)[0] / 2;
    }
    const std::size_t parent = std::ranges::max_element(log_terms) - log_terms.begin();
    // Most of a typical seed's offset is noise, so the child moves only a fraction of the way.
    const double radius = std::sqrt(sums.distances(parent)[0] / static_cast<double>(d));
    const double shift = std::max(0.3, 1 - 0.8 / radius);
    const double fraction = 0.3 / std::pow(std::max(radius, 1.0), 4);
    const double scale = std::clamp(0.9 * std::sqrt(radius), 0.9, 3.0);
    gaussian& source = components_[parent];
    gaussian child = inflate_component(source, scale, fraction * source.weight);
    for (std::size_t i = 0; i < d; ++i) child.mean[i] += shift * (seeds[n][i] - child.mean[i]);
    source.weight *= 1 - fraction;
    components_.push_back(std::move(child));
  }
}

void mixture_learner::cover_points(const point_cloud& points, double weight) {
  constexpr std::size_t max_added = 16;
  constexpr double min_gain = 0.5;
  const std::size_t max_count = std::min(max_components - 1 - size(), max_added);
  if (max_count == 0) return;
  auto added = fit_by_splitting(warp_.to_inner(points), max_count, min_gain, *random_);
  const double added_weight = std::clamp(weight, 1e-6, 1e3);
  normalize_weights(components_);
  normalize_weights(added, added_weight);
  components_.insert(components_.end(), added.begin(), added.end());
}

map_pointer mixture_learner::make_map() const {
  // A last, defensive component covers the box, so that draws can reveal mass that training missed.
  constexpr double defensive_weight = 2e-3;
  mixture_data data{components_, warp_.knots()};
  std::vector<gaussian>& all = data.components;
  normalize_weights(all, 1 - defensive_weight);
  all.push_back(make_defensive_components(all, warp_.inner_box())[spanning_index]);
  all.back().weight = defensive_weight;
  return std::make_shared<mixture_map>(warp_.support(), std::move(data));
}

}  // namespace entrodraw::joint
