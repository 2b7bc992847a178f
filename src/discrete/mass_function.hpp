#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <entrodraw/family_density.hpp>

#include "expression/extended_float.hpp"
#include "expression/formula.hpp"

namespace entrodraw::integers {

using expression::extended_float;
using step_list = std::vector<expression::instruction>;

/// The value of each step. It allocates only for a long formula.
template <class Number>
using step_buffer = boost::container::small_vector<Number, 256>;

/// A value of f, and an estimate of the rounding error of its logarithm.
struct mass_value {
  extended_float value;
  double noise = 0;
};

/// The name of the variable in the formula `text`: the one that `settings` give, or else x or n.
std::string select_variable_name(const std::string& text, std::span<const parameter> parameters,
                                 const options& settings);

/// The operand at whose zero `step` may have a peak, a kink or a jump, or -1.
int get_feature_operand(const expression::instruction& step);

/// The last of `steps` in plain doubles. Unlike `evaluate_steps`, it allocates only for a long
/// list.
double evaluate_result(std::span<const expression::instruction> steps, const double* variables);

/// An unnormalized probability mass function of n and the parameters p. A formula is evaluated as
/// a sum of logarithms, so that factors such as m^n and gamma(n + 1) may overflow.
class mass_function {
 public:
  /// `formula` is f, and not its logarithm, unless `f` is a callable.
  mass_function(family_density f, const std::optional<expression::formula>& formula,
                std::size_t parameter_count);

  [[nodiscard]] bool is_formula() const { return !steps_.empty(); }

  /// Guides are functions whose local maxima include the narrow features of f: the logarithm of
  /// each of its terms, and -ln|a| for each subexpression a whose zero may be such a feature.
  [[nodiscard]] std::size_t count_guides() const { return is_formula() ? guides_.size() : 1; }
  void evaluate_guide(std::size_t index, std::span<const std::int64_t> n, const double* p,
                      std::span<double> values) const;

 private:
  friend class mass_evaluator;

  void call_function(std::span<const std::int64_t> n, const double* p, double* values) const;

  family_density callable_;
  std::size_t parameter_count_;
  step_list steps_;
  step_list log_steps_;
  std::vector<int> summands_;  ///< The steps of `log_steps_` that are added to give ln f.
  /// Indices of `log_steps_`: those that are free of n, and the others.
  std::vector<int> fixed_steps_;
  std::vector<int> varying_steps_;
  std::vector<step_list> guides_;
};

/// A mass function at fixed parameters, whose subexpressions without n are evaluated once.
class mass_evaluator {
 public:
  mass_evaluator(const mass_function& f, const double* p);

  [[nodiscard]] mass_value evaluate(std::int64_t n);
  /// A `batch` callable is called once.
  [[nodiscard]] std::vector<mass_value> evaluate(std::span<const std::int64_t> n);
  /// For a formula: a value without noise, at about 100 times the cost.
  [[nodiscard]] extended_float evaluate_precisely(std::int64_t n);

 private:
  [[nodiscard]] bool try_log_steps(std::span<const int> indices);
  [[nodiscard]] bool try_logarithm(std::int64_t n);
  [[nodiscard]] mass_value evaluate_extended() const;
  [[nodiscard]] mass_value convert_result(double value) const;

  const mass_function& f_;
  std::array<double, max_family_parameters + 1> variables_;  ///< n, and then the parameters.
  step_buffer<double> values_;
  bool has_logarithm_ = false;
};

}  // namespace entrodraw::integers
