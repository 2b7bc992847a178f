// Events for e+e- -> t tbar -> b W b W at 500 GeV, with four resonances, cuts and the helicity of
// the electron. An argument sets the evaluations for training; 1000000 gives a much better map.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <string>
#include <vector>

#include <entrodraw/engine.hpp>
#include <entrodraw/multivariate.hpp>

#include "check.hpp"

namespace {

constexpr double energy = 500;  // All in GeV.
constexpr double w_mass = 80.4;
constexpr double w_width = 2.1;
constexpr double top_width = 1.4;
constexpr double min_bottom_energy = 40;
constexpr std::size_t event_count = 20'000;

// The coordinates of a point. The decay angles are in the rest frame of each top quark.
namespace axis {
constexpr std::size_t helicity = 0;  // 0 for a left-handed electron.
constexpr std::size_t top_masses = 1;
constexpr std::size_t w_masses = 3;
constexpr std::size_t production_cosine = 5;
constexpr std::size_t decay_cosines = 6;
constexpr std::size_t count = 8;
}  // namespace axis

double square(double x) { return x * x; }

double evaluate_breit_wigner(double m, double mass, double width) {
  return 2 * m * mass * width / (square(m * m - mass * mass) + square(mass * width));
}

/// The momentum of each top quark in the centre-of-mass frame.
double compute_momentum(const double* x) {
  const double first = x[axis::top_masses];
  const double second = x[axis::top_masses + 1];
  return std::sqrt((square(energy) - square(first + second)) *
                   (square(energy) - square(first - second))) /
         (2 * energy);
}

/// Kinematics alone, so it is much cheaper than a matrix element.
bool passes_cuts(const double* x) {
  for (std::size_t i = 0; i < 2; ++i) {
    const double m = x[axis::top_masses + i];
    const double rest_energy = (m * m - square(x[axis::w_masses + i])) / (2 * m);
    const double p = compute_momentum(x);
    if (rest_energy * (std::hypot(m, p) + p * x[axis::decay_cosines + i]) < m * min_bottom_energy)
      return false;
  }
  return true;
}

/// A simplified squared matrix element, times phase space.
double evaluate_cross_section(const double* x, double top_mass) {
  constexpr std::array<double, 2> couplings{0.7, 0.3};
  constexpr std::array<double, 2> asymmetries{0.9, 1.1};
  const auto helicity = static_cast<std::size_t>(x[axis::helicity]);
  const double velocity = 2 * compute_momentum(x) / energy;
  const double cosine = velocity * x[axis::production_cosine];
  double value = couplings[helicity] * velocity *
                 (2 - square(velocity) + square(cosine) + asymmetries[helicity] * cosine);
  for (std::size_t i = 0; i < 2; ++i) {
    const double m = x[axis::top_masses + i];
    const double w = x[axis::w_masses + i];
    const double polarization = helicity == 0 ? 0.3 : -0.3;
    value *= square(1 - square(w / m)) * (1 + 2 * square(w / m)) *
             (1 + polarization * x[axis::decay_cosines + i]) *
             evaluate_breit_wigner(m, top_mass, top_width) *
             evaluate_breit_wigner(w, w_mass, w_width);
  }
  return value;
}

entrodraw::multivariate train_sampler(double top_mass, const entrodraw::options& settings) {
  const std::vector<entrodraw::variable> variables{
      {"helicity", 0, 1, true}, {"m_t", 120, 230},  {"m_tbar", 120, 230}, {"m_w_plus", 40, 120},
      {"m_w_minus", 40, 120},   {"cos_top", -1, 1}, {"cos_b", -1, 1},     {"cos_bbar", -1, 1}};
  const entrodraw::multivariate sampler(
      [top_mass](const double* x) { return evaluate_cross_section(x, top_mass); }, variables,
      settings);
  std::printf("top mass %g: integral %.5g +- %.2g, %.0f%% accepted after %zu evaluations\n",
              top_mass, sampler.integral().value, sampler.integral().error,
              100 * sampler.report().acceptance, sampler.report().evaluations);
  return sampler;
}

/// Compares the forward-backward asymmetry of events with that from an independent integration.
void check_asymmetry(const entrodraw::multivariate& sampler) {
  entrodraw::engine rng(1);
  std::vector<double> events(axis::count * event_count);
  std::vector<double> weights(event_count);
  sampler.generate_events(events, weights, rng);
  double forward_excess = 0;
  double total = 0;
  double squares = 0;
  for (std::size_t n = 0; n < event_count; ++n) {
    forward_excess += std::copysign(weights[n], events[n * axis::count + axis::production_cosine]);
    total += weights[n];
    squares += square(weights[n]);
  }
  const auto integrals = sampler.integrate(event_count, rng, 2, [](const double* x, double* out) {
    out[0] = 1;
    out[1] = std::copysign(1, x[axis::production_cosine]);
  });
  const double error = std::hypot(std::sqrt(squares) / total, integrals[1].error / integrals[0]);
  check_near("asymmetry", forward_excess / total, integrals[1] / integrals[0], 5 * error);
}

}  // namespace

int main(int argc, char** argv) try {
  entrodraw::options settings;
  settings.unweighting = entrodraw::unweighting::partial;
  settings.max_evaluations = argc > 1 ? std::stoul(argv[1]) : 30'000;
  settings.cut = passes_cuts;
  const entrodraw::multivariate sampler = train_sampler(172.5, settings);
  check_asymmetry(sampler);

  // The next point of a scan starts from this map.
  settings.warm_start = &sampler;
  settings.max_evaluations /= 3;
  check_asymmetry(train_sampler(173, settings));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
