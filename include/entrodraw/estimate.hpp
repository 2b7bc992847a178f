#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/conditional.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/family.hpp>
#include <entrodraw/multivariate.hpp>
#include <entrodraw/observations.hpp>

// Densities from observations. Each function chooses the complexity of its fit from the data, and
// is deterministic. It tests the fit against the data, and throws `limit_exceeded` if none agrees.
// A tolerance bounds the error of the sampler against the fitted density, not the statistical error
// of the fit.

namespace entrodraw {

/// How a fit was converted to a sampler.
enum class tabulation_method : std::uint8_t {
  standard,   ///< Directly from the fit, to the tolerance.
  piecewise,  ///< From a piecewise log-linear table of it, where `estimate` could not train on it.
};

/// What was fitted.
struct estimate_report {
  std::string model;  ///< Such as "71% 2 normals, 29% a log-spline".
  double effective_rows = 0;
  tabulation_method tabulation = tabulation_method::standard;
  /// Why the tabulation is piecewise. Otherwise empty.
  std::string fallback_reason = {};  // NOLINT(readability-redundant-member-init)
};

/// The distribution of one variable, within any known bounds. It keeps point masses.
ENTRODRAW_API distribution<> estimate(const std::vector<double>& samples,
                                      const weights& row_weights, domain bounds = {-inf, inf},
                                      const options& settings = options(),
                                      estimate_report* report = nullptr);

inline distribution<> estimate(const std::vector<double>& samples, domain bounds = {-inf, inf},
                               const options& settings = options()) {
  return estimate(samples, weights(), bounds, settings);
}

/// The joint density of 2 to 16 variables.
ENTRODRAW_API multivariate estimate_joint(const std::vector<column>& variables,
                                          const weights& row_weights = weights(),
                                          const options& settings = options(),
                                          estimate_report* report = nullptr);

/// The density of y given one variable x, the family's parameter. The default tolerance is 1e-3.
/// Throws `invalid_argument` if y has a point mass.
ENTRODRAW_API family estimate_family(const column& y, const column& x,
                                     const weights& row_weights = weights(),
                                     const options& settings = options(),
                                     estimate_report* report = nullptr);

/// The density of any number of variables y given any number x, up to 16 in all.
ENTRODRAW_API conditional estimate_conditional(const std::vector<column>& y,
                                               const std::vector<column>& x,
                                               const weights& row_weights = weights(),
                                               const options& settings = options(),
                                               estimate_report* report = nullptr);

}  // namespace entrodraw
