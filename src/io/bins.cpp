// Conversion of each layout of a histogram to its edges and values.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <entrodraw/data_file.hpp>
#include <entrodraw/error.hpp>

#include "io/table_order.hpp"

namespace entrodraw {
namespace {

template <class... Arguments>
[[noreturn]] void throw_at_row(const csv_table& file, std::size_t row,
                               fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw invalid_argument(file.format_location(row) + ": " +
                         fmt::format(cause, std::forward<Arguments>(arguments)...));
}

void check_edge_options(const csv_table& file, const csv_options& settings) {
  const std::size_t count = file.columns.size();
  const auto& [first, last] = std::pair(settings.first_edge, settings.last_edge);
  const auto throw_if = [&](bool is_invalid, std::string_view cause) {
    if (is_invalid) throw invalid_argument(fmt::format("{}: {}", file.source, cause));
  };
  throw_if(!std::isfinite(first.value_or(0)) || !std::isfinite(last.value_or(0)) ||
               (first && last && *first >= *last),
           "first_edge (--first-edge) and last_edge (--last-edge) must be finite and ascend");
  throw_if(count == 1 && (!first || !last || settings.edges),
           "one column of values requires first_edge (--first-edge) and last_edge (--last-edge) "
           "alone, for equal bins between them");
  throw_if(
      count > 2 && (settings.edges || first || last),
      fmt::format("{} columns, expected a position and a value; select columns (--columns 1,2)",
                  count));
  throw_if(count > 3, fmt::format("the file has {} columns, expected 2 or 3; select columns "
                                  "(--columns LOWER,UPPER,VALUE)",
                                  count));
  throw_if(count == 2 && !settings.edges && (first || last),
           "set edges (--edges lower, upper or centre) to the meaning of the first column");
  throw_if(first && settings.edges == bin_edges::lower,
           "lower edges include the first; set last_edge (--last-edge) instead");
  throw_if(last && settings.edges == bin_edges::upper,
           "upper edges include the last; set first_edge (--first-edge) instead");
  if (count < 3 && !file.dropped_lines.empty()) {
    throw invalid_argument(
        fmt::format("{}, line {}: dropping this row would change the edges of other bins; give its "
                    "value, or the columns lower, upper, value",
                    file.source, file.dropped_lines.front()));
  }
}

/// From rows of (lower, upper, value), with an empty bin in each gap.
void join_bins(csv_table& file) {
  // A descending group structure has the upper edge first.
  const bool is_reversed = io::sort_rows_ascending(file);
  if (is_reversed && file.columns[0][0] > file.columns[1][0])
    std::swap(file.columns[0], file.columns[1]);
  std::vector<double> edges{file.columns[0].at(0)};
  std::vector<double> values;
  std::vector<std::size_t> line_numbers;
  for (std::size_t row = 0; row < file.rows(); ++row) {
    const auto add_bin = [&](double upper, double value) {
      edges.push_back(upper);
      values.push_back(value);
      line_numbers.push_back(file.lines[row]);
    };
    const double lower = file.columns[0][row];
    const double upper = file.columns[1][row];
    if (lower < edges.back() || upper <= lower) {
      throw_at_row(file, row,
                   "bin {} to {} is empty or overlaps the previous bin; unless the columns are "
                   "lower, upper, value, select columns (--columns 1,2) and set edges (--edges)",
                   lower, upper);
    }
    if (lower > edges.back()) add_bin(lower, 0);
    add_bin(upper, file.columns[2][row]);
  }
  file.columns = {std::move(edges), std::move(values)};
  file.lines = std::move(line_numbers);
}

void add_equal_edges(csv_table& file, double first, double last) {
  std::vector<double> edges(file.rows() + 1);
  const auto count = static_cast<double>(file.rows());
  for (std::size_t i = 0; i < edges.size(); ++i)
    edges[i] = first + (last - first) * static_cast<double>(i) / count;
  edges.back() = last;
  file.columns.insert(file.columns.begin(), std::move(edges));
}

/// The midpoints between `centres`, if adjacent spacings are equal up to rounding in the file and
/// the result agrees with `first` and `last`.
std::optional<std::vector<double>> find_midpoint_edges(const std::vector<double>& centres,
                                                       std::optional<double> first,
                                                       std::optional<double> last) {
  constexpr double relative_tolerance = 0.05;
  const std::size_t count = centres.size();
  if (count < 2) return std::nullopt;
  std::vector<double> edges{first.value_or(centres[0] - (centres[1] - centres[0]) / 2)};
  for (std::size_t i = 1; i < count; ++i) edges.push_back((centres[i - 1] + centres[i]) / 2);
  edges.push_back(last.value_or(2 * centres.back() - edges.back()));
  for (std::size_t i = 0; i < count; ++i) {
    const double below = centres[i] - edges[i];
    if (!(std::abs(edges[i + 1] - centres[i] - below) <= relative_tolerance * below))
      return std::nullopt;
  }
  return edges;
}

/// Unequal bins are determined by one outer edge: each next edge is its reflection in the centre.
std::vector<double> reflect_edges(const std::vector<double>& centres, std::optional<double> first,
                                  std::optional<double> last) {
  std::vector<double> edges{first ? *first : last.value_or(0)};
  for (std::size_t i = 0; i < centres.size(); ++i)
    edges.push_back(2 * centres[first ? i : centres.size() - 1 - i] - edges.back());
  if (!first) std::ranges::reverse(edges);
  return edges;
}

void convert_centres(csv_table& file, const csv_options& settings) {
  const bool is_log = settings.edges == bin_edges::log_centre;
  std::vector<double> centres = file.columns[0];
  std::optional<double> first = settings.first_edge;
  std::optional<double> last = settings.last_edge;
  if (is_log) {
    if (std::min({centres[0], first.value_or(1), last.value_or(1)}) <= 0)
      throw_at_row(file, 0, "logarithmic bins must be positive; set edges (--edges centre)");
    for (double& centre : centres) centre = std::log(centre);
    if (first) first = std::log(*first);
    if (last) last = std::log(*last);
  }
  std::optional<std::vector<double>> edges = find_midpoint_edges(centres, first, last);
  if (!edges && !first && !last) {
    throw invalid_argument(fmt::format(
        "{}: the centres are not equally spaced, so they do not determine the bins; set first_edge "
        "(--first-edge), or edges (--edges {})",
        file.source, is_log ? "centre" : "log-centre"));
  }
  if (!edges) edges = reflect_edges(centres, first, last);
  const auto empty_bin = std::ranges::adjacent_find(*edges, std::greater_equal());
  const double last_width = edges->back() - edges->end()[-2];
  if (empty_bin != edges->end() || (last && std::abs(*last - edges->back()) > last_width / 20)) {
    throw_at_row(file, std::min<std::size_t>(empty_bin - edges->begin(), file.rows() - 1),
                 "no adjacent bins have these centres and outer edges; correct first_edge "
                 "(--first-edge) or last_edge (--last-edge)");
  }
  if (is_log) std::ranges::transform(*edges, edges->begin(), [](double x) { return std::exp(x); });
  edges->front() = settings.first_edge.value_or(edges->front());
  edges->back() = settings.last_edge.value_or(edges->back());
  file.columns[0] = std::move(*edges);
}

/// The last row only marks the end if `last_edge` repeats its edge, or if its value is 0.
void add_last_edge(csv_table& file, std::optional<double> last) {
  std::vector<double>& edges = file.columns[0];
  if (last ? *last == edges.back() : file.columns[1].back() == 0) {
    file.columns[1].pop_back();
  } else if (last > edges.back()) {
    edges.push_back(*last);
  } else {
    throw_at_row(file, file.rows() - 1,
                 "the last bin has no upper edge; set last_edge (--last-edge) above {}",
                 edges.back());
  }
}

/// Likewise for the first row.
void add_first_edge(csv_table& file, std::optional<double> first) {
  std::vector<double>& edges = file.columns[0];
  if (first ? *first == edges.front() : file.columns[1].front() == 0) {
    file.columns[1].erase(file.columns[1].begin());
    if (file.rows() > 1) file.lines.erase(file.lines.begin());
  } else if (first && *first < edges.front()) {
    edges.insert(edges.begin(), *first);
  } else {
    throw_at_row(file, 0, "the first bin has no lower edge; set first_edge (--first-edge) below {}",
                 edges.front());
  }
}

/// From rows of (position, value).
void convert_positions(csv_table& file, const csv_options& settings) {
  std::vector<double>& values = file.columns[1];
  // If a row closes the last bin, each value lies between its own edge and that of the next row.
  const bool is_descending = file.columns[0].front() > file.columns[0].back();
  const bin_edges implied = is_descending ? bin_edges::upper : bin_edges::lower;
  const bool allows_closing_row =
      settings.edges.value_or(implied) == implied && !settings.first_edge && !settings.last_edge;
  // Another negative value may be data, such as a count after the subtraction of a background.
  const bool is_end_marker = values.back() == -1 || (settings.edges && values.back() < 0);
  if (allows_closing_row && values.size() == file.rows() && is_end_marker) values.pop_back();
  const bool has_closing_row = values.size() < file.rows();
  if (has_closing_row && !allows_closing_row) {
    throw_at_row(file, file.rows() - 1,
                 "this row has only a closing edge; remove edges (--edges), or give its value");
  }
  io::sort_rows_ascending(file);
  if (has_closing_row) return;
  if (!settings.edges) {
    throw_at_row(file, file.rows() - 1,
                 "the last bin has no upper edge, or the first column is not the lower edge; set "
                 "edges (--edges lower, upper or centre) to its meaning");
  }
  if (settings.edges == bin_edges::lower) {
    add_last_edge(file, settings.last_edge);
  } else if (settings.edges == bin_edges::upper) {
    add_first_edge(file, settings.first_edge);
  } else {
    convert_centres(file, settings);
  }
}

void check_column_sizes(const csv_table& file) {
  const bool may_have_closing_row = file.columns.size() == 2 && file.rows() > 1;
  if (file.columns.empty() || file.rows() == 0 || file.columns[0].size() != file.rows()) {
    throw invalid_argument(fmt::format(
        "{}: bins require a column, and a line number for each of its rows", file.source));
  }
  for (const std::vector<double>& values : file.columns) {
    if (values.size() != file.rows() && !(may_have_closing_row && values.size() + 1 == file.rows()))
      throw_at_row(file, file.rows() - 1, "a value is missing; fill it in or remove the row");
  }
}

}  // namespace

bins make_bins(csv_table file, bin_values kind, const csv_options& settings) {
  check_edge_options(file, settings);
  check_column_sizes(file);
  io::check_column_order(file);
  if (file.columns.size() == 3) {
    join_bins(file);
  } else if (file.columns.size() == 2) {
    convert_positions(file, settings);
  } else {
    add_equal_edges(file, settings.first_edge.value_or(0), settings.last_edge.value_or(0));
  }
  bins histogram(std::move(file.columns[0]), std::move(file.columns[1]), kind);
  histogram.source = std::move(file.source);
  histogram.source_lines = std::move(file.lines);
  return histogram;
}

bins::bins(csv_table file, bin_values value_kind)
    : bins(make_bins(std::move(file), value_kind, {})) {}

}  // namespace entrodraw
