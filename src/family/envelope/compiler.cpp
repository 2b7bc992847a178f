#include "family/envelope/compiler.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "expression/step_builder.hpp"

namespace entrodraw::families {
namespace {

using expression::operation;

static_assert(static_cast<int>(operation::variable) == EDRAW_OP_CALL &&
              static_cast<int>(operation::negate) == EDRAW_OP_NEGATE &&
              static_cast<int>(operation::lgamma) == EDRAW_OP_LGAMMA);

/// Rewrites a formula so that its exponentials combine with the log scale before they are taken.
class exponent_extractor : expression::step_builder {
  using enum operation;

 public:
  /// `integer_mask` has the bits of the variables that are integers.
  explicit exponent_extractor(unsigned integer_mask) : integer_mask_(integer_mask) {}

  step_list rewrite(const step_list& steps) {
    for (const instruction& step : steps) {
      const bool is_power = step.op == power && get_step(plain_[step.b]).op == constant;
      const double count = is_power ? get_step(plain_[step.b]).value : 0;
      const bool is_expanded = step.varies && is_small_integer(count);
      plain_.push_back(is_expanded ? raise(plain_[step.a], count) : copy_step(step, plain_));
      scaled_.push_back(step.varies ? split(step, is_expanded ? count : 0)
                                    : scaled{plain_.back(), zero_});
    }
    const auto [factor, exponent] = scaled_.back();
    return extract_steps(times(factor, make(exp, minus(exponent, make_variable(EDRAW_LOG_SCALE)))));
  }

 private:
  struct scaled {
    int factor;
    int exponent;
  };

  static bool is_small_integer(double p) {
    constexpr double max_count = 16;
    return p != 0 && std::abs(p) <= max_count && p == std::floor(p);
  }

  // Such a power cannot overflow.
  bool is_root(int p) { return get_step(p).op == constant && std::abs(get_step(p).value) < 1; }

  int plus(int a, int b) { return a == zero_ || b == zero_ ? a + b - zero_ : make(add, a, b); }
  int minus(int a, int b) {
    return a == zero_ && b != zero_ ? make(negate, b) : make(subtract, a, b);
  }
  int times(int a, int b) { return a == one_ || b == one_ ? a + b - one_ : make(multiply, a, b); }
  int scale_exponent(int exponent, int factor) {
    return exponent == zero_ ? zero_ : times(exponent, factor);
  }
  int choose(int condition, int a, int b) { return a == b ? a : make(select, condition, a, b); }

  int raise(int base, double count) {
    if (base == one_ || count == 1) return base;
    if (count < 0) return make(divide, one_, raise(base, -count));
    const int squared = make(square, raise(base, std::floor(count / 2)));
    return std::fmod(count, 2) == 0 ? squared : make(multiply, squared, base);
  }

  // The greater exponent is kept, so that the exponential of their difference is at most 1.
  scaled combine_terms(operation op, scaled a, scaled b) {
    if (a.exponent == b.exponent) return {make(op, a.factor, b.factor), a.exponent};
    const int delta = minus(a.exponent, b.exponent);
    const int is_a = make(is_positive, delta);
    const int ratio = make(exp, make(negate, make(abs, delta)));
    return {make(op, times(a.factor, choose(is_a, one_, ratio)),
                 times(b.factor, choose(is_a, ratio, one_))),
            choose(is_a, a.exponent, b.exponent)};
  }

  // A base may be zero or negative only if the power may be an integer.
  scaled split_power(scaled base, int p) {
    const step_list steps = extract_steps(p);
    const double value = steps.back().varies ? 0.5 : evaluate_steps(steps, nullptr).back();
    const bool may_be_integer =
        value == std::floor(value) || (get_dependencies(steps).back() & integer_mask_) != 0 ||
        std::ranges::any_of(steps, expression::is_stepwise, &instruction::op);
    if (base.factor == one_) return {one_, scale_exponent(base.exponent, p)};
    const int magnitude = may_be_integer ? make(abs, base.factor) : base.factor;
    const int exponent =
        times(p, plus(base.exponent, choose(magnitude, make(log, magnitude), log_zero_)));
    if (!may_be_integer) return {one_, exponent};
    const int sign = choose(make(is_not_negative, base.factor), one_, make_constant(-1));
    return {make(power, sign, p), exponent};
  }

  // Beyond 25 it is exp(-a^2) times an asymptotic series, whose first omitted term is below 1e-13.
  scaled split_erfc(int a) {
    const int is_large = make_greater(a, make_constant(25));
    const int y = make(divide, make_constant(-0.5), make(square, a));
    int series = one_;
    for (const double k : {7, 5, 3, 1})
      series = plus(one_, times(times(make_constant(k), y), series));
    const int factor = make(divide, series, times(a, make_constant(1 / std::numbers::inv_sqrtpi)));
    return {choose(is_large, factor, make(erfc, a)),
            choose(is_large, make(negate, make(square, a)), zero_)};
  }

  // `step` is exp(logarithm) to rounding where its operand a is above `limit`.
  scaled split_large(int step, int a, double limit, int logarithm) {
    const int is_large = make_greater(a, make_constant(limit));
    return {choose(is_large, one_, step), choose(is_large, logarithm, zero_)};
  }

  scaled split(const instruction& step, double count) {
    const scaled unchanged{plain_.back(), zero_};
    if (step.op == variable) return unchanged;
    const scaled a = scaled_[step.a];
    const scaled b = step.b < 0 ? scaled{one_, zero_} : scaled_[step.b];
    const auto get_decay = [&] { return times(make_constant(-2), make(abs, plain_[step.a])); };
    const auto get_half_growth = [&] {
      return plus(make(abs, plain_[step.a]), make_constant(std::log(0.5)));
    };
    switch (step.op) {
      case exp: return {one_, plain_[step.a]};
      case add:
      case subtract: return combine_terms(step.op, a, b);
      case multiply: return {times(a.factor, b.factor), plus(a.exponent, b.exponent)};
      case divide:
        return {b.factor == one_ ? a.factor : make(divide, a.factor, b.factor),
                minus(a.exponent, b.exponent)};
      case negate: return {make(negate, a.factor), a.exponent};
      case square: return {raise(a.factor, 2), scale_exponent(a.exponent, make_constant(2))};
      case sqrt: return {make(sqrt, a.factor), scale_exponent(a.exponent, make_constant(0.5))};
      case power:
        if (count != 0) return {raise(a.factor, count), scale_exponent(a.exponent, plain_[step.b])};
        return a.exponent == zero_ && is_root(plain_[step.b]) ? unchanged
                                                              : split_power(a, plain_[step.b]);
      case cosh: return {plus(one_, make(exp, get_decay())), get_half_growth()};
      case sinh:
        return {times(choose(make(is_positive, plain_[step.a]), make_constant(-1), one_),
                      make(expm1, get_decay())),
                get_half_growth()};
      case select: {
        const scaled c = scaled_[step.c];
        const auto get_exponent = [&](scaled s) {
          return s.factor == zero_ ? log_zero_ : s.exponent;
        };
        if (b.exponent == zero_ && c.exponent == zero_)
          return {choose(plain_[step.a], b.factor, c.factor), zero_};
        return {choose(plain_[step.a], b.factor, c.factor),
                choose(plain_[step.a], get_exponent(b), get_exponent(c))};
      }
      case erfc: return split_erfc(plain_[step.a]);
      case expm1: return split_large(plain_.back(), plain_[step.a], 40, plain_[step.a]);
      case gamma:
        return split_large(plain_.back(), plain_[step.a], 20, make(lgamma, plain_[step.a]));
      default: return unchanged;
    }
  }

  unsigned integer_mask_;
  int zero_ = make_constant(0);
  int one_ = make_constant(1);
  int log_zero_ =
      make_constant(-1e200);  // Finite, so that it can be subtracted or multiplied by 0.
  std::vector<int> plain_;
  std::vector<scaled> scaled_;
};

[[noreturn]] void throw_too_long() {
  throw limit_exceeded(
      fmt::format("the formula needs over {} intermediate values at once, or over 65000 constants; "
                  "pass a callable",
                  EDRAW_REGISTER_COUNT - EDRAW_INPUT_COUNT));
}

std::vector<std::size_t> find_last_uses(const step_list& steps) {
  std::vector<std::size_t> last_use(steps.size(), steps.size());
  for (std::size_t k = 0; k < steps.size(); ++k) {
    for (const int operand : steps[k].operands()) {
      if (operand >= 0) last_use[operand] = k;
    }
  }
  return last_use;
}

// A register is reused after the last step that reads it.
edraw_program compile_steps(const step_list& steps, compiled_components& output) {
  std::vector<std::size_t> last_use = find_last_uses(steps);
  std::vector<std::uint8_t> free_registers;
  for (std::uint8_t r = EDRAW_REGISTER_COUNT; r-- > EDRAW_INPUT_COUNT;) free_registers.push_back(r);
  const std::array<double, density_callable + 1> zeros{};
  const std::vector<double> constants = evaluate_steps(steps, zeros.data());
  const auto first = static_cast<std::uint32_t>(output.instructions.size());
  std::vector<std::uint16_t> locations;
  for (std::size_t k = 0; k < steps.size(); ++k) {
    const instruction& step = steps[k];
    const auto index = static_cast<std::uint16_t>(step.op == operation::variable ? step.value : 0);
    if (!step.varies) {
      const std::size_t location = EDRAW_REGISTER_COUNT + output.constants.size();
      if (location > std::numeric_limits<std::uint16_t>::max()) throw_too_long();
      locations.push_back(static_cast<std::uint16_t>(location));
      output.constants.push_back(constants[k]);
      continue;
    }
    if (step.op == operation::variable && index < EDRAW_INPUT_COUNT) {
      locations.push_back(index);
      continue;
    }
    const auto locate = [&](int operand) -> std::uint16_t {
      if (operand < 0) return EDRAW_FIRST_PARAMETER;  // It is always initialized.
      const std::uint16_t location = locations[operand];
      if (last_use[operand] == k && location >= EDRAW_INPUT_COUNT &&
          location < EDRAW_REGISTER_COUNT) {
        free_registers.push_back(static_cast<std::uint8_t>(location));
        last_use[operand] = 0;
      }
      return location;
    };
    edraw_instruction next{static_cast<std::uint8_t>(step.op), 0, locate(step.a), locate(step.b),
                           step.op == operation::variable ? index : locate(step.c)};
    if (free_registers.empty()) throw_too_long();
    next.result = free_registers.back();
    free_registers.pop_back();
    locations.push_back(next.result);
    output.instructions.push_back(next);
  }
  return {first, static_cast<std::uint32_t>(output.instructions.size()), locations.back()};
}

// f(origin + scale t).
step_list make_density_call(const component_steps& part) {
  expression::step_builder builder;
  std::vector<int> variables(density_callable);
  for (int k = 0; int& variable : variables) variable = builder.make_variable(k++);
  const int scale = builder.copy_steps(part.scale, variables);
  const int x = builder.make(operation::add, builder.copy_steps(part.origin, variables),
                             builder.make(operation::multiply, scale, variables[0]));
  step_list steps = builder.extract_steps(x);
  steps.push_back({.op = operation::variable,
                   .a = static_cast<int>(steps.size()) - 1,
                   .value = density_callable,
                   .varies = true});
  return steps;
}

}  // namespace

std::optional<std::array<double, 2>> compiled_components::get_constant_map(
    std::size_t component) const {
  const edraw_component& part = components[component];
  if (std::min(part.origin.result, part.scale.result) < EDRAW_REGISTER_COUNT) return {};
  return {{constants[part.origin.result - EDRAW_REGISTER_COUNT],
           constants[part.scale.result - EDRAW_REGISTER_COUNT]}};
}

double compiled_components::estimate_time(edraw_program edraw_component::* program) const {
  constexpr double function_time = 3;
  constexpr double callable_time = 20;
  double time = 0;
  for (const edraw_component& part : components) {
    for (std::size_t i = (part.*program).first; i < (part.*program).end; ++i) {
      const std::uint8_t opcode = instructions[i].opcode;
      const bool is_function = opcode >= EDRAW_OP_EXP || opcode == EDRAW_OP_POWER;
      time += is_function ? function_time : 1;
      if (opcode == EDRAW_OP_CALL || opcode >= EDRAW_OP_END) time += callable_time;
    }
  }
  return time / static_cast<double>(components.size());
}

compiled_components compile_components(const decomposition& parts,
                                       std::span<const parameter> parameters, bool calls_density) {
  unsigned integer_mask = 0;
  for (std::size_t j = 0; j < parameters.size(); ++j) {
    if (parameters[j].is_integer) integer_mask |= 1U << (EDRAW_FIRST_PARAMETER + j);
  }
  compiled_components output;
  for (const component_steps& part : parts.components) {
    const step_list weight = calls_density ? make_density_call(part)
                                           : exponent_extractor(integer_mask).rewrite(part.weight);
    output.components.push_back(
        {compile_steps(part.origin, output), compile_steps(part.scale, output),
         compile_steps(part.condition, output), compile_steps(weight, output)});
  }
  return output;
}

}  // namespace entrodraw::families
