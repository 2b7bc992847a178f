#pragma once

#include <memory>
#include <vector>

#include "family/state.hpp"

namespace entrodraw::families {

/// `settings.tolerance`, or the default. Throws if it is out of range.
double resolve_tolerance(const options& settings);

/// Fits an envelope if draws may evaluate f, and a table if one is required or is cheap.
std::shared_ptr<const detail::family_state> train_family(const family_density& f,
                                                         const family_domain& range,
                                                         const std::vector<parameter>& parameters,
                                                         const options& settings);

}  // namespace entrodraw::families
