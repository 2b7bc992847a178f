#ifndef EDRAW_FAMILY_KERNEL_H
#define EDRAW_FAMILY_KERNEL_H

/* The decoder of a family, in the common subset of C99, C++ and CUDA.

   The n parameters p select a box, and the random word selects one of the box's patches. Each
   lookup reads a guide table, and then descends a binary tree if the guide's cell holds several
   leaves. Probabilities are signed: u, or u - 1 where that is more precise. */

/* NOLINTBEGIN(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#include <entrodraw/detail/family_polynomial.h>

/* A link is 64 times an index, plus flags. The index counts split nodes, boxes, or blocks of 8
   doubles. A patch without flags is on the fast path: x is a polynomial in u, never clamped. */
enum {
  EDRAW_SPLIT = 1,
  EDRAW_UPPER_TAIL = 2,      /* The probability is u - 1 rather than u. */
  EDRAW_LOG_PROBABILITY = 4, /* t is linear in ln|probability|. */
  EDRAW_CURVED = 8,          /* The edges of its probability band are polynomials in z. */
  EDRAW_TABLE = 12,          /* Two tables to interpolate, in a file of format 1. */
  EDRAW_FROM_LOWER = 16,     /* x = lower limit + span * exp(polynomial) */
  EDRAW_FROM_UPPER = 32,     /* x = upper limit - span * exp(polynomial) */
  EDRAW_CLAMPED = 48,        /* x = polynomial, clamped to the limits */
  EDRAW_IMPLICIT = 28,       /* probability = polynomial, and t is linear in x */
  EDRAW_EMPTY = 62,          /* A threshold, where there is nothing to draw. */
  EDRAW_BYTECODE = 2,        /* In a link to a limit of x: bytecode that computes it exactly. */
  EDRAW_FLAGS = 63
};

/* Bytecode is an instruction count, and then an opcode and three operands for each instruction.
   Operands index the three parameters and then the results; that of a constant is its value. */
enum { EDRAW_CONST, EDRAW_ADD, EDRAW_SUB, EDRAW_MUL, EDRAW_DIV, EDRAW_SQRT, EDRAW_IF_POSITIVE };
enum { EDRAW_MAX_INSTRUCTIONS = 45 };

/* 2^-53. Smaller tail probabilities are clamped to it. */
#define EDRAW_MIN_PROBABILITY 1.1102230246251565e-16

/* Selects children[1] if keys[variable] >= pivot, plus the polynomial that `curve` links to, if
   any. The keys are the parameters in a tree of boxes, and (u, u - 1) in a tree of patches. */
typedef struct edraw_split_node {
  double pivot;
  uint32_t variable;
  uint32_t curve;
  uint32_t children[2];
} edraw_split_node;

/* z = d / (width + warp * d), for d = p - centre. The warp coefficient lets z approximate a
   logarithm across a wide box. Where bit j of `log_mask` is set, ln|p - origin| replaces p. */
typedef struct edraw_box {
  double centre[3];
  double width[3];
  double warp[3];
  double origin[3];
  uint32_t log_mask;
  uint32_t patch_root;
  uint32_t polynomial; /* Links to (ln integral, its error), or (limit of x, its error). */
  uint32_t degree;     /* Of that polynomial. */
} edraw_box;

/* The leading bits of |p| select a cell of the box guide. */
typedef struct edraw_axis {
  double lower;
  double upper;
  uint64_t first; /* The leading bits in cell 0. */
  uint32_t shift;
  uint32_t stride;
  uint32_t sign_offset; /* Added to the cell if the sign bit of p is set. */
  uint32_t cell_count;
} edraw_axis;

/* Each cell of a guide holds the deepest link that covers all of the cell. */
enum { EDRAW_PATCH_GUIDE_SIZE = 512 }; /* For each box. */
typedef struct edraw_family {
  const double* data; /* Coefficients, bytecode and tables. */
  const edraw_split_node* nodes;
  const edraw_box* boxes;
  const uint32_t* box_guide;
  const uint32_t* patch_guide;
  edraw_axis axes[3];
  uint32_t limits[2]; /* Links for the lower and upper limit of x: bytecode, or a tree of boxes. */
  uint32_t parameter_count;
} edraw_family;

EDRAW_INLINE const double* edraw_get_data(const edraw_family* f, uint32_t link) {
  return f->data + (link & ~(uint32_t)EDRAW_FLAGS) / 8;
}

/* The pair of polynomials in z with coefficients c and total degree d. */
EDRAW_KERNEL edraw_pair edraw_evaluate_in_box(const edraw_family* f, const double* c, uint32_t d,
                                              const double* z) {
  edraw_reader reader = {c, 2};
#ifdef __CUDACC__
  if (f->parameter_count == 1) {
    edraw_pair sum = edraw_read_pair(&reader);
    EDRAW_NO_UNROLL
    for (uint32_t k = 0; k < d; ++k) sum = edraw_mul_add(sum, z[0], edraw_read_pair(&reader));
    return sum;
  }
#endif
  return edraw_horner(&reader, f->parameter_count, (int)d, z);
}

/* A curve has the same total degree as a patch. */
EDRAW_KERNEL edraw_pair edraw_evaluate_curve(const edraw_family* f, const double* c,
                                             const double* z) {
  const uint32_t d = 2 * (uint32_t)edraw_get_patch_degree(f->parameter_count) + 1;
  return edraw_evaluate_in_box(f, c, d, z);
}

EDRAW_INLINE double edraw_get_coordinate(const edraw_box* box, uint32_t j, double p) {
  const double d = p - box->centre[j];
  return d / (edraw_multiply(box->warp[j], d) + box->width[j]);
}

/* Element `index` of three. A GPU would move an array with a variable index to its stack. */
EDRAW_INLINE double edraw_get_element(const double* values, uint32_t index) {
#ifdef __CUDACC__
  const double first = values[0];
  const double second = values[1];
  const double third = values[2];
  return index == 0 ? first : (index == 1 ? second : third);
#else
  return values[index];
#endif
}

EDRAW_KERNEL uint32_t edraw_find_leaf(const edraw_family* f, uint32_t link, const double* keys,
                                      const double* z) {
  while (link & EDRAW_SPLIT) {
    const edraw_split_node* node = f->nodes + link / 64;
    double pivot = node->pivot;
    if (node->curve) pivot += edraw_evaluate_curve(f, edraw_get_data(f, node->curve), z).v[0];
    link = node->children[edraw_get_element(keys, node->variable) >= pivot];
  }
  return link;
}

/* Returns the box under `link` that contains p, and sets the three coordinates z in it. */
EDRAW_KERNEL const edraw_box* edraw_find_box(const edraw_family* f, uint32_t link, const double* p,
                                             double* z) {
  const edraw_box* box = f->boxes + edraw_find_leaf(f, link, p, p) / 64;
  z[0] = z[1] = z[2] = 0;
  for (uint32_t j = 0; j < f->parameter_count && j < 3; ++j) {
    const double value = (box->log_mask >> j & 1U) ? edraw_log(p[j] - box->origin[j]) : p[j];
    z[j] = edraw_get_coordinate(box, j, value);
  }
  return box;
}

/* The index of an instruction's second operand. The first, a, selects it in EDRAW_IF_POSITIVE. */
EDRAW_INLINE int edraw_get_second_operand(const double* step, double a) {
  return (int)step[(int)step[0] != EDRAW_IF_POSITIVE || a > 0 ? 2 : 3];
}

EDRAW_INLINE double edraw_apply_opcode(int opcode, double a, double b) {
  switch (opcode) {
    case EDRAW_ADD: return a + b;
    case EDRAW_SUB: return a - b;
    case EDRAW_MUL: return edraw_multiply(a, b);
    case EDRAW_DIV: return a / b;
    case EDRAW_SQRT: return edraw_sqrt(a);
    case EDRAW_IF_POSITIVE: return b;
    default: return a;
  }
}

EDRAW_KERNEL double edraw_run_bytecode(const double* code, const double* p) {
  double values[3 + EDRAW_MAX_INSTRUCTIONS];
  double* result = values + 3;
  memcpy(values, p, 3 * sizeof *p);
  for (const double* step = code + 1; result < values + 3 + (int)code[0]; step += 4, ++result) {
    const int opcode = (int)step[0];
    const double a = opcode == EDRAW_CONST ? step[1] : values[(int)step[1]];
    *result = edraw_apply_opcode(opcode, a, values[edraw_get_second_operand(step, a)]);
  }
  return result[-1];
}

/* (limit, its error) from the tree of boxes under `link`. p has 3 elements. */
EDRAW_INLINE edraw_pair edraw_interpolate_limit(const edraw_family* f, uint32_t link,
                                                const double* p) {
  double z[3];
  const edraw_box* box = edraw_find_box(f, link, p, z);
  return edraw_evaluate_in_box(f, edraw_get_data(f, box->polynomial), box->degree, z);
}

/* (limit, its error) for the lower limit of x (end 0) or the upper (end 1). p has 3 elements. */
EDRAW_KERNEL edraw_pair edraw_evaluate_limit(const edraw_family* f, int end, const double* p) {
  if (f->limits[end] & EDRAW_BYTECODE) {
    const edraw_pair exact = {{edraw_run_bytecode(edraw_get_data(f, f->limits[end]), p), 0}};
    return exact;
  }
  return edraw_interpolate_limit(f, f->limits[end], p);
}

/* x = origin + span * y. The origin is limit `end`; in an infinite domain, a finite limit or 0. */
typedef struct edraw_affine_map {
  double origin;
  double span;
} edraw_affine_map;

EDRAW_INLINE edraw_affine_map edraw_make_affine_map(int end, double lower, double upper) {
  edraw_affine_map map = {end ? upper : lower, upper - lower};
  if (map.span < 1e305) return map;
  map.origin = lower > -1e305 ? lower : (upper < 1e305 ? upper : 0);
  map.span = 1;
  return map;
}

/* x from the value y of a patch with flags, or from its argument y if it is implicit. */
EDRAW_KERNEL double edraw_map_to_x(uint32_t link, double y, edraw_pair lower, edraw_pair upper) {
  const double min_x = lower.v[0] + lower.v[1];
  const double max_x = upper.v[0] - upper.v[1];
  const uint32_t form = link & EDRAW_CLAMPED;
  if (form != EDRAW_CLAMPED) {
    const int is_implicit = (link & EDRAW_TABLE) == EDRAW_TABLE;
    const int end = is_implicit ? (link & EDRAW_UPPER_TAIL) != 0 : form == EDRAW_FROM_UPPER;
    const edraw_affine_map map = edraw_make_affine_map(end, lower.v[0], upper.v[0]);
    if (!is_implicit) y = end ? -edraw_exp(y) : edraw_exp(y);
    y = map.origin + edraw_multiply(map.span, y);
  }
  return y < min_x ? min_x : (y > max_x ? max_x : y);
}

/* Offsets in a pair of tables, where each field holds one value for each table. The header starts
   with the interval count. The intervals follow in ascending order, and again in descending order.
   Each starts with its two ends: as x, or on a unit base as fractions of the way across. */
enum { EDRAW_PARAMETER = 1, EDRAW_INTEGRAL = 3, EDRAW_MIN_X = 5, EDRAW_MAX_X = 7 };
enum { EDRAW_PRECEDING_MASS = 2, EDRAW_START_WEIGHT = 4, EDRAW_END_WEIGHT = 6 }; /* width * f */
enum { EDRAW_HEADER_SIZE = 16, EDRAW_INTERVAL_SIZE = 8 };

EDRAW_KERNEL void edraw_get_table_weights(const double* table, double p, double* w) {
  const double* ends = table + EDRAW_PARAMETER;
  w[0] = (ends[1] - p) / (ends[1] - ends[0]);
  w[1] = (p - ends[0]) / (ends[1] - ends[0]);
}

EDRAW_INLINE double edraw_interpolate(const double* pair, const double* w) {
  return edraw_multiply(pair[0], w[0]) + edraw_multiply(pair[1], w[1]);
}

EDRAW_KERNEL double edraw_invert_table(const double* table, double p, const double* u) {
  const int is_upper = u[0] >= 0.5;
  uint32_t count = (uint32_t)table[0];
  const double* interval = table + EDRAW_HEADER_SIZE + (is_upper ? EDRAW_INTERVAL_SIZE * count : 0);
  double w[2];
  edraw_get_table_weights(table, p, w);
  const double mass =
      edraw_multiply(is_upper ? -u[1] : u[0], edraw_interpolate(table + EDRAW_INTEGRAL, w));
  if (!(mass > 0)) return edraw_nan();
  for (uint32_t half = count / 2; half > 0; count -= half, half = count / 2) {
    const double* preceding = interval + (size_t)EDRAW_INTERVAL_SIZE * half + EDRAW_PRECEDING_MASS;
    interval += edraw_interpolate(preceding, w) < mass ? EDRAW_INTERVAL_SIZE * half : 0;
  }
  /* Solves b = 2 a t + (1 - 2 a) t^2, which is normalized so that no square underflows. */
  const double start_weight = edraw_interpolate(interval + EDRAW_START_WEIGHT, w);
  const double sum = start_weight + edraw_interpolate(interval + EDRAW_END_WEIGHT, w);
  const double a = start_weight / sum;
  const double b = 2 * ((mass - edraw_interpolate(interval + EDRAW_PRECEDING_MASS, w)) / sum);
  const double discriminant = edraw_multiply(a, a) + edraw_multiply(1 - (a + a), b);
  const double t = b / (a + edraw_sqrt(discriminant > 0 ? discriminant : 0));
  const double y = t < 1 ? interval[0] + edraw_multiply(t, interval[1] - interval[0]) : interval[1];
  const double* lower = table + EDRAW_MIN_X;
  const double* upper = table + EDRAW_MAX_X;
  if (lower[0] == upper[0] && lower[1] == upper[1]) return y; /* Not a unit base. */
  const double min_x = lower[0] == lower[1] ? lower[0] : edraw_interpolate(lower, w);
  const double max_x = upper[0] == upper[1] ? upper[0] : edraw_interpolate(upper, w);
  const double x = min_x + edraw_multiply(y, max_x - min_x);
  return x < max_x ? x : max_x;
}

/* Sets u[0] to the probability of a word and u[1] to that minus 1, each precise in its tail. */
EDRAW_INLINE void edraw_get_probabilities(uint64_t word, double* u) {
  const double below = (double)(int64_t)(word >> 1) / 9223372036854775808.0;
  const double above = (double)(int64_t)(~word >> 1) / 9223372036854775808.0;
  u[0] = below > EDRAW_MIN_PROBABILITY ? below : EDRAW_MIN_PROBABILITY;
  u[1] = above > EDRAW_MIN_PROBABILITY ? -above : -EDRAW_MIN_PROBABILITY;
}

/* The entry of the box guide for p, or EDRAW_EMPTY if p is NaN or out of range. */
EDRAW_INLINE uint32_t edraw_get_box_link(const edraw_family* f, uint32_t n, const double* p) {
  uint64_t cell = 0;
  EDRAW_UNROLL
  for (uint32_t j = 0; j < n; ++j) {
    const edraw_axis* axis = f->axes + j;
    const uint64_t magnitude = edraw_to_bits(p[j]) << 1 >> axis->shift;
    const uint64_t index = (magnitude > axis->first ? magnitude : axis->first) - axis->first +
                           ((0 - (edraw_to_bits(p[j]) >> 63)) & axis->sign_offset);
    if (!(p[j] >= axis->lower && p[j] <= axis->upper)) return EDRAW_EMPTY;
    cell += j == 0 ? index : index * axis->stride;
  }
  return f->box_guide[cell];
}

/* The cell of a patch guide, which starts at u = -1/32 modulo 1. The first 256 cells are 1/4096
   wide and cover both tails. The others are 1/256 wide. */
EDRAW_INLINE uint64_t edraw_get_patch_cell(uint64_t word) {
  const uint64_t shifted = word + ((uint64_t)1 << 59);
  const uint64_t fine = shifted >> 52;
  const uint64_t coarse = (shifted >> 56) + 240;
  return fine < coarse ? fine : coarse;
}

/* The entry of the patch guide for a box link and a word. It has flags unless on the fast path. */
EDRAW_INLINE uint32_t edraw_get_patch_link(const edraw_family* f, uint32_t box, uint64_t word) {
  return (box & EDRAW_FLAGS) ? 1 : f->patch_guide[(uint64_t)box * 8 + edraw_get_patch_cell(word)];
}

/* t in a patch on the fast path, whose argument is word / 2. */
EDRAW_INLINE double edraw_word_to_t(const double* t_map, uint64_t word) {
  return ((double)(int64_t)(word >> 1) - t_map[0]) * t_map[1];
}

/* t in any patch that is not implicit, for a word and its signed probability u. */
EDRAW_INLINE double edraw_get_t(const edraw_family* f, uint32_t link, const double* t_map,
                                uint64_t word, double u, const double* z) {
  if (link & EDRAW_CURVED) {
    const edraw_pair band = edraw_evaluate_curve(f, t_map + 2, z);
    u = (u - band.v[0]) / band.v[1];
    u = u > 0 ? (u < 1 ? u : 1) : 0;
  } else if (link & EDRAW_LOG_PROBABILITY) {
    u = edraw_log(u);
  }
  return (link & EDRAW_FLAGS) ? (u - t_map[0]) * t_map[1] : edraw_word_to_t(t_map, word);
}

/* The y of edraw_map_to_x in any patch. */
EDRAW_INLINE double edraw_decode_patch(const edraw_family* f, uint32_t n, uint32_t link,
                                       uint64_t word, double u, const double* z) {
  const double* patch = edraw_get_data(f, link);
  const double* t_map = edraw_get_t_map(patch, n);
  if ((link & EDRAW_TABLE) == EDRAW_TABLE) { /* The patch is implicit. */
    edraw_section section;
    edraw_make_reduced_section(patch, n, z, &section);
    const double t = edraw_invert_reduced(&section, n, u);
    EDRAW_BARRIER("+r"(link));
    t_map = edraw_get_t_map(edraw_get_data(f, link), n);
    return t / t_map[1] + t_map[0];
  }
  return edraw_evaluate_patch(patch, n, z, edraw_get_t(f, link, t_map, word, u, z));
}

/* Any draw, for an entry of the box guide and three parameters p. If it sets `flags` to other than
   0, they are the link for edraw_map_to_x, and the result is its y. */
EDRAW_INLINE double edraw_decode_unmapped(const edraw_family* f, uint32_t link, uint64_t word,
                                          const double* p, uint32_t* flags) {
  double z[3];
  double keys[3] = {0, 0, 0};
  *flags = 0;
  if (link == EDRAW_EMPTY) return edraw_nan();
  const size_t box = (size_t)(edraw_find_box(f, link, p, z) - f->boxes);
  edraw_get_probabilities(word, keys);
  link = f->patch_guide[EDRAW_PATCH_GUIDE_SIZE * box + edraw_get_patch_cell(word)];
  link = edraw_find_leaf(f, link, keys, z);
  if (link == EDRAW_EMPTY) return edraw_nan();
  if ((link & EDRAW_FLAGS) == EDRAW_TABLE) {
    return edraw_invert_table(edraw_get_data(f, link), p[0], keys);
  }
  const double u = edraw_get_element(keys, (link & EDRAW_UPPER_TAIL) ? 1 : 0);
  *flags = link & EDRAW_FLAGS;
  return f->parameter_count == 1   ? edraw_decode_patch(f, 1, link, word, u, z)
         : f->parameter_count == 2 ? edraw_decode_patch(f, 2, link, word, u, z)
                                   : edraw_decode_patch(f, 3, link, word, u, z);
}

/* Any draw. The parameters are passed by value so that callers can keep them in registers. */
EDRAW_NOINLINE double edraw_decode_slow_path(const edraw_family* f, uint32_t link, uint64_t word,
                                             double p0, double p1, double p2) {
  const double p[3] = {p0, p1, p2};
  uint32_t flags = 0;
  const double y = edraw_decode_unmapped(f, link, word, p, &flags);
  if (flags == 0) return y;
  return edraw_map_to_x(flags, y, edraw_evaluate_limit(f, 0, p), edraw_evaluate_limit(f, 1, p));
}

/* The body of a decoder with arguments f and word. `evaluate` is an edraw_evaluate_patch. */
#define EDRAW_DECODE(evaluate, n, p0, p1, p2)                                  \
  const double point[3] = {p0, p1, p2};                                        \
  const uint32_t box = edraw_get_box_link(f, n, point);                        \
  const uint32_t link = edraw_get_patch_link(f, box, word);                    \
  if (link & EDRAW_FLAGS)                                                      \
    return edraw_decode_slow_path(f, box, word, point[0], point[1], point[2]); \
  const double* patch = (const double*)((const char*)f->data + link);          \
  double z[3] = {0, 0, 0};                                                     \
  EDRAW_UNROLL                                                                 \
  for (uint32_t j = 0, count = (n) < 3 ? (n) : 3; j < count; ++j) {            \
    z[j] = edraw_get_coordinate(f->boxes + box / 64, j, point[j]);             \
  }                                                                            \
  return evaluate(patch, n, z, edraw_word_to_t(edraw_get_t_map(patch, n), word))

#ifdef EDRAW_DEFINE_SIMD_PATCH
/* NOLINTBEGIN(misc-redundant-expression): n is a constant. */
static inline __attribute__((target("avx2"))) double edraw_decode_1_avx2(const edraw_family* f,
                                                                         uint64_t word, double p0) {
  EDRAW_DECODE(edraw_evaluate_patch_avx2, 1, p0, 0, 0);
}

static inline __attribute__((target("avx2"))) double edraw_decode_2_avx2(const edraw_family* f,
                                                                         uint64_t word, double p0,
                                                                         double p1) {
  EDRAW_DECODE(edraw_evaluate_patch_avx2, 2, p0, p1, 0);
}

static inline __attribute__((target("avx512f"))) double edraw_decode_2_avx512(const edraw_family* f,
                                                                              uint64_t word,
                                                                              double p0,
                                                                              double p1) {
  EDRAW_DECODE(edraw_evaluate_patch_avx512, 2, p0, p1, 0);
}
/* NOLINTEND(misc-redundant-expression) */
#endif

/* edraw_family_decode, faster where n is a constant. n must equal f->parameter_count. */
EDRAW_INLINE double edraw_family_decode_n(const edraw_family* f, uint32_t n, uint64_t word,
                                          const double* p) {
#ifdef EDRAW_DEFINE_SIMD_PATCH
  /* NOLINTNEXTLINE(readability-implicit-bool-conversion) */
  if (n < 3 && __builtin_expect(__builtin_cpu_supports("avx2") != 0, 1)) {
    if (n == 1) return edraw_decode_1_avx2(f, word, p[0]);
    if (__builtin_cpu_supports("avx512f")) return edraw_decode_2_avx512(f, word, p[0], p[1]);
    return edraw_decode_2_avx2(f, word, p[0], p[1]);
  }
#endif
  EDRAW_DECODE(edraw_evaluate_patch, n, p[0], n > 1 ? p[1] : 0, n > 2 ? p[2] : 0);
}

/* The draw for a uniform 64-bit word. NaN if a parameter is NaN, out of range or at a threshold. */
EDRAW_KERNEL double edraw_family_decode(const edraw_family* f, uint64_t word, const double* p) {
  if (f->parameter_count == 1) return edraw_family_decode_n(f, 1, word, p);
  if (f->parameter_count == 2) return edraw_family_decode_n(f, 2, word, p);
  return edraw_family_decode_n(f, 3, word, p);
}

/* The word whose draw is the quantile of u, which must lie in [0, 1]. */
EDRAW_INLINE uint64_t edraw_to_word(double u) {
  /* A draw ignores the last bit, and converting all 64 would need a branch on u < 1/2. */
  return u < 1 ? (uint64_t)(int64_t)(u * 9223372036854775808.0) << 1 : ~(uint64_t)0;
}

/* The x with probability u below it, or above it if `is_upper`. NaN if u or p is out of range. */
EDRAW_INLINE double edraw_family_quantile(const edraw_family* f, uint32_t n, int is_upper, double u,
                                          const double* p) {
  if (!(u >= 0 && u <= 1)) return edraw_nan();
  const uint64_t word = edraw_to_word(u);
  return edraw_family_decode_n(f, n, is_upper ? ~word : word, p);
}

/* NOLINTEND(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#endif
