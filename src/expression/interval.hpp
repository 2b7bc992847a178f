#pragma once

#include <algorithm>

#include "expression/extended_float.hpp"

namespace entrodraw::expression {

/// Bounds on a value over a range of x.
struct interval {
  extended_float lower;
  extended_float upper;

  [[nodiscard]] extended_float width() const { return upper - lower; }
  [[nodiscard]] bool contains_zero() const { return !lower.is_positive() && !upper.is_negative(); }
  [[nodiscard]] extended_float max_abs() const { return std::max(abs(lower), abs(upper)); }
  [[nodiscard]] extended_float min_abs() const {
    return contains_zero() ? 0 : std::min(abs(lower), abs(upper));
  }
};

inline interval make_hull(interval a, interval b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}

/// Bounds on the result of an operation. Operands outside the function's domain are ignored.
interval apply(operation op, interval a, interval b, interval c = {});

}  // namespace entrodraw::expression
