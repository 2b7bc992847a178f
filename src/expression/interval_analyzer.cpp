#include "expression/interval_analyzer.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>

#include "expression/local_expansion.hpp"

namespace entrodraw::expression {
namespace {

constexpr double negligible = 1e-15;

// Whether |v| is monotone with a bounded ratio, as for a power law on geometrically spaced points.
bool has_bounded_ratio(std::span<const double> v) {
  constexpr double max_ratio = 20;
  const bool is_increasing = std::abs(v.back()) > std::abs(v.front());
  for (std::size_t i = 1; i < v.size(); ++i) {
    const double ratio = is_increasing ? v[i] / v[i - 1] : v[i - 1] / v[i];
    if (!(ratio >= 1 && ratio < max_ratio)) return false;
  }
  return true;
}

// Whether offset + v is far below 0 and exponential in the position, as is ln f in the tail of
// exp(-x^k) on geometrically spaced points. A parabola through such values has a spurious maximum.
bool is_exponential_decay(std::span<const double> positions, std::span<const double> v,
                          double offset) {
  constexpr double max_value = -1000;
  constexpr double max_deviation = 0.1;
  if (!(offset < max_value)) return false;
  const auto linearize = [&](std::size_t i) { return std::log(-offset - v[i]); };
  const double first = linearize(0);
  const double slope = (linearize(v.size() - 1) - first) / (positions.back() - positions[0]);
  for (std::size_t i = 1; i < v.size(); ++i) {
    if (!(std::abs(linearize(i) - first - slope * (positions[i] - positions[0])) < max_deviation))
      return false;
  }
  return std::abs(slope) > 1;
}

}  // namespace

std::pair<double, double> estimate_range(std::span<const double> positions,
                                         std::span<const double> values) {
  assert(!values.empty() && values.size() == positions.size());
  double min = values[0];
  double max = values[0];
  for (const double value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
  for (std::size_t i = 0; i + 2 < values.size(); ++i) {
    const double h0 = positions[i + 1] - positions[i];
    const double h1 = positions[i + 2] - positions[i + 1];
    const double delta0 = values[i + 1] - values[i];
    const double delta1 = values[i + 2] - values[i + 1];
    const double slope_delta = delta1 * h0 - delta0 * h1;
    // Slopes that differ so little exclude an extremum.
    if (2 * std::abs(slope_delta) < std::min(std::abs(delta1 * h0), std::abs(delta0 * h1)))
      continue;
    const double curvature = slope_delta / (h0 * h1 * (h0 + h1));
    // A parabola has an extremum between two points if |delta| < |quadratic|, and then exceeds them
    // by at most |quadratic| / 4. Both limits are widened for safety.
    const auto include_extremum = [&](std::size_t left, double delta, double quadratic) {
      if (!(std::abs(delta) < 2 * std::abs(quadratic))) return;
      min = std::min(min, std::min(values[left], values[left + 1]) - quadratic);
      max = std::max(max, std::max(values[left], values[left + 1]) - quadratic);
    };
    include_extremum(i, delta0, curvature * h0 * h0);
    include_extremum(i + 1, delta1, curvature * h1 * h1);
  }
  return {min, max};
}

interval_analysis interval_analyzer::analyze(std::span<const instruction> steps,
                                             const step_values& values,
                                             std::span<const double> positions,
                                             local_expansion* expansion) {
  assert(positions.size() <= max_sample_points);
  // Rounding may make f NaN at the end points.
  const auto& result = values[steps.size() - 1];
  first_ = result.front().is_nan() ? 1 : 0;
  const std::size_t end = positions.size() - (result[positions.size() - 1].is_nan() ? 1 : 0);
  steps_ = steps;
  values_ = &values;
  expansion_ = expansion;
  positions_ = positions.subspan(first_, end - first_);
  analyses_.resize(steps.size());
  for (int k = 0; k < std::ssize(steps); ++k) {
    if (steps[k].op == operation::variable) variable_step_ = k;
    analyses_[k] = analyze_step(k);
  }
  const step_analysis& root = analyses_.back();
  const extended_float variation = root.bounds.width();
  return {.may_hide_feature = !root.is_log_resolved,
          .variation = variation.is_finite() ? std::optional(variation) : std::nullopt,
          .candidate_crossing = root.candidate};
}

auto interval_analyzer::get_operand(int k) const -> const step_analysis& {
  static const step_analysis absent{};
  return k < 0 ? absent : analyses_[k];
}

auto interval_analyzer::analyze_step(int k) const -> step_analysis {
  using enum operation;
  const instruction& step = steps_[k];
  if (!step.varies || step.op == variable) {
    const auto& v = (*values_)[k];
    // `may_vanish` is false, since no interval straddles x = 0.
    return {.bounds = {v[first_], v[first_ + positions_.size() - 1]}};
  }
  switch (step.op) {
    case select: return analyze_select(step);
    case add:
    case subtract: return analyze_sum(k);
    case negate: return combine_operands(k);
    case abs:
    case multiply:
    case divide:
    case square:
    case sqrt: return analyze_product(k);
    case power: return steps_[step.b].varies ? analyze_function(k) : analyze_product(k);
    default: return analyze_function(k);
  }
}

std::optional<crossing> interval_analyzer::select_crossing(const std::optional<crossing>& a,
                                                           const std::optional<crossing>& b) const {
  if (!shuffles_crossings_ || !a || !b) return a ? a : b;
  const auto hash_step = [](int step) { return static_cast<std::uint32_t>(step) * 0x9E3779B9U; };
  return hash_step(b->step) > hash_step(a->step) ? b : a;
}

auto interval_analyzer::combine_operands(int k) const -> step_analysis {
  const instruction& step = steps_[k];
  const step_analysis& a = get_operand(step.a);
  const step_analysis& b = get_operand(step.b);
  const step_analysis& c = get_operand(step.c);
  return {.bounds = apply(step.op, a.bounds, b.bounds, c.bounds),
          .is_resolved = a.is_resolved && b.is_resolved && c.is_resolved,
          .is_log_resolved = a.is_log_resolved && b.is_log_resolved && c.is_log_resolved,
          .may_vanish = a.may_vanish || b.may_vanish,
          .candidate = select_crossing(a.candidate, b.candidate ? b.candidate : c.candidate),
          .has_dependency = a.has_dependency || b.has_dependency || has_two_varying_operands(step)};
}

auto interval_analyzer::analyze_select(const instruction& step) const -> step_analysis {
  const step_analysis& condition = get_operand(step.a);
  if (!condition.bounds.contains_zero()) return get_operand(step.b);
  if (condition.bounds.max_abs().is_zero()) return get_operand(step.c);
  return {.bounds = make_hull(get_operand(step.b).bounds, get_operand(step.c).bounds),
          .is_resolved = false,
          .is_log_resolved = false,
          .may_vanish = true,
          .candidate = condition.candidate};
}

auto interval_analyzer::analyze_sum(int k) const -> step_analysis {
  const step_analysis& a = get_operand(steps_[k].a);
  const step_analysis& b = get_operand(steps_[k].b);
  step_analysis result = combine_operands(k);
  for (const auto& [small, large] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (small->bounds.max_abs().is_zero() ||
        small->bounds.max_abs() < large->bounds.min_abs() * negligible) {
      step_analysis dominant = *large;
      dominant.bounds = result.bounds;
      return dominant;
    }
  }
  result.is_log_resolved = result.is_resolved;
  result.may_vanish = result.bounds.contains_zero();
  if (result.may_vanish && !result.candidate) result.candidate = find_crossing(k, 0);
  if (!result.is_resolved) return result.may_vanish ? analyze_series(k).value_or(result) : result;

  const sample_summary p = summarize_samples(k);
  if (!p.scale.is_finite()) return result;
  tighten_bounds(p, result);
  const double min_magnitude = p.min > 0 ? p.min : -p.max;
  result.may_vanish =
      !(min_magnitude > 0) || result.bounds.min_abs() < p.scale * (min_magnitude / 2);
  return result;
}

// Where the first term of its series in an inner step t dominates, a sum such as t - sin(t) is as
// resolved as a power of t.
auto interval_analyzer::analyze_series(int k) const -> std::optional<step_analysis> {
  if (expansion_ == nullptr) return std::nullopt;
  for (int j = expansion_->find_inner_step(k); j >= 0; j = expansion_->find_inner_step(j)) {
    if (!analyses_[j].is_log_resolved) continue;
    const std::optional<interval> bounds = expansion_->bound_step(k, j, analyses_[j].bounds);
    if (!bounds) continue;
    step_analysis result = analyses_[j];
    result.bounds = *bounds;
    result.is_resolved = false;
    result.has_dependency = true;
    return result;
  }
  return std::nullopt;
}

auto interval_analyzer::analyze_product(int k) const -> step_analysis {
  using enum operation;
  constexpr double max_looseness = 1e10;  // Of the bounds, relative to the samples.
  const instruction& step = steps_[k];
  step_analysis result = combine_operands(k);
  if (result.bounds.max_abs().is_zero()) return {.bounds = result.bounds, .may_vanish = true};
  const bool is_reciprocal = step.op == power && get_operand(step.b).bounds.lower.is_negative();
  if ((is_reciprocal && get_operand(step.a).may_vanish) ||
      (step.op == divide && get_operand(step.b).may_vanish)) {
    result.is_resolved = result.is_log_resolved = false;
  }
  const bool is_scaling = (step.op == multiply && !has_two_varying_operands(step)) ||
                          (step.op == divide && !steps_[step.b].varies);
  // These have a kink where their operand is zero, which interpolation does not detect.
  const bool is_root =
      step.op == sqrt || (step.op == power && get_operand(step.b).bounds.upper < 1);
  if ((step.op == abs || is_root) && get_operand(step.a).bounds.contains_zero()) {
    result.is_resolved = false;
  } else if (result.is_log_resolved && !is_scaling && step.op != abs) {
    // Steep factors may cancel, so a product can be resolved although they are not.
    const sample_summary p = summarize_samples(k);
    result.is_resolved = (result.is_resolved || !result.may_vanish) && p.is_smooth();
    tighten_bounds(p, result);
    const bool is_loose = !result.may_vanish && result.bounds.max_abs() > p.scale * max_looseness;
    if (is_loose) tighten_log_bounds(k, p.scale, result.bounds);
  }
  return result;
}

// Where x occurs twice, as in x * (1 - x), interval bounds are loose on any interval (the
// dependency problem), and the range of the samples is more accurate.
void interval_analyzer::tighten_bounds(const sample_summary& p, step_analysis& result) const {
  if (!result.is_resolved || !result.has_dependency) return;
  const auto [min, max] = estimate_range(positions_, {p.values.data(), positions_.size()});
  const interval overlap{std::max(result.bounds.lower, p.unit * min),
                         std::min(result.bounds.upper, p.unit * max)};
  // Samples computed in high precision may resolve a cancellation that the bounds round away.
  result.bounds = make_hull(overlap, {p.scale * p.min, p.scale * p.max});
}

// Bounds on steep factors that cancel, as in exp(x) / (1 + exp(x))^2, are far too loose.
void interval_analyzer::tighten_log_bounds(int k, extended_float scale, interval& bounds) const {
  std::array<double, max_sample_points> logarithms{};
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    logarithms[i] = log(abs((*values_)[k][first_ + i]) / scale);
    if (!std::isfinite(logarithms[i])) return;
  }
  const std::span<const double> v(logarithms.data(), positions_.size());
  // The largest sample is `scale`. Half its logarithm is a margin for the deviation.
  const double max_log = is_exponential_decay(positions_, v, log(scale))
                             ? -log(scale) / 2
                             : estimate_range(positions_, v).second;
  const extended_float max = scale * extended_float::exp(max_log);
  bounds = {std::max(bounds.lower, -max), std::min(bounds.upper, max)};
}

auto interval_analyzer::analyze_function(int k) const -> step_analysis {
  const instruction& step = steps_[k];
  step_analysis result = combine_operands(k);
  const bool has_resolved_operands = result.is_resolved;
  if (result.bounds.width().is_zero() ||
      result.bounds.width() < result.bounds.min_abs() * negligible) {
    return {.bounds = result.bounds, .may_vanish = result.bounds.contains_zero()};
  }
  if (step.op == operation::floor && !result.candidate) {
    const auto middle = static_cast<double>(result.bounds.lower + result.bounds.upper) / 2;
    result.candidate = find_crossing(step.a, std::floor(middle) + 1);
  }
  result.is_resolved = result.is_log_resolved = false;
  result.may_vanish = result.bounds.contains_zero();
  if (!has_resolved_operands || is_stepwise(step.op)) return result;
  const interval argument =
      get_operand(step.b < 0 || step.op == operation::power || is_special(step.op) ? step.a
                                                                                   : step.b)
          .bounds;
  constexpr double max_peak_width = 8;
  if (is_localized_special(step.op) && argument.contains_zero() &&
      argument.width() > max_peak_width)
    return result;

  const sample_summary p = summarize_samples(k);
  // Bounds far wider than the samples indicate a function that saturates at every sample. That
  // test is unreliable for oscillating functions, and where both operands vary.
  const bool has_loose_bounds = step.op == operation::bessel_j || step.op == operation::legendre ||
                                (is_airy(step.op) && argument.lower.is_negative()) ||
                                has_two_varying_operands(step);
  const bool exceeds_samples = result.bounds.width() > p.scale * (2 * (p.max - p.min) + negligible);
  result.is_resolved = p.is_smooth() && (has_loose_bounds || !exceeds_samples);
  result.has_dependency = result.has_dependency || has_loose_bounds;
  tighten_bounds(p, result);
  if (result.is_resolved && result.may_vanish && !result.candidate)
    result.candidate = find_crossing(k, 0);
  result.is_log_resolved =
      result.is_resolved || step.op == operation::exp ||
      (is_airy(step.op) && argument.lower.is_positive()) ||
      (step.op == operation::ei && argument.min_abs() > 1) ||
      ((is_exponential_like(step.op) || step.op == operation::power) && !argument.contains_zero());
  return result;
}

auto interval_analyzer::summarize_samples(int k) const -> sample_summary {
  const std::span<const extended_float> samples(&(*values_)[k][first_], positions_.size());
  sample_summary p;
  p.count = samples.size();
  p.scale = 1;
  const std::span<double> v(p.values.data(), samples.size());
  std::size_t count = 0;
  for (; count < v.size() && samples[count].is_unscaled(); ++count)
    v[count] = static_cast<double>(samples[count]);
  if (count < v.size()) {
    p.scale = 0;
    for (const extended_float& sample : samples) p.scale = std::max(p.scale, abs(sample));
    for (std::size_t i = 0; i < v.size(); ++i) v[i] = ratio(samples[i], p.scale);
  }
  double min = v[0];
  double max = v[0];
  double max_jump = 0;
  double total = v[0];
  for (std::size_t i = 1; i < v.size(); ++i) {
    min = std::min(min, v[i]);
    max = std::max(max, v[i]);
    max_jump = std::max(max_jump, std::abs(v[i] - v[i - 1]));
    total += v[i];
  }
  const double magnitude = min == 0 && max == 0 ? 1 : std::max(-min, max);
  p.unit = p.scale;
  p.scale = std::isfinite(total) ? p.scale * magnitude : NAN;
  p.min = min / magnitude;
  p.max = max / magnitude;
  p.max_jump = max_jump / magnitude;
  return p;
}

bool interval_analyzer::sample_summary::is_smooth() const {
  constexpr double max_jump_fraction = 0.4;
  const bool has_small_jumps = max_jump <= max_jump_fraction * (max - min) + negligible;
  return scale.is_finite() && (has_small_jumps || has_bounded_ratio({values.data(), count}));
}

// Returns the first crossing past the middle, or else the last one before it.
std::optional<crossing> interval_analyzer::find_crossing(int k, double level) const {
  const auto& v = (*values_)[k];
  const auto& x = (*values_)[variable_step_];
  std::optional<crossing> found;
  // A step that only touches the level at an end, as where terms cancel, does not cross it.
  const auto get_skip = [&](std::size_t end) { return (v[end] - level).is_zero() ? 1 : 0; };
  const std::size_t last = first_ + positions_.size() - 1;
  for (std::size_t i = first_ + 1 + get_skip(first_); i + get_skip(last) <= last; ++i) {
    if (v[i - 1].is_nan() || v[i].is_nan() || (v[i - 1] < level) == (v[i] < level)) continue;
    found = {k, level, static_cast<double>(x[i - 1]), static_cast<double>(x[i])};
    if (2 * i >= max_sample_points) break;
  }
  return found;
}

}  // namespace entrodraw::expression
