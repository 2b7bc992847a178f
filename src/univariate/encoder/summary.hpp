#pragma once

#include "univariate/encoder/mesh.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

/// Converts a finalized mesh to an encoder, with its integral, moments and measured error.
trained_model summarize_mesh(const mesh& panels, domain range);

}  // namespace entrodraw::univariate
