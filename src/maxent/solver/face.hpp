#pragma once

#include <optional>
#include <vector>

#include "maxent/solver/dual.hpp"

// The attainable means fill a polytope, the convex hull of the states' feature vectors. If the
// targets lie on one of its faces, only the states of that face have positive probability.

namespace entrodraw::maxent {

/// The most probability that may be discarded to put the targets exactly on a face.
inline constexpr double negligible_mass = 5e-10;

/// The states that are still possible, and the hard constraints on them.
struct face {
  explicit face(design_matrix original);

  void keep_states(const std::vector<bool>& is_kept);

  design_matrix matrix;
  state_list states;  ///< Rows of the original matrix. Empty while none has been removed.
  std::optional<dual_solution> hint;  ///< A solution that meets the targets within rounding.
};

/// Replaces each of `indices` by that element of `states`, unless `states` is empty.
state_list map_indices(state_list indices, const state_list& states);

/// Removes the states that single constraints exclude, and the constraints that then always hold.
/// Returns false if a constraint is infeasible.
[[nodiscard]] bool apply_simple_bounds(face& current);

/// Also removes the states that constraints exclude jointly. Returns false if they conflict.
[[nodiscard]] bool find_smallest_face(face& current);

/// The indices of conflicting constraints: an irreducible set, unless the work budget runs out.
std::vector<size_t> find_conflict(const design_matrix& matrix);

}  // namespace entrodraw::maxent
