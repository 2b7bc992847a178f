#pragma once

#include <cstdint>

#include "observations/compressed_sample.hpp"

namespace entrodraw::estimation {

/// A factor on a fitted density beyond one end of its data. It decays as fast as the data allow, so
/// that no extrapolation dominates a moment.
class tail_envelope {
 public:
  /// `sign` is -1 for the lower tail and 1 for the upper. `may_be_heavy` is false if no fit in a
  /// logarithmic coordinate is competitive.
  tail_envelope(const observations::compressed_sample& sample, double sign, bool may_be_heavy);
  tail_envelope() = default;

  /// ln of the factor at `distance` beyond the data.
  [[nodiscard]] double log_factor(double distance) const;

 private:
  enum class decay : std::uint8_t { normal, exponential, log_normal };

  decay decay_ = decay::normal;
  double scale_ = inf;
};

}  // namespace entrodraw::estimation
