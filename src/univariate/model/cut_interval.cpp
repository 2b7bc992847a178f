#include "univariate/model/cut_interval.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "univariate/model/interpolation.hpp"

namespace entrodraw::univariate {
namespace {

constexpr std::size_t cut_degree = interval_polynomial().c.size();
constexpr double min_cut_error = 0x1p-52;
using cut_samples = std::array<double, 2 * cut_degree + 1>;

// sin^2(k pi / 48). Those with even k are interpolated, and the others measure the error.
constexpr cut_samples cut_fractions{
    0,        0.004278, 0.017037, 0.03806, 0.066987, 0.103323, 0.146447, 0.195619, 0.25,
    0.308658, 0.37059,  0.434737, 0.5,     0.565263, 0.62941,  0.691342, 0.75,     0.804381,
    0.853553, 0.896677, 0.933013, 0.96194, 0.982963, 0.995722, 1};

// Fits `values` against `arguments`. `p_per_value` converts a residual to a probability.
interval_polynomial fit_samples(const cut_samples& arguments, const cut_samples& values,
                                const cut_samples& p, double p_per_value) {
  constexpr double safety_factor = 2;
  interval_polynomial fit{
      .origin = arguments[0], .scale = 1 / (arguments.back() - arguments[0]), .first = values[0]};
  std::array<double, cut_degree + 1> t{};
  std::array<double, cut_degree + 1> delta{};
  for (std::size_t k = 0; k <= cut_degree; ++k) {
    t[k] = (arguments[2 * k] - fit.origin) * fit.scale;
    delta[k] = values[2 * k] - fit.first;
  }
  interpolate_from_origin(t, delta, fit.c.data());
  fit.error = min_cut_error;
  for (std::size_t k = 1; k < p.size(); k += 2) {
    const double residual = fit.evaluate_delta(arguments[k]) - (values[k] - fit.first);
    const double error = safety_factor * std::abs(residual * p_per_value / p[k]);
    if (!(error < 1)) return {};
    fit.error = std::max(fit.error, error);
  }
  return fit;
}

}  // namespace

cut_interval fit_cut_interval(const encoder& v, tail from, double lower, double upper) {
  const bool is_point_mass = lower == upper;
  const double lower_p =
      v.signed_probability(from, lower, is_point_mass ? edge::open : edge::closed);
  const double upper_p =
      v.signed_probability(from, upper, is_point_mass ? edge::closed : edge::open);
  cut_interval result{.tail_offsets = from == tail::lower ? double_pair{0, -1} : double_pair{1, 0},
                      .lower = lower,
                      .upper = upper,
                      .lower_p = lower_p,
                      .mass = upper_p > lower_p ? upper_p - lower_p : 0};
  if (is_point_mass) {
    result.quantile = {.first = lower, .error = min_cut_error};
    return result;
  }
  cut_samples x{lower};
  cut_samples p{lower_p};
  for (std::size_t k = 1; k + 1 < x.size(); ++k) {
    x[k] = lower + (upper - lower) * cut_fractions[k];
    p[k] = v.signed_probability(from, x[k]);
  }
  x.back() = upper;
  p.back() = upper_p;
  if (from == tail::upper) {
    std::ranges::reverse(x);
    std::ranges::reverse(p);
  }
  result.cdf = fit_samples(x, p, p, 1);
  double max_density = 0;
  for (std::size_t k = 1; k < x.size(); ++k)
    max_density = std::max(max_density, (p[k] - p[k - 1]) / (x[k] - x[k - 1]));
  result.quantile = fit_samples(p, x, p, max_density);
  return result;
}

}  // namespace entrodraw::univariate
