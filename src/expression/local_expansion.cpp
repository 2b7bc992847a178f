#include "expression/local_expansion.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "expression/plain_value.hpp"
#include "expression/power_series.hpp"
#include "numerics/elementary.hpp"

namespace entrodraw::expression {
namespace {

constexpr double max_inner_value = 0.1;  // A larger inner step gets no series of its own.

}  // namespace

// The series in t > 0, where step `variable` is origin + sign t, or sign / t at an infinite origin.
class local_expansion::one_sided_expansion {
 public:
  struct center {
    int variable;
    double origin;
    double sign;
    bool operator==(const center&) const = default;
  };

  one_sided_expansion(std::span<const instruction> steps, center point)
      : steps_(steps), center_(point) {}

  [[nodiscard]] center get_center() const { return center_; }

  std::optional<estimate> evaluate_step(int index, const estimate& variable) {
    constexpr double max_scaled_t = 0.25;   // The first term then exceeds the sum of the others.
    constexpr double min_scaled_t = 1e-18;  // Avoids subnormal powers, which are slow.
    constexpr double truncation_safety = 4;
    constexpr double max_truncation = 1e-6;
    std::optional<rounded_series>& cached = rounded_[index];
    const rounded_series& s = cached ? *cached : cached.emplace(round_series(index));
    const extended_float t =
        abs(std::isinf(center_.origin) ? 1 / variable.value : variable.value - center_.origin);
    const double scaled_t = std::max(static_cast<double>(t) / s.radius, min_scaled_t);
    if (!(t.is_positive() && scaled_t < max_scaled_t)) return {};
    const double truncation = truncation_safety * std::pow(scaled_t, s.size);
    if (truncation > max_truncation) return {};
    const double rounding = (std::abs(s.order) + 1) * (variable.relative_error + roundoff);
    return estimate{pow(t, s.order) * (s.first * elementary::evaluate_polynomial(s.c, scaled_t)),
                    rounding + 3 * roundoff + truncation};
  }

 private:
  // first t^order (c[0] + c[1] t / radius + ...), with c[0] = 1.
  struct rounded_series {
    double order = 0;
    double radius = 0;
    double first = 0;
    double size = 0;
    std::array<double, power_series::max_size> c{};
  };

  rounded_series round_series(int index) {
    const mpfr_guard guard;
    const power_series& s = expand_step(index);
    if (s.c.empty()) return {};
    const extended_float first = to_extended(s.c[0].get());
    rounded_series result{s.order, std::exp(s.log_radius), static_cast<double>(first),
                          static_cast<double>(s.c.size())};
    extended_float power = 1;
    for (std::size_t j = 0; j < s.c.size(); ++j, power = power * result.radius)
      result.c[j] = ratio(to_extended(s.c[j].get()) * power, first);
    return result;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is at most the number of steps.
  const power_series& expand_step(int index) {
    std::optional<power_series>& series = series_[index];
    if (series) return *series;
    const instruction& step = steps_[index];
    if (step.op == operation::constant)
      return series.emplace(power_series::make_constant(step.value));
    if (index == center_.variable) {
      const bool is_infinite = std::isinf(center_.origin);
      return series.emplace(power_series::make_variable(is_infinite ? 0 : center_.origin,
                                                        center_.sign, is_infinite ? -1 : 1));
    }
    const power_series& a = expand_step(step.a);
    return series.emplace(apply(step.op, a, step.b < 0 ? a : expand_step(step.b)));
  }

  std::span<const instruction> steps_;
  center center_;
  std::vector<std::optional<power_series>> series_{steps_.size()};
  std::vector<std::optional<rounded_series>> rounded_{steps_.size()};
};

local_expansion::local_expansion(std::span<const instruction> steps, const step_values& values,
                                 const step_table<double>& errors, domain range)
    : steps_(steps), values_(values), errors_(errors), range_(range) {
  for (const instruction& step : steps) {
    int common = -1;
    for (int operand : step.operands()) {
      if (operand < 0 || !steps[operand].varies) continue;
      while (common >= 0 && common != operand) {
        int& later = common > operand ? common : operand;
        later = dominators_[later];
      }
      common = operand;
    }
    dominators_.push_back(common);
  }
}

local_expansion::~local_expansion() = default;

auto local_expansion::evaluate_series(int index, int variable, double origin, estimate value)
    -> std::optional<estimate> {
  const bool is_below = (std::isinf(origin) ? value.value : value.value - origin).is_negative();
  const one_sided_expansion::center point{variable, origin, is_below ? -1.0 : 1.0};
  const auto found = std::ranges::find(expansions_, point, &one_sided_expansion::get_center);
  return (found == expansions_.end() ? expansions_.emplace_back(steps_, point) : *found)
      .evaluate_step(index, value);
}

// These need not have a series in x.
int local_expansion::find_inner_step(int index) const {
  for (int k = dominators_[index]; k >= 0; k = dominators_[k]) {
    const operation op = steps_[k].op;
    if (op == operation::power || op == operation::sqrt || op == operation::exp) return k;
  }
  return -1;
}

std::optional<interval> local_expansion::bound_step(int index, int inner, interval range) {
  if (range.contains_zero() || !(range.max_abs() < max_inner_value)) return std::nullopt;
  const auto lower = evaluate_series(index, inner, 0, {range.lower, 0});
  const auto upper = evaluate_series(index, inner, 0, {range.upper, 0});
  if (!lower || !upper) return std::nullopt;
  // The series is between 2/3 and 4/3 of its first term, which is monotone.
  const interval ends = make_hull({lower->value, lower->value}, {upper->value, upper->value});
  return apply(operation::multiply, ends, {0.5, 2});
}

auto local_expansion::evaluate_step(int index, std::size_t point_index) -> std::optional<estimate> {
  const auto evaluate_at = [&](int variable, double origin) {
    return evaluate_series(index, variable, origin,
                           {values_[variable][point_index], errors_[variable][point_index]});
  };
  for (int k = find_inner_step(index); k >= 0; k = find_inner_step(k)) {
    if (!(abs(values_[k][point_index]) < max_inner_value)) continue;
    if (const auto result = evaluate_at(k, 0)) return result;
  }
  int k = index;
  while (steps_[k].op != operation::variable) k = dominators_[k];
  const auto x = static_cast<double>(values_[k][point_index]);
  const auto get_distance = [&](double origin) { return std::abs(x - origin); };
  const auto result =
      evaluate_at(k, std::ranges::min({0.0, range_.lower, range_.upper}, {}, get_distance));
  const double outer_end = x < 0 ? range_.lower : range_.upper;
  return result || std::isfinite(outer_end) ? result : evaluate_at(k, outer_end);
}

}  // namespace entrodraw::expression
