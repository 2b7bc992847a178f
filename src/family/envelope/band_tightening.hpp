#pragma once

#include <cstddef>

#include "family/envelope/cell_mesh.hpp"

namespace entrodraw::families {

/// Bounds the bins of `mesh` again on a grid of sub-boxes, and replaces each band by a thinner one.
/// Affine arithmetic overestimates by the square of a box's size, so this removes most of that
/// without adding bins. It skips a bin if fewer than `min_fraction` of the trials are in its band.
/// The totals of the mesh must be updated afterwards.
void tighten_bands(cell_mesh& mesh, weight_bounder& bounder, std::size_t variable_count,
                   double min_fraction);

}  // namespace entrodraw::families
