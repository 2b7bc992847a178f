#pragma once

#include <cmath>
#include <numbers>

#include <boost/random/normal_distribution.hpp>

#include "support/inline_engine.hpp"

/// The usual hand-written samplers for a parameter that changes on every draw.
namespace bench::hand_written {

/// Kahn's rejection for the ratio y of the photon's energy before and after.
template <class Engine>
double draw_kahn_cosine(Engine& g, double k) {
  const double max_ratio = 1 + 2 * k;
  while (true) {
    const bool is_first_branch = draw_uniform(g) * (max_ratio + 8) <= max_ratio;
    const double u = draw_uniform(g);
    const double v = draw_uniform(g);
    if (is_first_branch) {
      const double y = 1 + 2 * k * u;
      if (v * y * y <= 4 * (y - 1)) return 1 - 2 * u;
    } else {
      const double inverse = (1 + 2 * k * u) / max_ratio;
      const double mu = 1 - (1 - inverse) / (k * inverse);
      if (2 * v <= mu * mu + inverse) return mu;
    }
  }
}

/// Koblinger's direct mixture of y^0, y^-1, y^-2 and y^-3, whose weights are positive for large k.
template <class Engine>
double draw_koblinger_cosine(Engine& g, double k) {
  const double max_ratio = 1 + 2 * k;
  const double cubic_weight = 1 - 1 / (max_ratio * max_ratio);
  const double log_max_ratio = std::log(max_ratio);
  const double flat_weight = 2 / k;
  const double inverse_weight = (1 - 2 * (1 + k) / (k * k)) * log_max_ratio;
  const double selector = draw_uniform(g) * (2 * flat_weight + inverse_weight + cubic_weight / 2);
  const double u = draw_uniform(g);
  if (selector < flat_weight) return 1 - 2 * u;
  const auto to_cosine = [k](double y) { return 1 + (1 - y) / k; };
  if (selector < 2 * flat_weight) return to_cosine(max_ratio / (1 + 2 * k * u));
  if (selector < 2 * flat_weight + inverse_weight) return to_cosine(std::exp(u * log_max_ratio));
  return to_cosine(1 / std::sqrt(1 - cubic_weight * u));
}

template <class Engine>
double draw_klein_nishina(Engine& g, double k) {
  constexpr double min_koblinger_energy = 3;
  return k < min_koblinger_energy ? draw_kahn_cosine(g, k) : draw_koblinger_cosine(g, k);
}

/// Marsaglia and Tsang's method, on Boost's ziggurat.
template <class Engine>
double draw_gamma(Engine& g, double shape) {
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  boost::random::normal_distribution<double> normal;
  while (true) {
    const double z = normal(g);
    const double root = 1 + c * z;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = draw_uniform(g);
    if (u < 1 - 0.0331 * z * z * z * z || std::log(u) < z * z / 2 + d * (1 - v + std::log(v))) {
      return shape < 1 ? d * v * std::pow(draw_uniform(g), 1 / shape) : d * v;
    }
  }
}

template <class Engine>
double draw_beta(Engine& g, double a, double b) {
  const double first = draw_gamma(g, a);
  return first / (first + draw_gamma(g, b));
}

/// The modified Canfield method. The kinetic energy e has the density
/// sqrt(e) (1 + e) sqrt(2 + e) exp(-e / theta). Its envelope is a mixture of four gamma densities,
/// with sqrt(2) + a sqrt(e) + b sqrt(2) e + e sqrt(e) in place of (1 + e) sqrt(2 + e).
template <class Engine>
double draw_maxwell_juttner(Engine& g, double theta) {
  constexpr double a = 0.56;
  constexpr double b = 0.35;
  constexpr double squeeze = 0.95;  // A lower bound on the acceptance probability.
  constexpr double root_two = std::numbers::sqrt2;
  constexpr double root_pi = 1 / std::numbers::inv_sqrtpi;
  const double root = std::sqrt(2 * theta);
  const double w3 = root_pi;
  const double w4 = w3 + a * root;
  const double w5 = w4 + 1.5 * root_pi * b * theta;
  const double w6 = w5 + root * root * root;
  boost::random::normal_distribution<double> normal;
  while (true) {
    const double selector = draw_uniform(g) * w6;
    double product = draw_uniform(g);
    if (selector >= w3) product *= draw_uniform(g);
    if (selector >= w5) product *= draw_uniform(g);
    const double z = selector < w3 || (selector >= w4 && selector < w5) ? normal(g) : 0;
    const double e = theta * (z * z / 2 - std::log(product));
    const double v = draw_uniform(g);
    if (v < squeeze ||
        v * (root_two + (a + e) * std::sqrt(e) + b * root_two * e) < (1 + e) * std::sqrt(2 + e)) {
      return std::sqrt(e * (e + 2));
    }
  }
}

/// Best and Fisher's rejection from a wrapped Cauchy density.
template <class Engine>
double draw_von_mises(Engine& g, double kappa) {
  const double tau = 1 + std::sqrt(1 + 4 * kappa * kappa);
  const double rho = (tau - std::sqrt(2 * tau)) / (2 * kappa);
  const double r = (1 + rho * rho) / (2 * rho);
  while (true) {
    const double z = std::cos(std::numbers::pi * draw_uniform(g));
    const double cosine = (1 + r * z) / (r + z);
    const double c = kappa * (r - cosine);
    const double u = draw_uniform(g);
    if (c * (2 - c) > u || std::log(c / u) + 1 >= c) {
      return std::copysign(std::acos(cosine), draw_uniform(g) - 0.5);
    }
  }
}

}  // namespace bench::hand_written
