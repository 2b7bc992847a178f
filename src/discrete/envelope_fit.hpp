#pragma once

#include "discrete/envelope.hpp"

namespace entrodraw::integers {

/// Subdivides the parameters until each cell has an envelope that needs few trials and that holds
/// at points that were not fitted. `u_error` is the largest probability found above an envelope.
envelope_tree fit_envelope(const family_source& source, families::training_budget& budget,
                           double& u_error);

}  // namespace entrodraw::integers
