#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "expression/formula.hpp"
#include "family/table_training.hpp"

namespace entrodraw::families {
namespace {

using expression::instruction;

/// Compiles a formula, if it needs only operations that round identically on every machine. Each
/// private method returns the index of a value in the bytecode.
class bytecode_compiler {
 public:
  explicit bytecode_compiler(const expression::formula& f)
      : steps_(f.steps()),
        constants_(evaluate_steps(f.steps(), point().data())),
        indices_(steps_.size()) {}

  std::optional<bound_bytecode> compile() && {
    constexpr std::size_t max_steps = std::size_t{4} * EDRAW_MAX_INSTRUCTIONS;  // Bounds recursion.
    if (steps_.size() >= max_steps) return {};
    const int last = get_index(static_cast<int>(steps_.size()) - 1);
    // The last instruction gives the result, so a bare parameter needs one that copies it.
    if (last < int{max_table_parameters}) code_.append(EDRAW_IF_POSITIVE, last, last, last);
    if (!is_supported_ || code_.is_too_long()) return {};
    return code_;
  }

 private:
  int get_index(int k) {
    std::optional<int>& index = indices_[k];
    if (!index) index = steps_[k].varies ? emit(steps_[k]) : code_.append_constant(constants_[k]);
    return *index;
  }

  int emit_binary(int opcode, const instruction& step) {
    const int a = get_index(step.a);
    return code_.append(opcode, a, get_index(step.b));
  }

  int emit_negation(int a) { return code_.append(EDRAW_MUL, a, code_.append_constant(-1)); }

  int emit_power(int a, double exponent) {
    constexpr double max_exponent = 8;
    const double count = std::abs(exponent);
    if (!(count >= 1 && count <= max_exponent && count == std::floor(count))) return reject();
    int product = a;
    for (int k = 1; k < count; ++k) product = code_.append(EDRAW_MUL, product, a);
    return exponent > 0 ? product : code_.append(EDRAW_DIV, code_.append_constant(1), product);
  }

  int emit_select(const instruction& step) {
    using enum expression::operation;
    const instruction& test = steps_[step.a];
    if (test.op != is_positive && test.op != is_not_negative) return reject();
    const std::array operands{get_index(test.a), get_index(step.b), get_index(step.c)};
    const auto [a, if_true, if_false] = operands;
    if (test.op == is_positive) return code_.append(EDRAW_IF_POSITIVE, a, if_true, if_false);
    return code_.append(EDRAW_IF_POSITIVE, emit_negation(a), if_false, if_true);
  }

  int emit(const instruction& step) {
    using enum expression::operation;
    switch (step.op) {
      case variable: return static_cast<int>(step.value);
      case add: return emit_binary(EDRAW_ADD, step);
      case subtract: return emit_binary(EDRAW_SUB, step);
      case multiply: return emit_binary(EDRAW_MUL, step);
      case divide: return emit_binary(EDRAW_DIV, step);
      case select: return emit_select(step);
      default: break;
    }
    const int a = get_index(step.a);
    switch (step.op) {
      case negate: return emit_negation(a);
      case square: return emit_power(a, 2);
      case power: return steps_[step.b].varies ? reject() : emit_power(a, constants_[step.b]);
      case sqrt: return code_.append(EDRAW_SQRT, a);
      case abs: return code_.append(EDRAW_IF_POSITIVE, a, a, emit_negation(a));
      default: return reject();
    }
  }

  int reject() {
    is_supported_ = false;
    return 0;
  }

  std::span<const instruction> steps_;
  std::vector<double> constants_;
  std::vector<std::optional<int>> indices_;
  bound_bytecode code_;
  bool is_supported_ = true;
};

}  // namespace

std::optional<bound_bytecode> compile_limit(const expression::formula& f) {
  return bytecode_compiler(f).compile();
}

}  // namespace entrodraw::families
