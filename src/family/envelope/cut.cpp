#include "family/envelope/cut.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "family/envelope/envelope.hpp"

namespace entrodraw::families {
namespace {

// The first bin for which `is_before` is false, or else the last. A branch would be unpredictable.
template <class Predicate>
const edraw_bin& search_bins(std::span<const edraw_bin> bins, Predicate is_before) {
  std::size_t index = 0;
  for (std::size_t step = bins.size() / 2; step > 0; step /= 2) {
    index += step * static_cast<std::size_t>(is_before(bins[index + step - 1]));
  }
  return bins[index];
}

// The envelope's mass before t in a component, with that of all earlier components.
double get_preceding_mass(std::span<const edraw_bin> bins, std::uint32_t component, double t) {
  const auto is_before = [=](const edraw_bin& bin) {
    return static_cast<int>(bin.component < component) +
           (static_cast<int>(bin.component == component) & static_cast<int>(bin.end <= t));
  };
  const edraw_bin& bin = search_bins(bins, is_before);
  if (is_before(bin) != 0) return bin.preceding + bin.mass;
  if (bin.component > component || t <= bin.start) return bin.preceding;
  return bin.preceding + bin.mass * get_trial_probability(bin, t);
}

}  // namespace

std::optional<double> draw_in_cut(const edraw_envelope& e, std::uint64_t word, domain cut,
                                  const double* p) {
  const std::uint32_t cell = edraw_find_cell(&e, edraw_get_cell_link(&e, e.parameter_count, p), p);
  if (!has_bins(cell)) return {};
  const std::span bins(e.bins + edraw_get_first_bin(cell), edraw_count_bins(cell));
  const double* record = edraw_get_cell(&e, e.parameter_count, cell);
  std::array<double, EDRAW_REGISTER_COUNT> registers;  // NOLINT(*-member-init)
  std::copy_n(p, e.parameter_count, registers.begin() + EDRAW_FIRST_PARAMETER);
  std::array<domain, max_component_count> masses;  // NOLINT(*-member-init)
  const std::uint32_t last = bins.back().component;
  double total = 0;
  for (std::uint32_t c = 0; c <= last; ++c) {
    const double origin = edraw_run(&e.code, &e.components[c].origin, registers.data());
    const double scale = edraw_run(&e.code, &e.components[c].scale, registers.data());
    const auto [start, end] =
        std::minmax({(cut.lower - origin) / scale, (cut.upper - origin) / scale});
    masses[c] = {get_preceding_mass(bins, c, start), get_preceding_mass(bins, c, end)};
    total += masses[c].upper - masses[c].lower;
  }
  // Below this, rounding of the positions or the omitted bins could matter.
  constexpr double min_total = 0.05;
  for (std::uint64_t trial = 0; trial < EDRAW_MAX_TRIALS && total > min_total; ++trial) {
    const std::uint64_t bits = edraw_get_retry_word(word, trial);
    double position = total * edraw_to_unit(bits);
    std::uint32_t c = 0;
    for (; c < last && position >= masses[c].upper - masses[c].lower; ++c)
      position -= masses[c].upper - masses[c].lower;
    position += masses[c].lower;
    const edraw_bin& bin =
        search_bins(bins, [=](const edraw_bin& b) { return b.preceding + b.mass <= position; });
    if (bin.mass == 0) continue;
    const double u = std::min((position - bin.preceding) / bin.mass, 1 - 0x1p-53);
    const double height = edraw_to_unit(edraw_hash(bits)) * double{EDRAW_HEIGHT};
    const auto index = static_cast<std::size_t>(&bin - e.bins);
    const double squeeze = edraw_get_squeeze(edraw_get_slot(&e, index), e.parameter_count, p);
    if (height >= edraw_get_band_end(squeeze, e.aliases[index])) continue;
    const double band_start = edraw_get_band_start(squeeze, e.aliases[index]);
    double jacobian = 1;
    registers[0] = edraw_map_trial(&bin, u, &jacobian);
    const double min_weight =
        height < band_start ? -1 : edraw_get_min_weight(&bin, height, jacobian);
    double x = 0;
    if (edraw_finish_trial(&e, &bin, record, min_weight, registers.data(), &x) != 0) {
      return std::clamp(x, cut.lower, cut.upper);
    }
  }
  return {};
}

}  // namespace entrodraw::families
