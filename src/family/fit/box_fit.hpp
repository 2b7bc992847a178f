#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "family/fit/probability_band.hpp"

namespace entrodraw::families {

/// The decoder of a family within one box of its parameters.
struct fitted_box {
  /// False if the box must be split along `axis`. Its parts then inherit `warp`.
  bool is_fitted = false;
  std::size_t axis = 0;
  point warp{};

  forest patches;
  std::uint32_t root = 0;
  std::size_t patch_count = 0;
  measured_error error;
  /// Pairs of coefficients for the logarithm of the integral and its error.
  std::vector<double> log_integral;
  int integral_degree = 0;
};

/// Covers the probabilities from 0 to 1 with patches.
///
/// A band that no patch fits is split along a curve on which the quantile is itself a polynomial in
/// the parameters. A constant probability suffices unless a sharp feature of the quantile function
/// crosses it. The curve then follows that feature, and leaves a smooth function on each side.
fitted_box fit_box(const box_samples& samples);

/// For each axis of a box, the warp coefficient with which polynomials best fit a few quantiles.
/// A scale or a shape parameter needs one that approximates a logarithm, and a location needs none.
point choose_warp(const box_samples& samples);

}  // namespace entrodraw::families
