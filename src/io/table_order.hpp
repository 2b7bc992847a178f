#pragma once

#include <entrodraw/csv.hpp>

// The order of the columns and rows of a spectrum.

namespace entrodraw::io {

/// The value must be the last column. Unless the caller gave the order, throws if the header says
/// otherwise.
void check_column_order(const csv_table& file);

/// Reverses the rows if the first column descends, and returns whether it did. Throws if that
/// column is not monotonic. A column that lacks the last row is reversed without it.
bool sort_rows_ascending(csv_table& file);

}  // namespace entrodraw::io
