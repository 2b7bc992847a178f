#pragma once

#include "family/envelope/envelope.hpp"

namespace entrodraw::families {

/// Sets `axes`, `axis_guide` and `cell_guide` from the splits. The shallowest pivots of each
/// parameter divide its range into slabs, and the cell guide has an entry for each intersection.
void build_cell_guide(envelope& model, std::span<const parameter> parameters);

}  // namespace entrodraw::families
