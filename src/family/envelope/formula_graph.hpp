#pragma once

#include <array>
#include <optional>
#include <vector>

#include "expression/interval.hpp"
#include "expression/step_builder.hpp"
#include "family/envelope/decomposition.hpp"

namespace entrodraw::families {

/// Algebra on the formulas of an `envelope_problem`, each identified by the index of its last step.
class formula_graph : public expression::step_builder {
 public:
  explicit formula_graph(const envelope_problem& problem);

  /// Bounds over all parameters, and all x between the extremes of its limits.
  [[nodiscard]] expression::interval get_bounds(int step) const;
  [[nodiscard]] bool depends_on_x(int step) const;
  [[nodiscard]] bool varies(int step) const { return get_step(step).varies; }

  /// `step` without factors that are positive and free of x.
  int remove_constant_factors(int step);
  /// `step` over its exponential factors' values at their peaks, or at the nearest limit of x. That
  /// removes a factor that is free of x, and whose logarithm is far from linear in the parameters.
  int normalize_peaks(int step);
  /// The terms of `step`. Only sums that have a moving feature point are split.
  std::vector<int> expand_terms(int step);
  /// The distinct x, as formulas in the parameters, at which a sum in `step` vanishes.
  std::vector<int> find_feature_points(int step);
  /// `step` with origin + offset for x. A sum that vanishes at `origin` is computed from `offset`
  /// without cancellation, so that its zero is at offset = 0 for all parameters.
  int shift_origin(int step, int origin, int offset) {
    return shift_step(step, origin, offset, /*needs_delta=*/false).value;
  }

  /// The product of two indicators.
  int make_and(int a, int b) {
    return is_constant(a, 1) ? b : make(expression::operation::multiply, a, b);
  }

  int density = 0;
  std::vector<std::array<int, 2>> limits;

 private:
  [[nodiscard]] std::vector<double> evaluate_at_samples(int step) const;
  [[nodiscard]] bool is_zero_everywhere(int step) const;
  int normalize_exponential(int step);
  std::optional<int> solve_for_x(int step, int target);

  /// The copies of a step: at x, at the origin, and the difference between the two.
  struct shifted_step {
    int value = -1;
    int at_origin = -1;
    int delta = -1;  ///< -1 if there is no rule for it.
  };
  shifted_step shift_step(int step, int origin, int offset, bool needs_delta);
  int make_delta(expression::operation op, shifted_step result, shifted_step a, shifted_step b);

  std::array<expression::interval, EDRAW_INPUT_COUNT + 2> box_{};
  std::vector<std::array<double, EDRAW_INPUT_COUNT + 2>> samples_;
  std::vector<int> variables_;
};

}  // namespace entrodraw::families
