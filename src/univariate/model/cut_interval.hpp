#pragma once

#include <array>
#include <cstddef>

#include "univariate/model/encoder.hpp"

namespace entrodraw::univariate {

using double_pair = double __attribute__((vector_size(16)));

/// first + t (c[0] + c[1] t + ... + c[11] t^11), with t = (argument - origin) * scale in [0, 1].
struct alignas(16) interval_polynomial {
  std::array<double, 12> c{};
  double origin = 0;
  double scale = 0;
  double first = 0;
  /// The measured error in probability, relative to the tail's. 1 if the fit is not usable.
  double error = 1;

  /// The value minus `first`, by Estrin's scheme on the even and odd terms at once.
  [[nodiscard, gnu::always_inline]] double evaluate_delta(double argument) const {
    const auto get_pair = [this](std::size_t k) { return double_pair{c[2 * k], c[2 * k + 1]}; };
    const double t = (argument - origin) * scale;
    double_pair t2{t, t};
    t2 *= t2;
    const double_pair t4 = t2 * t2;
    const double_pair sum = (get_pair(0) + get_pair(1) * t2) +
                            (get_pair(2) + get_pair(3) * t2) * t4 +
                            (get_pair(4) + get_pair(5) * t2) * (t4 * t4);
    return sum[0] * t + sum[1] * t2[0];
  }
  [[nodiscard, gnu::always_inline]] double evaluate(double argument) const {
    return first + evaluate_delta(argument);
  }
};

/// An encoder's signed probability p(x) and its inverse, where the encoder is smooth. Both start at
/// the end that is nearer to the tail, so they keep their relative precision there.
struct cut_interval {
  interval_polynomial cdf{};
  interval_polynomial quantile{};
  double_pair tail_offsets{};  ///< F(x) - p(x), and F(x) - 1 - p(x).
  double lower = 0;
  double upper = 0;  ///< Equal to `lower` for a point mass.
  double lower_p = 0;
  double mass = 0;
  double priority = 0;  ///< For subdivision. 0 if it needs none.
};

/// Interpolates `v` at Chebyshev points of [lower, upper], and measures the error between them.
cut_interval fit_cut_interval(const encoder& v, tail from, double lower, double upper);

}  // namespace entrodraw::univariate
