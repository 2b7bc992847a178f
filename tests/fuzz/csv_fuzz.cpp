// The first byte selects the options. Any text gives a complete table of finite numbers, or an
// error.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include <entrodraw/csv.hpp>
#include <entrodraw/error.hpp>

namespace {

entrodraw::csv_options decode_options(unsigned bits) {
  entrodraw::csv_options settings;
  if ((bits & 1) != 0) settings.columns = {"x", "2"};
  if ((bits & 2) != 0) settings.label_column = "1";
  settings.decimal_comma = (bits & 4) != 0;
  settings.closing_edge = (bits & 8) != 0;
  settings.separator = "\0\0\0,; \t|"[(bits >> 4) % 8];
  if ((bits & 128) != 0) {  // The three codes for a detected separator select the other options.
    settings.decimal_point = (bits >> 4) % 8 == 0;
    settings.skip_rows = (bits >> 4) % 8 == 1 ? 2 : 0;
    if ((bits >> 4) % 8 == 2) settings.comment_prefix = "#";
    settings.block = (bits >> 4) % 8 == 3 ? 2 : 0;  // The other codes also select rows.
    if ((bits >> 4) % 8 == 4) settings.terminator = "e";
    if ((bits >> 4) % 8 == 5) settings.line_prefix = "x";
    settings.drop_missing = (bits >> 4) % 8 == 6;
  }
  return settings;
}

bool is_valid(const entrodraw::csv_table& table, std::size_t max_missing_rows) {
  return table.rows() > 0 && table.names.size() == table.columns.size() &&
         std::ranges::all_of(table.columns, [&](const std::vector<double>& column) {
           return table.rows() - column.size() <= max_missing_rows &&
                  std::ranges::all_of(column, [](double value) { return std::isfinite(value); });
         });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const entrodraw::csv_options settings = decode_options(data[0]);
  try {
    const auto table =
        entrodraw::parse_csv({reinterpret_cast<const char*>(data + 1), size - 1}, settings);
    if (!is_valid(table, settings.closing_edge ? 1 : 0)) std::abort();
  } catch (const entrodraw::error&) {
    return 0;
  }
  return 0;
}
