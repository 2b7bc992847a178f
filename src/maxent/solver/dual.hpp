#pragma once

#include "maxent/solver/design_matrix.hpp"

namespace entrodraw::maxent {

/// p = prior exp(multipliers . g - log_z), over the rows and columns of a design matrix.
struct dual_solution {
  VectorXd multipliers;
  VectorXd probabilities;
  VectorXd log_probabilities;
  VectorXd means;        ///< Of every column.
  VectorXd path_length;  ///< The sum of |step| of each multiplier, which scales the rounding error.
  double log_z = 0;
  bool is_converged = false;
  bool has_redundancy = false;       ///< As QR factorization finds it.
  bool has_near_dependence = false;  ///< Likewise.
  bool is_near_boundary = false;     ///< On the boundary, the exact multipliers are infinite.
};

/// Maximizes -ln Z - sum (sigma multiplier)^2 / 2 by an active-set Newton method, subject to
/// multiplier >= 0 for each inequality.
dual_solution maximize_dual(const design_matrix& matrix, const VectorXd& log_prior);

}  // namespace entrodraw::maxent
