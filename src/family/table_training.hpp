#pragma once

#include <cstdint>
#include <optional>

#include "family/fit/family_problem.hpp"
#include "family/model/definition.hpp"
#include "family/model/training_budget.hpp"

namespace entrodraw::families {

/// How long a table may take: about 1 or 10 CPU seconds, or any time.
enum class table_size : std::uint8_t { small, large, unlimited };

/// Fits a table and audits it, or throws.
trained_model train_table(const family_definition& definition, double tolerance, table_size size,
                          const options& settings, training_budget& budget);

/// The bytecode of a limit of x, if it needs only operations that round identically everywhere.
std::optional<bound_bytecode> compile_limit(const expression::formula& f);

}  // namespace entrodraw::families
