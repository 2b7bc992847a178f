#include <entrodraw/dependence.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "dependence/relation.hpp"
#include "dependence/unfolding.hpp"
#include "observations/observations.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"
#include "univariate/known_density.hpp"

namespace entrodraw {
namespace {

using dependence::binary_function;
using dependence::unfolding_result;
using estimation::normal_component;
using observations::coordinate;

struct noise_samples {
  noise_samples(const std::vector<double>& x1_samples, const std::vector<double>& y_samples)
      : x1(observations::collect_values("x1", x1_samples, {-inf, inf})),
        y(observations::collect_varying("y", y_samples, {-inf, inf})) {}

  std::vector<observations::weighted_value> x1;
  std::vector<observations::weighted_value> y;
};

struct search_space {
  coordinate map;  ///< From X2 to Z.
  domain z_range;
  domain bounds;  ///< Of X2 in the result.
};

void require_good_fit(const unfolding_result& fit) {
  constexpr double min_gain = 2;
  // Six standard deviations of chi-square, and a margin for the discretization of Z.
  const double max_deviance = 1.5 * fit.bin_count + 6 * std::sqrt(2 * fit.bin_count);
  if (!(fit.deviance < max_deviance)) {
    throw invalid_argument(
        fmt::format("no noise explains y: the best fit has chi-square {:.0f} in {:.0f} bins; check "
                    "g, x2_bounds and that X2 is independent of X1, and remove outliers",
                    fit.deviance, fit.bin_count));
  }
  if (!(fit.gain_over_constant < min_gain)) return;
  throw invalid_argument(
      "the noise is too small to detect: a constant X2 fits; give more rows, or a narrower X1");
}

/// A coordinate that is linear over `core`, and compresses the tails.
search_space make_long_tail_space(const search_space& linear, const normal_component& core) {
  const coordinate map{.kind = coordinate::form::arcsinh, .centre = core.mean, .scale = core.sigma};
  const double radius = 100 * (linear.z_range.upper - linear.z_range.lower);
  const domain bounds{std::max(linear.bounds.lower, core.mean - radius),
                      std::min(linear.bounds.upper, core.mean + radius)};
  return {map, {map(bounds.lower), map(bounds.upper)}, bounds};
}

/// The best fit in `spaces`, of which the first is linear, or in a space for long tails.
distribution<> fit_noise(const binary_function& g, const noise_samples& samples,
                         std::vector<search_space> spaces, const options& settings) {
  constexpr double long_tail_penalty = 3;
  support::require_standard_method(settings, "an estimate of noise");
  const auto unfold_space = [&](const search_space& space) {
    const auto g_of_z = [&](double x1, double z) { return g(x1, space.map.inverse(z)); };
    return dependence::unfold({g_of_z, samples.x1, samples.y, space.z_range});
  };
  unfolding_result best = unfold_space(spaces.front());
  spaces.push_back(make_long_tail_space(spaces.front(), best.core));
  std::size_t best_index = 0;
  for (std::size_t i = 1; i < spaces.size(); ++i) {
    unfolding_result fit = unfold_space(spaces[i]);
    if (i + 1 == spaces.size()) fit.score -= long_tail_penalty;
    if (!(fit.score > best.score)) continue;
    best = std::move(fit);
    best_index = i;
  }
  require_good_fit(best);
  const coordinate& map = spaces[best_index].map;
  std::vector<double> breakpoints;
  for (const normal_component& c : best.components) {
    for (const int t : {-3, 0, 3}) breakpoints.push_back(map.inverse(c.mean + t * c.sigma));
  }
  const auto log_density = [&](double x) {
    const double z = map(x);
    return std::isinf(z) ? -inf : compute_log_density(best.components, z) + std::log(map.slope(x));
  };
  const auto [lower, upper] = spaces[best_index].bounds;
  const domain range{std::max(lower, map.inverse(best.z_range.lower)),
                     std::min(upper, map.inverse(best.z_range.upper))};
  return univariate::train_known_distribution(log_density, range, breakpoints, settings,
                                              univariate::decoder_layout::quintics);
}

/// The range of the central 99% of the values.
domain find_trimmed_range(std::vector<double> values) {
  const auto trimmed = std::ssize(values) / 200;
  std::ranges::nth_element(values, values.begin() + trimmed);
  const double lower = values[trimmed];
  std::ranges::nth_element(values, values.end() - 1 - trimmed);
  return {lower, *(values.end() - 1 - trimmed)};
}

/// A range that holds X2 if Y = X1 + X2, in which case X2 is no wider than Y.
domain bound_difference(const std::vector<double>& x1, const std::vector<double>& y) {
  const domain x1_range = find_trimmed_range(x1);
  domain y_range = find_trimmed_range(y);
  if (y_range.lower == y_range.upper) y_range = {std::ranges::min(y), std::ranges::max(y)};
  const double width = y_range.upper - y_range.lower;
  return {y_range.lower - x1_range.upper - width, y_range.upper - x1_range.lower + width};
}

std::vector<double> compute_log_magnitudes(const std::vector<double>& values, const char* name) {
  std::vector<double> logarithms;
  for (const double value : values) {
    if (value != 0) logarithms.push_back(std::log(std::abs(value)));
  }
  if (!logarithms.empty()) return logarithms;
  throw invalid_argument(fmt::format("{} is always 0, so no factor can be estimated", name));
}

/// Checks on a grid of X2, at the quartiles of the distinct values of X1.
void require_monotone(const binary_function& g, observations::sorted_sample signal, domain range) {
  constexpr int count = 256;
  const auto get_x2 = [&](int i) { return std::lerp(range.lower, range.upper, (i + 0.5) / count); };
  for (const std::size_t quartile : {1, 2, 3}) {
    const double x1 = signal[signal.size() * quartile / 4].x;
    const double sign = g(x1, get_x2(count - 1)) < g(x1, get_x2(0)) ? -1 : 1;
    for (int i = 1; i < count; ++i) {
      if (!(sign * g(x1, get_x2(i)) < sign * g(x1, get_x2(i - 1)))) continue;
      throw invalid_argument(fmt::format(
          "X2 has no unique distribution: g is not monotone near x2 = {:.6g}; narrow x2_bounds",
          get_x2(i)));
    }
  }
}

}  // namespace

distribution<> estimate_noise(noise kind, const std::vector<double>& x1_samples,
                              const std::vector<double>& y_samples, const options& settings) {
  const support::floating_point_guard guard;
  const noise_samples samples(x1_samples, y_samples);
  if (kind == noise::additive) {
    const search_space linear{{}, bound_difference(x1_samples, y_samples), {-inf, inf}};
    return fit_noise(std::plus(), samples, {linear}, settings);
  }
  const domain log_range = bound_difference(compute_log_magnitudes(x1_samples, "x1"),
                                            compute_log_magnitudes(y_samples, "y"));
  const auto [lower, upper] = log_range;
  if (!(lower < upper)) throw invalid_argument("|y| is constant, so no factor can be estimated");
  const double max_factor = std::min(std::exp(upper), 5 * std::exp(std::midpoint(lower, upper)));
  const coordinate logarithm{.kind = coordinate::form::logarithmic, .poles = {0, inf}};
  return fit_noise(std::multiplies(), samples,
                   {{{}, {0, max_factor}, {0, inf}}, {logarithm, log_range, {0, inf}}}, settings);
}

distribution<> estimate_noise(const relation<double, double>& g,
                              const std::vector<double>& x1_samples,
                              const std::vector<double>& y_samples, domain x2_bounds,
                              const options& settings) {
  constexpr double max_width = 1e100;
  const support::floating_point_guard guard;
  if (const auto [lower, upper] = x2_bounds; !(lower < upper && upper - lower < max_width)) {
    throw invalid_argument(
        fmt::format("x2_bounds must be finite with lower < upper, got [{}, {}]; they may be loose",
                    lower, upper));
  }
  const noise_samples samples(x1_samples, y_samples);
  const binary_function map = dependence::make_function(g, settings);
  require_monotone(map, samples.x1, x2_bounds);
  return fit_noise(map, samples, {{{}, x2_bounds, x2_bounds}}, settings);
}

}  // namespace entrodraw
