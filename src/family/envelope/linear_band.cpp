#include "family/envelope/linear_band.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::families {
namespace {

/// The limit of a slope in a linear band, so that a trial's density is below EDRAW_MAX_DENSITY.
constexpr double max_radius = 1.5;
constexpr double log_margin = linear_band::margin;

struct trial_map {
  double skew;
  domain ratio;  ///< The range of exp(slope y) over the trial's density.
};

// With k = -skew / (2 + skew), the density is (1 - k^2) / (1 - k y)^2. The ratio has a concave
// logarithm with its maximum at 1 / k - 2 / slope, and is 1 at both ends if k = tanh(slope / 2).
trial_map fit_trial_map(double slope) {
  const double growth = std::exp(slope);
  const double skew = std::abs(slope) > log_margin ? round_to_half(1 / growth - 1) : 0;
  const double end_ratio = growth * (1 + skew);
  const double peak = skew == 0 ? 0 : std::clamp(-1 - 2 / skew - 2 / slope, -1.0, 1.0);
  const double peak_ratio = std::exp(slope * peak) / get_trial_density(skew, (peak + 1) / 2);
  const auto [lower, upper] = std::minmax({end_ratio, 1 / end_ratio, peak_ratio});
  return {skew, {lower, upper}};
}

}  // namespace

// For y in [-r, r] and k = sinh(r) / r, exp(y) lies between its secant cosh(r) + k y and the
// parallel tangent k (1 - ln k) + k y.
linear_band make_band(const log_bound& bound, const parameter_values& scale_slopes,
                      std::size_t variable_count) {
  linear_band linear;
  double scale_radius = 0;
  double r = 0;
  for (std::size_t j = 0; j < scale_slopes.size(); ++j) {
    r += std::abs(linear.slopes[j] = bound.cell_slopes[j] - scale_slopes[j]);
    scale_radius += std::abs(scale_slopes[j]);
  }
  double radius = r;
  for (const double slope : bound.bin_slopes) radius += std::abs(slope);
  // The sums below may cancel.
  const double error = bound.error + 0x1p-49 * (std::abs(bound.centre) + radius + bound.error);
  const double log_upper =
      std::min(bound.centre + radius + error, bound.range.upper + scale_radius) + log_margin;
  const double log_lower =
      std::max(bound.centre - radius - error, bound.range.lower - scale_radius) - log_margin;
  if (std::isunordered(log_lower, log_upper)) return {};
  const bool has_squeeze = !bound.may_vanish && log_lower > -inf;
  const linear_band constant{.log_mass = log_upper,
                             .thickness = has_squeeze ? -std::expm1(log_lower - log_upper) : inf};
  if (!(radius < max_radius && error < max_radius)) return constant;

  double upper = 1 + log_margin;
  double lower = std::exp(-2 * error) - log_margin;
  for (std::size_t k = 0; k < variable_count; ++k) {
    const trial_map map = fit_trial_map(bound.bin_slopes[k]);
    linear.skews[k] = map.skew;
    lower *= map.ratio.lower;
    upper *= map.ratio.upper;
  }
  r = std::max(r, log_margin);
  const double growth = std::exp(r);
  const double k = (growth - 1 / growth) / (2 * r);
  const double gain = lower / upper * k / growth;  // Of both edges, against y.
  linear.log_mass = bound.centre + error + r + std::log(upper);
  linear.depth = gain * r;
  if (has_squeeze) linear.thickness = 1 - linear.depth - gain * (1 - std::log(k));
  for (double& slope : linear.slopes) slope *= gain;
  const double ratio = std::exp(linear.log_mass - constant.log_mass);
  return ratio * linear.get_band_fraction() < constant.get_band_fraction() ? linear : constant;
}

}  // namespace entrodraw::families
