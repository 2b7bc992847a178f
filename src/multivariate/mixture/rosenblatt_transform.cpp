#include "multivariate/mixture/rosenblatt_transform.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>

#include <entrodraw/options.hpp>

#include "multivariate/model/axis_warp.hpp"
#include "multivariate/model/segment.hpp"
#include "numerics/root_finding.hpp"

namespace entrodraw::joint {
namespace {

constexpr double sqrt_two_pi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;
constexpr double negligible_log_ratio = -45;  // A smaller term of a sum is lost in rounding.

}  // namespace

double rosenblatt_transform::term::quantile(double u) const {
  const double from_below = below + u * inside;
  const double from_above = above + (1 - u) * inside;
  return mean + deviation * (from_below < from_above ? normal_quantile(from_below)
                                                     : -normal_quantile(from_above));
}

// The arrays are large, so they are not initialized. Only what `compute_terms` writes is read.
rosenblatt_transform::rosenblatt_transform(const gaussian_mixture& source, const box& bounds)
    : source_(&source), bounds_(&bounds) {
  assert(source.size() <= max_components);
  for (std::size_t k = 0; k < source.size(); ++k) {
    log_weights_[k] = std::log(source.components()[k].weight);
  }
  compute_terms();
}

void rosenblatt_transform::compute_terms() {
  constexpr double min_total = 0x1p-10;  // Below this, negligible components may matter in the box.
  const std::size_t d = source_->dimension();
  const double max_log_weight = std::ranges::max(std::span(log_weights_.data(), source_->size()));
  double total = 0;
  term_count_ = 0;
  for (std::size_t k = 0; k < source_->size(); ++k) {
    const gaussian& component = source_->components()[k];
    const double* row = &source_->whitener(k)[axis_ * d];
    const double deviation = component.factor[axis_ * d + axis_];
    double z = 0;
    for (std::size_t j = 0; j < axis_; ++j) z += row[j] * (fixed_[j] - component.mean[j]);
    means_[k] = component.mean[axis_] - deviation * z;
    const double log_ratio = log_weights_[k] - max_log_weight;
    if (!(log_ratio > negligible_log_ratio) && total > min_total) continue;

    const double low = (bounds_->lower[axis_] - means_[k]) / deviation;
    const double high = (bounds_->upper[axis_] - means_[k]) / deviation;
    term next{std::exp(log_ratio), means_[k], deviation, normal_cdf(low), normal_cdf(-high), 0};
    if (low > 0) {
      next.inside = normal_cdf(-low) - next.above;
    } else {
      next.inside = (high < 0 ? normal_cdf(high) : 1 - next.above) - next.below;
    }
    if (!(next.weight * next.inside > min_magnitude)) continue;
    total += next.weight * next.inside;
    terms_[term_count_++] = next;
  }
  for (term& normal : std::span(terms_.data(), term_count_)) normal.weight /= total;
  log_total_ = max_log_weight + std::log(std::max(total, min_magnitude));
}

double rosenblatt_transform::tail_probability(double y, bool is_upper) const {
  double sum = 0;
  for (const auto& [weight, mean, deviation, below, above, inside] : terms()) {
    const double z = (is_upper ? mean - y : y - mean) / deviation;
    const double near = is_upper ? above : below;
    const double far = is_upper ? below : above;
    // A component whose mean is outside the near face is accurate only from its other tail.
    sum += weight * (near > 0.5 ? inside + far - normal_cdf(-z) : normal_cdf(z) - near);
  }
  return std::clamp(sum, 0.0, 1.0);
}

double rosenblatt_transform::density(double y) const {
  double sum = 0;
  for (const term& normal : terms()) {
    const double z = (y - normal.mean) / normal.deviation;
    sum += normal.weight / normal.deviation * std::exp(-z * z / 2);
  }
  return sum / sqrt_two_pi;
}

double rosenblatt_transform::cdf(double y) const { return tail_probability(y, false); }

double rosenblatt_transform::quantile(double u) const {
  constexpr double max_residual = 1e-8;
  // The components' own quantiles bracket the root.
  domain bracket{inf, -inf};
  double y = 0;
  for (const term& normal : terms()) {
    const double x = normal.quantile(u);
    bracket = {std::min(bracket.lower, x), std::max(bracket.upper, x)};
    y += normal.weight * normal.inside * x;
  }
  // Newton's method on the logarithm of the nearer tail, kept within the bracket.
  const bool is_upper = u > 0.5;
  const double target = is_upper ? 1 - u : u;
  const auto evaluate = [&](double x) -> numerics::root_iterate {
    const double probability = tail_probability(x, is_upper);
    const double residual = (is_upper ? -1 : 1) * std::log(probability / target);
    const double next = x - residual * probability / density(x);
    const bool is_inside = next >= bracket.lower && next <= bracket.upper;
    return {residual, next, is_inside && (next == x || std::abs(residual) < max_residual)};
  };
  if (bracket.lower < bracket.upper) {
    y = numerics::find_root(evaluate, bracket, y, numerics::find_midpoint);
  }
  return clamp_to_interior(y, bounds_->lower[axis_], bounds_->upper[axis_]);
}

double rosenblatt_transform::draw(double u) const {
  double y = 0;
  for (std::size_t k = 0; k < term_count_; ++k) {
    const double probability = terms_[k].weight * terms_[k].inside;
    if (u < probability || k + 1 == term_count_) {
      y = terms_[k].quantile(clamp_to_open_unit(u / probability));
      break;
    }
    u -= probability;
  }
  return clamp_to_interior(y, bounds_->lower[axis_], bounds_->upper[axis_]);
}

void rosenblatt_transform::condition_on(double y) {
  const std::size_t d = source_->dimension();
  double max_log_weight = -inf;
  for (std::size_t k = 0; k < source_->size(); ++k) {
    const double deviation = source_->components()[k].factor[axis_ * d + axis_];
    const double z = (y - means_[k]) / deviation;
    log_weights_[k] -= std::fmin(z * z / 2, max_magnitude) + std::log(deviation * sqrt_two_pi);
    max_log_weight = std::max(max_log_weight, log_weights_[k]);
  }
  double sum = 0;
  for (const double log_weight : std::span(log_weights_.data(), source_->size())) {
    const double log_ratio = log_weight - max_log_weight;
    if (log_ratio > negligible_log_ratio) sum += std::exp(log_ratio);
  }
  log_density_ += max_log_weight + std::log(sum) - log_total_;
  fixed_[axis_++] = y;
  if (axis_ < d) compute_terms();
}

}  // namespace entrodraw::joint
