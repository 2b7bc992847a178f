#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "family/envelope/decomposition.hpp"
#include "family/envelope/scaled_form.hpp"

namespace entrodraw::families {

/// Whether a select is max(b, c) or min(b, c): 1, -1, or else 0.
inline int classify_extremum(std::span<const instruction> steps, const instruction& step) {
  using enum expression::operation;
  if (steps[step.a].op != is_positive) return 0;
  const auto is_difference = [&, k = steps[step.a].a](int a, int b) {
    const bool is_zero = steps[b].op == constant && steps[b].value == 0;
    return (is_zero && k == a) || (steps[k].op == subtract && steps[k].a == a && steps[k].b == b);
  };
  if (is_difference(step.b, step.c)) return 1;
  return is_difference(step.c, step.b) ? -1 : 0;
}

/// Evaluates one formula on boxes. The axes of a form are the coordinates t, then the parameters.
template <std::size_t K>
class form_evaluator {
 public:
  using value = scaled_form<K>;
  using inputs = std::array<value, EDRAW_INPUT_COUNT>;

  /// Only a step of at least `min_feature_variables` variables can be unresolved.
  explicit form_evaluator(std::span<const instruction> steps, int min_feature_variables = 1)
      : min_feature_variables_(min_feature_variables),
        steps_(steps),
        masks_(expression::get_dependencies(steps)),
        values_(steps.size()) {
    for (std::size_t k = 0; k < steps.size(); ++k) {
      if ((masks_[k] & coordinate_mask) == 0) continue;
      for (const int operand : steps[k].operands()) {
        if (operand >= 0 && masks_[operand] != 0 && (masks_[operand] & coordinate_mask) == 0)
          coefficients_.push_back(operand);
      }
    }
  }

  /// Evaluates the steps that are free of t, and returns the work. The first parameter is axis d.
  ///
  /// An error in a coefficient is magnified where terms cancel, as in 1 - beta x. So coefficients
  /// are also evaluated on a grid of sub-boxes, where the overestimate is much smaller.
  std::size_t set_parameters(const inputs& variables, std::size_t d) {
    std::size_t work = update(variables, false);
    std::vector<std::size_t> axes;
    unsigned mask = 0;
    for (const int k : coefficients_) mask |= is_nonlinear(values_[k]) ? masks_[k] : 0;
    for (std::size_t i = EDRAW_FIRST_PARAMETER; i < EDRAW_INPUT_COUNT; ++i) {
      if ((mask >> i & 1U) != 0 && variables[i].factor.get_width() > 0) axes.push_back(i);
    }
    constexpr std::array<std::size_t, 4> part_counts{0, 32, 5,
                                                     3};  // For each axis, by their number.
    if (axes.empty() || axes.size() >= part_counts.size()) return work;
    const std::size_t m = part_counts[axes.size()];
    const auto part_count = static_cast<double>(m);
    std::vector<value> whole = values_;
    std::vector<std::vector<form>> parts(coefficients_.size());
    std::vector<std::array<double, K>> centres(static_cast<std::size_t>(std::pow(m, axes.size())));
    for (std::size_t index = 0; index < centres.size(); ++index) {
      inputs part = variables;
      for (std::size_t rest = index; const std::size_t i : axes) {
        const auto [lower, upper] = variables[i].factor.range;
        const auto position = static_cast<double>(std::exchange(rest, rest / m) % m);
        const std::size_t axis = d + i - EDRAW_FIRST_PARAMETER;
        part[i].factor =
            form::from_axis(axis, {std::lerp(lower, upper, position / part_count),
                                   std::lerp(lower, upper, (position + 1) / part_count)});
        centres[index][axis] = (2 * position + 1) / part_count - 1;
      }
      work += update(part, false);
      for (std::size_t c = 0; c < parts.size(); ++c)
        parts[c].push_back(values_[coefficients_[c]].flatten());
    }
    values_ = std::move(whole);
    for (std::size_t c = 0; c < parts.size(); ++c) {
      value& coefficient = values_[coefficients_[c]];
      if (!is_nonlinear(coefficient)) continue;
      const form merged = merge_parts(parts[c], centres, 1 / part_count);
      if (merged.error < coefficient.factor.error) coefficient.factor = merged;
    }
    return work;
  }

  /// Evaluates the steps that depend on t, or those that do not. Returns their count.
  std::size_t update(const inputs& variables, bool depends_on_t) {
    std::size_t count = 0;
    for (std::size_t k = 0; k < steps_.size(); ++k) {
      if (((masks_[k] & coordinate_mask) != 0) != depends_on_t) continue;
      values_[k] = evaluate_step(steps_[k], variables);
      if (std::popcount(masks_[k]) < min_feature_variables_) values_[k].unresolved_fraction = 0;
      ++count;
    }
    return count;
  }

  [[nodiscard]] const value& get_result() const { return values_.back(); }

 private:
  using form = affine_form<K>;

  static bool is_nonlinear(const value& v) {
    constexpr double rounding = 1e-12;
    return v.exponent.is_zero() && v.factor.error > rounding * v.factor.get_max_abs();
  }

  // Part i covers centres[i] +- radius along each axis that is divided, on which alone it varies.
  static form merge_parts(std::span<const form> parts,
                          std::span<const std::array<double, K>> centres, double radius) {
    form merged;
    for (const form& part : parts) {
      for (std::size_t j = 0; j < K; ++j)
        merged.slopes[j] += part.slopes[j] / (radius * static_cast<double>(parts.size()));
    }
    domain residual{inf, -inf};
    domain range{inf, -inf};
    for (std::size_t i = 0; i < parts.size(); ++i) {
      double centre = parts[i].centre;
      double error = parts[i].error;
      for (std::size_t j = 0; j < K; ++j) {
        centre -= merged.slopes[j] * centres[i][j];
        error += std::abs(parts[i].slopes[j] - merged.slopes[j] * radius);
      }
      residual = {std::min(residual.lower, centre - error),
                  std::max(residual.upper, centre + error)};
      range = {std::min(range.lower, parts[i].range.lower),
               std::max(range.upper, parts[i].range.upper)};
    }
    merged.centre = residual.lower / 2 + residual.upper / 2;
    merged.error = residual.upper / 2 - residual.lower / 2 +
                   4 * form::rounding * std::max(-range.lower, range.upper);
    return merged.set_range(range.lower, range.upper);
  }

  [[nodiscard]] value evaluate_step(const instruction& step, const inputs& variables) const {
    using enum expression::operation;
    if (step.op == constant) return {form::from_constant(step.value)};
    if (step.op == variable) return variables[static_cast<std::size_t>(step.value)];
    if (step.op == select) return evaluate_select(step);
    const value& b = step.b < 0 ? absent_ : values_[step.b];
    if (!is_special(step.op)) return value::apply(step.op, values_[step.a], b);
    return value::apply_special(step.op, values_[step.a], b,
                                step.c < 0 ? absent_ : values_[step.c]);
  }

  [[nodiscard]] value evaluate_select(const instruction& step) const {
    const value& condition = values_[step.a];
    const value& b = values_[step.b];
    const value& c = values_[step.c];
    const bool is_decided = condition.factor.excludes_zero() || condition.factor.is_zero();
    const value& selected = condition.factor.is_zero() ? c : b;
    value result = is_decided ? selected : value::unite(b, c);
    result.may_be_nan = result.may_be_nan || condition.may_be_nan;
    result.add_unresolved(condition.unresolved_fraction);
    if (is_decided || !b.exponent.is_zero() || !c.exponent.is_zero()) return result;
    domain& range = result.factor.range;
    const int extremum = classify_extremum(steps_, step);
    if (extremum > 0)
      range.lower = std::max({range.lower, b.factor.range.lower, c.factor.range.lower});
    if (extremum < 0)
      range.upper = std::min({range.upper, b.factor.range.upper, c.factor.range.upper});
    return result;
  }

  int min_feature_variables_;
  std::span<const instruction> steps_;
  std::vector<unsigned> masks_;
  std::vector<value> values_;
  std::vector<int> coefficients_;  // The steps free of t that the others read.
  value absent_;
};

}  // namespace entrodraw::families
