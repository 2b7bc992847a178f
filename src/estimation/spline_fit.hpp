#pragma once

#include <vector>

#include "estimation/spline_basis.hpp"

namespace entrodraw::estimation {

/// A density whose logarithm is a spline, normalized over a sample's range.
struct spline_fit {
  spline_basis basis;
  std::vector<double> coefficients;
  double log_likelihood = 0;
  double parameter_count = 0;  ///< The effective number, which the penalty reduces.

  /// The logarithm of the density.
  double operator()(double z) const { return basis.evaluate(z)(coefficients.data()); }
};

/// Maximizes the log-likelihood less a penalty on the third derivative, which is zero for a normal
/// density. The penalty's strength maximizes the marginal likelihood, first globally and then
/// locally. Fits with too narrow a peak or a rising tail are omitted, so there may be none.
std::vector<spline_fit> fit_splines(const observations::transformed_sample& sample);

}  // namespace entrodraw::estimation
