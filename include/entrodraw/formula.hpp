#pragma once

#include <string>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/options.hpp>

namespace entrodraw {

/// The value of a formula that has no variable, such as "2*sqrt(Q)". It may be infinite or NaN. A
/// syntax error or an unknown name throws `invalid_argument`.
ENTRODRAW_API double evaluate_formula(const std::string& formula,
                                      const std::vector<constant>& constants = {});

}  // namespace entrodraw
