#pragma once

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>

/// Prints a result beside its expected value, and throws if they differ by more than `tolerance`.
/// A tolerance of five standard errors has a false-alarm rate of 6e-7.
inline void check_near(const std::string& name, double actual, double expected, double tolerance) {
  std::printf("%-28s %12.7g, expected %.7g +- %.2g\n", name.c_str(), actual, expected, tolerance);
  if (!(std::abs(actual - expected) <= tolerance)) throw std::runtime_error("mismatch: " + name);
}
