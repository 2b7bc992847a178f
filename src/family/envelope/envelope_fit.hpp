#pragma once

#include "family/envelope/cell_tree.hpp"

namespace entrodraw::families {

/// An envelope that serves only cuts is left small.
enum class envelope_role : bool { cuts, all_draws };

/// Tries each decomposition briefly, and refines the one with the lowest cost. Throws if f is not a
/// density at any of the parameters that it checks.
envelope fit_envelope(const family_definition& definition, envelope_role role, double tolerance,
                      training_budget& budget);

/// The same for several variables, where every cell must have an envelope.
envelope fit_joint_envelope(const envelope_problem& problem, double tolerance,
                            training_budget& budget);

}  // namespace entrodraw::families
