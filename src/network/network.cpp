#include "network/network.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "multivariate/model/model.hpp"
#include "multivariate/model/segment.hpp"
#include "support/floating_point.hpp"
#include "univariate/known_density.hpp"
#include "univariate/training.hpp"

namespace entrodraw {
namespace {

using detail::network_state;
using univariate::trained_model;
using network_inputs = std::array<double, joint::max_observed_dimension>;

constexpr double max_input = 1e6;  // From this |t| on, the density counts as zero.

network_inputs standardize_conditions(const network_state& net, const double* x) {
  network_inputs c{};
  for (std::size_t j = 0; j < net.conditions.size(); ++j) {
    const auto& [name, lower, upper, is_integer] = net.conditions[j];
    if (x == nullptr || !(x[j] >= lower && x[j] <= upper) || std::isinf(x[j])) {
      throw invalid_argument(fmt::format("network: needs a finite value of {} in [{}, {}], got {}",
                                         name, lower, upper, x ? fmt::to_string(x[j]) : "null"));
    }
    c[j] = net.axes[j](x[j]);
  }
  return c;
}

/// ln of the density of the draws, for one variable without conditions.
double compute_draw_log_density(const network_state& net, double y) {
  constexpr double max_logit = 400;
  const double t = net.axes[0](y);
  if (!(std::abs(t) < max_input)) return -inf;
  const double log_slope = std::log(net.axes[0].slope(y));
  if (net.decoders.empty()) return evaluate_log_density(net.encoders[0], t, nullptr) + log_slope;
  const double logit = net.decoders[0].invert(t, nullptr);
  if (std::abs(logit) > max_logit) return -inf;
  return log_slope - std::abs(logit) - 2 * std::log1p(std::exp(-std::abs(logit))) -
         std::log(net.decoders[0](logit, nullptr).slope);
}

/// The table adds a hundredth of the tolerance to the network's own error.
std::shared_ptr<trained_model> tabulate_draws(const network_state& net, options settings,
                                              bool for_float) {
  constexpr int breakpoints_per_side = 12;
  settings.tolerance = std::max(net.report.tolerance / 100, univariate::min_tolerance);
  std::vector<double> breakpoints;
  for (int i = -breakpoints_per_side; i <= breakpoints_per_side; ++i) {
    const double u = networks::sigmoid(i / 2.0);
    net.decode(&u, &breakpoints.emplace_back(), nullptr);
  }
  const auto log_density = [&](double y) { return compute_draw_log_density(net, y); };
  const domain range{net.variables[0].lower, net.variables[0].upper};
  auto model = std::make_shared<trained_model>(*univariate::finalize_model(
      univariate::train_known_encoder(log_density, range, breakpoints, settings),
      settings.tolerance, for_float));
  model->summary.tolerance = net.report.tolerance;
  model->summary.encoder_error += net.report.encoder_error;
  model->summary.decoder_error += net.report.decoder_error;
  return model;
}

}  // namespace

double network_state::encode(const double* y, double* v, const double* x) const {
  network_inputs c = standardize_conditions(*this, x);
  double log_density = 0;
  for (std::size_t i = 0, j = conditions.size(); i < variables.size(); ++i, ++j) {
    const double t = std::clamp(axes[j](y[i]), -max_input, max_input);
    v[i] = evaluate_cdf(encoders[i], t, c.data());
    log_density += std::abs(t) == max_input ? -inf
                                            : evaluate_log_density(encoders[i], t, c.data()) +
                                                  std::log(axes[j].slope(y[i]));
    c[j] = networks::clamp_logit(v[i]);
  }
  return log_density;
}

void network_state::decode(const double* u, double* y, const double* x) const {
  constexpr double max_y = 1e300;
  constexpr double min_u = 0x1p-53;
  network_inputs c = standardize_conditions(*this, x);
  for (std::size_t i = 0, j = conditions.size(); i < variables.size(); ++i, ++j) {
    if (!(u[i] >= 0 && u[i] <= 1)) {
      throw invalid_argument(fmt::format("decode: u[{}] must be in [0, 1], got {}", i, u[i]));
    }
    const double v = std::clamp(u[i], min_u, 1 - min_u);
    const double t = decoders.empty() ? evaluate_quantile(encoders[i], v, c.data())
                                      : decoders[i](networks::logit(v), c.data()).value;
    y[i] = joint::clamp_to_interior(std::clamp(axes[j].inverse(t), -max_y, max_y),
                                    variables[i].lower, variables[i].upper);
    if (i + 1 < variables.size()) c[j] = networks::clamp_logit(v);
  }
}

network::network(const std::vector<column>& y, const std::vector<column>& x,
                 const weights& row_weights, const options& settings)
    : state_(support::run_guarded(
          [&] { return networks::train_network({y, x, row_weights}, settings); })) {}

network::network(const distribution<>& f, const options& settings)
    : state_(networks::train_network(f, settings, /*has_encoder=*/true)) {}

network::network(const multivariate& f, std::size_t conditions, const options& settings)
    : state_(networks::train_network(f, conditions, settings)) {}

const std::vector<variable>& network::conditions() const noexcept { return state_->conditions; }
const std::vector<variable>& network::variables() const noexcept { return state_->variables; }
const network_report& network::report() const noexcept { return state_->report; }

std::string to_string(const network_report& report) {
  return fmt::format(
      "encoder error   {:.2g} (tolerance {:.2g})\ndecoder error   {:.2g}\n"
      "hidden units    {} in the encoder, {} in the decoder\n",
      report.encoder_error, report.tolerance, report.decoder_error, report.encoder_units,
      report.decoder_units);
}

double network::encode(const double* y, double* v, const double* x) const {
  return std::exp(state_->encode(y, v, x));
}

void network::decode(const double* u, double* y, const double* x) const { state_->decode(u, y, x); }

std::string networks::describe_network(const network_state& net) {
  const std::size_t units = net.report.decoder_units;
  const std::string text = fmt::format("a network of {} hidden units", net.report.encoder_units);
  return units == 0 ? text : fmt::format("{}, decoded by one of {}", text, units);
}

distribution<> networks::tabulate_network(const network_state& net, const options& settings) {
  return univariate::make_distribution(tabulate_draws(net, settings, /*for_float=*/false));
}

detail::sampler networks::approximate_by_network(const distribution<>& f, const options& settings,
                                                 bool for_float) {
  using univariate::tail;
  const network_pointer net = train_network(f, settings, settings.encoder == method::network);
  auto model = tabulate_draws(*net, settings, for_float);
  univariate::summary& summary = model->summary;
  const univariate::summary& exact = detail::access::get_state(f).trained().summary;
  summary.integral = exact.integral;
  summary.log_integral = exact.log_integral;
  summary.evaluations = exact.evaluations;
  summary.narrowest_peak = exact.narrowest_peak;
  for (const int digits : {3, 6, 9, 12, 15}) {
    const double p = std::pow(10, -digits);
    const double below = model->encoder.signed_probability(tail::lower, f.quantile(p));
    const double above = -model->encoder.signed_probability(tail::upper, f.upper_quantile(p));
    summary.tail_error =
        std::max({summary.tail_error, std::abs(below / p - 1), std::abs(above / p - 1)});
  }
  return detail::sampler(std::move(model));
}

}  // namespace entrodraw
