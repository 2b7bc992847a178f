#pragma once

#include <array>
#include <vector>

#include "family/fit/slice.hpp"
#include "family/tabulated/piecewise_density.hpp"

namespace entrodraw::families {

struct quadrature_node {
  double t;
  double weight;
};

/// The Gauss-Legendre rule on [0, 1].
const std::array<quadrature_node, 7>& get_piece_rule();

/// The lines of `source`, and then segments that match its CDF to `goal`. A linear piece is one
/// exact segment. Raises the errors in `summary` to those of the fit.
std::vector<linear_segment> fit_segments(const piecewise_density& source, accuracy goal,
                                         family_summary& summary);

}  // namespace entrodraw::families
