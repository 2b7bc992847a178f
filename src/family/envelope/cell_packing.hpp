#pragma once

#include <cstdint>

#include "family/envelope/cell_mesh.hpp"
#include "family/envelope/envelope.hpp"

namespace entrodraw::families {

/// The bins that `pack_cell` appends: a power of two.
std::size_t get_padded_count(const cell_mesh& mesh);

/// The probability of the bins that are slow unless their slots have the whole of `start`. The mesh
/// and `output` are as for `pack_cell`, but the size of a slot need not be set.
double get_extended_fraction(const cell_mesh& mesh, const envelope& output);

/// Appends a mesh with a finite total in the kernel's form, rounding each bound outward, and
/// returns its link. The code, the two counts and the slot size of `output` must be set.
std::uint32_t pack_cell(const cell_mesh& mesh, envelope& output);

}  // namespace entrodraw::families
