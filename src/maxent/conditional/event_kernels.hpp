#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <entrodraw/maxent/events.hpp>

// SIMD loops over events. A feature's weights, or an event's probabilities, make one row with an
// entry for each label, padded with zeros to whole vectors.

namespace entrodraw::maxent::kernels {

inline constexpr std::size_t row_multiple = 4;

constexpr std::size_t pad_label_count(std::size_t label_count) {
  return (label_count + row_multiple - 1) / row_multiple * row_multiple;
}

/// Returns the sum of -ln p(label | context). If the pointers are not null, it adds the
/// derivatives of the log-likelihood to `gradient` and stores each event's `probabilities`. With
/// `gradient`, it stores each event's 1 - p(label | context) in `residuals`.
double sum_loss(const events& data, const double* weights, double* gradient, double* residuals,
                double* probabilities);

/// One pass of dual coordinate ascent over the events in `order`. Each event has a distribution,
/// its dual, and weights = sum of x (label - dual) / l2 throughout. Each dual moves towards the
/// model's prediction. `gaps` receives about twice each event's term of the duality gap.
void sweep_duals(const events& data, std::span<const std::uint32_t> order, double l2, double* duals,
                 double* weights, float* gaps);

/// -sum p ln p over whole rows.
double sum_entropy(std::span<const double> probabilities);

}  // namespace entrodraw::maxent::kernels
