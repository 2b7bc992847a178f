#pragma once

#include <vector>

#include <entrodraw/chart.hpp>
#include <entrodraw/plot.hpp>

namespace entrodraw::chart {

/// Plots the density over a histogram of draws, and any discrete lines.
std::vector<panel> make_density_panels(const univariate_source& source,
                                       const plot_options& settings);

}  // namespace entrodraw::chart
