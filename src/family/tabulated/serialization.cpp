#include "family/tabulated/serialization.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::io {

using families::source_row;

template <>
constexpr auto fields<edraw_interval> =
    std::tuple{&edraw_interval::preceding, &edraw_interval::start, &edraw_interval::end,
               &edraw_interval::a, &edraw_interval::c};
template <>
constexpr auto fields<edraw_table> = std::tuple{
    &edraw_table::parameter, &edraw_table::integral, &edraw_table::min_x,     &edraw_table::max_x,
    &edraw_table::law,       &edraw_table::first,    &edraw_table::continuum, &edraw_table::end};
template <>
constexpr auto fields<source_row> =
    std::tuple{&source_row::start, &source_row::end,   &source_row::value,
               &source_row::table, &source_row::index, &source_row::kind};

}  // namespace entrodraw::io

namespace entrodraw::families {
namespace {

constexpr auto require_valid = io::reader::require;

bool is_ordered(double lower, double upper) {
  return -max_magnitude <= lower && lower <= upper && upper <= max_magnitude;
}

void check_stored_intervals(const edraw_table& table, const std::vector<edraw_interval>& all) {
  constexpr double max_weight = 0x1p65;
  require_valid(all[table.end].preceding == table_mass &&
                    (table.first == table.end || all[table.first].preceding == 0),
                "a table is not normalized");
  for (std::size_t i = table.first; i < table.end; ++i) {
    const edraw_interval& interval = all[i];
    const bool is_last = i + 1 == table.continuum || i + 1 == table.end;
    require_valid(
        interval.preceding <= all[i + 1].preceding && is_ordered(interval.start, interval.end) &&
            (i < table.continuum ? interval.start == interval.end
                                 : table.min_x <= interval.start && interval.start < interval.end &&
                                       interval.end <= table.max_x) &&
            (is_last || interval.end <= all[i + 1].start) && interval.a >= 0 &&
            interval.a + std::abs(interval.c) <= max_weight,
        "an interval is invalid");
  }
}

void check_stored_laws(const std::vector<edraw_table>& tables) {
  require_valid(tables.size() >= 2 && tables.front().parameter < tables.back().parameter,
                "the range of the parameter is empty");
  for (std::size_t i = 0; i + 1 < tables.size(); ++i) {
    const edraw_table& table = tables[i];
    require_valid(is_ordered(table.parameter, tables[i + 1].parameter) &&
                      i + count_blended_tables(table.law) <= tables.size() &&
                      ((table.law & EDRAW_LOG_LAW) == 0 || table.parameter > 0),
                  "the law between two tables is invalid");
  }
}

void check_stored_rows(const tabulated_model& model) {
  const std::vector<source_row>& rows = model.rows;
  const auto is_row = [&](std::uint32_t index) { return index < rows.size(); };
  const auto is_valid = [](const source_row& row) {
    return is_ordered(row.start, row.end) && row.value >= 0 && row.kind <= row_kind::sloped;
  };
  require_valid(model.interval_rows.size() == model.intervals.size() &&
                    std::ranges::all_of(model.interval_rows, is_row) &&
                    std::ranges::all_of(rows, is_valid) &&
                    std::ranges::is_sorted(rows, {}, &source_row::table) &&
                    rows.back().kind != row_kind::sloped &&
                    model.columns.size() == rows.size() * model.column_count,
                "the rows of the tables are invalid");
}

}  // namespace

void write_table_set(io::writer& out, const table_set& set) {
  out.require_version(2);
  out.put_vector(set.tables);
  out.put_vector(set.intervals);
}

table_set read_table_set(io::reader& in) {
  table_set set;
  set.tables = in.get_vector<edraw_table>();
  set.intervals = in.get_vector<edraw_interval>();
  require_valid(set.count_table_bytes() <= 2 * trained_model::max_bytes,
                "the tables are too large");
  std::size_t next = 0;
  for (const edraw_table& table : set.tables) {
    require_valid(table.first == next && table.first <= table.continuum &&
                      table.continuum <= table.end && table.end < set.intervals.size() &&
                      is_ordered(table.min_x, table.max_x) && is_ordered(0, table.integral) &&
                      (table.integral > 0) == (table.first < table.end),
                  "a table is invalid");
    check_stored_intervals(table, set.intervals);
    next = table.end + std::size_t{1};
  }
  return set;
}

void write_tabulated_model(io::writer& out, const tabulated_model& model) {
  write_table_set(out, model);
  out.put_vector(model.rows);
  out.put_vector(model.interval_rows);
  out.put_vector(model.columns);
  out.put(model.column_count);
  out.put(model.selects_table);
  out.put(model.clipped_probability);
}

tabulated_model read_tabulated_model(io::reader& in) {
  tabulated_model model;
  static_cast<table_set&>(model) = read_table_set(in);
  model.rows = in.get_vector<source_row>();
  model.interval_rows = in.get_vector<std::uint32_t>();
  model.columns = in.get_vector<double>();
  model.column_count = in.get<std::uint32_t>();
  model.selects_table = in.get<bool>();
  model.clipped_probability = in.get<double>();
  check_stored_laws(model.tables);
  check_stored_rows(model);
  model.build_guides();
  return model;
}

}  // namespace entrodraw::families
