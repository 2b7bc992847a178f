#include "dependence/unfolding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "dependence/pushforward.hpp"
#include "numerics/marquardt.hpp"

namespace entrodraw::dependence {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::VectorXd;
using estimation::normal_component;
using estimation::normal_mixture;
using estimation::normal_mixture_fit;
using observations::sorted_sample;

struct uniform_bin {
  double lower;
  double upper;
  double probability;
};

/// The sample as a histogram whose bins are lighter in the tails, and span no wide gap.
std::vector<uniform_bin> bin_signal(sorted_sample values) {
  constexpr std::size_t min_count_for_gap = 4;
  constexpr double max_gap_ratio = 4;
  const double total = sum_weights(values);
  std::vector<uniform_bin> histogram;
  double below = 0;
  for (std::size_t first = 0, end = 0; first < values.size(); first = end) {
    const double max_weight = std::sqrt(below * (total - below)) / 300;
    double weight = values[end++].weight;
    while (end < values.size() && weight + values[end].weight <= max_weight) {
      const double max_gap = max_gap_ratio * (values[end - 1].x - values[first].x);
      if (end - first >= min_count_for_gap && values[end].x - values[end - 1].x >= max_gap) break;
      weight += values[end++].weight;
    }
    histogram.push_back({values[first].x, values[end - 1].x, weight / total});
    below += weight;
  }
  return histogram;
}

/// The histogram of Y, and the response matrix that predicts it from a density on a grid of Z.
class response_model {
 public:
  explicit response_model(const unfolding_problem& problem)
      : g_(problem.g),
        signal_(bin_signal(problem.x1)),
        // A constant X1 is exact. Otherwise both samples add noise.
        size_(1 / (1 / sum_weights(problem.y) +
                   (problem.x1.size() > 1 ? 1 / sum_weights(problem.x1) : 0))) {
    const sorted_sample y = problem.y;
    const double total = sum_weights(y);
    const double target_bins = std::min(3 * std::cbrt(size_), 120.0);
    const double min_mass = 6 / size_;
    std::vector<double> probabilities{0};
    double below = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
      below += y[i].weight / total;
      probabilities.back() += y[i].weight / total;
      const double target = 3 * std::sqrt(std::max(below * (1 - below), 0.0)) / target_bins;
      if (probabilities.back() < std::max(min_mass, target) || 1 - below < min_mass) continue;
      edges_.push_back(std::midpoint(y[i].x, y[i + 1].x));
      probabilities.push_back(0);
    }
    observed_ = size_ * VectorXd::Map(probabilities.data(), std::ssize(probabilities));
  }

  void set_range(domain range) {
    range_ = range;
    const double inset = (range.upper - range.lower) / (2 * grid_size);
    grid_ = VectorXd::LinSpaced(grid_size, range.lower + inset, range.upper - inset);
    response_.setZero(observed_.size(), grid_size);
    // Z fills its grid cell, which matters where X1 has only a few values.
    const double half_step = step() / 2 * (1 - 1e-9);
    for (Index j = 0; j < grid_size; ++j) {
      const std::span histogram(response_.col(j).data(), edges_.size() + 1);
      for (const uniform_bin& bin : signal_) {
        const double a = evaluate_g(bin.lower, grid_(j) - half_step);
        const double b = evaluate_g(bin.upper, grid_(j) + half_step);
        spread_mass(a, b, bin.probability, edges_, histogram);
      }
    }
  }

  /// The objective: minus half the deviance.
  double operator()(const VectorXd& point, numerics::gauss_newton_terms* terms) const {
    Eigen::MatrixXd derivatives(grid_size, point.size());
    VectorXd density = VectorXd::Zero(grid_size);
    for (Index k = 0; k < point.size(); k += 3) {
      const auto [mass, mean, sigma] = get_component(point, k);
      const ArrayXd t = (grid_.array() - mean) / sigma;
      const ArrayXd term = mass / sigma * (-t.square() / 2).exp();
      density += term.matrix();
      derivatives.col(k) = term;
      derivatives.col(k + 1) = term * t * (mean_unit() / sigma);
      derivatives.col(k + 2) = term * (t.square() - 1) * (1 - step() / sigma);
    }
    const double total = density.sum();
    const VectorXd p = response_ * density / total;
    const ArrayXd expected = predict_counts(p);
    if (terms != nullptr) {
      const Eigen::MatrixXd jacobian =
          (response_.lazyProduct(derivatives) - p * derivatives.colwise().sum()) * (size_ / total);
      terms->gradient = jacobian.transpose() * (observed_ / expected - 1).matrix();
      terms->factor = (jacobian.array().colwise() / expected.sqrt()).transpose();
    }
    return compute_log_ratio(expected);
  }

  /// Refines each of `starts`, and returns the best.
  [[nodiscard]] normal_mixture_fit fit_best(const std::vector<normal_mixture>& starts) const {
    constexpr numerics::marquardt_settings settings{.max_steps = 60, .min_gain = 0.02};
    normal_mixture_fit best{starts.front()};
    for (const normal_mixture& start : starts) {
      VectorXd point = pack_mixture(start);
      const double value = numerics::maximize_gauss_newton(std::cref(*this), point, settings);
      if (!(value > best.log_likelihood)) continue;
      best = {{}, value};
      for (Index k = 0; k < point.size(); k += 3)
        best.components.push_back(get_component(point, k));
    }
    return best;
  }

  /// The constant Z on the grid that explains Y best, and its log-likelihood.
  [[nodiscard]] std::pair<double, double> fit_constant() const {
    std::pair best(grid_(0), -inf);
    for (Index j = 0; j < grid_size; ++j) {
      const double value = compute_log_ratio(predict_counts(response_.col(j)));
      if (value > best.second) best = {grid_(j), value};
    }
    return best;
  }

  [[nodiscard]] domain range() const { return range_; }
  [[nodiscard]] double step() const { return grid_(1) - grid_(0); }
  [[nodiscard]] double size() const { return size_; }
  [[nodiscard]] double bin_count() const { return static_cast<double>(observed_.size()); }

 private:
  static constexpr Index grid_size = 240;

  [[nodiscard]] double mean_unit() const { return 10 * step(); }

  /// For each component: ln(mass), the mean in `mean_unit`s, and ln(sigma / step - 1).
  [[nodiscard]] VectorXd pack_mixture(const normal_mixture& mixture) const {
    constexpr double min_excess = 0.3;
    VectorXd point(3 * std::ssize(mixture));
    for (Index k = 0; const auto& [mass, mean, sigma] : mixture) {
      point(k++) = std::log(mass);
      point(k++) = (mean - grid_(0)) / mean_unit();
      point(k++) = std::log(std::max(sigma / step() - 1, min_excess));
    }
    return point;
  }

  [[nodiscard]] normal_component get_component(const VectorXd& point, Index k) const {
    return {std::exp(point(k)), grid_(0) + mean_unit() * point(k + 1),
            step() * (1 + std::exp(point(k + 2)))};
  }

  [[nodiscard]] double evaluate_g(double x1, double z) const {
    const double y = g_(x1, z);
    if (is_usable(y)) return y;
    throw invalid_argument(fmt::format("g is {} at x1 = {:.6g}; narrow x2_bounds", y, x1));
  }

  [[nodiscard]] ArrayXd predict_counts(const VectorXd& probabilities) const {
    constexpr double background = 1e-3;  // The sample of X1 has missed some values.
    return size_ * probabilities.array() + background;
  }

  /// The Poisson log-likelihood, relative to that of a perfect fit.
  [[nodiscard]] double compute_log_ratio(const ArrayXd& expected) const {
    return (observed_ * (expected / observed_).log() + observed_ - expected).sum();
  }

  binary_function g_;
  std::vector<uniform_bin> signal_;
  double size_;  ///< The effective number of observations.
  std::vector<double> edges_;
  ArrayXd observed_;
  domain range_{};
  VectorXd grid_;
  Eigen::MatrixXd response_;
};

/// Splits each component in turn: into two adjacent ones, and into a core and a tail on each side.
std::vector<normal_mixture> propose_splits(const normal_mixture& mixture) {
  std::vector<normal_mixture> starts;
  for (std::size_t k = 0; k < mixture.size(); ++k) {
    const auto add_split = [&](normal_component first, normal_component second) {
      starts.emplace_back(mixture)[k] = first;
      starts.back().push_back(second);
    };
    const auto [mass, mean, sigma] = mixture[k];
    const double shift = 0.8 * sigma;
    const normal_component core{.mass = 0.8 * mass, .mean = mean, .sigma = 0.7 * sigma};
    add_split({mass / 2, mean - shift, sigma / 2}, {mass / 2, mean + shift, sigma / 2});
    add_split(core, {.mass = 0.2 * mass, .mean = mean - sigma, .sigma = 2 * sigma});
    add_split(core, {.mass = 0.2 * mass, .mean = mean + sigma, .sigma = 2 * sigma});
  }
  return starts;
}

/// Fits one component, and narrows the grid while that occupies only a small part of it.
normal_mixture_fit fit_core(response_model& model, domain range) {
  constexpr int max_refinements = 6;
  constexpr double covered_sigmas = 14;
  constexpr double max_width_ratio = 0.6;
  model.set_range(range);
  for (int refinement = 0;; ++refinement) {
    const double mode = model.fit_constant().first;
    normal_mixture_fit fit = model.fit_best({{{.mean = mode, .sigma = 3 * model.step()}},
                                             {{.mean = mode, .sigma = 30 * model.step()}}});
    const auto [mass, mean, sigma] = fit.components.front();
    const domain next{std::max(range.lower, mean - covered_sigmas * sigma),
                      std::min(range.upper, mean + covered_sigmas * sigma)};
    const double ratio = (next.upper - next.lower) / (model.range().upper - model.range().lower);
    if (refinement == max_refinements || !(ratio > 0 && ratio < max_width_ratio)) return fit;
    model.set_range(next);
  }
}

}  // namespace

unfolding_result unfold(const unfolding_problem& problem) {
  constexpr std::size_t max_components = 8;
  constexpr double min_bins = 4;
  response_model model(problem);
  if (model.bin_count() < min_bins) {
    throw invalid_argument("too few rows or distinct values of y to estimate noise; give more");
  }
  const double penalty = 3 * estimation::compute_complexity_penalty(model.size());
  normal_mixture_fit best = fit_core(model, problem.z_range);
  const normal_component core = best.components.front();
  while (best.components.size() < max_components) {
    normal_mixture_fit larger = model.fit_best(propose_splits(best.components));
    if (!(larger.log_likelihood > best.log_likelihood + penalty)) break;
    best = std::move(larger);
  }
  return {.components = best.components,
          .z_range = model.range(),
          .score = best.log_likelihood - penalty * static_cast<double>(best.components.size()),
          .deviance = -2 * best.log_likelihood,
          .bin_count = model.bin_count(),
          .gain_over_constant = best.log_likelihood - model.fit_constant().second,
          .core = core};
}

}  // namespace entrodraw::dependence
