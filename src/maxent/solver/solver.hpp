#pragma once

#include <string>

#include "maxent/solver/hard_targets.hpp"

namespace entrodraw::maxent {

/// Returns a converged solution, or throws.
supported_solution solve_on_support(const problem& input);

/// "constraint 2 'name'", for error messages.
std::string format_constraint_name(size_t index, const std::string& name);

}  // namespace entrodraw::maxent
