#include "network/layer_training.hpp"

#include <algorithm>
#include <numeric>

#include "numerics/adam.hpp"
#include "numerics/marquardt.hpp"

namespace entrodraw::networks {
namespace {

using Eigen::VectorXd;
using joint::point_cloud;
using random::random_stream;

/// Equal units at the quantiles of t. Every second one is about as wide as they are apart.
VectorXd guess_encoder(const sigmoid_layer& layer, const point_cloud& rows, random_stream& random) {
  constexpr double total_height = 8;
  constexpr double max_log_rate = 3;
  const auto units = static_cast<double>(layer.units());
  std::vector<double> u(layer.units());
  for (std::size_t i = 0; i < u.size(); ++i) u[i] = (static_cast<double>(i) + 0.5) / units;
  const std::vector<double> centres = rows.quantiles(layer.conditions(), u);
  VectorXd point = VectorXd::Zero(std::ssize(layer.parameters()));
  for (std::size_t i = 0; i < layer.units(); ++i) {
    double* unit = point.data() + i * layer.unit_size();
    const double gap = centres[std::min(i + 1, layer.units() - 1)] - centres[i > 0 ? i - 1 : 0];
    unit[0] = std::log(total_height / units);
    unit[1] = i % 2 == 0 && units > 2 ? 0 : std::clamp(std::log(2 / gap), 0.0, max_log_rate);
    unit[2] = centres[i];
    for (std::size_t j = 0; j < layer.conditions(); ++j) unit[3 + j] = random.normal() / 2;
  }
  return point;
}

/// Small units at evenly spaced v, on top of a straight line.
VectorXd guess_decoder(const sigmoid_layer& layer, random_stream& random) {
  constexpr double centre_scale = 1.5;
  constexpr double linear_slope = 0.2;
  const auto units = static_cast<double>(layer.units());
  VectorXd point = VectorXd::Zero(std::ssize(layer.parameters()));
  for (std::size_t i = 0; i < layer.units(); ++i) {
    double* unit = point.data() + i * layer.unit_size();
    unit[0] = std::log(2 / units);
    unit[1] = i % 2 == 0 ? 0 : 1;
    unit[2] = centre_scale * logit((static_cast<double>(i) + 0.5) / units);
    for (std::size_t j = 0; j < layer.conditions(); ++j) unit[3 + j] = random.normal() / 2;
  }
  point(point.size() - 1) = std::log(linear_slope);
  return point;
}

/// Returns `weight` times the logarithm of a normal prior around `start`, and adds its gradient.
double add_prior(const sigmoid_layer& layer, const VectorXd& point, const VectorXd& start,
                 double weight, VectorXd* gradient) {
  constexpr double linear_precision = 0.02;  // That of ln W and of ln w is 1.
  double sum = 0;
  for (Eigen::Index k = 0; k < point.size(); ++k) {
    const auto index = static_cast<std::size_t>(k);
    const bool is_log = index < layer.units() * layer.unit_size() && index % layer.unit_size() < 2;
    const double derivative = weight * (is_log ? 1 : linear_precision) * (point(k) - start(k));
    sum -= derivative * (point(k) - start(k)) / 2;
    if (gradient != nullptr) (*gradient)(k) -= derivative;
  }
  return sum;
}

}  // namespace

sigmoid_layer train_on_samples(const point_cloud& rows, std::size_t units, random_stream& random) {
  constexpr int batch_size = 32;
  constexpr double learning_rate = 0.03;
  sigmoid_layer layer(units, rows.dimension - 1, /*has_linear_term=*/false);
  std::vector<double> cumulative(rows.size());
  std::partial_sum(rows.weights.begin(), rows.weights.end(), cumulative.begin());
  const double total = cumulative.back();
  const VectorXd start = guess_encoder(layer, rows, random);
  const auto estimate_gradient = [&](const VectorXd& point, VectorXd& gradient) {
    layer.set_parameters(point.data());
    // One row from each of equal strata of the weight.
    for (int stratum = 0; stratum < batch_size; ++stratum) {
      const double position = total * (stratum + random.uniform()) / batch_size;
      const auto found = std::lower_bound(cumulative.begin(), cumulative.end() - 1, position);
      const double* row = rows[found - cumulative.begin()];
      evaluate_log_density(layer, row[layer.conditions()], row, gradient.data(), 1.0 / batch_size);
    }
    add_prior(layer, point, start, 1 / total, &gradient);
  };
  VectorXd point = start;
  const double step_count = std::min(1000 + 60 * std::sqrt(total), 30'000.0);
  numerics::maximize_adam(estimate_gradient, point, static_cast<int>(step_count), learning_rate);
  layer.set_parameters(point.data());
  return layer;
}

sigmoid_layer train_on_nodes(const point_cloud& nodes, std::size_t units, random_stream& random) {
  constexpr double prior_weight = 1e-7;
  sigmoid_layer layer(units, nodes.dimension - 1, /*has_linear_term=*/false);
  const VectorXd start = guess_encoder(layer, nodes, random);
  const double total = nodes.total_weight();
  const auto count = static_cast<Eigen::Index>(nodes.size());
  const auto objective = [&](const VectorXd& point, numerics::gauss_newton_terms* terms) {
    layer.set_parameters(point.data());
    if (terms != nullptr) {
      terms->factor.setZero(point.size(), count);
      terms->gradient.setZero(point.size());
    }
    double sum = 0;
    for (Eigen::Index n = 0; n < count; ++n) {
      const double* row = nodes[n];
      const double root = std::sqrt(nodes.weights[n] / total);
      double* score = terms == nullptr ? nullptr : terms->factor.col(n).data();
      sum += root * root * evaluate_log_density(layer, row[layer.conditions()], row, score, root);
      if (terms != nullptr) terms->gradient += root * terms->factor.col(n);
    }
    return sum + add_prior(layer, point, start, prior_weight, terms ? &terms->gradient : nullptr);
  };
  VectorXd point = start;
  const int max_steps = layer.conditions() == 0 ? 200 : 80;
  numerics::maximize_gauss_newton(objective, point, {.max_steps = max_steps, .min_gain = 1e-7});
  layer.set_parameters(point.data());
  return layer;
}

sigmoid_layer train_decoder(const point_cloud& pairs, std::size_t units, random_stream& random) {
  const std::size_t conditions = pairs.dimension - 2;
  sigmoid_layer layer(units, conditions, /*has_linear_term=*/true);
  const auto count = static_cast<Eigen::Index>(pairs.size());
  const auto objective = [&](const VectorXd& point, numerics::gauss_newton_terms* terms) {
    layer.set_parameters(point.data());
    if (terms != nullptr) terms->factor.setZero(point.size(), count);
    VectorXd residuals(count);
    for (Eigen::Index n = 0; n < count; ++n) {
      const double* row = pairs[n];
      const double root = std::sqrt(pairs.weights[n] / static_cast<double>(count));
      const auto get_weights = [root](auto) { return sigmoid_layer::response{root, 0}; };
      const sigmoid_layer::response r =
          terms ? layer.differentiate(row[conditions], row, &terms->factor(0, n), get_weights)
                : layer(row[conditions], row);
      residuals(n) = root * (row[conditions + 1] - r.value);
    }
    if (terms != nullptr) terms->gradient = terms->factor * residuals;
    return -residuals.squaredNorm() / 2;
  };
  VectorXd point = guess_decoder(layer, random);
  numerics::maximize_gauss_newton(objective, point, {.max_steps = 200, .min_gain = 1e-12});
  layer.set_parameters(point.data());
  return layer;
}

}  // namespace entrodraw::networks
