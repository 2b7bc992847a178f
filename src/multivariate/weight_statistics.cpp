#include "multivariate/weight_statistics.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "multivariate/mixture/mixture_kernels.hpp"

namespace entrodraw::joint {
namespace {

using simd::block_size;

// The bins cover |ln w - log_unit_| < log_range. The first and last also count all points beyond.
constexpr double log_range = 40;
constexpr double bins_per_unit = 256;
constexpr auto bin_count = static_cast<std::size_t>(2 * log_range * bins_per_unit);

std::size_t find_bin(double log_w) {
  const double position = (log_w + log_range) * bins_per_unit;
  return static_cast<std::size_t>(std::clamp(position, 0.0, bin_count - 1.0));
}

double get_bin_edge(std::size_t bin) {
  return static_cast<double>(bin) / bins_per_unit - log_range;
}

/// Draws from source `index`, and returns the number of points at which f was evaluated.
std::size_t draw_block(target_density& target, random_stream& random,
                       const std::vector<point_source>& sources, std::size_t index,
                       std::size_t trials, evaluated_block& block) {
  auto& [drawn, log_f, signs, log_q, log_g, source] = block;
  source = index;
  sources[index].map->propose(random.words(), trials, drawn);
  const std::size_t count = drawn.count;
  simd::log_sum_exp g;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    if (k == index) log_g = drawn.log_density;
    if (k != index) sources[k].map->log_proposal(drawn.points.data(), count, log_g);
    for (std::size_t n = 0; n < count; ++n) log_g[n] = std::fmax(log_g[n], -max_magnitude);
    if (k == 0) log_q = log_g;
    g.add(std::log(static_cast<double>(sources[k].trials)), 1, log_g, count);
  }
  g.get_result(count, log_g);
  return target.log_values(drawn.points.data(), {log_f.data(), count}, signs.data());
}

}  // namespace

weight_statistics::weight_statistics(target_density& target, random_stream& random,
                                     const std::vector<point_source>& sources, point_cloud* sample,
                                     const block_observer& observe)
    : bins_(bin_count) {
  for (const point_source& source : sources) trial_count_ += static_cast<double>(source.trials);
  // A few points from each source set the unit, or else the first block in which f is nonzero.
  evaluated_block points{};
  for (std::size_t index = 0; index < sources.size(); ++index) {
    assert(sources[index].trials > 0);
    const std::size_t pilot_trials = std::min(block_size, sources[index].trials / 16 + 1);
    draw_block(target, random, sources, index, pilot_trials, points);
    raise_unit(points);
  }

  for (std::size_t index = 0; index < sources.size(); ++index) {
    const std::size_t trials = sources[index].trials;
    term_sums sums;
    double magnitude = 0;
    std::size_t inside_count = 0;
    for (std::size_t done = 0; done < trials; done += block_size) {
      inside_count +=
          draw_block(target, random, sources, index, std::min(block_size, trials - done), points);
      if (log_unit_ == -inf) raise_unit(points);
      if (log_unit_ > -inf) magnitude += add_block(points, sample, sums);
      if (observe) observe(points);
    }
    integral_ += magnitude;
    signed_integral_ += sums.sum;
    variance_ += sums.estimate_variance(trials);
    if (index == 0)
      inside_fraction_ = static_cast<double>(inside_count) / static_cast<double>(trials);
  }
  if (log_unit_ == -inf) log_unit_ = 0;
}

// An integer unit gives every instance the same bin edges.
void weight_statistics::raise_unit(const evaluated_block& points) {
  const double log_count = std::log(trial_count_);
  for (std::size_t n = 0; n < points.drawn.count; ++n) {
    log_unit_ = std::max(log_unit_, std::round(points.log_f[n] - points.log_g[n] + log_count));
  }
}

double weight_statistics::add_block(const evaluated_block& points, point_cloud* sample,
                                    term_sums& sums) {
  const std::size_t count = points.drawn.count;
  simd::column a{};
  simd::column b{};
  for (std::size_t n = 0; n < count; ++n) {
    a[n] = std::min(points.log_f[n] - log_unit_ - points.log_g[n], max_log_mass);
    b[n] = points.log_q[n] - points.log_g[n];
  }
  simd::exp_in_place(a.data(), count);
  simd::exp_in_place(b.data(), count);
  double magnitude = 0;
  for (std::size_t n = 0; n < count; ++n) {
    if (!(a[n] > 0)) continue;
    const bin point{a[n], b[n], a[n] * a[n], a[n] * b[n], b[n] * b[n]};
    bins_[find_bin(points.log_f[n] - log_unit_ - points.log_q[n])].add(point);
    magnitude += a[n];
    sums.add(points.signs[n] * a[n]);
    if (sample) sample->add(&points.drawn.points[n * sample->dimension], a[n]);
  }
  return magnitude;
}

void weight_statistics::bin::add(const bin& other) {
  a += other.a;
  b += other.b;
  aa += other.aa;
  ab += other.ab;
  bb += other.bb;
}

weight_statistics::estimate weight_statistics::bin::sum_violation(double bound) const {
  return {std::max(a - bound * b, 0.0),
          std::sqrt(std::max(aa - 2 * bound * ab + bound * bound * bb, 0.0))};
}

double weight_statistics::log_integral() const { return log_unit_ + std::log(integral_); }

double weight_statistics::relative_error() const {
  return integral_ > 0 ? std::sqrt(variance_) / integral_ : inf;
}

weight_statistics::estimate weight_statistics::estimate_misplaced(double log_bound) const {
  if (!(integral_ > 0)) return {1, 1};
  // The bound is rounded down to a bin edge, which can only overestimate the result.
  const std::size_t first = find_bin(log_bound - log_unit_);
  const double bound = std::exp(std::min(get_bin_edge(first), log_bound - log_unit_));
  bin above;
  for (std::size_t k = first; k < bin_count; ++k) above.add(bins_[k]);
  const estimate sum = above.sum_violation(bound);
  return {sum.value / integral_, sum.error / integral_};
}

double weight_statistics::choose_log_bound(double tolerance) const {
  bin above;
  std::size_t edge = bin_count;
  std::size_t rare_edge = bin_count;  // The whole mass of the points above it is within tolerance.
  for (; edge > 0; --edge) {
    above.add(bins_[edge - 1]);
    const estimate sum = above.sum_violation(std::exp(get_bin_edge(edge - 1)));
    if (sum.value + 2 * sum.error >= tolerance * integral_) break;
    if (above.a < tolerance * integral_) rare_edge = edge - 1;
  }
  // Weights often cluster just below their maximum. A slightly higher bound then avoids a large
  // number of overweights with negligible effect.
  constexpr std::size_t max_extra_bins = 10;
  return log_unit_ + get_bin_edge(std::clamp(rare_edge, edge, edge + max_extra_bins));
}

void integral_pool::add(const weight_statistics& estimate, double weight) {
  total_weight_ += weight;
  if (estimate.log_integral() == -inf) return;
  if (log_unit_ == -inf) log_unit_ = estimate.log_integral();
  const double term =
      weight * std::exp(std::min(estimate.log_integral() - log_unit_, max_log_mass));
  magnitude_ += term;
  sum_ += term * estimate.mean_sign();
  variance_ += std::pow(term * estimate.relative_error(), 2);
}

bool integral_pool::is_consistent(const weight_statistics& estimate) const {
  const double scale = total_weight_ * std::exp(estimate.log_integral() - log_unit_);
  return std::abs(scale * estimate.mean_sign() - sum_) <
         3 * std::sqrt(variance_ + std::pow(scale * estimate.relative_error(), 2));
}

void integral_pool::record(measurements& measured) const {
  measured.log_integral = log_unit_ + std::log(magnitude_ / total_weight_);
  measured.mean_sign = std::clamp(sum_ / magnitude_, -1.0, 1.0);
  measured.relative_error = std::sqrt(variance_) / magnitude_;
}

}  // namespace entrodraw::joint
