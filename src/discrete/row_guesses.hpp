#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <entrodraw/detail/discrete_family_kernel.hpp>

namespace entrodraw::integers {

/// Appends the guesses for `bin_count` equal bins of u, in a cell with these rows and this range of
/// t. Each is proved from bounds on the rows, or else requires a search.
void add_row_guesses(std::span<const detail::cdf_row> rows, domain t_range, std::size_t bin_count,
                     std::vector<detail::row_guess>& guesses);

}  // namespace entrodraw::integers
