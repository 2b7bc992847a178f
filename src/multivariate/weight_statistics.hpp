#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

#include "multivariate/model/map.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// ln of the mass that one point represents is clamped to this, so that its square is finite.
inline constexpr double max_log_mass = 300;

/// A map to draw points from, and its number of trials.
struct point_source {
  map_pointer map;
  std::size_t trials;
};

/// A block of points from one source, and the values at them.
struct evaluated_block {
  proposals drawn;
  simd::column log_f;  ///< Of |f|.
  simd::column signs;
  simd::column log_q;  ///< q is the density of the first source.
  simd::column log_g;  ///< g is the expected number of points per unit volume.
  std::size_t source;
};

using block_observer = std::function<void(const evaluated_block&)>;

/// Sums of the terms from one source, whose trials are independent. An omitted term is zero.
struct term_sums {
  double sum = 0;
  double squares = 0;

  void add(double term) {
    sum += term;
    squares += term * term;
  }
  /// Of `sum`.
  [[nodiscard]] double estimate_variance(std::size_t trials) const {
    return std::max(squares - sum * sum / static_cast<double>(trials), 0.0);
  }
};

/// Estimates the integral of f, and the distribution of a map's weights w = f / q, from new points.
///
/// Rejection under a bound M draws from min(f, M q), so the misplaced probability is at most the
/// integral of max(f - M q, 0) over the integral of f. That mass lies where q is small, so other
/// sources add points there. Each point is weighted by 1 / g, where g is the sum of trials times
/// density over all sources: the balance heuristic of multiple importance sampling.
class weight_statistics {
 public:
  /// The first source is the map to be measured. If `sample` is not null, it receives the points,
  /// weighted in proportion to f / g.
  weight_statistics(target_density& target, random_stream& random,
                    const std::vector<point_source>& sources, point_cloud* sample = nullptr,
                    const block_observer& observe = {});

  struct estimate {
    double value;
    double error;  ///< One standard deviation.
  };

  [[nodiscard]] double log_integral() const;  ///< Of |f|.
  // The integral of f and its standard deviation, over the integral of |f|.
  [[nodiscard]] double mean_sign() const {
    return integral_ > 0 ? signed_integral_ / integral_ : 1;
  }
  [[nodiscard]] double relative_error() const;
  [[nodiscard]] double trial_count() const { return trial_count_; }
  /// The fraction of the first source's trials that needed an evaluation of f.
  [[nodiscard]] double inside_fraction() const { return inside_fraction_; }

  [[nodiscard]] estimate estimate_misplaced(double log_bound) const;
  /// ln of about the lowest bound for which misplaced probability + 2 errors <= `tolerance`.
  [[nodiscard]] double choose_log_bound(double tolerance) const;

 private:
  /// Sums over the points in one bin of ln w, with a = f / g and b = q / g.
  struct bin {
    double a = 0, b = 0, aa = 0, ab = 0, bb = 0;

    void add(const bin& other);
    /// The sum of a - bound * b, and its error.
    [[nodiscard]] estimate sum_violation(double bound) const;
  };

  void raise_unit(const evaluated_block& points);
  /// Adds `points` to the histogram, and their terms to `sums`. Returns the sum of |term|.
  double add_block(const evaluated_block& points, point_cloud* sample, term_sums& sums);

  std::vector<bin> bins_;
  double log_unit_ = -inf;  ///< f is in units of exp(log_unit_).
  double integral_ = 0;
  double signed_integral_ = 0;
  double variance_ = 0;
  double trial_count_ = 0;
  double inside_fraction_ = 1;
};

/// A weighted mean of estimates of one integral. A weight must not depend on the values of its own
/// points, as an inverse variance would, or the mean is biased.
class integral_pool {
 public:
  void add(const weight_statistics& estimate, double weight);
  /// Whether the two estimates differ by less than three standard deviations.
  [[nodiscard]] bool is_consistent(const weight_statistics& estimate) const;
  /// Sets the integral, its sign and its error.
  void record(measurements& measured) const;

 private:
  double log_unit_ = -inf;
  double total_weight_ = 0;
  double magnitude_ = 0;
  double sum_ = 0;
  double variance_ = 0;
};

}  // namespace entrodraw::joint
