#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <entrodraw/family.hpp>

#include "univariate/encoder/formula_source.hpp"
#include "univariate/training.hpp"

namespace family_test {

using point = std::array<double, 3>;

inline entrodraw::options get_table_options(double tolerance = 0) {
  entrodraw::options settings;
  settings.tolerance = tolerance;
  settings.sampling = entrodraw::sampling_method::inversion;
  return settings;
}

/// The probabilities at or below x, and above it, each accurate in its own tail.
struct tails {
  double below;
  double above;
};

struct measured_errors {
  double u_error = 0;
  double tail_error = 0;  ///< Relative, down to 1e-12.
  point worst_point{};
  point worst_tail_point{};
  int outside_count = 0;    ///< Draws that are outside the support or not finite.
  int threshold_count = 0;  ///< Points so close to a threshold that drawing throws.
};

/// A value in the range: uniform, log-uniform, or close to an end.
inline double draw_parameter(const entrodraw::parameter& range, std::mt19937_64& rng) {
  const double u = std::uniform_real_distribution<>()(rng);
  const auto mode = rng() % 8;
  const double width = range.upper - range.lower;
  if (mode == 0) return range.lower + width * std::pow(1e-9, u);
  if (mode == 1) return range.upper - width * std::pow(1e-9, u);
  if (mode < 6 && range.lower > 0) return range.lower * std::pow(range.upper / range.lower, u);
  return range.lower + width * u;
}

/// How far a tail probability q lies outside those of the two neighbours of x.
template <class Cdf>
double get_u_error(const Cdf& exact_cdf, entrodraw::domain ends, double x, double q,
                   bool is_upper) {
  const tails before = exact_cdf(std::max(std::nextafter(x, -entrodraw::inf), ends.lower));
  const tails after = exact_cdf(std::min(std::nextafter(x, entrodraw::inf), ends.upper));
  return is_upper ? std::max(after.above - q, q - before.above)
                  : std::max(before.below - q, q - after.below);
}

/// Measures the u-error and the tail error at random parameters. `reference(p)` gives a function
/// from x to its exact `tails`.
template <class Reference>
measured_errors measure_errors(const entrodraw::family& f, Reference reference) {
  constexpr int point_count = 150;
  constexpr int probability_count = 60;
  std::mt19937_64 rng(20);
  std::uniform_real_distribution<> uniform;
  measured_errors errors;
  for (int n = 0; n < point_count; ++n) {
    point p{};
    for (std::size_t j = 0; j < f.parameters().size(); ++j)
      p[j] = draw_parameter(f.parameters()[j], rng);
    if (f.integral(p.data()).logarithm == -entrodraw::inf) {
      ++errors.threshold_count;
      continue;
    }
    const auto exact_cdf = reference(p);
    const entrodraw::domain ends = f.support(p.data());
    for (int k = 0; k < probability_count; ++k) {
      const bool is_upper = k % 2 == 1;
      const double q = k % 4 < 2 ? uniform(rng) / 2 : std::pow(1e-12, uniform(rng)) / 2 + 1e-12;
      const double x = is_upper ? f.upper_quantile(q, p.data()) : f.quantile(q, p.data());
      if (!(std::isfinite(x) && x >= ends.lower && x <= ends.upper)) ++errors.outside_count;
      const double u_error = get_u_error(exact_cdf, ends, x, q, is_upper);
      if (!(u_error <= errors.u_error)) {
        errors.u_error = u_error;
        errors.worst_point = p;
      }
      if (!(u_error / q <= errors.tail_error)) {
        errors.tail_error = u_error / q;
        errors.worst_tail_point = p;
      }
    }
  }
  return errors;
}

/// A reference that trains a distribution of one variable at each point.
template <class Limits>
auto make_univariate_reference(const entrodraw::family& f, std::string formula, Limits limits) {
  return [&f, formula, limits](const point& p) {
    entrodraw::options settings;
    settings.tolerance = f.report().tolerance / 10;
    std::vector<entrodraw::constant> values;
    for (const entrodraw::parameter& range : f.parameters())
      values.push_back({range.name, p[values.size()]});
    entrodraw::univariate::formula_source source({formula, {"x"}, values});
    return
        [v = entrodraw::univariate::train_encoder(source, limits(p), settings).encoder](double x) {
          using entrodraw::univariate::tail;
          return tails{v.signed_probability(tail::lower, x), -v.signed_probability(tail::upper, x)};
        };
  };
}

}  // namespace family_test
