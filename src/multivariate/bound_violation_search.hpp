#pragma once

#include "multivariate/candidate.hpp"
#include "multivariate/search/search.hpp"

namespace entrodraw::joint {

/// The regions where f exceeds the envelope of a map.
struct bound_violations {
  point_cloud points;  ///< The weights sum to the mass above the envelope, over the integral of f.
  map_pointer probe;   ///< Covers those regions, for validation. Null if there are none.
};

/// The envelope exp(log_bound) q, for the density q of `candidate`. `support` must outlive it.
map_prediction make_prediction(const map_candidate& candidate, const box& support,
                               double log_bound);

/// Searches for regions where f > exp(log_bound) q, for the density q of `candidate`, and measures
/// them by importance sampling. `known_mass` represents the mass found so far.
bound_violations find_bound_violations(target_density& target, mode_search& search,
                                       random_stream& random, const map_candidate& candidate,
                                       double log_bound, const point_cloud& known_mass);

}  // namespace entrodraw::joint
