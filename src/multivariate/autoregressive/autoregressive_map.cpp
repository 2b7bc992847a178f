#include "multivariate/autoregressive/autoregressive_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "multivariate/model/integer_variables.hpp"

namespace entrodraw::joint {

using simd::asinh_scale;
using simd::conditional_action;

std::vector<std::uint32_t> get_bin_counts(const trained_model& model) {
  std::vector<std::uint32_t> counts(model.support.dimension());
  const auto set_count = [&counts](std::size_t axis, double count) {
    counts[axis] = count <= simd::max_bin_count ? static_cast<std::uint32_t>(count) : 0;
  };
  set_count(0, model.channel_count);
  for (const std::size_t i : model.integer_axes) {
    set_count(i + (model.channel_count > 0 ? 1 : 0), get_user_support(model).width(i));
  }
  return counts;
}

double estimate_pass_cost(const autoregressive_data& data, std::size_t dimension) {
  const auto weight_count = get_perceptron_shape(data, dimension / 2).count_weights();
  return static_cast<double>(dimension) * (120 + 0.027 * static_cast<double>(weight_count));
}

standardized_axis::standardized_axis(const box& support, const autoregressive_data& data,
                                     std::size_t axis)
    : warp_(support, data, axis),
      lower_(warp_.to_inner(support.lower[axis])),
      centre_(data.centres[axis]),
      scale_(asinh_scale * data.spreads[axis]),
      log_spread_(std::log(data.spreads[axis])) {
  constexpr double max_y = 800;  // 1e87 spreads.
  constexpr double min_slope = 0.04;
  conditional.bin_count = get_bin_count(data, axis);
  if (conditional.bin_count > 0) {
    scale_ = support.width(axis) / static_cast<double>(conditional.bin_count);
    log_spread_ = std::log(scale_);
  }
  conditional.lower = -max_y;
  conditional.upper = max_y;
  conditional.lower = to_inner(support.lower[axis]);
  conditional.upper = to_inner(support.upper[axis]);
  if (const double width = warp_.to_inner(support.upper[axis]) - lower_;
      scale_ / width > min_slope) {
    conditional.origin = (centre_ - lower_) / width;
    conditional.slope = scale_ / width;
  }
  conditional.defensive_weight = data.defensive_weight / static_cast<double>(support.dimension());
}

double standardized_axis::to_inner(double x) const {
  if (conditional.bin_count > 0) return (x - lower_) / scale_;
  return std::clamp(asinh_scale * std::asinh((warp_.to_inner(x) - centre_) / scale_),
                    conditional.lower, conditional.upper);
}

double standardized_axis::to_outer(double y) const {
  if (conditional.bin_count > 0) return warp_.to_outer(lower_ + scale_ * y);
  const double growth = std::exp(y / asinh_scale);
  return warp_.to_outer(centre_ + scale_ * (growth - 1 / growth) / 2);
}

double standardized_axis::compute_log_derivative(double y) const {
  if (conditional.bin_count > 0) return log_spread_;
  const double growth = std::exp(y / asinh_scale);
  return log_spread_ + std::log((growth + 1 / growth) / 2) +
         warp_.compute_log_derivative(centre_ + scale_ * (growth - 1 / growth) / 2);
}

autoregressive_map::autoregressive_map(box support, autoregressive_data data, bool is_widened)
    : support_(std::move(support)), data_(std::move(data)) {
  constexpr double widened_defensive_weight = 0.4;
  const std::size_t d = support_.dimension();
  for (std::size_t i = 0; i < d; ++i) {
    simd::conditional_axis& conditional = axes_.emplace_back(support_, data_, i).conditional;
    if (!is_widened) continue;
    conditional.defensive_weight = widened_defensive_weight / static_cast<double>(d);
    conditional.log_inflation = std::log(get_tail_inflation(d));
  }
}

void autoregressive_map::transform_tile(conditional_action action, const double* inputs,
                                        std::size_t count, double* results, double* log_q) const {
  alignas(64) std::array<float, count_features(max_dimension) * tile_size> features;
  alignas(64) std::array<float, max_perceptron_depth * max_perceptron_width * tile_size> hidden;
  alignas(64) std::array<float, simd::max_bin_count * tile_size> outputs;
  std::array<double, tile_size> y{};
  std::array<double, tile_size> u{};
  std::array<double, tile_size> sums{};
  std::array<float, tile_size> rounded_y{};
  std::fill_n(features.data(), tile_size, 1.0F);
  std::fill_n(&features[tile_size], tile_size, 0.0F);
  const std::size_t d = axes_.size();
  const std::size_t padded_count = simd::pad_to_tile(count);
  const bool is_generating =
      action == conditional_action::decode || action == conditional_action::draw;
  for (std::size_t i = 0; i < d; ++i) {
    const standardized_axis& axis = axes_[i];
    for (std::size_t n = 0; n < count; ++n) {
      const double input = inputs[n * d + i];
      (is_generating ? u : y)[n] = is_generating ? input : axis.to_inner(input);
    }
    simd::run_forward(
        get_perceptron_shape(data_, i), data_.weights[i].data(),
        {features.data(), hidden.data(), nullptr, outputs.data(), padded_count, tile_size});
    simd::evaluate_conditional(
        axis.conditional, action,
        {outputs.data(), tile_size, simd::pad_to_lanes(count), y.data(), u.data(), sums.data()});
    for (std::size_t n = 0; n < count; ++n) {
      sums[n] -= axis.compute_log_derivative(y[n]);
      if (results) results[n * d + i] = is_generating ? axis.to_outer(y[n]) : u[n];
      // Later variables then see exactly what `encode` computes from x.
      if (results && action == conditional_action::decode) y[n] = axis.to_inner(results[n * d + i]);
      rounded_y[n] = static_cast<float>(y[n]);
    }
    simd::compute_features(axis.conditional, rounded_y.data(), padded_count,
                           &features[count_features(i) * tile_size], tile_size);
  }
  std::copy_n(sums.begin(), count, log_q);
}

void autoregressive_map::propose(detail::word_source words, std::size_t trials,
                                 proposals& result) const {
  draw_uniforms(words, axes_.size(), trials, result);
  transform_uniforms(result);
}

void autoregressive_map::transform_uniforms(proposals& block) const {
  for (std::size_t first = 0; first < block.count; first += tile_size) {
    double* points = &block.points[first * axes_.size()];
    transform_tile(conditional_action::draw, points, std::min(tile_size, block.count - first),
                   points, &block.log_density[first]);
  }
}

void autoregressive_map::log_proposal(const double* points, std::size_t count,
                                      simd::column& log_q) const {
  for (std::size_t first = 0; first < count; first += tile_size) {
    transform_tile(conditional_action::density, points + first * axes_.size(),
                   std::min(tile_size, count - first), nullptr, &log_q[first]);
  }
}

double autoregressive_map::encode(const double* x, double* u) const {
  double log_q = 0;
  transform_tile(conditional_action::encode, x, 1, u, &log_q);
  return log_q;
}

double autoregressive_map::decode(const double* u, double* x) const {
  double log_q = 0;
  transform_tile(conditional_action::decode, u, 1, x, &log_q);
  return log_q;
}

map_pointer autoregressive_map::make_widened() const {
  return std::make_shared<autoregressive_map>(support_, data_, true);
}

double autoregressive_map::trial_cost() const { return estimate_pass_cost(data_, axes_.size()); }

}  // namespace entrodraw::joint
