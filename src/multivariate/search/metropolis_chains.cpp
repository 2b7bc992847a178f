#include "multivariate/search/metropolis_chains.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <entrodraw/options.hpp>

namespace entrodraw::joint {
namespace {

/// The factor by which to scale a step along an axis, given ln of its acceptance ratio.
double choose_step_factor(double log_ratio) {
  if (std::abs(log_ratio) < 1e-2) return 6;  // Too short to change the density.
  if (log_ratio > -0.5) return 1.7;          // Likely to be accepted.
  const bool is_far_too_long = log_ratio < -100 && log_ratio > -inf;
  return is_far_too_long ? 0.25 : 0.6;
}

}  // namespace

double choose_initial_step(double x, double lower, double upper) {
  const double face_distance = std::min(x - lower, upper - x);
  const double scale = upper - lower < inf ? face_distance : std::min(face_distance, std::abs(x));
  return scale > 0 && scale < inf ? std::max(1e-4 * scale, 1e-14 * std::abs(x)) : 1e-6;
}

metropolis_chains::metropolis_chains(log_function log_density, const point_cloud& starts,
                                     const box& support, random_stream& random)
    : log_density_(std::move(log_density)),
      random_(&random),
      points_(starts),
      trials_(starts),
      values_(starts.size()),
      step_matrices_(starts.points.size() * starts.dimension),
      log_volumes_(starts.size()),
      log_ratios_(starts.size()) {
  log_density_(starts.points.data(), values_);
  for (std::size_t c = 0; c < size(); ++c) {
    for (std::size_t i = 0; i < starts.dimension; ++i) {
      step_matrix(c, i, i) = choose_initial_step(starts[c][i], support.lower[i], support.upper[i]);
    }
  }
}

void metropolis_chains::burn_in(std::size_t step_count, double temperature) {
  constexpr std::size_t max_steps_per_axis = 70;
  const std::size_t d = points_.dimension;
  temperature_ = temperature;
  const std::size_t axis_step_count = std::min(step_count / 2, max_steps_per_axis * d);
  for (std::size_t step = 0; step < axis_step_count; ++step) step_along_axis(step % d);
  // Later steps move all d variables at once.
  for (double& entry : step_matrices_) entry *= 1 / std::sqrt(static_cast<double>(d));
  for (std::size_t c = 0; c < size(); ++c) {
    for (std::size_t i = 0; i < d; ++i) log_volumes_[c] += std::log(step_matrix(c, i, i));
  }
  record_paths(step_count - axis_step_count, 0);
}

std::vector<point_cloud> metropolis_chains::record_paths(std::size_t steps, std::size_t count) {
  constexpr std::size_t difference_period = 4;
  std::vector<point_cloud> paths(size(), point_cloud(points_.dimension));
  for (std::size_t step = 0; step < steps; ++step) {
    if ((step + 1) % difference_period == 0 && size() > 2) {
      step_by_differences();
    } else {
      step_adaptively();
    }
    if ((step + 1) * count / steps == step * count / steps) continue;
    for (std::size_t c = 0; c < size(); ++c) paths[c].add(points_[c]);
  }
  return paths;
}

void metropolis_chains::accept_trials() {
  constexpr double min_log_ratio = -20;
  log_density_(trials_.points.data(), log_ratios_);
  for (std::size_t c = 0; c < size(); ++c) {
    const double value = log_ratios_[c];
    const double log_ratio = value > -inf ? (value - values_[c]) / temperature_ : -inf;
    log_ratios_[c] = log_ratio;
    if (log_ratio >= 0 || (log_ratio > min_log_ratio && random_->uniform() < std::exp(log_ratio))) {
      values_[c] = value;
      std::copy_n(trials_[c], points_.dimension, points_[c]);
    }
  }
  trials_.points = points_.points;  // Each kind of step adds its offsets to these.
}

void metropolis_chains::step_along_axis(std::size_t axis) {
  constexpr double min_length = 1e-200;
  constexpr double max_length = 1e200;
  for (std::size_t c = 0; c < size(); ++c) {
    const double sign = random_->uniform_index(2) == 0 ? -1 : 1;
    trials_[c][axis] += sign * (0.5 + random_->uniform()) * step_matrix(c, axis, axis);
  }
  accept_trials();
  for (std::size_t c = 0; c < size(); ++c) {
    double& length = step_matrix(c, axis, axis);
    length = std::clamp(length * choose_step_factor(log_ratios_[c]), min_length, max_length);
  }
}

// Vihola's robust adaptive Metropolis. After the step S z, the step matrix S is scaled along z by
// sqrt(1 + rate (acceptance probability - target_acceptance)). The rate decays as steps^(-2/3).
void metropolis_chains::step_adaptively() {
  constexpr double target_acceptance = 0.25;
  const std::size_t d = points_.dimension;
  normals_.resize(size() * d);
  steps_.resize(size() * d);
  for (double& normal : normals_) normal = random_->normal();
  for (std::size_t c = 0; c < size(); ++c) {
    const double* z = &normals_[c * d];
    for (std::size_t i = 0; i < d; ++i) {
      steps_[c * d + i] = std::inner_product(z, z + d, &step_matrix(c, i, 0), 0.0);
      trials_[c][i] += steps_[c * d + i];
    }
  }
  accept_trials();
  const double decay = std::pow(++adaptive_step_count_, -2.0 / 3);
  const double rate = std::clamp(4 * static_cast<double>(d) * decay, 0.3, 1.5);
  for (std::size_t c = 0; c < size(); ++c) {
    const double* z = &normals_[c * d];
    const double probability = std::exp(std::clamp(log_ratios_[c], -30.0, 0.0));
    const double scale = std::sqrt(1 + rate * (probability - target_acceptance));
    const double squared_norm = std::inner_product(z, z + d, z, 0.0);
    for (std::size_t i = 0; i < d; ++i) {
      const double change = (scale - 1) * steps_[c * d + i] / squared_norm;
      for (std::size_t j = 0; j < d; ++j) step_matrix(c, i, j) += change * z[j];
    }
    log_volumes_[c] += std::log(scale);
  }
}

// A differential evolution step: the difference of two chains on one ridge points along it, however
// thin it is. The steps are too short to jump between modes, which would empty the narrow ones.
void metropolis_chains::step_by_differences() {
  constexpr double max_fraction = 0.4;
  for (std::size_t c = 0; c < size(); ++c) {
    const double* from = points_[random_->uniform_index(size())];
    const double* to = points_[random_->uniform_index(size())];
    const double u = random_->uniform();
    for (std::size_t i = 0; i < points_.dimension; ++i) {
      trials_[c][i] += max_fraction * u * u * (to[i] - from[i]);
    }
  }
  accept_trials();
}

}  // namespace entrodraw::joint
