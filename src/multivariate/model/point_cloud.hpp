#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "random/random_stream.hpp"

namespace entrodraw::joint {

using random::random_stream;

/// Weighted points in several variables: observations, or a sample that represents f.
struct point_cloud {
  explicit point_cloud(std::size_t variable_count) : dimension(variable_count) {}

  std::size_t dimension;
  std::vector<double> points;   ///< `dimension` consecutive coordinates for each point.
  std::vector<double> weights;  ///< Non-negative, and not necessarily normalized.

  [[nodiscard]] std::size_t size() const { return weights.size(); }
  [[nodiscard]] bool empty() const { return weights.empty(); }
  [[nodiscard]] const double* operator[](std::size_t n) const { return &points[n * dimension]; }
  [[nodiscard]] double* operator[](std::size_t n) { return &points[n * dimension]; }

  /// Returns the stored copy of `point`.
  double* add(const double* point, double weight = 1) {
    weights.push_back(weight);
    return std::to_address(points.insert(points.end(), point, point + dimension));
  }
  void append(const point_cloud& other);

  [[nodiscard]] double total_weight() const;
  /// Kish's effective sample size, (sum of w)^2 / (sum of w^2).
  [[nodiscard]] double effective_size() const;
  /// The quantiles of one variable. `probabilities` must be sorted.
  [[nodiscard]] std::vector<double> quantiles(std::size_t axis,
                                              std::span<const double> probabilities) const;
  /// Systematic resampling to at most `count` distinct points, with the same total weight.
  [[nodiscard]] point_cloud resample(std::size_t count, random_stream& random) const;
};

/// The location and scale of a cloud on each axis, by estimates that are robust to heavy tails.
struct extent {
  explicit extent(const point_cloud& cloud);

  std::vector<double> centre;  ///< The median.
  std::vector<double> spread;  ///< The standard deviation, if the cloud were normal. Positive.
};

}  // namespace entrodraw::joint
