#include "discrete/mass_function.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <entrodraw/error.hpp>

#include "expression/precise.hpp"
#include "expression/step_builder.hpp"
#include "family/model/definition.hpp"

namespace entrodraw::integers {
namespace {

using expression::instruction;
using expression::operation;

constexpr double unit_rounding = 0x1p-52;

/// The value of a step, from the values `v` of earlier ones and from `apply(op, a, b, c)`.
template <class Number, class Apply>
Number run_step(const instruction& step, const double* variables, const Number* v,
                const Apply& apply) {
  switch (step.op) {
    case operation::constant: return step.value;
    case operation::variable: return variables[static_cast<int>(step.value)];
    case operation::add: return v[step.a] + v[step.b];
    case operation::subtract: return v[step.a] - v[step.b];
    case operation::multiply: return v[step.a] * v[step.b];
    case operation::select: {
      const extended_float condition = v[step.a];
      return v[select_operand(step, condition.is_nan(), condition.is_zero())];
    }
    default:
      return apply(step.op, v[step.a], step.b < 0 ? Number() : v[step.b],
                   step.c < 0 ? Number() : v[step.c]);
  }
}

template <class Number, class Apply>
Number run_steps(std::span<const instruction> steps, const double* variables, const Apply& apply) {
  step_buffer<Number> values;
  for (const instruction& step : steps)
    values.push_back(run_step(step, variables, values.data(), apply));
  return values.back();
}

std::array<double, max_family_parameters + 1> join_variables(std::int64_t n, const double* p,
                                                             std::size_t count) {
  std::array<double, max_family_parameters + 1> variables{static_cast<double>(n)};
  for (std::size_t j = 0; j < count; ++j) variables[j + 1] = p[j];
  return variables;
}

/// Builds the logarithm of each step of a formula, which is NaN where a factor is negative, and
/// the logarithms of its terms.
class logarithm_builder : public expression::step_builder {
 public:
  explicit logarithm_builder(std::span<const instruction> steps)
      : source_(steps), masks_(get_dependencies(steps)) {
    for (const instruction& step : steps) {
      copies_.push_back(copy_step(step, copies_));
      logs_.push_back(make_logarithm(step));
      terms_.push_back(expand_terms(step));
      add_zero_guide(step);
    }
  }

  [[nodiscard]] step_list extract_logarithm() const { return extract_steps(logs_.back()); }

  [[nodiscard]] std::vector<step_list> extract_guides() const {
    std::vector<step_list> guides;
    for (const auto& roots : {terms_.back(), zero_guides_}) {
      for (const int root : roots) {
        step_list steps = extract_steps(root);
        if ((get_dependencies(steps).back() & 1U) != 0) guides.push_back(std::move(steps));
      }
    }
    return guides;
  }

 private:
  static constexpr std::size_t max_guides = 256;

  int make_logarithm(const instruction& step) {
    using enum operation;
    switch (step.op) {
      case multiply: return make(add, logs_[step.a], logs_[step.b]);
      case divide: return make(subtract, logs_[step.a], logs_[step.b]);
      case power: return make(multiply, copies_[step.b], logs_[step.a]);
      case sqrt: return make(multiply, make_constant(0.5), logs_[step.a]);
      case gamma: return make(lgamma, copies_[step.a]);
      case square:
        if (source_[step.a].op == add || source_[step.a].op == subtract) break;
        return make(multiply, make_constant(2), logs_[step.a]);
      default: break;
    }
    return make(log, copies_.back());
  }

  /// Sums in which no term can be a narrow peak are not expanded.
  std::vector<int> expand_terms(const instruction& step) {
    using enum operation;
    const bool is_steep = step.op == exp || step.op == gamma || step.op == power;
    may_peak_.push_back((masks_[may_peak_.size()] & 1U) != 0 &&
                        (is_steep || std::ranges::any_of(step.operands(), [&](int k) {
                           return k >= 0 && may_peak_[k];
                         })));
    std::vector<int> terms;
    if (!may_peak_.back()) return {logs_.back()};
    if (step.op == add || step.op == subtract || step.op == select) {
      terms = terms_[step.b];
      for (const int term : terms_[step.op == select ? step.c : step.a]) terms.push_back(term);
    } else if (step.op == multiply) {
      for (const int a : terms_[step.a]) {
        if (terms.size() >= max_guides) break;
        for (const int b : terms_[step.b]) terms.push_back(make(add, a, b));
      }
    } else if (step.op == divide) {
      for (const int a : terms_[step.a]) terms.push_back(make(subtract, a, logs_[step.b]));
    } else {
      return {logs_.back()};
    }
    terms.resize(std::min(terms.size(), max_guides));
    return terms;
  }

  void add_zero_guide(const instruction& step) {
    using enum operation;
    const int operand = get_feature_operand(step);
    if (operand < 0 || (masks_[operand] & 1U) == 0 || may_peak_[operand] ||
        source_[operand].op == operation::variable) {
      return;
    }
    const int guide = make(negate, make(log, make(abs, copies_[operand])));
    if (zero_guides_.size() < max_guides && std::ranges::count(zero_guides_, guide) == 0)
      zero_guides_.push_back(guide);
  }

  std::span<const instruction> source_;
  // Each is indexed by the step of the formula.
  std::vector<unsigned> masks_;
  std::vector<int> copies_;
  std::vector<int> logs_;
  std::vector<bool> may_peak_;
  std::vector<std::vector<int>> terms_;
  std::vector<int> zero_guides_;
};

std::vector<int> list_summands(const step_list& steps) {
  std::vector<bool> is_added(steps.size());
  is_added.back() = true;
  std::vector<int> summands;
  for (int k = static_cast<int>(steps.size()) - 1; k >= 0; --k) {
    const instruction& step = steps[k];
    if (!is_added[k]) continue;
    if (step.op == operation::add || step.op == operation::subtract) {
      is_added[step.a] = is_added[step.b] = true;
    } else if (step.op == operation::negate) {
      is_added[step.a] = true;
    } else {
      summands.push_back(k);
    }
  }
  return summands;
}

}  // namespace

std::string select_variable_name(const std::string& text, std::span<const parameter> parameters,
                                 const options& settings) try {
  if (settings.variable_name == "x" && std::ranges::count(parameters, "n", &parameter::name) == 0 &&
      std::ranges::count(settings.constants, "n", &constant::name) == 0) {
    (void)expression::formula(text, families::list_variables({"x"}, parameters),
                              settings.constants);
  }
  return settings.variable_name;
} catch (const invalid_argument&) {
  return "n";
}

int get_feature_operand(const instruction& step) {
  using enum operation;
  constexpr std::array operations{
      power, square, abs, is_positive, is_not_negative, is_not_zero, tanh, cosh, erf, erfc, atan};
  if (step.op == divide) return step.b;
  return std::ranges::count(operations, step.op) > 0 || is_localized_special(step.op) ? step.a : -1;
}

double evaluate_result(std::span<const instruction> steps, const double* variables) {
  return run_steps<double>(steps, variables, [](operation op, double a, double b, double c) {
    return apply(op, a, b, c);
  });
}

mass_function::mass_function(family_density f, const std::optional<expression::formula>& formula,
                             std::size_t parameter_count)
    : callable_(std::move(f)), parameter_count_(parameter_count) {
  if (!formula) return;
  steps_.assign(formula->steps().begin(), formula->steps().end());
  const logarithm_builder builder(steps_);
  log_steps_ = builder.extract_logarithm();
  summands_ = list_summands(log_steps_);
  for (int k = 0; const unsigned mask : get_dependencies(log_steps_))
    ((mask & 1U) != 0 ? varying_steps_ : fixed_steps_).push_back(k++);
  guides_ = builder.extract_guides();
}

void mass_function::call_function(std::span<const std::int64_t> n, const double* p,
                                  double* values) const {
  const step_buffer<double> x(n.begin(), n.end());
  if (callable_.batch_callable) {
    callable_.batch_callable(x.data(), x.size(), p, 0, values);
  } else {
    std::ranges::transform(x, values, [&](double value) { return callable_.function(value, p); });
  }
}

void mass_function::evaluate_guide(std::size_t index, std::span<const std::int64_t> n,
                                   const double* p, std::span<double> values) const {
  if (!is_formula()) call_function(n, p, values.data());
  for (std::size_t i = 0; double& value : values) {
    if (is_formula()) {
      value = evaluate_result(guides_[index], join_variables(n[i++], p, parameter_count_).data());
    } else if (!callable_.is_logarithm) {
      value = std::log(value);
    }
    if (std::isnan(value)) value = -inf;
  }
}

mass_evaluator::mass_evaluator(const mass_function& f, const double* p)
    : f_(f),
      variables_(join_variables(0, p, f.parameter_count_)),
      values_(f.log_steps_.size(), boost::container::default_init) {
  has_logarithm_ = f.is_formula() && try_log_steps(f.fixed_steps_);
}

// Fails if a step is out of range, or if lgamma may have lost the sign of gamma.
bool mass_evaluator::try_log_steps(std::span<const int> indices) {
  bool is_valid = true;
  const auto apply_checked = [&](operation op, double a, double b, double c) {
    const double result = apply(op, a, b, c);
    const bool may_underflow = op == operation::power || op == operation::exp;
    is_valid = is_valid && (std::isnormal(result) || (result == 0 && !may_underflow)) &&
               (op != operation::lgamma || a > 0);
    return result;
  };
  for (const int k : indices)
    values_[k] = run_step(f_.log_steps_[k], variables_.data(), values_.data(), apply_checked);
  return is_valid;
}

bool mass_evaluator::try_logarithm(std::int64_t n) {
  variables_[0] = static_cast<double>(n);
  return has_logarithm_ && try_log_steps(f_.varying_steps_) && std::isfinite(values_.back());
}

mass_value mass_evaluator::convert_result(double value) const {
  if (!f_.callable_.is_logarithm) return {value};
  return {std::isfinite(value) ? extended_float::exp(value) : std::exp(value)};
}

std::vector<mass_value> mass_evaluator::evaluate(std::span<const std::int64_t> n) {
  std::vector<mass_value> masses(n.size());
  if (f_.is_formula()) {
    std::ranges::transform(n, masses.begin(), [&](std::int64_t k) { return evaluate(k); });
  } else {
    step_buffer<double> values(n.size());
    f_.call_function(n, &variables_[1], values.data());
    std::ranges::transform(values, masses.begin(), [&](double f) { return convert_result(f); });
  }
  return masses;
}

mass_value mass_evaluator::evaluate(std::int64_t n) {
  if (!f_.is_formula())
    return convert_result(f_.callable_.function(static_cast<double>(n), &variables_[1]));
  if (!try_logarithm(n)) return evaluate_extended();
  double magnitude = 0;
  for (const int k : f_.summands_) magnitude += std::abs(values_[k]);
  return {extended_float::exp(values_.back()), unit_rounding * magnitude};
}

mass_value mass_evaluator::evaluate_extended() const {
  double magnitude = 0;
  const auto apply_measured = [&](operation op, extended_float a, extended_float b,
                                  extended_float c) {
    // At a pole, so that 1 / gamma is 0.
    const auto x = static_cast<double>(a);
    if (op == operation::gamma && x <= 0 && x == std::floor(x)) return extended_float(inf);
    const extended_float result = apply(op, a, b, c);
    if (!result.is_unscaled()) magnitude += std::abs(log(abs(result)));
    return result;
  };
  const auto value = run_steps<extended_float>(f_.steps_, variables_.data(), apply_measured);
  return {value, unit_rounding * magnitude};
}

extended_float mass_evaluator::evaluate_precisely(std::int64_t n) {
  // MPFR's exponent range is too small for gamma(n) at the largest n.
  const bool uses_logarithms = try_logarithm(n);
  step_list steps = uses_logarithms ? f_.log_steps_ : f_.steps_;
  if (uses_logarithms)
    steps.push_back({.op = operation::exp, .a = static_cast<int>(steps.size()) - 1});
  for (instruction& step : steps) {
    if (step.op == operation::variable && step.value > 0)
      step = {.value = variables_[static_cast<std::size_t>(step.value)]};
  }
  std::vector<extended_float> values(steps.size());
  expression::evaluate_precisely(steps, variables_[0], values);
  return values.back();
}

}  // namespace entrodraw::integers
