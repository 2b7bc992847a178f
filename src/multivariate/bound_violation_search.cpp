#include "multivariate/bound_violation_search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "multivariate/mixture/mixture_fit.hpp"
#include "multivariate/mixture/mixture_map.hpp"

namespace entrodraw::joint {
namespace {

/// A mixture without its last, defensive component. Other maps are returned unchanged.
map_pointer remove_defensive_component(const map_candidate& candidate, const box& support) {
  if (!candidate.is_mixture()) return candidate.map();
  auto data = std::get<mixture_data>(candidate.map()->data());
  data.components.pop_back();
  return std::make_shared<mixture_map>(support, std::move(data));
}

/// ln q + log_bound, and +inf outside `support`, which must outlive the result.
log_function make_log_envelope(const map_pointer& map, const box& support, double log_bound) {
  return [map, &support, log_bound](const double* points, std::span<double> values) {
    simd::column log_q;
    for (std::size_t first = 0; first < values.size(); first += simd::block_size) {
      const std::size_t count = std::min(simd::block_size, values.size() - first);
      map->log_proposal(points, count, log_q);
      for (std::size_t n = 0; n < count; ++n, points += support.dimension()) {
        values[first + n] = support.contains(points) ? log_q[n] + log_bound : inf;
      }
    }
  };
}

}  // namespace

map_prediction make_prediction(const map_candidate& candidate, const box& support,
                               double log_bound) {
  return {make_log_envelope(candidate.map(), support, log_bound),
          make_log_envelope(remove_defensive_component(candidate, support), support, log_bound),
          candidate.log_tolerated_mass()};
}

bound_violations find_bound_violations(target_density& target, mode_search& search,
                                       random_stream& random, const map_candidate& candidate,
                                       double log_bound, const point_cloud& known_mass) {
  constexpr double probe_inflation = 1.2;
  constexpr std::size_t min_points_per_axis = 8;
  const box& support = target.support();
  const std::size_t d = support.dimension();
  const map_prediction prediction = make_prediction(candidate, support, log_bound);
  mixture_data regions;
  std::optional<gaussian> known_shape;
  for (const point_cloud& path : search.find_violations(prediction, known_mass)) {
    regions.components.push_back(
        regularize_component(inflate_component(fit_gaussian(path), probe_inflation, 1)));
    // A short path underestimates the widths of its region, so those of `known_mass` are tried too.
    if (path.size() >= min_points_per_axis * d) continue;
    if (!known_shape) known_shape = fit_gaussian(known_mass);
    gaussian shifted = *known_shape;
    shifted.mean = regions.components.back().mean;
    regions.components.push_back(
        regularize_component(inflate_component(std::move(shifted), probe_inflation, 1)));
  }
  if (regions.components.empty()) return {point_cloud(d), nullptr};

  const auto max_blocks = static_cast<double>(regions.components.size() * d);
  const auto blocks = target.resolve_budget({.max_count = max_blocks, .max_fraction = 2e-4}) + 1;
  const double log_trials = std::log(static_cast<double>(blocks * simd::block_size));
  const auto probe = std::make_shared<mixture_map>(support, std::move(regions));
  point_cloud points(d);
  proposals drawn;
  simd::column log_f;
  simd::column log_envelope;
  for (std::size_t block = 0; block < blocks; ++block) {
    probe->propose(random.words(), simd::block_size, drawn);
    target.log_values(drawn.points.data(), {log_f.data(), drawn.count});
    prediction.log_envelope(drawn.points.data(), {log_envelope.data(), drawn.count});
    for (std::size_t n = 0; n < drawn.count; ++n) {
      if (!(log_f[n] > log_envelope[n])) continue;
      const double log_weight = log_f[n] - drawn.log_density[n] - log_trials;
      const double mass = std::exp(std::min(log_weight - candidate.log_integral(), max_log_mass));
      points.add(&drawn.points[n * d], -std::expm1(log_envelope[n] - log_f[n]) * mass);
    }
  }
  return {std::move(points), probe};
}

}  // namespace entrodraw::joint
