#pragma once

#include <memory>
#include <vector>

#include <entrodraw/multivariate.hpp>

#include "multivariate/model/map.hpp"
#include "multivariate/model/model.hpp"
#include "multivariate/user_functions.hpp"

namespace entrodraw::detail {

/// The immutable state that the copies of a multivariate share.
struct joint_state {
  joint_state(joint::trained_model model, joint::user_functions functions);

  joint::trained_model data;
  joint::user_functions user;  ///< Empty if there is no f, or it was not given to `load`.
  joint::integer_rounder rounder;
  joint::map_pointer map;
  std::vector<variable> variables;
  multivariate_report report;
};

}  // namespace entrodraw::detail

namespace entrodraw::joint {

/// A model with only its names and support set. Throws `invalid_argument` for invalid `variables`.
trained_model make_untrained_model(const std::vector<variable>& variables);

/// A sampler whose density is `map` itself, truncated to the box, such as a fit to observations. It
/// has no f and needs no rejection.
multivariate make_multivariate(const std::vector<variable>& variables, mixture_data map);

}  // namespace entrodraw::joint
