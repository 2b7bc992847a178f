#pragma once

#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

/// Fits the segments of `model` to pairs (v(x), x) from its encoder, and measures their error.
/// Throws `validity_error` or `limit_exceeded` if `tolerance` cannot be met.
void fit_decoder(trained_model& model, double tolerance);

/// Selects the smallest guide in which few cells need a search.
unsigned select_guide_bits(const decoder& table);

}  // namespace entrodraw::univariate
