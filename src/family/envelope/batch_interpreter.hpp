#pragma once

#include <array>
#include <cstddef>

#include <entrodraw/detail/envelope_kernel.h>

namespace entrodraw::families {

inline constexpr std::size_t max_lane_count = 32;

/// Each lane holds the registers of one evaluation.
using batch_registers = std::array<std::array<double, max_lane_count>, EDRAW_REGISTER_COUNT>;

/// edraw_run in the first `lane_count` lanes, of which there must be at least one. `e` has one
/// variable. The results are in `registers`. An instruction is decoded once, and the latencies of
/// its lanes overlap.
const double* execute_batch(const edraw_envelope& e, const edraw_program& program,
                            batch_registers& registers, std::size_t lane_count);

}  // namespace entrodraw::families
