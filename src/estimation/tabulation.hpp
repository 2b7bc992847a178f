#pragma once

#include <entrodraw/estimate.hpp>

#include "estimation/estimator.hpp"

namespace entrodraw::estimation {

/// Trains on the fit, or else falls back to a piecewise table and records why in `report`.
distribution<> tabulate_density(const estimated_density& fitted,
                                const observations::compressed_sample& sample, options settings,
                                estimate_report& report);

}  // namespace entrodraw::estimation
