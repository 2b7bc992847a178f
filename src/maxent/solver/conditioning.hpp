#pragma once

#include "maxent/solver/dual.hpp"

// Small residuals do not imply accurate probabilities if a combination of the columns is nearly
// constant. Such a combination is computed in extended precision, and added as a column of its own.
// Its target follows from the others, so the solution is unchanged, but its residual is now tested.

namespace entrodraw::maxent {

/// As `maximize_dual`, and accurate for nearly dependent columns too. Throws if it cannot be.
dual_solution solve_dual(const design_matrix& matrix, const VectorXd& log_prior);

}  // namespace entrodraw::maxent
