#pragma once

#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// Ascends from each of `starts` to a pole of f, if there is one, and measures its exponent and
/// codimension. Throws `invalid_argument` if the integral diverges there, however small the pole's
/// coefficient, or if more than exp(log_max_mass) is nearer to it than doubles resolve.
void require_integrable_poles(target_density& target, random_stream& random,
                              const point_cloud& starts, const extent& mass, double log_max_mass);

}  // namespace entrodraw::joint
