#include <entrodraw/estimate.hpp>

#include <utility>

#include <fmt/format.h>

#include "estimation/joint_estimator.hpp"
#include "estimation/univariate_estimator.hpp"
#include "multivariate/state.hpp"
#include "network/network.hpp"
#include "observations/observations.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"

namespace entrodraw {
namespace {

struct joint_fit {
  observations::observation_table table;
  estimation::joint_estimate mixture;
};

joint_fit fit_joint(const std::vector<column>& y, const std::vector<column>& x,
                    const weights& row_weights, observations::point_mass_policy policy) {
  observations::observation_table table(y, x, row_weights, policy);
  (void)joint::make_untrained_model(table.variables);  // Validates the ranges before fitting.
  auto mixture = estimation::estimate_mixture(table, estimation::axis_type::piecewise);
  return {std::move(table), std::move(mixture)};
}

/// The joint density of x and y, and the ranges of x.
std::pair<multivariate, std::vector<variable>> estimate_density(const std::vector<column>& y,
                                                                const std::vector<column>& x,
                                                                const weights& row_weights,
                                                                estimate_report* report) {
  using enum observations::point_mass_policy;
  joint_fit best = fit_joint(y, x, row_weights, clustered);
  if (!best.table.cells.empty() && !best.mixture.misfit.is_negligible()) {
    joint_fit other = fit_joint(y, x, row_weights, smooth);
    if (other.mixture.misfit.divergence < best.mixture.misfit.divergence) best = std::move(other);
  }
  auto& [table, mixture] = best;
  estimation::accept_estimate(mixture, table, report);
  return {joint::make_multivariate(table.variables, make_map(std::move(mixture), table)),
          table.conditions};
}

}  // namespace

distribution<> estimate(const std::vector<double>& samples, const weights& row_weights,
                        domain bounds, const options& settings, estimate_report* report) {
  const support::floating_point_guard guard;
  estimate_report unused;
  if (report == nullptr) report = &unused;
  if (settings.encoder == method::network) {
    const observations::observation_table table({{"x", samples, bounds}}, {}, row_weights);
    const auto net = networks::train_network(table, settings);
    *report = {networks::describe_network(*net), table.marginals.front().size};
    return networks::tabulate_network(*net, settings);
  }
  const auto weights = observations::normalize_row_weights(row_weights, samples.size());
  distribution<> result = estimation::estimate_distribution(
      observations::collect_varying("x", samples, bounds, weights, row_weights.are_counts), bounds,
      support::make_reference_options(settings), *report);
  if (!support::uses_network(settings)) return result;
  return detail::access::construct<distribution<>>(
      networks::approximate_by_network(result, settings, /*for_float=*/false));
}

multivariate estimate_joint(const std::vector<column>& variables, const weights& row_weights,
                            const options& settings, estimate_report* report) {
  const support::floating_point_guard guard;
  support::require_standard_method(settings, "a joint density");
  if (variables.size() >= 2) return estimate_density(variables, {}, row_weights, report).first;
  throw invalid_argument(fmt::format(
      "estimate_joint: needs at least 2 variables, got {}; use estimate", variables.size()));
}

conditional estimate_conditional(const std::vector<column>& y, const std::vector<column>& x,
                                 const weights& row_weights, const options& settings,
                                 estimate_report* report) {
  const support::floating_point_guard guard;
  support::require_standard_method(settings, "a conditional density of several variables");
  if (x.empty()) throw invalid_argument("estimate_conditional: x is empty; use estimate_joint");
  const auto [density, conditions] = estimate_density(y, x, row_weights, report);
  return detail::access::construct<conditional>(density, conditions);
}

}  // namespace entrodraw
