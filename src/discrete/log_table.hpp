#pragma once

#include <memory>
#include <span>
#include <vector>

#include "discrete/family_source.hpp"
#include "discrete/parameter_cell.hpp"

namespace entrodraw::integers {

/// ln p(n) for consecutive n in one cell, each as a tensor polynomial in the real parameters.
struct log_rows {
  std::int64_t first = 0;
  std::vector<double> coefficients;

  void write(io::writer& out) const;
  static log_rows read(io::reader& in, std::span<const parameter> parameters);
};

/// A copy of a callable mass function, which draws by rejection evaluate in its place.
using log_table = parameter_tree<log_rows>;

/// Fits a family with at most three real parameters, and sets `u_error`. Returns null if the table
/// would be too large.
std::shared_ptr<const log_table> fit_log_table(const family_source& source,
                                               families::training_budget& budget, double& u_error);

/// The family whose f and limits are those of `table`.
family_source make_table_source(const std::shared_ptr<const log_table>& table,
                                const std::vector<parameter>& parameters, double tolerance);

}  // namespace entrodraw::integers
