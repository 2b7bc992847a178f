#pragma once

#include <span>
#include <vector>

#include <entrodraw/options.hpp>

#include "univariate/encoder/panel.hpp"

namespace entrodraw::univariate {

/// The initial regions, in ascending order. Throws if `range` or one of `points` is invalid.
std::vector<region> partition_domain(domain range, std::span<const double> points);

/// Splits a panel at a breakpoint, else next to a singular end, else at contours of ln g down to
/// `min_g`, else into equal parts.
std::vector<region> subdivide(const panel& p, density_source& f, extended_float min_g);

/// Splits a region at those of the ascending `points` that lie inside it.
std::vector<region> split_at(const region& whole, std::span<const double> points);

}  // namespace entrodraw::univariate
