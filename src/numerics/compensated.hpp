#pragma once

#include <cmath>

namespace entrodraw::numerics {

/// A sum of products with twice the precision of a double: Dot2 of Ogita, Rump and Oishi.
class compensated_dot {
 public:
  void add(double a, double b) {
    const double product = a * b;
    const double sum = sum_ + product;
    const double added = sum - sum_;
    error_ += std::fma(a, b, -product) + ((sum_ - (sum - added)) + (product - added));
    sum_ = sum;
  }

  [[nodiscard]] double value() const { return sum_ + error_; }

 private:
  double sum_ = 0;
  double error_ = 0;
};

}  // namespace entrodraw::numerics
