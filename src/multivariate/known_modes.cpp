#include "multivariate/known_modes.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "multivariate/mixture/mixture_map.hpp"
#include "multivariate/search/search.hpp"

namespace entrodraw::joint {

std::pair<const laplace_fit*, double> known_modes::find_nearest(const double* x) const {
  std::pair<const laplace_fit*, double> nearest{modes_.data(), inf};
  for (const laplace_fit& mode : modes_) {
    double distance = 0;
    for (std::size_t i = 0; i < mode.centre.size(); ++i) {
      distance += std::pow((x[i] - mode.centre[i]) / mode.deviations[i], 2);
    }
    if (distance < nearest.second) nearest = {&mode, distance};
  }
  return nearest;
}

bool known_modes::is_known(const double* x, double log_f, bool can_evaluate) {
  constexpr double min_depth = 1e-2;
  if (modes_.empty()) return false;
  const auto [mode, distance] = find_nearest(x);
  if (log_f > mode->log_f + 1) return false;
  if (distance < 1 && log_f > mode->log_f - 1) return true;
  if (!can_evaluate) return false;
  point_cloud points(mode->centre.size());
  for (const double fraction : {0.02, 0.2, 0.6}) {
    double* point = points.add(x);
    for (std::size_t i = 0; i < points.dimension; ++i) {
      point[i] = std::lerp(x[i], mode->centre[i], fraction);
    }
  }
  return std::ranges::min(target_->log_values(points)) > std::min(log_f, mode->log_f) - min_depth;
}

void known_modes::add_candidates(const point_cloud& candidates) {
  constexpr std::size_t max_modes = max_components / 2;
  constexpr double max_log_depth = 12;
  const auto d = static_cast<double>(candidates.dimension);
  std::vector<double> log_f(target_->resolve_budget({static_cast<double>(candidates.size()), 0.3}));
  target_->log_values(candidates.points.data(), log_f);
  const std::size_t max_evaluations =
      target_->evaluations() + target_->resolve_budget({.max_count = 500 * d, .max_fraction = 0.2});
  for (const std::size_t n : find_highest(log_f, log_f.size())) {
    if (size() == max_modes) return;
    const double* x = candidates[n];
    const bool has_budget = target_->evaluations() < max_evaluations;
    if (is_known(x, log_f[n], has_budget)) continue;
    std::optional<laplace_fit> fit = fit_laplace(*target_, x, log_f[n], max_evaluations);
    if (!fit) {
      if (modes_.empty()) return;
      // With no evaluations left, a candidate takes the shape of the nearest mode.
      fit = *find_nearest(x).first;
      if (log_f[n] < fit->log_f - max_log_depth) continue;
      fit->centre.assign(x, x + candidates.dimension);
      fit->log_f = log_f[n];
    }
    if (!is_known(fit->centre.data(), fit->log_f, has_budget)) modes_.push_back(std::move(*fit));
  }
}

map_pointer known_modes::make_map(const map_pointer& probe) const {
  constexpr double inflation = 1.1;
  constexpr double mass_exponent = 1.0 / 3;  // The masses are rough, and light modes need points.
  constexpr double min_log_weight = -20;
  if (modes_.empty()) return probe;
  const box& support = target_->support();
  std::vector<gaussian> components;
  const auto add_component = [&](const gaussian& shape, double log_f) {
    const double log_mass = log_f - log_peak_density(shape);
    components.push_back(regularize_component(inflate_component(shape, inflation, log_mass)));
  };
  for (const laplace_fit& mode : modes_) {
    gaussian shape = make_diagonal_gaussian(mode.centre, mode.deviations);
    add_component(shape, mode.log_f);
    const std::vector<double> origin(mode.centre.size());
    if (!mode.covariance.empty() && reshape_component(shape, origin, mode.covariance)) {
      add_component(shape, mode.log_f);
    }
  }
  const double max_log_mass = std::ranges::max(components, {}, &gaussian::weight).weight;
  for (gaussian& c : components) {
    c.weight = std::exp(std::max(mass_exponent * (c.weight - max_log_mass), min_log_weight));
  }
  normalize_weights(components);
  const map_data probe_data = probe ? probe->data() : map_data();
  if (const auto* others = std::get_if<mixture_data>(&probe_data)) {
    components.insert(components.end(), others->components.begin(), others->components.end());
  }
  return std::make_shared<mixture_map>(support, mixture_data{std::move(components), {}});
}

}  // namespace entrodraw::joint
