#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace entrodraw::maxent {

/// Accumulates in extended precision.
double sum_weights(std::span<const double> weights);

/// Throws unless the weights are finite, non-negative and not all zero. `name` is for the message.
void check_weights(std::span<const double> weights, std::string_view name);

/// Checks the weights and scales them to a sum of one. Weights that have that sum within rounding
/// are unchanged, so that the function is idempotent.
std::vector<double> normalize_weights(std::vector<double> weights, std::string_view name);

}  // namespace entrodraw::maxent
