#include <entrodraw/data_file.hpp>

#include <algorithm>
#include <set>
#include <utility>

#include <entrodraw/error.hpp>

#include "io/csv_text.hpp"

namespace entrodraw {
namespace {

csv_table read_spectrum(const std::string& path, csv_options settings, bool is_histogram) {
  if (!is_histogram && (settings.edges || settings.first_edge || settings.last_edge))
    throw invalid_argument("edges, first_edge and last_edge apply only to bins; use read_bins");
  settings.closing_edge = is_histogram;
  settings.has_several_columns = true;
  return read_csv(path, settings);
}

/// A variable's name has only ASCII letters, digits and underscores, and no leading digit.
std::string to_identifier(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return !io::is_digit(c) && !io::is_ascii_letter(c); }, '_');
  return name.empty() || io::is_digit(name.front()) ? "column" + name : name;
}

}  // namespace

table read_table(const std::string& path, interpolation law, const csv_options& settings) {
  return {read_spectrum(path, settings, /*is_histogram=*/false), law};
}

lines read_lines(const std::string& path, const csv_options& settings) {
  return lines(read_spectrum(path, settings, /*is_histogram=*/false));
}

bins read_bins(const std::string& path, bin_values kind, const csv_options& settings) {
  return make_bins(read_spectrum(path, settings, /*is_histogram=*/true), kind, settings);
}

observation_table read_observations(const std::string& path, const csv_options& settings,
                                    const observation_roles& roles) {
  csv_options selection = settings;
  selection.closing_edge = false;
  std::vector<std::string>& keys = selection.columns;
  keys.insert(keys.end(), roles.conditions.begin(), roles.conditions.end());
  if (!roles.weight_column.empty()) keys.push_back(roles.weight_column);
  if (settings.columns.empty() && !keys.empty())
    throw invalid_argument("conditions and weights require columns, to select the variables");
  if (std::set(keys.begin(), keys.end()).size() < keys.size())
    throw invalid_argument("a column is selected twice among variables, conditions and weights");

  observation_table data;
  data.file = read_csv(path, selection);
  std::vector<std::vector<double>> columns = std::exchange(data.file.columns, {});
  if (!roles.weight_column.empty()) {
    data.row_weights.values = std::move(columns.back());
    data.row_weights.are_counts = roles.are_weights_counts;
    columns.pop_back();
  }
  for (std::size_t j = 0; j < columns.size(); ++j) {
    auto& target = j + roles.conditions.size() < columns.size() ? data.variables : data.conditions;
    target.emplace_back(to_identifier(data.file.names[j]), std::move(columns[j]));
  }
  return data;
}

}  // namespace entrodraw
