#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include <entrodraw/options.hpp>

#include "numerics/gauss_rule.hpp"
#include "univariate/encoder/density_source.hpp"
#include "univariate/encoder/region.hpp"

namespace entrodraw::univariate {

using numerics::gauss_rule;

/// A region with samples of g = f dx/ds, the density in s, at both ends and at the Gauss nodes.
/// In a singular panel, g = f |x - anchor|.
struct panel : region {
  static constexpr int size = gauss_rule::size + 2;
  static constexpr int last = size - 1;

  std::array<double, size> x;
  std::array<double, size> s;
  std::array<double, size> log_g;  ///< ln(g / scale). -inf where f <= 0 or is out of range.
  extended_float scale;            ///< The maximum of g.
  int peak = 0;                    ///< The index of that maximum.
  double noise = 0;                ///< The rounding error of the mass, divided by `scale`.
  bool is_precise = false;
  std::uint32_t overflow_mask = 0;  ///< Bit i is set if f is out of range at x[i].
  std::uint32_t nan_mask = 0;    ///< Likewise if a black box is NaN, which counts as out of range.
  extended_float negative_mass;  ///< The maximum of -g at the nodes, which is at `negative_x`.
  double negative_x = 0;
  expression::interval_analysis analysis;

  /// g / f.
  [[nodiscard]] double jacobian(double position) const {
    return is_singular ? std::abs(position - span.anchor) : span.jacobian(position);
  }
  [[nodiscard]] extended_float f(int i) const {
    return scale * extended_float::exp(log_g[i]) / jacobian(x[i]);
  }
  [[nodiscard]] auto node_log_g() const { return gauss_rule::vector::Map(&log_g[1]); }
};

/// Throws `validity_error` if f is NaN inside the region, unless it is a black box.
panel sample_panel(density_source& f, const region& part, bool is_precise);

[[noreturn]] void throw_not_a_number(double x);

/// f, or 0 if it is negative or out of range. Throws `validity_error` if it is NaN.
extended_float get_checked_value(const sample& point);

/// An upper bound on the mass of a panel that the Gauss rule does not resolve.
extended_float bound_mass(const panel& p);

}  // namespace entrodraw::univariate
