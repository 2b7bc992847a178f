#include "discrete/cdf_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "discrete/profile.hpp"
#include "discrete/row_guesses.hpp"

namespace entrodraw {

template <>
inline constexpr auto io::fields<detail::cdf_row> = std::tuple(&detail::cdf_row::c);

namespace integers {

double count_members(std::span<const parameter> parameters) {
  double count = 1;
  for (const parameter& range : parameters)
    count *= range.is_integer ? range.upper - range.lower + 1 : 1;
  return count;
}

std::size_t find_real_axis(std::span<const parameter> parameters) {
  return std::ranges::find(parameters, false, &parameter::is_integer) - parameters.begin();
}

domain get_real_range(std::span<const parameter> parameters) {
  const std::size_t axis = find_real_axis(parameters);
  return axis < parameters.size() ? domain{parameters[axis].lower, parameters[axis].upper}
                                  : domain{0, 0};
}

cdf_cell make_cell_map(domain range) {
  const double scale = 2 / (range.upper - range.lower);
  return {std::midpoint(range.lower, range.upper), std::isfinite(scale) ? scale : 0, 0, 0, 0};
}

cdf_table::cdf_table(cdf_polynomials source, std::span<const parameter> parameters)
    : source_(std::move(source)) {
  const domain range = get_real_range(parameters);
  const std::size_t cell_count = source_.starts.size();
  const std::size_t member_count = source_.member_ends.size();
  guide_ = interval_guide(source_.starts, source_.member_ends, range,
                          std::clamp<std::size_t>((1U << 16) / member_count, 4, 4096));
  guide_.fill_tables(parameters, tables_);
  tables_.bin_bits = detail::cell_shortcut::bin_bits;
  while (tables_.bin_bits > 3 && cell_count << tables_.bin_bits > std::size_t{1} << 18)
    --tables_.bin_bits;

  std::uint32_t row = 0;
  for (std::uint32_t i = 0; const std::uint32_t end : source_.member_ends) {
    for (; i < end; ++i) {
      const double lower = source_.starts[i];
      const double upper = i + 1 < end ? std::nextafter(source_.starts[i + 1], -inf) : range.upper;
      cdf_cell& cell = cells_.emplace_back(make_cell_map({lower, upper}));
      cell.first = source_.firsts[i];
      cell.row_count = source_.row_counts[i];
      cell.row = std::exchange(row, row + cell.row_count);
      add_row_guesses(std::span(source_.rows).subspan(cell.row, cell.row_count),
                      {(lower - cell.center) * cell.scale, (upper - cell.center) * cell.scale},
                      std::size_t{1} << tables_.bin_bits, guesses_);
    }
  }
  tables_.kind = detail::discrete_kind::polynomials;
  tables_.parameter_count = static_cast<std::uint32_t>(parameters.size());
  tables_.cells = cells_.data();
  tables_.rows = source_.rows.data();
  tables_.guesses = guesses_.data();
  tables_.sizes.cells = cells_.size();
  tables_.sizes.rows = source_.rows.size();
  tables_.sizes.guesses = guesses_.size();
  if (parameters.size() == 1 && !parameters[0].is_integer && range.lower >= 0 &&
      tables_.bin_bits == detail::cell_shortcut::bin_bits) {
    add_shortcut(range);
  }
}

void cdf_table::add_shortcut(domain range) {
  for (const auto [first, last] : std::span(tables_.locator.guide, tables_.sizes.guide))
    shortcut_guide_.push_back(first == last ? static_cast<std::uint16_t>(first)
                                            : detail::cell_shortcut::no_cell);
  const std::uint64_t lower = edraw_to_bits(std::abs(range.lower));
  tables_.shortcut = {shortcut_guide_.data(), lower, edraw_to_bits(range.upper) - lower + 1,
                      edraw_to_bits(tables_.locator.min_offset)};
  tables_.sizes.shortcut = shortcut_guide_.size();
}

double cdf_table::get_probability(std::int64_t after, std::int64_t last, const double* p) const {
  double x = 0;
  const detail::interval_range* range = find_guide_cell(tables_, tables_.parameter_count, p, x);
  if (range == nullptr) return edraw_nan();
  const cdf_cell& cell = cells_[find_interval(tables_.locator.starts, *range, x)];
  if (cell.row_count == 0) return edraw_nan();
  const auto get_cdf = [&](std::int64_t n) {
    const std::int64_t row =
        std::clamp(n, cell.first, cell.first + cell.row_count - 1) - cell.first;
    return std::clamp(evaluate_row(source_.rows[cell.row + row], (x - cell.center) * cell.scale),
                      0.0, 1.0);
  };
  return std::max(0.0, get_cdf(last) - get_cdf(after));
}

void cdf_table::write(io::writer& out) const {
  out.put_vector(source_.member_ends);
  out.put_vector(source_.starts);
  out.put_vector(source_.firsts);
  out.put_vector(source_.row_counts);
  out.put_vector(source_.rows);
}

std::unique_ptr<cdf_table> cdf_table::read(io::reader& in, std::span<const parameter> parameters) {
  using io::reader;
  const cdf_polynomials source{in.get_vector<std::uint32_t>(), in.get_vector<double>(),
                               in.get_vector<std::int64_t>(), in.get_vector<std::uint32_t>(),
                               in.get_vector<cdf_row>()};
  const auto& [member_ends, starts, firsts, row_counts, rows] = source;
  reader::require(std::ranges::count(parameters, false, &parameter::is_integer) <= 1 &&
                      static_cast<double>(member_ends.size()) == count_members(parameters),
                  "the members do not match the parameters");
  reader::require(
      member_ends.back() == starts.size() && firsts.size() == starts.size() &&
          row_counts.size() == starts.size() &&
          std::accumulate(row_counts.begin(), row_counts.end(), std::size_t{0}) == rows.size(),
      "the arrays of cells differ in size");
  const domain range = get_real_range(parameters);
  reader::require(std::isfinite(range.upper - range.lower), "a range is too wide");
  for (std::size_t i = 0; const std::uint32_t end : member_ends) {
    reader::require(i < end && end <= starts.size() && starts[i] == range.lower,
                    "a member does not cover its range");
    while (++i < end)
      reader::require(starts[i] > starts[i - 1] && starts[i] <= range.upper, "cells are unsorted");
  }
  const auto is_constant = [](const cdf_row& row, double value) {
    return std::ranges::equal(row.c, cdf_row{{value}}.c);
  };
  for (std::size_t i = 0, row = 0; i < starts.size(); row += row_counts[i++]) {
    reader::require(firsts[i] >= -max_integer - 1 && firsts[i] <= max_integer &&
                        (row_counts[i] == 0 || (is_constant(rows[row], 0) &&
                                                is_constant(rows[row + row_counts[i] - 1], 1))),
                    "a CDF does not rise from 0 to 1");
  }
  for (const cdf_row& row : rows) {
    reader::require(std::ranges::all_of(row.c, [](double c) { return std::abs(c) < 1e6; }),
                    "a coefficient is out of range");
  }
  return std::make_unique<cdf_table>(source, parameters);
}

}  // namespace integers
}  // namespace entrodraw
