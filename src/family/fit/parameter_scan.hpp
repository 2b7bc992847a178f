#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "family/fit/thresholds.hpp"

namespace entrodraw::families {

/// Where f changes quickly with a parameter, found by training encoders along that parameter.
/// Without it, a resonance in a parameter could go undetected between the nodes of a box.
class parameter_scan {
 public:
  parameter_scan(const family_problem& problem, std::span<const threshold> thresholds);

  /// Points of a box inside features that are too narrow for its nodes.
  [[nodiscard]] std::vector<point> list_checks(const parameter_box& box) const;
  /// A pivot at a kink or a jump inside a box that is already narrow, if there is one.
  [[nodiscard]] std::optional<double> find_breakpoint(const parameter_box& box,
                                                      std::size_t axis) const;

 private:
  void add_features(std::size_t axis, const univariate::trained_model& scanned, domain range);

  std::array<std::vector<domain>, 3> segments_;
  std::array<std::vector<double>, 3> breakpoints_;
};

}  // namespace entrodraw::families
