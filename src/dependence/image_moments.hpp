#pragma once

#include "dependence/image_histogram.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::dependence {

/// Tail probabilities of g(X) are refined down to this, as cuts require.
inline constexpr double min_refined_tail = 1e-25;

/// Sets the mean and variance of `model`, whose encoder is that of `histogram`. A power-law tail is
/// extrapolated beyond the range in which it meets `tail_tolerance`. A moment is infinite if it
/// diverges, and NaN if the mesh does not determine it.
void set_image_moments(univariate::trained_model& model, const image_mesh& mesh,
                       const image_histogram& histogram, double tail_tolerance);

}  // namespace entrodraw::dependence
