#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "family/envelope/bounder.hpp"
#include "family/model/definition.hpp"

// How often each part of the range of the parameters is expected to be used: partly uniformly, and
// partly log-uniformly. It decides where an envelope is tight, and never whether it is valid.

namespace entrodraw::families {

cell_box get_root_cell(std::span<const parameter> parameters);

/// The fraction of the measure that is in `cell`.
double get_cell_weight(std::span<const parameter> parameters, const cell_box& cell);

/// A point of a Kronecker sequence in `cell`, with integers where they are required.
parameter_values get_sample_point(std::span<const parameter> parameters, const cell_box& cell,
                                  std::size_t index);

/// Parameter j is at its upper end if bit j of `index` is set.
parameter_values get_corner(const cell_box& cell, std::size_t index);

/// A sample of `cell`, at the upper corner of `bin`.
inline weight_bounder::check_point make_corner_point(std::span<const parameter> parameters,
                                                     const cell_box& cell, const bin_box& bin) {
  return {bin.component,
          {bin.ranges[0].upper, bin.ranges[1].upper, bin.ranges[2].upper},
          get_sample_point(parameters, cell, 0)};
}

/// The fractional part of (index + 1) times an irrational number that depends on `axis`.
double get_kronecker_coordinate(std::size_t index, std::size_t axis);

/// A round number near the middle of `range`, in (lower, upper], or else a named point in it.
double choose_cell_pivot(const parameter& axis, domain range);

/// The values of `range` below `pivot`, or those from it on.
domain get_range_part(const parameter& axis, domain range, double pivot, bool is_upper);

}  // namespace entrodraw::families
