#pragma once

#include <memory>

#include <entrodraw/options.hpp>

#include "support/floating_point.hpp"
#include "univariate/encoder/density_source.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

inline constexpr double default_tolerance = 1e-10;
inline constexpr double min_tolerance = 1e-13;

/// `settings.tolerance`, or the default for 0. Throws `invalid_argument` if it is out of range.
double resolve_tolerance(const options& settings);

/// Trains an encoder to its fraction of the tolerance.
trained_model train_encoder(density_source& f, domain range, const options& settings,
                            bool is_cold_start = false);

/// Quintics make bulk draws twice as fast, but take 16 kB and about 10 us to
/// build.
enum class decoder_layout : bool { segments, quintics };

/// Fits the decoder to its fraction of `tolerance`, and makes the model immutable.
std::shared_ptr<const trained_model> finalize_model(
    trained_model model, double tolerance, bool for_float,
    decoder_layout layout = decoder_layout::quintics);

}  // namespace entrodraw::univariate
