#include "univariate/encoder/subdivision.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "univariate/model/validity_error.hpp"

namespace entrodraw::univariate {
namespace {

// The maximum decrease of ln g across a panel for which its tail keeps its relative accuracy.
constexpr double max_log_delta = 11;
constexpr double target_log_delta = 10;  // Smaller, because contours are only estimated.

void check_domain(domain range, std::span<const double> points) {
  if (!(range.lower < range.upper)) {
    throw invalid_argument(fmt::format(
        "the domain [{}, {}] is empty or invalid; give lower < upper", range.lower, range.upper));
  }
  for (const double x : points) {
    if (std::isfinite(x) && x >= range.lower && x <= range.upper) continue;
    throw invalid_argument(fmt::format("options::points: {} is outside the domain [{}, {}]", x,
                                       range.lower, range.upper));
  }
}

std::vector<region> inherit_ends(const region& whole, std::vector<region> parts) {
  parts.front().starts_at_breakpoint = whole.starts_at_breakpoint;
  parts.front().lower_remainder = whole.lower_remainder;
  parts.back().upper_remainder = whole.upper_remainder;
  return parts;
}

// A singular region of the given width at one end of `whole`, and a logarithmic one for the rest.
std::vector<region> split_singular_end(const region& whole, bool is_lower, double width) {
  const double a = whole.span.lower;
  const double b = whole.span.upper;
  const double x = is_lower ? a + width : b - width;
  if (is_lower)
    return inherit_ends(whole, {{{a, x, a}, true}, {mapped_interval::logarithmic(x, b, a)}});
  return inherit_ends(whole, {{mapped_interval::logarithmic(a, x, b)}, {{x, b, b}, true}});
}

double get_singular_width(double anchor, double requested) {
  constexpr double width_at_zero = 1e10 * min_magnitude;
  constexpr double min_ulps = 1024;
  return anchor == 0 ? width_at_zero : std::max(requested, min_ulps * get_double_spacing(anchor));
}

// Whether ln g at an end deviates from the next two samples, as at a pole, a zero or a narrow peak.
// A smooth function changes a quarter as much over the first gap as over the second.
bool is_singular_end(double end, double first, double second) {
  constexpr double rounding = 1e-9;
  if (!std::isfinite(first)) return std::isfinite(end);
  return !(std::abs(end - first) <= std::abs(first - second) / 2 + rounding);
}

// The x between samples i - direction and i at which ln g equals `target`, if ln g there is linear
// in s, as for a power law, or exponential in s, as for most other tails.
std::optional<double> find_contour(const panel& p, int i, int direction, double target) {
  constexpr double slope_tolerance = 0.1;
  const int previous = i - direction;
  const int next = i + direction;
  const int third = next >= 0 && next <= panel::last ? next : previous - direction;
  for (const bool is_exponential : {false, true}) {
    const auto linearize = [&](double y) { return is_exponential ? std::log(1 - y) : y; };
    const auto get_delta = [&](double y) { return linearize(y) - linearize(p.log_g[previous]); };
    const auto get_slope = [&](int j) { return get_delta(p.log_g[j]) / (p.s[j] - p.s[previous]); };
    if (std::abs(get_slope(third) / get_slope(i) - 1) < slope_tolerance)
      return p.span.position(p.s[previous] + get_delta(target) / get_slope(i));
  }
  return std::nullopt;
}

// Appends points at equal decrements of ln g on one side of the peak, down to `floor`.
void add_contours(const panel& p, int direction, double floor, std::vector<double>& points) {
  const auto is_interior = [](int i) { return i > 0 && i < panel::last; };
  int top = p.peak;  // The last sample at or above the last contour.
  double contour = p.log_g[top];
  const double total_delta = contour - p.log_g[direction < 0 ? 0 : panel::last];
  const double delta = total_delta > max_log_delta && total_delta < -floor
                           ? total_delta / std::ceil(total_delta / target_log_delta)
                           : target_log_delta;
  for (int i = top + direction; i >= 0 && i <= panel::last && contour > floor; i += direction) {
    if (contour - p.log_g[i] <= max_log_delta) continue;
    // The last point is always a sample, so that the rest of the panel is well below `floor`.
    const auto x = find_contour(p, i, direction, contour - delta);
    if (x && contour > floor + delta) {
      points.push_back(*x);
      contour -= delta;
      top = i -= direction;
      continue;
    }
    // Splits at the last sample within `max_log_delta`, if there is a new one.
    if (i - direction != top && std::isfinite(p.log_g[i])) i -= direction;
    if (!std::isfinite(p.log_g[i]) && is_interior(i - direction))
      points.push_back(p.x[i - direction]);
    if (is_interior(i)) points.push_back(p.x[i]);
    contour = p.log_g[top = i];
  }
}

// The middle, or more points if g is a power law. That applies to a tail with negligible mass,
// which only the moments need, so its parts may be as wide as a fit allows.
std::vector<double> get_equidistant_points(const panel& p) {
  constexpr double moment_log_delta = 30;
  constexpr double max_part_count = 8;
  const double delta = p.log_g[panel::last] - p.log_g[0];
  bool is_power_law = !p.span.is_linear() && !p.analysis.may_hide_feature;
  for (int i = 1; i < panel::last && is_power_law; ++i)
    is_power_law = std::abs(p.log_g[i] - p.log_g[0] - delta * p.s[i]) < 1;
  const double count =
      is_power_law ? std::clamp(std::ceil(std::abs(delta) / moment_log_delta), 2.0, max_part_count)
                   : 2;
  std::vector<double> points;
  for (int i = 1; i < count; ++i) points.push_back(p.span.position(i / count));
  std::ranges::sort(points);
  return points;
}

// Finds a black box's pole by ternary search, once a narrow panel has an unresolved interior peak.
std::optional<breakpoint> find_pole(const panel& p, density_source& f) {
  constexpr double max_relative_width = 0x1p-20;
  constexpr double max_end_log_g = -0.1;
  const bool is_narrow = p.span.width() < max_relative_width * std::abs(p.span.lower);
  if (!is_narrow || !(std::max(p.log_g[0], p.log_g[panel::last]) < max_end_log_g)) return {};
  double left = p.x[p.peak - 1];
  double right = p.x[p.peak + 1];
  while (true) {
    std::array inner{sample{left + (right - left) / 3}, sample{right - (right - left) / 3}};
    f.evaluate(inner, false);
    const bool is_increasing = inner[0].f < inner[1].f;
    if (inner[0].x >= inner[1].x || inner[0].x == left) return {{inner[is_increasing ? 1 : 0].x}};
    (is_increasing ? left : right) = inner[is_increasing ? 0 : 1].x;
  }
}

std::optional<breakpoint> find_breakpoint(const panel& p, density_source& f) {
  if (f.is_black_box()) return find_pole(p, f);
  const auto& crossing = p.analysis.candidate_crossing;
  return crossing ? std::optional(f.locate_crossing(*crossing)) : std::nullopt;
}

// The remainder applies to the jump only, and not to the part of f that is continuous.
std::vector<region> split_at_breakpoint(const region& whole, breakpoint point, density_source& f) {
  constexpr double max_jump = 100;  // A larger ratio may be a pole.
  std::vector<region> parts = split_at(whole, {&point.x, 1});
  assert(parts.size() == 2);
  parts[1].starts_at_breakpoint = true;
  if (point.remainder == 0) return parts;
  std::array sides{sample{std::nextafter(point.x, -inf)}, sample{std::nextafter(point.x, inf)}};
  f.evaluate(sides, false);
  const double jump = ratio(sides[1].f, sides[0].f);
  const bool is_finite_jump = jump > 1 / max_jump && jump < max_jump;
  parts[0].upper_remainder = point.remainder * (is_finite_jump ? std::max(1 - jump, 0.0) : 1);
  parts[1].lower_remainder = point.remainder * (is_finite_jump ? std::max(1 - 1 / jump, 0.0) : 1);
  return parts;
}

}  // namespace

std::vector<region> partition_domain(domain range, std::span<const double> points) {
  constexpr double min_width_ulps = 64;
  constexpr double min_width = 1e12 * min_magnitude;
  constexpr double wide = 16;  // A part that contains |x| = 1 / wide and wide is split at |x| = 1.
  constexpr double max_linear_ratio = 8;
  check_domain(range, points);
  const mapped_interval span{std::max(range.lower, -max_magnitude),
                             std::min(range.upper, max_magnitude)};
  if (!(span.width() > min_width_ulps * get_double_spacing(span.lower) &&
        span.width() > min_width)) {
    throw validity_error(fmt::format(
        "the domain [{}, {}] is too narrow, or out of range, for doubles; shift or rescale x",
        range.lower, range.upper));
  }
  std::vector<double> breakpoints(points.begin(), points.end());
  breakpoints.push_back(0);
  std::ranges::sort(breakpoints);

  std::vector<region> regions;
  for (region part : split_at({span}, breakpoints)) {
    part.starts_at_breakpoint = true;
    const bool is_wide = std::max(-part.span.lower, part.span.upper) > wide &&
                         std::max(part.span.lower, -part.span.upper) < 1 / wide;
    const double one = part.span.lower < 0 ? -1 : 1;
    for (const region& subpart : split_at(part, {&one, is_wide ? 1U : 0U})) {
      mapped_interval& s = regions.emplace_back(subpart).span;
      const double ratio = s.upper / s.lower;
      if (s.lower != 0 && s.upper != 0 && std::max(ratio, 1 / ratio) > max_linear_ratio)
        s = mapped_interval::logarithmic(s.lower, s.upper, 0);
    }
  }
  return regions;
}

std::vector<region> split_at(const region& whole, std::span<const double> points) {
  assert(std::ranges::is_sorted(points));
  std::vector<region> parts;
  double from = whole.span.lower;
  for (const double x : points) {
    if (x > from && x < whole.span.upper)
      parts.push_back({whole.span.subinterval(std::exchange(from, x), x)});
  }
  parts.push_back({whole.span.subinterval(from, whole.span.upper)});
  return inherit_ends(whole, std::move(parts));
}

std::vector<region> subdivide(const panel& p, density_source& f, extended_float min_g) {
  constexpr double singular_shrink = 1.0 / 64;
  constexpr double max_singular_fraction = 1.0 / 16;
  constexpr double max_power = 3;
  constexpr double log_tolerance = -28;
  constexpr double min_contour = -7 * max_log_delta;  // `min_g` is too small until mass is found.
  const mapped_interval& span = p.span;
  if (p.is_singular) {
    const double width = get_singular_width(span.anchor, span.width() * singular_shrink);
    return split_singular_end(p, span.anchor == span.lower, width);
  }
  const std::optional<breakpoint> point = find_breakpoint(p, f);
  if (point && point->x > span.lower && point->x < span.upper)
    return split_at_breakpoint(p, *point, f);
  const double middle = span.position(0.5);
  if (std::abs(span.log_width) < 1) {
    const auto& y = p.log_g;
    const bool is_lower = is_singular_end(y[0], y[1], y[2]);
    const bool is_upper = is_singular_end(y[panel::last], y[panel::last - 1], y[panel::last - 2]);
    // If f ~ d^power, the error of a power law within d of the end is about d^(power + 2).
    const double delta = is_lower ? y[2] - y[1] : y[panel::last - 2] - y[panel::last - 1];
    const double power = delta > 0 ? std::min(delta / std::log(p.s[2] / p.s[1]), max_power) : 0;
    const double width = get_singular_width(is_lower ? span.lower : span.upper,
                                            span.width() * std::exp(log_tolerance / (power + 2)));
    const bool is_narrow = width < span.width() * max_singular_fraction;
    if (is_narrow && is_lower && is_upper) return split_at(p, {&middle, 1});
    if (is_narrow && (is_lower || is_upper)) return split_singular_end(p, is_lower, width);
  }
  const double floor = std::max(log(min_g / p.scale), min_contour);
  std::vector<double> contours;
  for (const int direction : {-1, 1}) add_contours(p, direction, floor, contours);
  std::ranges::sort(contours);
  std::vector<region> parts = split_at(p, contours);
  return parts.size() > 1 ? parts : split_at(p, get_equidistant_points(p));
}

}  // namespace entrodraw::univariate
