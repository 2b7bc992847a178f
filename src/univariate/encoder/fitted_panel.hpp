#pragma once

#include <array>
#include <vector>

#include "univariate/encoder/panel.hpp"
#include "univariate/encoder/panel_objective.hpp"
#include "univariate/model/cdf_segment.hpp"

namespace entrodraw::univariate {

/// A panel with a fit to g and its error: a Legendre series for ln g, a power law if the panel is
/// singular, or a constant if g is unresolved.
class fitted_panel : public panel {
 public:
  /// Projects ln g onto the series, or with `is_cold_start` maximizes I from zero coefficients.
  fitted_panel(const panel& samples, bool is_cold_start, double gradient_tolerance);

  /// Maximizes I, then measures the error at points that the fit did not use.
  void finalize(density_source& source, double gradient_tolerance);

  /// The fitted g, divided by `scale`.
  [[nodiscard]] double evaluate_fit(double position) const;
  /// The sampled g at the nodes, divided by `scale`.
  [[nodiscard]] const gauss_rule::vector& node_g() const { return g_; }
  /// The sum of the errors of the fit and of rounding in f.
  [[nodiscard]] extended_float total_error() const {
    constexpr double noise_weight = 0.125;  // `noise` is a worst case, of which most cancels.
    return error + scale * (noise * noise_weight);
  }

  /// The error of the integral of g exp(rate s). Requires a regular panel that is not dropped.
  [[nodiscard]] extended_float estimate_weighted_error(double rate) const;

  /// Appends any series to `all_series`. The caller sets the segment's mass.
  [[nodiscard]] cdf_segment to_segment(std::vector<trained_series>& all_series) const;

  extended_float mass;
  extended_float error;         ///< Of the mass on either side of any point in the panel.
  extended_float tail_scale;    ///< The mass that `error` is relative to at the end of a tail.
  double mean_log_density = 0;  ///< The integral of g ln(fitted f), divided by the mass.
  double exponent = 0;          ///< If singular: the mass within d of the anchor is ~ d^exponent.
  segment_shape shape = segment_shape::ramp;
  bool is_dropped = false;  ///< f is 0 somewhere in it. It gets no draws, so none is in a gap.
  bool is_finalized = false;
  bool is_noise_limited = false;  ///< Noise in a black box makes subdividing it useless.
  int newton_steps = 0;
  int stall_count = 0;  ///< Subdivisions that did not reduce the relative error, as for noisy f.

 private:
  void fit_series(bool is_cold_start, double gradient_tolerance);
  void store_series(const panel_objective& objective);
  void fit_power_law();
  void add_remainders();
  void add_hidden_feature_error();
  double measure_holdout_error(density_source& source) const;

  gauss_rule::vector g_;
  gauss_rule::vector slope_;  // The fitted g at the nodes.
  panel_objective::vector legendre_;
  std::array<double, panel_objective::size> powers_{};  // The same series, in powers of t.
  double quadrature_error_ = 0;
  bool is_stationary_ = false;  // Whether `legendre_` maximizes I.
};

}  // namespace entrodraw::univariate
