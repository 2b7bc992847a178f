#pragma once

#include <bit>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <numeric>

#include <entrodraw/options.hpp>

namespace entrodraw::numerics {

/// The median of the doubles in [a, b]. Bisecting at it exhausts any bracket within 64 steps.
inline double find_median_double(double a, double b) {
  const auto get_rank = [](double x) {
    const auto magnitude = std::bit_cast<std::int64_t>(std::abs(x));
    return x < 0 ? -magnitude : magnitude;
  };
  const std::int64_t middle = std::midpoint(get_rank(a), get_rank(b));
  return middle < 0 ? -std::bit_cast<double>(-middle) : std::bit_cast<double>(middle);
}

inline double find_midpoint(double a, double b) { return a + (b - a) / 2; }

/// The evaluation of an increasing function at one x.
struct root_iterate {
  double residual;
  double next;  ///< Newton's estimate of the root; the result, if `is_converged`.
  bool is_converged;
};

/// Safeguarded Newton iteration from `x`, which narrows `bracket`. `evaluate(x)` returns a
/// `root_iterate`. The next x is `bisect(lower, upper)` if a step leaves the bracket or the last
/// one did not halve the residual. Returns the upper end if no double is left inside the bracket.
///
/// Boost.Math's newton_raphson_iterate is not used: its steps differ between Boost releases, and
/// draws within a cut must be reproducible bit for bit.
template <class Evaluate, class Bisect>
double find_root(const Evaluate& evaluate, domain& bracket, double x, const Bisect& bisect) {
  assert(!(bracket.lower > bracket.upper));
  double previous_residual = inf;
  while (true) {
    const auto [residual, next, is_converged] = evaluate(x);
    if (is_converged) return next;
    (residual < 0 ? bracket.lower : bracket.upper) = x;
    const double middle = bisect(bracket.lower, bracket.upper);
    if (!(middle > bracket.lower && middle < bracket.upper)) return bracket.upper;
    const bool is_accepted =
        std::abs(residual) < previous_residual / 2 && next > bracket.lower && next < bracket.upper;
    x = is_accepted ? next : middle;
    previous_residual = is_accepted ? std::abs(residual) : inf;
  }
}

}  // namespace entrodraw::numerics
