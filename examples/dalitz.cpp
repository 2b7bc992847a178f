// Unweighted events for the decay D0 -> K0 pi+ pi-, with three interfering resonances.
// With a file name as its argument, it draws their Dalitz plot as SVG.

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdio>
#include <string>
#include <vector>

#include <entrodraw/chart.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>
#include <entrodraw/multivariate.hpp>

#include "check.hpp"

namespace {

// Squared masses, in GeV^2.
constexpr double d_meson = 1.8648 * 1.8648;
constexpr double kaon = 0.4976 * 0.4976;
constexpr double pion = 0.1396 * 0.1396;
constexpr double min_s = 0.4;
constexpr double max_s = 3;

constexpr std::size_t event_count = 2'000'000;
constexpr double quadrature_error = 2e-4;  // A bound on the relative error of integrate_moment.

double kallen(double a, double b, double c) { return (a - b - c) * (a - b - c) - 4 * b * c; }

/// Whether the cosine of the angle between the pions, in the K pi- frame, lies in [-1, 1].
bool is_allowed(double minus, double plus) {
  const double offset =
      2 * minus * (plus - kaon - pion) - (minus + kaon - pion) * (d_meson - minus - pion);
  return offset * offset < kallen(minus, kaon, pion) * kallen(d_meson, minus, pion);
}

std::complex<double> breit_wigner(double s, double mass, double width) {
  return 1.0 / std::complex<double>(mass * mass - s, -mass * width);
}

/// A toy model with scalar resonances. The variables are the squared masses of K pi- and K pi+.
double decay_rate(const double* s) {
  if (!is_allowed(s[0], s[1])) return 0;
  const double pions = d_meson + kaon + 2 * pion - s[0] - s[1];
  return std::norm(0.5 + std::complex(-0.7, 0.7) * breit_wigner(s[0], 0.8917, 0.0514) +
                   std::complex(0.3, -0.2) * breit_wigner(s[1], 0.8917, 0.0514) +
                   breit_wigner(pions, 0.7753, 0.1491));
}

/// The integral of s[0]^power times the rate, by the midpoint rule, as an independent check.
double integrate_moment(int power) {
  constexpr int step_count = 1000;
  constexpr double step = (max_s - min_s) / step_count;
  double sum = 0;
  for (int i = 0; i < step_count; ++i) {
    for (int j = 0; j < step_count; ++j) {
      const double s[] = {min_s + (i + 0.5) * step, min_s + (j + 0.5) * step};
      sum += std::pow(s[0], power) * decay_rate(s);
    }
  }
  return sum * step * step;
}

std::string plot_events(const std::vector<double>& events) {
  constexpr std::size_t bin_count = 110;
  entrodraw::chart::panel panel;
  panel.height = 2.1;
  panel.x.label = "m²(K⁰π⁻) / GeV²";
  panel.y.label = "m²(K⁰π⁺) / GeV²";
  panel.heat.colour = {"events", true};
  for (std::size_t k = 0; k <= bin_count; ++k) {
    panel.heat.x_edges.push_back(min_s + (max_s - min_s) * static_cast<double>(k) / bin_count);
  }
  panel.heat.y_edges = panel.heat.x_edges;
  panel.heat.values.resize(bin_count * bin_count);
  const auto find_bin = [](double s) {
    return static_cast<std::size_t>((s - min_s) / (max_s - min_s) * bin_count);
  };
  for (std::size_t n = 0; n < events.size(); n += 2) {
    ++panel.heat.values[find_bin(events[n + 1]) * bin_count + find_bin(events[n])];
  }
  return entrodraw::chart::to_svg("D⁰ → K⁰π⁺π⁻: two million unweighted events", {panel});
}

}  // namespace

int main(int argc, char** argv) try {
  const entrodraw::multivariate decay(decay_rate,
                                      {{"minus", min_s, max_s}, {"plus", min_s, max_s}});

  entrodraw::engine rng(1);
  entrodraw::tally counts;
  std::vector<double> events(2 * event_count);
  decay.generate_random(events, rng, counts);

  std::printf("acceptance %.3f, misplaced probability %.2g\n", counts.acceptance(),
              counts.misplaced());
  if (argc > 1) entrodraw::replace_file(argv[1], plot_events(events));

  // Each tolerance is five standard errors, plus the error of the quadrature.
  const double integral = integrate_moment(0);
  const double mean = integrate_moment(1) / integral;
  const double variance = integrate_moment(2) / integral - mean * mean;
  double sample_mean = 0;
  for (std::size_t n = 0; n < event_count; ++n) sample_mean += events[2 * n] / event_count;
  check_near("integral", decay.integral().value, integral,
             5 * decay.integral().error + quadrature_error * integral);
  check_near("mean m^2(K pi-)", sample_mean, mean,
             5 * std::sqrt(variance / event_count) + quadrature_error * mean);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
