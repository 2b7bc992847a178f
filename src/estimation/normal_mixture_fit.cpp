#include "estimation/normal_mixture_fit.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "numerics/marquardt.hpp"

namespace entrodraw::estimation {
namespace {

using Eigen::Index;
using Eigen::VectorXd;
using numerics::quadratic_model;
/// The sums or integrals of t^0 to t^4, where t = (z - mean) / sigma.
using raw_moments = std::array<double, 5>;

constexpr double log_root_two_pi = 0.9189385332046727;

double integrate_normal(double lower, double upper) {
  if (lower > 0) return integrate_normal(-upper, -lower);
  return (std::erfc(-upper / std::numbers::sqrt2) - std::erfc(-lower / std::numbers::sqrt2)) / 2;
}

raw_moments integrate_normal_moments(double lower, double upper) {
  constexpr double underflow_t = 38;
  const auto get_term = [](double t, int j) {
    return std::abs(t) > underflow_t ? 0 : std::pow(t, j) * std::exp(-t * t / 2 - log_root_two_pi);
  };
  raw_moments m{integrate_normal(lower, upper), get_term(lower, 0) - get_term(upper, 0)};
  for (int j = 1; j < 4; ++j) m[j + 1] = j * m[j - 1] + get_term(lower, j) - get_term(upper, j);
  return m;
}

/// The Poisson log-likelihood sum of weight * ln q(z) - size * (integral of q), whose maximum is
/// normalized. A prior of -(prior_sigma / sigma)^2 / 2 keeps each component from collapsing onto a
/// chance cluster. A step holds the changes in ln(mass), mean / sigma and ln(sigma) of each.
class mixture_objective {
 public:
  mixture_objective(const transformed_sample& sample, normal_mixture start, bool has_common_sigma)
      : sample_(sample),
        count_(std::ssize(start)),
        fit_{std::move(start), -inf, has_common_sigma},
        responsibilities_(count_, std::ssize(sample.z)) {
    constexpr double prior_spacings = 6;
    fit_.components = apply_step(VectorXd::Zero(3 * count_));
    for (const normal_component& c : fit_.components) {
      prior_sigmas_.push_back(std::min(prior_spacings * sample.get_spacing(c.mean),
                                       std::max(c.sigma, sample.spread / 2)));
    }
  }

  normal_mixture_fit maximize(const numerics::marquardt_settings& settings) && {
    constexpr double max_change = 2;
    const auto try_step = [this](const VectorXd& step, double current_value) {
      const double excess = std::max(1.0, step.cwiseAbs().maxCoeff() / max_change);
      return try_mixture(apply_step(step / excess), current_value);
    };
    const numerics::marquardt_problem problem{try_mixture(fit_.components, -inf),
                                              [this] { return differentiate(); }, try_step};
    if (!std::isfinite(maximize_marquardt(problem, settings))) fit_.log_likelihood = -inf;
    fit_.components = normalize_mixture(std::move(fit_.components), sample_.range);
    return std::move(fit_);
  }

 private:
  [[nodiscard]] double get_min_sigma(const normal_component& c) const {
    return observations::min_peak_width * sample_.get_spacing(c.mean);
  }

  [[nodiscard]] normal_mixture apply_step(const VectorXd& step) const {
    normal_mixture next = fit_.components;
    double max_sigma = 0;
    for (Index k = 0; k < count_; ++k) {
      normal_component& c = next[k];
      c.mass *= std::exp(step(3 * k));
      c.mean += c.sigma * step(3 * k + 1);
      c.sigma *= std::exp(step(fit_.has_common_sigma ? 2 : 3 * k + 2));
      c.sigma = std::max(c.sigma, get_min_sigma(c));
      max_sigma = std::max(max_sigma, c.sigma);
    }
    for (normal_component& c : next) c.sigma = fit_.has_common_sigma ? max_sigma : c.sigma;
    return next;
  }

  /// Returns the objective, and keeps `mixture` if that exceeds `current_value`. Sets
  /// `responsibilities_`, the posterior probability of each component at each point.
  double try_mixture(normal_mixture mixture, double current_value) {
    constexpr double min_log_ratio = -25;  // Of a term to the largest; smaller terms are skipped.
    constexpr double min_mass = 1e-3;
    double log_prior = 0;
    for (Index k = 0; k < count_; ++k) {
      const normal_component& c = mixture[k];
      const double log_height = std::log(c.mass / c.sigma) - log_root_two_pi;
      const double inverse_sigma = 1 / c.sigma;
      for (Index i = 0; i < responsibilities_.cols(); ++i) {
        const double t = (sample_.z[i] - c.mean) * inverse_sigma;
        responsibilities_(k, i) = log_height - t * t / 2;
      }
      log_prior -= std::pow(prior_sigmas_[k] * inverse_sigma, 2) / 2;
    }
    double sum = 0;
    for (Index i = 0; i < responsibilities_.cols(); ++i) {
      auto terms = responsibilities_.col(i);
      const double peak = terms.maxCoeff();
      for (double& term : terms) term = term - peak > min_log_ratio ? std::exp(term - peak) : 0;
      const double total = terms.sum();
      terms *= 1 / total;
      sum += sample_.weight[i] * (peak + std::log(total));
    }
    const double mass = compute_mass(mixture, sample_.range);
    const double value = mass > min_mass ? sum - sample_.size * mass + log_prior : -inf;
    if (value > current_value) {
      fit_ = {std::move(mixture), sum - sample_.size * std::log(mass), fit_.has_common_sigma};
    }
    return value;
  }

  /// The mixture that was tried last must be the current one.
  [[nodiscard]] quadratic_model differentiate() const {
    const normal_mixture& mixture = fit_.components;
    const Index size = 3 * count_;
    Eigen::MatrixXd scores(size, responsibilities_.cols());
    std::vector<raw_moments> sums(mixture.size());
    for (Index i = 0; i < responsibilities_.cols(); ++i) {
      const double root_weight = std::sqrt(sample_.weight[i]);
      for (Index k = 0; k < count_; ++k) {
        const double r = responsibilities_(k, i);
        const double t = r > 0 ? (sample_.z[i] - mixture[k].mean) / mixture[k].sigma : 0;
        scores.block<3, 1>(3 * k, i) = root_weight * r * Eigen::Vector3d(1, t, t * t - 1);
        double term = sample_.weight[i] * r;
        for (double& sum : sums[k]) sum += std::exchange(term, term * t);
      }
    }
    Eigen::MatrixXd outer = Eigen::MatrixXd::Zero(size, size);
    outer.selfadjointView<Eigen::Lower>().rankUpdate(scores);
    quadratic_model model{VectorXd(size), outer.selfadjointView<Eigen::Lower>(), VectorXd(size)};
    for (Index k = 0; k < count_; ++k) add_diagonal_block(k, sums[k], model);
    // A common sigma is the first component's variable.
    for (Index j = 5; j < size && fit_.has_common_sigma; j += 3) {
      model.gradient(2) += model.gradient(j);
      model.scales(2) += model.scales(j);
      model.curvature.row(2) += model.curvature.row(j);
      model.curvature.col(2) += model.curvature.col(j);
      freeze_variable(j, model);
    }
    for (Index k = 0; k < (fit_.has_common_sigma ? 1 : count_); ++k) {
      const bool is_at_minimum = mixture[k].sigma <= get_min_sigma(mixture[k]);
      if (is_at_minimum && model.gradient(3 * k + 2) < 0) freeze_variable(3 * k + 2, model);
    }
    return model;
  }

  /// The terms of component k that depend only on its observed moments `m` less the expected ones.
  void add_diagonal_block(Index k, raw_moments m, quadratic_model& model) const {
    const auto [mass, mean, sigma] = fit_.components[k];
    model.scales.segment<3>(3 * k).setConstant(m[0] + 1);
    const raw_moments expected = integrate_normal_moments((sample_.range.lower - mean) / sigma,
                                                          (sample_.range.upper - mean) / sigma);
    for (std::size_t j = 0; j < m.size(); ++j) m[j] -= sample_.size * mass * expected[j];
    const double prior_gradient = std::pow(prior_sigmas_[k] / sigma, 2);
    const double hermite2 = m[2] - m[0];
    const double hermite3 = m[3] - 3 * m[1];
    model.gradient.segment<3>(3 * k) = Eigen::Vector3d(m[0], m[1], hermite2 + prior_gradient);
    model.curvature.block<3, 3>(3 * k, 3 * k) -=
        Eigen::Matrix3d{{m[0], m[1], hermite2},
                        {m[1], hermite2, hermite3},
                        {hermite2, hermite3, m[4] - 4 * m[2] + m[0] - 2 * prior_gradient}};
  }

  static void freeze_variable(Index j, quadratic_model& model) {
    model.gradient(j) = 0;
    model.curvature.row(j).setZero();
    model.curvature.col(j).setZero();
    model.curvature(j, j) = 1;
  }

  const transformed_sample& sample_;
  Index count_;
  normal_mixture_fit fit_;
  std::vector<double> prior_sigmas_;
  Eigen::MatrixXd responsibilities_;
};

}  // namespace

double compute_log_density(std::span<const normal_component> mixture, double z) {
  constexpr double min_log_ratio = -200;
  const auto get_exponent = [z](const normal_component& c) {
    return -std::pow((z - c.mean) / c.sigma, 2) / 2;
  };
  double peak = -inf;
  for (const normal_component& c : mixture) peak = std::max(peak, get_exponent(c));
  if (std::isinf(peak)) return peak;
  double sum = 0;
  for (const normal_component& c : mixture) {
    const double log_ratio = get_exponent(c) - peak;
    if (log_ratio > min_log_ratio) sum += c.mass / c.sigma * std::exp(log_ratio);
  }
  return peak + std::log(sum) - log_root_two_pi;
}

double compute_mass(std::span<const normal_component> mixture, domain range) {
  double total = 0;
  for (const auto& [mass, mean, sigma] : mixture) {
    total += mass * integrate_normal((range.lower - mean) / sigma, (range.upper - mean) / sigma);
  }
  return total;
}

normal_mixture normalize_mixture(normal_mixture mixture, domain range) {
  const double total = compute_mass(mixture, range);
  for (normal_component& c : mixture) c.mass /= total;
  return mixture;
}

normal_mixture_fit refine_mixture(const transformed_sample& sample, normal_mixture start,
                                  int max_steps, bool has_common_sigma) {
  // The exact Hessian can be indefinite, which a negligible damping would not correct.
  return mixture_objective(sample, std::move(start), has_common_sigma)
      .maximize({.max_steps = max_steps,
                 .min_gain = 0.02,
                 .check_interval = 1,
                 .max_trials = 10,
                 .initial_damping = 0.02,
                 .min_damping = 0,
                 .min_retry_damping = 1e-4,
                 .max_damping = inf,
                 .damping_increase = 5,
                 .damping_decrease = 6});
}

}  // namespace entrodraw::estimation
