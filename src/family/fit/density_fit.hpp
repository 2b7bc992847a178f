#pragma once

#include <vector>

#include "family/fit/probability_band.hpp"

// A family of a callable does not keep f, and the slope of a patch is several digits less accurate
// than its value. So each patch is followed by ln pdf = sum_n c_n(z) T_n(t) at its own draws: the
// total degree, and then the polynomials c_n in pairs. A degree of 0 means that none is stored.

namespace entrodraw::families {

/// The data that follow a patch. The degree is 0 if the patch contains a pole or a zero of f.
std::vector<double> fit_log_density(const box_samples& samples, const patch& fitted);

/// ln pdf from such data, whose degree must not be 0.
double evaluate_log_density(const double* data, std::size_t dimension, const point& z, double t);

}  // namespace entrodraw::families
