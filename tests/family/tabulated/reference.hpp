#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/tanh_sinh.hpp>
#include <entrodraw/family.hpp>

#include "support/catch.hpp"

// The laws of ENDF, evaluated directly and integrated by quadrature.

namespace tabulated_test {

using entrodraw::family;
using entrodraw::family_law;
using entrodraw::family_table;
using entrodraw::tabulated_density;
using numbers = std::vector<double>;

inline double get_fraction(int law, double x0, double x1, double x) {
  if (law == 1) return x < x1 ? 0 : 1;
  return law == 3 || law == 5 ? std::log(x / x0) / std::log(x1 / x0) : (x - x0) / (x1 - x0);
}

inline double interpolate(int law, double y0, double y1, double w) {
  return law >= 4 && y0 > 0 && y1 > 0 ? y0 * std::pow(y1 / y0, w) : (1 - w) * y0 + w * y1;
}

inline entrodraw::domain get_ends(const tabulated_density& f) {
  return f.x.empty() ? entrodraw::domain{-1, 1} : entrodraw::domain{f.x.front(), f.x.back()};
}

inline double evaluate_density(const tabulated_density& f, double x) {
  if (x <= get_ends(f).lower || x >= get_ends(f).upper) return 0;
  if (f.x.empty()) {
    double sum = 0;
    double previous = 0;
    double current = 1;
    double l = 0;
    for (const double a : f.legendre) {
      sum += (l + 0.5) * a * current;
      previous = std::exchange(current, ((2 * l + 1) * x * current - l * previous) / (l + 1));
      ++l;
    }
    return sum;
  }
  const auto i = static_cast<std::size_t>(std::ranges::upper_bound(f.x, x) - f.x.begin()) - 1;
  const auto law = static_cast<int>(f.get_law(i));
  return interpolate(law, f.y[i], f.y[i + 1], get_fraction(law, f.x[i], f.x[i + 1], x));
}

/// Two tables at a parameter between them.
class reference_member {
 public:
  reference_member(const family_table& first, const family_table& second, family_law law, double p)
      : tables_{&first.density, &second.density},
        law_(static_cast<int>(law) % 10),
        is_unit_base_(law > family_law::log_log),
        w_(get_fraction(law_, first.parameter, second.parameter, p)),
        ends_{std::lerp(get_ends(first.density).lower, get_ends(second.density).lower, w_),
              std::lerp(get_ends(first.density).upper, get_ends(second.density).upper, w_)} {
    for (const std::size_t side : {0, 1}) {
      const tabulated_density& f = *tables_[side];
      numbers points = f.x;
      for (int k = -8; k <= 8 && !f.legendre.empty(); ++k) points.push_back(k / 8.0);
      for (const double x : points)
        knots_.push_back(is_unit_base_ ? map(x, get_ends(f), ends_) : x);
      for (std::size_t i = 0; i < f.discrete.x.size(); ++i)
        lines_[f.discrete.x[i]][side] += f.discrete.y[i];
    }
    std::ranges::sort(knots_);
    for (std::size_t k = 1; k < knots_.size(); ++k)
      masses_.push_back(integrate(knots_[k - 1], knots_[k]));
  }

  /// The unnormalized continuum.
  [[nodiscard]] double evaluate(double x) const {
    std::array<double, 2> f{};
    for (const std::size_t side : {0, 1}) {
      const entrodraw::domain own = is_unit_base_ ? get_ends(*tables_[side]) : ends_;
      f[side] = evaluate_density(*tables_[side], is_unit_base_ ? map(x, ends_, own) : x) *
                (own.upper - own.lower) / (ends_.upper - ends_.lower);
    }
    return interpolate(law_, f[0], f[1], w_);
  }

  /// The mass in the closed interval.
  [[nodiscard]] double get_mass(double lower, double upper) const {
    double sum = 0;
    for (std::size_t k = 1; k < knots_.size(); ++k) {
      sum += lower <= knots_[k - 1] && knots_[k] <= upper
                 ? masses_[k - 1]
                 : integrate(std::max(lower, knots_[k - 1]), std::min(upper, knots_[k]));
    }
    for (const auto& [x, weights] : lines_)
      sum += x >= lower && x <= upper ? interpolate(law_, weights[0], weights[1], w_) : 0;
    return sum;
  }

 private:
  static double map(double x, entrodraw::domain from, entrodraw::domain to) {
    if (from.lower == from.upper) return to.lower;
    return std::lerp(to.lower, to.upper, (x - from.lower) / (from.upper - from.lower));
  }

  [[nodiscard]] double integrate(double a, double b) const {
    if (!(a < b)) return 0;
    const auto f = [&](double t) { return (b - a) * evaluate(a + t * (b - a)); };
    if (law_ < 4) return boost::math::quadrature::gauss<double, 30>::integrate(f, 0, 1);
    // A power of a table is singular at its zeros.
    static boost::math::quadrature::tanh_sinh<double> rule(6);
    return rule.integrate(f, 0.0, 1.0, 1e-10);
  }

  std::array<const tabulated_density*, 2> tables_;
  int law_;
  bool is_unit_base_;
  double w_;
  entrodraw::domain ends_;
  numbers knots_;
  numbers masses_;
  std::map<double, std::array<double, 2>> lines_;
};

/// Checks the integral, both tails of the quantile and the CDF at p, to the default tolerance.
inline void check_probabilities(const family& f, const reference_member& exact, double p) {
  using entrodraw::inf;
  CAPTURE(p);
  const double integral = exact.get_mass(-inf, inf);
  CHECK_THAT(f.integral(p).value, WithinRel(integral, 1e-7));
  if (integral == 0) return;
  const entrodraw::domain ends = f.support(p);
  for (const double u : {1e-11, 1e-6, 0.013, 0.19, 0.37, 0.4999}) {
    CAPTURE(u);
    const double allowed = std::min(1e-7, 1e-3 * u) * integral;
    const double x = f.quantile(u, p);
    const double y = f.upper_quantile(u, p);
    const auto shift = [](double z, double sign) {
      return z + sign * (1e-15 * std::abs(z) + 1e-300);
    };
    CHECK((ends.lower <= x && x <= y && y <= ends.upper));
    CHECK(exact.get_mass(-inf, shift(x, -1)) <= u * integral + allowed);
    CHECK(exact.get_mass(-inf, shift(x, 1)) >= u * integral - allowed);
    CHECK(exact.get_mass(shift(y, 1), inf) <= u * integral + allowed);
    CHECK(exact.get_mass(shift(y, -1), inf) >= u * integral - allowed);
    CHECK_THAT(f.cdf(x, p), WithinAbs(exact.get_mass(-inf, x) / integral, 1e-7));
    CHECK_THAT(f.upper_cdf(y, p), WithinAbs(1 - exact.get_mass(-inf, y) / integral, 1e-7));
  }
}

/// An engine whose words are evenly spaced, so that the error of a frequency is about 1 / count.
struct lattice_engine {
  static constexpr std::uint64_t min() { return 0; }
  static constexpr std::uint64_t max() { return ~std::uint64_t{0}; }
  std::uint64_t operator()() { return word += step; }

  static constexpr std::size_t count = 1 << 14;
  static constexpr std::uint64_t step = UINT64_MAX / count + 1;
  std::uint64_t word = 0x9E3779B97F4A7C15;
};

/// Checks that draws, which select a table, follow the family's CDF.
inline void check_draws(const family& f, double p) {
  lattice_engine rng;
  numbers draws(lattice_engine::count);
  f.at(p).generate_random(draws, rng);
  const entrodraw::domain ends = f.support(p);
  CAPTURE(p);
  CHECK((std::ranges::min(draws) >= ends.lower && std::ranges::max(draws) <= ends.upper));
  for (const double u : {0.01, 0.2, 0.5, 0.7, 0.95}) {
    const double x = f.quantile(u, p);
    const auto below =
        static_cast<double>(std::ranges::count_if(draws, [x](double y) { return y <= x; }));
    CHECK_THAT(below / lattice_engine::count, WithinAbs(f.cdf(x, p), 2e-3));
  }
}

}  // namespace tabulated_test
