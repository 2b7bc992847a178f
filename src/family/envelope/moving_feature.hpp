#pragma once

#include "family/envelope/decomposition.hpp"

namespace entrodraw::families {

/// Whether a limit has a jump or a narrow peak, or f has one that depends on two of x and the
/// parameters. It could lie between the parameters at which a table is fitted and checked.
/// Only formulas are analyzed.
bool has_moving_feature(const family_definition& definition);

}  // namespace entrodraw::families
