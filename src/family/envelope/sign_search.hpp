#pragma once

#include <optional>
#include <span>

#include "family/envelope/cell_mesh.hpp"

namespace entrodraw::families {

/// Searches the bins whose bounds allow a negative weight, by branch and bound with limited work.
/// Returns a point at which the weight is proven to be negative.
std::optional<weight_bounder::check_point> find_negative_point(
    weight_bounder& bounder, std::span<const parameter> parameters, std::size_t variable_count,
    std::span<const cell_mesh* const> meshes);

}  // namespace entrodraw::families
