#include "univariate/encoder/probe_grid.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace entrodraw::univariate {
namespace {

constexpr int linear_count = 2048;
constexpr int quantile_count = 512;
constexpr int probes_per_decade = 24;
constexpr int log_probe_count = 40 * probes_per_decade;  // For each sign, from 1e-20 to 1e20.

// The domain, with an infinite side truncated where the mass ends.
domain find_bulk(const mesh& panels, extended_float total) {
  constexpr double min_fraction = 1e-12;
  constexpr double fallback = 1000;  // The distance to probe if no mass has been found.
  domain range{panels.front()->span.lower, panels.back()->span.upper};
  const auto has_mass = [&](const auto& p) { return p->mass > total * min_fraction; };
  const auto first = std::ranges::find_if(panels, has_mass);
  const auto last = std::find_if(panels.rbegin(), panels.rend(), has_mass);
  if (range.lower == -max_magnitude)
    range.lower = total.is_zero() ? std::min(range.upper, 0.0) - fallback : (*first)->span.lower;
  if (range.upper == max_magnitude)
    range.upper = total.is_zero() ? std::max(range.lower, 0.0) + fallback : (*last)->span.upper;
  return range;
}

// |f - fit| at an outlier, and otherwise 0.
extended_float get_outlier_deviation(const fitted_panel& p, double x, extended_float f) {
  constexpr double max_error_ratio = 1000;
  constexpr double rounding = 1e-11;
  if (p.is_singular || (f.is_zero() && p.is_dropped)) return 0;
  if (!f.is_finite()) return f.is_nan() && p.nan_mask == 0 ? inf : 0;
  const double jacobian = p.span.jacobian(x);
  const extended_float fitted = p.scale * p.evaluate_fit(x);
  const extended_float deviation = abs(f * jacobian - fitted);
  return deviation > p.error * max_error_ratio + fitted * rounding ? deviation / jacobian : 0;
}

}  // namespace

probe_grid::probe_grid(density_source& f, const mesh& panels, domain range) {
  const extended_float total = get_total_mass(panels);
  const domain bulk = find_bulk(panels, total);
  // Every count is divided by `stride`.
  constexpr std::size_t full_budget = 3 * (linear_count + quantile_count + 2 * log_probe_count);
  const int stride = 1 + static_cast<int>(full_budget / (f.get_remaining_evaluations() + 1));
  spacing_ = (bulk.upper - bulk.lower) / std::max(linear_count / stride, 1);

  std::vector<double> points;
  for (const auto& p : panels) {
    const int count =
        total.is_zero() ? 0 : static_cast<int>(ratio(p->mass, total) * quantile_count) / stride;
    for (int i = 0; i < count; ++i) points.push_back(p->span.position((i + probe_offset) / count));
  }
  const auto merge_points = [&](int count, auto get_point) {
    const auto old_size = std::ssize(points);
    for (int i = 0; i < count / stride; ++i) {
      if (const double x = get_point(i); x > range.lower && x < range.upper) points.push_back(x);
    }
    std::inplace_merge(points.begin(), points.begin() + old_size, points.end());
  };
  static const std::vector<double> magnitudes = [] {
    std::vector<double> values;
    for (int i = -log_probe_count / 2; i < log_probe_count / 2; ++i)
      values.push_back(std::pow(10, (i + probe_offset) / probes_per_decade));
    return values;
  }();
  merge_points(linear_count, [&](int i) { return bulk.lower + (i + probe_offset) * spacing_; });
  merge_points(log_probe_count, [&](int i) {
    const int index = i * stride;
    return magnitudes[index];
  });
  merge_points(log_probe_count,
               [&](int i) { return -magnitudes[log_probe_count - 1 - i * stride]; });

  std::vector<sample> samples(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) samples[i].x = points[i];
  f.evaluate(samples, false);
  add_probes(samples);
}

void probe_grid::add_probes(std::span<const sample> samples) {
  const auto old_size = std::ssize(probes_);
  probes_.reserve(probes_.size() + samples.size());
  for (const sample& point : samples) probes_.push_back({point.x, point.f});
  const std::ranges::subrange added(probes_.begin() + old_size, probes_.end());
  if (!std::ranges::is_sorted(added, {}, &probe::x)) std::ranges::stable_sort(added, {}, &probe::x);
  std::ranges::inplace_merge(probes_, added.begin(), {}, &probe::x);
}

std::vector<double> probe_grid::find_outliers(const mesh& panels) {
  constexpr int max_deferrals = 2;
  auto p = panels.begin();
  const auto get_deviation = [&](std::size_t i) -> extended_float {
    if (i >= probes_.size() || probes_[i].is_reported) return 0;
    while (p + 1 != panels.end() && (*p)->span.upper <= probes_[i].x) ++p;
    return get_outlier_deviation(**p, probes_[i].x, probes_[i].f);
  };
  std::vector<double> points;
  extended_float current;
  extended_float next = get_deviation(0);
  for (std::size_t i = 0; i < probes_.size(); ++i) {
    const extended_float previous = std::exchange(current, next);
    next = get_deviation(i + 1);
    if (current.is_zero()) continue;
    const bool is_maximum = current > previous && !(next > current);
    if (!is_maximum && probes_[i].deferral_count++ < max_deferrals) continue;
    probes_[i].is_reported = true;
    // The neighbouring probes bracket the peak.
    for (std::size_t j = i == 0 ? 0 : i - 1; j <= i + 1 && j < probes_.size(); ++j) {
      if (points.empty() || points.back() < probes_[j].x) points.push_back(probes_[j].x);
    }
  }
  return points;
}

}  // namespace entrodraw::univariate
