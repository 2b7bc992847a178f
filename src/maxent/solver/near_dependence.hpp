#pragma once

#include <optional>

#include "maxent/solver/design_matrix.hpp"

namespace entrodraw::maxent {

/// Searches by conjugate gradients for a combination of `columns` that is nearly constant over the
/// rows, but varies by more than the rounding of the features. Returns its factors.
std::optional<VectorXd> find_near_dependence(design_matrix matrix, const column_list& columns);

}  // namespace entrodraw::maxent
