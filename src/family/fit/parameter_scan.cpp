#include "family/fit/parameter_scan.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::families {

parameter_scan::parameter_scan(const family_problem& problem,
                               std::span<const threshold> thresholds) {
  const parameter_box root = parameter_box::from_ranges(problem.parameters);
  for (std::size_t j = 0; j < root.dimension; ++j) {
    domain range{root.lower[j], root.upper[j]};
    for (const threshold& t : thresholds) {
      if (t.axis == j && t.value == root.lower[j]) range.lower = t.log_end;
      if (t.axis == j && t.value == root.upper[j]) range.upper = t.log_end;
    }
    for (const auto& scanned : problem.scan(j, root.get_quasi_random_point(0), range)) {
      add_features(j, scanned, range);
    }
    std::ranges::copy(problem.parameters[j].points, std::back_inserter(breakpoints_[j]));
    std::ranges::sort(segments_[j], {}, [](domain d) { return d.lower + d.upper; });
  }
}

void parameter_scan::add_features(std::size_t axis, const univariate::trained_model& scanned,
                                  domain range) {
  std::vector<double>& breakpoints = breakpoints_[axis];
  for (const univariate::cdf_segment& segment : scanned.encoder.components.front().segments) {
    segments_[axis].push_back({segment.span.lower, segment.span.upper});
    if (segment.joins_smoothly == 0 && segment.below > 0) breakpoints.push_back(segment.span.lower);
  }
  for (const double end : {scanned.summary.lower, scanned.summary.upper}) {
    if (end > range.lower && end < range.upper) breakpoints.push_back(end);
  }
  // If 0 is inside the range, a breakpoint within rounding of it is moved there.
  const double zero_radius = 1e-16 * std::min(-range.lower, range.upper);
  std::ranges::replace_if(breakpoints, [&](double p) { return std::abs(p) < zero_radius; }, 0.0);
}

std::vector<point> parameter_scan::list_checks(const parameter_box& box) const {
  constexpr std::size_t max_checks_per_axis = 48;
  std::vector<point> points;
  for (std::size_t j = 0; j < box.dimension; ++j) {
    std::vector<double> values;
    for (const auto& [lower, upper] : segments_[j]) {
      const double middle = lower / 2 + upper / 2;
      const bool is_narrow = upper - lower < (box.upper[j] - box.lower[j]) / 2;
      const bool is_new = values.empty() || middle - values.back() > (upper - lower) / 4;
      if (is_narrow && is_new && middle > box.lower[j] && middle < box.upper[j])
        values.push_back(middle);
    }
    const std::size_t count = std::min(values.size(), max_checks_per_axis);
    for (std::size_t k = 0; k < count; ++k) {
      points.push_back(box.get_quasi_random_point(points.size()));
      points.back()[j] = values[k * values.size() / count];
    }
  }
  return points;
}

std::optional<double> parameter_scan::find_breakpoint(const parameter_box& box,
                                                      std::size_t axis) const {
  // Many breakpoints of a term do not affect f, and a round pivot keeps the guide exact.
  if (!box.is_narrow(axis)) return {};
  // The value at a jump may belong to either side.
  for (const bool is_shifted : {false, true}) {
    for (const double p : breakpoints_[axis]) {
      const double pivot = is_shifted && p != 0 ? std::nextafter(p, inf) : p;
      if (pivot > box.lower[axis] && pivot <= box.upper[axis]) return pivot;
    }
  }
  return {};
}

}  // namespace entrodraw::families
