#pragma once

#include <entrodraw/options.hpp>

#include "univariate/encoder/density_source.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

struct training_goal {
  domain range{};
  double tolerance = 0;        ///< The maximum error of v(x), as a probability.
  bool is_cold_start = false;  ///< Starts each panel flat instead of at the projection of ln g.
};

/// Maximizes I, the integral of f ln(dv/dx), on an adaptive mesh: subdivides each panel whose error
/// exceeds its part of the tolerance, until none does. Returns a model without a decoder.
trained_model refine_encoder(density_source& f, const training_goal& goal, const options& settings);

}  // namespace entrodraw::univariate
