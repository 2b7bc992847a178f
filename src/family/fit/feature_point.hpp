#pragma once

#include <entrodraw/options.hpp>

#include "univariate/model/encoder.hpp"

namespace entrodraw::families {

enum class feature_point : bool { minimum, maximum };

/// The extremum of ln f minus its chord inside `range`, or else `range.lower`. It marks a valley,
/// a peak, the foot of a peak, a kink or a jump, and moves smoothly with the parameters.
double find_feature(const univariate::encoder& encoder, domain range, feature_point kind);

}  // namespace entrodraw::families
