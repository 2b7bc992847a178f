#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include <entrodraw/options.hpp>

#include "expression/formula.hpp"

namespace entrodraw::expression {

/// A formula with fewer steps is fast enough to evaluate whole.
inline constexpr std::size_t min_long_formula_steps = 512;

/// The steps of a formula of one variable that determine its value on `range`.
struct pruned_formula {
  domain range{};
  std::vector<instruction> steps;
  std::vector<int> original_indices;      ///< Of each step, in the whole formula.
  std::vector<pruned_formula*> children;  ///< Shorter formulas for subranges.
};

/// Omits the terms of a long sum whose interval bounds are negligible on a range of x, so that a
/// sum of n peaks trains in a time of order n, not n^2. Results are cached in a tree of ranges.
class term_pruner {
 public:
  explicit term_pruner(const formula& f);

  // The references are valid for the lifetime of this object.
  const pruned_formula& prune_terms(domain range);
  /// A formula that includes step `index` of the whole one, unpruned.
  const pruned_formula& extract_step(int index);

 private:
  std::deque<pruned_formula> nodes_;
};

}  // namespace entrodraw::expression
