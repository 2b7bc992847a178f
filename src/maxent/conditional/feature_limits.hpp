#pragma once

#include <cmath>

#include <fmt/format.h>

#include <entrodraw/error.hpp>
#include <entrodraw/maxent/events.hpp>

namespace entrodraw::maxent {

/// Bounds feature values, so that no score or square can overflow.
inline constexpr double max_magnitude = 1e100;

inline void check_feature_values(const context& features) {
  for (const auto& [name, value] : features) {
    if (std::abs(value) <= max_magnitude) continue;
    throw invalid_argument(fmt::format("feature '{:.60}' must be at most {} in magnitude, got {}",
                                       name, max_magnitude, value));
  }
}

}  // namespace entrodraw::maxent
