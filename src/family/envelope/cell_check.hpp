#pragma once

#include <optional>
#include <span>

#include "family/envelope/cell_mesh.hpp"
#include "family/envelope/compiler.hpp"

namespace entrodraw::families {

/// What the kernel's own weights show about a mesh.
struct cell_check {
  /// Whether each weight is within its bounds, and has little rounding error.
  bool is_valid = true;
  /// The estimated probability that a trial is accepted.
  double acceptance = 0;
  /// A point at which f is negative or NaN.
  std::optional<weight_bounder::check_point> invalid_point;
};

/// The inputs that the cells of one envelope share.
struct cell_context {
  std::span<const parameter> parameters;
  std::size_t variable_count;
  std::span<const edraw_component> components;
  edraw_code code;
  double tolerance;
};

/// Evaluates the weight at a point in each bin and at the bounder's checks. The mesh must have a
/// finite, positive total.
cell_check check_cell(const cell_context& context, weight_bounder& bounder, const cell_mesh& mesh);

}  // namespace entrodraw::families
