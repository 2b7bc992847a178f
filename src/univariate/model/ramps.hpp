#pragma once

#include "univariate/model/model.hpp"

// A large table whose density is linear between rows is inverted exactly, by the ramps of kernel.h.
// They take about a sixth of the memory of an encoder and its fitted decoder, and they determine
// the encoder, so that is dropped until a probability is requested.
//
// Ramps ascend in x. One with no mass spans each gap, and one with no width is a point mass. The
// sentinel has origin 0 and the maximum x.

namespace entrodraw::univariate {

/// Whether the encoder is one component whose segments are all linear densities or point masses.
bool is_piecewise_linear(const encoder& v);

/// Sets the decoder to the ramps of a piecewise linear encoder, then calls `index_ramps`.
void convert_to_ramps(trained_model& model);

/// Builds the guide to the ramps, and replaces the encoder by reserved, untouched memory.
void index_ramps(trained_model& model);

/// Fills the encoder that `index_ramps` reserved, unless it is already filled.
void restore_encoder(const trained_model& model);

}  // namespace entrodraw::univariate
