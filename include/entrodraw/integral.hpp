#pragma once

namespace entrodraw {

/// The integral of f before normalization.
struct integral_result {
  double value = 0;      ///< Infinite or zero if it is out of range for a double.
  double error = 0;      ///< Estimated absolute error of `value`.
  double logarithm = 0;  ///< ln|value|, which stays finite when `value` does not.

  operator double() const noexcept { return value; }  // NOLINT(google-explicit-constructor)
};

}  // namespace entrodraw
