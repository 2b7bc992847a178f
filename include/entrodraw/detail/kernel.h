#ifndef EDRAW_KERNEL_H
#define EDRAW_KERNEL_H

/* The decoder of one variable, in the common subset of C99, C++ and CUDA.

   p is the signed probability: u * 2^64 for u < 1/2, and (u - 1) * 2^64 otherwise. That is a
   random word read as a signed integer, and it has full precision in both tails. */

/* NOLINTBEGIN(modernize-*,bugprone-sizeof-expression) */
#include <stdint.h>

#ifdef __CUDACC__
#define EDRAW_KERNEL static inline __host__ __device__
#else
#define EDRAW_KERNEL static inline
#endif

#ifdef __GNUC__
#define EDRAW_IS_COMMON(condition) __builtin_expect(!!(condition), 1)
#else
#define EDRAW_IS_COMMON(condition) (condition)
#endif

/* x = c[0] + c[1] t + ... + c[5] t^5, with t = (p - origin) * scale in [0, 1]. */
typedef struct edraw_segment {
  double origin;
  double scale;
  double c[6];
} edraw_segment;

/* x = c0 + c1 t + ... + c5 t^5, where word >> EDRAW_QUINTIC_SHIFT is the index of the quintic and
   the next 51 bits give t in [0, 1/2). If c1 is negative, the segments give x.

   The fields are c0, c3, c1 and c4. So that a quintic takes 32 bytes, c2 overlaps the first two and
   c5 the last two; see edraw_load_overlap. */
typedef struct edraw_quintic {
  double fields[4];
} edraw_quintic;

enum { EDRAW_QUINTIC_SHIFT = 55, EDRAW_QUINTIC_COUNT = 1 << (64 - EDRAW_QUINTIC_SHIFT) };

/* An interval from x to the x of the next ramp, on which the density is linear: proportional to
   1 - upper_weight at the lower end and to upper_weight at the upper. `origin` is p at the lower
   end, and `mass` is in the units of p. The ramp that contains the median has a positive origin. */
typedef struct edraw_ramp {
  double origin;
  double x;
  double mass;
  double upper_weight;
} edraw_ramp;

/* A decoder has either segments, with or without quintics, or ramps. The unused arrays are null.

   word >> shift is the index of a guide cell. Its entry is the byte offset of its first segment,
   plus 1 if the cell must be searched; or the index of its first ramp. The guide, the segments and
   the ramps end with a sentinel. */
typedef struct edraw_decoder {
  const edraw_quintic* quintics;
  const edraw_segment* segments;
  const edraw_ramp* ramps;
  const uint32_t* guide;
  uint32_t shift;
  double min_x[2]; /* With ramps, for p >= 0 and for p < 0. It keeps the two halves in order. */
} edraw_decoder;

/* A product that no compiler flag can fuse with a later sum, which would change the last bit. */
EDRAW_KERNEL double edraw_multiply(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#elif defined(__GNUC__) && defined(__x86_64__)
  double product = a * b;
  __asm__("" : "+x"(product));
  return product;
#elif defined(__GNUC__) && defined(__aarch64__)
  double product = a * b;
  __asm__("" : "+w"(product));
  return product;
#else
  volatile double product = a * b;
  return product;
#endif
}

/* Correctly rounded. On x86-64 the instruction avoids a dependency on libm for setting errno. */
EDRAW_KERNEL double edraw_sqrt(double x) {
#ifdef __CUDA_ARCH__
  return __dsqrt_rn(x);
#elif defined(__GNUC__) && defined(__AVX__)
  __asm__("vsqrtsd %0, %0, %0" : "+x"(x));
  return x;
#elif defined(__GNUC__) && defined(__x86_64__)
  __asm__("sqrtsd %0, %0" : "+x"(x));
  return x;
#elif defined(__GNUC__) && defined(__aarch64__)
  __asm__("fsqrt %d0, %d0" : "+w"(x));
  return x;
#else
  return __builtin_sqrt(x);
#endif
}

typedef union edraw_double_bits {
  double value;
  uint64_t bits;
} edraw_double_bits;

/* The double whose high 32 bits are the low bits of pair[1], and whose low 32 bits are the high
   bits of pair[0]. On a little-endian CPU that is one load. */
EDRAW_KERNEL double edraw_load_overlap(const double* pair) {
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && !defined(__CUDA_ARCH__)
  double value = 0;
  __builtin_memcpy(&value, (const char*)pair + 4, sizeof value);
  return value;
#else
  edraw_double_bits first = {pair[0]};
  const edraw_double_bits second = {pair[1]};
  first.bits = first.bits >> 32 | second.bits << 32;
  return first.value;
#endif
}

/* Estrin's scheme, whose dependency chain is shorter than Horner's. */
EDRAW_KERNEL double edraw_evaluate_quintic(const double* fields, uint64_t word) {
  edraw_double_bits biased_t;
  biased_t.bits = word >> (EDRAW_QUINTIC_SHIFT - 51) | 0x3FF8000000000000U; /* 1.5 + t. */
  {
    const double t = biased_t.value - 1.5;
    const double square = edraw_multiply(t, t);
    const double low = edraw_multiply(edraw_load_overlap(fields), t) + fields[2];
    const double middle = edraw_multiply(fields[3], t) + fields[1];
    const double high = edraw_multiply(edraw_load_overlap(fields + 2), square) + middle;
    return edraw_multiply(edraw_multiply(high, square) + low, t) + fields[0];
  }
}

/* x - c[0]. */
EDRAW_KERNEL double edraw_evaluate_delta(const edraw_segment* segment, double t) {
  double sum = edraw_multiply(t, segment->c[5]) + segment->c[4];
  sum = edraw_multiply(sum, t) + segment->c[3];
  sum = edraw_multiply(sum, t) + segment->c[2];
  sum = edraw_multiply(sum, t) + segment->c[1];
  return edraw_multiply(sum, t);
}

EDRAW_KERNEL double edraw_evaluate_segment(const edraw_segment* segment, double p) {
  return edraw_evaluate_delta(segment, (p - segment->origin) * segment->scale) + segment->c[0];
}

/* For a cell that contains several segments or an end of the support. */
EDRAW_KERNEL double edraw_search_cell(const edraw_segment* segments, const uint32_t* entry,
                                      double p) {
  const edraw_segment* segment = segments + entry[0] / sizeof *segments;
  uint32_t count = (uint32_t)(entry[1] / sizeof *segments - entry[0] / sizeof *segments) + 1;
  double x = 0;
  /* Excludes the segments of the upper half, whose origins are negative, from a lower cell. */
  while (segment->origin >= 0 && segment[count - 1].origin < 0) --count;
  while (count > 1) {
    const uint32_t half = count / 2;
    segment += segment[half].origin <= p ? half : 0;
    count -= half;
  }
  x = edraw_evaluate_segment(segment, p);
  return x < segment[1].c[0] ? x : segment[1].c[0];
}

/* In these three, `word` is p rounded down, modulo 2^64. */

/* With t and r the fractions of the width and of the mass, measured from the end that is nearer to
   the tail, it solves 2 a t + (1 - 2 a) t^2 = r. Indexing by the half avoids a branch. */
EDRAW_KERNEL double edraw_decode_ramps(const edraw_decoder* decoder, uint64_t word, double p) {
  const uint32_t* entry = decoder->guide + (word >> decoder->shift);
  const edraw_ramp* ramp = decoder->ramps + entry[0];
  const uint32_t half = (uint32_t)(word >> 63);
  const double sign = 1 - 2 * (int32_t)half;
  for (uint32_t count = entry[1] - entry[0] + 1; count > 1; count -= count / 2)
    ramp += (uint64_t)(ramp[count / 2].origin <= p) * (count / 2);
  {
    const double fraction = (p - ramp[half].origin) / ramp->mass * sign;
    const double r = fraction < 1 ? fraction : 1;
    const double a = (int32_t)(1 - half) - sign * ramp->upper_weight;
    const double square = edraw_multiply(a, a) + edraw_multiply(1 - 2 * a, r);
    const double t = r / (a + edraw_sqrt(square > 1e-300 ? square : 1e-300));
    const double x = ramp[half].x + edraw_multiply(ramp[1 - half].x - ramp[half].x, t);
    /* An index into the decoder would put it on a GPU's stack. */
    const double half_min_x = half != 0 ? decoder->min_x[1] : decoder->min_x[0];
    const double min_x = ramp->x > half_min_x ? ramp->x : half_min_x;
    const double raised = x > min_x ? x : min_x;
    return raised < ramp[1].x ? raised : ramp[1].x;
  }
}

EDRAW_KERNEL double edraw_decode_segments(const edraw_decoder* decoder, uint64_t word, double p) {
  const uint32_t* entry = decoder->guide + (word >> decoder->shift);
  if (EDRAW_IS_COMMON((*entry & 1U) == 0)) {
    return edraw_evaluate_segment((const edraw_segment*)((const char*)decoder->segments + *entry),
                                  p);
  }
  return edraw_search_cell(decoder->segments, entry, p);
}

EDRAW_KERNEL double edraw_decode_word(const edraw_decoder* decoder, uint64_t word, double p) {
  if (EDRAW_IS_COMMON(decoder->quintics)) {
    const double* fields = decoder->quintics[word >> EDRAW_QUINTIC_SHIFT].fields;
    const edraw_double_bits c1 = {fields[2]}; /* An integer test resolves the branch sooner. */
    if (EDRAW_IS_COMMON(c1.bits >> 63 == 0)) return edraw_evaluate_quintic(fields, word);
  } else if (decoder->ramps) {
    return edraw_decode_ramps(decoder, word, p);
  }
  return edraw_decode_segments(decoder, word, p);
}

/* The draw for a uniform 64-bit word. It increases with the word. */
EDRAW_KERNEL double edraw_decode(const edraw_decoder* decoder, uint64_t word) {
  return edraw_decode_word(decoder, word, (double)(int64_t)word);
}

/* The quantile of p in [-2^63, 2^63). */
EDRAW_KERNEL double edraw_signed_quantile(const edraw_decoder* decoder, double p) {
  const int64_t word = (int64_t)p;
  return edraw_decode_word(decoder, (uint64_t)(word - (int64_t)((double)word > p)), p);
}

/* These two select the half by truncation, since a branch would be mispredicted. */

/* The quantile of u, which must lie in [0, 1). */
EDRAW_KERNEL double edraw_quantile(const edraw_decoder* decoder, double u) {
  const double word_count = 18446744073709551616.0;
  const int64_t half_word = (int64_t)(u * (word_count / 2));
  /* The word's last bit is lost, which neither the guide nor a quintic reads. */
  return edraw_decode_word(decoder, (uint64_t)half_word << 1,
                           (u - (double)(half_word >> 62)) * word_count);
}

/* The x above which the probability is q, which must lie in (0, 1]. */
EDRAW_KERNEL double edraw_upper_quantile(const edraw_decoder* decoder, double q) {
  const double word_count = 18446744073709551616.0;
  const double just_below_two = 1.9999999999999998;
  return edraw_signed_quantile(decoder, ((double)(int64_t)(q * just_below_two) - q) * word_count);
}

/* NOLINTEND(modernize-*,bugprone-sizeof-expression) */
#endif
