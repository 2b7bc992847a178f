#pragma once

#include <span>
#include <string>
#include <vector>

#include <entrodraw/chart.hpp>

namespace entrodraw::plot {

struct tick {
  double value;
  std::string label;
  std::string exponent;  ///< A superscript after the label, for a power of ten.
};

/// Maps the values of an axis onto [0, 1].
class chart_scale {
 public:
  /// Fits each NaN limit of `axis` to `data`, and extends it by the fraction `margin` of the range.
  chart_scale(const chart::axis& axis, std::span<const double> data, double margin);

  [[nodiscard]] bool is_plottable(double value) const;
  /// On a logarithmic axis, a `value` of zero or less maps far below 0.
  [[nodiscard]] double to_fraction(double value) const;
  /// Round values in the range, about `count` of them.
  [[nodiscard]] std::vector<tick> make_ticks(int count) const;

 private:
  [[nodiscard]] double to_position(double value) const;

  bool is_logarithmic_;
  double lower_;  ///< In the units of `to_position`, as is `upper_`.
  double upper_;
};

}  // namespace entrodraw::plot
