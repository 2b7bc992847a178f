#include "univariate/encoder/formula_source.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <utility>

#include <fmt/format.h>
#include <boost/math/tools/toms748_solve.hpp>
#include <entrodraw/error.hpp>

#include "expression/plain_value.hpp"
#include "expression/precise.hpp"
#include "numerics/root_finding.hpp"

namespace entrodraw::univariate {
namespace {

using expression::operation;
using expression::plain_value;
using expression::roundoff;

// Above this, cancellation has left no correct digit, which infinite noise denotes.
constexpr double max_noise = 0.25;
// Below this, a first-order bound on an absolute error is reliable.
constexpr double max_linear_noise = 1e-6;
// Noise is clamped to this range where underflow would mean "exact", or overflow "no digits".
constexpr double min_positive_noise = 1e-300;
constexpr double max_finite_noise = 1e300;

// `noise` is a relative error, or an absolute error if `value` is zero.
struct noisy_value {
  extended_float value;
  double noise;

  [[nodiscard]] bool is_inexact_zero() const { return noise != 0 && value.is_zero(); }
  [[nodiscard]] extended_float error() const {
    return value.is_zero() ? noise : abs(value) * noise;
  }
};

double to_absolute_noise(extended_float error) {
  return error.is_zero() ? 0 : std::max(static_cast<double>(error), min_positive_noise);
}

// A sum that has no correct digit becomes an inexact zero. Its absolute error is often negligible
// in a later step, as in exp(m - sqrt(x^2 + m^2)) at a tiny x, which then needs no higher
// precision.
inline noisy_value add_noise_to_sum(noisy_value a, noisy_value b, extended_float sum) {
  constexpr double max_cancellation = 4;
  if (a.noise == inf || b.noise == inf) return {sum, inf};
  if (!sum.is_finite()) return {sum, 0};
  const extended_float error = a.error() + b.error();
  if (sum.is_zero()) return {sum, to_absolute_noise(error)};
  const double noise = ratio(error, abs(sum)) + roundoff;
  if (noise < max_noise) return {sum, noise};
  if (a.is_inexact_zero() || b.is_inexact_zero()) return {sum, inf};
  if (!(abs(a.value) > abs(sum) * max_cancellation)) return {sum, noise};
  if (std::max(a.noise, b.noise) > max_linear_noise) return {sum, inf};
  return {0, to_absolute_noise(error + abs(sum))};
}

inline double get_product_noise(noisy_value a, noisy_value b) {
  if (!a.value.is_zero() && !b.value.is_zero()) return a.noise + b.noise + roundoff;
  if (!a.value.is_zero()) std::swap(a, b);
  return a.noise == 0 ? 0 : to_absolute_noise(a.noise * (abs(b.value) + b.error()));
}

// The relative error of exp(a) is the absolute error of a.
double get_exp_noise(extended_float a, double noise) {
  if (noise == inf || noise == 0) return noise;
  return std::min(std::abs(static_cast<double>(a)) * noise, max_finite_noise);
}

// For any other function, by a finite difference in its argument.
[[gnu::noinline]] double get_function_noise(operation op, noisy_value a, noisy_value b,
                                            noisy_value c, extended_float result) {
  constexpr double tanh_saturation = 200;  // Beyond these, the function is 1 to over 170 digits.
  constexpr double erf_saturation = 20;
  constexpr double max_precise_angle = 1e9;
  constexpr double max_trigonometric_noise = 30;
  const bool is_bessel = op >= operation::bessel_i && op <= operation::bessel_k;
  const extended_float argument = is_bessel ? b.value : a.value;
  const double noise = std::max({a.noise, b.noise, c.noise});
  if (noise == inf) return inf;
  const bool is_saturated = (op == operation::tanh && abs(argument) > tanh_saturation) ||
                            (op == operation::erf && abs(argument) > erf_saturation);
  if (expression::is_stepwise(op) || is_saturated) return 0;
  if (noise == 0 || !result.is_finite() || argument.is_zero()) return roundoff;
  if (op == operation::sin || op == operation::cos) {
    const double error = ratio(std::min<extended_float>(abs(argument) * noise, 2), abs(result));
    if (error > max_noise && abs(argument) < max_precise_angle) return inf;
    return std::min(error, max_trigonometric_noise) + roundoff;
  }
  const auto f = [&](extended_float x) {
    return is_bessel ? apply(op, a.value, x) : apply(op, x, b.value, c.value);
  };
  return expression::estimate_function_noise(f, argument, noise, result);
}

// For an operand `a` that is an inexact zero.
[[gnu::noinline]] double propagate_zero_noise(operation op, noisy_value a, noisy_value b) {
  if (op == operation::negate || op == operation::abs) return a.noise;
  if (op == operation::square) return to_absolute_noise(a.error() * a.error());
  if (op == operation::exp && a.noise < max_linear_noise) return a.noise + roundoff;
  const bool is_scaling =
      op == operation::divide && !b.value.is_zero() && b.noise < max_linear_noise;
  return is_scaling ? to_absolute_noise(a.error() / abs(b.value)) : inf;
}

// A first-order bound on the error of ln|result|, for an operation other than a sum.
inline double propagate_noise(operation op, noisy_value a, noisy_value b, noisy_value c,
                              extended_float result) {
  using enum expression::operation;
  if (op == multiply) return get_product_noise(a, b);
  if (a.is_inexact_zero()) return propagate_zero_noise(op, a, b);
  if (b.is_inexact_zero()) return inf;
  if (result.is_zero() && a.noise < inf && op != log && op != cos) return 0;
  switch (op) {
    case divide: return a.noise + b.noise + roundoff;
    case negate:
    case abs: return a.noise;
    case square: return 2 * a.noise + roundoff;
    case sqrt: return a.noise / 2 + roundoff;
    case exp:
    case cosh: return get_exp_noise(a.value, a.noise) + roundoff;
    case expm1: return a.noise + (a.value > 0 ? get_exp_noise(a.value, a.noise) : 0) + roundoff;
    case sinh: return a.noise + get_exp_noise(a.value, a.noise) + roundoff;
    case power: {
      const double base_noise = get_exp_noise(b.value, a.noise) + roundoff;
      if (b.noise == 0 || result.is_zero()) return base_noise;
      return base_noise + get_exp_noise(apply(log, apply(abs, result, {}), {}), b.noise);
    }
    default: return get_function_noise(op, a, b, c, result);
  }
}

}  // namespace

formula_source::formula_source(const expression::formula& f)
    : pruner_(f),
      values_(f.steps().size()),
      noise_(f.steps().size()),
      precise_values_(f.steps().size()),
      analyzer_(f.steps().size() >= expression::min_long_formula_steps) {}

void formula_source::load_formula(const expression::pruned_formula& f) {
  if (std::exchange(loaded_, &f) == &f) return;
  steps_ = f.steps;
  point_count_ = expression::max_sample_points;
  for (int k = 0; k < std::ssize(steps_); ++k) {
    if (!steps_[k].varies) evaluate_step(k, {});
  }
}

void formula_source::evaluate(std::span<sample> samples, bool is_precise) {
  if (samples.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax_element(samples, {}, &sample::x);
  load_formula(pruner_.prune_terms({lowest->x, highest->x}));
  for (std::size_t first = 0; first < samples.size(); first += expression::max_sample_points) {
    const std::size_t count = std::min(expression::max_sample_points, samples.size() - first);
    evaluate_prefix(static_cast<int>(steps_.size()) - 1, samples.subspan(first, count), is_precise);
  }
}

// Evaluates steps 0 to `last_step`, and stores the value of that step in `samples`.
void formula_source::evaluate_prefix(int last_step, std::span<sample> samples, bool is_precise) {
  constexpr double max_precise_noise = 16 * roundoff;
  constexpr double max_log_value = 1e8;  // Beyond this, MPFR's exponents would overflow.
  assert(!samples.empty() && samples.size() <= expression::max_sample_points);
  add_evaluations(samples.size(), samples[samples.size() / 2].x);
  add_work(samples.size() * (last_step + 1), samples.front().x);
  point_count_ = samples.size();
  for (int k = 0; k <= last_step; ++k) {
    if (!steps_[k].varies) continue;
    evaluate_step(k, samples);
    if (expansion_) apply_expansion(k);
  }
  for (std::size_t i = 0; i < point_count_; ++i) {
    const extended_float& value = values_[last_step][i];
    sample& point = samples[i];
    point.noise = noise_[last_step][i];
    const bool has_no_digits = !(point.noise < inf) || (point.noise != 0 && value.is_zero());
    const bool needs_digits = is_precise && point.noise > max_precise_noise &&
                              (value.is_unscaled() || std::abs(log(abs(value))) < max_log_value);
    if (value.is_nan() ? !has_overflow(last_step, i) : has_no_digits || needs_digits) {
      // A long formula is pruned, which renumbers its steps.
      if (!expansion_ && values_.size() < expression::min_long_formula_steps &&
          last_step + 1 == std::ssize(steps_)) {
        expansion_.emplace(steps_, values_, noise_, range_);
        evaluate_prefix(last_step, samples, is_precise);
        return;
      }
      recompute_precisely(last_step, i, point.x);
      point.noise = 0;
    }
    point.f = value;
    if (!value.is_finite() && (!value.is_nan() || has_overflow(last_step, i))) point.f = inf;
    if (!point.f.is_finite()) point.noise = 0;
  }
}

// A compile-time `Op` avoids two switches. `operation::constant` selects it at run time instead.
template <operation Op>
[[gnu::flatten, gnu::noinline]] void formula_source::evaluate_point(int k, std::size_t i) {
  const expression::instruction& step = steps_[k];
  const operation op = Op == operation::constant ? step.op : Op;
  const auto get_operand = [&](int j) {
    return j < 0 ? noisy_value{} : noisy_value{values_[j][i], noise_[j][i]};
  };
  const noisy_value a = get_operand(step.a);
  const noisy_value b = get_operand(step.b);
  const noisy_value c = Op == operation::constant ? get_operand(step.c) : noisy_value{};
  const extended_float value = apply(op, a.value, b.value, c.value);
  const noisy_value result = op == operation::add || op == operation::subtract
                                 ? add_noise_to_sum(a, b, value)
                                 : noisy_value{value, propagate_noise(op, a, b, c, value)};
  values_[k][i] = result.value;
  noise_[k][i] = result.noise;
}

// A fast path for `evaluate_point` at every point.
template <operation Op>
void formula_source::evaluate_operation(int k) {
  constexpr bool is_binary = Op < operation::negate;
  const int a_index = steps_[k].a;
  const int b_index = is_binary ? steps_[k].b : a_index;
  const auto& a = values_[a_index];
  const auto& b = values_[b_index];
  const auto& a_noise = noise_[a_index];
  const auto& b_noise = noise_[b_index];
  auto& values = values_[k];
  auto& noise = noise_[k];
  const auto is_plain = [](const extended_float& v) { return v.is_unscaled() && !v.is_zero(); };
  for (std::size_t i = 0, count = point_count_; i < count; ++i) {
    if (is_plain(a[i]) && is_plain(b[i])) [[likely]] {
      const plain_value result = expression::apply_plain<Op>(
          {static_cast<double>(a[i]), a_noise[i]}, {static_cast<double>(b[i]), b_noise[i]});
      if (extended_float::is_in_unscaled_range(result.value) && result.noise < max_noise)
          [[likely]] {
        values[i] = result.value;
        noise[i] = result.noise;
        continue;
      }
    }
    evaluate_point<Op>(k, i);
  }
}

void formula_source::evaluate_step(int k, std::span<const sample> samples) {
  using enum expression::operation;
  const expression::instruction& step = steps_[k];
  switch (step.op) {
    case constant:
      values_[k].fill(step.value);
      noise_[k].fill(0);
      break;
    case variable:
      std::ranges::transform(samples, values_[k].begin(), &sample::x);
      noise_[k].fill(0);
      break;
    case select:
      for (std::size_t i = 0; i < point_count_; ++i) {
        const extended_float condition = values_[step.a][i];
        const int operand = select_operand(step, condition.is_nan(), condition.is_zero());
        values_[k][i] = values_[operand][i];
        const double noise = noise_[step.a][i];
        noise_[k][i] =
            noise == inf || (noise != 0 && condition.is_zero()) ? inf : noise_[operand][i];
      }
      break;
    case add: evaluate_operation<add>(k); break;
    case subtract: evaluate_operation<subtract>(k); break;
    case multiply: evaluate_operation<multiply>(k); break;
    case divide: evaluate_operation<divide>(k); break;
    case square: evaluate_operation<square>(k); break;
    case negate: evaluate_operation<negate>(k); break;
    case power: evaluate_operation<power>(k); break;
    case sqrt: evaluate_operation<sqrt>(k); break;
    case exp: evaluate_operation<exp>(k); break;
    case abs: evaluate_operation<abs>(k); break;
    case log: evaluate_operation<log>(k); break;
    default:
      for (std::size_t i = 0; i < point_count_; ++i) evaluate_point<constant>(k, i);
  }
}

// Replaces the values of step k that lost digits in it with those of its series.
void formula_source::apply_expansion(int k) {
  constexpr double min_noise = 64 * roundoff;
  constexpr double error_safety = 4;
  const expression::instruction& step = steps_[k];
  const bool is_sum = step.op == operation::add || step.op == operation::subtract;
  if (!is_sum && step.op != operation::log && step.op != operation::sin &&
      step.op != operation::cos)
    return;
  for (std::size_t i = 0; i < point_count_; ++i) {
    const double noise =
        noisy_value{values_[k][i], noise_[k][i]}.is_inexact_zero() ? inf : noise_[k][i];
    if (!(noise > min_noise)) continue;
    const auto estimate = expansion_->evaluate_step(k, i);
    if (!estimate || !(estimate->relative_error < noise)) continue;
    if (is_sum) {
      // Truncation is only estimated, so the series must agree with the sum.
      const noisy_value a{values_[step.a][i], noise_[step.a][i]};
      const noisy_value b{values_[step.b][i], noise_[step.b][i]};
      const extended_float error = a.error() + b.error() + abs(a.value) * roundoff;
      if (abs(estimate->value - apply(step.op, a.value, b.value)) > error * error_safety) continue;
    }
    values_[k][i] = estimate->value;
    noise_[k][i] = estimate->relative_error;
  }
}

void formula_source::recompute_precisely(int last_step, std::size_t point_index, double x) {
  constexpr std::size_t work_per_precise_step = 100;
  const auto steps = steps_.first(last_step + 1);
  add_work(work_per_precise_step * expression::evaluate_precisely(steps, x, precise_values_), x);
  for (int k = 0; k <= last_step; ++k) {
    if (steps_[k].varies || k == last_step) values_[k][point_index] = precise_values_[k];
  }
}

void formula_source::add_work(std::size_t work, double x) {
  constexpr std::size_t max_work = 200'000'000;  // In steps; a few seconds.
  work_ += work;
  if (work_ <= max_work) return;
  throw limit_exceeded(fmt::format(
      "f is unresolved near x = {:.6g} at the limit of {} operations: the formula is long and has "
      "fine structure, or its terms cancel; narrow the domain, or simplify the formula",
      x, max_work));
}

// Whether a step overflowed `extended_float`, or the double in which a function takes its argument.
bool formula_source::has_overflow(int last_step, std::size_t point_index) const {
  for (int k = 0; k < last_step; ++k) {
    const extended_float value = values_[k][point_index];
    if (!steps_[k].varies || !std::isinf(static_cast<double>(value))) continue;
    if (!value.is_finite() || steps_[k].op != operation::exp) return true;
  }
  return false;
}

expression::interval_analysis formula_source::analyze(std::span<const double> s) {
  assert(s.size() == point_count_);
  expression::interval_analysis result =
      analyzer_.analyze(steps_, values_, s, expansion_ ? &*expansion_ : nullptr);
  if (auto& crossing = result.candidate_crossing)
    crossing->step = loaded_->original_indices[crossing->step];
  return result;
}

breakpoint formula_source::locate_crossing(const expression::crossing& bracket) {
  constexpr double relative_tolerance = 0x1p-50;
  constexpr double max_extrapolation = 100;
  constexpr double min_residual = 1e-300;
  load_formula(pruner_.extract_step(bracket.step));
  const std::vector<int>& indices = loaded_->original_indices;
  const auto step =
      static_cast<int>(std::ranges::lower_bound(indices, bracket.step) - indices.begin());
  const auto get_residual = [&](double x) {
    sample point{x};
    evaluate_prefix(step, {&point, 1}, bracket.level != 0);
    // asinh preserves the sign and the root, and compresses a range of hundreds of decades.
    const extended_float residual = apply(operation::asinh, point.f - bracket.level, {});
    const auto value = static_cast<double>(residual);
    if (std::abs(value) < min_residual && !residual.is_zero())  // An underflow is not a root.
      return residual.is_negative() ? -min_residual : min_residual;
    return std::isfinite(value) ? value : 0;
  };
  const double f_left = get_residual(bracket.left);
  const double f_right = get_residual(bracket.right);
  if (!(f_left < 0 && f_right > 0) && !(f_left > 0 && f_right < 0))
    return {std::abs(f_left) < std::abs(f_right) ? bracket.left : bracket.right};
  const auto is_close = [](double a, double b) {
    return b - a <= relative_tolerance * std::abs(a);
  };
  std::uintmax_t max_iterations = 100;
  auto [left, right] = boost::math::tools::toms748_solve(get_residual, bracket.left, bracket.right,
                                                         f_left, f_right, is_close, max_iterations);
  // That can fail if the root is many decades nearer to 0 than an end of the bracket.
  while (!is_close(left, right)) {
    const double middle = numerics::find_median_double(left, right);
    if (middle == left || middle == right) return {left};
    ((get_residual(middle) < 0) == (f_left < 0) ? left : right) = middle;
  }
  if (left == right) return {left};

  // The step is linear across so few doubles, but its slope needs precise values.
  std::array ends{sample{left}, sample{right}};
  evaluate_prefix(step, ends, true);
  const double fraction = ratio(bracket.level - ends[0].f, ends[1].f - ends[0].f);
  const double offset = std::abs(fraction) < max_extrapolation ? fraction * (right - left) : 0;
  const double nearest = left + offset;
  return {nearest, (left - nearest) + offset};
}

}  // namespace entrodraw::univariate
