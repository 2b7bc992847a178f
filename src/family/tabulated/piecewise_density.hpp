#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <entrodraw/family_parameters.hpp>

#include "family/tabulated/model.hpp"

namespace entrodraw::families {

/// An interval on which f is smooth and has no narrow peak.
struct density_piece {
  double start;
  double end;
  std::uint32_t row;
  bool is_linear;
  std::function<double(double)> f;
};

/// A `tabulated_density` that has been checked, without the parts that have no mass.
struct piecewise_density {
  std::vector<linear_segment> lines;  ///< Ascending and distinct unless the source repeats one.
  std::vector<density_piece> pieces;  ///< Ascending.
  domain ends{0, 0};                  ///< Of the continuum.
  double clipped_probability = 0;
};

/// Throws `invalid_argument` if `source` is invalid. Its rows are numbered from `first_row`.
piecewise_density make_piecewise_density(const tabulated_density& source, std::size_t first_row);

/// Appends the lines of `source` and then its points. A Legendre series has the points -1 and 1.
void append_rows(const tabulated_density& source, std::size_t table_index,
                 std::vector<source_row>& rows);

}  // namespace entrodraw::families
