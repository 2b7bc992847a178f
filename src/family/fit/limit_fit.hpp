#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "family/fit/thresholds.hpp"

namespace entrodraw::families {

/// Bytecode for a limit of x, if it is constant or linear in the parameters to the last bit.
std::optional<bound_bytecode> find_linear_bytecode(const family_problem& problem, std::size_t end);

/// The lower (`end` 0) or upper limit of x in a form that does not call the user's function.
/// Bytecode is exact. Any other limit is fitted by piecewise polynomials to a few times its own
/// rounding error, and draws stay that far inside it.
class fitted_limit {
 public:
  fitted_limit(const family_problem& problem, std::size_t end, box_tree initial_boxes,
               std::span<const threshold> thresholds);

  /// Adds it to `model`, and returns its link.
  std::uint32_t add_to(trained_model& model) const;

 private:
  struct leaf_fit {
    std::vector<double> pairs{0, 0};
    int degree = 0;
    double error = inf;  ///< That of the parent, until the box is fitted.
  };

  /// Returns the axis to split, if the box is too wide.
  std::optional<std::size_t> fit_leaf(const family_problem& problem, std::size_t leaf);

  std::size_t end_;
  box_tree tree_;
  std::vector<leaf_fit> fits_;  // By index in `tree_`.
  std::optional<bound_bytecode> code_;
};

}  // namespace entrodraw::families
