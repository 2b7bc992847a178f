#include "family/envelope/cell_packing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

namespace entrodraw::families {
namespace {

// Vose's algorithm, which is exact on integers.
void set_aliases(std::span<std::uint32_t> aliases, std::vector<std::uint32_t> masses) {
  constexpr std::uint32_t capacity = 1U << EDRAW_THRESHOLD_BITS;
  std::vector<std::uint32_t> underfull;
  std::vector<std::uint32_t> overfull;
  for (std::uint32_t i = 0; i < masses.size(); ++i)
    (masses[i] < capacity ? underfull : overfull).push_back(i);
  while (!underfull.empty()) {
    const std::uint32_t low = underfull.back();
    const std::uint32_t high = overfull.back();
    underfull.pop_back();
    aliases[low] |= masses[low] << (32 - EDRAW_THRESHOLD_BITS) | (low ^ high);
    masses[high] -= capacity - masses[low];
    if (masses[high] >= capacity) continue;
    overfull.pop_back();
    underfull.push_back(high);
  }
}

struct slot_map {
  double start;
  double width;

  /// Whether the lower half of `start` is 0.
  [[nodiscard]] bool is_short() const { return edraw_to_bits(start) << 32 == 0; }
};

// Nothing if a slot cannot give the positions in `bin`.
std::optional<slot_map> get_slot_map(const envelope& output, const mesh_bin& bin) {
  const auto map =
      output.has_moving_map() ? std::array{0.0, 1.0} : output.get_constant_map(bin.box.component);
  if (output.variable_count > 1 || !map || std::abs((*map)[1]) != 1 || !fits_slot(bin)) return {};
  const auto [origin, scale] = *map;
  const auto [start, end] = bin.box.ranges[0];
  return {{origin + scale * start, scale * (end - start)}};
}

// `value` must be a result of round_to_half.
void set_half(std::span<std::uint32_t> slot, std::size_t index, double value) {
  slot[EDRAW_SLOT_HALVES + index / 2] |=
      std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> (index % 2 == 0 ? 16 : 0);
}

// `fill` is the fraction of the bin's mass that the band's own envelope would take.
void append_slot(const cell_mesh& mesh, const mesh_bin& bin, double fill, envelope& output) {
  constexpr double float_error = 0x1p-22;
  constexpr double max_root = 126;
  const linear_band& band = bin.band;
  const std::size_t first = output.slots.size();
  output.slots.resize(first + output.slot_size);
  const std::span slot = std::span(output.slots).subspan(first);
  const double height = fill * double{EDRAW_HEIGHT};
  double top = height * (1 - band.depth);
  double error = 8 * float_error * double{EDRAW_HEIGHT};
  for (std::size_t j = 0; j < output.parameter_count; ++j) {
    const auto [lower, upper] = mesh.box[j];
    const double radius = std::abs(height * band.slopes[j]);
    const double slope = height * band.slopes[j] / (upper / 2 - lower / 2);
    const bool is_in_range = std::abs(slope) > 0x1p-120 && std::abs(slope) < 0x1p120;
    const double stored = is_in_range ? round_to_half(slope) : 0;
    const double rounding = float_error * std::abs(slope) * std::max(-lower, upper) +
                            std::abs(stored - slope) * (upper / 2 - lower / 2);
    const bool is_stored = is_in_range && rounding < radius;
    error += is_stored ? rounding : radius;
    if (!is_stored) continue;
    set_half(slot, EDRAW_HALF_SLOPES + j, stored);
    top -= stored * (lower / 2 + upper / 2);
  }
  // The thickest band starts below 0 and ends above the envelope.
  const double thickness = height * band.thickness + 2 * error;
  const double root = std::ceil(std::sqrt(thickness / double{EDRAW_THICKNESS_UNIT}));
  double offset = top + error - thickness;
  if (!(root < max_root)) {
    std::ranges::fill(slot, 0);
    offset = -1;
  }
  auto fields = static_cast<std::uint32_t>(root < max_root ? root : max_root) * 2 * EDRAW_SLOW;
  const std::uint32_t extension = edraw_get_extension_index(output.parameter_count);
  const std::optional<slot_map> map = get_slot_map(output, bin);
  const bool has_map = map && (slot.size() > extension || map->is_short());
  if (has_map) {
    slot[EDRAW_SLOT_START] = static_cast<std::uint32_t>(edraw_to_bits(map->start) >> 32);
    if (slot.size() > extension)
      slot[extension] = static_cast<std::uint32_t>(edraw_to_bits(map->start));
    set_half(slot, EDRAW_HALF_WIDTH, map->width);
    set_half(slot, EDRAW_HALF_SKEW, band.skews[0]);
  }
  if (!has_map || bin.bound.is_conditional) {
    fields |= EDRAW_SLOW;
    offset -= 2 * double{EDRAW_HEIGHT};
  }
  slot[EDRAW_SLOT_OFFSET] = std::bit_cast<std::uint32_t>(static_cast<float>(offset));
  output.aliases.push_back(fields);
}

void append_cell_record(const cell_mesh& mesh, double log_scale, std::size_t bin_count,
                        envelope& output) {
  const std::size_t size =
      output.cells.size() + bin_count / min_cell_size * (2 * output.parameter_count + 1);
  output.cells.push_back(log_scale);
  for (std::size_t j = 0; j < output.parameter_count; ++j) {
    const auto [lower, upper] = mesh.box[j];
    const double scale = upper - lower > 0x1p-1000 ? 2 / (upper - lower) : 0;
    output.cells.insert(output.cells.end(), {lower / 2 + upper / 2, scale * mesh.slopes[j]});
  }
  output.cells.resize(size);
}

}  // namespace

std::size_t get_padded_count(const cell_mesh& mesh) {
  return std::bit_ceil(std::max<std::size_t>(mesh.bins.size(), min_cell_size));
}

double get_extended_fraction(const cell_mesh& mesh, const envelope& output) {
  double fraction = 0;
  for (const mesh_bin& bin : mesh.bins) {
    const std::optional<slot_map> map = get_slot_map(output, bin);
    if (map && !map->is_short() && !bin.bound.is_conditional) fraction += mesh.get_fraction(bin);
  }
  return fraction;
}

std::uint32_t pack_cell(const cell_mesh& mesh, envelope& output) {
  const std::size_t d = output.variable_count;
  const std::size_t count = get_padded_count(mesh);
  const std::size_t first = output.aliases.size();
  const auto total = static_cast<std::uint32_t>(count << EDRAW_THRESHOLD_BITS);
  const double scale = total - 2.0 * static_cast<double>(count);
  append_cell_record(mesh, mesh.log_total - std::log(scale), count, output);
  std::vector<std::uint32_t> masses(count);
  for (std::size_t i = 0; i < mesh.bins.size(); ++i) {
    masses[i] = static_cast<std::uint32_t>(std::ceil(scale * mesh.get_fraction(mesh.bins[i])));
  }
  *std::ranges::max_element(masses) += total - std::accumulate(masses.begin(), masses.end(), 0U);
  std::uint32_t preceding = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const mesh_bin& bin = mesh.bins[std::min(i, mesh.bins.size() - 1)];
    const double fill = masses[i] == 0 ? 0 : scale * mesh.get_fraction(bin) / masses[i];
    append_slot(mesh, bin, fill, output);
    for (std::size_t k = 0; k < d; ++k) {
      const auto [start, end] = bin.box.ranges[k];
      output.bins.push_back({start, end, masses[i], static_cast<float>(bin.band.skews[k]),
                             preceding, static_cast<std::uint16_t>(bin.box.component),
                             static_cast<std::uint16_t>(bin.bound.is_conditional)});
    }
    preceding += masses[i];
  }
  set_aliases(std::span(output.aliases).subspan(first), masses);
  return static_cast<std::uint32_t>(first * EDRAW_LINK_UNIT + 64 - std::countr_zero(count));
}

}  // namespace entrodraw::families
