#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// A local maximum of f, and a normal approximation around it.
struct laplace_fit {
  std::vector<double> centre;
  double log_f;
  /// Along each axis, with the other variables fixed. These need no derivatives, so they also
  /// describe a maximum on a face, a cut or a cusp.
  std::vector<double> deviations;
  /// The inverse of the Hessian of -ln f, in units of `deviations`. It is empty if that is not
  /// positive definite, or was not measured.
  std::vector<double> covariance;
};

/// Ascends from `start`, where ln f is `log_f`, along one axis at a time. It takes about 20
/// evaluations for each variable, where a Metropolis chain needs hundreds to adapt. The result is
/// empty if `target.evaluations()` reaches `max_evaluations` before every axis has a deviation.
std::optional<laplace_fit> fit_laplace(target_density& target, const double* start, double log_f,
                                       std::size_t max_evaluations);

}  // namespace entrodraw::joint
