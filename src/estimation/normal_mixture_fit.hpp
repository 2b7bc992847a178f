#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "observations/coordinate_transform.hpp"

/// Mixtures of normal densities of one variable, truncated to a range.
namespace entrodraw::estimation {

using observations::transformed_sample;

struct normal_component {
  double mass = 1;  ///< Before truncation.
  double mean = 0;
  double sigma = 1;
};

using normal_mixture = std::vector<normal_component>;

double compute_log_density(std::span<const normal_component> mixture, double z);
double compute_mass(std::span<const normal_component> mixture, domain range);
normal_mixture normalize_mixture(normal_mixture mixture, domain range);

/// What a parameter must add to the log-likelihood. It lies between Akaike's 1, which overfits, and
/// Schwarz's ln(n) / 2, which underfits.
inline double compute_complexity_penalty(double size) { return 1 + 0.12 * std::log(size); }

struct normal_mixture_fit {
  normal_mixture components;  ///< Normalized over the sample's range.
  double log_likelihood = -inf;
  bool has_common_sigma = false;

  [[nodiscard]] double parameter_count() const {
    const auto count = static_cast<double>(components.size());
    return has_common_sigma ? 2 * count : 3 * count - 1;
  }
};

/// Maximizes the likelihood by Levenberg-Marquardt steps, which unlike EM converge where components
/// overlap or are truncated. Each sigma stays at least `min_peak_width` spacings.
normal_mixture_fit refine_mixture(const transformed_sample& sample, normal_mixture start,
                                  int max_steps, bool has_common_sigma = false);

}  // namespace entrodraw::estimation
