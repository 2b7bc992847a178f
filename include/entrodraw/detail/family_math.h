#ifndef EDRAW_FAMILY_MATH_H
#define EDRAW_FAMILY_MATH_H

/* Elementary functions that round identically on every machine, which those of libm do not. */

/* NOLINTBEGIN(modernize-*,*-nested-conditional-*) */
#include <stdint.h>
#include <string.h>

#include <entrodraw/detail/kernel.h>

#if defined(__GNUC__) && !defined(__CUDACC__)
#define EDRAW_INLINE static inline __attribute__((always_inline))
#define EDRAW_NOINLINE static __attribute__((noinline, unused, pure))
#else
#define EDRAW_INLINE EDRAW_KERNEL
#define EDRAW_NOINLINE EDRAW_KERNEL
#endif
/* With the interpreter inlined at each call, nvcc takes minutes to compile a draw. */
#ifdef __CUDACC__
#define EDRAW_NOINLINE_WRITER static __attribute__((noinline, unused)) __host__ __device__
#elif defined(__GNUC__)
#define EDRAW_NOINLINE_WRITER static __attribute__((noinline, unused))
#else
#define EDRAW_NOINLINE_WRITER EDRAW_KERNEL
#endif
/* Without optimization, GCC warns that it ignores the pragma. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__CUDACC__) && !defined(__clang__)
#define EDRAW_UNROLL _Pragma("GCC unroll 12")
#else
#define EDRAW_UNROLL
#endif

EDRAW_INLINE uint64_t edraw_to_bits(double x) {
  uint64_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

EDRAW_INLINE double edraw_from_bits(uint64_t bits) {
  double x = 0;
  memcpy(&x, &bits, sizeof x);
  return x;
}

EDRAW_INLINE double edraw_nan(void) { return edraw_from_bits(0x7FF8000000000000U); }

/* ln|x| for a normal x = 2^k r with r in [1/sqrt 2, sqrt 2): k ln 2 + 2 atanh((r-1) / (r+1)). */
EDRAW_KERNEL double edraw_log(double x) {
  const uint64_t bits = edraw_to_bits(x) << 1 >> 1;
  const uint64_t exponent = (bits + 0x00095F619980C433U) >> 52; /* Carries at r = sqrt 2. */
  const double r = edraw_from_bits(bits - ((exponent - 1023) << 52));
  const double y = (r - 1) / (r + 1);
  double sum = 2.0 / 19;
  EDRAW_UNROLL
  for (int k = 17; k > 0; k -= 2) sum = edraw_multiply(sum, y * y) + 2.0 / k;
  return edraw_multiply((int)exponent - 1023, 0.6931471805599453) + edraw_multiply(sum, y);
}

/* e^x = 2^k e^r with r = x - k ln 2, by a Taylor series. It is 0 below -700, constant above 700. */
EDRAW_KERNEL double edraw_exp(double x) {
  const double clamped = x > -700 ? (x < 700 ? x : 700) : -700;
  const int exponent = (int)(edraw_multiply(clamped, 1.4426950408889634) + 1023.5);
  const double r = (clamped - edraw_multiply(exponent - 1023, 0.6931471803691238)) -
                   edraw_multiply(exponent - 1023, 1.9082149292705877e-10);
  double sum = 1;
  double factorial = 1;
  EDRAW_UNROLL
  for (int k = 12; k > 0; --k) sum = edraw_multiply(sum, r) + (factorial *= k);
  if (!(x > -700)) return 0;
  return edraw_multiply(sum / factorial, edraw_from_bits((uint64_t)exponent << 52));
}

/* NOLINTEND(modernize-*,*-nested-conditional-*) */
#endif
