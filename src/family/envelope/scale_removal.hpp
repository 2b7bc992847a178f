#pragma once

#include <vector>

#include "family/envelope/formula_graph.hpp"

namespace entrodraw::families {

/// The substitution x = base^power t, for a positive `base` that depends on the parameters alone.
struct scale_substitution {
  int base;
  double power;
  /// Whether the base is a limit of x. A sum then has the degree of its lowest term, which
  /// dominates where that limit is small.
  bool is_limit = false;
  /// If it is a step, x is clamped to this where the base does not cancel, so that a pole beyond
  /// the upper limit does not loosen the bounds.
  int max_x = -1;

  bool operator==(const scale_substitution&) const = default;
};

/// base^degree, without a call of pow for the common degrees.
int raise_base(formula_graph& graph, int base, double degree);

/// The substitutions that would cancel the coefficient of a power of x in `step`.
std::vector<scale_substitution> find_scales(formula_graph& graph, int step);

/// `step` as a formula in t, in which the powers of the base cancel where they can.
int substitute_scale(formula_graph& graph, int step, scale_substitution scale);

/// The same, over the powers of the base that are factors of the whole.
int remove_scale(formula_graph& graph, int step, scale_substitution scale);

}  // namespace entrodraw::families
