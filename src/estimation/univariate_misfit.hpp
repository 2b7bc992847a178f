#pragma once

#include <entrodraw/distribution.hpp>

#include "observations/compressed_sample.hpp"

namespace entrodraw::estimation {

/// Whether the observed and expected weights of any interval, at any scale, differ by more than
/// sampling noise and rounding explain.
bool has_misfit(const distribution<>& fit, observations::sorted_sample values);

}  // namespace entrodraw::estimation
