#pragma once

#include <optional>

#include "family/model/definition.hpp"
#include "family/model/model.hpp"

namespace entrodraw::families {

/// A point at which a table misses its tolerance.
struct table_violation {
  double x;
  point p;
};

/// Compares a finished table with f at parameters that its fit did not use: next to each segment
/// boundary of an encoder in each box, and with `uses_probes` wherever random values of f disagree
/// with it.
std::optional<table_violation> audit_table(const trained_model& table,
                                           const family_definition& definition, bool uses_probes);

/// Selects the dense search for a callable, if it finds a feature that the sparse one misses.
void select_search_mode(family_definition& definition, double tolerance);

}  // namespace entrodraw::families
