#pragma once

// The special functions that Boost.Math 1.74 lacks. Each logarithm has an absolute error of a few
// times 1e-15, or a few units in the last place where that is more.

namespace entrodraw::expression {

/// ln of the Landau density (1/pi) int_0^inf exp(-t ln t - x t) sin(pi t) dt.
double compute_log_landau(double x);

/// ln Re w(x + iy) for the Faddeeva function w and y >= 0.
double compute_log_voigt(double x, double y);

/// ln(x int_x^inf K_{5/3}(t) dt) for x >= 0.
double compute_log_synchrotron(double x);

/// ln(exp(pi eta) |gamma(u + i eta)|^2) for u >= 1/2.
double compute_log_coulomb(double eta, double u);

}  // namespace entrodraw::expression
