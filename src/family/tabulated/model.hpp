#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <entrodraw/detail/tabulated_kernel.h>

#include "family/model/model.hpp"

// The model of a tabulated family. tabulated_kernel.h describes the layout of its arrays.

namespace entrodraw::families {

/// The mass of a table, which its sentinel holds.
inline constexpr std::uint64_t table_mass = INT64_MAX;

/// A linear density on an interval, or a line. Its mass is the mean of its two weights.
struct linear_segment {
  double start;
  double end;
  double start_weight;  ///< The width times f at the start.
  double end_weight;
  std::uint32_t row;

  [[nodiscard]] double mass() const { return (start_weight + end_weight) / 2; }
};

/// Tables that can each be inverted. `parameter`, `law` and the ends of x are left to the caller.
struct table_set {
  std::vector<edraw_table> tables;
  std::vector<edraw_interval> intervals;
  std::vector<std::uint32_t> interval_guide;  ///< Derived by `build_interval_guides`.
  std::uint32_t has_slopes = 0;               ///< Likewise.

  /// Appends a table of ascending lines, followed by an ascending continuum.
  edraw_table& add_table(std::span<const linear_segment> segments);
  void build_interval_guides();

  /// Sets the fields of `result` that describe this set.
  [[nodiscard]] edraw_tabulated view(edraw_tabulated result = {}) const;
  [[nodiscard]] std::size_t count_table_bytes() const;
};

enum class row_kind : std::uint32_t {  // NOLINT(performance-enum-size)
  line,
  constant,  ///< Under the histogram law, or the last point of a table.
  sloped,
};

/// A line or a point of the user's tables, with the interval that starts at it.
struct source_row {
  double start;
  double end;
  double value;  ///< f at the start, or the weight of a line.
  std::uint32_t table;
  std::uint32_t index;  ///< Among the lines, or the points, of that table.
  row_kind kind;
};

struct tabulated_model : table_set {
  std::vector<source_row> rows;
  std::vector<std::uint32_t> interval_rows;  ///< The row of each interval.
  std::vector<double> columns;               ///< `column_count` values for each row.
  std::uint32_t column_count = 0;
  bool selects_table = true;
  double clipped_probability = 0;

  // Derived from the other fields by `build_guides`.
  edraw_tabulated lookup{};  ///< The fields that find the cell of a parameter, and the method.
  std::vector<std::uint32_t> table_guide;

  /// Also sets the fields of each table that follow from `parameter` and `law`.
  void build_guides();

  [[nodiscard]] edraw_tabulated view() const;
  [[nodiscard]] std::size_t bytes() const;
};

/// The number of tables that a law mixes.
constexpr std::size_t count_blended_tables(std::uint32_t law) {
  return (law & EDRAW_CUBIC_LAW) != 0 ? 4 : 2;
}

}  // namespace entrodraw::families
