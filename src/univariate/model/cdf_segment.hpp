#pragma once

#include <array>
#include <cstdint>

#include "numerics/elementary.hpp"
#include "univariate/model/mapped_interval.hpp"

namespace entrodraw::univariate {

/// A trained density, normalized on its segment, as polynomials in t = 2s - 1.
struct trained_series {
  std::array<double, 16> log_density;  ///< ln(dv/ds).
  std::array<double, 24> mean_below;   ///< The mean of dv/ds on [0, s].
  std::array<double, 24> mean_above;   ///< The mean of dv/ds on [s, 1].

  [[nodiscard, gnu::always_inline]] double cdf(double s) const {
    return s * elementary::evaluate_polynomial(mean_below, 2 * s - 1);
  }
  /// `complement` is 1 - s.
  [[nodiscard, gnu::always_inline]] double upper_cdf(double complement) const {
    return complement * elementary::evaluate_polynomial(mean_above, 1 - 2 * complement);
  }
  /// dv/ds. Training keeps its logarithm below 50 in magnitude.
  [[nodiscard, gnu::always_inline]] double pdf(double s) const {
    using namespace elementary;
    return reduced_exp::reduce(evaluate_polynomial(log_density, 2 * s - 1)).evaluate();
  }
};

enum class segment_shape : std::uint16_t {
  series,      ///< A `trained_series`.
  ramp,        ///< dv/ds is proportional to ((1 - w) (1 - s) + w s) exp(rate s); w = upper_weight.
  power,       ///< The anchor is an end, and the fraction (d / width)^rate lies within d of it.
  point_mass,  ///< lower == upper: one value of `lines`.
};

/// An interval of x, its probability, and the distribution within it.
struct cdf_segment {
  mapped_interval span;
  double mass = 0;
  double below = 0;  ///< The mass of all earlier segments.
  double above = 0;  ///< The mass of all later segments.
  double upper_weight = 0.5;
  double rate = 0;
  std::uint32_t series_index = 0;
  segment_shape shape = segment_shape::ramp;
  std::uint16_t joins_smoothly = 0;  ///< Nonzero if the density is smooth across `span.lower`.

  // Normalized on the segment, for x in `span`. `series_index` indexes `all_series`.
  [[nodiscard]] double cdf(const trained_series* all_series, double x) const;
  [[nodiscard]] double upper_cdf(const trained_series* all_series, double x) const;
  [[nodiscard]] double pdf(const trained_series* all_series, double x) const;
};

/// The integral of an unnormalized ramp from 0 to s.
double integrate_ramp(double upper_weight, double rate, double s);

}  // namespace entrodraw::univariate
