#include "numerics/vector_math.hpp"

#include <cassert>
#include <numbers>

#define HWY_TARGET_INCLUDE "numerics/vector_math.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {
namespace {

void exp_kernel(double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += hn::Lanes(tag()))
    store(exp(load(values + i)), values + i);
}

void log_kernel(double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += hn::Lanes(tag()))
    store(log(load(values + i)), values + i);
}

void expm1_kernel(double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += hn::Lanes(tag()))
    store(hn::Expm1(tag(), load(values + i)), values + i);
}

template <std::size_t RowCount>
HWY_INLINE void multiply_rows(const double* matrix, std::size_t stride, std::span<const double> x,
                              double* result) {
  constexpr std::size_t lanes = hn::MaxLanes(tag());
  std::array<vec, RowCount / lanes> sums;
  sums.fill(splat(0));
  // The terms of a series decrease, so the last column is added first.
  for (std::size_t j = x.size(); j-- > 0;) {
#pragma GCC unroll 24
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = hn::MulAdd(load(matrix + j * stride + i * lanes), splat(x[j]), sums[i]);
  }
#pragma GCC unroll 24
  for (std::size_t i = 0; i < sums.size(); ++i) store(sums[i], result + i * lanes);
}

void matrix_kernel(const double* matrix, std::size_t stride, std::size_t row_count,
                   std::span<const double> x, double* result) {
  assert(row_count == 16 || row_count == 24);
  row_count == 16 ? multiply_rows<16>(matrix, stride, x, result)
                  : multiply_rows<24>(matrix, stride, x, result);
}

void normal_kernel(const std::uint64_t* words, std::size_t pairs, double* normals) {
  const std::size_t lanes = hn::Lanes(tag());
  // Two short loops pipeline better than one long one.
  for (std::size_t i = 0; i < pairs; i += lanes) {
    store(hn::Sqrt(hn::Mul(splat(-2), unchecked_log(load_open_units(words + i)))), normals + i);
  }
  for (std::size_t i = 0; i < pairs; i += lanes) {
    // A quarter of the angle needs no range reduction. The double-angle formulas then apply twice.
    const vec quarter = hn::MulSub(load_open_units(words + pairs + i), splat(std::numbers::pi / 2),
                                   splat(std::numbers::pi / 4));
    const vec square = hn::Mul(quarter, quarter);
    const vec sine = hn::Mul(quarter, sum_series<7, 1, 2, -1>(square));
    const vec half_sine = hn::Mul(hn::Add(sine, sine), sum_series<8, 0, 2, -1>(square));
    const vec half_cosine = hn::NegMulAdd(hn::Add(sine, sine), sine, splat(1));
    const vec chord = hn::Add(half_sine, half_sine);
    const vec radius = load(normals + i);
    store(hn::Mul(radius, hn::NegMulAdd(chord, half_sine, splat(1))), normals + i);
    store(hn::Mul(radius, hn::Mul(chord, half_cosine)), normals + pairs + i);
  }
}

}  // namespace
}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::simd {

HWY_EXPORT(exp_kernel);
HWY_EXPORT(log_kernel);
HWY_EXPORT(expm1_kernel);
HWY_EXPORT(matrix_kernel);
HWY_EXPORT(normal_kernel);

void exp_in_place(double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(exp_kernel)(values, count);
}

void log_in_place(double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(log_kernel)(values, count);
}

void expm1_in_place(double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(expm1_kernel)(values, count);
}

void multiply_matrix(const double* matrix, std::size_t stride, std::size_t row_count,
                     std::span<const double> x, double* result) {
  HWY_DYNAMIC_DISPATCH(matrix_kernel)(matrix, stride, row_count, x, result);
}

void fill_normals(const std::uint64_t* words, std::size_t count, double* normals) {
  HWY_DYNAMIC_DISPATCH(normal_kernel)(words, count_normal_words(count) / 2, normals);
}

}  // namespace entrodraw::simd
#endif
