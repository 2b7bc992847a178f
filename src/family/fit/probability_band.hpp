#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "family/fit/patch_fit.hpp"
#include "family/fit/slice.hpp"

namespace entrodraw::families {

/// The slices at the points of a box, and the accuracy required of what is fitted to them.
struct box_samples {
  box_basis& basis;
  std::span<const slice> slices;
  accuracy goal;
  bool stores_density;

  [[nodiscard]] int degree() const { return get_curve_degree(basis.dimension()); }
};

/// A probability as a polynomial in the parameters, along which two patches meet.
struct curve {
  bool is_upper = false;  ///< Whether it gives u - 1 rather than u.
  bool is_flat = true;    ///< Whether it is constant.
  polynomial coefficients;
  std::vector<double> u;  ///< The probability at each slice, like `quantiles`.
  std::vector<cdf_point> quantiles;
  /// The x that it was fitted to at each node, if any. In a deep valley `quantiles` differ from it.
  std::vector<double> positions;

  /// What to add to its probabilities to count them from the upper tail, or else the lower.
  [[nodiscard]] double get_offset(bool upper) const { return (is_upper ? 1 : 0) - (upper ? 1 : 0); }
  [[nodiscard]] double get_u(std::size_t i, bool upper) const { return u[i] + get_offset(upper); }
};

/// The probabilities between two curves, counted from the nearer tail. i indexes a slice.
struct probability_band {
  /// A flat band at least this far from both tails is resolved by the guide, and is linear in u.
  static constexpr double body_start = get_guide_cell_width(0);
  /// A flat band within this of a tail may be linear in ln|u|.
  static constexpr double tail_end = 0x1p-8;

  probability_band(const curve& from, const curve& to);

  const curve& lower;
  const curve& upper;
  bool is_upper;

  [[nodiscard]] double first(std::size_t i) const { return lower.get_u(i, is_upper); }
  [[nodiscard]] double last(std::size_t i) const { return upper.get_u(i, is_upper); }
  [[nodiscard]] double width(std::size_t i) const { return last(i) - first(i); }
  [[nodiscard]] double middle() const { return first(0) + width(0) / 2; }
  [[nodiscard]] double get_max_width() const;
  /// The range of x.
  [[nodiscard]] domain get_bracket(std::size_t i) const;
  /// The polynomial for the probability at a fraction of the way across.
  [[nodiscard]] polynomial interpolate(double fraction) const;

  [[nodiscard]] bool is_flat() const { return lower.is_flat && upper.is_flat; }
  [[nodiscard]] bool is_in_body() const {
    return is_flat() && get_tail(first(0)) >= body_start && get_tail(last(0)) >= body_start;
  }
  [[nodiscard]] bool is_in_tail() const {
    return is_flat() && std::abs(is_upper ? first(0) : last(0)) <= tail_end;
  }
};

/// The largest measured u-errors: absolute, and relative to the tail probability.
struct measured_error {
  double absolute = 0;
  double relative = 0;

  void add(const measured_error& other) {
    absolute = std::max(absolute, other.absolute);
    relative = std::max(relative, other.relative);
  }
  void add(double u_error, double u) {
    const double tail = get_tail(u);
    add({u_error, tail < accuracy::min_tail ? 0 : u_error / tail});
  }
};

struct patch {
  std::uint32_t flags = 0;
  std::vector<double> data;
  measured_error error;
};

/// Quantiles on a grid over a band, to which it fits patches.
class band_fitter {
 public:
  band_fitter(const box_samples& samples, const probability_band& band, bool is_logarithmic);

  /// Whether one patch could cover the band, across which the error budget must vary little.
  static bool is_feasible(const box_samples& samples, const probability_band& band);
  /// A patch of this form that is within the budget on every slice, if there is one.
  [[nodiscard]] std::optional<patch> fit(std::uint32_t form) const;

 private:
  [[nodiscard]] double to_probability(std::size_t i, double t) const;
  [[nodiscard]] std::vector<double> fit_data(std::uint32_t form, std::span<const double> y) const;
  [[nodiscard]] bool verify(std::uint32_t form, std::span<const double> y, patch& result) const;

  const box_samples& samples_;
  const probability_band& band_;
  const patch_grid& grid_;
  bool is_logarithmic_;
  std::vector<double> targets_;  // The probability at node i and zero k is at i * grid_.size() + k.
  std::vector<cdf_point> quantiles_;
};

/// A patch that gives u as a polynomial in x, if one is within the budget on every slice. Where f
/// has a zero or a deep valley the quantile function is singular, but the CDF is smooth.
std::optional<patch> fit_implicit(const box_samples& samples, const probability_band& band);

/// The residual from which one Newton step to `target` leaves a negligible error.
inline double get_newton_tolerance(const accuracy& goal, double target, double width) {
  constexpr double budget_fraction = 0.004;
  return std::sqrt(budget_fraction * goal.get_budget(target) * std::min(width, get_tail(target)));
}

}  // namespace entrodraw::families
