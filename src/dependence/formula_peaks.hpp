#pragma once

#include <vector>

#include <entrodraw/dependence.hpp>

namespace entrodraw::dependence {

/// Inserts into the ascending `probes` the `settings.points` within their range, and for a formula
/// each peak or pole that may be too narrow for them. Interval bounds reveal it at any width.
void add_feature_points(std::vector<double>& probes, const relation<double>& g,
                        const options& settings);

}  // namespace entrodraw::dependence
