#pragma once

#include <span>
#include <string>
#include <vector>

#include "discrete/summation.hpp"
#include "family/model/definition.hpp"

namespace entrodraw::integers {

using families::parameter_values;

/// A family of mass functions as the user gave it, which can be summed at any parameters.
class family_source {
 public:
  /// Uses the `variable_name`, `constants` and `points` of `settings`.
  family_source(const family_density& f, const family_domain& range,
                const std::vector<parameter>& parameters, const options& settings,
                double error_limit);

  [[nodiscard]] domain get_limits(const double* p) const;
  /// The distribution at p, which is empty at a threshold. An error names the parameters.
  [[nodiscard]] mass_profile sum_member(const double* p,
                                        families::training_budget* budget = nullptr,
                                        double min_tolerance = 0) const;
  /// Values of parameter `axis` beside which a formula may have a narrow feature or a jump: the
  /// doubles on both sides of each zero of a subexpression, between the ascending `samples`.
  [[nodiscard]] std::vector<double> find_feature_points(parameter_values p, std::size_t axis,
                                                        std::span<const double> samples) const;

  std::string variable_name;
  families::family_definition definition;
  mass_function function;
  double tolerance;

 private:
  std::vector<step_list> feature_terms_;  ///< In the parameters alone.
};

}  // namespace entrodraw::integers
