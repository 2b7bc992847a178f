#pragma once

#include <array>
#include <optional>

#include <entrodraw/options.hpp>

#include "expression/interval.hpp"

namespace entrodraw::expression {

/// `apply` on intervals, for an operation that `is_special`.
interval bound_special(operation op, interval a, interval b, interval c);

/// What is known about a special function on a box of its operands.
struct special_shape {
  interval bounds;
  bool may_be_nan = false;
  /// Whether it may have a peak or a step that is much narrower than the range of the argument.
  bool may_hide_feature = false;
  /// Bounds on its distance from the secant in the argument, if they are known.
  std::optional<domain> deviation = std::nullopt;
  domain ends{};  ///< With `deviation`: its values at the ends of the argument's range.
};

special_shape analyze_special(operation op, const std::array<domain, 3>& box);

}  // namespace entrodraw::expression
