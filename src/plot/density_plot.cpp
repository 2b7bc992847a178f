// The plot of a distribution: its density over a histogram of draws, its lines and its u-error.

#include "plot/density_plot.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "plot/axis_grid.hpp"
#include "support/progress.hpp"

namespace entrodraw::chart {
namespace {

using numbers = std::vector<double>;

constexpr std::size_t bin_count = 100;
constexpr std::size_t probe_count = 1500;

/// The midpoint of one of `probe_count` equal intervals of u.
double get_probe(std::size_t index) { return (static_cast<double>(index) + 0.5) / probe_count; }

/// The CDF just below x.
double get_left_cdf(const univariate_source& source, double x) {
  return source.cdf(std::nextafter(x, -inf));
}

/// Covers nearly all the probability. A heavy tail is truncated or gets a logarithmic axis.
chart::axis select_x_axis(const univariate_source& source) {
  constexpr double omitted_tail = 2e-4;
  constexpr double max_omitted_tail = 0.01;
  constexpr double min_reported_omission = 1e-3;
  constexpr double min_log_ratio = 100;
  constexpr double max_log_median = 0.03;  // As a fraction of the linear range.
  constexpr double max_iqr_multiple = 10;
  const auto& quantile = source.quantile;
  double lower = quantile(omitted_tail);
  double upper = quantile(1 - omitted_tail);
  const bool is_logarithmic = lower > 0 && upper > min_log_ratio * lower &&
                              quantile(0.5) - lower < max_log_median * (upper - lower);
  if (!is_logarithmic) {
    const double fence = max_iqr_multiple * (quantile(0.75) - quantile(0.25));
    lower = std::clamp(quantile(0.25) - fence, lower, std::max(lower, quantile(max_omitted_tail)));
    upper =
        std::clamp(quantile(0.75) + fence, std::min(upper, quantile(1 - max_omitted_tail)), upper);
  }
  // Extend to an end of the support that lies within a decade, or within half the width.
  const double half_width = (upper - lower) / 2;
  const domain support = source.support;
  if (support.lower > (is_logarithmic ? lower / 10 : lower - half_width)) lower = support.lower;
  if (support.upper < (is_logarithmic ? upper * 10 : upper + half_width)) upper = support.upper;
  chart::axis axis{"x", is_logarithmic, lower, upper};
  const double omitted = get_left_cdf(source, lower) + 1 - source.cdf(upper);
  if (omitted >= min_reported_omission)
    axis.label += fmt::format(" ({:.2g}% of draws lie outside)", 100 * omitted);
  return axis;
}

/// The jumps of the CDF that are at least half the spacing of the probes.
chart::series find_lines(const univariate_source& source) {
  chart::series jumps{style::stems, "model", {}, {}};
  for (std::size_t i = 0; i < probe_count; ++i) {
    const double x = source.quantile(get_probe(i));
    const double jump = source.cdf(x) - get_left_cdf(source, x);
    if (jump < get_probe(0) || (!jumps.x.empty() && x <= jumps.x.back())) continue;
    jumps.x.push_back(x);
    jumps.y.push_back(jump);
  }
  return jumps;
}

/// Returns the fractions of the draws in each bin and at each of `positions`.
std::pair<numbers, numbers> histogram_draws(const univariate_source& source, const numbers& edges,
                                            const numbers& positions,
                                            const plot_options& settings) {
  const std::size_t draw_count = settings.draw_count;
  constexpr std::size_t batch_size = 1 << 14;
  const double weight = 1 / static_cast<double>(draw_count);
  numbers bin_fractions(bin_count);
  numbers line_fractions(positions.size());
  numbers values;
  for (std::size_t done = 0; done < draw_count; done += batch_size) {
    support::report_progress(settings.on_progress, {"drawing", done});
    values.resize(std::min(batch_size, draw_count - done));
    source.draw(values.data(), values.size());
    for (const double x : values) {
      const auto line = std::ranges::lower_bound(positions, x);
      if (line != positions.end() && *line == x) {
        line_fractions[line - positions.begin()] += weight;
      } else if (x >= edges.front() && x < edges.back()) {
        bin_fractions[std::ranges::upper_bound(edges, x) - edges.begin() - 1] += weight;
      }
    }
  }
  return {bin_fractions, line_fractions};
}

/// Samples f on a uniform grid, and at quantiles to resolve peaks narrower than a grid step.
chart::series make_density_curve(const univariate_source& source, const chart::axis& axis) {
  constexpr std::size_t steps = 800;
  constexpr double end_offset = 1e-3;  // In steps. At an end itself, f may be a pole or 0/0.
  chart::series curve{style::line, "f, normalized", make_grid(axis, steps), {}};
  curve.x[0] = std::lerp(curve.x[0], curve.x[1], end_offset);
  curve.x[steps] = std::lerp(curve.x[steps], curve.x[steps - 1], end_offset);
  for (std::size_t i = 0; i < probe_count; ++i) {
    const double x = source.quantile(get_probe(i));
    if (x > axis.lower && x < axis.upper) curve.x.push_back(x);
  }
  std::ranges::sort(curve.x);
  for (const double x : curve.x) curve.y.push_back(source.pdf(x));
  return curve;
}

chart::panel make_histogram_panel(const univariate_source& source, const chart::axis& x,
                                  const numbers& edges, numbers heights, std::size_t draw_count) {
  for (std::size_t bin = 0; bin < bin_count; ++bin) heights[bin] /= edges[bin + 1] - edges[bin];
  numbers nonzero;
  std::ranges::copy_if(heights, std::back_inserter(nonzero), [](double h) { return h > 0; });
  std::ranges::sort(nonzero);

  chart::panel panel;
  panel.x = x;
  panel.y.label = "probability density";
  panel.add(style::histogram, fmt::format("{} draws", draw_count), edges, std::move(heights));
  panel.data.push_back(make_density_curve(source, x));
  const double peak = std::ranges::max(panel.data.back().y);
  const double max_peak_to_median = x.logarithmic ? 10 : 100;
  panel.y.logarithmic = peak > max_peak_to_median * nonzero[nonzero.size() / 2];
  if (panel.y.logarithmic) panel.y.lower = nonzero.front() / 2;
  return panel;
}

/// Plots the u-error of `quantile` against the model's own CDF.
chart::panel make_error_panel(const univariate_source& source, const distribution_report& report) {
  constexpr double min_error = 1e-17;  // The logarithmic axis cannot show zero.
  chart::series errors{style::points, "quantile against the model's CDF", {}, {}};
  for (std::size_t i = 0; i < probe_count; ++i) {
    const double u = get_probe(i);
    const double x = source.quantile(u);
    const double right_cdf = source.cdf(std::nextafter(x, inf));
    errors.x.push_back(u);
    errors.y.push_back(std::max({get_left_cdf(source, x) - u, u - right_cdf, min_error}));
  }
  const double max_error = std::max(report.tolerance, std::ranges::max(errors.y));
  chart::panel panel;
  panel.title = fmt::format("Reported error: {:.2g}", report.u_error);
  panel.x = {.label = "u", .lower = 0, .upper = 1};
  panel.y = {
      .label = "u-error", .logarithmic = true, .lower = min_error / 3, .upper = 10 * max_error};
  panel.height = 0.55;
  panel.data.push_back(std::move(errors));
  panel.add(style::dashed, "tolerance", {0, 1}, {report.tolerance, report.tolerance});
  return panel;
}

}  // namespace

std::vector<panel> make_density_panels(const univariate_source& source,
                                       const plot_options& settings) {
  if (settings.draw_count == 0) throw invalid_argument("plot: draw_count must be at least 1");
  const chart::axis x = select_x_axis(source);
  const numbers edges = make_grid(x, bin_count);
  const chart::series jumps = find_lines(source);
  const auto [bin_fractions, line_fractions] = histogram_draws(source, edges, jumps.x, settings);

  std::vector<chart::panel> panels;
  const bool has_histogram = std::ranges::max(bin_fractions) > 0;
  if (has_histogram)
    panels.push_back(make_histogram_panel(source, x, edges, bin_fractions, settings.draw_count));
  if (jumps.x.empty()) return panels;
  chart::panel& panel = panels.emplace_back();
  panel.title = "Discrete lines";
  panel.x = has_histogram ? x : chart::axis{"x", x.logarithmic};
  panel.y.label = "probability";
  panel.height = 0.6;
  panel.data = {{style::points, "draws", jumps.x, line_fractions}, jumps};
  return panels;
}

std::string plot(const univariate_source& source, const plot_options& settings) {
  std::vector<panel> panels = make_density_panels(source, settings);
  if (source.report) panels.push_back(make_error_panel(source, *source.report));
  return to_svg(settings.title, panels);
}

}  // namespace entrodraw::chart
