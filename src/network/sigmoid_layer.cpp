#include "network/sigmoid_layer.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>

#include "numerics/root_finding.hpp"

namespace entrodraw::networks {
namespace {

double log_sigmoid(double a) { return std::min(a, 0.0) - std::log1p(std::exp(-std::abs(a))); }

/// The limits of s as t goes to minus and plus infinity.
domain compute_limits(const sigmoid_layer& layer, const double* c) {
  const double bias = layer.compute_bias(c);
  return {bias - layer.amplitude(), bias + layer.amplitude()};
}

}  // namespace

sigmoid_layer::sigmoid_layer(std::size_t units, std::size_t conditions, bool has_linear_term)
    : units_(units),
      conditions_(conditions),
      parameters_(offset_index() + (has_linear_term ? 2 : 1)),
      heights_(units),
      rates_(units) {
  assert(units >= 1 && units <= max_units);
}

void sigmoid_layer::set_parameters(const double* parameters) {
  std::copy_n(parameters, parameters_.size(), parameters_.begin());
  for (std::size_t i = 0; i < units_; ++i) {
    heights_[i] = std::exp(parameters[i * unit_size()]);
    rates_[i] = min_rate + std::exp(parameters[i * unit_size() + 1]);
  }
  amplitude_ = std::accumulate(heights_.begin(), heights_.end(), 0.0) / 2;
  linear_ = parameters_.size() > offset_index() + 1 ? std::exp(parameters_.back()) : 0;
}

double sigmoid_layer::compute_bias(const double* c) const {
  assert(c != nullptr || conditions_ == 0);
  return std::inner_product(c, c + conditions_, &parameters_[units_ * unit_size()],
                            parameters_[offset_index()]);
}

sigmoid_layer::response sigmoid_layer::evaluate(double t, const double* c,
                                                activation* hidden) const {
  response r{compute_bias(c) + linear_ * t, linear_};
  for (std::size_t i = 0; i < units_; ++i) {
    const double* unit = &parameters_[i * unit_size()];
    const double a = std::inner_product(c, c + conditions_, unit + 3, rates_[i] * (t - unit[2]));
    const double decay = std::exp(-std::abs(a));
    const double upper = 1 / (1 + decay);
    const activation h{std::copysign(upper - 0.5, a), decay * upper * upper};
    r.value += heights_[i] * h.centred;
    r.slope += heights_[i] * rates_[i] * h.slope;
    if (hidden != nullptr) hidden[i] = h;
  }
  return r;
}

sigmoid_layer::response sigmoid_layer::operator()(double t, const double* c) const {
  return evaluate(t, c, nullptr);
}

void sigmoid_layer::add_gradient(double t, const double* c, const activation* hidden,
                                 response weights, double* gradient) const {
  for (std::size_t i = 0; i < units_; ++i) {
    double* unit = gradient + i * unit_size();
    const auto [centred, slope] = hidden[i];
    const double delta = heights_[i] * slope;
    const double input_gradient = delta * (weights.value - 2 * weights.slope * rates_[i] * centred);
    unit[0] += weights.value * heights_[i] * centred + weights.slope * rates_[i] * delta;
    const double offset = t - parameters_[i * unit_size() + 2];
    unit[1] += (rates_[i] - min_rate) * (input_gradient * offset + weights.slope * delta);
    unit[2] -= input_gradient * rates_[i];
    for (std::size_t j = 0; j < conditions_; ++j) unit[3 + j] += input_gradient * c[j];
  }
  add_range_gradient(c, weights.value, 0, gradient);
  if (linear_ > 0) gradient[offset_index() + 1] += linear_ * (weights.value * t + weights.slope);
}

void sigmoid_layer::add_range_gradient(const double* c, double bias_weight, double amplitude_weight,
                                       double* gradient) const {
  const std::size_t size = unit_size();
  for (std::size_t i = 0; i < units_; ++i) gradient[i * size] += amplitude_weight * heights_[i] / 2;
  for (std::size_t j = 0; j < conditions_; ++j) gradient[units_ * size + j] += bias_weight * c[j];
  gradient[offset_index()] += bias_weight;
}

double sigmoid_layer::invert(double s, const double* c) const {
  constexpr double step_tolerance = 1e-10;
  const auto iterate = [&](double t) -> numerics::root_iterate {
    const response r = (*this)(t, c);
    const double step = (s - r.value) / r.slope;
    return {r.value - s, t + step, std::abs(step) < step_tolerance};
  };
  domain bracket{-500, 500};
  return numerics::find_root(iterate, bracket, 0, numerics::find_midpoint);
}

// sigmoid(b) - sigmoid(a) = sigmoid(b) sigmoid(-a) (1 - exp(a - b)), which never cancels.
double evaluate_cdf(const sigmoid_layer& layer, double t, const double* c) {
  const auto [low, high] = compute_limits(layer, c);
  const double s = layer(t, c).value;
  const double ratio = std::expm1(low - s) / std::expm1(low - high);
  return std::clamp(std::exp(log_sigmoid(s) - log_sigmoid(high)) * ratio, 0.0, 1.0);
}

double evaluate_quantile(const sigmoid_layer& layer, double v, const double* c) {
  const auto [low, high] = compute_limits(layer, c);
  const double odds =
      std::lerp(sigmoid(low), sigmoid(high), v) / std::lerp(sigmoid(-low), sigmoid(-high), v);
  return layer.invert(std::log(odds), c);
}

double evaluate_log_density(const sigmoid_layer& layer, double t, const double* c, double* gradient,
                            double weight) {
  constexpr double min_slope = 1e-300;
  const auto [low, high] = compute_limits(layer, c);
  const auto get_weights = [weight](sigmoid_layer::response r) -> sigmoid_layer::response {
    return {weight * (1 - 2 * sigmoid(r.value)), weight / (r.slope + min_slope)};
  };
  const auto [s, slope] =
      gradient == nullptr ? layer(t, c) : layer.differentiate(t, c, gradient, get_weights);
  if (gradient != nullptr) {
    const double above = sigmoid(-high);
    const double below = sigmoid(low);
    layer.add_range_gradient(c, weight * (below - above),
                             -weight * (above + below + 2 / std::expm1(high - low)), gradient);
  }
  const double log_span = log_sigmoid(high) + log_sigmoid(-low) + std::log(-std::expm1(low - high));
  return 2 * log_sigmoid(s) - s + std::log(slope) - log_span;
}

}  // namespace entrodraw::networks
