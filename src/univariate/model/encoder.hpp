#pragma once

#include <cstddef>
#include <vector>

#include "univariate/model/cdf_segment.hpp"

namespace entrodraw::univariate {

/// Whether a cumulative probability includes a point mass exactly at x.
enum class edge : bool { open, closed };

/// The tail that a probability is measured from, and in which it has full relative precision.
enum class tail : bool { lower, upper };

/// One term of a mixture: disjoint segments in ascending order.
struct component {
  std::vector<cdf_segment> segments;
  std::vector<trained_series> series;

  /// Scales the masses to sum to `total`, and sets `below` and `above`.
  void normalize(double total);
  [[nodiscard]] double mass() const { return segments.back().below + segments.back().mass; }

  /// The index of the first segment that is not entirely below x, or `segments.size()`.
  [[nodiscard]] std::size_t find(double x, edge side) const;
  [[nodiscard]] bool is_below(std::size_t index, double x, edge side) const {
    const mapped_interval& span = segments[index].span;
    return span.upper <= x && (side == edge::closed || span.lower < x);
  }

  /// The mass below x, or minus the mass above it. `index` is the result of `find`.
  [[nodiscard]] double signed_probability(tail from, std::size_t index, double x) const;
  /// `index` is the result of `find` for a closed edge.
  [[nodiscard]] double density(std::size_t index, double x) const;
};

/// The CDF v(x): a sum of components whose masses sum to 1.
struct encoder {
  std::vector<component> components;

  /// v(x) from the lower tail, and v(x) - 1 from the upper. Both increase with x.
  [[nodiscard]] double signed_probability(tail from, double x, edge side = edge::closed) const;
  [[nodiscard]] double density(double x) const;

  /// Solves signed_probability(from, x) = target on [lower, upper], to `tolerance` or one ulp.
  [[nodiscard]] double invert(tail from, double target, double tolerance, double lower,
                              double upper, double guess) const;

  [[nodiscard]] double min_x() const;
  [[nodiscard]] double max_x() const;
  /// A point near the median of the first component.
  [[nodiscard]] double approximate_median() const;
  [[nodiscard]] std::size_t segment_count() const;
  [[nodiscard]] std::size_t bytes() const;
};

}  // namespace entrodraw::univariate
