#pragma once

#include <vector>

#include <entrodraw/options.hpp>

#include "univariate/encoder/mesh.hpp"

namespace entrodraw::univariate {

/// The integral of |x|^order f, for order 1 or 2, beyond the outermost fitted panel on one side.
/// Infinite if it diverges, and NaN if it is significant but f there is not a power law.
extended_float extrapolate_moment(const mesh& panels, domain range, tail side, int order);

/// For each panel, error / tolerance in the highest finite moment.
std::vector<extended_float> get_moment_error_ratios(const mesh& panels, domain range);

}  // namespace entrodraw::univariate
