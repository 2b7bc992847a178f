#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

// Checks of a query's argument. `index` is its position, if it is in an array.

namespace entrodraw::univariate {

inline std::string format_context(const char* item, std::optional<std::size_t> index) {
  return index ? fmt::format("{} {}: ", item, *index) : "";
}

inline void check_not_nan(double x, std::optional<std::size_t> index = {}) {
  if (std::isnan(x)) throw invalid_argument(format_context("point", index) + "x is not a number");
}

inline void check_probability(double u, std::optional<std::size_t> index = {}) {
  if (u >= 0 && u <= 1) return;
  throw invalid_argument(fmt::format("{}the probability must be in [0, 1], got {}",
                                     format_context("quantile", index), u));
}

}  // namespace entrodraw::univariate
