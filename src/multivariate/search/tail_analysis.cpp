#include "multivariate/search/tail_analysis.hpp"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <vector>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

#include "expression/box_bounds.hpp"
#include "multivariate/model/segment.hpp"
#include "support/floating_point.hpp"

namespace entrodraw::joint {
namespace {

/// `direction` is nonzero on k axes, and the other coordinates of `origin` are generic.
void require_integrable_ray(target_density& target, const double* origin,
                            const std::vector<double>& direction) {
  constexpr double exponent_accuracy = 0.005;
  const auto k = static_cast<double>(std::ssize(direction) - std::ranges::count(direction, 0));
  // distance^-k must not underflow. The large ratio averages out any oscillation.
  const double log_ratio = std::min(230.0, 575 / k) / 5;
  point_cloud points(direction.size());
  for (const double power : {3, 4, 5}) {
    double* x = points.add(origin);
    for (const double component : direction) *x++ += component * std::exp(power * log_ratio);
  }
  const std::vector<double> log_f = target.unchecked_log_values(points);
  if (!std::ranges::all_of(log_f, [](double value) { return std::isfinite(value); })) return;
  const double exponent = std::max(log_f[0] - log_f[1], log_f[1] - log_f[2]) / log_ratio;
  if (exponent > k + exponent_accuracy) return;
  throw invalid_argument(fmt::format(
      "f decays only as distance^{:.3g} in {} dimension{} towards {}, so it is not integrable; cut "
      "off the tail",
      -exponent, k, k > 1 ? "s" : "", target.describe_point(points[2])));
}

/// Whether f at `point`, which evaluates to zero, exceeds exp(min_log_f) in a wider range.
bool is_spurious_zero(target_density& target, const std::vector<double>& point, double min_log_f) {
  if (target.function().cut && !target.function().cut(point.data())) return false;
  if (target.function().source) {
    const auto bounds = expression::bound_formula(target.make_density_formula(), point, point);
    return log(bounds.lower) > min_log_f;
  }
  // With directed rounding, overflow and underflow saturate at a finite, nonzero double.
  const support::floating_point_guard guard;
  return std::ranges::any_of(std::array{FE_UPWARD, FE_TOWARDZERO}, [&](int rounding_mode) {
    std::fesetround(rounding_mode);
    const double log_f = target.unchecked_log_value(point.data());
    return log_f > min_log_f && std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW) != 0;
  });
}

void check_first_zero(target_density& target, const double* origin, std::size_t axis, double step,
                      double tolerance) {
  constexpr double ratio = 4;
  constexpr double max_distance = 1e100;
  constexpr int bisection_count = 10;
  constexpr double max_log_drop = 7;  // Of a continuous f, over the final bracket.
  const box& support = target.support();
  std::vector<double> point(origin, origin + support.dimension());
  const auto evaluate_at = [&](double distance) {
    point[axis] =
        clamp_to_interior(origin[axis] + distance * step, support.lower[axis], support.upper[axis]);
    return target.unchecked_log_value(point.data());
  };
  double lower = 0;
  double upper = 1;
  double edge_log_f = evaluate_at(0);
  double max_log_mass = edge_log_f;  // The mass near a distance is about f times that distance.
  const auto is_negligible = [&] {
    return !(edge_log_f + std::log(upper) > max_log_mass + std::log(tolerance));
  };
  for (double log_f = 0; (log_f = evaluate_at(upper)) != -inf; upper *= ratio) {
    edge_log_f = log_f;
    max_log_mass = std::max(max_log_mass, log_f + std::log(upper));
    const bool is_at_face = upper * std::abs(step) > support.width(axis);
    if (is_at_face || upper > max_distance || is_negligible()) return;
    lower = upper;
  }
  for (int n = 0; n < bisection_count; ++n) {
    const double middle = (lower + upper) / 2;
    const double log_f = evaluate_at(middle);
    (log_f > -inf ? lower : upper) = middle;
    if (log_f > -inf) edge_log_f = log_f;
  }
  if (is_negligible() || evaluate_at(2 * upper - lower) != -inf) return;
  if (!is_spurious_zero(target, point, edge_log_f - max_log_drop)) return;
  throw invalid_argument(fmt::format(
      "f is zero at {} because an intermediate result overflows or underflows, but it has mass "
      "there; rewrite it, or pass its logarithm with log_density, so that every step is in range",
      target.describe_point(point.data())));
}

}  // namespace

void require_integrable_tails(target_density& target, random_stream& random, const double* origin,
                              const extent& mass) {
  constexpr std::size_t rays_per_axis = 8;
  const box& support = target.support();
  const std::size_t d = support.dimension();
  for (std::size_t n = 0; n < rays_per_axis * d; ++n) {
    // Each axis is used alone, with all the others, and with random subsets, in both directions.
    const std::size_t round = n / d;
    const double fixed_probability = round < 2 ? 0 : 1;
    const double other_probability = round < 4 ? fixed_probability : random.uniform();
    std::vector<double> direction(d);
    for (std::size_t i = 0; i < d; ++i) {
      if (i != n % d && random.uniform() > other_probability) continue;
      const bool prefers_upper = (i == n % d ? round : random.uniform_index(2)) % 2 == 0;
      const double length = mass.spread[i] * random.uniform(0.5, 1);
      if (std::isinf(support.lower[i])) direction[i] = -length;
      if (std::isinf(support.upper[i]) && (prefers_upper || direction[i] == 0)) {
        direction[i] = length;
      }
    }
    if (direction[n % d] != 0) require_integrable_ray(target, origin, direction);
  }
}

void require_no_spurious_zero(target_density& target, const double* origin, const extent& mass,
                              double tolerance) {
  for (std::size_t axis = 0; axis < target.dimension(); ++axis) {
    for (const double sign : {-1, 1}) {
      check_first_zero(target, origin, axis, sign * mass.spread[axis], tolerance);
    }
  }
}

}  // namespace entrodraw::joint
