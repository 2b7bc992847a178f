#include "family/envelope/formula_bounder.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "expression/box_bounds.hpp"
#include "family/envelope/form_evaluator.hpp"

namespace entrodraw::families {
namespace {

template <std::size_t K>
class formula_bounder final : public weight_bounder {
  using form = affine_form<K>;

 public:
  formula_bounder(const decomposition& parts, std::size_t parameter_count,
                  int min_feature_variables)
      : parts_(parts), d_(parts.variable_count), n_(parameter_count) {
    for (const component_steps& part : parts.components) {
      weights_.emplace_back(part.weight, min_feature_variables);
      conditions_.emplace_back(part.condition);
      origins_.emplace_back(part.origin);
    }
  }

  void set_cell(const cell_box& cell) override {
    for (std::size_t j = 0; j < n_; ++j) {
      inputs_[EDRAW_FIRST_PARAMETER + j] = {form::from_axis(d_ + j, cell[j])};
      intervals_[EDRAW_FIRST_PARAMETER + j] = {cell[j].lower, cell[j].upper};
    }
    is_prepared_.reset();
  }

  log_bound bound(const bin_box& bin) override {
    prepare_component(bin.component);
    const scaled_form<K>& origin = origins_[bin.component].get_result();
    if (origin.may_be_nan || !(origin.factor.get_max_abs() < inf)) return {};
    ++evaluation_count_;
    const form log_jacobian = set_coordinates(bin);
    work_ += conditions_[bin.component].update(inputs_, true) + overhead_work;
    const scaled_form<K>& condition = conditions_[bin.component].get_result();
    if (condition.factor.is_zero()) return {.range = {-inf, -inf}};
    work_ += weights_[bin.component].update(inputs_, true);
    const scaled_form<K>& weight = weights_[bin.component].get_result();
    const domain factor = weight.factor.range;
    log_bound result;
    result.is_conditional = condition.may_be_nan || !condition.factor.excludes_zero();
    result.unresolved_fraction = weight.unresolved_fraction;
    if (factor.lower < 0)
      result.log_negative = std::log(-factor.lower) + (weight.exponent + log_jacobian).range.upper;
    if (factor.upper <= 0) {
      result.range.upper = -inf;
      result.is_negative = factor.upper < 0 && !result.is_conditional;
      return result;
    }
    result.may_vanish = weight.may_be_nan || factor.lower <= 0;
    const double max_log = std::log(factor.upper);
    const form log_factor = factor.lower > 0
                                ? log(weight.factor)
                                : form::from_range(max_log < inf ? max_log : -inf, max_log);
    const form sum = weight.exponent + log_factor + log_jacobian;
    result.centre = sum.centre;
    std::copy_n(sum.slopes.begin(), d_, result.bin_slopes.begin());
    std::copy_n(sum.slopes.begin() + d_, n_, result.cell_slopes.begin());
    result.error = sum.error;
    result.range = sum.range;
    if (sum.error > max_linear_error) bound_by_intervals(bin, log_jacobian.range, result);
    return result;
  }

  [[nodiscard]] bool is_rigorous() const override { return true; }

 private:
  static constexpr std::size_t overhead_work = 10;
  static constexpr double max_linear_error = 2;

  void prepare_component(std::size_t c) {
    if (is_prepared_[c]) return;
    is_prepared_[c] = true;
    work_ += weights_[c].set_parameters(inputs_, d_) + conditions_[c].set_parameters(inputs_, d_) +
             origins_[c].update(inputs_, false);
  }

  // Returns ln(dt/du).
  form set_coordinates(const bin_box& bin) {
    form log_jacobian;
    for (std::size_t k = 0; k < d_; ++k) {
      const auto [start, end] = bin.ranges[k];
      intervals_[k] = {start, end};
      if (!is_logarithmic(start, end)) {
        inputs_[k] = {form::from_axis(k, {start, end})};
        if (start < end) log_jacobian = log_jacobian + form::from_constant(std::log(end - start));
        continue;
      }
      // |t| decreases along a negative bin.
      const double sign = start > 0 ? 1 : -1;
      const domain logarithms{sign * std::log(sign * start), sign * std::log(sign * end)};
      const form coordinate = form::from_axis(k, logarithms);
      inputs_[k] = {form::from_constant(sign), start > 0 ? coordinate : -coordinate};
      log_jacobian = log_jacobian + inputs_[k].exponent +
                     form::from_constant(std::log(coordinate.get_width()));
    }
    return log_jacobian;
  }

  // On a wide box an affine form overflows, and plain intervals do not.
  void bound_by_intervals(const bin_box& bin, domain log_jacobian, log_bound& result) {
    const std::vector<instruction>& steps = parts_.components[bin.component].weight;
    work_ += steps.size();
    const auto [lower, upper] = expression::bound_formula(steps, intervals_);
    const double max = upper.is_positive() ? log(upper) + log_jacobian.upper : -inf;
    if (max < result.range.upper && !upper.is_nan()) result.range.upper = max;
    result.range.lower = std::min(result.range.lower, result.range.upper);
  }

  const decomposition& parts_;
  std::size_t d_;
  std::size_t n_;
  std::vector<form_evaluator<K>> weights_;
  std::vector<form_evaluator<K>> conditions_;
  std::vector<form_evaluator<K>> origins_;
  std::bitset<max_component_count> is_prepared_;  // For the current cell.
  typename form_evaluator<K>::inputs inputs_;
  std::array<expression::interval, EDRAW_INPUT_COUNT> intervals_;
};

}  // namespace

std::unique_ptr<weight_bounder> make_formula_bounder(const decomposition& parts,
                                                     std::size_t parameter_count,
                                                     int min_feature_variables) {
  constexpr std::size_t few_axes = 4;
  if (parts.variable_count + parameter_count <= few_axes) {
    return std::make_unique<formula_bounder<few_axes>>(parts, parameter_count,
                                                       min_feature_variables);
  }
  return std::make_unique<formula_bounder<EDRAW_INPUT_COUNT>>(parts, parameter_count,
                                                              min_feature_variables);
}

}  // namespace entrodraw::families
