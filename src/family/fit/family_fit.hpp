#pragma once

#include "family/fit/family_problem.hpp"
#include "family/model/training_budget.hpp"

namespace entrodraw::families {

/// Splits the range of the parameters into boxes until a decoder fits each, or throws.
trained_model fit_family(family_problem problem, const options& settings, training_budget& budget);

}  // namespace entrodraw::families
