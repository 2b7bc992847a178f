#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "expression/formula.hpp"

// Evaluation in plain doubles, with a running bound on the rounding error.

namespace entrodraw::expression {

inline constexpr double roundoff = 0x1p-53;

struct plain_value {
  double value;
  double noise;  ///< A first-order bound on its relative error.
};

/// Valid if the operands and the result are in the unscaled range of `extended_float`, and the
/// noise is small.
template <operation Op>
plain_value apply_plain(plain_value a, plain_value b) {
  using enum operation;
  if constexpr (Op == add || Op == subtract) {
    const double sum = Op == add ? a.value + b.value : a.value - b.value;
    const double error = std::abs(a.value) * a.noise + std::abs(b.value) * b.noise;
    return {sum, error / std::abs(sum) + roundoff};
  } else if constexpr (Op == multiply || Op == divide) {
    return {Op == multiply ? a.value * b.value : a.value / b.value, a.noise + b.noise + roundoff};
  } else if constexpr (Op == power) {
    const double result = apply(power, a.value, b.value);
    const double exponent_noise = b.noise == 0 ? 0 : std::abs(std::log(std::abs(result))) * b.noise;
    return {result, std::abs(b.value) * a.noise + roundoff + exponent_noise};
  } else if constexpr (Op == negate || Op == abs) {
    return {Op == negate ? -a.value : std::abs(a.value), a.noise};
  } else if constexpr (Op == square) {
    return {a.value * a.value, 2 * a.noise + roundoff};
  } else if constexpr (Op == sqrt) {
    return {std::sqrt(a.value), a.noise / 2 + roundoff};
  } else if constexpr (Op == exp) {
    return {std::exp(a.value), std::abs(a.value) * a.noise + roundoff};
  } else {
    static_assert(Op == log);
    const double result = std::log(a.value);
    return {result, a.noise / std::abs(result) + roundoff};
  }
}

/// The noise of result = f(argument), by a finite difference. `noise` is that of `argument`.
template <class Number, class Function>
double estimate_function_noise(const Function& f, Number argument, double noise, Number result) {
  using std::abs, std::log;
  constexpr double min_step = 0x1p-40;
  constexpr double max_step = 0.5;
  const double step = std::clamp(noise, min_step, max_step);
  const double change = abs(log(abs(f(argument * (1 - step)) / result))) * (noise / step);
  return std::isfinite(change) ? change + roundoff : HUGE_VAL;
}

/// The value of `f`, or nothing if a step needs an extended exponent, has a noise above
/// `max_noise`, or has no rule for its noise.
std::optional<double> try_evaluate_plain(const formula& f, const double* variables,
                                         double max_noise);

}  // namespace entrodraw::expression
