#pragma once

#include <vector>

#include "expression/block_evaluator.hpp"

namespace entrodraw::expression {

/// Expands `f` into a sum of terms, and returns ln|term| for each of the first 256.
///
/// A peak of f is a peak of some term. There no other peak masks it, and its logarithm does not
/// underflow, so a local search finds it from any start. A false condition becomes a penalty that
/// decreases towards the region where it is true. A function of a peak also has the terms of that
/// peak.
std::vector<block_evaluator> expand_log_terms(const formula& f);

}  // namespace entrodraw::expression
