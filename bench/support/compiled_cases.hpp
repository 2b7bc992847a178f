#pragma once

#include <cmath>

namespace bench {

inline double square(double x) { return x * x; }

inline double klein_nishina(double x, double k) {
  const double ratio = 1 + k * (1 - x);
  return (1 / ratio + k * (1 - x) + x * x) / square(ratio);
}

/// Calls visit(name, f) with each "physics" and "textbook" reference density as compiled code, so
/// that the rivals do not pay for a formula interpreter.
template <class Visit>
void for_each_compiled_case(Visit visit) {
  using std::cos, std::exp, std::expm1, std::fabs, std::pow, std::sin, std::sinh, std::sqrt;
  visit("maxwell_speed", [](double x) { return x * x * exp(-0.5 * square(x / 298.4)); });
  visit("maxwell_juttner", [](double x) { return x * x * exp(-sqrt(1 + x * x) / 0.3); });
  visit("planck_energy", [](double x) { return x > 0 && x < 700 ? x * x * x / expm1(x) : 0; });
  visit("fermi_dirac", [](double x) { return sqrt(x) / (exp((x - 7) / 0.02585) + 1); });
  visit("watt_fission",
        [](double x) { return x < 1e4 ? exp(-x / 0.988) * sinh(sqrt(2.249 * x)) : 0; });
  visit("beta_allowed",
        [](double x) { return sqrt(x * (x + 1.022)) * (x + 0.511) * square(0.782 - x); });
  visit("michel", [](double x) { return x * x * (3 - 2 * x); });
  visit("klein_nishina_662keV", [](double x) { return klein_nishina(x, 1.2955); });
  visit("klein_nishina_100MeV", [](double x) { return klein_nishina(x, 195.7); });
  visit("henyey_greenstein", [](double x) { return pow(1 + 0.95 * 0.95 - 2 * 0.95 * x, -1.5); });
  visit("screened_rutherford", [](double x) { return 1 / square(1 - x + 2e-5); });
  visit("z_on_background", [](double x) {
    return x * x / (square(x * x - square(91.1876)) + square(91.1876 * 2.4952)) +
           0.05 * exp(-x / 30);
  });
  visit("crystal_ball", [](double x) {
    return x > -1.5 ? exp(-0.5 * x * x) : 8 * exp(-1.125) / (square(0.5 - x) * (0.5 - x));
  });
  visit("gaisser_muon", [](double x) {
    return pow(x, -2.7) * (1 / (1 + 1.1 * x / 115) + 0.054 / (1 + 1.1 * x / 850));
  });
  visit("cosmic_ray_broken_power", [](double x) {
    return x < 5e9 ? pow(x / 3e6, x < 3e6 ? -2.7 : -3.1)
                   : pow(5e9 / 3e6, -3.1) * pow(x / 5e9, -2.6);
  });
  visit("kroupa_imf", [](double x) {
    return x < 0.5 ? pow(x / 0.08, x < 0.08 ? -0.3 : -1.3)
                   : pow(0.5 / 0.08, -1.3) * pow(x / 0.5, -2.3);
  });
  visit("nfw_radial", [](double x) { return x / square(1 + x); });
  visit("woods_saxon", [](double x) { return x * x / (1 + exp((x - 6.62) / 0.546)); });
  visit("hydrogen_4s", [](double x) {
    return square(x * (x - 1.87164) * (x - 6.61081) * (x - 15.51754)) * exp(-x / 2);
  });
  visit("double_slit", [](double x) { return x == 0 ? 1 : square(sin(x) / x * cos(5 * x)); });
  visit("double_well", [](double x) { return exp(-12 * square(x * x - 1) - 0.5 * x); });
  visit("schechter", [](double x) { return pow(x, -1.25) * exp(-x); });
  visit("bremsstrahlung",
        [](double x) { return (4.0 / 3 * (1 - x / 1000) + square(x / 1000)) / x; });
  visit("normal", [](double x) { return exp(-0.5 * x * x); });
  visit("exponential", [](double x) { return exp(-x); });
  visit("cauchy", [](double x) { return 1 / (1 + x * x); });
  visit("gamma_half", [](double x) { return exp(-x) / sqrt(x); });
  visit("gamma_5", [](double x) { return square(x * x) * exp(-x); });
  visit("beta_2_5", [](double x) { return x * square(square(1 - x)); });
  visit("arcsine", [](double x) { return 1 / sqrt(x * (1 - x)); });
  visit("laplace", [](double x) { return exp(-fabs(x)); });
  visit("triangular", [](double x) { return x < 0.3 ? x / 0.3 : (1 - x) / 0.7; });
  visit("von_mises", [](double x) { return exp(4 * cos(x)); });
}

}  // namespace bench
