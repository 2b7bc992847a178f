#include "family/fit/slice.hpp"

#include <limits>

#include "numerics/root_finding.hpp"

namespace entrodraw::families {
namespace {

double get_next_double(double x, double direction) {
  // Encoders follow a power law down to here, and the kernel draws 0 below it.
  constexpr double min_magnitude = 1e-300;
  return std::abs(x) < min_magnitude ? std::copysign(min_magnitude, direction)
                                     : std::nextafter(x, direction);
}

}  // namespace

// Far from the target it works on ln|u|, and on ln|x - origin| if the bracket is wide in that.
double slice::take_newton_step(double target, const cdf_point& from, domain bracket) const {
  constexpr double max_linear_residual = 1e-3;
  if (std::abs(from.u - target) < max_linear_residual * std::abs(target)) {
    return from.x + (target - from.u) / from.density;
  }
  const double step = std::log(target / from.u) * from.u / from.density;
  const double origin = get_affine_map(target < 0).origin;
  const double ratio = (bracket.upper - origin) / (bracket.lower - origin);
  if (!is_ratio_beyond(ratio, max_linear_ratio)) return from.x + step;
  return origin + (from.x - origin) * std::exp(step / (from.x - origin));
}

cdf_point slice::find_quantile(double target, double tolerance, domain bracket,
                               double guess) const {
  // Logarithmic steps usually converge at once. The encoder's own search handles the other cases.
  constexpr int max_steps = 6;
  constexpr double max_relative_step = 0.01;
  const domain initial = bracket;
  int step_count = 0;
  cdf_point near;
  bool is_converged = false;
  const auto iterate = [&](double x) -> numerics::root_iterate {
    near = evaluate(target, x);
    const double residual = near.u - target;
    const double max_residual = max_relative_step * near.density * (initial.upper - initial.lower);
    is_converged = std::abs(residual) < tolerance && std::abs(residual) < max_residual;
    if (is_converged || ++step_count > max_steps) return {residual, x, true};
    guess = take_newton_step(target, near, initial);
    return {residual, guess, false};
  };
  // A step in logarithms is good even where it does not halve the residual.
  const auto bisect = [&](double lower, double upper) {
    return guess > lower && guess < upper ? guess : numerics::find_median_double(lower, upper);
  };
  if (guess > bracket.lower && guess < bracket.upper) {
    guess = numerics::find_root(iterate, bracket, guess, bisect);
    if (is_converged) return near;
  }
  constexpr double refinement = 1e-3;
  const double x =
      encoder.invert(to_tail(target < 0), target, tolerance * refinement, bracket.lower,
                     bracket.upper, std::isnan(guess) ? bracket.lower : guess);
  // Stay inside the limits, since nothing can be extrapolated from a point on one.
  const double min_x = get_next_double(limits.lower, inf);
  return evaluate(target, x <= min_x ? min_x : std::min(x, get_next_double(limits.upper, -inf)));
}

double slice::get_ordinate(std::uint32_t form, double target, const cdf_point& near) const {
  constexpr double max_linear_step = 1e-6;
  const double step = near.density > 0 ? (target - near.u) / near.density : 0;
  if (!is_exponential(form)) return std::clamp(near.x + step, limits.lower, limits.upper);
  const double sign = form == EDRAW_FROM_LOWER ? 1 : -1;
  const double distance = sign * (near.x - get_origin(form));
  if (!(distance > 0)) return std::numeric_limits<double>::quiet_NaN();
  const double span = get_affine_map(false).span;
  if (std::abs(step) < max_linear_step * distance) return std::log((distance + sign * step) / span);
  // Extrapolate the mass between the origin and x as a power of the distance.
  const double offset =
      sign * target > 0 || std::isinf(sign > 0 ? limits.lower : limits.upper) ? 0 : sign;
  const double mass = near.u + offset;
  return std::log(distance / span) +
         std::log((target + offset) / mass) * mass / (sign * distance * near.density);
}

double slice::get_sensitivity(std::uint32_t form, const cdf_point& near) const {
  return is_exponential(form) ? near.density * std::abs(near.x - get_origin(form)) : near.density;
}

double slice::get_error(std::uint32_t form, double target, double y, double budget) const {
  constexpr double max_x = 1e303;
  constexpr double patch_rounding = 1e-13;
  constexpr double far_tail_budget = 1e-4;  // A greater relative budget identifies a far tail.
  const auto& [lower, upper] = fitted_limits;
  const double x = form == 0 ? y : edraw_map_to_x(form, y, lower, upper);
  if (!std::isfinite(y) || !(std::abs(x) < max_x)) return inf;
  // The fast path does not clamp, so rounding must not be able to move x past a limit.
  const double margin = patch_rounding * std::abs(x) + 2 * (lower.v[1] + upper.v[1]);
  if (form == 0 && !(x - margin > limits.lower && x + margin < limits.upper)) return inf;
  const double residual = get_probability(target < 0, x) - target;
  const double negligible = budget / 8;
  if (std::abs(residual) <= negligible) return std::abs(residual);

  // The u-error is measured from the neighbour of x, beyond the error of the nearer limit.
  const double direction = residual > 0 ? -1 : 1;
  const edraw_pair& nearer = x - limits.lower < limits.upper - x ? lower : upper;
  const double limit_error = form == 0 ? 0 : nearer.v[1];
  const double neighbour = get_next_double(x + 2 * direction * limit_error, direction * inf);
  const double u_error = direction * (target - get_probability(target < 0, neighbour));
  const double ulp_mass = limit_error == 0 ? std::abs(residual) - u_error : 0;
  if (!is_exponential(form)) {
    // A polynomial in x cannot be right to one double. Only a far tail tolerates that.
    const bool is_in_body = form == 0 || budget < far_tail_budget * get_tail(target);
    return is_in_body && ulp_mass > budget ? inf : std::max(0.0, u_error);
  }
  if (ulp_mass <= negligible || get_origin(form) == 0) return std::max(0.0, u_error);

  // One double is significant here, and between the checks x may round the other way.
  const cdf_point near = evaluate(target, x == get_origin(form) ? neighbour : x);
  const double difference = std::abs(std::exp(y) - std::exp(get_ordinate(form, target, near)));
  const double x_error = difference * get_affine_map(false).span - std::abs(neighbour - x) / 2;
  return std::max({0.0, u_error, x_error * near.density});
}

double slice::get_limit_error(double u) const {
  constexpr double safety_factor = 1.5;
  const double shift = std::copysign(safety_factor, u) * fitted_limits[u < 0 ? 1 : 0].v[1];
  if (shift == 0) return 0;
  const double tolerance = std::abs(u) / 100;
  const double x = encoder.invert(to_tail(u < 0), u, tolerance, encoder.min_x(), encoder.max_x(),
                                  encoder.approximate_median());
  return std::abs(get_probability(u < 0, x + shift) - get_probability(u < 0, x));
}

std::optional<double> slice::find_sharp_peak(double mass) const {
  constexpr double near_limit = 1.0 / 64;  // Within this fraction of x, an exponential form fits.
  for (const univariate::cdf_segment& segment : encoder.components.front().segments) {
    const double x = segment.span.lower;
    if (std::min(x - limits.lower, limits.upper - x) <= near_limit * std::abs(x)) continue;
    const double u = get_probability(false, x);
    for (const double direction : {-inf, inf}) {
      if (std::abs(get_probability(false, get_next_double(x, direction)) - u) > mass) return x;
    }
  }
  return {};
}

}  // namespace entrodraw::families
