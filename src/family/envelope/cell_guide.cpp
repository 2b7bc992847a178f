#include "family/envelope/cell_guide.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

namespace entrodraw::families {
namespace {

constexpr std::size_t max_cell_guide_size = std::size_t{1} << 16;

std::uint32_t count_entries(const edraw_cell_axis& axis) {
  const std::uint64_t last = edraw_to_bits(std::max(-axis.lower, axis.upper)) << 1 >> axis.shift;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(last - axis.first, UINT32_MAX - 1)) + 1;
}

void set_shift(edraw_cell_axis& axis, std::uint32_t shift) {
  const double min_abs = std::max(axis.lower, -axis.upper);
  const double first = min_abs > 0 ? min_abs : 0x1p-15 * std::max(-axis.lower, axis.upper);
  axis.shift = shift;
  axis.first = edraw_to_bits(first) << 1 >> shift;
  if (axis.lower < 0 && axis.upper >= 0) axis.sign_offset = count_entries(axis);
}

edraw_cell_axis make_cell_axis(const parameter& range) {
  constexpr std::uint32_t max_entry_count = 4096;  // For each sign.
  edraw_cell_axis axis{range.lower, range.upper, 0, 0, 0, 0, range.is_integer ? 1U : 0U};
  do {
    set_shift(axis, axis.shift + 1);
  } while (count_entries(axis) > max_entry_count);
  return axis;
}

bool starts_entry(const edraw_cell_axis& axis, double p) {
  return edraw_get_axis_entry(&axis, p) != edraw_get_axis_entry(&axis, std::nextafter(p, -inf));
}

// The fewest entries that separate the slabs, so that the guide stays in the L1 cache.
void coarsen_axis(edraw_cell_axis& axis, std::span<const double> starts) {
  constexpr std::uint32_t binade_shift = 53;
  for (edraw_cell_axis coarse = axis; coarse.shift < binade_shift; axis = coarse) {
    set_shift(coarse, coarse.shift + 1);
    if (!std::ranges::all_of(starts.subspan(1), [&](double p) { return starts_entry(coarse, p); }))
      return;
  }
}

// Each list starts with the lower end of the range.
std::vector<std::vector<double>> select_slab_starts(const envelope& model) {
  std::vector<std::vector<double>> starts;
  starts.reserve(model.parameter_count);
  for (std::size_t j = 0; j < model.parameter_count; ++j) starts.push_back({model.axes[j].lower});
  std::size_t size = 1;
  for (std::deque links{model.root}; !links.empty(); links.pop_front()) {
    if (links.front() % EDRAW_LINK_UNIT != EDRAW_NODE) continue;
    const auto& [pivot, j, children] = model.splits[links.front() / EDRAW_LINK_UNIT];
    links.insert(links.end(), std::begin(children), std::end(children));
    const edraw_cell_axis& axis = model.axes[j];
    const auto position = std::ranges::lower_bound(starts[j], pivot);
    const std::size_t larger_size = size + size / starts[j].size();
    if (pivot > axis.lower && pivot <= axis.upper && larger_size <= max_cell_guide_size &&
        (position == starts[j].end() || *position != pivot) && starts_entry(axis, pivot)) {
      starts[j].insert(position, pivot);
      size = larger_size;
    }
  }
  return starts;
}

// The minimum p that has this entry.
double get_entry_start(const edraw_cell_axis& axis, std::uint32_t entry) {
  const std::uint32_t count = count_entries(axis);
  const std::uint64_t index = entry % count;
  if (entry >= count || axis.upper < 0)
    return -edraw_from_bits(((axis.first + index + 1) << axis.shift >> 1) - 1);
  return index == 0 ? 0 : edraw_from_bits((axis.first + index) << axis.shift >> 1);
}

}  // namespace

void build_cell_guide(envelope& model, std::span<const parameter> parameters) {
  model.parameter_count = static_cast<std::uint32_t>(parameters.size());
  std::ranges::transform(parameters, model.axes.begin(), make_cell_axis);
  const std::vector<std::vector<double>> starts = select_slab_starts(model);
  std::size_t stride = 1;
  model.axis_guide.clear();
  for (std::size_t j = 0; j < parameters.size(); stride *= starts[j++].size()) {
    edraw_cell_axis& axis = model.axes[j];
    coarsen_axis(axis, starts[j]);
    axis.offset = static_cast<std::uint32_t>(model.axis_guide.size());
    for (std::uint32_t entry = 0; entry < count_entries(axis) + axis.sign_offset; ++entry) {
      const double start = std::max(get_entry_start(axis, entry), axis.lower);
      const auto slab = std::ranges::upper_bound(starts[j], start) - starts[j].begin() - 1;
      model.axis_guide.push_back(static_cast<std::uint16_t>(slab * stride));
    }
  }
  model.cell_guide.assign(stride, model.root);
  for (std::size_t index = 0; index < stride; ++index) {
    std::array<domain, max_family_parameters> slabs{};  // Each excludes its upper end.
    for (std::size_t j = 0, rest = index; j < parameters.size(); rest /= starts[j++].size()) {
      const std::size_t slab = rest % starts[j].size();
      slabs[j] = {starts[j][slab], slab + 1 < starts[j].size() ? starts[j][slab + 1] : inf};
    }
    for (std::uint32_t& link = model.cell_guide[index]; link % EDRAW_LINK_UNIT == EDRAW_NODE;) {
      const auto& [pivot, j, children] = model.splits[link / EDRAW_LINK_UNIT];
      if (pivot > slabs[j].lower && pivot < slabs[j].upper) break;
      link = children[pivot <= slabs[j].lower ? 1 : 0];
    }
  }
}

}  // namespace entrodraw::families
