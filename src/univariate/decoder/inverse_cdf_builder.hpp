#pragma once

#include <optional>

#include "univariate/decoder/segment_fit.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

/// Appends the polynomial segments for one half of the probability to a model's decoder.
///
/// Each is as wide as the tolerance allows. As in an adaptive ODE solver, the error is proportional
/// to width^6, so the next width is width * (tolerance / error)^(1/6) times a safety factor.
class inverse_cdf_builder {
 public:
  /// `table_end_x` is where the existing segments end.
  inverse_cdf_builder(trained_model& model, tail from, double tolerance, double table_end_x);

  void build(cdf_point start, cdf_point end);

  [[nodiscard]] double table_end_x() const { return table_end_x_; }
  /// The maximum residual, as a probability.
  [[nodiscard]] double measured_error() const { return max_residual_ * 0x1p-64; }

 private:
  void append(const edraw_segment& segment, cdf_point end);
  void append_constant(double x, double end_p);
  void fit_interval(cdf_point end);
  void fit_float_interval(cdf_point end);
  void fit_next_segment(cdf_point end);
  void predict_step(double ideal_step, double error_ratio);
  [[nodiscard]] double get_aligned_end(double max_p) const;
  cdf_point find_point(double p, cdf_point end);

  trained_model& model_;
  segment_table& segments_;
  tail from_;
  cdf_reader cdf_;
  double tolerance_;     // In units of p.
  cdf_point current_{};  // Where the next segment starts.
  double table_end_x_;
  double step_ = 0;                        // The width in p to try next.
  double previous_ideal_step_ = 0;         // Zero if unknown.
  std::optional<edraw_segment> last_fit_;  // In the current interval. It predicts x(p).
  node_samples nodes_{};
  double next_knot_x_ = 0;
  double max_end_p_ = 0;  // At the knot after `next_knot_x_`.
  double max_residual_ = 0;
  std::size_t remaining_attempts_;
};

}  // namespace entrodraw::univariate
