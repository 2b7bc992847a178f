#ifndef EDRAW_FAMILY_POLYNOMIAL_H
#define EDRAW_FAMILY_POLYNOMIAL_H

/* The polynomials of a family with n parameters. Each z[j] runs from -1 to 1 with parameter j
   across a box, and t runs from -1 to 1 with the probability across a patch. */

/* NOLINTBEGIN(modernize-*,*-nested-conditional-*) */
#include <entrodraw/detail/family_math.h>

/* A GPU has few registers for each thread. These stop its compiler from loading the operands of
   several iterations at once, and from keeping values that it derived from `operand` earlier.
   The loops that use them also run in the host code of nvcc, where they are tested. */
#ifdef __CUDA_ARCH__
#define EDRAW_NO_UNROLL _Pragma("unroll 1")
#define EDRAW_BARRIER(operand) __asm__ volatile("" : operand)
#else
#define EDRAW_NO_UNROLL
#define EDRAW_BARRIER(operand)
#endif

/* Coefficients are stored in pairs, so that one SIMD instruction serves two polynomials. */
typedef struct edraw_pair {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__CUDACC__)
#define EDRAW_VECTOR_PAIR
  double v __attribute__((vector_size(16)));
#else
  double v[2];
#endif
} edraw_pair;

/* A cursor over pairs of coefficients that are `stride` doubles apart. */
typedef struct edraw_reader {
  const double* next;
  int stride;
} edraw_reader;

EDRAW_INLINE edraw_pair edraw_read_pair(edraw_reader* c) {
  edraw_pair pair;
#ifdef __CUDA_ARCH__
  const double2 aligned = *(const double2*)c->next; /* One 16-byte load. */
  pair.v[0] = aligned.x;
  pair.v[1] = aligned.y;
#else
  memcpy(&pair, c->next, sizeof pair);
#endif
  c->next += c->stride;
  return pair;
}

/* a * x + b, never fused. */
EDRAW_INLINE edraw_pair edraw_mul_add(edraw_pair a, double x, edraw_pair b) {
#ifdef EDRAW_VECTOR_PAIR
  a.v *= x;
  __asm__("" : "+x"(a.v));
  a.v += b.v;
#else
  a.v[0] = edraw_multiply(a.v[0], x) + b.v[0];
  a.v[1] = edraw_multiply(a.v[1], x) + b.v[1];
#endif
  return a;
}

/* Horner's rule for total degree d in 1, 2 or 3 variables. The highest powers are stored first. */
EDRAW_INLINE edraw_pair edraw_horner1(edraw_reader* c, int d, const double* z) {
  edraw_pair sum = edraw_read_pair(c);
  EDRAW_UNROLL
  for (int k = 0; k < d; ++k) sum = edraw_mul_add(sum, z[0], edraw_read_pair(c));
  return sum;
}

EDRAW_INLINE edraw_pair edraw_horner2(edraw_reader* c, int d, const double* z) {
  edraw_pair sum = edraw_read_pair(c);
  EDRAW_UNROLL
  for (int k = 0; k < d; ++k) sum = edraw_mul_add(sum, z[1], edraw_horner1(c, k + 1, z));
  return sum;
}

EDRAW_KERNEL edraw_pair edraw_horner3(edraw_reader* c, int d, const double* z) {
  edraw_pair sum = edraw_read_pair(c);
  for (int k = 0; k < d; ++k) sum = edraw_mul_add(sum, z[2], edraw_horner2(c, k + 1, z));
  return sum;
}

EDRAW_INLINE edraw_pair edraw_horner(edraw_reader* c, uint32_t n, int d, const double* z) {
  if (n == 1) return edraw_horner1(c, d, z);
  return n == 2 ? edraw_horner2(c, d, z) : edraw_horner3(c, d, z);
}

/* A patch is a polynomial of this total degree in the squares of z and t. Each coefficient is a
   group of 2^n pairs, which multiply (1, t) times 1, z[0], z[1], z[0] z[1] and so on, so that wide
   vectors can evaluate it. For n = 2, a higher degree keeps the table in the cache. */
EDRAW_INLINE int edraw_get_patch_degree(uint32_t n) { return n == 2 ? 3 : 2; }

/* The coefficients are followed by the map to t: t = (argument - t_map[0]) * t_map[1]. */
EDRAW_INLINE const double* edraw_get_t_map(const double* patch, uint32_t n) {
  return patch + (n == 1 ? 24 : (n == 2 ? 160 : 240));
}

/* A patch at fixed z: the group that multiplies each power of t^2, highest first. */
typedef struct edraw_section {
  edraw_pair groups[4][8];
} edraw_section;

EDRAW_INLINE void edraw_make_section(const double* patch, uint32_t n, const double* z,
                                     edraw_section* section) {
  const double squares[3] = {z[0] * z[0], z[1] * z[1], z[2] * z[2]};
  EDRAW_UNROLL
  for (uint32_t i = 0, pair_count = 1U << n; i < pair_count; ++i) {
    edraw_reader c = {patch + (size_t)i * 2U, 2 << n};
    EDRAW_UNROLL
    for (int k = 0; k <= edraw_get_patch_degree(n); ++k) {
      section->groups[k][i] = edraw_horner(&c, n, k, squares);
    }
  }
}

/* Sums the pairs of a group, times their factors of z, in place into group[0]. */
EDRAW_INLINE edraw_pair edraw_reduce_group(edraw_pair* group, uint32_t n, const double* z) {
  EDRAW_UNROLL
  for (int j = (int)n - 1; j >= 0; --j) {
    EDRAW_UNROLL
    for (int i = 0, half = 1 << j; i < half; ++i) {
      group[i] = edraw_mul_add(group[i + half], z[j], group[i]);
    }
  }
  return group[0];
}

EDRAW_INLINE void edraw_reduce_section(edraw_section* section, uint32_t n, const double* z) {
  for (int k = 0; k <= edraw_get_patch_degree(n); ++k) edraw_reduce_group(section->groups[k], n, z);
}

EDRAW_INLINE void edraw_make_reduced_section(const double* patch, uint32_t n, const double* z,
                                             edraw_section* section) {
#ifdef __CUDACC__
  if (n == 1) { /* The same operations, in a loop that needs fewer registers. */
    const double square = z[0] * z[0];
    edraw_reader even = {patch, 4};
    edraw_reader odd = {patch + 2, 4};
    section->groups[1][0] = section->groups[2][0] = edraw_pair{};
    EDRAW_NO_UNROLL
    for (int k = 0; k < 3; ++k) {
      edraw_pair sums[2] = {edraw_read_pair(&even), edraw_read_pair(&odd)};
      EDRAW_NO_UNROLL
      for (int j = 0; j < k; ++j) {
        sums[0] = edraw_mul_add(sums[0], square, edraw_read_pair(&even));
        sums[1] = edraw_mul_add(sums[1], square, edraw_read_pair(&odd));
      }
      section->groups[0][0] = section->groups[1][0];
      section->groups[1][0] = section->groups[2][0];
      section->groups[2][0] = edraw_reduce_group(sums, 1, z);
    }
    return;
  }
#endif
  edraw_make_section(patch, n, z, section);
  edraw_reduce_section(section, n, z);
}

EDRAW_INLINE double edraw_evaluate_pair(edraw_pair pair, double t) {
  return edraw_multiply(pair.v[1], t) + pair.v[0];
}

EDRAW_INLINE double edraw_evaluate_section(const edraw_section* section, uint32_t n,
                                           const double* z, double t) {
  edraw_pair group[8];
  EDRAW_UNROLL
  for (int i = 0, pair_count = 1 << n; i < pair_count; ++i) {
    group[i] = section->groups[0][i];
    EDRAW_UNROLL
    for (int k = 1; k <= edraw_get_patch_degree(n); ++k) {
      group[i] = edraw_mul_add(group[i], t * t, section->groups[k][i]);
    }
  }
  return edraw_evaluate_pair(edraw_reduce_group(group, n, z), t);
}

EDRAW_INLINE double edraw_evaluate_patch(const double* patch, uint32_t n, const double* z,
                                         double t) {
  edraw_section section;
#ifdef __CUDACC__
  if (n == 1) { /* The same operations. Unrolled, they would hold the patch in 48 registers. */
    const double square = z[0] * z[0];
    edraw_pair sum = {{0, 0}};
    EDRAW_NO_UNROLL
    for (int i = 1; i >= 0; --i) {
      edraw_reader c = {patch + 2 * i, 4};
      edraw_pair term = edraw_read_pair(&c);
      for (int k = 1; k <= edraw_get_patch_degree(1); ++k) {
        term = edraw_mul_add(term, t * t, edraw_horner1(&c, k, &square));
      }
      sum = i == 1 ? term : edraw_mul_add(sum, z[0], term);
    }
    return edraw_evaluate_pair(sum, t);
  }
#elif defined(EDRAW_VECTOR_PAIR)
  patch = (const double*)__builtin_assume_aligned(patch, 16);
#endif
  edraw_make_section(patch, n, z, &section);
  return edraw_evaluate_section(&section, n, z, t);
}

/* The value of a reduced section at t, and its derivative in t. */
EDRAW_INLINE double edraw_evaluate_reduced(const edraw_section* reduced, uint32_t n, double t,
                                           double* slope) {
  edraw_pair sum = reduced->groups[0][0];
  edraw_pair derivative = sum;
  for (int k = 1; k <= edraw_get_patch_degree(n); ++k) {
    if (k > 1) derivative = edraw_mul_add(derivative, t * t, sum);
    sum = edraw_mul_add(sum, t * t, reduced->groups[k][0]);
  }
  *slope = edraw_multiply(edraw_evaluate_pair(derivative, t), t + t) + sum.v[1];
  return edraw_evaluate_pair(sum, t);
}

/* The t at which a reduced section equals `target` to 1e-12, by safeguarded Newton iteration. */
EDRAW_INLINE double edraw_invert_reduced(const edraw_section* reduced, uint32_t n, double target) {
  double lower = -1;
  double upper = 1;
  double t = 0;
  EDRAW_NO_UNROLL
  for (int iteration = 0; iteration < 64; ++iteration) {
    double slope = 0;
    EDRAW_BARRIER("+d"(target));
    const double residual = edraw_evaluate_reduced(reduced, n, t, &slope) - target;
    if (residual * residual <= target * target * 1e-24) break;
    lower = residual < 0 ? t : lower;
    upper = residual < 0 ? upper : t;
    t = slope > 0 ? t - residual / slope : upper;
    if (!(t > lower && t < upper)) t = (lower + upper) / 2;
  }
  return t;
}

/* Defines `name` as edraw_evaluate_patch for n < 3, with the same operations in vectors of `lanes`
   doubles. The variadic arguments are one x for each lane. ROOT's interpreter cannot link the
   run-time test for them. */
#if defined(EDRAW_VECTOR_PAIR) && defined(__ELF__) && !defined(__CLING__)
#define EDRAW_DEFINE_SIMD_PATCH(name, instructions, lanes, ...)                                   \
  typedef double name##_vector __attribute__((vector_size(8 * (lanes))));                         \
  EDRAW_INLINE __attribute__((target(instructions))) void name##_mul_add(                         \
      name##_vector* sum, double x, const void* term, int is_first) {                             \
    const name##_vector factor = {__VA_ARGS__};                                                   \
    name##_vector b;                                                                              \
    memcpy(&b, term, sizeof b);                                                                   \
    if (!is_first) {                                                                              \
      name##_vector product = *sum * factor;                                                      \
      __asm__("" : "+v"(product));                                                                \
      b += product;                                                                               \
    }                                                                                             \
    *sum = b;                                                                                     \
  }                                                                                               \
  EDRAW_INLINE __attribute__((target(instructions))) double name(const double* patch, uint32_t n, \
                                                                 const double* z, double t) {     \
    edraw_pair group[4];                                                                          \
    EDRAW_UNROLL                                                                                  \
    for (int first = 0, end = 2 << n; first < end; first += (lanes)) {                            \
      const double* c = patch + first;                                                            \
      name##_vector sums[3];                                                                      \
      EDRAW_UNROLL                                                                                \
      for (int k = 0; k <= edraw_get_patch_degree(n); ++k) {                                      \
        EDRAW_UNROLL                                                                              \
        for (int j = n == 1 ? k : 0; j <= k; ++j) {                                               \
          EDRAW_UNROLL                                                                            \
          for (int i = 0; i <= j; ++i, c += 2 << n) {                                             \
            name##_mul_add(sums, z[0] * z[0], c, i == 0);                                         \
          }                                                                                       \
          name##_mul_add(sums + 1, z[1] * z[1], sums, n == 1 || j == 0);                          \
        }                                                                                         \
        name##_mul_add(sums + 2, t * t, sums + 1, k == 0);                                        \
      }                                                                                           \
      EDRAW_UNROLL                                                                                \
      for (int i = 0; i < (lanes); i += 2) {                                                      \
        const edraw_pair pair = {{sums[2][i], sums[2][i + 1]}};                                   \
        group[(first + i) / 2] = pair;                                                            \
      }                                                                                           \
    }                                                                                             \
    return edraw_evaluate_pair(edraw_reduce_group(group, n, z), t);                               \
  }

EDRAW_DEFINE_SIMD_PATCH(edraw_evaluate_patch_avx2, "avx2", 4, x, x, x, x)
EDRAW_DEFINE_SIMD_PATCH(edraw_evaluate_patch_avx512, "avx512f", 8, x, x, x, x, x, x, x, x)
#endif

/* NOLINTEND(modernize-*,*-nested-conditional-*) */
#endif
