#pragma once

#include <string>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/csv.hpp>
#include <entrodraw/observations.hpp>
#include <entrodraw/table.hpp>

// Spectra and observations from text files. `path` is as for `read_csv`.

namespace entrodraw {

/// From the columns (x, f), in ascending or descending x.
ENTRODRAW_API table read_table(const std::string& path, interpolation law,
                               const csv_options& settings = {});

/// From the columns (x, weight).
ENTRODRAW_API lines read_lines(const std::string& path, const csv_options& settings = {});

/// From one of these, in ascending or descending order:
/// - The columns (lower edge, upper edge, value).
/// - (edge, value), and a last row with the closing edge and no value or -1.
/// - (position, value), with `settings.edges`.
/// - One column of values in equal bins from `settings.first_edge` to `settings.last_edge`.
ENTRODRAW_API bins read_bins(const std::string& path, bin_values kind,
                             const csv_options& settings = {});

/// The same from columns in memory. It uses only `edges`, `first_edge` and `last_edge`.
ENTRODRAW_API bins make_bins(csv_table file, bin_values kind, const csv_options& settings);

/// The arguments of `estimate`, `estimate_joint` or `estimate_conditional`.
struct observation_table {
  std::vector<column> variables;  ///< Each name is an identifier, and each range is infinite.
  std::vector<column> conditions;
  weights row_weights;
  /// The row count, the dropped rows, and the location of a `row_error`. It has no columns.
  csv_table file;
};

/// Columns by name or number, besides the variables in `csv_options::columns`.
struct observation_roles {
  std::vector<std::string> conditions;
  std::string weight_column;
  bool are_weights_counts = false;
};

/// `settings.columns` selects the variables. It may be empty, for all columns, if `roles` is too.
ENTRODRAW_API observation_table read_observations(const std::string& path,
                                                  const csv_options& settings = {},
                                                  const observation_roles& roles = {});

}  // namespace entrodraw
