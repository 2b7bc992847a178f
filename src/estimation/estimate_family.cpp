#include <entrodraw/estimate.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "estimation/joint_estimator.hpp"
#include "estimation/normal_mixture_fit.hpp"
#include "family/fit/family_fit.hpp"
#include "family/state.hpp"
#include "family/training.hpp"
#include "network/network.hpp"
#include "numerics/vector_math.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"
#include "univariate/known_density.hpp"

namespace entrodraw {
namespace {

using estimation::normal_component;
using families::point;
using observations::observation_table;

/// ln p(y | x) at one x.
struct conditional_slice {
  std::function<double(double)> log_density;
  std::vector<double> breakpoints;  ///< They locate its mass.
  domain support{-inf, inf};        ///< Without bounds, no draw would be outside this.
};
using slice_function = std::function<conditional_slice(const point&)>;

/// A normal mixture in the coordinate `axis`, laid out for vectorized evaluation.
struct vectorized_mixture {
  observations::coordinate axis;
  estimation::normal_mixture components;
  std::vector<double> means;
  std::vector<double> rates;  ///< 1 / (sqrt(2) sigma).
  std::vector<double> log_heights;

  /// ln p(y).
  double operator()(double y) const {
    constexpr double min_exponent = -600;  // Subnormal numbers are slow.
    constexpr double min_accurate_sum = 1e-200;
    const double z = axis(y);
    if (std::isinf(z)) return -inf;
    const std::size_t count = components.size();
    if (count > simd::block_size)
      return std::log(axis.slope(y)) + compute_log_density(components, z);
    simd::column terms;
    for (std::size_t k = 0; k < count; ++k) {
      const double t = (z - means[k]) * rates[k];
      terms[k] = std::max(log_heights[k] - t * t, min_exponent);
    }
    std::fill(terms.data() + count, terms.data() + simd::pad_to_lanes(count), 0);
    simd::exp_in_place(terms.data(), count);
    const double sum = std::reduce(terms.data(), terms.data() + count);
    return std::log(axis.slope(y)) +
           (sum > min_accurate_sum ? std::log(sum) : compute_log_density(components, z));
  }
};

conditional_slice slice_mixture(const estimation::joint_estimate& fitted, const point& x) {
  constexpr double min_mass = 1e-22;
  constexpr double tail_probability = 1e-24;
  constexpr double peak_sigmas = 3;
  vectorized_mixture mixture{fitted.axes.back().outer, {}, {}, {}, {}};
  std::vector<double> peaks;
  domain z_range{inf, -inf};
  const double given = fitted.axes.front()(x[0]);
  for (const joint::gaussian& g : estimation::condition_mixture(fitted.components, {&given, 1})) {
    const normal_component c{g.weight, g.mean.front(), g.factor.front()};
    if (c.mass < min_mass) continue;
    mixture.components.push_back(c);
    mixture.means.push_back(c.mean);
    const double rate = mixture.rates.emplace_back(1 / (std::numbers::sqrt2 * c.sigma));
    mixture.log_heights.push_back(std::log(c.mass * rate * std::numbers::inv_sqrtpi));
    const auto is_on_peak = [&](double z) { return std::abs(z - c.mean) < peak_sigmas * c.sigma; };
    if (std::ranges::none_of(peaks, is_on_peak)) peaks.push_back(c.mean);
    const double radius = c.sigma * std::sqrt(2 * std::log(c.mass / tail_probability));
    z_range = {std::min(z_range.lower, c.mean - radius), std::max(z_range.upper, c.mean + radius)};
  }
  for (double& peak : peaks) peak = mixture.axis.inverse(peak);
  const domain range{mixture.axis.inverse(z_range.lower), mixture.axis.inverse(z_range.upper)};
  return {std::move(mixture), std::move(peaks), range};
}

conditional_slice slice_network(const detail::network_state& net, const point& x) {
  std::vector<double> quantiles;
  for (const double u : {0.02, 0.5, 0.98}) net.decode(&u, &quantiles.emplace_back(), x.data());
  return {[&net, x](double y) {
            double v = 0;
            return net.encode(&y, &v, x.data());
          },
          quantiles};
}

univariate::trained_model train_slice(const conditional_slice& slice, domain range,
                                      double tolerance) {
  options settings;
  settings.tolerance = tolerance;
  return univariate::train_known_encoder(slice.log_density, range, slice.breakpoints, settings);
}

/// The density at typical y as a function of the condition, which shows where it changes quickly.
univariate::trained_model scan_condition(const slice_function& get_slice,
                                         const observation_table& table, domain range) {
  constexpr double scan_tolerance = 1e-4;
  const observations::compressed_sample& y = table.marginals.back();
  const double density_floor = 1e-3 / y.spread;
  conditional_slice scan;
  scan.log_density = [&](double x) {
    const conditional_slice slice = get_slice({x});
    double sum = density_floor;
    for (const double u : {0.1, 0.5, 0.9}) sum += std::exp(slice.log_density(y.quantile(u)));
    return std::log(sum);
  };
  for (int decile = 1; decile < 10; ++decile) {
    scan.breakpoints.push_back(table.marginals.front().quantile(decile / 10.0));
  }
  return train_slice(scan, range, scan_tolerance);
}

family tabulate_family(const slice_function& get_slice, const observation_table& table,
                       options settings) {
  constexpr double default_tolerance = 1e-3;
  constexpr std::size_t default_max_evaluations = 40'000'000;
  if (settings.max_evaluations == 0) settings.max_evaluations = default_max_evaluations;
  const double tolerance =
      settings.tolerance == 0 ? default_tolerance : families::resolve_tolerance(settings);
  const double min_slice_tolerance = tolerance / 100;
  const variable& given = table.conditions.front();
  const domain bounds = table.marginals.back().bounds;
  families::family_problem problem;
  // A family reserves the name x for its own variable.
  problem.parameters = {{given.name == "x" ? "given_x" : given.name, given.lower, given.upper}};
  problem.goal = {tolerance};
  problem.limits = {[=](const point&) { return bounds.lower; },
                    [=](const point&) { return bounds.upper; }};
  problem.is_thread_safe = true;
  problem.train = [&](const point& x, domain range, double requested_tolerance) {
    const conditional_slice slice = get_slice(x);
    // If a peak is beyond a bound, the draws come from its far tail, which must not be cut.
    const auto is_inside = [&](double y) { return y > range.lower && y < range.upper; };
    if (std::ranges::all_of(slice.breakpoints, is_inside)) {
      range.lower = std::max(range.lower, slice.support.lower);
      range.upper = std::min(range.upper, slice.support.upper);
    }
    return train_slice(slice, range, std::max(requested_tolerance, min_slice_tolerance));
  };
  problem.scan = [&](std::size_t /*axis*/, const point& /*x*/, domain range) {
    return std::vector{scan_condition(get_slice, table, range)};
  };
  try {
    families::training_budget budget(settings, /*counts_calls=*/false);
    return families::make_family(families::fit_family(problem, settings, budget));
  } catch (const cancelled&) {
    throw;
  } catch (error& failure) {
    detail::add_context(failure,
                        "tabulation failed (estimate_conditional, or fit --no-table, avoids it)");
    throw;
  }
}

}  // namespace

family estimate_family(const column& y, const column& x, const weights& row_weights,
                       const options& settings, estimate_report* report) {
  const support::floating_point_guard guard;
  if (settings.decoder == method::network) {
    support::require_standard_method(settings, "the decoder of a family");
  }
  const observation_table table({y}, {x}, row_weights);
  if (settings.encoder == method::network) {
    const networks::network_pointer net = networks::train_network(table, settings);
    if (report != nullptr) *report = {networks::describe_network(*net), table.marginals[0].size};
    return tabulate_family(std::bind_front(slice_network, std::cref(*net)), table, settings);
  }
  const estimation::joint_estimate fit =
      estimation::estimate_mixture(table, estimation::axis_type::smooth);
  estimation::accept_estimate(fit, table, report);
  return tabulate_family(std::bind_front(slice_mixture, std::cref(fit)), table, settings);
}

}  // namespace entrodraw
