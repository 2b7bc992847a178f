#pragma once

#include <vector>

#include "multivariate/search/metropolis_chains.hpp"

namespace entrodraw::joint {

/// Maximizes `objective` from `start` by Newton's method on finite differences, with a line search,
/// and clamps the result to `support`. Returns `start` unless the result is much higher. Metropolis
/// steps have about the width of a peak, so they cannot reach a narrow one from a distance.
std::vector<double> find_local_maximum(const log_function& objective, const double* start,
                                       const box& support);

}  // namespace entrodraw::joint
