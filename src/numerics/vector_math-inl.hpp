// Functions of one Highway vector. Included once for each instruction set.
#if defined(ENTRODRAW_VECTOR_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ENTRODRAW_VECTOR_MATH_INL
#undef ENTRODRAW_VECTOR_MATH_INL
#else
#define ENTRODRAW_VECTOR_MATH_INL
#endif

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using tag = hn::CappedTag<double, 8>;  // Arrays are padded to multiples of 8.
using word_tag = hn::RebindToUnsigned<tag>;
using vec = hn::Vec<tag>;

HWY_INLINE vec splat(double value) { return hn::Set(tag(), value); }
HWY_INLINE vec load(const double* source) { return hn::LoadU(tag(), source); }
HWY_INLINE void store(vec value, double* target) { hn::StoreU(value, tag(), target); }

/// The vector form of `to_open_unit`.
HWY_INLINE vec load_open_units(const std::uint64_t* words) {
  const auto fraction = hn::ShiftRight<12>(hn::LoadU(word_tag(), words));
  return hn::Sub(hn::Or(hn::BitCast(tag(), fraction), splat(1)), splat(1 - 0x1p-53));
}

/// The sum of Sign^k x^k / (First + Stride k)! for k in [0, Terms).
template <int Terms, int First, int Stride, int Sign>
HWY_INLINE vec sum_series(vec x) {
  static constexpr auto coefficients = [] {
    std::array<double, Terms> result{};
    double coefficient = 1;
    for (int k = 0, n = 1; k < Terms; ++k, coefficient *= Sign) {
      for (; n <= First + Stride * k; ++n) coefficient /= n;
      result[k] = coefficient;
    }
    return result;
  }();
  vec sum = splat(coefficients.back());
  for (int k = Terms - 2; k >= 0; --k) sum = hn::MulAdd(sum, x, splat(coefficients[k]));
  return sum;
}

/// exp(x) to a relative error of 1e-12, with x clamped to [-690, 690]. It takes a third of the time
/// of `exp`, and returns no subnormals, which are slow on many processors.
HWY_INLINE vec bounded_exp(vec x) {
  constexpr double max_argument = 690;
  x = hn::Min(hn::Max(x, splat(-max_argument)), splat(max_argument));
  // x = k ln 2 + r. Adding `shifter` rounds to the integer k, and leaves it in the low bits.
  const vec shifter = splat(0x1.8p52);
  const vec shifted = hn::MulAdd(x, splat(std::numbers::log2e), shifter);
  const vec r = hn::NegMulAdd(hn::Sub(shifted, shifter), splat(std::numbers::ln2), x);
  const vec r2 = hn::Mul(r, r);
  const vec exp_r = hn::MulAdd(sum_series<5, 1, 2, 1>(r2), r, sum_series<6, 0, 2, 1>(r2));
  const auto exponent = hn::ShiftLeft<52>(hn::BitCast(word_tag(), shifted));
  return hn::BitCast(tag(), hn::Add(hn::BitCast(word_tag(), exp_r), exponent));
}

/// ln x to 1e-14, for a positive normal x.
HWY_INLINE vec unchecked_log(vec x) {
  // x = 2^k m, with m in [sqrt(1/2), sqrt(2)). Then ln m = 2 atanh((m - 1) / (m + 1)).
  const auto bits = hn::BitCast(word_tag(), x);
  const auto one = hn::BitCast(word_tag(), splat(1));
  const auto sqrt_half = hn::BitCast(word_tag(), splat(std::numbers::sqrt2 / 2));
  const auto biased = hn::ShiftRight<52>(hn::Add(bits, hn::Sub(one, sqrt_half)));
  const vec k = hn::Sub(hn::Or(hn::BitCast(tag(), biased), splat(0x1p52)), splat(0x1p52 + 1023));
  const vec m = hn::BitCast(tag(), hn::Add(hn::Sub(bits, hn::ShiftLeft<52>(biased)), one));
  const vec s = hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)));
  const vec square = hn::Mul(s, s);
  vec sum = splat(2.0 / 17);
  for (int n = 15; n >= 1; n -= 2) sum = hn::MulAdd(sum, square, splat(2.0 / n));
  return hn::MulAdd(k, splat(std::numbers::ln2), hn::Mul(sum, s));
}

/// `result`, except in the lanes where `x` is NaN.
HWY_INLINE vec propagate_nan(vec x, vec result) { return hn::IfThenElse(hn::Eq(x, x), result, x); }

// Unlike Highway's versions, exp and log accept every input.
HWY_INLINE vec exp(vec x) {
  constexpr double underflow_limit = -746;
  constexpr double overflow_limit = 710;
  const auto underflows = hn::Lt(x, splat(underflow_limit));
  const vec clamped = hn::IfThenZeroElse(underflows, hn::Min(x, splat(overflow_limit)));
  return propagate_nan(x, hn::IfThenZeroElse(underflows, hn::Exp(tag(), clamped)));
}

HWY_INLINE vec log(vec x) {
  using limits = std::numeric_limits<double>;
  const vec infinity = splat(limits::infinity());
  vec result = hn::IfThenElse(hn::Lt(x, infinity), hn::Log(tag(), x), x);
  result = hn::IfThenElse(hn::Lt(x, splat(0)), splat(limits::quiet_NaN()), result);
  return hn::IfThenElse(hn::Eq(x, splat(0)), hn::Neg(infinity), result);
}

}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
