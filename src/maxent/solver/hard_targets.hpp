#pragma once

#include <optional>

#include "maxent/solver/dual.hpp"

namespace entrodraw::maxent {

/// The states that the prior and the constraints leave possible.
struct state_support {
  state_list states;   ///< Their indices in the problem. Empty if all are possible.
  VectorXd log_prior;  ///< On those states, not normalized.
  double log_prior_total = 0;
  bool on_boundary = false;
};

struct supported_solution : state_support {
  design_matrix matrix;  ///< A soft target may have been replaced by an equality at its mean.
  dual_solution dual;
};

/// The `values` at `indices`, or all if `indices` is empty.
VectorXd select_values(const VectorXd& values, const state_list& indices);

/// The states where the prior is positive.
state_support find_prior_support(const problem& input);

/// Keeps the states at the indices `kept`, or all if `kept` is empty.
state_support restrict_support(const state_support& support, state_list kept);

/// The solution for the hard constraints alone, converged or not. Empty if they conflict.
std::optional<supported_solution> solve_hard_targets(const design_matrix& matrix,
                                                     const state_support& support);

}  // namespace entrodraw::maxent
