#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/family.hpp>

namespace entrodraw::families {

/// The function that draws from `state` by inversion, on this processor.
detail::draw_functions select_table_draw(const detail::family_state& state);

/// Writes draws from the table up to the first that would be NaN, and returns their number.
/// `draws` may alias a column of `values`.
std::size_t decode_table(const detail::family_state& state, const std::uint64_t* words,
                         const detail::parameter_columns& values, double* draws, std::size_t count);

}  // namespace entrodraw::families
