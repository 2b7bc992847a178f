#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include <entrodraw/options.hpp>

namespace entrodraw::observations {

/// One distinct value of a sample.
struct weighted_value {
  double x = 0;
  double weight = 0;
  double count = 1;  ///< The number of observations that have this value.

  [[nodiscard]] bool is_tied() const { return count > 1; }
  /// The sampling variance of `weight`, if its observations have equal weights.
  [[nodiscard]] double variance() const { return weight * weight / count; }
};

/// Distinct values in ascending order, with positive weights in units of one observation.
using sorted_sample = std::span<const weighted_value>;

double sum_weights(sorted_sample values);

/// The log-likelihood ratio of a Poisson count, between the means `observed` and `expected`.
inline double compute_poisson_log_ratio(double observed, double expected) {
  return (observed > 0 ? observed * std::log(observed / expected) : 0) - observed + expected;
}

/// The spacing of the values around `index`. For rounded data it is at least the local step.
double estimate_spacing(sorted_sample values, std::size_t index);

/// A sample of one variable as a few hundred weighted points, whatever its size. Each short
/// interval of x keeps its weight and first three moments, so sums of smooth functions are kept.
struct compressed_sample {
  compressed_sample(sorted_sample values, domain known_bounds);

  std::vector<double> x;  ///< Ascending, and strictly inside the bounds.
  std::vector<double> weight;
  std::vector<double> spacing;  ///< The resolution of the data near each point.

  domain bounds;
  domain support;   ///< The bounds of the variable, where `bounds` is only an interval of it.
  domain extremes;  ///< The minimum and maximum values.
  /// The extremes, padded by half a step where values are tied, as they are after rounding.
  domain data_range;
  double size = 0;  ///< The sum of the weights.
  double median = 0;
  double spread = 0;  ///< A robust estimate of the standard deviation. Positive.

  /// The first point at which the cumulative weight is at least `probability` * `size`.
  [[nodiscard]] double quantile(double probability) const;
};

}  // namespace entrodraw::observations
