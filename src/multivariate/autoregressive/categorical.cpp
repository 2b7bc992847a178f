#include "multivariate/autoregressive/categorical.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "multivariate/autoregressive/perceptron.hpp"
#include "numerics/vector_math.hpp"

namespace entrodraw::simd::categorical {
namespace {

/// The padding of a block holds arbitrary values of `y`.
std::size_t find_category(const conditional_axis& axis, double y) {
  return y > 0 ? static_cast<std::size_t>(std::min(y, static_cast<double>(axis.bin_count - 1))) : 0;
}

/// The probability of each bin at one point: a softmax, mixed with the uniform distribution.
struct bin_probabilities {
  bin_probabilities(const conditional_axis& axis, const float* logits, std::size_t stride)
      : floor(axis.defensive_weight / static_cast<double>(axis.bin_count)) {
    constexpr double min_logit = -25;
    const std::size_t count = axis.bin_count;
    for (std::size_t k = 0; k < count; ++k) values[k] = logits[k * stride];
    const double max_logit = *std::max_element(values.data(), values.data() + count);
    for (std::size_t k = 0; k < pad_to_lanes(count); ++k) {
      values[k] = k < count ? std::max(min_logit, values[k] - max_logit) : 0;
    }
    exp_in_place(values.data(), count);
    const double scale = (1 - axis.defensive_weight) / sum_below(count);
    for (std::size_t k = 0; k < count; ++k) values[k] = scale * values[k] + floor;
  }

  [[nodiscard]] double sum_below(std::size_t bin) const {
    return std::accumulate(values.data(), values.data() + bin, 0.0);
  }

  double floor;
  std::array<double, max_bin_count> values;
};

}  // namespace

void compute_features(const conditional_axis& axis, const float* y, std::size_t count,
                      float* features, std::size_t stride) {
  static_assert(features_per_axis == 4 && max_bin_count <= 256);
  const std::size_t base = 2 + (axis.bin_count > 16 ? 1 : 0) + (axis.bin_count > 81 ? 1 : 0);
  const float spacing = 2 / static_cast<float>(base - 1);
  for (std::size_t n = 0; n < count; ++n) {
    std::size_t bin = find_category(axis, y[n]);
    for (std::size_t digit = 0; digit < features_per_axis; ++digit, bin /= base) {
      features[digit * stride + n] = spacing * static_cast<float>(bin % base) - 1;
    }
  }
}

void differentiate(const conditional_axis& axis, const float* y, std::size_t count, float* outputs,
                   std::size_t stride, float* log_q) {
  for (std::size_t n = 0; n < count; ++n) {
    const bin_probabilities q(axis, outputs + n, stride);
    const std::size_t bin = find_category(axis, y[n]);
    const double responsibility = 1 - q.floor / q.values[bin];
    for (std::size_t k = 0; k < pad_to_tile(axis.bin_count); ++k) {
      const double softmax =
          k < axis.bin_count ? (q.values[k] - q.floor) / (1 - axis.defensive_weight) : 0;
      outputs[k * stride + n] = static_cast<float>(responsibility * ((k == bin ? 1 : 0) - softmax));
    }
    log_q[n] = static_cast<float>(std::log(q.values[bin]));
  }
}

void evaluate(const conditional_axis& axis, conditional_action action,
              const conditional_block& block) {
  constexpr double margin = 1e-12;  // Keeps rounding from moving a point into the adjacent bin.
  for (std::size_t n = 0; n < block.count; ++n) {
    const bin_probabilities q(axis, block.outputs + n, block.stride);
    std::size_t bin = 0;
    if (action == conditional_action::decode || action == conditional_action::draw) {
      double remainder = block.u[n];
      while (bin + 1 < axis.bin_count && remainder >= q.values[bin]) remainder -= q.values[bin++];
      block.y[n] =
          static_cast<double>(bin) + std::clamp(remainder / q.values[bin], margin, 1 - margin);
    } else {
      bin = find_category(axis, block.y[n]);
    }
    if (action == conditional_action::encode) {
      block.u[n] = q.sum_below(bin) + (block.y[n] - static_cast<double>(bin)) * q.values[bin];
    }
    block.log_q[n] += std::log(q.values[bin]);
  }
}

}  // namespace entrodraw::simd::categorical
