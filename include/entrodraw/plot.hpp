#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/discrete_family.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/family.hpp>

// SVG plots of trained samplers beside a histogram of their draws.

namespace entrodraw::chart {

struct plot_options {
  std::string title;
  std::size_t draw_count = 200'000;  ///< For each histogram. At least 1.
  /// Called between batches of draws. If it returns false, the plot throws `cancelled`.
  basic_callback<bool(const progress&)> on_progress;
};

/// What a plot reads from a distribution of one variable.
struct univariate_source {
  basic_callback<double(double)> quantile;
  basic_callback<double(double)> cdf;
  basic_callback<double(double)> pdf;
  basic_callback<void(double* draws, std::size_t count)> draw;
  domain support;
  /// If it is set, a panel shows the u-error of `quantile` against `cdf`.
  std::optional<distribution_report> report;
};

/// A value or none for each parameter of a family. The first without a value varies over its range,
/// and the others are at the midpoints of their axes.
using fixed_parameters = std::vector<std::optional<double>>;

ENTRODRAW_API std::string plot(const univariate_source& source, const plot_options& settings);
ENTRODRAW_API std::string plot(const distribution<>& sampler, engine& rng,
                               const plot_options& settings = {});
ENTRODRAW_API std::string plot(const discrete& sampler, engine& rng,
                               const plot_options& settings = {});
ENTRODRAW_API std::string plot(const family& sampler, const fixed_parameters& values, engine& rng,
                               const plot_options& settings = {});
ENTRODRAW_API std::string plot(const discrete_family& sampler, const fixed_parameters& values,
                               engine& rng, const plot_options& settings = {});

/// A histogram of each variable on the diagonal, and of each pair below it. `points` holds one
/// point or more, stored consecutively.
ENTRODRAW_API std::string plot_points(const std::vector<variable>& variables,
                                      const std::vector<double>& points, const std::string& title);

/// The value at `fraction` of a parameter's axis, which is logarithmic for a wide positive range.
ENTRODRAW_API double interpolate_parameter(const parameter& range, double fraction);

}  // namespace entrodraw::chart
