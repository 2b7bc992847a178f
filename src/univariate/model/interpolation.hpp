#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace entrodraw::univariate {

/// Writes the coefficients of t, t^2, ... of the polynomial through the points (t[k], y[k]), of
/// which the first is (0, 0). It expands Newton's divided differences. The loops are unrolled,
/// since vectorizing them stalls store forwarding.
template <std::size_t N>
void interpolate_from_origin(const std::array<double, N>& t, std::array<double, N> y,
                             double* coefficients) {
  constexpr int max_order = N - 1;
#pragma GCC unroll 8
  for (int order = 1; order <= max_order; ++order) {
#pragma GCC unroll 8
    for (int i = max_order; i >= order; --i) y[i] = (y[i] - y[i - 1]) / (t[i] - t[i - order]);
  }
#pragma GCC unroll 8
  for (int k = max_order - 1; k >= 1; --k) {
#pragma GCC unroll 8
    for (int i = k; i < max_order; ++i) y[i] -= t[k] * y[i + 1];
  }
  std::copy(y.begin() + 1, y.end(), coefficients);
}

}  // namespace entrodraw::univariate
