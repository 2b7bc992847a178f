#pragma once

#include <array>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "multivariate/model/model.hpp"
#include "numerics/vector_math.hpp"

namespace entrodraw::simd {

using aligned_vector = std::vector<double, boost::alignment::aligned_allocator<double, 64>>;

/// A block of consecutive points, padded so that a vector store may extend past the last.
struct alignas(64) point_rows : std::array<double, (block_size + 1) * joint::max_dimension> {};

}  // namespace entrodraw::simd
