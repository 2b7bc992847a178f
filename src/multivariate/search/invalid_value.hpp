#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include <entrodraw/options.hpp>

#include "expression/joint_function.hpp"
#include "multivariate/model/model.hpp"

/// Training and draws apply the same rules to a negative, infinite or NaN value of f.
namespace entrodraw::joint {

/// A regular point where f is large, and ln f there.
struct reference_point {
  const double* point;
  double log_f;
};

/// ln of a value of f, or of its magnitude if f may be signed. It is
/// NaN or +inf if the value is invalid.
inline double to_log_f(double value, const expression::joint_function& f,
                       const trained_model& model) {
  return f.is_logarithm ? value : std::log(model.is_partial ? std::abs(value) : value);
}

/// Evaluates f at consecutive points. Where it throws `std::runtime_error` far along an infinite
/// side, as `std::cyl_bessel_k` does, the value is NaN. Other exceptions propagate.
void evaluate_or_nan(const expression::joint_function& f, const box& support, const double* points,
                     std::size_t count, double* values);

/// Throws the exception that `evaluate_or_nan` replaced at `point`, if there was one.
void rethrow_exception_at(const expression::joint_function& f, const double* point);

/// Whether the invalid `value` at `point` counts as zero. Three kinds do: a negative rounding
/// error; a 0/0 or a pole in a negligible region; and overflow beyond where f has decayed.
/// `evaluate_log(x)` returns `to_log_f` of f at x.
template <class Evaluate>
bool is_effectively_zero(const double* point, double value, reference_point reference,
                         const box& support, const Evaluate& evaluate_log) {
  const double max_log_rounding_error = reference.log_f - 25;
  if (value < 0) return std::log(-value) <= max_log_rounding_error;

  // t runs from 0 at the reference point to 1 at the invalid one.
  const auto evaluate_on_line = [&](double t) -> double {
    std::array<double, max_dimension> x{};
    for (std::size_t i = 0; i < support.dimension(); ++i) {
      x[i] = std::lerp(reference.point[i], point[i], t);
    }
    return support.contains(x.data()) ? evaluate_log(x.data()) : NAN;
  };
  constexpr double isolated_size = 1e-9;
  const double adjacent_log_f = evaluate_on_line(1 - isolated_size);
  if (adjacent_log_f < inf) return true;

  // A denominator that cancels, as 1 - cos(x) does, rounds to zero in a region around its pole.
  // `require_integrable_poles` bounds the mass there.
  if (adjacent_log_f == inf) {
    constexpr double min_log_growth = 0.01;
    constexpr double max_log_f = 600;  // Beyond it the cause is overflow.
    for (const double distance : {1e-7, 1e-5}) {
      const double log_f = evaluate_on_line(1 - distance);
      if (log_f < max_log_f && log_f > evaluate_on_line(1 - 100 * distance) + min_log_growth) {
        return true;
      }
    }
  }

  // Bracket an edge of the invalid region geometrically, then bisect. f must be negligible there.
  constexpr int max_iterations = 120;
  constexpr double relative_tolerance = 1e-3;
  double lower = 0;
  double upper = 1;
  double edge_log_f = reference.log_f;
  for (int step = 0; step < max_iterations && lower < upper * (1 - relative_tolerance); ++step) {
    const double t = lower > 0 ? (lower + upper) / 2 : upper / 16;
    const double log_f = evaluate_on_line(t);
    (log_f < inf ? lower : upper) = t;
    if (log_f < inf) edge_log_f = log_f;
  }
  return edge_log_f < reference.log_f - 100;
}

/// Whether f is invalid at `point` and counts as zero there, relative to any check point of a
/// trained `model`. It allocates nothing.
bool is_effectively_zero(const double* point, const expression::joint_function& f,
                         const trained_model& model);

}  // namespace entrodraw::joint
