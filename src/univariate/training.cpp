#include "univariate/training.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "univariate/decoder/fit.hpp"
#include "univariate/encoder/trainer.hpp"
#include "univariate/model/ramps.hpp"

namespace entrodraw::univariate {
namespace {

// Fractions of the tolerance. The rest is a margin for errors between the test points.
constexpr double encoder_fraction = 0.25;
constexpr double decoder_fraction = 0.55;
constexpr double total_fraction = 0.85;  // The quintics get what the two have left of this.

// Whether `v` is piecewise linear, and needs so many segments that ramps would draw as fast.
bool prefers_ramps(const encoder& v, double tolerance) {
  constexpr double min_segment_count = 20'000;
  if (!is_piecewise_linear(v)) return false;
  // The error of a segment is about its mass times the 5th power of the relative change of f in it.
  const auto row_count = static_cast<double>(v.segment_count());
  double change = 0;
  for (const cdf_segment& s : v.components[0].segments) change += std::abs(2 * s.upper_weight - 1);
  return row_count + change * std::pow(row_count * tolerance, -1.0 / 6) >= min_segment_count;
}

}  // namespace

double resolve_tolerance(const options& settings) {
  constexpr double max_tolerance = 0.1;
  const double tolerance = settings.tolerance == 0 ? default_tolerance : settings.tolerance;
  if (tolerance >= min_tolerance && tolerance <= max_tolerance) return tolerance;
  throw invalid_argument(fmt::format("tolerance must be between {} and {}, got {}", min_tolerance,
                                     max_tolerance, tolerance));
}

trained_model train_encoder(density_source& f, domain range, const options& settings,
                            bool is_cold_start) {
  const support::floating_point_guard guard;
  const double tolerance = encoder_fraction * resolve_tolerance(settings);
  return refine_encoder(f, {range, tolerance, is_cold_start}, settings);
}

std::shared_ptr<const trained_model> finalize_model(trained_model model, double tolerance,
                                                    bool for_float, decoder_layout layout) {
  const support::floating_point_guard guard;
  model.summary.tolerance = tolerance;
  model.for_float = for_float;
  if (!for_float && prefers_ramps(model.encoder, tolerance)) {
    convert_to_ramps(model);
    return std::make_shared<const trained_model>(std::move(model));
  }
  fit_decoder(model, decoder_fraction * tolerance);
  summary& s = model.summary;
  const double quintic_tolerance = total_fraction * tolerance - s.encoder_error - s.decoder_error;
  if (layout == decoder_layout::quintics && quintic_tolerance > 0)
    s.decoder_error += model.decoder.build_quintics(quintic_tolerance);
  model.decoder.build_guide(select_guide_bits(model.decoder));
  return std::make_shared<const trained_model>(std::move(model));
}

}  // namespace entrodraw::univariate
