#include "family/model/parameter_box.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

namespace entrodraw::families {
namespace {

double to_scale(const parameter_box& box, std::size_t axis, double p) {
  return box.origin[axis] ? edraw_log(p - *box.origin[axis]) : p;
}

}  // namespace

double find_round_number(double lower, double upper) {
  if (lower <= 0 && upper >= 0) return 0;
  if (upper < 0) return -find_round_number(-upper, -lower);
  const auto upper_bits = std::bit_cast<std::uint64_t>(upper);
  const std::uint64_t differing_bits = (std::bit_cast<std::uint64_t>(lower) - 1) ^ upper_bits;
  return std::bit_cast<double>(upper_bits & ~(std::bit_floor(differing_bits) - 1));
}

double find_round_middle(double a, double b) {
  constexpr domain central{0.3, 0.7};
  constexpr double half_octave = 1.42;
  if (a < 0 && b < 0) return -find_round_middle(-b, -a);
  if (!(a > 0 && b > max_linear_ratio * a)) {
    return find_round_number(std::lerp(a, b, central.lower), std::lerp(a, b, central.upper));
  }
  const double mean = std::sqrt(a) * std::sqrt(b);
  return find_round_number(mean / half_octave, mean * half_octave);
}

std::string format_point(std::span<const parameter> parameters, const double* p) {
  std::string text;
  for (std::size_t j = 0; j < parameters.size(); ++j) {
    text += fmt::format("{}{} = {}", j == 0 ? "" : ", ", parameters[j].name, p[j]);
  }
  return text;
}

parameter_box parameter_box::from_ranges(std::span<const parameter> ranges) {
  assert(!ranges.empty() && ranges.size() <= max_table_parameters);
  parameter_box box{.dimension = ranges.size()};
  std::ranges::transform(ranges, box.lower.begin(), &parameter::lower);
  std::ranges::transform(ranges, box.upper.begin(), &parameter::upper);
  return box;
}

edraw_box parameter_box::to_kernel_box() const {
  edraw_box result{};
  for (std::size_t j = 0; j < dimension; ++j) {
    const double first = to_scale(*this, j, lower[j]);
    const double last = to_scale(*this, j, upper[j]);
    const double half_width = last / 2 - first / 2;
    result.centre[j] = first / 2 + last / 2 - half_width * warp[j];
    result.width[j] = half_width == 0 ? 1 : half_width * (1 - warp[j] * warp[j]);
    result.warp[j] = warp[j];
    result.origin[j] = origin[j].value_or(0);
    result.log_mask |= origin[j] ? 1U << j : 0;
  }
  return result;
}

point parameter_box::to_coordinates(const point& p) const {
  const edraw_box kernel_box = to_kernel_box();
  point z{};
  for (std::size_t j = 0; j < dimension; ++j) {
    z[j] = edraw_get_coordinate(&kernel_box, j, to_scale(*this, j, p[j]));
  }
  return z;
}

point parameter_box::to_parameters(const point& z) const {
  point p{};
  for (std::size_t j = 0; j < dimension; ++j) {
    const double fraction = (z[j] + 1) / 2 * (1 - warp[j]) / (1 - warp[j] * z[j]);
    p[j] = std::lerp(to_scale(*this, j, lower[j]), to_scale(*this, j, upper[j]), fraction);
    if (origin[j]) p[j] = *origin[j] + std::copysign(std::exp(p[j]), lower[j] - *origin[j]);
    p[j] = std::clamp(p[j], lower[j], upper[j]);
    if (fraction == 0 || fraction == 1) p[j] = fraction == 0 ? lower[j] : upper[j];
  }
  return p;
}

point parameter_box::get_quasi_random_point(std::size_t index) const {
  constexpr point steps{0.6180339887498949, 0.4142135623730951, 0.7320508075688772};
  constexpr double phase = 0.31;
  point z{};
  for (std::size_t j = 0; j < dimension; ++j) {
    const double fraction = std::fmod(phase + static_cast<double>(index + 1) * steps[j], 1.0);
    z[j] = std::cos(std::numbers::pi * fraction);
  }
  return to_parameters(z);
}

bool parameter_box::contains(const point& p) const {
  for (std::size_t j = 0; j < dimension; ++j) {
    if (p[j] < lower[j] || p[j] > upper[j]) return false;
  }
  return true;
}

double parameter_box::get_volume_fraction(const parameter_box& outer) const {
  double fraction = 1;
  for (std::size_t j = 0; j < dimension; ++j) {
    fraction *= (upper[j] - lower[j]) / (outer.upper[j] - outer.lower[j]);
  }
  return fraction;
}

double parameter_box::choose_pivot(std::size_t axis) const {
  const double offset = origin[axis].value_or(0);
  double pivot = offset + find_round_middle(lower[axis] - offset, upper[axis] - offset);
  // A guide cell includes its end of smaller magnitude, which is its upper end if negative.
  if (pivot < 0) pivot = std::nextafter(pivot, 0.0);
  return std::clamp(pivot, std::nextafter(lower[axis], inf), upper[axis]);
}

std::size_t parameter_box::find_shallowest_axis() const {
  std::size_t best = 0;
  for (std::size_t j = 1; j < dimension; ++j) {
    if (is_divisible(j) && (!is_divisible(best) || depth[j] < depth[best])) best = j;
  }
  return best;
}

parameter_box parameter_box::get_part(std::size_t axis, double pivot, bool is_upper) const {
  // Subnormal parameters would slow every evaluation, and a polynomial cannot tell them from 0.
  constexpr double below_zero = -1e-300;
  parameter_box part = *this;
  if (is_upper) {
    part.lower[axis] = pivot;
  } else {
    part.upper[axis] = pivot == 0 ? std::max(lower[axis], below_zero) : std::nextafter(pivot, -inf);
  }
  ++part.depth[axis];
  part.warp[axis] = part.is_warpable(axis) ? warp[axis] / 2 : 0;
  if (origin[axis]) {
    const double ratio = (part.upper[axis] - *origin[axis]) / (part.lower[axis] - *origin[axis]);
    if (ratio < max_linear_ratio && ratio > 1 / max_linear_ratio) part.origin[axis].reset();
  }
  return part;
}

void box_tree::split(std::size_t index, std::size_t axis, double pivot) {
  assert(is_leaf(index));
  nodes_[index].axis = axis;
  nodes_[index].first_child = nodes_.size();
  for (const bool is_upper : {false, true}) {
    nodes_.push_back({box(index).get_part(axis, pivot, is_upper)});
  }
}

}  // namespace entrodraw::families
