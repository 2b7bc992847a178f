#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include <entrodraw/options.hpp>

#include "integrands.hpp"

/// The channels of evaluate_four_lepton: Breit-Wigner masses for each pairing of the leptons.
namespace integrands {

inline constexpr double lepton_energy = 250;

/// Two-body phase space per unit volume of the variables. It is zero below threshold.
inline double compute_phase_space(const double* x) {
  if (x[0] + x[1] >= 1) return 0;
  return x[0] * x[1] *
         std::sqrt((1 - compute_square(x[0] + x[1])) * (1 - compute_square(x[0] - x[1])));
}

/// The inverse of decay_two_body: the two uniform variables that give `first`.
inline void compute_decay_angles(four_vector first, four_vector parent, double* u) {
  const four_vector p = boost_momentum(first, {parent.e, -parent.x, -parent.y, -parent.z},
                                       std::sqrt(compute_mass_squared(parent)));
  u[0] = (1 + p.z / std::sqrt(compute_pt_squared(p) + p.z * p.z)) / 2;
  u[1] = std::atan2(-p.y, -p.x) / (2 * pi) + 0.5;
}

/// The variables of the same event with leptons 2 and 4 exchanged. It is its own inverse, and
/// preserves phase space. `x` must be above threshold.
inline std::array<double, 8> exchange_leptons(const double* x) {
  const four_vector total{lepton_energy, 0, 0, 0};
  std::array<four_vector, 2> pairs{};
  std::array<four_vector, 4> p{};
  decay_two_body(total, total.e, total.e * x[0], total.e * x[1], x + 2, pairs[0], pairs[1]);
  decay_two_body(pairs[0], total.e * x[0], 0, 0, x + 4, p[0], p[1]);
  decay_two_body(pairs[1], total.e * x[1], 0, 0, x + 6, p[2], p[3]);
  pairs = {p[0] + p[3], p[2] + p[1]};
  std::array<double, 8> y{};
  compute_decay_angles(pairs[0], total, &y[2]);
  for (std::size_t i = 0; i < 2; ++i) {
    y[i] = std::sqrt(compute_mass_squared(pairs[i])) / total.e;
    compute_decay_angles(p[2 * i], pairs[i], &y[4 + 2 * i]);
  }
  return y;
}

inline std::vector<entrodraw::channel> make_four_lepton_channels() {
  constexpr double peak = z_mass * z_mass / (lepton_energy * lepton_energy);
  constexpr double width = z_mass * z_width / (lepton_energy * lepton_energy);
  const double first = std::atan(-peak / width);
  const double range = std::atan((1 - peak) / width) - first;
  const auto decode = [=](const double* u, double* x) {
    std::copy_n(u, 8, x);
    for (int i = 0; i < 2; ++i) x[i] = std::sqrt(peak + width * std::tan(first + range * u[i]));
  };
  const auto compute_density = [=](const double* x) {
    double density = 1;
    for (int i = 0; i < 2; ++i) {
      density *= 2 * x[i] / (range * width * (1 + compute_square((x[i] * x[i] - peak) / width)));
    }
    return density;
  };
  // Below threshold f is zero, and the exchange is the identity.
  const auto decode_exchanged = [=](const double* u, double* x) {
    decode(u, x);
    if (compute_phase_space(x) > 0) std::ranges::copy(exchange_leptons(x), x);
  };
  const auto compute_exchanged_density = [=](const double* x) {
    if (!(compute_phase_space(x) > 0)) return compute_density(x);
    const std::array<double, 8> y = exchange_leptons(x);
    const double phase_space = compute_phase_space(y.data());
    return phase_space > 0 ? compute_density(y.data()) * compute_phase_space(x) / phase_space : 0;
  };
  return {{decode, compute_density}, {decode_exchanged, compute_exchanged_density}};
}

}  // namespace integrands
