#pragma once

#include <memory>

#include "discrete/cdf_table.hpp"
#include "discrete/family_source.hpp"

namespace entrodraw::integers {

/// Fits a table to a family with at most one real parameter, and sets `u_error`. Returns null as
/// soon as the table is expected to exceed `max_bytes`.
std::unique_ptr<cdf_table> fit_cdf_table(const family_source& source, std::size_t max_bytes,
                                         families::training_budget& budget, double& u_error);

}  // namespace entrodraw::integers
