#include "expression/physics_functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <numbers>
#include <vector>

#include <entrodraw/options.hpp>

namespace entrodraw::expression {
namespace {

using std::numbers::pi;

/// Interpolates a smooth function at Chebyshev points on equal pieces of a range, in place of a
/// quadrature for each value.
class piecewise_interpolant {
 public:
  piecewise_interpolant(double (*f)(double), domain range, std::size_t piece_count)
      : lower_(range.lower),
        width_((range.upper - range.lower) / static_cast<double>(piece_count)),
        values_(piece_count) {
    for (double k = 0; double& node : nodes_) node = 0.5 - 0.5 * std::cos(pi * k++ / degree);
    for (double piece = 0; auto& values : values_) {
      for (std::size_t k = 0; k <= degree; ++k)
        values[k] = f(lower_ + width_ * (piece + nodes_[k]));
      ++piece;
    }
  }

  /// By the barycentric formula.
  double operator()(double x) const {
    const double position = (x - lower_) / width_;
    const std::size_t piece = std::min(static_cast<std::size_t>(position), values_.size() - 1);
    const auto& values = values_[piece];
    double numerator = 0;
    double denominator = 0;
    for (std::size_t k = 0; k <= degree; ++k) {
      const double distance = (position - static_cast<double>(piece)) - nodes_[k];
      if (distance == 0) return values[k];
      const double weight = (k % 2 == 0 ? 1 : -1) * (k % degree == 0 ? 0.5 : 1) / distance;
      numerator += weight * (values[k] - values[0]);
      denominator += weight;
    }
    return values[0] + numerator / denominator;
  }

 private:
  static constexpr std::size_t degree = 20;

  double lower_;
  double width_;
  std::array<double, degree + 1> nodes_{};
  std::vector<std::array<double, degree + 1>> values_;
};

// ln(landau(x)) + w - ln(w) / 2 with w = exp(-x - 1), by the trapezoidal rule on Zolotarev's
// integral (w exp(-w) / pi) int_0^pi exp(g - w (exp(g) - 1)) dt, g = ln(t / sin t) + 1 - t cot t.
double integrate_landau_core(double x) {
  constexpr double max_exponent = 45;
  const double w = std::exp(-x - 1);
  const double step = std::min(0.025, 0.5 / std::sqrt(w));
  double sum = 0.5;
  for (int k = 1;; ++k) {
    const double t = k * step;
    const double g = std::log(t / std::sin(t)) + 1 - t / std::tan(t);
    const double exponent = g - w * std::expm1(g);
    if (!(exponent > -max_exponent)) return std::log(sum * step * std::sqrt(w) / pi);
    sum += std::exp(exponent);
  }
}

// ln(x^2 landau(x)) at x = exp(root^2), by the trapezoidal rule in u, where x t = exp(u - exp(-u)).
double integrate_landau_tail(double root) {
  constexpr double step = 0.125;
  constexpr int first_node = -26;
  constexpr int last_node = 32;
  const double log_x = root * root;
  const double x = std::exp(log_x);
  double sum = 0;
  for (int k = first_node; k <= last_node; ++k) {
    const double decay = std::exp(-k * step);
    const double log_s = k * step - decay;
    const double s = std::exp(log_s);
    const double t = s / x;
    sum += std::exp(-s - t * (log_s - log_x)) * std::sin(pi * t) * s * (1 + decay);
  }
  return std::log(sum * step * x / pi);
}

// ln(synchrotron(x)) + x, by the trapezoidal rule on
// x int_0^inf exp(-x cosh t) cosh(5 t / 3) / cosh(t) dt.
double integrate_synchrotron(double log_x) {
  constexpr double max_exponent = 45;
  const double x = std::exp(log_x);
  const double step = std::min(0.2, 0.4 / std::sqrt(x));
  double sum = 0.5;
  for (int k = 1;; ++k) {
    const double t = k * step;
    const double half_sinh = std::sinh(t / 2);
    const double excess = 2 * half_sinh * half_sinh;  // cosh(t) - 1
    if (x * excess > max_exponent) return std::log(sum * step * x);
    sum += std::exp(-x * excess) * std::cosh(5 * t / 3) / (1 + excess);
  }
}

}  // namespace

double compute_log_landau(double x) {
  constexpr domain core{-10, 2};
  constexpr domain tail_roots{0.8, 6.5};  // Beyond them the density is 1 / x^2 to rounding.
  if (x > core.upper) {
    static const piecewise_interpolant tail(integrate_landau_tail, tail_roots, 12);
    const double log_x = std::log(x);
    const double root = std::sqrt(log_x);
    return (root < tail_roots.upper ? tail(root) : 0) - 2 * log_x;
  }
  static const piecewise_interpolant middle(integrate_landau_core, core, 6);
  const double w = std::exp(-x - 1);
  if (w == inf) return -inf;
  const double correction =
      x > core.lower ? middle(x) : (1 - 0.5 / w) / (24 * w) - std::log(2 * pi) / 2;
  return correction - (x + 1) / 2 - w;
}

// The trapezoidal rule on (y / pi) int exp(-t^2) / ((x - t)^2 + y^2) dt, with x midway between two
// nodes, and the residue at the pole. Its error is exp(-(pi / step)^2).
double compute_log_voigt(double x, double y) {
  constexpr double step = 0.5;
  constexpr int node_count = 28;
  constexpr double min_asymptotic = 1e9;
  x = std::abs(x);
  if (y == 0) return -x * x;
  if (std::isinf(x + y)) return -inf;
  if (x + y > min_asymptotic)
    return std::log(y) - 2 * std::log(std::hypot(x, y)) - std::log(pi) / 2;
  const double offset = std::fmod(x, step) + step / 2;
  // exp(-t^2) by recurrence from the centre, in each direction.
  const double centre = std::exp(-offset * offset);
  const double curvature = std::exp(-2 * step * step);
  double sum = centre / ((x - offset) * (x - offset) + y * y);
  for (const double stride : {step, -step}) {
    double gaussian = centre;
    double factor = std::exp(-stride * (2 * offset + stride));
    for (int k = 1; k <= node_count / 2; ++k) {
      gaussian *= factor;
      factor *= curvature;
      const double distance = x - offset - k * stride;
      sum += gaussian / (distance * distance + y * y);
    }
  }
  const double residue = y < pi / step ? 2 * std::exp(y * y - x * x) * std::cos(2 * x * y) /
                                             (1 + std::exp(2 * pi * y / step))
                                       : 0;
  return std::log(sum * y * step / pi + residue);
}

double compute_log_synchrotron(double x) {
  constexpr domain logarithms{-20, 20};  // Beyond them two terms of each expansion suffice.
  constexpr double leading_coefficient = 2.1495282415344787;  // 2^(2/3) gamma(2/3)
  if (x == inf) return -inf;
  const double log_x = std::log(x);
  if (log_x <= logarithms.lower)
    return std::log(leading_coefficient * std::cbrt(x) - pi / std::numbers::sqrt3 * x);
  if (log_x >= logarithms.upper) return (std::log(pi / 2) + log_x) / 2 + 55 / (72 * x) - x;
  static const piecewise_interpolant middle(integrate_synchrotron, logarithms, 20);
  return middle(log_x) - x;
}

// Stirling's series at z = u + shift + i eta, with the terms that grow with eta cancelled.
double compute_log_coulomb(double eta, double u) {
  constexpr int shift = 10;
  constexpr std::array coefficients{1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                                    1.0 / 1260, -1.0 / 360,      1.0 / 12};
  if (std::isinf(eta)) return eta > 0 && u == 0.5 ? std::log(2 * pi) : eta;
  const double v = u + shift;
  const double radius = std::hypot(v, eta);
  const std::complex inverse(v / radius / radius, -eta / radius / radius);
  std::complex<double> series;
  for (const double coefficient : coefficients) series = series * inverse * inverse + coefficient;
  double product = 1;
  for (int k = 0; k < shift; ++k)
    product *= (u + k) / radius * ((u + k) / radius) + eta / radius * (eta / radius);
  return (2 * u - 1) * std::log(radius) + 2 * (eta * std::atan2(v, eta) - v) +
         2 * (series * inverse).real() + std::log(2 * pi / product);
}

}  // namespace entrodraw::expression
