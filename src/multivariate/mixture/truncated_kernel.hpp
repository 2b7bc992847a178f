#pragma once

#include <cstddef>

#include "multivariate/mixture/gaussian_mixture.hpp"

namespace entrodraw::simd {

/// The vector form of `rosenblatt_transform::draw` on every axis, accurate to 1e-11. It maps the
/// columns of `points` from the unit cube into `bounds`, and sets ln of the density. That is NaN
/// for a point at which the box cuts off nearly all of a conditional, which needs the scalar form.
void draw_truncated(const joint::gaussian_mixture& mixture, const joint::box& bounds,
                    point_columns& points, std::size_t count, column& log_density);

}  // namespace entrodraw::simd
