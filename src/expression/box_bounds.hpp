#pragma once

#include <span>

#include "expression/formula.hpp"
#include "expression/interval.hpp"

namespace entrodraw::expression {

/// Bounds on the last of `steps`, where each variable k lies in `box[k]`.
interval bound_formula(std::span<const instruction> steps, std::span<const interval> box);

/// The same for `f`, where variable k is from lower[k] to upper[k].
interval bound_formula(const formula& f, std::span<const double> lower,
                       std::span<const double> upper);

}  // namespace entrodraw::expression
