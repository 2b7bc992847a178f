#include "discrete/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

namespace entrodraw::maxent {

double sum_weights(std::span<const double> weights) {
  return static_cast<double>(std::accumulate(weights.begin(), weights.end(), 0.0L));
}

void check_weights(std::span<const double> weights, std::string_view name) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] >= 0 && std::isfinite(weights[i])) continue;
    throw invalid_argument(
        fmt::format("entry {} of {} must be finite and non-negative, got {}", i, name, weights[i]));
  }
  if (std::ranges::any_of(weights, [](double weight) { return weight > 0; })) return;
  throw invalid_argument(fmt::format("{} must have at least one positive entry", name));
}

std::vector<double> normalize_weights(std::vector<double> weights, std::string_view name) {
  constexpr double sum_tolerance = 1e-14;
  check_weights(weights, name);
  if (std::abs(sum_weights(weights) - 1) <= sum_tolerance) return weights;
  const double max_weight = std::ranges::max(weights);  // Dividing by it first avoids overflow.
  for (double& weight : weights) weight /= max_weight;
  const double total = sum_weights(weights);
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace entrodraw::maxent
