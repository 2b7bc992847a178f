#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "family/envelope/bounder.hpp"
#include "family/model/definition.hpp"

namespace entrodraw::families {

/// The envelope and the band of a bin before rounding, for coordinates from -1 to 1 and in units of
/// the envelope's height.
struct linear_band {
  /// A relative margin that covers the rounding errors of the kernel.
  static constexpr double margin = 1e-5;

  double log_mass = inf;  ///< Of the envelope.
  std::array<double, EDRAW_MAX_VARIABLES> skews{};
  parameter_values slopes{};
  /// The band's mean depth below the envelope, so the probability of a rejection.
  double depth = 0;
  double thickness = inf;

  /// The probability that a trial is in the band, and evaluates f.
  [[nodiscard]] double get_band_fraction() const { return std::min(thickness, 1 - depth); }
};

/// The nearest float whose lower half is 0, as in a slot. `value` must be in the range of floats.
inline float round_to_half(double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<float>((bits + 0x8000) & 0xFFFF0000);
}

/// The density of a trial at a fraction of a bin that has this skew.
inline double get_trial_density(double skew, double fraction) {
  return (1 + skew) / ((1 + skew * fraction) * (1 + skew * fraction));
}

/// The thinner band that `bound` allows, linear or constant, for the weight over a log scale with
/// `scale_slopes`.
linear_band make_band(const log_bound& bound, const parameter_values& scale_slopes,
                      std::size_t variable_count);

}  // namespace entrodraw::families
