#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "multivariate/state.hpp"

namespace entrodraw::joint {

/// Writes the value of each observable at a point.
using observable_function = basic_callback<void(const double*, double*)>;

integral_result make_integral(const measurements& measured);

/// The integrals of f times each of `count` observables, from about `evaluations` new points.
std::vector<integral_result> integrate_observables(const detail::joint_state& state,
                                                   std::size_t evaluations, std::uint64_t seed,
                                                   std::size_t count,
                                                   const observable_function& observables);

}  // namespace entrodraw::joint
