#pragma once

#include <memory>

#include "family/envelope/bounder.hpp"
#include "family/envelope/decomposition.hpp"

namespace entrodraw::families {

/// Proves bounds on the weights of `parts` by affine arithmetic. `unresolved_fraction` counts only
/// the steps that depend on at least `min_feature_variables` of t and the parameters.
std::unique_ptr<weight_bounder> make_formula_bounder(const decomposition& parts,
                                                     std::size_t parameter_count,
                                                     int min_feature_variables = 1);

}  // namespace entrodraw::families
