#pragma once

#include <cstddef>
#include <vector>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"

namespace entrodraw::estimation {

inline constexpr std::size_t max_missed_peaks = 6;  ///< In one call.

/// Finds the narrow peaks and ridges that clustering misses. It projects the rows on each variable,
/// and on its residual from those before it, and adds a component for each slab with a significant
/// excess over `fit`. Weights are in units of one row. Returns whether it added any.
bool add_missed_peaks(std::vector<joint::gaussian>& fit, const joint::point_cloud& rows);

}  // namespace entrodraw::estimation
