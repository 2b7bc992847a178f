#pragma once

#include <cstdint>
#include <vector>

#include "observations/compressed_sample.hpp"

namespace entrodraw::observations {

/// An increasing map z(x), under which a density may be simpler than it is in x.
struct coordinate {
  enum class form : std::uint8_t {
    linear,       ///< (x - centre) / scale.
    arcsinh,      ///< asinh of that, which compresses heavy or skewed tails.
    logarithmic,  ///< ln(x - poles.lower) - ln(poles.upper - x), without any infinite term.
  };

  form kind = form::linear;
  double centre = 0;
  double scale = 1;
  domain poles{-inf, inf};

  /// Infinite at and beyond a pole.
  [[nodiscard]] double operator()(double x) const;
  [[nodiscard]] double slope(double x) const;
  [[nodiscard]] double inverse(double z) const;
  [[nodiscard]] bool is_linear() const { return kind == form::linear; }
};

/// A coordinate, and the range of x that a fit in it covers.
struct coordinate_transform {
  coordinate map;
  domain range{};
  /// Whether each end of the range is a sharp edge that was estimated from the data.
  bool lower_is_edge = false;
  bool upper_is_edge = false;
  double parameter_count = 0;  ///< What choosing it adds to a fit's complexity.
};

/// The transforms that may suit the sample. The first is linear.
std::vector<coordinate_transform> propose_transforms(const compressed_sample& sample);

/// The coordinate in which the sample is nearest to normal. It is finite inside the bounds.
/// With `require_unbounded`, it also takes every finite bound to infinity.
coordinate fit_normalizing_coordinate(const compressed_sample& sample, bool require_unbounded);

/// A compressed sample in the coordinate z of a transform.
struct transformed_sample {
  transformed_sample(const compressed_sample& sample, const coordinate_transform& transform);

  std::vector<double> z;
  std::vector<double> weight;
  std::vector<double> spacing;
  domain range;
  double size;
  double spread;
  double log_jacobian = 0;  ///< The sum of weight * ln(dz/dx).

  /// The spacing of the point nearest to `position`.
  [[nodiscard]] double get_spacing(double position) const;
};

/// The minimum standard deviation of a peak, in spacings. Normal peaks of that width on a lattice
/// add up to a constant within 0.05%, so fitting the rounding gains nothing.
inline constexpr double min_peak_width = 0.65;

}  // namespace entrodraw::observations
