#pragma once

#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

/// Checks of f along rays from `origin`, a typical point of the mass. They throw
/// `invalid_argument`.
namespace entrodraw::joint {

/// Throws if f decays no faster than distance^-k in k unbounded variables, however small it is.
void require_integrable_tails(target_density& target, random_stream& random, const double* origin,
                              const extent& mass);

/// Throws if an intermediate overflow or underflow, as in pow(cosh(x), -0.005), makes f zero where
/// more than about `tolerance` of the mass along an axis remains.
void require_no_spurious_zero(target_density& target, const double* origin, const extent& mass,
                              double tolerance);

}  // namespace entrodraw::joint
