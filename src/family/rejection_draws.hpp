#pragma once

#include <entrodraw/family.hpp>

namespace entrodraw::families {

/// The functions that draw from the envelope of `state`, on this processor.
detail::draw_functions select_rejection_draw(const detail::family_state& state);

}  // namespace entrodraw::families
