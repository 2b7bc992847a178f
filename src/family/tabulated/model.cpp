#include "family/tabulated/model.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

namespace entrodraw::families {
namespace {

/// With this many cells for each interval, few cells hold more than one end of an interval.
constexpr std::size_t cells_per_interval = 4;
constexpr std::size_t min_guide_size = 32;

// Whether every table has mass, and the same intervals on the same base.
bool has_constant_shape(const table_set& set) {
  const auto get_intervals = [&](const edraw_table& table) {
    return std::span(set.intervals).subspan(table.first, table.end - table.first);
  };
  const auto is_same = [](const edraw_interval& a, const edraw_interval& b) {
    return a.preceding == b.preceding && a.start == b.start && a.end == b.end && a.a == b.a &&
           a.c == b.c;
  };
  return std::ranges::all_of(set.tables, [&](const edraw_table& table) {
    return table.integral > 0 && (table.law & EDRAW_UNIT_BASE) == 0 &&
           std::ranges::equal(get_intervals(table), get_intervals(set.tables.front()), is_same);
  });
}

// Cells are even in ln(p - origin), which suits a grid of energies and a uniform grid alike.
void choose_table_cells(const std::vector<edraw_table>& tables, edraw_tabulated& lookup) {
  constexpr std::size_t cells_per_table = 128;
  constexpr std::size_t max_cell_count = 1 << 15;
  const double lower = lookup.lower = tables.front().parameter;
  const double upper = lookup.upper = tables.back().parameter;
  const double gap = std::max(tables.front().next_parameter - lower, (upper - lower) * 0x1p-40);
  lookup.origin = lower > 0 ? 0 : std::nextafter(lower - gap, -inf);
  lookup.first_bits = edraw_to_bits(lower - lookup.origin);
  const std::size_t cell_count = std::min(cells_per_table * tables.size(), max_cell_count);
  while (edraw_get_table_cell(&lookup, upper) >= cell_count) ++lookup.shift;
}

}  // namespace

edraw_table& table_set::add_table(std::span<const linear_segment> segments) {
  constexpr std::size_t interval_bytes =
      sizeof(edraw_interval) + cells_per_interval * sizeof(std::uint32_t);
  constexpr std::size_t table_bytes = sizeof(edraw_table) + min_guide_size * sizeof(std::uint32_t);
  if ((intervals.size() + segments.size()) * interval_bytes + tables.size() * table_bytes >
      trained_model::max_bytes) {
    throw limit_exceeded(
        fmt::format("the tables need more than {} MB; use fewer points, or loosen the tolerance",
                    trained_model::max_bytes >> 20));
  }
  long double sum = 0;
  for (const linear_segment& segment : segments) sum += segment.mass();
  edraw_table& table = tables.emplace_back();
  table.integral = static_cast<double>(sum);
  table.first = table.continuum = static_cast<std::uint32_t>(intervals.size());
  const auto to_units = [&](double mass) { return mass / table.integral * 0x1p63; };
  std::uint64_t preceding = 0;
  std::size_t heaviest = 0;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const linear_segment& s = segments[i];
    const double a = to_units(s.start_weight / 2);
    intervals.push_back({preceding, s.start, s.end, a, to_units(s.end_weight / 2) - a});
    preceding += static_cast<std::uint64_t>(std::round(to_units(s.mass())));
    table.continuum += s.start == s.end ? 1 : 0;
    if (s.mass() >= segments[heaviest].mass()) heaviest = i;
  }
  // The heaviest interval absorbs the rounding, so that the others keep their relative precision.
  for (std::size_t i = table.first + heaviest + 1; i < intervals.size(); ++i)
    intervals[i].preceding += table_mass - preceding;
  table.end = static_cast<std::uint32_t>(intervals.size());
  intervals.push_back({table_mass, 0, 0, 0, 0});
  return table;
}

void table_set::build_interval_guides() {
  has_slopes = std::ranges::any_of(intervals, [](const auto& i) { return i.c != 0; }) ? 1 : 0;
  for (edraw_table& table : tables) {
    if (table.first == table.end) continue;
    const std::uint64_t size =
        std::max(min_guide_size, cells_per_interval * (table.end - table.first));
    table.guide = static_cast<std::uint32_t>(interval_guide.size());
    table.guide_size = static_cast<std::uint32_t>(size);
    std::uint32_t index = table.first;
    for (std::uint64_t cell = 0; cell < size; ++cell) {
      const std::uint64_t min_mass = std::max<std::uint64_t>((cell << 32) / size << 31, 1);
      while (intervals[index + 1].preceding < min_mass) ++index;
      interval_guide.push_back(index * std::uint32_t{sizeof(edraw_interval)});
    }
  }
}

edraw_tabulated table_set::view(edraw_tabulated result) const {
  result.tables = tables.data();
  result.intervals = intervals.data();
  result.interval_guide = interval_guide.data();
  result.table_count = static_cast<std::uint32_t>(tables.size());
  result.has_slopes = has_slopes;
  return result;
}

std::size_t table_set::count_table_bytes() const {
  return std::span(tables).size_bytes() + std::span(intervals).size_bytes() +
         std::span(interval_guide).size_bytes();
}

void tabulated_model::build_guides() {
  build_interval_guides();
  for (std::size_t i = 0; i < tables.size(); ++i) {
    edraw_table& table = tables[i];
    const double lower = table.parameter;
    const double upper = table.next_parameter =
        tables[std::min(i + 1, tables.size() - 1)].parameter;
    table.search_limit = upper < tables.back().parameter ? upper : inf;
    if (lower == upper) continue;
    const bool is_logarithmic = (table.law & EDRAW_LOG_LAW) != 0;
    table.inverse_width = 1 / (is_logarithmic ? edraw_log(upper / lower) : upper - lower);
  }
  choose_table_cells(tables, lookup);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const std::uint64_t last_cell = edraw_get_table_cell(&lookup, tables[i].next_parameter);
    table_guide.resize(last_cell + 1, static_cast<std::uint32_t>(i * sizeof(edraw_table)));
  }
  if (selects_table)
    lookup.method = has_constant_shape(*this) ? EDRAW_SKIP_SELECTION : EDRAW_SELECT_TABLE;
}

edraw_tabulated tabulated_model::view() const {
  edraw_tabulated result = table_set::view(lookup);
  result.table_guide = table_guide.data();
  return result;
}

std::size_t tabulated_model::bytes() const {
  return count_table_bytes() + std::span(rows).size_bytes() +
         std::span(interval_rows).size_bytes() + std::span(columns).size_bytes() +
         std::span(table_guide).size_bytes();
}

}  // namespace entrodraw::families
