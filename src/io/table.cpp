#include <entrodraw/table.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include <entrodraw/csv.hpp>
#include <entrodraw/error.hpp>

#include "io/csv_field.hpp"
#include "io/csv_text.hpp"
#include "io/table_order.hpp"
#include "io/text_file.hpp"

namespace entrodraw {

// A header may be prose, so it never reorders the columns, and a weak contradiction is ignored if
// only the first column ascends.
void io::check_column_order(const csv_table& file) {
  const std::size_t count = file.columns.size();
  if (file.has_explicit_order || count < 2 || count > 3 || file.names.size() != count) return;
  const column_role last_role = io::get_column_role(file.names.back());
  const bool has_value =
      std::ranges::count(file.names, column_role::value, io::get_column_role) > 0;
  const bool ends_with_x = io::to_lowercase(file.names.back()) == "x";
  if (last_role == column_role::value || !(has_value || ends_with_x)) return;
  if (last_role != column_role::position && std::ranges::is_sorted(file.columns.front()) &&
      !std::ranges::is_sorted(file.columns.back()))
    return;
  throw invalid_argument(fmt::format(
      "{}: the header '{}' suggests that the last column is not the value; select columns "
      "(--columns {}) with the value last, or rename them",
      file.source, io::make_excerpt(fmt::to_string(fmt::join(file.names, ","))),
      count == 2 ? "2,1 or 1,2" : "LOWER,UPPER,VALUE"));
}

bool io::sort_rows_ascending(csv_table& file) {
  const std::vector<double>& x = file.columns.front();
  const auto first_change = std::ranges::adjacent_find(x, std::not_equal_to());
  const bool is_descending = first_change != x.end() && first_change[0] > first_change[1];
  const auto end = is_descending ? std::ranges::is_sorted_until(x, std::greater())
                                 : std::ranges::is_sorted_until(x);
  if (end != x.end()) {
    const auto row = static_cast<std::size_t>(end - x.begin());
    throw invalid_argument(fmt::format(
        "{}: x must ascend or descend, but {} follows {}; sort the rows, or if another table "
        "starts here, set block (--block 1)",
        row < file.rows() ? file.format_location(row) : fmt::format("row {}", row + 1), end[0],
        end[-1]));
  }
  if (!is_descending) return false;
  // The line of a closing edge stays last, so that each value keeps its own line.
  std::ranges::reverse(file.lines | std::views::take(file.columns.back().size()));
  for (std::vector<double>& values : file.columns) std::ranges::reverse(values);
  return true;
}

namespace {

csv_table sort_points(csv_table file) {
  io::check_column_order(file);
  file.has_explicit_order = true;  // The check depends on the original order of the rows.
  if (file.columns.size() == 2) io::sort_rows_ascending(file);
  return file;
}

}  // namespace

table_columns::table_columns(csv_table file) {
  io::check_column_order(file);
  source = std::move(file.source);
  source_lines = std::move(file.lines);
  if (file.columns.size() != 2) {
    throw invalid_argument(
        fmt::format("{} has {} columns, expected 2; select columns (--columns 1,2) for the "
                    "position and the value",
                    source, file.columns.size()));
  }
  x = std::move(file.columns[0]);
  y = std::move(file.columns[1]);
}

std::string table_columns::format_location(std::size_t row) const {
  if (source_lines.empty()) return fmt::format("row {}", row + 1);
  return io::format_location(source, source_lines[std::min(row, source_lines.size() - 1)]);
}

table::table(csv_table file, interpolation interpolation_law)
    : table_columns(sort_points(std::move(file))), law(interpolation_law) {}

table::table(std::vector<double> positions, std::vector<double> values,
             std::vector<law_region<interpolation>> law_regions)
    : table_columns(std::move(positions), std::move(values)),
      law(law_regions.empty() ? interpolation{} : law_regions.front().law),
      regions(std::move(law_regions)) {}

interpolation table::get_law(std::size_t index) const {
  // An interval belongs to the region of its second point, whose number is index + 2.
  const auto region =
      std::ranges::lower_bound(regions, index + 2, {}, &law_region<interpolation>::end);
  return region == regions.end() ? law : region->law;
}

lines::lines(csv_table file) : table_columns(std::move(file)) {}

}  // namespace entrodraw
