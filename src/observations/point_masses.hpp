#pragma once

#include <vector>

#include "observations/compressed_sample.hpp"

namespace entrodraw::observations {

/// A sample, divided into the values that have a probability of their own and the rest.
struct separated_sample {
  std::vector<weighted_value> point_masses;
  std::vector<weighted_value> continuous;  ///< Empty, or at least two values.
  /// The bounds of `continuous`. A point mass on an extreme of the sample is a clipping limit.
  domain bounds;
};

/// Separates every value of a discrete variable, and otherwise each value that is repeated far more
/// often than rounding would explain.
separated_sample separate_point_masses(std::vector<weighted_value> values, domain bounds);

/// The factor by which duplicated rows inflate the variance of a count. It is 1 where ties come
/// from rounding, which leaves them on a regular grid.
double estimate_duplication(sorted_sample values);

}  // namespace entrodraw::observations
