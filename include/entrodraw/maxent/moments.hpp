#pragma once

#include <cstddef>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/distribution.hpp>
#include <entrodraw/options.hpp>

// The maximum-entropy density with given moments is the exponential of a polynomial. These throw
// `invalid_argument` if no density on `range` has the moments, or if the entropy has no maximum.

namespace entrodraw::maxent {

inline constexpr std::size_t max_moments = 16;

/// From the averages of x, x^2, x^3 and so on.
ENTRODRAW_API distribution<> from_moments(const std::vector<double>& moments, domain range,
                                          const options& settings = options());

/// From the mean, the variance, and then the averages of (x - mean)^3 and so on. Unlike powers of
/// x, these lose no digits when the mean is far from zero.
ENTRODRAW_API distribution<> from_central_moments(const std::vector<double>& moments, domain range,
                                                  const options& settings = options());

}  // namespace entrodraw::maxent
