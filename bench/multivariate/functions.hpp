#pragma once

#include <cmath>
#include <cstddef>

/// The reference cases as compiled C++. The benchmark checks each against its formula.
namespace bench::multivariate_cases {

inline double square(double x) { return x * x; }

template <std::size_t D>
double squared_distance(const double* x, double centre) {
  double sum = 0;
  for (std::size_t i = 0; i < D; ++i) sum += square(x[i] - centre);
  return sum;
}

template <std::size_t D>
struct gauss {
  double operator()(const double* x) const { return std::exp(-25 * squared_distance<D>(x, 0.5)); }
};

template <std::size_t D>
struct camel {
  double operator()(const double* x) const {
    return std::exp(-25 * squared_distance<D>(x, 1.0 / 3)) +
           std::exp(-25 * squared_distance<D>(x, 2.0 / 3));
  }
};

struct lepage {
  double operator()(const double* x) const {
    const auto peak = [x](double centre) {
      return std::exp(-50 * std::sqrt(squared_distance<4>(x, centre)));
    };
    return peak(0.23) + peak(0.39) + peak(0.74);
  }
};

struct ring {
  double operator()(const double* x) const {
    return std::exp(-5000 * square(std::sqrt(squared_distance<2>(x, 0.5)) - 0.35));
  }
};

struct dalitz {
  double operator()(const double* x) const {
    const double boundary = (square(x[0] - 0.2671) - 4 * 0.2476 * 0.0195) *
                            (square(x[0] - 3.4971) - 4 * 3.4776 * 0.0195);
    if (square(2 * x[0] * (x[1] - 0.2671) - (x[0] + 0.2281) * (3.4581 - x[0])) >= boundary)
      return 0;
    const double a = 0.7951 - x[0];
    const double b = 0.7951 - x[1];
    const double c = 0.601 - (3.7642 - x[0] - x[1]);
    const double inverse_a = 1 / (a * a + square(0.0458));
    const double inverse_b = 1 / (b * b + square(0.0458));
    const double inverse_c = 1 / (c * c + square(0.1156));
    return square(0.5 + (-0.7 * a - 0.03206) * inverse_a + (0.3 * b + 0.00916) * inverse_b +
                  c * inverse_c) +
           square((0.7 * a - 0.03206) * inverse_a + (-0.2 * b + 0.01374) * inverse_b +
                  0.1156 * inverse_c);
  }
};

struct correlated_gauss {
  double operator()(const double* x) const {
    const double sum = x[0] + x[1] + x[2] + x[3] + x[4] + x[5];
    return std::exp(-10 * (squared_distance<6>(x, 0) - 0.95 / 5.75 * sum * sum));
  }
};

struct hydrogen {
  double operator()(const double* x) const {
    const double r2 = squared_distance<3>(x, 0);
    return square(3 * x[2] * x[2] - r2) * std::exp(-2.0 / 3 * std::sqrt(r2));
  }
};

template <std::size_t D>
struct chain {
  double operator()(const double* x) const {
    double action = 0;
    for (std::size_t i = 0; i < D; ++i) {
      action += square(x[i] - x[(i + 1) % D]) + square(x[i] * x[i] - 1);
    }
    return std::exp(-action);
  }
};

struct drell_yan {
  double operator()(const double* x) const {
    if (x[0] * x[1] <= 0.001) return 0;
    const auto sea = [](double z) { return 0.2 * square(square(1 - z) * (1 - z)) * (1 - z) / z; };
    const double valence = 2 * square(1 - x[0]) * (1 - x[0]) / std::sqrt(x[0]);
    const double s = 462 * x[0] * x[1];
    const double resonance = s / (square(s - 1) + 0.00075);
    const double even = 0.44444 + resonance * (0.01369 * (s - 1) + 0.14286 * s);
    const double odd = resonance * (0.46912 * (s - 1) + 0.01445 * s);
    return (valence + sea(x[0])) * sea(x[1]) * ((1 + x[2] * x[2]) * even + 2 * x[2] * odd) / s;
  }
};

}  // namespace bench::multivariate_cases
