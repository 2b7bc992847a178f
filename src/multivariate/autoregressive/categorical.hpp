#pragma once

#include <cstddef>

#include "multivariate/autoregressive/conditional_kernels.hpp"

/// The functions of conditional_kernels.hpp for an axis with bins. There y runs from 0 to
/// `bin_count`, the outputs are the logits of the bins, and the density is constant in each.
namespace entrodraw::simd::categorical {

/// Writes the digits of the bin's index. Up to 16 bins they are its bits, such as helicities.
void compute_features(const conditional_axis& axis, const float* y, std::size_t count,
                      float* features, std::size_t stride);
void differentiate(const conditional_axis& axis, const float* y, std::size_t count, float* outputs,
                   std::size_t stride, float* log_q);
void evaluate(const conditional_axis& axis, conditional_action action,
              const conditional_block& block);

}  // namespace entrodraw::simd::categorical
