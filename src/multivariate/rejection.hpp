#pragma once

#include <cstddef>

#include <entrodraw/multivariate.hpp>

#include "expression/joint_function.hpp"
#include "multivariate/model/map.hpp"
#include "multivariate/model/model.hpp"

/// The two kinds of draw. Neither allocates.
namespace entrodraw::joint {

/// Draws from min(f, bound * q), by accepting each trial with probability f / (bound * q).
/// Unless `weights` is null, it receives max(1, |w|) times the sign of f, which removes that bias.
void draw_unweighted(const proposal_map& map, const expression::joint_function& f,
                     const trained_model& model, detail::word_source words, double* points,
                     double* weights, std::size_t count, tally& counts);

/// Draws from the one-to-one map. `densities` may be null.
void draw_from_map(const proposal_map& map, std::size_t dimension, detail::word_source words,
                   double* points, double* densities, std::size_t count);

}  // namespace entrodraw::joint
