#pragma once

#include <memory>

#include "family/envelope/bounder.hpp"
#include "family/envelope/compiler.hpp"

namespace entrodraw::families {

/// Estimates bounds on a callable from samples, with a margin. Encoders at a few parameters in each
/// cell locate its features. The arguments must outlive the result.
std::unique_ptr<weight_bounder> make_sampled_bounder(const family_definition& definition,
                                                     const decomposition& parts,
                                                     const compiled_components& code,
                                                     double tolerance);

}  // namespace entrodraw::families
