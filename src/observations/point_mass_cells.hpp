#pragma once

#include <vector>

#include "multivariate/model/model.hpp"
#include "observations/point_masses.hpp"

namespace entrodraw::observations {

/// The latent intervals of the point masses of `sample`. With `is_clustered`, each is a separate
/// peak, which suits a sharp dependence on it. Otherwise the latent density is smooth, and needs
/// fewer components.
std::vector<joint::point_mass_cell> make_cells(const separated_sample& sample, bool is_clustered);

}  // namespace entrodraw::observations
