#include "multivariate/integration.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include "multivariate/rejection.hpp"
#include "multivariate/search/target.hpp"
#include "multivariate/stratified_points.hpp"

namespace entrodraw::joint {
namespace {

/// The error is estimated from the spread of this many independently scrambled sets of points. More
/// would weaken the stratification, and with fewer two errors would cover less than 94%.
constexpr std::size_t replicate_count = 32;

/// `value` and `error` are in units of exp(log_unit).
integral_result scale_integral(double log_unit, double value, double error) {
  const double logarithm = log_unit + std::log(std::abs(value));
  return {std::copysign(std::exp(logarithm), value), std::exp(log_unit + std::log(error)),
          logarithm};
}

/// The fraction of the map's points that pass the cut. The others cost no evaluation of f.
double measure_cut_fraction(const detail::joint_state& state, random_stream& random) {
  constexpr std::size_t point_count = 4096;
  constexpr double min_fraction = 0.01;
  const auto& cut = state.user.target.cut;
  if (!cut) return 1;
  const std::size_t d = state.data.support.dimension();
  std::vector<double> points(point_count * d);
  draw_from_map(*state.map, d, random.words(), points.data(), nullptr, point_count);
  double fraction = 0;
  for (std::size_t n = 0; n < point_count; ++n) fraction += cut(&points[n * d]) ? 1 : 0;
  return std::max(fraction / point_count, min_fraction);
}

/// `point` is in the map's box.
void evaluate_observables(const detail::joint_state& state, const target_density& target,
                          const observable_function& observables, const double* point,
                          std::vector<double>& values) {
  std::array<double, max_dimension> x;
  if (state.user.channels) {
    state.user.channels->decode(point, x.data());
  } else {
    std::copy_n(point, target.dimension(), x.begin());
    state.rounder.round_points(x.data(), 1);
  }
  observables(x.data(), values.data());
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (std::isfinite(values[k])) continue;
    throw invalid_argument(
        fmt::format("integrate: observable {} is {} at {}; it must be finite where f is nonzero", k,
                    values[k], target.describe_point(point)));
  }
}

}  // namespace

integral_result make_integral(const measurements& measured) {
  return scale_integral(measured.log_integral, measured.mean_sign, measured.relative_error);
}

std::vector<integral_result> integrate_observables(const detail::joint_state& state,
                                                   std::size_t evaluations, std::uint64_t seed,
                                                   std::size_t count,
                                                   const observable_function& observables) {
  const trained_model& model = state.data;
  options settings;
  settings.max_evaluations = std::numeric_limits<std::size_t>::max();
  target_density target(state.user.target, model, settings);
  if (!model.check_points.empty()) target.set_reference_point(model.check_points.data());
  target.set_bulk(model.support);
  random_stream random(seed);
  const auto trials = static_cast<std::size_t>(
      static_cast<double>(evaluations) / (measure_cut_fraction(state, random) * replicate_count));
  const double log_unit = model.measured.log_integral;
  std::vector<std::array<double, replicate_count>> means(count);
  std::vector<double> magnitudes(count);
  std::vector<double> values(count);
  const double log_scale = log_unit + std::log(static_cast<double>(trials));
  proposals block;
  simd::column log_f;
  simd::column signs;
  for (std::size_t replicate = 0; replicate < replicate_count; ++replicate) {
    stratified_points cube(target.dimension(), random);
    for (std::size_t done = 0; done < trials; done += block.count) {
      block.count = std::min(simd::block_size, trials - done);
      cube.generate_points(block.points.data(), block.count);
      state.map->transform_uniforms(block);
      target.log_values(block.points.data(), {log_f.data(), block.count}, signs.data());
      for (std::size_t n = 0; n < block.count; ++n) {
        if (log_f[n] == -inf) continue;
        evaluate_observables(state, target, observables, &block.points[n * target.dimension()],
                             values);
        const double weight = std::exp(log_f[n] - block.log_density[n] - log_scale);
        for (std::size_t k = 0; k < count; ++k) {
          means[k][replicate] += signs[n] * weight * values[k];
          magnitudes[k] += weight * std::abs(values[k]) / replicate_count;
        }
      }
    }
  }
  target.require_no_pending_values();
  std::vector<integral_result> results;
  results.reserve(count);
  for (std::size_t k = 0; k < count; ++k) {
    const double mean = std::reduce(means[k].begin(), means[k].end()) / replicate_count;
    // A region with the probability of one point may have been missed by every replicate.
    double variance =
        std::pow(magnitudes[k] / static_cast<double>(2 * trials * replicate_count), 2);
    for (const double value : means[k]) {
      variance += std::pow(value - mean, 2) / (replicate_count * (replicate_count - 1));
    }
    results.push_back(scale_integral(log_unit, mean, std::sqrt(variance)));
  }
  return results;
}

}  // namespace entrodraw::joint
