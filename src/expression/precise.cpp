#include "expression/precise.hpp"

#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "expression/mpfr_operations.hpp"

namespace entrodraw::expression {
namespace {

using extended_pair = std::array<extended_float, 2>;

// MPFR numbers of one precision, in one allocation.
class mpfr_array {
 public:
  mpfr_array(std::size_t count, mpfr_prec_t bits)
      : numbers_(count), limbs_(count * mpfr_custom_get_size(bits) / sizeof(mp_limb_t)) {
    for (std::size_t k = 0; k < count; ++k) {
      // NOLINTNEXTLINE(readability-redundant-parentheses): the function, not the macro.
      (mpfr_custom_init_set)(&numbers_[k], MPFR_NAN_KIND, 0, bits,
                             &limbs_[k * (limbs_.size() / count)]);
    }
  }
  mpfr_ptr operator[](int k) { return k < 0 ? nullptr : &numbers_[k]; }

 private:
  std::vector<__mpfr_struct> numbers_;
  std::vector<mp_limb_t> limbs_;
};

// A bound on the absolute error of a step, from those of its operands.
extended_float propagate_error(operation op, const extended_pair& operands,
                               const extended_pair& errors, extended_float result) {
  constexpr double max_linear_error = 1e-3;  // Beyond this, a first-order bound is unreliable.
  const auto [a, b] = operands;
  const auto [error_a, error_b] = errors;
  if (op == operation::add || op == operation::subtract) return error_a + error_b;
  if (op == operation::multiply) return abs(a) * error_b + (abs(b) + error_b) * error_a;
  if (op == operation::negate || op == operation::sin || op == operation::cos) return error_a;
  const extended_float relative =
      (error_a.is_zero() ? 0 : error_a / abs(a)) + (error_b.is_zero() ? 0 : error_b / abs(b));
  if (!(relative < max_linear_error)) return inf;
  const bool has_root_at_one = op == operation::log || op == operation::log2 ||
                               op == operation::log10 || op == operation::acos ||
                               op == operation::acosh;
  return relative * (has_root_at_one ? 1 : abs(result));
}

// Returns whether the last step is accurate to double precision.
bool try_evaluate(std::span<const instruction> steps, double x, mpfr_prec_t bits,
                  std::span<extended_float> values) {
  constexpr double tolerance = 0x1p-64;
  mpfr_array v(steps.size(), bits);
  const extended_float rounding(1, -static_cast<double>(bits));
  std::vector<extended_float> errors(steps.size());
  for (int k = 0; k < std::ssize(steps); ++k) {
    const instruction& s = steps[k];
    if (s.op == operation::variable) {
      values[k] = x;
      mpfr_set_d(v[k], x, MPFR_RNDN);
      continue;
    }
    if (s.op == operation::constant) {
      values[k] = s.value;
      if (set_constant(v[k], s.value)) errors[k] = abs(values[k]) * rounding;
      continue;
    }
    if (s.op == operation::select) {
      const int chosen = select_operand(s, values[s.a].is_nan(), values[s.a].is_zero());
      (mpfr_set)(v[k], v[chosen], MPFR_RNDN);  // NOLINT(readability-redundant-parentheses)
      values[k] = values[chosen];
      errors[k] = errors[s.a].is_finite() ? errors[chosen] : errors[s.a];
      continue;
    }
    const std::array operands{values[s.a], s.b < 0 ? extended_float() : values[s.b]};
    const std::array rounded{operands[0], operands[1], s.c < 0 ? extended_float() : values[s.c]};
    const bool is_inexact = apply_mpfr(s.op, v[k], v[s.a], v[s.b], rounded) != 0;
    values[k] = to_extended(v[k]);
    const std::array operand_errors{errors[s.a], s.b < 0 ? extended_float() : errors[s.b]};
    errors[k] = propagate_error(s.op, operands, operand_errors, values[k]);
    if (is_inexact) errors[k] += abs(values[k]) * rounding;
  }
  return errors.back().is_zero() || errors.back() < abs(values[steps.size() - 1]) * tolerance;
}

}  // namespace

std::size_t evaluate_precisely(std::span<const instruction> steps, double x,
                               std::span<extended_float> values) {
  // The precisions to try, and the relative cost of a step at each.
  constexpr std::array<std::pair<mpfr_prec_t, std::size_t>, 3> attempts{
      {{128, 1}, {640, 3}, {4096, 30}}};
  const mpfr_guard guard;
  std::size_t total_cost = 0;
  for (const auto& [bits, cost] : attempts) {
    total_cost += cost * steps.size();
    if (try_evaluate(steps, x, bits, values)) break;
  }
  return total_cost;
}

}  // namespace entrodraw::expression
