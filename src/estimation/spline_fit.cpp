#include "estimation/spline_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numerics/banded.hpp"
#include "numerics/newton.hpp"

namespace entrodraw::estimation {
namespace {

using Eigen::VectorXd;
using observations::transformed_sample;

struct quadrature_node {
  double z;
  double weight;
  spline_stencil stencil;
};

/// Four Gauss-Legendre nodes on each half of every interval, and on growing panels in the tails.
std::vector<quadrature_node> make_quadrature(const spline_basis& basis, domain range) {
  constexpr std::array abscissas{0.0694318442029737, 0.3300094782075719, 0.6699905217924281,
                                 0.9305681557970263};
  constexpr std::array weights{0.1739274225687269, 0.3260725774312731, 0.3260725774312731,
                               0.1739274225687269};
  constexpr int tail_panels = 8;
  constexpr double growth = 3;
  const std::size_t last = basis.interval_count() - 1;
  std::vector<double> edges;
  for (std::size_t k = 0; k <= last; ++k) {
    edges.insert(edges.end(), {basis.knots()[k], basis.knots()[k] + basis.length(k) / 2});
  }
  edges.push_back(basis.knots().back());
  double scale = 0.25;
  for (int i = 0; i < tail_panels; ++i, scale *= growth) {
    edges.insert(edges.begin(), std::max(range.lower, edges.front() - scale * basis.length(0)));
    edges.push_back(std::min(range.upper, edges.back() + scale * basis.length(last)));
  }
  std::vector<quadrature_node> nodes;
  for (std::size_t k = 0; k + 1 < edges.size(); ++k) {
    const double length = edges[k + 1] - edges[k];
    for (std::size_t j = 0; j < abscissas.size() && length > 0; ++j) {
      const double z = edges[k] + length * abscissas[j];
      nodes.push_back({z, length * weights[j], basis.evaluate(z)});
    }
  }
  return nodes;
}

void add_stencil(VectorXd& sums, const spline_stencil& stencil, double weight) {
  double* first = sums.data() + stencil.first;
  for (std::size_t j = 0; j < stencil.factors.size(); ++j) first[j] += weight * stencil.factors[j];
}

/// For a spline s: sum of weight * s(z) - size * (integral of e^s) - sum of stiffness * roughness^2
/// / 2. This penalized Poisson log-likelihood is concave, and its maximum is normalized.
class spline_objective {
 public:
  spline_objective(const transformed_sample& sample, const spline_basis& basis)
      : nodes(make_quadrature(basis, sample.range)),
        size_(sample.size),
        observed_(VectorXd::Zero(static_cast<Eigen::Index>(basis.size()))) {
    for (std::size_t i = 0; i < sample.z.size(); ++i) {
      add_stencil(observed_, basis.evaluate(sample.z[i]), sample.weight[i]);
    }
    for (std::size_t k = 0; k < basis.interval_count(); ++k) {
      roughness.push_back(basis.compute_roughness(k));
    }
  }

  double evaluate(const VectorXd& coefficients) {
    constexpr double min_exponent = -300;
    gradient_ = observed_;
    curvature_ = numerics::banded_matrix(static_cast<std::size_t>(observed_.size()));
    mass = 0;
    for (const quadrature_node& node : nodes) {
      const double exponent = node.stencil(coefficients.data());
      if (exponent < min_exponent) continue;
      const double node_mass = node.weight * std::exp(exponent);
      mass += node_mass;
      add_stencil(gradient_, node.stencil, -size_ * node_mass);
      curvature_.add(node.stencil.first, node.stencil.factors, size_ * node_mass);
    }
    double penalty = 0;
    for (std::size_t k = 0; k < roughness.size(); ++k) {
      const double value = roughness[k](coefficients.data());
      penalty += stiffness[k] * value * value / 2;
      add_stencil(gradient_, roughness[k], -stiffness[k] * value);
      curvature_.add(k, roughness[k].factors, stiffness[k]);
    }
    const double sum = observed_.dot(coefficients);
    log_likelihood = sum - size_ * std::log(mass);
    return sum - size_ * mass - penalty;
  }

  [[nodiscard]] const VectorXd& gradient() const { return gradient_; }
  [[nodiscard]] const numerics::banded_matrix& curvature() const { return curvature_; }
  [[nodiscard]] bool is_stationary() const {
    constexpr double max_newton_decrement = 0.01;
    return std::abs(gradient_.dot(curvature_.ldlt().solve(gradient_))) < max_newton_decrement;
  }

  std::vector<quadrature_node> nodes;
  std::vector<spline_stencil> roughness;  ///< One for each interval.
  std::vector<double> stiffness;          ///< Likewise.
  double mass = 0;                        ///< At the last evaluation.
  double log_likelihood = 0;              ///< Likewise.

 private:
  double size_;
  VectorXd observed_;
  VectorXd gradient_;
  numerics::banded_matrix curvature_;
};

/// Element k of the result is the sum of values[j] * exp(-|j - k| / `window`).
std::vector<double> smooth_exponentially(const std::vector<double>& values, double window) {
  const double decay = std::exp(-1 / window);
  std::vector<double> sums(values.size());
  double below = 0;
  double above = 0;
  for (std::size_t k = 0, j = values.size(); j-- > 0; ++k) {
    sums[k] += below = below * decay + values[k];
    sums[j] += above * decay;
    above = above * decay + values[j];
  }
  return sums;
}

/// Coefficients from the density of the nearest few points, decreasing at both ends.
VectorXd guess_coefficients(const transformed_sample& sample, const spline_basis& basis) {
  constexpr std::ptrdiff_t half_window = 4;
  const std::vector<double>& z = sample.z;
  VectorXd guess(basis.size());
  for (Eigen::Index j = 0; j < guess.size(); ++j) {
    const double site = basis.compute_greville_abscissa(static_cast<std::size_t>(j));
    const std::ptrdiff_t index = std::ranges::lower_bound(z, site) - z.begin();
    const std::ptrdiff_t first = std::max<std::ptrdiff_t>(index - half_window, 0);
    const std::ptrdiff_t last = std::min(index + half_window, std::ssize(z)) - 1;
    const double weight = std::accumulate(&sample.weight[first], &sample.weight[last] + 1, 0.0);
    const double width = std::max(z[last], site) - std::min(z[first], site);
    guess(j) = std::log(weight / sample.size / width);
  }
  guess(0) = guess(1) - 1;
  guess(guess.size() - 1) = guess(guess.size() - 2) - 1;
  return guess;
}

/// Chooses the stiffness of each interval. A method returns false if Newton's method fails.
class spline_smoother {
 public:
  explicit spline_smoother(const transformed_sample& sample)
      : sample_(sample),
        basis_(sample),
        objective_(sample, basis_),
        point_(guess_coefficients(sample, basis_)) {}

  /// Restarts from the stiffness (median length / length)^`power`.
  bool reset_stiffness(double power) {
    constexpr domain limits{1e-5, 1e4};
    std::vector<double> lengths(basis_.interval_count());
    for (std::size_t k = 0; k < lengths.size(); ++k) lengths[k] = basis_.length(k);
    objective_.stiffness = lengths;
    std::ranges::sort(lengths);
    const double median = lengths[lengths.size() / 2];
    for (double& value : objective_.stiffness) {
      value = std::clamp(std::pow(median / value, power), limits.lower, limits.upper);
    }
    return solve();
  }

  /// MacKay's update, at whose fixed point stiffness * roughness^2 equals the degrees of freedom.
  /// Both are summed over `window` intervals.
  bool adapt_stiffness(double window, int max_rounds) {
    constexpr domain factor_limits{0.1, 10};
    constexpr domain limits{1e-7, 1e10};
    constexpr double min_change = 0.05;
    // A local stiffness is shrunk towards its initial value.
    const double prior = std::isinf(window) ? 1e-9 : 0.3;
    const std::vector<double> initial = objective_.stiffness;
    for (int round = 0; round < max_rounds; ++round) {
      const double before = objective_.log_likelihood;
      const std::vector<double> freedom = smooth_exponentially(freedom_, window);
      const std::vector<double> penalty = smooth_exponentially(penalties_, window);
      for (std::size_t k = 0; k < freedom.size(); ++k) {
        double& value = objective_.stiffness[k];
        const double factor =
            (freedom[k] + prior) / (penalty[k] + prior * std::sqrt(value / initial[k]));
        value *= std::clamp(factor, factor_limits.lower, factor_limits.upper);
        value = std::clamp(value, limits.lower, limits.upper);
      }
      if (!solve()) return false;
      if (round > 1 && std::abs(objective_.log_likelihood - before) < min_change) break;
    }
    return true;
  }

  /// The effective degrees of freedom, besides the mean and the variance.
  [[nodiscard]] double sum_freedom() const {
    return std::accumulate(freedom_.begin(), freedom_.end(), 0.0);
  }

  void append_fit(double hyperparameter_count, std::vector<spline_fit>& fits) const {
    if (has_narrow_peak() || !has_decaying_tails()) return;
    const VectorXd values = point_.array() - std::log(objective_.mass);
    const double count = 2 + sum_freedom() + hyperparameter_count;
    fits.push_back({basis_, {values.begin(), values.end()}, objective_.log_likelihood, count});
  }

 private:
  bool solve() {
    constexpr int max_steps = 60;
    if (!numerics::maximize_newton(objective_, point_, max_steps).converged) return false;
    const numerics::banded_matrix covariance = objective_.curvature().ldlt().compute_inverse_band();
    freedom_.clear();
    penalties_.clear();
    for (const spline_stencil& roughness : objective_.roughness) {
      const double stiffness = objective_.stiffness[roughness.first];
      const double variance =
          covariance.evaluate_quadratic_form(roughness.first, roughness.factors);
      freedom_.push_back(std::clamp(1 - stiffness * variance, 0.0, 1.0));
      penalties_.push_back(stiffness * std::pow(roughness(point_.data()), 2));
    }
    return std::isfinite(sum_freedom() + objective_.log_likelihood);
  }

  /// Whether any local maximum is narrower than a normal peak of the minimum width.
  [[nodiscard]] bool has_narrow_peak() const {
    constexpr double max_second_difference = 1.2;  // It is 1 for that normal peak.
    const std::vector<quadrature_node>& nodes = objective_.nodes;
    const auto get_height = [&](std::size_t i) {
      return i < nodes.size() ? nodes[i].stencil(point_.data()) : -inf;
    };
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const double height = get_height(i);
      if (height < get_height(i + 1) || (i > 0 && height < get_height(i - 1))) continue;
      const double z = nodes[i].z;
      const double width = observations::min_peak_width * sample_.get_spacing(z);
      const double left = basis_.evaluate(std::max(z - width, sample_.range.lower))(point_.data());
      const double right = basis_.evaluate(std::min(z + width, sample_.range.upper))(point_.data());
      if (2 * height - (left + right) > max_second_difference) return true;
    }
    return false;
  }

  /// A tail may rise only where the quadrature extends to the end of the range.
  [[nodiscard]] bool has_decaying_tails() const {
    const Eigen::Index last = point_.size() - 1;
    const auto is_covered = [](double end, const quadrature_node& outermost) {
      return std::abs(end - outermost.z) < outermost.weight;
    };
    const auto [lower, upper] = sample_.range;
    return (point_(0) < point_(1) || is_covered(lower, objective_.nodes.front())) &&
           (point_(last) < point_(last - 1) || is_covered(upper, objective_.nodes.back()));
  }

  const transformed_sample& sample_;
  spline_basis basis_;
  spline_objective objective_;
  VectorXd point_;
  std::vector<double> freedom_;
  std::vector<double> penalties_;
};

}  // namespace

std::vector<spline_fit> fit_splines(const transformed_sample& sample) {
  constexpr double locality_cost = 0.15;  // In parameters, for each degree of freedom.
  std::vector<spline_fit> fits;
  spline_smoother smoother(sample);
  // Power 5 gives the integral of the squared third derivative; 2 penalizes short intervals less.
  for (const double power : {2.0, 5.0}) {
    if (!smoother.reset_stiffness(power)) continue;
    if (!smoother.adapt_stiffness(/*window=*/inf, /*max_rounds=*/20)) continue;
    smoother.append_fit(0, fits);
    const double global_freedom = smoother.sum_freedom();
    if (!smoother.adapt_stiffness(/*window=*/2, /*max_rounds=*/8)) continue;
    smoother.append_fit(locality_cost * std::min(global_freedom, smoother.sum_freedom()), fits);
  }
  return fits;
}

}  // namespace entrodraw::estimation
