// Histograms of each variable, and of each pair of variables.

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/plot.hpp>

#include "plot/axis_grid.hpp"

namespace entrodraw::chart {
namespace {

constexpr std::size_t max_bins = 80;

/// A strided view of the draws of one variable, and an axis that covers nearly all of them.
struct marginal {
  const double* data;
  std::size_t stride;
  std::size_t count;
  chart::axis axis;

  double get_value(std::size_t draw) const { return data[draw * stride]; }
  double width() const { return axis.upper - axis.lower; }

  /// Returns `bins` if the draw is outside the axis.
  std::size_t find_bin(std::size_t draw, std::size_t bins) const {
    const double x = get_value(draw);
    if (x < axis.lower || x >= axis.upper) return bins;
    return static_cast<std::size_t>((x - axis.lower) / width() * static_cast<double>(bins));
  }
};

chart::axis fit_axis(const variable& range, const marginal& x) {
  constexpr double omitted_tail = 5e-4;
  constexpr double max_iqr_multiple = 12;  // A heavy tail would put most draws in one bin.
  constexpr double relative_margin = 0.08;
  std::vector<double> values(x.count);
  for (std::size_t draw = 0; draw < x.count; ++draw) values[draw] = x.get_value(draw);
  std::ranges::sort(values);
  const auto quantile = [&values](double u) {
    return values[static_cast<std::size_t>(u * static_cast<double>(values.size() - 1))];
  };
  const double fence = max_iqr_multiple * (quantile(0.75) - quantile(0.25));
  const double lower = std::max(quantile(omitted_tail), quantile(0.25) - fence);
  const double upper = std::min(quantile(1 - omitted_tail), quantile(0.75) + fence);
  const double margin = upper > lower ? relative_margin * (upper - lower) : 1 + std::abs(lower);
  return {range.name, false, std::max(lower - margin, range.lower),
          std::min(upper + margin, range.upper)};
}

chart::panel make_marginal_panel(const marginal& x) {
  std::vector<double> densities(max_bins);
  const double increment = max_bins / (x.width() * static_cast<double>(x.count));
  for (std::size_t draw = 0; draw < x.count; ++draw) {
    const std::size_t bin = x.find_bin(draw, max_bins);
    if (bin < max_bins) densities[bin] += increment;
  }
  chart::panel panel;
  panel.x = x.axis;
  panel.y = {.label = "density", .lower = 0};
  panel.add(chart::style::histogram, "", make_grid(x.axis, max_bins), std::move(densities));
  return panel;
}

chart::panel make_pair_panel(const marginal& x, const marginal& y, std::size_t bins) {
  chart::panel panel;
  panel.x = x.axis;
  panel.y = y.axis;
  panel.heat.x_edges = make_grid(x.axis, bins);
  panel.heat.y_edges = make_grid(y.axis, bins);
  panel.heat.values.resize(bins * bins);
  panel.heat.colour.logarithmic = true;
  panel.heat.has_colour_bar = false;
  for (std::size_t draw = 0; draw < x.count; ++draw) {
    const std::size_t column = x.find_bin(draw, bins);
    const std::size_t row = y.find_bin(draw, bins);
    if (column < bins && row < bins) ++panel.heat.values[row * bins + column];
  }
  return panel;
}

}  // namespace

std::string plot_points(const std::vector<variable>& variables, const std::vector<double>& points,
                        const std::string& title) {
  constexpr std::size_t min_bins = 24;
  constexpr std::size_t bins_across_plot = 240;
  const std::size_t dimension = variables.size();
  if (dimension == 0 || points.empty() || points.size() % dimension != 0) {
    throw invalid_argument(fmt::format(
        "plot_points: points.size() ({}) must be a positive multiple of variables.size() ({})",
        points.size(), dimension));
  }
  const std::size_t draw_count = points.size() / dimension;

  const std::size_t bins = std::clamp(bins_across_plot / dimension, min_bins, max_bins);
  std::vector<marginal> marginals;
  std::vector<chart::panel> panels;
  for (std::size_t row = 0; row < dimension; ++row) {
    marginals.push_back({&points[row], dimension, draw_count, {}});
    marginals[row].axis = fit_axis(variables[row], marginals[row]);
    for (std::size_t column = 0; column < row; ++column)
      panels.push_back(make_pair_panel(marginals[column], marginals[row], bins));
    panels.push_back(make_marginal_panel(marginals[row]));
    while (panels.size() % dimension != 0) panels.emplace_back().is_blank = true;
  }
  return chart::to_svg(title, panels, static_cast<int>(dimension));
}

}  // namespace entrodraw::chart
