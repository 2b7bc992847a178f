#include "expression/log_terms.hpp"

#include <algorithm>
#include <cstddef>
#include <span>

#include "expression/step_builder.hpp"

namespace entrodraw::expression {
namespace {

using enum operation;
constexpr std::size_t max_terms = 256;

/// Indices of steps, each ln|term|. An empty list represents zero.
using term_list = std::vector<int>;

term_list merge_terms(term_list terms, const term_list& others) {
  for (const int term : others) {
    if (terms.size() < max_terms && std::ranges::count(terms, term) == 0) terms.push_back(term);
  }
  return terms;
}

bool has_operand(const std::vector<bool>& flags, const instruction& step) {
  return std::ranges::any_of(step.operands(), [&](int k) { return k >= 0 && flags[k]; });
}

/// Builds the terms of each step of a formula, and those of its exponential, in order.
class term_expansion : public step_builder {
 public:
  explicit term_expansion(std::span<const instruction> steps) : source_(steps) {
    for (const instruction& step : steps) {
      copies_.push_back(copy_step(step, copies_));
      has_peak_.push_back(may_have_peak(step));
      is_affine_.push_back(is_affine(step));
      is_localized_.push_back(may_be_localized(step));
      logs_.push_back(make_stable_log(step));
      terms_.push_back(expand_step(step));
      exp_terms_.push_back(expand_exp(step));
    }
  }

  [[nodiscard]] const term_list& result() const { return terms_.back(); }

 private:
  /// Polynomials have no narrow peaks, and are not expanded.
  [[nodiscard]] bool may_have_peak(const instruction& step) const {
    return step.varies && (step.op == exp || makes_peak(step) || has_operand(has_peak_, step));
  }

  /// Whether the step may be a narrow peak or dip, as a function of exp(a + b x) alone is not.
  [[nodiscard]] bool may_be_localized(const instruction& step) const {
    if (step.op == exp && !is_affine_[step.a]) return true;
    return step.varies && (makes_peak(step) || has_operand(is_localized_, step));
  }

  /// Whether the operation, other than exp, can make a narrow feature from polynomials.
  [[nodiscard]] bool makes_peak(const instruction& step) const {
    constexpr double max_smooth_degree = 32;
    if (step.op == divide) return source_[step.b].varies;
    if (step.op == power) {
      return !is_positive_constant(step.b) || source_[step.b].value > max_smooth_degree;
    }
    return is_stepwise(step.op) || is_saturating(step) || step.op == tan || step.op == gamma ||
           is_special(step.op);
  }

  /// Whether the step is nearly constant except where a nonlinear last operand is near zero.
  [[nodiscard]] bool is_saturating(const instruction& step) const {
    const operation op = step.op;
    return (op == tanh || op == erf || op == erfc || op == atan || op == bessel_k) &&
           !is_affine_[step.b < 0 ? step.a : step.b];
  }

  [[nodiscard]] bool is_affine(const instruction& step) const {
    const auto is_constant = [this](int operand) { return !source_[operand].varies; };
    if (!step.varies) return true;
    switch (step.op) {
      case operation::variable: return true;
      case negate: return is_affine_[step.a];
      case add:
      case subtract: return is_affine_[step.a] && is_affine_[step.b];
      case multiply:
        return (is_constant(step.a) || is_constant(step.b)) && is_affine_[step.a] &&
               is_affine_[step.b];
      case divide: return is_affine_[step.a] && is_constant(step.b);
      default: return false;
    }
  }

  [[nodiscard]] bool is_positive_constant(int step) const {
    return source_[step].op == operation::constant && source_[step].value > 0;
  }

  int make_log_abs(int step) { return make(log, make(abs, step)); }

  /// ln|step|, in a form that is finite where the step overflows, as cosh(u)^2 and 1 + exp(u) do.
  int make_stable_log(const instruction& step) {
    const int direct = make_log_abs(copies_.back());
    const auto use_if_large = [&](int asymptote) {
      constexpr double threshold = 600;
      return make(select, make_greater(asymptote, make_constant(threshold)), asymptote, direct);
    };
    if (!step.varies) return direct;
    switch (step.op) {
      case exp: return copies_[step.a];
      case cosh: return use_if_large(make(abs, copies_[step.a]));
      case square: return make(multiply, logs_[step.a], make_constant(2));
      case power: return make(multiply, logs_[step.a], copies_[step.b]);
      case multiply: return make(add, logs_[step.a], logs_[step.b]);
      case add:
        if (!has_peak_.back()) return direct;
        return use_if_large(
            make(select, make_greater(logs_[step.a], logs_[step.b]), logs_[step.a], logs_[step.b]));
      default: return direct;
    }
  }

  term_list combine_terms(operation op, const term_list& left, const term_list& right) {
    term_list terms;
    for (const int a : left) {
      for (const int b : right) {
        if (terms.size() < max_terms) terms.push_back(make(op, a, b));
      }
    }
    return terms;
  }

  /// 0 where `argument` is positive, and elsewhere slope * (ln|argument| + offset), which is far
  /// below the logarithm of any double and increases as `argument` approaches 0.
  int make_penalty(int argument) {
    constexpr double offset = 800;
    constexpr double slope = -1000;
    const int distance = make(add, make_log_abs(argument), make_constant(offset));
    const int penalty = make(multiply, distance, make_constant(slope));
    return make(select, make(is_positive, argument), make_constant(0), penalty);
  }

  /// The terms of "not condition".
  term_list expand_negation(int condition) {
    const instruction& test = source_[condition];
    if (test.op != is_positive && test.op != is_not_negative) return {make_constant(0)};
    return expand_function(test, make_penalty(make(negate, copies_[test.a])));
  }

  /// The terms of `operand` if it may have a peak, which any function of it then inherits.
  [[nodiscard]] term_list get_nested_terms(int operand) const {
    return operand >= 0 && is_localized_[operand] ? terms_[operand] : term_list{};
  }

  /// `terms`, and their products with the nested terms of `operand`, as in a Taylor series.
  term_list add_nested_terms(const term_list& terms, int operand) {
    return merge_terms(terms, combine_terms(add, terms, get_nested_terms(operand)));
  }

  /// For a function whose own term, `term`, may be constant or underflow away from a nested peak.
  term_list expand_function(const instruction& step, int term) {
    term_list terms{term};
    if (is_saturating(step)) {
      terms.push_back(make(negate, make(square, copies_[step.b < 0 ? step.a : step.b])));
    } else if (is_localized_special(step.op)) {
      terms.push_back(make(negate, make(square, copies_[step.a])));
    }
    return merge_terms(merge_terms(terms, get_nested_terms(step.a)), get_nested_terms(step.b));
  }

  term_list expand_step(const instruction& step) {
    if (step.op == operation::constant && step.value == 0) return {};
    if (!has_peak_.back()) return {make_log_abs(copies_.back())};
    switch (step.op) {
      case add:
      case subtract: return merge_terms(terms_[step.a], terms_[step.b]);
      case multiply: return combine_terms(add, terms_[step.a], terms_[step.b]);
      case divide:
        return add_nested_terms(combine_terms(subtract, terms_[step.a], {logs_[step.b]}), step.b);
      case negate:
      case abs:
      case is_not_zero: return terms_[step.a];
      case square: return combine_terms(multiply, terms_[step.a], {make_constant(2)});
      case sqrt: return combine_terms(multiply, terms_[step.a], {make_constant(0.5)});
      case power:
        if (is_positive_constant(step.b)) {
          return combine_terms(multiply, {copies_[step.b]}, terms_[step.a]);
        }
        return add_nested_terms(add_nested_terms({logs_.back()}, step.a), step.b);
      case exp: return add_nested_terms(exp_terms_[step.a], step.a);
      case is_positive:
      case is_not_negative: return expand_function(step, make_penalty(copies_[step.a]));
      case select: return expand_select(step, terms_);
      default: return expand_function(step, make_log_abs(copies_.back()));
    }
  }

  term_list expand_exp(const instruction& step) {
    if (!has_peak_.back()) return {copies_.back()};
    switch (step.op) {
      case log: return terms_[step.a];
      case log1p: return merge_terms({make_constant(0)}, terms_[step.a]);
      case add: return combine_terms(add, exp_terms_[step.a], exp_terms_[step.b]);
      case subtract: return combine_terms(subtract, exp_terms_[step.a], {copies_[step.b]});
      case select: return expand_select(step, exp_terms_);
      default: return {copies_.back()};
    }
  }

  term_list expand_select(const instruction& step, const std::vector<term_list>& terms) {
    const term_list when_true = combine_terms(add, terms_[step.a], terms[step.b]);
    return merge_terms(when_true, combine_terms(add, expand_negation(step.a), terms[step.c]));
  }

  std::span<const instruction> source_;
  // Each is indexed by the step of the original formula.
  std::vector<int> copies_;
  std::vector<bool> has_peak_;
  std::vector<bool> is_affine_;
  std::vector<bool> is_localized_;
  std::vector<int> logs_;
  std::vector<term_list> terms_;
  std::vector<term_list> exp_terms_;
};

}  // namespace

std::vector<block_evaluator> expand_log_terms(const formula& f) {
  const term_expansion expansion(f.steps());
  std::vector<block_evaluator> terms;
  for (const int term : expansion.result()) {
    const std::vector<instruction> steps = expansion.extract_steps(term);
    if (steps.back().varies) terms.emplace_back(steps, f.variables().size());
  }
  return terms;
}

}  // namespace entrodraw::expression
