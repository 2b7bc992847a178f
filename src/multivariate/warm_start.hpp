#pragma once

#include <optional>
#include <vector>

#include <entrodraw/options.hpp>

#include "multivariate/model/map.hpp"
#include "random/random_stream.hpp"

namespace entrodraw::joint {

/// What training takes from the sampler in `options::warm_start`, if there is one. Each of its
/// ranges is shifted and scaled onto the new one.
struct warm_start {
  /// Throws `invalid_argument` unless that sampler has the same kinds of variables as `model`.
  warm_start(const options& settings, const trained_model& model, random::random_stream& random);

  std::vector<double> hints;  ///< `options::points`, followed by points of the previous mass.
  std::optional<autoregressive_data> network;
  map_pointer map;  ///< A previous map of any other kind, if the box is the same.
};

}  // namespace entrodraw::joint
