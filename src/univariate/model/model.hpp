#pragma once

#include <cstdint>

#include "univariate/model/decoder.hpp"
#include "univariate/model/encoder.hpp"

namespace entrodraw::univariate {

/// The statistics of a univariate density, and the measured errors and cost of its training.
struct summary {
  double lower = 0;  ///< The ends of the support, which may be infinite.
  double upper = 0;
  double integral = 1;
  double log_integral = 0;
  double mean = 0;
  double variance = 0;
  double entropy = 0;  ///< Minus the objective, over the integral. NaN if nothing was maximized.
  double tolerance = 0;
  double encoder_error = 0;
  double decoder_error = 0;
  double tail_error = 0;
  double narrowest_peak = 0;
  std::uint64_t evaluations = 0;
  std::uint64_t steps = 0;
};

}  // namespace entrodraw::univariate

namespace entrodraw::detail {

/// A trained distribution of one variable.
struct univariate_model {
  /// If the decoder has ramps, this is only reserved until `sampler::trained` fills it.
  mutable univariate::encoder encoder;
  univariate::decoder decoder;
  univariate::summary summary;
  /// Whether the decoder's support ends on floats, so that a draw rounded to float stays inside it.
  bool for_float = false;
};

}  // namespace entrodraw::detail

namespace entrodraw::univariate {
using trained_model = detail::univariate_model;
}
