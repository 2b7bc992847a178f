#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/family.hpp>

namespace entrodraw::families {

inline constexpr std::size_t rejection_batch_size = 512;

/// Sets the first of up to `rejection_batch_size` draws as single draws would, and returns their
/// number. It stops before one where rejection fails. `draws` may alias a column of `values`.
std::size_t draw_by_rejection(const detail::family_state& state, const std::uint64_t* words,
                              const detail::parameter_columns& values, double* draws,
                              std::size_t count);

}  // namespace entrodraw::families
