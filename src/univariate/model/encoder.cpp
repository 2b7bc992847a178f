#include "univariate/model/encoder.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include <entrodraw/options.hpp>

#include "numerics/root_finding.hpp"

namespace entrodraw::univariate {
namespace {

// Kahan summation, whose rounding error does not grow with the number of terms.
struct compensated_sum {
  double value = 0;
  double compensation = 0;

  // Returns the sum before `term` is added.
  double add(double term) {
    const double previous = value;
    const double corrected = term - compensation;
    value += corrected;
    compensation = (value - previous) - corrected;
    return previous;
  }
};

}  // namespace

void component::normalize(double total) {
  compensated_sum sum;
  for (const cdf_segment& segment : segments) sum.add(segment.mass);
  compensated_sum below;
  compensated_sum above;
  for (cdf_segment& segment : segments) {
    segment.mass = segment.mass / sum.value * total;
    segment.below = below.add(segment.mass);
  }
  for (std::size_t k = segments.size(); k-- > 0;) segments[k].above = above.add(segments[k].mass);
}

std::size_t component::find(double x, edge side) const {
  const auto is_before = [&](const auto& s) { return is_below(&s - segments.data(), x, side); };
  return std::ranges::partition_point(segments, is_before) - segments.begin();
}

double component::signed_probability(tail from, std::size_t index, double x) const {
  assert(index <= segments.size());
  if (index == segments.size()) return from == tail::lower ? mass() : 0;
  const cdf_segment& s = segments[index];
  if (from == tail::lower)
    return x <= s.span.lower ? s.below : s.below + s.mass * s.cdf(series.data(), x);
  if (x > s.span.lower) return -(s.above + s.mass * s.upper_cdf(series.data(), x));
  return -(index == 0 ? s.above + s.mass : segments[index - 1].above);
}

double component::density(std::size_t index, double x) const {
  // The support is closed, so the upper end of a segment before a gap belongs to that segment.
  if (index == segments.size() || x < segments[index].span.lower) {
    if (index == 0 || x != segments[index - 1].span.upper) return 0;
    --index;
  }
  return segments[index].mass * segments[index].pdf(series.data(), x);
}

[[gnu::flatten]] double encoder::signed_probability(tail from, double x, edge side) const {
  double sum = 0;
  for (const component& c : components) sum += c.signed_probability(from, c.find(x, side), x);
  return sum;
}

double encoder::density(double x) const {
  double sum = 0;
  for (const component& c : components) sum += c.density(c.find(x, edge::closed), x);
  return sum;
}

double encoder::invert(tail from, double target, double tolerance, double lower, double upper,
                       double guess) const {
  if (upper <= lower) return upper;  // A loaded decoder need not agree with its encoder.
  domain bracket{lower, upper};
  bool is_converged = false;
  const auto evaluate = [&](double x) -> numerics::root_iterate {
    const double residual = signed_probability(from, x) - target;
    const double slope = density(x);
    const double next = x - residual / slope;
    // At a pole the Newton step rounds to zero, so the adjacent double is tested.
    const auto is_root_adjacent = [&] {
      const double far_end = residual < 0 ? bracket.upper : bracket.lower;
      const double adjacent = std::nextafter(x, far_end);
      return adjacent != far_end && (signed_probability(from, adjacent) < target) != (residual < 0);
    };
    const auto is_point_mass = [&] { return signed_probability(from, x, edge::open) < target; };
    is_converged = (slope > 0 && std::abs(residual) <= tolerance) ||
                   (residual >= 0 && is_point_mass()) || (next == x && is_root_adjacent());
    return {residual, is_converged ? x : next, is_converged};
  };
  const double root = numerics::find_root(evaluate, bracket, std::clamp(guess, lower, upper),
                                          numerics::find_median_double);
  return !is_converged && signed_probability(from, bracket.lower) >= target ? bracket.lower : root;
}

double encoder::min_x() const {
  double x = inf;
  for (const component& c : components) x = std::min(x, c.segments.front().span.lower);
  return x;
}

double encoder::max_x() const {
  double x = -inf;
  for (const component& c : components) x = std::max(x, c.segments.back().span.upper);
  return x;
}

double encoder::approximate_median() const {
  const auto is_lower = [](const cdf_segment& s) { return s.below + s.mass < s.above; };
  return std::ranges::partition_point(components.front().segments, is_lower)->span.position(0.5);
}

std::size_t encoder::segment_count() const {
  std::size_t count = 0;
  for (const component& c : components) count += c.segments.size();
  return count;
}

std::size_t encoder::bytes() const {
  std::size_t sum = segment_count() * sizeof(cdf_segment);
  for (const component& c : components) sum += c.series.size() * sizeof(trained_series);
  return sum;
}

}  // namespace entrodraw::univariate
