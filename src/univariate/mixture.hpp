#pragma once

#include <span>

#include <entrodraw/detail/sampler.hpp>

#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

/// The exact weighted sum of encoders, without a decoder. Its integral is the sum of the weights.
trained_model encode_mixture(std::span<const detail::sampler::term> terms);

}  // namespace entrodraw::univariate
