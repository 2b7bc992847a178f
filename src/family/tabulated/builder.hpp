#pragma once

#include <string>
#include <vector>

#include "family/fit/slice.hpp"
#include "family/tabulated/model.hpp"

namespace entrodraw::families {

/// Checks the user's tables, and converts them to the kernel's. Sets the errors in `summary`.
tabulated_model build_tabulated_model(const std::vector<family_table>& tables,
                                      const family_laws& laws, const std::string& name,
                                      const options& settings, family_summary& summary);

}  // namespace entrodraw::families
