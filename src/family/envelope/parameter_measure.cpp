#include "family/envelope/parameter_measure.hpp"

#include <algorithm>
#include <cmath>

#include "family/model/parameter_box.hpp"

namespace entrodraw::families {
namespace {

double get_range_weight(const parameter& axis, domain range) {
  const double width = axis.upper - axis.lower;
  if (axis.is_integer) return (range.upper - range.lower + 1) / (width + 1);
  // A range that reaches 0 is logarithmic down to a small fraction of its width.
  const double min_abs = std::max(axis.lower, -axis.upper);
  const double scale = min_abs > 0 ? min_abs / 2 : 1e-4 * width;
  const double log_fraction = min_abs > 0 ? 0.75 : 0.15;
  const auto to_log = [&](domain r) {
    return std::asinh(r.upper / scale) - std::asinh(r.lower / scale);
  };
  const double linear = (range.upper - range.lower) / width;
  const double logarithmic = to_log(range) / to_log({axis.lower, axis.upper});
  return logarithmic >= 0 && logarithmic <= 1 ? std::lerp(linear, logarithmic, log_fraction)
                                              : linear;
}

}  // namespace

cell_box get_root_cell(std::span<const parameter> parameters) {
  cell_box cell{};
  for (std::size_t j = 0; j < parameters.size(); ++j)
    cell[j] = {parameters[j].lower, parameters[j].upper};
  return cell;
}

double get_cell_weight(std::span<const parameter> parameters, const cell_box& cell) {
  double weight = 1;
  for (std::size_t j = 0; j < parameters.size(); ++j)
    weight *= get_range_weight(parameters[j], cell[j]);
  return weight;
}

double get_kronecker_coordinate(std::size_t index, std::size_t axis) {
  constexpr std::array<double, EDRAW_INPUT_COUNT> primes{2,  3,  5,  7,  11, 13,
                                                         17, 19, 23, 29, 31, 37};
  const double multiple = static_cast<double>(index + 1) * std::sqrt(primes[axis]);
  return multiple - std::floor(multiple);
}

parameter_values get_sample_point(std::span<const parameter> parameters, const cell_box& cell,
                                  std::size_t index) {
  parameter_values p{};
  for (std::size_t j = 0; j < parameters.size(); ++j) {
    const auto [lower, upper] = cell[j];
    const double u = get_kronecker_coordinate(index, j);
    if (parameters[j].is_integer) {
      p[j] = std::floor(std::lerp(lower, upper + 1, u));
    } else if (index % 2 == 1 && (lower > 0 || upper < 0)) {
      p[j] = std::copysign(
          std::exp(std::lerp(std::log(std::abs(lower)), std::log(std::abs(upper)), u)), lower);
    } else {
      p[j] = std::lerp(lower, upper, u);
    }
    p[j] = std::clamp(p[j], lower, upper);
  }
  return p;
}

parameter_values get_corner(const cell_box& cell, std::size_t index) {
  parameter_values p{};
  for (std::size_t j = 0; j < p.size(); ++j)
    p[j] = (index >> j & 1U) != 0 ? cell[j].upper : cell[j].lower;
  return p;
}

double choose_cell_pivot(const parameter& axis, domain range) {
  const double middle =
      range.lower < 0 && range.upper > 0 ? 0 : find_round_middle(range.lower, range.upper);
  // The guide reads |p|, so a negative round number belongs to the values below it.
  double pivot = middle < 0 ? std::nextafter(middle, inf) : middle;
  for (const double p : axis.points) {
    if (p > range.lower && p < range.upper) pivot = p;
  }
  return std::clamp(pivot, std::nextafter(range.lower, inf), range.upper);
}

domain get_range_part(const parameter& axis, domain range, double pivot, bool is_upper) {
  if (is_upper) return {axis.is_integer ? std::ceil(pivot) : pivot, range.upper};
  // The guide sends -0 to the negative side.
  if (pivot == 0) return {range.lower, 0};
  return {range.lower, axis.is_integer ? std::ceil(pivot) - 1 : std::nextafter(pivot, -inf)};
}

}  // namespace entrodraw::families
