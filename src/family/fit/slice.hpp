#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "family/model/parameter_box.hpp"
#include "univariate/model/model.hpp"

// In this directory a probability u is signed: F(x) if positive, and F(x) - 1 if negative.

namespace entrodraw::families {

/// The probability between u and the nearer end of the distribution.
inline double get_tail(double u) {
  constexpr double floor = 1e-17;
  return std::clamp(std::min(std::abs(u), 1 - std::abs(u)), floor, 1.0);
}

/// The accuracy that a family promises.
struct accuracy {
  /// Tails keep `tail_tolerance` down to this, and then lose it as the square root.
  static constexpr double min_tail = 1e-12;
  static constexpr double tail_tolerance = 1e-3;

  double tolerance;

  /// The u-error allowed to a fit at u: half of the promise. The rest is for the encoders, and for
  /// maxima of the error between the checks.
  [[nodiscard]] double get_budget(double u) const {
    const double tail = get_tail(u);
    const double scale = tail < min_tail ? std::sqrt(tail * min_tail) : tail;
    return std::min(tolerance, std::max(tail_tolerance, tolerance) * scale) / 2;
  }
};

/// A point on the CDF of a slice.
struct cdf_point {
  double x = 0;
  double u = 0;
  double density = 0;
};

/// A family at one value of its parameters. The ordinate is the value of a patch's polynomial: x,
/// or the logarithm of its distance from a limit, depending on the `form`.
struct slice {
  univariate::encoder encoder;
  univariate::summary summary;
  domain limits{};
  /// The limits as the kernel computes them, each with its error.
  std::array<edraw_pair, 2> fitted_limits{};

  [[nodiscard]] domain get_extent() const { return {encoder.min_x(), encoder.max_x()}; }
  [[nodiscard]] double get_probability(bool is_upper, double x) const {
    return encoder.signed_probability(to_tail(is_upper), x);
  }
  /// The point at x, with u signed like `target`.
  [[nodiscard]] cdf_point evaluate(double target, double x) const {
    return {x, get_probability(target < 0, x), encoder.density(x)};
  }
  /// A point in `bracket` whose u is within `tolerance` of `target`, if doubles allow it.
  [[nodiscard]] cdf_point find_quantile(double target, double tolerance, domain bracket,
                                        double guess) const;

  /// The ordinate of `target`, extrapolated from `near` to below the spacing of doubles in x. NaN
  /// if the form cannot represent it.
  [[nodiscard]] double get_ordinate(std::uint32_t form, double target, const cdf_point& near) const;
  /// The derivative of u with respect to the ordinate.
  [[nodiscard]] double get_sensitivity(std::uint32_t form, const cdf_point& near) const;
  /// The u-error of the kernel's draw for the ordinate y: exact above `budget`, and a bound below.
  [[nodiscard]] double get_error(std::uint32_t form, double target, double y, double budget) const;

  /// The u-error at u that is due to the error of the nearer fitted limit.
  [[nodiscard]] double get_limit_error(double u) const;
  /// An x away from both limits at which one double holds more probability than `mass`.
  [[nodiscard]] std::optional<double> find_sharp_peak(double mass) const;

  [[nodiscard]] edraw_affine_map get_affine_map(bool is_upper) const {
    return edraw_make_affine_map(is_upper ? 1 : 0, limits.lower, limits.upper);
  }

 private:
  static univariate::tail to_tail(bool is_upper) {
    return is_upper ? univariate::tail::upper : univariate::tail::lower;
  }
  [[nodiscard]] double get_origin(std::uint32_t form) const {
    return get_affine_map(form == EDRAW_FROM_UPPER).origin;
  }
  [[nodiscard]] double take_newton_step(double target, const cdf_point& from, domain bracket) const;
};

}  // namespace entrodraw::families
