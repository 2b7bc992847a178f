#pragma once

#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// Throws `invalid_argument` if more than `tolerance` of the weight of `cloud` is at the limits of
/// double precision: where x or f nearly overflows or underflows, or f jumps between adjacent
/// doubles. Mass beyond those limits cannot be measured. A slowly diverging integral reaches them.
void require_resolvable(target_density& target, const point_cloud& cloud, double tolerance);

}  // namespace entrodraw::joint
