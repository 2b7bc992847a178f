#pragma once

#include <entrodraw/options.hpp>

#include "expression/joint_function.hpp"
#include "multivariate/model/model.hpp"

namespace entrodraw::joint {

/// Trains a map for `f` and validates it, or throws. `model` must have its names, support and
/// tolerance set. This sets its map, measurements and check points.
void train_model(const expression::joint_function& f, const options& settings,
                 trained_model& model);

}  // namespace entrodraw::joint
