#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <entrodraw/options.hpp>

#include "expression/formula.hpp"
#include "expression/interval_analyzer.hpp"

namespace entrodraw::expression {

/// Evaluates the steps of a formula of one variable from their power series, at points where terms
/// often cancel and MPFR would need thousands of bits: at x = 0 as in x - sin(x), at the ends of
/// the domain, and where an inner power or exponential vanishes. A series is derived on first use.
class local_expansion {
 public:
  struct estimate {
    extended_float value;
    double relative_error;
  };

  /// `steps`, and the tables of their values and relative errors, must outlive this object.
  local_expansion(std::span<const instruction> steps, const step_values& values,
                  const step_table<double>& errors, domain range);
  local_expansion(const local_expansion&) = delete;
  local_expansion& operator=(const local_expansion&) = delete;
  ~local_expansion();

  /// Step `index` at one point of the tables, if a series converges there. Reads earlier steps.
  std::optional<estimate> evaluate_step(int index, std::size_t point_index);

  /// The last power or exponential through which alone step `index` depends on x, or -1.
  [[nodiscard]] int find_inner_step(int index) const;
  /// Bounds on step `index` while step `inner` is in `range`, if the first term of the series in
  /// that step dominates there.
  std::optional<interval> bound_step(int index, int inner, interval range);

 private:
  class one_sided_expansion;

  std::optional<estimate> evaluate_series(int index, int variable, double origin, estimate value);

  std::span<const instruction> steps_;
  const step_values& values_;
  const step_table<double>& errors_;
  domain range_;
  // For each step, the last earlier one through which alone it depends on x, or -1.
  std::vector<int> dominators_;
  std::vector<one_sided_expansion> expansions_;
};

}  // namespace entrodraw::expression
