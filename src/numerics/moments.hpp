#pragma once

#include <cmath>

namespace entrodraw::numerics {

/// The mean and variance of weighted points. Sums are in long double, since a point in a heavy tail
/// has a tiny weight and a huge square.
class moments {
 public:
  /// `origin` should be near the mean, to avoid cancellation in the variance.
  explicit moments(double origin) : origin_(origin) {}

  void add(long double weight, double x, double component_variance = 0) {
    const long double offset = static_cast<long double>(x) - origin_;
    sum0_ += weight;
    sum1_ += weight * offset;
    sum2_ += weight * (offset * offset + component_variance);
  }

  [[nodiscard]] double mean() const { return static_cast<double>(origin_ + sum1_ / sum0_); }
  [[nodiscard]] double variance() const {
    return static_cast<double>((sum2_ - sum1_ * sum1_ / sum0_) / sum0_);
  }

 private:
  long double origin_;
  long double sum0_ = 0;  // sumK_ is the sum of weight * (x - origin_)^K.
  long double sum1_ = 0;
  long double sum2_ = 0;
};

}  // namespace entrodraw::numerics
