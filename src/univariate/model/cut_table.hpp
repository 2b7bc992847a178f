#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <vector>

#include <entrodraw/options.hpp>

#include "univariate/model/cut_interval.hpp"
#include "univariate/model/interval_index.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

/// The CDF and the quantile of a model as piecewise polynomials, for draws within a cut. A cut
/// magnifies errors by the reciprocal of its mass, so these are far more accurate than the decoder.
///
/// The constructor only reserves memory, and the first query fills it. So a model that has no cuts
/// does not pay for the table, and a draw never allocates. Queries are thread-safe.
class cut_table {
 public:
  /// Of a cut. Tails have a relative accuracy of 1e-6 down to this.
  static constexpr double min_mass = 1e-25;
  /// The residual of a cut's quantile is below this fraction of the tolerance, times its mass.
  static constexpr double tolerance_fraction = 0.25;
  /// It is also below this fraction of the probability of the tail beyond the quantile.
  static constexpr double relative_tolerance = 1e-8;

  /// `model` must outlive the table.
  explicit cut_table(const trained_model& model);

  /// The x with the fraction u of the cut's mass below it. q is 1 - u, with full precision.
  /// Nothing if the cut is invalid, or if the table is not accurate enough for it.
  [[nodiscard, gnu::always_inline]] std::optional<double> find_quantile(domain cut, double u,
                                                                        double q) {
    if (!is_built_.load(std::memory_order_acquire)) [[unlikely]]
      build();
    if (!(cut.lower <= cut.upper && cut.lower < range_.upper && cut.upper > range_.lower))
      return std::nullopt;
    const cdf_value a =
        cut.lower <= range_.lower ? cdf_value{{0, -1}, 0} : evaluate_cdf<edge::open>(cut.lower);
    const cdf_value b =
        cut.upper >= range_.upper ? cdf_value{{1, 0}, 0} : evaluate_cdf<edge::closed>(cut.upper);
    const double_pair targets = q * a.p + u * b.p;
    // A vector select, since a branch would be mispredicted.
    const double_pair swapped{targets[1], targets[0]};
    const double target = (targets < lower_mass_ ? targets : swapped)[0];

    const std::optional<std::size_t> rank = by_p_.find<edge::closed>(target);
    if (!rank) return std::nullopt;
    const cut_interval& interval = get_interval_by_p(*rank);
    const double x = interval.quantile.evaluate(target);
    const double_pair masses = b.p - a.p;
    const double mass = std::min(masses[0], masses[1]);  // One may be only a rounding error.
    // Each error is relative to a tail probability, and the second factor bounds all three.
    const double error = (a.error + b.error + interval.quantile.error) * std::min(b.p[0], -a.p[1]);
    const bool is_inside =
        x >= std::max(interval.lower, cut.lower) && x <= std::min(interval.upper, cut.upper);
    if (is_inside && error <= tolerance_ * mass && mass >= min_mass) return x;
    return std::nullopt;
  }

 private:
  struct cdf_value {
    double_pair p;  // The signed probabilities from the lower tail and from the upper.
    double error;
  };

  /// x must lie in `range_`.
  template <edge Side>
  [[nodiscard, gnu::always_inline]] cdf_value evaluate_cdf(double x) const {
    const cut_interval& interval = intervals_[by_x_.find<Side>(x).value_or(0)];
    const interval_polynomial& cdf = interval.cdf;
    return {(interval.tail_offsets + cdf.first) + cdf.evaluate_delta(x), cdf.error};
  }

  /// The upper half comes first, since its signed probabilities are negative.
  [[nodiscard]] const cut_interval& get_interval_by_p(std::size_t rank) const {
    return intervals_[std::min(rank + lower_count_, rank - upper_count_)];  // One may wrap.
  }

  void build();
  void add_interval(double lower, double upper, double parent_error);
  void add_smooth_intervals();
  void subdivide_intervals();
  void build_indexes();

  const trained_model& model_;
  std::size_t capacity_;  // 0 if the model is too large for a table.
  double tolerance_;
  std::mutex mutex_;
  std::atomic<bool> is_built_ = false;
  domain range_{inf, -inf};  // Of x. While it is empty, every query is declined.
  double median_ = 0;        // The intervals from here on belong to the upper half.
  double lower_mass_ = 0;
  std::size_t lower_count_ = 0;
  std::size_t upper_count_ = 0;
  std::vector<cut_interval> intervals_;
  interval_index by_x_;
  interval_index by_p_;
};

}  // namespace entrodraw::univariate
