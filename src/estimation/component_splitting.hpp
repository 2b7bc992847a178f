#pragma once

#include <cstddef>
#include <vector>

#include "estimation/batch_em.hpp"

namespace entrodraw::estimation {

/// Replaces each of the components that fit their own rows worst by two, up to `max_count` in all.
void split_components(std::vector<gaussian>& fit, const point_cloud& rows, std::size_t max_count,
                      random_stream& random);

}  // namespace entrodraw::estimation
