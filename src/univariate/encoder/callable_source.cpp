#include "univariate/encoder/callable_source.hpp"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <iterator>
#include <stdexcept>

#include <entrodraw/error.hpp>

#include "support/floating_point.hpp"

namespace entrodraw::univariate {
namespace {

constexpr int range_errors = FE_OVERFLOW | FE_UNDERFLOW;

}  // namespace

void callable_source::evaluate(std::span<sample> samples, bool /*is_precise*/) {
  constexpr double min_value = 0x1p-1050;  // A smaller subnormal has too few digits to be used.
  x_.resize(samples.size());
  std::ranges::transform(samples, x_.begin(), &sample::x);
  // Exceptions are slow, so f is not called where it is known to throw.
  if (!exceptions_.empty())
    std::erase_if(x_, [&](double x) { return find_exception({x, x}) != nullptr; });
  values_.resize(x_.size());
  call_function(x_, values_);
  mark_range_errors();
  const auto to_density = [is_logarithm = is_logarithm_](double value) -> extended_float {
    if (is_logarithm) return extended_float::exp(value);
    return value < min_value && (value > 0 || value == -inf) ? inf : value;
  };
  if (x_.size() == samples.size()) {
    for (auto value = values_.begin(); sample & point : samples) point.f = to_density(*value++);
    return;
  }
  for (std::size_t i = 0; sample & point : samples)
    point.f = i < x_.size() && x_[i] == point.x ? to_density(values_[i++]) : inf;
}

// Returns false if `action`, which calls f at `x`, throws an exception that counts as overflow.
template <class Action>
bool callable_source::try_call(std::span<const double> x, const Action& action) {
  try {
    action();
    return true;
  } catch (const cancelled&) {
    throw;
  } catch (const std::runtime_error&) {
    constexpr double min_overflow_x = 100;
    const auto may_overflow = [&](double value) {
      return std::abs(value) >= min_overflow_x &&
             std::isinf(value < 0 ? range_.lower : range_.upper);
    };
    if (std::ranges::none_of(x, may_overflow)) throw;
    if (x.size() == 1) exceptions_[x.front()] = std::current_exception();
    return false;
  }
}

void callable_source::call_function(std::span<const double> x, std::span<double> values) {
  if (x.empty()) return;
  add_evaluations(x.size(), x[x.size() / 2]);
  const auto call_batch = [&] { batch_function_(x.data(), x.size(), values.data()); };
  if (batch_function_ && try_call(x, call_batch)) return;
  for (std::size_t i = 0; i < x.size(); ++i) {
    values[i] = inf;
    if (function_) {
      try_call(x.subspan(i, 1), [&] { values[i] = function_(x[i]); });
    } else if (x.size() > 1) {
      call_function(x.subspan(i, 1), values.subspan(i, 1));  // Finds the points that threw.
    }
  }
}

double callable_source::evaluate_point(double x) {
  double value = 0;
  call_function({&x, 1}, {&value, 1});
  return value;
}

// Distinguishes the NaN of x^3 * exp(-x) at 1e300, which becomes inf, from that of sqrt(-1).
// Consecutive NaNs are tested individually only if the first and the last differ.
void callable_source::mark_range_errors() {
  const auto has_range_error = [&](std::size_t i) {
    std::feclearexcept(range_errors);
    evaluate_point(x_[i]);
    return std::fetestexcept(range_errors) != 0;
  };
  const auto find_nan = [&](std::size_t start) -> std::size_t {
    const auto is_nan = [](double value) { return std::isnan(value); };
    return std::find_if(values_.begin() + static_cast<std::ptrdiff_t>(start), values_.end(),
                        is_nan) -
           values_.begin();
  };
  for (std::size_t first = find_nan(0); first < x_.size();) {
    std::size_t last = first;
    while (last + 1 < x_.size() && std::isnan(values_[last + 1])) ++last;
    const bool is_range_error = has_range_error(first);
    const bool is_uniform = last == first || has_range_error(last) == is_range_error;
    for (std::size_t i = first; i <= last; ++i) {
      if (is_uniform ? is_range_error : has_range_error(i)) values_[i] = inf;
    }
    first = find_nan(last + 1);
  }
}

// With directed rounding, overflow and underflow saturate at a finite, nonzero double. So such a
// zero disappears, whereas a true step remains.
bool callable_source::is_spurious_zero(double x, const sample& neighbour) {
  constexpr double relative_offset = 1e-9;  // Rounding does not move a true step this far.
  constexpr double min_ratio = 1e-3;
  const double shifted = x + std::copysign(relative_offset * x, x - neighbour.x);
  if (shifted > range_.lower && shifted < range_.upper) x = shifted;
  const auto is_positive = [&] {
    const double value = evaluate_point(x);
    return (is_logarithm_ ? extended_float::exp(value) : value) > neighbour.f * min_ratio;
  };
  const support::floating_point_guard guard;
  std::feraiseexcept(FE_DIVBYZERO);  // It stays set unless f clears the flags.
  if (is_positive() || std::fetestexcept(range_errors | FE_DIVBYZERO) == FE_DIVBYZERO) return false;
  return std::ranges::any_of(std::array{FE_UPWARD, FE_TOWARDZERO}, [&](int rounding_mode) {
    std::fesetround(rounding_mode);
    return is_positive();
  });
}

// An exception thrown in `range`, or just below it if another was thrown just above it.
const std::exception_ptr* callable_source::find_exception(domain range) const {
  constexpr double max_relative_gap = 0.15;  // More than the spacing of the sparse probes.
  const auto next = exceptions_.lower_bound(range.lower);
  if (next == exceptions_.end()) return nullptr;
  if (next->first <= range.upper) return &next->second;
  if (next == exceptions_.begin()) return nullptr;
  const auto& [x, exception] = *std::prev(next);
  return next->first - x < max_relative_gap * std::abs(x) ? &exception : nullptr;
}

void callable_source::rethrow_exception(domain range) const {
  if (const auto* exception = find_exception(range)) std::rethrow_exception(*exception);
}

}  // namespace entrodraw::univariate
