#pragma once

#include <vector>

#include <entrodraw/estimate.hpp>

#include "observations/compressed_sample.hpp"

namespace entrodraw::estimation {

/// The point masses of a sample, and a density for the rest that passes a goodness-of-fit test.
/// Where one fit does not, its range is divided into intervals that are fitted separately,
/// recursively.
distribution<> estimate_distribution(std::vector<observations::weighted_value> values,
                                     domain bounds, const options& settings,
                                     estimate_report& report);

}  // namespace entrodraw::estimation
