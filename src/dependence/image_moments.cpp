#include "dependence/image_moments.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "dependence/pushforward.hpp"

namespace entrodraw::dependence {
namespace {

using univariate::tail;
/// Of Y - median and its square. A point in a heavy tail has a tiny mass and a huge square.
using moment_pair = std::array<long double, 2>;

/// The part of the moments that clamping Y at `end` removes.
struct tail_remainder {
  double end = 0;
  moment_pair value{};
  moment_pair error{};
};

/// The tail probability above which the relative error is within `tolerance`.
double find_resolved_tail(const image_histogram& histogram, tail side, double tolerance) {
  // Rounding inside g, as in tan(pi (x - 0.5)) near 0, makes steps of at most this mass.
  constexpr double max_rounding_mass = 1e-15;
  double probability = min_refined_tail;
  for (const image_bin& bin : histogram.bins()) {
    const double error = bin.error + (bin.point_mass < max_rounding_mass ? bin.point_mass : 0);
    if (error > tolerance * bin.get_tail(side))
      probability = std::max(probability, error / tolerance);
  }
  return probability;
}

/// Fits the quantile function a + b q^-exponent to two overlapping ranges of the tail probability
/// q. The difference between the two extrapolations is the error.
tail_remainder extrapolate_tail(const univariate::encoder& v, tail side, double probability,
                                double median) {
  constexpr double min_exponent = 0.01;
  constexpr double exponent_tolerance = 1e-3;
  const double sign = side == tail::lower ? -1 : 1;
  const double ratio = std::min(1024.0, std::cbrt(0.1 / probability));
  tail_remainder result{.end = side == tail::lower ? v.min_x() : v.max_x()};
  if (ratio < 4) return result;
  std::array<double, 4> y{};
  for (double q = probability; double& value : y) {
    value = sign * v.invert(side, -sign * q, 1e-9 * q, v.min_x(), v.max_x(), median);
    q *= ratio;
  }
  const double outer = std::log((y[0] - y[1]) / (y[1] - y[2])) / std::log(ratio);
  const double inner = std::log((y[1] - y[2]) / (y[2] - y[3])) / std::log(ratio);
  const bool is_bounded = sign * result.end - y[0] < (y[0] - y[1]) / 10;
  if (is_bounded || !(outer > min_exponent && outer < inf && std::isfinite(inner))) return result;

  const auto integrate = [&](double exponent, int order) -> long double {
    if (order * exponent > 1 - exponent_tolerance) return HUGE_VALL;
    const long double b = (y[0] - y[1]) / (1 - std::pow(ratio, -exponent));
    const long double excess = probability * b * exponent / (1 - exponent);
    if (order == 1) return excess;
    return 2 * excess * (y[0] - sign * median + b * exponent / (1 - 2 * exponent));
  };
  result.end = sign * y[0];
  for (const int order : {1, 2}) {
    const long double value = integrate(outer, order);
    const long double alternative = integrate(std::max(inner, min_exponent), order);
    // An exponent that decreases outwards, as that of a lognormal does, may converge later.
    const bool diverges =
        std::isinf(value) && std::isinf(alternative) && outer > inner - exponent_tolerance;
    result.value[order - 1] = order == 1 ? sign * value : value;
    result.error[order - 1] = diverges ? 0 : std::abs(value - alternative);
  }
  return result;
}

/// Calls `visit(weight, y)` for each node of a quadrature rule over X.
void for_each_quadrature_node(const image_mesh& mesh, const auto& visit) {
  const auto visit_uniform = [&](const uniform_mass& part) {
    if (!is_usable(part.lower)) return;
    visit(part.mass / 6, part.lower);
    visit(part.mass * 2 / 3, std::midpoint(part.lower, part.upper));
    visit(part.mass / 6, part.upper);
  };
  std::ranges::for_each(mesh.point_masses(), visit_uniform);
  for (const image_cell& cell : mesh.cells()) {
    const double s = cell.fraction;
    if (!cell.is_continuous || std::abs(s - 0.5) > 0.2) {
      std::ranges::for_each(cell.image, visit_uniform);
      continue;
    }
    // Simpson's rule, with the middle node at s.
    visit(cell.mass * (3 * s - 1) / (6 * s), cell.nodes[0].y);
    visit(cell.mass / (6 * s * (1 - s)), cell.nodes[1].y);
    visit(cell.mass * (2 - 3 * s) / (6 * (1 - s)), cell.nodes[2].y);
  }
}

}  // namespace

void set_image_moments(univariate::trained_model& model, const image_mesh& mesh,
                       const image_histogram& histogram, double tail_tolerance) {
  const double median = model.encoder.approximate_median();
  const auto get_remainder = [&](tail side) {
    const double resolved = find_resolved_tail(histogram, side, 2 * tail_tolerance);
    return extrapolate_tail(model.encoder, side, mesh.cells().empty() ? 1 : resolved, median);
  };
  const tail_remainder lower = get_remainder(tail::lower);
  const tail_remainder upper = get_remainder(tail::upper);
  const auto get_offset = [&](double y) -> long double {
    return std::clamp(y, lower.end, upper.end) - median;
  };

  long double mass = 0;
  moment_pair sums{};
  moment_pair magnitudes{};
  for_each_quadrature_node(mesh, [&](double weight, double y) {
    const long double offset = get_offset(y);
    mass += weight;
    sums[0] += weight * offset;
    magnitudes[0] += weight * std::abs(offset);
    magnitudes[1] = sums[1] += weight * offset * offset;
  });
  moment_pair errors{};
  for (const image_bin& bin : histogram.bins()) {
    const long double a = get_offset(bin.lower);
    const long double b = get_offset(bin.upper);
    errors[0] += bin.error * (b - a);
    errors[1] += bin.error * (b - a) * (std::abs(a) + std::abs(b));
  }
  const double max_relative_error = 10 * std::max(tail_tolerance, 1e-4);
  for (const int k : {0, 1}) {
    const long double error = errors[k] + lower.error[k] + upper.error[k];
    const long double scale = magnitudes[k] + std::abs(lower.value[k]) + std::abs(upper.value[k]);
    const bool is_determined = std::isfinite(error) && error <= max_relative_error * scale;
    sums[k] = is_determined ? (sums[k] + lower.value[k] + upper.value[k]) / mass : NAN;
  }
  model.summary.mean = static_cast<double>(median + sums[0]);
  const bool has_no_variance = std::isinf(sums[0]) || std::isinf(sums[1]);
  model.summary.variance = has_no_variance ? inf : static_cast<double>(sums[1] - sums[0] * sums[0]);
}

}  // namespace entrodraw::dependence
