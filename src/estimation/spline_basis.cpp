#include "estimation/spline_basis.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::estimation {
namespace {

/// A knot after every few points, which compression has made dense where the density varies most.
std::vector<double> choose_knots(const observations::transformed_sample& sample) {
  constexpr double max_stride = 8;
  const std::vector<double>& z = sample.z;
  const auto n = static_cast<double>(z.size());
  const double target_count = 5 * std::pow(sample.size, 0.2);
  const double min_stride = sample.size > 50 * n ? 1 : 4;  // Heavy points each support a knot.
  const double stride = std::clamp(n / target_count, min_stride, max_stride);
  const double margin = (z.back() - z.front()) / 20;
  const double last = std::min(sample.range.upper, z.back() + margin + sample.spacing.back());
  std::vector<double> knots{std::max(sample.range.lower, z.front() - margin - sample.spacing[0])};
  for (double position = stride; position + stride / 2 < n; position += stride) {
    const auto i = static_cast<std::size_t>(position);
    const double knot = (z[i - 1] + z[i]) / 2;
    const double min_length = 2 * std::min(sample.spacing[i - 1], sample.spacing[i]);
    if (knot - knots.back() > min_length && last - knot > min_length) knots.push_back(knot);
  }
  knots.push_back(last);
  return knots;
}

/// Bisects each interval that is much longer than a neighbour. Returns whether there was any.
bool bisect_long_intervals(std::vector<double>& knots) {
  constexpr double max_length_ratio = 3;
  const auto get_length = [&](std::size_t k) {
    return k < knots.size() - 1 ? knots[k + 1] - knots[k] : inf;
  };
  std::vector<double> refined{knots.front()};
  for (std::size_t k = 0; k + 1 < knots.size(); ++k) {
    const double shorter = std::min(k > 0 ? get_length(k - 1) : inf, get_length(k + 1));
    if (get_length(k) > max_length_ratio * shorter) refined.push_back(knots[k] + get_length(k) / 2);
    refined.push_back(knots[k + 1]);
  }
  refined.swap(knots);
  return knots.size() > refined.size();
}

}  // namespace

spline_basis::spline_basis(const observations::transformed_sample& sample)
    : knots_(choose_knots(sample)) {
  constexpr std::size_t max_knots = 600;
  while (knots_.size() < max_knots && bisect_long_intervals(knots_)) {
  }
}

// The outer knots count as repeated.
double spline_basis::get_knot(std::size_t k, int offset) const {
  const std::ptrdiff_t index = static_cast<std::ptrdiff_t>(k) + offset;
  return knots_[std::clamp<std::ptrdiff_t>(index, 0, std::ssize(knots_) - 1)];
}

// The recurrence of Cox and de Boor.
spline_stencil spline_basis::evaluate_interval(std::size_t k, double z) const {
  spline_stencil stencil{k, {1}};
  for (int degree = 1; degree <= 3; ++degree) {
    double carry = 0;
    for (int j = 0; j < degree; ++j) {
      const double left = get_knot(k, j + 1 - degree);
      const double right = get_knot(k, j + 1);
      const double scaled = stencil.factors[j] / (right - left);
      stencil.factors[j] = carry + (right - z) * scaled;
      carry = (z - left) * scaled;
    }
    stencil.factors[degree] = carry;
  }
  return stencil;
}

spline_stencil spline_basis::evaluate(double z) const {
  constexpr double max_t = 1e200;  // Its product with a coefficient must not overflow.
  const std::size_t last = interval_count() - 1;
  if (z <= knots_.front()) {
    const double t = std::min(3 * (knots_.front() - z) / length(0), max_t);
    return {0, {1 + t, -t, 0, 0}};
  }
  if (z >= knots_.back()) {
    const double t = std::min(3 * (z - knots_.back()) / length(last), max_t);
    return {last, {0, 0, -t, 1 + t}};
  }
  const auto after = std::ranges::upper_bound(knots_, z) - knots_.begin();
  return evaluate_interval(static_cast<std::size_t>(after - 1), z);
}

spline_stencil spline_basis::compute_roughness(std::size_t k) const {
  constexpr std::array third_difference{-27.0, 81.0, -81.0, 27.0};
  spline_stencil roughness{k};
  for (int i = 0; i < 4; ++i) {
    const spline_stencil value = evaluate_interval(k, knots_[k] + length(k) * i / 3);
    for (int j = 0; j < 4; ++j) roughness.factors[j] += third_difference[i] * value.factors[j];
  }
  return roughness;
}

double spline_basis::compute_greville_abscissa(std::size_t j) const {
  return (get_knot(j, -2) + get_knot(j, -1) + get_knot(j, 0)) / 3;
}

}  // namespace entrodraw::estimation
