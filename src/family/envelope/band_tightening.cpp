#include "family/envelope/band_tightening.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "family/envelope/affine_form.hpp"

namespace entrodraw::families {
namespace {

/// Bounds on one sub-box, with the ranges of its coordinates in [-1, 1].
struct sub_box {
  log_bound bound;
  std::array<domain, EDRAW_MAX_VARIABLES> bin_ranges{};
  cell_box cell_ranges{};
};

/// Divides some axes of a box into equal parts.
class box_grid {
 public:
  box_grid(std::vector<std::size_t> axes, std::size_t part_count)
      : axes_(std::move(axes)), part_count_(part_count) {}

  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(std::pow(part_count_, axes_.size()));
  }

  /// Narrows `ranges` to sub-box `index`, and returns its coordinates in the whole box.
  template <std::size_t N>
  std::array<domain, N> select(std::array<domain, N>& ranges, std::size_t index) const {
    std::array<domain, N> coordinates;
    coordinates.fill({-1, 1});
    const auto count = static_cast<double>(part_count_);
    for (const std::size_t axis : axes_) {
      const auto [lower, upper] = ranges[axis];
      const auto position =
          static_cast<double>(std::exchange(index, index / part_count_) % part_count_);
      const domain part{std::lerp(lower, upper, position / count),
                        std::lerp(lower, upper, (position + 1) / count)};
      ranges[axis] = part;
      coordinates[axis] = {2 * ((part.lower - lower) / (upper - lower)) - 1,
                           2 * ((part.upper - lower) / (upper - lower)) - 1};
    }
    return coordinates;
  }

 private:
  std::vector<std::size_t> axes_;
  std::size_t part_count_;
};

double get_middle(domain range) { return (range.lower + range.upper) / 2; }

// The least-squares plane through the centres of `parts`, whose axes are orthogonal.
log_bound fit_plane(std::span<const sub_box> parts) {
  const auto fit_slope = [&](auto get_range) {
    double moment = 0;
    double norm = 0;
    for (const sub_box& part : parts) {
      const double z = get_middle(get_range(part));
      moment += z * (part.bound.centre - parts.front().bound.centre);
      norm += z * z;
    }
    return norm > 0 ? moment / norm : 0;
  };
  log_bound plane{.error = 0, .may_vanish = false};
  for (const sub_box& part : parts)
    plane.centre += part.bound.centre / static_cast<double>(parts.size());
  for (std::size_t k = 0; k < plane.bin_slopes.size(); ++k)
    plane.bin_slopes[k] = fit_slope([k](const sub_box& part) { return part.bin_ranges[k]; });
  for (std::size_t j = 0; j < plane.cell_slopes.size(); ++j)
    plane.cell_slopes[j] = fit_slope([j](const sub_box& part) { return part.cell_ranges[j]; });
  return plane;
}

// The range of the weight, in units of the envelope's height, less the linear part of `band`.
domain bound_residual(const sub_box& part, const linear_band& band,
                      const parameter_values& scale_slopes, std::size_t d) {
  using form = affine_form<EDRAW_INPUT_COUNT>;
  form log_height{part.bound.centre - band.log_mass, {}, part.bound.error};
  form linear;
  for (std::size_t j = 0; j < scale_slopes.size(); ++j) {
    const double centre = get_middle(part.cell_ranges[j]);
    const double radius = part.cell_ranges[j].upper - centre;
    log_height.centre -= scale_slopes[j] * centre;
    log_height.slopes[d + j] = part.bound.cell_slopes[j] - scale_slopes[j] * radius;
    linear.centre += band.slopes[j] * centre;
    linear.slopes[d + j] = band.slopes[j] * radius;
  }
  std::copy_n(part.bound.bin_slopes.begin(), d, log_height.slopes.begin());
  log_height.set_range(-inf, inf);
  for (std::size_t k = 0; k < d; ++k) {  // 1 / density is the square of a linear function.
    const auto get_root = [&](double z) {
      return 1 / std::sqrt(get_trial_density(band.skews[k], (z + 1) / 2));
    };
    const auto [start, end] = part.bin_ranges[k];
    form root{(get_root(start) + get_root(end)) / 2};
    root.slopes[k] = (get_root(end) - get_root(start)) / 2;
    log_height = log_height + log(square(root.set_range(0, inf)));
  }
  return (exp(log_height) - linear.set_range(-inf, inf)).range;
}

std::optional<linear_band> fit_band(std::span<const sub_box> parts,
                                    const parameter_values& scale_slopes, std::size_t d) {
  constexpr double max_magnitude = 1e8;  // So that rounding is within the margin.
  const auto is_bounded = [](const sub_box& part) {
    return !part.bound.may_vanish && part.bound.error + std::abs(part.bound.centre) < max_magnitude;
  };
  if (!std::ranges::all_of(parts, is_bounded)) return {};
  linear_band band = make_band(fit_plane(parts), scale_slopes, d);
  domain residual{inf, -inf};
  for (const sub_box& part : parts) {
    const auto [lower, upper] = bound_residual(part, band, scale_slopes, d);
    residual = {std::min(residual.lower, lower), std::max(residual.upper, upper)};
  }
  double radius = 0;
  for (const double slope : band.slopes) radius += std::abs(slope);
  const double height = (residual.upper + radius) * (1 + linear_band::margin);
  band.log_mass += std::log(height);
  for (double& slope : band.slopes) slope /= height;
  band.depth = radius / height;
  band.thickness = 1 - band.depth - residual.lower / height + linear_band::margin;
  return band;
}

// The parameters that the weights depend on, and that vary in the cell.
std::vector<std::size_t> list_active_axes(const cell_mesh& mesh) {
  std::vector<std::size_t> axes;
  for (std::size_t j = 0; j < mesh.box.size(); ++j) {
    const auto has_slope = [j](const mesh_bin& bin) { return bin.bound.cell_slopes[j] != 0; };
    if (mesh.box[j].lower < mesh.box[j].upper && std::ranges::any_of(mesh.bins, has_slope))
      axes.push_back(j);
  }
  return axes;
}

}  // namespace

void tighten_bands(cell_mesh& mesh, weight_bounder& bounder, std::size_t variable_count,
                   double min_fraction) {
  constexpr std::array<std::size_t, 7> part_counts{0, 4, 4, 3, 3, 2, 2};  // By the number of axes.
  const std::size_t d = variable_count;
  const std::vector<std::size_t> axes = list_active_axes(mesh);
  if (d + axes.size() >= part_counts.size()) return;
  std::vector<std::size_t> variables{0, 1, 2};
  variables.resize(d);
  const box_grid cell_grid(axes, part_counts[d + axes.size()]);
  const box_grid bin_grid(variables, part_counts[d + axes.size()]);

  std::vector<std::pair<mesh_bin*, std::vector<sub_box>>> selected;
  for (mesh_bin& bin : mesh.bins) {
    const bool is_linear = std::ranges::none_of(
        bin.box.ranges, [](domain range) { return is_logarithmic(range.lower, range.upper); });
    if (is_linear && mesh.get_fraction(bin) * bin.band.get_band_fraction() > min_fraction)
      selected.push_back({&bin, {}});
  }
  for (std::size_t i = 0; i < cell_grid.size(); ++i) {
    cell_box cell = mesh.box;
    const cell_box cell_ranges = cell_grid.select(cell, i);
    bounder.set_cell(cell);
    for (auto& [bin, parts] : selected) {
      for (std::size_t index = 0; index < bin_grid.size(); ++index) {
        bin_box box = bin->box;
        const auto bin_ranges = bin_grid.select(box.ranges, index);
        sub_box& part = parts.emplace_back(bounder.bound(box), bin_ranges, cell_ranges);
        for (std::size_t k = 0; k < d; ++k)  // To the Jacobian of the whole bin.
          part.bound.centre -= std::log((bin_ranges[k].upper - bin_ranges[k].lower) / 2);
      }
    }
  }
  for (const auto& [bin, parts] : selected) {
    const std::optional<linear_band> band = fit_band(parts, mesh.slopes, d);
    if (band && std::exp(band->log_mass - bin->band.log_mass) * band->get_band_fraction() <
                    bin->band.get_band_fraction())
      bin->band = *band;
  }
}

}  // namespace entrodraw::families
