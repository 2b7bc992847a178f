#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "support/inline_engine.hpp"

/// The samplers of transport codes, each written from its published method. Energies t are in units
/// of the electron's mass.
namespace bench::transport {

/// The photoelectron's cosine, by inversion and rejection in nu = 1 - cos (PENELOPE manual, 2.2.1).
template <class Engine>
double draw_sauter_gavrila(Engine& g, double t) {
  const double gamma = 1 + t;
  const double beta = std::sqrt(t * (t + 2)) / gamma;
  const double a = 1 / beta - 1;
  const double b = beta * gamma * t * (t - 1) / 2;
  const double max_weight = 2 * (b + 1 / a);
  while (true) {
    const double u = draw_uniform(g);
    const double nu = 2 * a * (2 * u + (a + 2) * std::sqrt(u)) / ((a + 2) * (a + 2) - 4 * u);
    if (draw_uniform(g) * max_weight <= (2 - nu) * (b + 1 / (a + nu))) return 1 - nu;
  }
}

/// Urban's fit to Tsai's angle: two gamma variates of shape 2 (Geant4 physics manual).
template <class Engine>
double draw_tsai(Engine& g, double t) {
  while (true) {
    const double sum = -std::log(draw_uniform(g) * draw_uniform(g));
    const double u = sum * (draw_uniform(g) < 0.25 ? 1.6 : 1.6 / 3);
    if (u <= 2 * (1 + t)) return u;
  }
}

/// The fraction of the energy above a cut, from 1/x^2 by rejection (Geant4 physics manual).
template <class Engine>
double draw_moller(Engine& g, double t, double cut) {
  const double k = (2 * t + 1) / ((t + 1) * (t + 1));
  const auto get_weight = [k](double x) {
    const double y = 1 - x;
    return 1 - k * x + x * x * (1 - k + (1 - k * y) / (y * y));
  };
  const double max_weight = get_weight(0.5);
  while (true) {
    const double u = draw_uniform(g);
    const double x = cut * 0.5 / (cut * (1 - u) + 0.5 * u);
    if (draw_uniform(g) * max_weight <= get_weight(x)) return x;
  }
}

/// A mixture of cosh(a x) and exp(a x), each by inversion (MCNP manual, law 44).
template <class Engine>
double draw_kalbach(Engine& g, double a, double r) {
  if (draw_uniform(g) > r) {
    const double t = (2 * draw_uniform(g) - 1) * std::sinh(a);
    return std::log(t + std::sqrt(t * t + 1)) / a;
  }
  const double u = draw_uniform(g);
  const double growth = std::exp(a);
  return std::log(u * growth + (1 - u) / growth) / a;
}

/// Everett and Cashwell's rule R12, repeated until the energy is below `max_energy`.
template <class Engine>
double draw_watt(Engine& g, double a, double b, double max_energy) {
  const double k = 1 + a * b / 8;
  const double l = a * (k + std::sqrt(k * k - 1));
  const double m = l / a - 1;
  while (true) {
    const double x = -std::log(draw_uniform(g));
    const double distance = -std::log(draw_uniform(g)) - m * (x + 1);
    if (distance * distance <= b * l * x && l * x <= max_energy) return l * x;
  }
}

/// The Bethe-Heitler fraction of a photon's energy in MeV, by composition and rejection (Geant4
/// physics manual). The constants of each element are tabulated, as a transport code has them.
class pair_production {
 public:
  pair_production() {
    for (int z = 1; z < std::ssize(elements_); ++z) {
      const double a = std::pow(z / 137.036, 2);
      const double coulomb = a * (1 / (1 + a) + 0.20206 + a * (-0.0369 + a * (0.0083 - 0.002 * a)));
      for (const int is_high : {0, 1}) {
        const double offset = 8.0 / 3 * std::log(z) + is_high * 8 * coulomb;
        elements_[z][is_high] = {136 / std::cbrt(z), offset,
                                 std::exp((42.038 - offset) / 8.29) - 0.958};
      }
    }
  }

  template <class Engine>
  double operator()(Engine& g, double energy, double z) const {
    const auto [screening, offset, max_delta] = elements_[static_cast<int>(z)][energy > 50 ? 1 : 0];
    const double min_fraction = 0.51099895 / energy;
    const double scale = screening * min_fraction;
    const double lower = std::max(min_fraction, (1 - std::sqrt(1 - 4 * scale / max_delta)) / 2);
    const double width = 0.5 - lower;
    const double max_first = get_first(4 * scale) - offset;
    const double max_second = get_second(4 * scale) - offset;
    const double first_weight = std::max(max_first * width * width, 0.0);
    const double threshold = first_weight / (first_weight + std::max(1.5 * max_second, 0.0));
    while (true) {
      const bool is_first = draw_uniform(g) < threshold;
      const double u = draw_uniform(g);
      const double x = is_first ? 0.5 - width * std::cbrt(u) : lower + width * u;
      const double delta = scale / (x * (1 - x));
      const double weight = is_first ? (get_first(delta) - offset) / max_first
                                     : (get_second(delta) - offset) / max_second;
      if (draw_uniform(g) <= weight) return x;
    }
  }

 private:
  static double get_first(double delta) {
    return delta > 1.4 ? 42.038 - 8.29 * std::log(delta + 0.958)
                       : 42.184 - delta * (7.444 - 1.623 * delta);
  }
  static double get_second(double delta) {
    return delta > 1.4 ? 42.038 - 8.29 * std::log(delta + 0.958)
                       : 41.326 - delta * (5.848 - 0.902 * delta);
  }

  struct constants {
    double screening;
    double offset;
    double max_delta;
  };
  std::array<std::array<constants, 2>, 101> elements_{};
};

}  // namespace bench::transport
