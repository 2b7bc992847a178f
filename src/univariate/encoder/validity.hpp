#pragma once

#include "univariate/encoder/mesh.hpp"
#include "univariate/model/validity_error.hpp"

namespace entrodraw::univariate {

/// Throws `validity_error` if one panel shows that the integral of f diverges.
void check_divergence(const fitted_panel& p, domain range);

/// Throws `validity_error` if f is negative by more than its rounding error.
void check_sign(const mesh& panels, extended_float total);

/// Throws `validity_error` if a black box is NaN near its mass. Far from it, NaN counts as overflow
/// even without a floating-point flag, since libraries such as NumPy clear the flags.
void check_nan(const mesh& panels, extended_float total);

/// Throws `validity_error` if the final mesh has no mass, mass out of range, or too large an error.
/// If f is out of range because it threw, that exception is rethrown instead.
void check_mesh(density_source& f, const mesh& panels, domain range, double tolerance);

}  // namespace entrodraw::univariate
