#pragma once

#include <optional>
#include <vector>

#include "maxent/solver/hard_targets.hpp"

// A soft target with the residual d has the multiplier -d / sigma^2. Such multipliers can be huge
// and cancel, which makes the probabilities inaccurate, but hardly the means with the smallest
// sigmas. Pinning those means, as equalities, changes nothing in the solution but its multipliers.

namespace entrodraw::maxent {

/// Adds the soft targets to a solution for the hard ones. Returns whether the result is accurate.
[[nodiscard]] bool add_soft_targets(supported_solution& result);

/// Solves again by pinning. Empty if rounding error also determines that solution.
std::optional<supported_solution> pin_soft_targets(const problem& input, const state_support& prior,
                                                   const supported_solution& inaccurate);

/// The sorted indices of the constraints with the largest multipliers or the smallest sigma.
std::vector<size_t> find_ill_conditioned(const supported_solution& inaccurate);

}  // namespace entrodraw::maxent
