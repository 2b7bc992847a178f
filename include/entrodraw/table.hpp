#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>

namespace entrodraw {

struct csv_table;

/// The interpolation law between two points of a table, numbered as in ENDF.
enum class interpolation : std::uint8_t {
  histogram = 1,  ///< f keeps its value at the left point.
  linear = 2,
  log_x = 3,  ///< f is linear in ln x.
  log_y = 4,  ///< ln f is linear in x.
  log_log = 5,
};

/// A law that applies up to point number `end`, counted from 1, as ENDF's NBT and INT.
template <class Law>
struct law_region {
  std::size_t end;
  Law law;
};

/// Whether a bin's value is its integral or its height.
enum class bin_values : std::uint8_t { counts, densities };

/// Two columns of numbers, with the source line of each row for error messages.
struct ENTRODRAW_API table_columns {
  table_columns(std::vector<double> positions, std::vector<double> values)
      : x(std::move(positions)), y(std::move(values)) {}
  /// The file must have two columns.
  explicit table_columns(csv_table file);

  /// "row 3", or "file, line 7".
  [[nodiscard]] std::string format_location(std::size_t row) const;

  std::vector<double> x;
  std::vector<double> y;
  std::string source;
  std::vector<std::size_t> source_lines;
};

/// Points (x, f) in ascending x. An x that is given twice marks a jump.
struct ENTRODRAW_API table : table_columns {
  table(std::vector<double> positions, std::vector<double> values, interpolation interpolation_law)
      : table_columns(std::move(positions), std::move(values)), law(interpolation_law) {}
  table(csv_table file, interpolation interpolation_law);
  /// With several laws. The last region must end at the last point.
  table(std::vector<double> positions, std::vector<double> values,
        std::vector<law_region<interpolation>> law_regions);

  /// The law from the point with this index to the next.
  [[nodiscard]] interpolation get_law(std::size_t index) const;

  interpolation law;  ///< Applies if there are no `regions`.
  std::vector<law_region<interpolation>> regions;
};

/// A histogram, with one more edge than it has values.
struct ENTRODRAW_API bins : table_columns {
  bins(std::vector<double> edges, std::vector<double> values, bin_values value_kind)
      : table_columns(std::move(edges), std::move(values)), kind(value_kind) {}
  /// From the columns (lower edge, upper edge, value), or (edge, value) with a closing edge.
  bins(csv_table file, bin_values value_kind);

  bin_values kind;
};

/// Discrete values with their weights, in any order.
struct ENTRODRAW_API lines : table_columns {
  lines(std::vector<double> positions, std::vector<double> weights)
      : table_columns(std::move(positions), std::move(weights)) {}
  explicit lines(csv_table file);
};

}  // namespace entrodraw
