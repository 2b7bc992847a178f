#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "multivariate/model/model.hpp"

/// Linear algebra on mixture components y = mean + factor z. Matrices are d by d and row-major.
namespace entrodraw::joint {

/// Independent variables with the given standard deviations.
gaussian make_diagonal_gaussian(std::vector<double> mean, std::span<const double> deviations);

/// The inverse of the factor, which takes y - mean to z.
std::vector<double> compute_whitener(const gaussian& component);
std::vector<double> compute_covariance(const gaussian& component);
/// ln of the weight times the density at the mean.
double log_peak_density(const gaussian& component);

/// whitener * matrix * whitener^T, for a symmetric matrix.
std::vector<double> whiten_matrix(std::span<const double> matrix, std::span<const double> whitener,
                                  std::size_t dimension);

/// Gives z this `mean` and `covariance`, instead of 0 and the identity. Returns false and changes
/// nothing if `covariance` is not positive definite or the result is not finite.
bool reshape_component(gaussian& component, std::span<const double> mean,
                       std::span<const double> covariance);

/// `component` with its standard deviations multiplied by `scale`, and a new weight.
gaussian inflate_component(gaussian component, double scale, double weight);

/// Widens `component` until the rounding of a draw cannot change its density. The path of a short
/// chain can be singular, and an underestimated density would bias every integral that uses it.
gaussian regularize_component(gaussian component);

/// The one Gaussian with the mean and covariance of a mixture.
gaussian merge_components(std::span<const gaussian> components);

/// Scales the weights so that they sum to `total`.
void normalize_weights(std::span<gaussian> components, double total = 1);

}  // namespace entrodraw::joint
