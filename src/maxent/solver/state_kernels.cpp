#include "maxent/solver/state_kernels.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numbers>
#include <vector>

#include "numerics/elementary.hpp"

#define HWY_TARGET_INCLUDE "maxent/solver/state_kernels.cpp"
#include "numerics/for_each_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::maxent::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;

/// Values per loop iteration on every target. The remainder takes a scalar loop.
constexpr size_t group_size = 8;
using tag = hn::CappedTag<double, group_size>;
using vector = hn::Vec<tag>;
constexpr tag d;
constexpr size_t lanes = hn::MaxLanes(d);

constexpr size_t round_down(size_t count) { return count - count % group_size; }
HWY_INLINE vector splat(double value) { return hn::Set(d, value); }
HWY_INLINE vector load(const double* source) { return hn::LoadU(d, source); }

/// a * b + c with two roundings. Highway's MulAdd rounds once or twice, depending on the target.
HWY_INLINE vector multiply_add(vector a, vector b, vector c) { return hn::Add(hn::Mul(a, b), c); }

/// The product is exact unless it underflows, so the target may fuse it.
HWY_INLINE vector load_centred(const double* values, affine_map centre) {
  return hn::MulSub(load(values), splat(centre.scale), splat(centre.target));
}

/// Callers visit one chunk of each column in turn, which the hardware prefetcher does not follow.
HWY_INLINE void prefetch_next_chunk(const double* values, size_t chunk_size) {
  __builtin_prefetch(values + chunk_size, 0, 2);
}

/// Term i is added to partial sum i mod `Width`, whatever the vector length.
template <size_t Width>
struct partial_sums {
  HWY_INLINE partial_sums() {
    for (vector& part : parts) part = hn::Zero(d);
  }

  /// `offset` is the index of the first term, mod `Width`.
  HWY_INLINE void add(size_t offset, vector terms) {
    parts[offset / lanes] = hn::Add(parts[offset / lanes], terms);
  }

  /// Adds the upper half of the partial sums to the lower half until one remains.
  HWY_INLINE double reduce() {
    for (size_t half = Width / 2; half >= lanes; half /= 2) {
      for (size_t k = 0; k < half; k += lanes) add(k, parts[(k + half) / lanes]);
    }
    double sums[lanes];
    hn::StoreU(parts[0], d, sums);
    for (size_t half = lanes / 2; half > 0; half /= 2) {
      for (size_t k = 0; k < half; ++k) sums[k] += sums[k + half];
    }
    return sums[0];
  }

  vector parts[Width / lanes];
};

/// exp(x) = 2^k exp(r) with x = k ln 2 + r. It replaces Highway's Exp, which uses MulAdd.
HWY_INLINE vector compute_exp(vector x) {
  static constexpr auto taylor = [] {
    std::array<double, 14> coefficients{1};
    for (int n = 1; n < 14; ++n) coefficients[n] = coefficients[n - 1] / n;
    return coefficients;
  }();
  // Adding this rounds to an integer k, and leaves the biased exponent of 2^k in the low bits.
  const vector shifter = splat(0x1.8p52 + 1023);
  const vector shifted = multiply_add(x, splat(std::numbers::log2e), shifter);
  const vector minus_k = hn::Sub(shifter, shifted);
  vector r = multiply_add(minus_k, splat(elementary::ln2_high), x);
  r = multiply_add(minus_k, splat(elementary::ln2_low), r);
  const vector square = hn::Mul(r, r);
  vector even = splat(taylor[12]);
  vector odd = splat(taylor[13]);
  for (size_t n = 10; n >= 2; n -= 2) {
    even = multiply_add(even, square, splat(taylor[n]));
    odd = multiply_add(odd, square, splat(taylor[n + 1]));
  }
  const vector exp_r = hn::Add(multiply_add(multiply_add(odd, r, even), square, r), splat(1));
  const auto two_to_k = hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<tag>(), shifted));
  vector result = hn::Mul(exp_r, hn::BitCast(d, two_to_k));
  result = hn::IfThenElse(hn::Gt(x, splat(-min_exponent)), splat(HUGE_VAL), result);
  return hn::IfThenZeroElse(hn::Lt(x, splat(min_exponent)), result);
}

value_range find_range(std::span<const double> values) {
  vector minima = splat(values[0]);
  vector maxima = minima;
  vector differences = hn::Zero(d);  // x - x is NaN unless x is finite.
  for (size_t i = 0; i < round_down(values.size()); i += lanes) {
    const vector value = load(&values[i]);
    minima = hn::Min(minima, value);
    maxima = hn::Max(maxima, value);
    differences = hn::Add(differences, hn::Sub(value, value));
  }
  value_range range{hn::GetLane(hn::MinOfLanes(d, minima)), hn::GetLane(hn::MaxOfLanes(d, maxima))};
  bool is_finite = hn::GetLane(hn::SumOfLanes(d, differences)) == 0;
  for (const double value : values.subspan(round_down(values.size()))) {
    range = {std::min(range.min, value), std::max(range.max, value)};
    is_finite = is_finite && std::isfinite(value);
  }
  return is_finite ? range : value_range{NAN, NAN};
}

power_sums sum_powers(std::span<const double> values, affine_map centre, const double* weights) {
  partial_sums<group_size> linear;
  partial_sums<group_size> absolute;
  partial_sums<group_size> square;
  for (size_t i = 0; i < round_down(values.size()); i += group_size) {
    prefetch_next_chunk(&values[i], values.size());
    HWY_UNROLL(8)
    for (size_t k = 0; k < group_size; k += lanes) {
      const vector g = load_centred(&values[i + k], centre);
      const vector weighted = hn::Mul(g, load(weights + i + k));
      linear.add(k, weighted);
      absolute.add(k, hn::Abs(weighted));
      square.add(k, hn::Mul(weighted, g));
    }
  }
  power_sums sums{linear.reduce(), absolute.reduce(), square.reduce()};
  for (size_t i = round_down(values.size()); i < values.size(); ++i) {
    const double g = centre(values[i]);
    sums.linear += weights[i] * g;
    sums.absolute += std::abs(weights[i] * g);
    sums.square += weights[i] * g * g;
  }
  return sums;
}

void add_scaled(std::span<const double> values, affine_map centre, double factor, bool absolute,
                double* sums) {
  for (size_t i = 0; i < round_down(values.size()); i += group_size) {
    prefetch_next_chunk(&values[i], values.size());
    HWY_UNROLL(8)
    for (size_t k = 0; k < group_size; k += lanes) {
      const vector g = load_centred(&values[i + k], centre);
      const vector term = absolute ? hn::Abs(g) : g;
      hn::StoreU(multiply_add(term, splat(factor), load(sums + i + k)), d, sums + i + k);
    }
  }
  for (size_t i = round_down(values.size()); i < values.size(); ++i) {
    sums[i] += factor * (absolute ? std::abs(centre(values[i])) : centre(values[i]));
  }
}

void multiply(std::span<const double> values, affine_map centre, const double* factors,
              double* out) {
  size_t i = 0;
  for (; i < round_down(values.size()); i += lanes) {
    prefetch_next_chunk(&values[i], values.size());
    hn::StoreU(hn::Mul(load_centred(&values[i], centre), load(factors + i)), d, out + i);
  }
  for (; i < values.size(); ++i) out[i] = centre(values[i]) * factors[i];
}

exponential_sums exponentiate(std::span<const double> exponents, const double* rates,
                              double mean_rate, double length, double* results) {
  partial_sums<group_size> total;
  partial_sums<group_size> moment;
  for (size_t i = 0; i < round_down(exponents.size()); i += group_size) {
    HWY_UNROLL(8)
    for (size_t k = 0; k < group_size; k += lanes) {
      const vector rate = hn::Sub(load(rates + i + k), splat(mean_rate));
      const vector result = compute_exp(multiply_add(rate, splat(length), load(&exponents[i + k])));
      hn::StoreU(result, d, results + i + k);
      total.add(k, result);
      moment.add(k, hn::Mul(result, rate));
    }
  }
  exponential_sums sums{total.reduce(), moment.reduce()};
  for (size_t i = round_down(exponents.size()); i < exponents.size(); ++i) {
    const double x = exponents[i] + (rates[i] - mean_rate) * length;
    results[i] = x < min_exponent ? 0 : elementary::exp(x);
    sums.total += results[i];
    sums.moment += results[i] * (rates[i] - mean_rate);
  }
  return sums;
}

/// column += factor * pivot, over the rows of a block. Returns column . next_pivot.
HWY_INLINE double update_column(double* column, double factor, const double* pivot,
                                const double* next_pivot) {
  constexpr size_t width = 2 * group_size;
  partial_sums<width> dot;
  for (size_t i = 0; i < block_rows; i += width) {
    HWY_UNROLL(16)
    for (size_t k = 0; k < width; k += lanes) {
      const vector updated = multiply_add(splat(factor), load(pivot + i + k), load(column + i + k));
      hn::StoreU(updated, d, column + i + k);
      dot.add(k, hn::Mul(updated, load(next_pivot + i + k)));
    }
  }
  return dot.reduce();
}

void update_qr(double* triangle, double* block, size_t column_count) {
  constexpr double min_squared_norm = 1e-300;
  // Of each column with the pivot column. Applying one reflection computes them for the next.
  std::vector<double> dots(column_count);
  for (size_t j = 0; j < column_count; ++j) {
    dots[j] = update_column(block + j * block_rows, 0, block, block);
  }
  for (size_t k = 0; k < column_count; ++k) {
    double* row = triangle + k * column_count;
    const double* pivot = block + k * block_rows;
    const bool is_zero = dots[k] < min_squared_norm;
    const double diagonal = -std::copysign(std::sqrt(row[k] * row[k] + dots[k]), row[k]);
    const double head = row[k] - diagonal;  // The Householder vector is (head, pivot).
    const double scale = is_zero ? 0 : 1 / (diagonal * head);
    if (!is_zero) row[k] = diagonal;
    for (size_t j = k + 1; j < column_count; ++j) {
      const double factor = scale * (head * row[j] + dots[j]);
      row[j] += factor * head;
      dots[j] = update_column(block + j * block_rows, factor, pivot, pivot + block_rows);
    }
  }
}

}  // namespace
}  // namespace entrodraw::maxent::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::maxent::kernels {

HWY_EXPORT(find_range);
HWY_EXPORT(sum_powers);
HWY_EXPORT(add_scaled);
HWY_EXPORT(multiply);
HWY_EXPORT(exponentiate);
HWY_EXPORT(update_qr);

value_range find_range(std::span<const double> values) {
  assert(!values.empty());
  return HWY_DYNAMIC_DISPATCH(find_range)(values);
}

power_sums sum_powers(std::span<const double> values, affine_map centre, const double* weights) {
  return HWY_DYNAMIC_DISPATCH(sum_powers)(values, centre, weights);
}

void add_scaled(std::span<const double> values, affine_map centre, double factor, bool absolute,
                double* sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(values, centre, factor, absolute, sums);
}

void multiply(std::span<const double> values, affine_map centre, const double* factors,
              double* out) {
  HWY_DYNAMIC_DISPATCH(multiply)(values, centre, factors, out);
}

exponential_sums exponentiate(std::span<const double> exponents, const double* rates,
                              double mean_rate, double length, double* results) {
  // Short sums, added in extended precision, keep rounding from growing with the state count.
  constexpr std::size_t chunk_size = 512;
  long double total = 0;
  long double moment = 0;
  for (std::size_t i = 0; i < exponents.size(); i += chunk_size) {
    const auto chunk = exponents.subspan(i, std::min(chunk_size, exponents.size() - i));
    const exponential_sums sums =
        HWY_DYNAMIC_DISPATCH(exponentiate)(chunk, rates + i, mean_rate, length, results + i);
    total += sums.total;
    moment += sums.moment;
  }
  return {static_cast<double>(total), static_cast<double>(moment)};
}

double compute_log(double x) {
  if (x <= 0 || !std::isfinite(x)) return std::log(x);
  if (std::isnormal(x)) return elementary::log(x);
  return elementary::log(x * 0x1p52) - 52 * std::numbers::ln2;
}

void update_qr(double* triangle, double* block, std::size_t column_count) {
  HWY_DYNAMIC_DISPATCH(update_qr)(triangle, block, column_count);
}

}  // namespace entrodraw::maxent::kernels
#endif
