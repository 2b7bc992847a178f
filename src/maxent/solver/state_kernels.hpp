#pragma once

#include <cstddef>
#include <span>

// SIMD loops over states, in which g = centre(value). Every Highway target gives the same bits:
// sums have a fixed order, no inexact product is fused with an addition, and nothing calls libm,
// whose last bit depends on the processor.

namespace entrodraw::maxent::kernels {

/// exp(x) counts as zero for x below this.
inline constexpr double min_exponent = -700;
/// Rows in the block of `update_qr`.
inline constexpr std::size_t block_rows = 256;

/// g = f * scale - target. The scale is a power of two, so only the subtraction rounds.
struct affine_map {
  double scale = 1;
  double target = 0;

  double operator()(double value) const { return value * scale - target; }
};

struct value_range {
  double min;
  double max;
};

struct power_sums {
  double linear = 0;    ///< sum w g
  double absolute = 0;  ///< sum |w g|
  double square = 0;    ///< sum w g^2
};

struct exponential_sums {
  double total = 0;   ///< sum result
  double moment = 0;  ///< sum result * (rate - mean_rate)
};

/// `values` must not be empty. Both ends are NaN unless every value is finite.
value_range find_range(std::span<const double> values);

power_sums sum_powers(std::span<const double> values, affine_map centre, const double* weights);

/// sums += factor * g, or factor * |g| if `absolute`.
void add_scaled(std::span<const double> values, affine_map centre, double factor, bool absolute,
                double* sums);

/// out = factors * g.
void multiply(std::span<const double> values, affine_map centre, const double* factors,
              double* out);

/// results = exp(exponents + length * (rates - mean_rate)).
exponential_sums exponentiate(std::span<const double> exponents, const double* rates,
                              double mean_rate, double length, double* results);

double compute_log(double x);

/// Replaces the row-major upper triangle R by that of the QR factorization of [R; B], using
/// Householder reflections. The column-major `block` B is overwritten.
void update_qr(double* triangle, double* block, std::size_t column_count);

}  // namespace entrodraw::maxent::kernels
