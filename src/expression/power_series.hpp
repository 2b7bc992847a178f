#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "expression/mpfr_operations.hpp"

namespace entrodraw::expression {

/// A number of 512 bits. A sum in which 400 bits cancel is exactly zero.
class series_coefficient {
 public:
  explicit series_coefficient(double value = 0);
  series_coefficient(const series_coefficient& other) : series_coefficient() { *this = other; }
  series_coefficient& operator=(const series_coefficient& other);
  ~series_coefficient() = default;

  [[nodiscard]] mpfr_ptr get() { return &number_; }
  [[nodiscard]] mpfr_srcptr get() const { return &number_; }
  [[nodiscard]] bool is_zero() const { return mpfr_zero_p(&number_); }

 private:
  static constexpr int bit_count = 512;
  __mpfr_struct number_;
  std::array<mp_limb_t, bit_count / GMP_NUMB_BITS> limbs_;
};

/// t^order (c[0] + c[1] t + ...) for small t > 0, with c[0] != 0. Terms that cancel are removed
/// exactly, so its value keeps its relative accuracy. Its functions need an `mpfr_guard`.
struct power_series {
  static constexpr std::size_t max_size = 16;

  /// origin + slope t^order, for an `order` of 1, or of -1 if `origin` is 0.
  static power_series make_variable(double origin, double slope, double order);
  static power_series make_constant(double value);

  double order = 0;
  std::vector<series_coefficient> c;  ///< Empty if there is no expansion.
  /// ln r, for an r such that |c[j]| <= |c[0]| / r^j. It estimates that of the omitted terms too.
  double log_radius = 200;
};

/// The series of an operation on `a`, and on `b` if it is binary.
power_series apply(operation op, const power_series& a, const power_series& b);

}  // namespace entrodraw::expression
