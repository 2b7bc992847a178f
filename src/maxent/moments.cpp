// The continuous problem is solved as the discrete one over quadrature nodes, with their weights as
// the prior. Panels are bisected until they integrate its solution. The variable z has been
// standardized to a mean of 0 and a spread of about 1.

#include <entrodraw/maxent/moments.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include <fmt/format.h>

#include <entrodraw/maxent/problem.hpp>

#include "numerics/gauss_rule.hpp"
#include "support/floating_point.hpp"

namespace entrodraw::maxent {
namespace {

using std::size_t;
using moment_list = std::vector<double>;  ///< The means of z, z^2 and so on.
using edge_list = std::vector<double>;

/// A density whose logarithm is a polynomial in z.
struct exponential_polynomial {
  std::vector<double> coefficients;  ///< From the constant term up.
  std::vector<double> peaks;

  double log_density(double z) const {
    double sum = 0;
    for (size_t k = coefficients.size(); k-- > 0;) {
      sum = (sum == 0 ? 0 : sum * z) + coefficients[k];  // Avoids 0 * inf.
    }
    return sum;
  }
};

/// Panels that widen away from the mean, and narrow again towards the ends, where peaks can form.
edge_list make_initial_edges(domain window) {
  edge_list edges{window.lower, window.upper};
  const auto add_edge = [&](double z) {
    if (z > window.lower && z < window.upper) edges.push_back(z);
  };
  for (int k = -60; k <= 60; ++k) add_edge(std::sinh(k / 4.0));
  for (int k = 1; k <= 12; ++k) {
    for (const double end : {window.lower, window.upper}) add_edge(end * (1 - std::pow(0.25, k)));
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

/// Calls `visit(z, weight)` for the Gauss-Legendre nodes of every panel.
template <class Visit>
void for_each_node(std::span<const double> edges, Visit visit) {
  const auto& rule = numerics::gauss_rule::get();
  for (size_t panel = 0; panel + 1 < edges.size(); ++panel) {
    const double width = edges[panel + 1] - edges[panel];
    for (int k = 0; k < numerics::gauss_rule::size; ++k) {
      visit(edges[panel] + width * rule.nodes[k], width * rule.weights[k]);
    }
  }
}

/// Empty unless the nodes can match `moments` with a positive probability on each.
std::optional<exponential_polynomial> fit_on_nodes(const moment_list& moments,
                                                   const edge_list& edges) try {
  constexpr double min_peak_probability = 1e-20;
  std::vector<double> nodes;
  std::vector<double> weights;
  for_each_node(edges, [&](double z, double weight) {
    nodes.push_back(z);
    weights.push_back(weight);
  });
  problem discrete(nodes.size());
  discrete.prior(weights);
  std::vector<double> powers(nodes.size(), 1);
  for (const double moment : moments) {
    std::ranges::transform(powers, nodes, powers.begin(), std::multiplies());
    discrete.expect(powers, moment);
  }
  const solution solved = solve(discrete);
  if (solved.on_boundary()) return std::nullopt;

  exponential_polynomial fit{solved.multipliers(), {}};
  fit.coefficients.insert(fit.coefficients.begin(), -solved.log_z());
  const auto log_f = [&](size_t i) { return i < nodes.size() ? fit.log_density(nodes[i]) : -inf; };
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!(solved.probabilities()[i] > min_peak_probability)) continue;
    if (log_f(i) > log_f(i - 1) && log_f(i) >= log_f(i + 1)) fit.peaks.push_back(nodes[i]);
  }
  return fit;
} catch (const error&) {
  return std::nullopt;  // Infeasible or not converged on these nodes. Finer ones may succeed.
}

/// The fraction of the mass plus the fraction of the highest moment that lie in [lower, upper].
double integrate_panel(const exponential_polynomial& fit, const moment_list& moments, double lower,
                       double upper) {
  const double scale = std::max(1.0, std::abs(moments.back()));
  double sum = 0;
  for_each_node(std::array{lower, upper}, [&](double z, double weight) {
    const double log_density = fit.log_density(z);
    const double log_power = static_cast<double>(moments.size()) * std::log(std::abs(z));
    sum += weight * (std::exp(log_density) + std::exp(log_density + log_power) / scale);
  });
  return sum;
}

/// Whether the polynomial, as evaluated with rounding error, has the requested moments.
bool reproduces_moments(const exponential_polynomial& fit, const moment_list& moments,
                        const edge_list& edges) {
  constexpr double tolerance = 1e-8;
  std::vector<double> sums(moments.size() + 1);
  std::vector<double> magnitudes(sums.size());
  for_each_node(edges, [&](double z, double weight) {
    double term = weight * std::exp(fit.log_density(z));
    for (size_t k = 0; k < sums.size(); ++k, term *= z) {
      sums[k] += term;
      magnitudes[k] += std::abs(term);
    }
  });
  for (size_t k = 1; k < sums.size(); ++k) {
    if (!(std::abs(sums[k] - moments[k - 1] * sums[0]) < tolerance * magnitudes[k])) return false;
  }
  return true;
}

std::optional<exponential_polynomial> fit_in_window(const moment_list& moments, domain window) {
  constexpr size_t max_panels = 2000;
  constexpr double absolute_tolerance = 1e-14;
  constexpr double relative_tolerance = 1e-9;
  for (edge_list edges = make_initial_edges(window); edges.size() <= max_panels;) {
    const std::optional<exponential_polynomial> fit = fit_on_nodes(moments, edges);
    edge_list refined{edges[0]};
    for (size_t k = 1; k < edges.size(); ++k) {
      const double middle = (edges[k - 1] + edges[k]) / 2;
      const auto is_resolved = [&] {
        const double coarse = integrate_panel(*fit, moments, edges[k - 1], edges[k]);
        const double fine = integrate_panel(*fit, moments, edges[k - 1], middle) +
                            integrate_panel(*fit, moments, middle, edges[k]);
        return std::abs(coarse - fine) <= absolute_tolerance + relative_tolerance * coarse;
      };
      if (!fit || !is_resolved()) refined.push_back(middle);
      refined.push_back(edges[k]);
    }
    if (refined == edges) return reproduces_moments(*fit, moments, edges) ? fit : std::nullopt;
    edges = std::move(refined);
  }
  return std::nullopt;
}

/// Whether the density is negligible between `edge` of the window and `end` of the range.
bool is_tail_negligible(const exponential_polynomial& fit, const moment_list& moments, double edge,
                        double end) {
  constexpr double max_z = 1e15;
  constexpr double max_tail = 1e-13;
  constexpr double max_log_density = -30;
  if (edge == end) return true;
  const double last = std::clamp(end, -max_z, max_z);
  double tail = 0;
  for (double z = edge; std::abs(z) < std::abs(last); z *= 2) {
    const double next = std::abs(2 * z) < std::abs(last) ? 2 * z : last;
    tail += integrate_panel(fit, moments, std::min(z, next), std::max(z, next));
  }
  return tail < max_tail && fit.log_density(last) < max_log_density;
}

/// Rounding alone can give the highest powers a coefficient, whose sign would decide the far tails.
void trim_coefficients(std::vector<double>& coefficients, const moment_list& moments) {
  constexpr double negligible = 1e-10;
  const double scale = std::max(1.0, std::abs(moments.back()));
  while (coefficients.size() > 2 && std::abs(coefficients.back()) * scale < negligible) {
    coefficients.pop_back();
  }
}

/// Fits in the window [-radius, radius], which is widened only while mass lies beyond it.
exponential_polynomial fit_moments(const moment_list& moments, domain range) {
  constexpr int max_rounds = 12;
  constexpr double max_infeasible_radius = 64;  // A smaller window may be too small for any fit.
  double radius = 5;
  for (size_t k = 0; k < moments.size(); ++k) {
    radius = std::max(radius, 5 * std::pow(std::abs(moments[k]), 1 / static_cast<double>(k + 1)));
  }
  const double max_radius =
      std::max(std::isinf(range.upper - range.lower) ? 2e3 : 2e6, 16 * radius);
  for (int round = 0; round < max_rounds && radius <= max_radius; ++round, radius *= 4) {
    const domain window{std::max(range.lower, -radius), std::min(range.upper, radius)};
    const bool covers_range = window.lower == range.lower && window.upper == range.upper;
    std::optional<exponential_polynomial> fit = fit_in_window(moments, window);
    if (!fit && (covers_range || radius > max_infeasible_radius)) {
      throw invalid_argument(
          "no density was found: the moments are infeasible, or too close to those of a few point "
          "masses; check them, or give fewer moments or a narrower range");
    }
    if (!fit) continue;
    if (covers_range) return *fit;
    trim_coefficients(fit->coefficients, moments);
    if (is_tail_negligible(*fit, moments, window.lower, range.lower) &&
        is_tail_negligible(*fit, moments, window.upper, range.upper)) {
      return *fit;
    }
  }
  throw invalid_argument(
      "the entropy has no maximum with these moments, since it increases as a small mass moves "
      "outwards; give a narrower finite range, or fewer moments");
}

void check_moments(const moment_list& moments, domain range) {
  if (moments.empty() || moments.size() > max_moments) {
    throw invalid_argument(
        fmt::format("moments.size() must be from 1 to {}, got {}", max_moments, moments.size()));
  }
  for (size_t k = 0; k < moments.size(); ++k) {
    if (std::isfinite(moments[k])) continue;
    throw invalid_argument(fmt::format("moment {} must be finite, got {}", k + 1, moments[k]));
  }
  if (range.lower < moments[0] && moments[0] < range.upper) return;
  throw invalid_argument(fmt::format("the mean must be strictly between {} and {}, got {}",
                                     range.lower, range.upper, moments[0]));
}

/// The standard deviation, or without a variance the distance from the mean to the nearer end.
double compute_spread(const moment_list& central, domain range) {
  const double below = central[0] - range.lower;
  const double above = range.upper - central[0];
  if (central.size() == 1) {
    if (std::isfinite(std::min(below, above))) return std::min(below, above);
    throw invalid_argument("a mean alone needs a range with a finite end; add one, or a variance");
  }
  const double deviation = std::sqrt(central[1]);
  if (deviation > 0 && deviation < std::sqrt(below) * std::sqrt(above)) return deviation;
  throw invalid_argument(fmt::format(
      "with this mean and range, the variance must be strictly between 0 and {:.15g}, got {}",
      below * above, central[1]));
}

}  // namespace

distribution<> from_central_moments(const std::vector<double>& moments, domain range,
                                    const options& settings) {
  const support::floating_point_guard guard;
  check_moments(moments, range);
  const double mean = moments[0];
  const double spread = compute_spread(moments, range);
  moment_list standardized(moments.size());
  for (size_t k = 1; k < moments.size(); ++k) {
    standardized[k] = moments[k];
    for (size_t power = 0; power <= k; ++power) standardized[k] /= spread;
  }
  const exponential_polynomial fit =
      fit_moments(standardized, {(range.lower - mean) / spread, (range.upper - mean) / spread});

  options with_peaks = settings;
  for (const double peak : fit.peaks) {
    with_peaks.points.push_back(std::clamp(mean + spread * peak, range.lower, range.upper));
  }
  const double log_spread = std::log(spread);
  return {log_density([=](double x) { return fit.log_density((x - mean) / spread) - log_spread; }),
          range, with_peaks};
}

distribution<> from_moments(const std::vector<double>& moments, domain range,
                            const options& settings) {
  const support::floating_point_guard guard;
  check_moments(moments, range);
  // Each pass replaces one factor of x by x - mean in all the higher moments.
  std::vector<long double> shifted{1};
  shifted.insert(shifted.end(), moments.begin(), moments.end());
  for (size_t pass = 1; pass < shifted.size(); ++pass) {
    for (size_t k = moments.size(); k >= pass; --k) shifted[k] -= moments[0] * shifted[k - 1];
  }
  moment_list central = moments;
  for (size_t k = 1; k < central.size(); ++k) central[k] = static_cast<double>(shifted[k + 1]);
  return from_central_moments(central, range, settings);
}

}  // namespace entrodraw::maxent
