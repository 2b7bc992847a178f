#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

/// Logarithms and exponentials from basic arithmetic, accurate to about 2 ulp. libm's results
/// differ in the last bit between machines, and draws within a cut must be reproducible.
namespace entrodraw::elementary {

/// c[0] + c[1] t + ..., as four interleaved Horner chains for instruction-level parallelism.
template <std::size_t N>
[[gnu::always_inline]] inline double evaluate_polynomial(const std::array<double, N>& c, double t) {
  static_assert(N % 4 == 0);
  const double t2 = t * t;
  const double t4 = t2 * t2;
  std::array<double, 4> sum{c[N - 4], c[N - 3], c[N - 2], c[N - 1]};
#pragma GCC unroll 8
  for (std::size_t k = N - 4; k > 0; k -= 4) {
#pragma GCC unroll 4
    for (std::size_t j = 0; j < 4; ++j) sum[j] = sum[j] * t4 + c[k - 4 + j];
  }
  return (sum[0] + sum[2] * t2) + (sum[1] + sum[3] * t2) * t;
}

// ln 2 in two parts, such that k * ln2_high is exact for any binary exponent k.
inline constexpr double ln2_high = 0x1.62e42feep-1;
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

/// ln x = k ln 2 + 2 atanh(s). A loop over an array is faster if it takes the two steps apart.
struct reduced_log {
  double k;
  double s;

  /// For a positive, normal x. The caller may know `x_minus_1` more precisely than x.
  [[gnu::always_inline]] static reduced_log reduce(double x, double x_minus_1) {
    constexpr std::int64_t sqrt_half_bits = 0x3FE6A09E667F3BCD;
    const auto bits = std::bit_cast<std::int64_t>(x);
    const std::int64_t exponent = (bits - sqrt_half_bits) >> 52;
    const auto mantissa = std::bit_cast<double>(bits - exponent * (std::int64_t{1} << 52));
    // A mask instead of a branch lets the compiler vectorize a calling loop.
    const std::int64_t mask = exponent == 0 ? -1 : 0;
    const auto z = std::bit_cast<double>((std::bit_cast<std::int64_t>(x_minus_1) & mask) |
                                         (std::bit_cast<std::int64_t>(mantissa - 1) & ~mask));
    return {static_cast<double>(static_cast<int>(exponent)), z / (2 + z)};
  }

  [[nodiscard, gnu::always_inline]] double evaluate() const {
    constexpr std::array<double, 12> series{2.0,      2.0 / 3,  2.0 / 5,  2.0 / 7,
                                            2.0 / 9,  2.0 / 11, 2.0 / 13, 2.0 / 15,
                                            2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23};
    return k * ln2_high + (s * evaluate_polynomial(series, s * s) + k * ln2_low);
  }
};

[[gnu::always_inline]] inline double log(double x, double x_minus_1) {
  return reduced_log::reduce(x, x_minus_1).evaluate();
}

inline double log(double x) { return log(x, x - 1); }

/// (e^z - 1) / z for |z| up to 0.7.
inline double small_exprel(double z) {
  constexpr auto series = [] {
    std::array<double, 16> c{1};
    for (std::size_t k = 1; k < c.size(); ++k) c[k] = c[k - 1] / static_cast<double>(k + 1);
    return c;
  }();
  return evaluate_polynomial(series, z);
}

/// e^z = power e^r, for |z| < 700. Unlike `exp` it has no branch, so a calling loop vectorizes.
struct reduced_exp {
  double power;
  double r;

  [[gnu::always_inline]] static reduced_exp reduce(double z) {
    constexpr double integer_bias = 0x1.8p52;
    const double biased_k = z * (1 / ln2_high) + integer_bias;
    const double k = biased_k - integer_bias;
    return {std::bit_cast<double>((std::bit_cast<std::uint64_t>(biased_k) + 1023) << 52),
            (z - k * ln2_high) - k * ln2_low};
  }

  [[nodiscard, gnu::always_inline]] double evaluate() const {
    return (1 + r * small_exprel(r)) * power;
  }
};

/// e^z = 2^k e^r with |r| <= ln(2) / 2. 2^k is applied in two factors, so neither overflows.
inline double exp(double z) {
  constexpr double saturation_limit = 1000;
  if (!(std::abs(z) < saturation_limit)) return z < 0 ? 0 : z * HUGE_VAL;
  const double k = (z * (1 / ln2_high) + 0x1.8p52) - 0x1.8p52;  // Rounds to an integer.
  const double r = (z - k * ln2_high) - k * ln2_low;
  const auto half = static_cast<std::int64_t>(k) / 2;
  const auto pow2 = [](std::int64_t n) { return std::bit_cast<double>((n + 1023) << 52); };
  return (1 + r * small_exprel(r)) * pow2(half) * pow2(static_cast<std::int64_t>(k) - half);
}

/// (e^z - 1) / z.
inline double exprel(double z) { return std::abs(z) < 0.7 ? small_exprel(z) : (exp(z) - 1) / z; }

}  // namespace entrodraw::elementary
