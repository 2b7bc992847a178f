#include "multivariate/model/point_cloud.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

namespace entrodraw::joint {

void point_cloud::append(const point_cloud& other) {
  points.insert(points.end(), other.points.begin(), other.points.end());
  weights.insert(weights.end(), other.weights.begin(), other.weights.end());
}

double point_cloud::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

double point_cloud::effective_size() const {
  const double total = total_weight();
  double squares = 0;
  for (const double weight : weights) squares += (weight / total) * (weight / total);
  return total > 0 ? 1 / squares : 0;
}

std::vector<double> point_cloud::quantiles(std::size_t axis,
                                           std::span<const double> probabilities) const {
  assert(!empty() && axis < dimension);
  std::vector<std::pair<double, double>> sorted(size());
  for (std::size_t n = 0; n < size(); ++n) sorted[n] = {(*this)[n][axis], weights[n]};
  std::ranges::sort(sorted);
  const double total = total_weight();
  std::vector<double> result;
  std::size_t n = 0;
  double cumulative = 0;
  for (const double probability : probabilities) {
    while (n + 1 < size() && cumulative + sorted[n].second < probability * total) {
      cumulative += sorted[n++].second;
    }
    result.push_back(sorted[n].first);
  }
  return result;
}

point_cloud point_cloud::resample(std::size_t count, random_stream& random) const {
  point_cloud result(dimension);
  const double step = total_weight() / static_cast<double>(count);
  if (!(step > 0)) return result;
  double position = random.uniform();
  for (std::size_t n = 0; n < size(); ++n) {
    position += weights[n] / step;
    const double copies = std::floor(position);
    if (copies > 0) result.add((*this)[n], copies * step);
    position -= copies;
  }
  return result;
}

extent::extent(const point_cloud& cloud) {
  constexpr std::array two_sigma_probabilities{0.02275, 0.5, 0.97725};
  for (std::size_t axis = 0; axis < cloud.dimension; ++axis) {
    const std::vector<double> x = cloud.quantiles(axis, two_sigma_probabilities);
    centre.push_back(x[1]);
    const double min_spread = std::max(1e-14 * std::abs(x[1]), 1e-150);
    spread.push_back(std::max((x[2] - x[0]) / 4, min_spread));
  }
}

}  // namespace entrodraw::joint
