#pragma once

#include <cstdint>
#include <optional>

#include <entrodraw/detail/envelope_kernel.h>
#include <entrodraw/options.hpp>

namespace entrodraw::families {

/// Draws by rejection from the part of the envelope that is inside `cut`. Returns nothing if no
/// trial is accepted, or if p has no cell with bins.
std::optional<double> draw_in_cut(const edraw_envelope& e, std::uint64_t word, domain cut,
                                  const double* p);

}  // namespace entrodraw::families
