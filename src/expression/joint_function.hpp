#pragma once

#include <cstddef>
#include <optional>

#include <entrodraw/callback.hpp>

#include "expression/formula.hpp"

namespace entrodraw::expression {

/// A function of several variables as the user supplied it.
struct joint_function {
  /// Takes (points, count, values), with the coordinates of each point contiguous.
  basic_callback<void(const double*, std::size_t, double*)> evaluate;
  basic_callback<bool(const double*)> cut;  ///< If it is set, f is zero where it is false.
  bool is_logarithm = false;
  bool is_batch = false;          ///< Whether the user's callable takes many points per call.
  std::optional<formula> source;  ///< Set if the function is a formula.
};

}  // namespace entrodraw::expression
