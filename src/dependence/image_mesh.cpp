#include "dependence/image_mesh.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "dependence/pushforward.hpp"
#include "univariate/encoder/region.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::dependence {
namespace {

using univariate::tail;

/// The mass between two nodes, from the tail in which it has more significant digits.
double subtract_masses(const mesh_node& first, const mesh_node& last) {
  return std::max(last.below < first.above ? last.below - first.below : first.above - last.above,
                  0.0);
}

/// Whether `subtract_masses` has too few digits to divide the cell.
bool is_below_cdf_resolution(const image_cell& cell) {
  return cell.mass < 1e-9 * std::min(cell.nodes[2].below, cell.nodes[0].above);
}

uniform_mass make_uniform_mass(double a, double b, double mass) {
  return {std::min(a, b), std::max(a, b), mass};
}

/// Omits a half of the cell that holds a jump or a pole, so that no mass is put into a gap of g(X).
void set_image(image_cell& cell) {
  constexpr double max_variation_ratio = 100;
  const auto [y0, y1, y2] = std::array{cell.nodes[0].y, cell.nodes[1].y, cell.nodes[2].y};
  const auto get_variation = [](double a, double b) {
    return is_usable(a) && is_usable(b) ? std::abs(b - a) : inf;
  };
  const double left = get_variation(y0, y1);
  const double right = get_variation(y1, y2);
  cell.is_continuous = cell.fraction > 0 && std::max(left, right) < inf &&
                       std::max(left, right) <= max_variation_ratio * std::min(left, right);
  if (cell.is_continuous) {
    cell.image = {make_uniform_mass(y0, y1, cell.mass * cell.fraction),
                  make_uniform_mass(y1, y2, cell.mass * (1 - cell.fraction))};
  } else if (std::min(left, right) < inf) {
    cell.image[0] = make_uniform_mass(left < right ? y0 : y2, y1, cell.mass);
  } else {
    for (const double y : {y0, y2, y1}) {
      if (is_usable(y)) cell.image[0] = {y, y, cell.mass};
    }
  }
}

}  // namespace

image_mesh::image_mesh(const distribution<>& x, unary_function g, std::span<const double> probes)
    : g_(std::move(g)) {
  constexpr std::size_t probes_per_cell = 16;
  separate_point_masses(detail::access::get_state(x).trained().encoder);
  if (continuous_.components.empty()) return;
  const double max_x = continuous_.max_x();
  probes_.push_back(make_node(continuous_.min_x()));
  for (const double position : probes) {
    // The last cell may have a single interval, which needs a double for its middle node.
    const bool is_inside = position > probes_.back().x && std::nextafter(position, inf) < max_x;
    if (is_inside && continuous_.density(position) > 0) probes_.push_back(make_node(position));
  }
  probes_.push_back(make_node(max_x));
  for (std::size_t i = 0; i + 1 < probes_.size(); i += probes_per_cell) {
    const mesh_node& last = probes_[std::min(i + probes_per_cell, probes_.size() - 1)];
    const double mass = subtract_masses(probes_[i], last);
    if (mass > 0) cells_.push_back(make_cell(probes_[i], last, mass));
  }
}

void image_mesh::refine_cell(std::size_t index, double max_error) {
  constexpr double min_mass = 1e-30;
  constexpr double min_singular_ratio = 0.2;  // Where g is smooth, bisection gives at most 1/4.
  for (bool is_singular = true; is_singular;) {
    const image_cell parent = cells_[index];
    if (parent.fraction == 0 || parent.mass < min_mass) return;
    const auto& [first, middle, last] = parent.nodes;
    image_cell worse = make_cell(first, middle, parent.mass * parent.fraction);
    image_cell better = make_cell(middle, last, parent.mass * (1 - parent.fraction));
    if (worse.fraction == 0 || better.fraction == 0) return;
    if (worse.error < better.error) std::swap(worse, better);
    is_singular = worse.error > std::max(max_error, 2 * better.error) &&
                  worse.error > min_singular_ratio * parent.error;
    cells_[index] = worse;
    cells_.push_back(better);
  }
}

void image_mesh::separate_point_masses(const univariate::encoder& source) {
  for (const univariate::component& term : source.components) {
    univariate::component rest{{}, term.series};
    double mass = 0;
    for (const univariate::cdf_segment& segment : term.segments) {
      if (segment.shape == univariate::segment_shape::point_mass) {
        const double y = evaluate_g(segment.span.lower);
        point_masses_.push_back({y, y, segment.mass});
        point_positions_.push_back(segment.span.lower);
      } else {
        rest.segments.push_back(segment);
        mass += segment.mass;
      }
    }
    if (mass > 0) continuous_.components.emplace_back(std::move(rest)).normalize(mass);
  }
}

double image_mesh::evaluate_g(double x) const {
  const double y = g_(x);
  return std::abs(y) < univariate::min_magnitude ? 0 : y;
}

mesh_node image_mesh::make_node(double x) const {
  return {x, evaluate_g(x), continuous_.signed_probability(tail::lower, x),
          -continuous_.signed_probability(tail::upper, x)};
}

image_cell image_mesh::make_cell(const mesh_node& first, const mesh_node& last, double mass) const {
  image_cell cell{.nodes = {first, first, last}, .mass = mass};
  set_middle_node(cell);
  set_image(cell);
  estimate_error(cell);
  return cell;
}

void image_mesh::set_middle_node(image_cell& cell) const {
  constexpr double median_tolerance = 0.1;
  auto& [first, middle, last] = cell.nodes;
  double x = std::midpoint(first.x, last.x);
  const bool uses_density = is_below_cdf_resolution(cell);
  if (!uses_density) {
    const tail from = last.below < first.above ? tail::lower : tail::upper;
    const double target = (from == tail::lower ? first.below : -first.above) + cell.mass / 2;
    x = continuous_.invert(from, target, median_tolerance * cell.mass, first.x, last.x, x);
  }
  if (!(x > first.x && x < last.x) || (uses_density && continuous_.density(x) == 0)) return;
  const mesh_node node = make_node(x);
  const auto get_mass = [&](const mesh_node& a, const mesh_node& b) {
    if (!uses_density) return subtract_masses(a, b);
    return (b.x - a.x) * continuous_.density(std::midpoint(a.x, b.x));
  };
  const double left = get_mass(first, node);
  const double fraction = left / (left + get_mass(node, last));
  if (!(fraction > 0 && fraction < 1)) return;
  middle = node;
  cell.fraction = fraction;
}

// The error of one linear segment across the cell, which exceeds that of the two in `image`.
void image_mesh::estimate_error(image_cell& cell) const {
  if (cell.is_undefined()) return;
  const mesh_node& first = cell.nodes[0];
  const mesh_node& last = cell.nodes[2];
  const double rounding =
      2 * std::numeric_limits<double>::epsilon() * std::max(std::abs(first.y), std::abs(last.y));
  const bool has_usable_ends = is_usable(first.y) && is_usable(last.y);
  cell.min_y = cell.max_y = cell.image[0].lower;
  const auto include_point = [&](double y, double fraction) {
    const double clamped = std::clamp(y, -univariate::max_magnitude, univariate::max_magnitude);
    cell.min_y = std::min(cell.min_y, clamped);
    cell.max_y = std::max(cell.max_y, clamped);
    const double deviation = std::abs(y - std::lerp(first.y, last.y, fraction)) - rounding;
    if (has_usable_ends && deviation <= 0) return;
    const double ratio = deviation / std::abs(last.y - first.y);
    cell.error = std::max(cell.error, cell.mass * (has_usable_ends && ratio < 1 ? ratio : 1));
  };
  include_point(first.y, 0);
  include_point(last.y, 1);
  include_point(cell.nodes[1].y, cell.fraction);
  if (cell.fraction == 0 && first.y != last.y) cell.error = cell.mass;
  auto probe = std::ranges::upper_bound(probes_, first.x, {}, &mesh_node::x);
  for (; probe != probes_.end() && probe->x < last.x; ++probe) {
    include_point(probe->y, is_below_cdf_resolution(cell)
                                ? (probe->x - first.x) / (last.x - first.x)
                                : subtract_masses(first, *probe) / subtract_masses(first, last));
  }
}

}  // namespace entrodraw::dependence
