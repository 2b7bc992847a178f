#ifndef EDRAW_TABULATED_KERNEL_H
#define EDRAW_TABULATED_KERNEL_H

/* The decoder of a tabulated family, in the common subset of C99, C++ and CUDA.

   At any parameter p the family is a mixture of adjacent tables. A draw selects one table and
   inverts its CDF. A quantile inverts the CDF of the mixture. Masses are in units of 2^-63 of
   their table, so integers hold both tails with the same precision. */

/* NOLINTBEGIN(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#include <entrodraw/detail/family_kernel.h>

#if defined(__GNUC__) && !defined(__CUDACC__)
#define EDRAW_IS_RARE(condition) (__builtin_expect((long)(condition), 0) != 0)
#else
#define EDRAW_IS_RARE(condition) (condition)
#endif

/* The flags of the law from a table to the next. With none, two weights are linear in p. */
enum {
  EDRAW_STEP_LAW = 1,  /* The first table has all the weight. */
  EDRAW_LOG_LAW = 2,   /* ln p replaces p. */
  EDRAW_CUBIC_LAW = 4, /* Four tables have the cubic Bernstein polynomials as their weights. */
  EDRAW_UNIT_BASE = 8  /* Each continuum is mapped onto the interpolated range of x. */
};

/* The mass up to the fraction t of the interval is 2 a t + c t^2. A line has start == end. */
typedef struct edraw_interval {
  uint64_t preceding; /* The mass of the table's earlier intervals. */
  double start;
  double end;
  double a;
  double c;
} edraw_interval;

typedef struct edraw_table {
  double parameter;
  double next_parameter;
  double search_limit;  /* next_parameter, or infinity where the range of p ends. */
  double inverse_width; /* Of the range from parameter to next_parameter, or of its logarithm. */
  double integral;
  double min_x; /* The ends of the continuum. */
  double max_x;
  uint32_t law;
  /* Indices of intervals: ascending lines, the ascending continuum, and a sentinel at `end`. */
  uint32_t first;
  uint32_t continuum;
  uint32_t end;
  uint32_t guide; /* The table's first cell in `interval_guide`. */
  uint32_t guide_size;
} edraw_table;

/* How a word becomes a draw. */
enum {
  EDRAW_INVERT_MIXTURE, /* It is a probability, whose quantile is the draw. */
  EDRAW_SELECT_TABLE,
  EDRAW_SKIP_SELECTION /* The same draw, where all tables differ only in their integrals. */
};

/* Each cell of a guide holds the byte offset of the first table or interval that it overlaps. */
typedef struct edraw_tabulated {
  const edraw_table* tables;
  const edraw_interval* intervals;
  const uint32_t* table_guide;
  const uint32_t* interval_guide;
  double lower; /* The range of p. */
  double upper;
  double origin; /* The leading bits of p - origin select a cell of `table_guide`. */
  uint64_t first_bits;
  uint32_t shift;
  uint32_t table_count;
  uint32_t has_slopes; /* Whether any c is nonzero. */
  uint32_t method;
} edraw_tabulated;

EDRAW_INLINE uint64_t edraw_get_table_cell(const edraw_tabulated* f, double p) {
  return (edraw_to_bits(p - f->origin) - f->first_bits) >> f->shift;
}

/* The last table at or below p, which must be in range, that is not at the end of the range. */
EDRAW_INLINE const edraw_table* edraw_find_table(const edraw_tabulated* f, double p) {
  const edraw_table* table =
      (const edraw_table*)((const char*)f->tables + f->table_guide[edraw_get_table_cell(f, p)]);
  while (EDRAW_IS_RARE(p >= table->search_limit)) {
    const size_t remaining = f->table_count - (size_t)(table - f->tables);
    size_t step = 1;
    while (2 * step < remaining && p >= table[2 * step - 1].search_limit) step *= 2;
    table += step;
  }
  return table;
}

/* The tables that are mixed at one value of p. */
typedef struct edraw_blend {
  double masses[4]; /* Weight times integral. */
  double total;
  double w0; /* The fractions of the way to and from the next table. */
  double w1;
  const edraw_table* first;
  const edraw_table* last;
} edraw_blend;

/* Returns 0 at a threshold. */
EDRAW_INLINE int edraw_blend_tables(const edraw_table* table, uint32_t law, double p,
                                    edraw_blend* blend) {
  double w0 = edraw_multiply(table->next_parameter - p, table->inverse_width);
  double w1 = edraw_multiply(p - table->parameter, table->inverse_width);
  if (law & (EDRAW_STEP_LAW | EDRAW_LOG_LAW)) {
    w1 = (law & EDRAW_STEP_LAW)
             ? 0
             : edraw_multiply(edraw_log(p / table->parameter), table->inverse_width);
    w1 = p < table->next_parameter ? (w1 < 1 ? w1 : 1 - EDRAW_MIN_PROBABILITY) : 1;
    w0 = 1 - w1;
  }
  blend->w0 = w0;
  blend->w1 = w1;
  blend->first = table;
  blend->last = table + ((law & EDRAW_CUBIC_LAW) ? 3 : 1);
  if (law & EDRAW_CUBIC_LAW) {
    blend->masses[0] = edraw_multiply(w0 * w0 * w0, table[0].integral);
    blend->masses[1] = edraw_multiply(3 * w0 * w0 * w1, table[1].integral);
    blend->masses[2] = edraw_multiply(3 * w0 * w1 * w1, table[2].integral);
    blend->masses[3] = edraw_multiply(w1 * w1 * w1, table[3].integral);
    blend->total = blend->masses[0] + blend->masses[1] + blend->masses[2] + blend->masses[3];
  } else {
    blend->masses[0] = edraw_multiply(w0, table[0].integral);
    blend->masses[1] = edraw_multiply(w1, table[1].integral);
    blend->masses[2] = blend->masses[3] = 0;
    blend->total = blend->masses[0] + blend->masses[1];
  }
  return blend->total > 1e-300 ? 1 : 0;
}

/* x = min(origin + (y - from) * scale, max_x), for the y of one table. */
typedef struct edraw_base_map {
  double from;
  double scale;
  double origin;
  double max_x;
} edraw_base_map;

/* Whether the continuum of a table is mapped. At the last table the map would only round it. */
EDRAW_INLINE int edraw_is_mapped(uint32_t law, const edraw_blend* blend) {
  return (law & EDRAW_UNIT_BASE) != 0 && blend->w0 > 0 ? 1 : 0;
}

/* `table` must have a continuum. */
EDRAW_INLINE edraw_base_map edraw_make_base_map(const edraw_table* table, const edraw_blend* b) {
  const double min_x = b->first->min_x + edraw_multiply(b->w1, b->last->min_x - b->first->min_x);
  const double max_x = b->first->max_x + edraw_multiply(b->w1, b->last->max_x - b->first->max_x);
  const edraw_base_map map = {table->min_x, (max_x - min_x) / (table->max_x - table->min_x), min_x,
                              max_x};
  return map;
}

EDRAW_INLINE double edraw_apply_base_map(const edraw_base_map* map, double y) {
  const double x = map->origin + edraw_multiply(y - map->from, map->scale);
  return x < map->max_x ? x : map->max_x;
}

/* The interval in which the table's CDF reaches `mass`, which must be 1 to 2^63 - 1. */
EDRAW_INLINE const edraw_interval* edraw_find_interval(const edraw_tabulated* f,
                                                       const edraw_table* table, uint64_t mass) {
  const uint64_t cell = table->guide + ((mass >> 31) * table->guide_size >> 32);
  const edraw_interval* interval =
      (const edraw_interval*)((const char*)f->intervals + f->interval_guide[cell]);
  while (EDRAW_IS_RARE(interval[1].preceding < mass)) ++interval;
  return interval;
}

/* The t at which 2 a t + c t^2 = mass. */
EDRAW_INLINE double edraw_solve_ramp(double a, double c, double mass) {
  const double discriminant = edraw_multiply(a, a) + edraw_multiply(c, mass);
  return mass / (a + edraw_sqrt(discriminant > 0 ? discriminant : 0));
}

EDRAW_INLINE double edraw_invert_interval(const edraw_tabulated* f, const edraw_interval* interval,
                                          uint64_t mass) {
  const double rest = (double)(int64_t)(mass - interval->preceding);
  const double t = f->has_slopes != 0 ? edraw_solve_ramp(interval->a, interval->c, rest)
                                      : rest / (interval->a + interval->a);
  const double x = interval->start + edraw_multiply(t, interval->end - interval->start);
  return x < interval->end ? x : interval->end;
}

/* The mass that a word selects in a table. */
EDRAW_INLINE uint64_t edraw_word_to_mass(uint64_t word) { return word >> 1 | 1; }

/* A second uniform number in [0, 1) from a word. The pairs (word, result) form a lattice. For
   words of any 24 to 64 leading random bits b, this multiplier modulo 2^b has a continued fraction
   with small terms, which keeps the discrepancy of the lattice below about 100 / 2^b. */
EDRAW_INLINE double edraw_word_to_selector(uint64_t word) {
  return edraw_from_bits(word * 0x30B949595EECB363U >> 12 | 0x3FF0000000000000U) - 1;
}

typedef struct edraw_selection {
  double x;       /* NaN at a threshold. */
  double table_x; /* x before the map of a unit base. */
  const edraw_table* table;
  const edraw_interval* interval;
} edraw_selection;

/* `law` is that of `table`. Flags that the compiler knows to be clear cost nothing. */
EDRAW_INLINE edraw_selection edraw_draw_from_blend(const edraw_tabulated* f,
                                                   const edraw_table* table, uint32_t law,
                                                   uint64_t word, double p) {
  edraw_selection result = {edraw_nan(), 0, NULL, NULL};
  edraw_blend blend;
  if (EDRAW_IS_RARE(edraw_blend_tables(table, law, p, &blend) == 0)) return result;
  const double* masses = blend.masses;
  const double selector = edraw_word_to_selector(word) * blend.total;
  table += selector >= masses[0] ? 1 : 0;
  if (law & EDRAW_CUBIC_LAW) {
    table += selector >= masses[0] + masses[1] ? 1 : 0;
    table += selector >= masses[0] + masses[1] + masses[2] ? 1 : 0;
  }
  result.table = table;
  result.interval = edraw_find_interval(f, table, edraw_word_to_mass(word));
  result.x = result.table_x = edraw_invert_interval(f, result.interval, edraw_word_to_mass(word));
  if (edraw_is_mapped(law, &blend) != 0 && result.interval->end > result.interval->start) {
    const edraw_base_map map = edraw_make_base_map(table, &blend);
    result.x = edraw_apply_base_map(&map, result.x);
  }
  return result;
}

EDRAW_NOINLINE double edraw_draw_by_any_law(const edraw_tabulated* f, const edraw_table* table,
                                            uint64_t word, double p) {
  return edraw_draw_from_blend(f, table, table->law, word, p).x;
}

/* A draw by the selection of a table. NaN if p is NaN, out of range or at a threshold. */
EDRAW_INLINE double edraw_draw_tabulated(const edraw_tabulated* f, uint64_t word, double p) {
  if (EDRAW_IS_RARE(!(p >= f->lower && p <= f->upper))) return edraw_nan();
  if (f->method == EDRAW_SKIP_SELECTION) {
    const uint64_t mass = edraw_word_to_mass(word);
    return edraw_invert_interval(
        f, f->tables->end == 1 ? f->intervals : edraw_find_interval(f, f->tables, mass), mass);
  }
  const edraw_table* table = edraw_find_table(f, p);
  if (table->law == 0) return edraw_draw_from_blend(f, table, 0, word, p).x;
  if (table->law == EDRAW_UNIT_BASE)
    return edraw_draw_from_blend(f, table, EDRAW_UNIT_BASE, word, p).x;
  return edraw_draw_by_any_law(f, table, word, p);
}

/* The lines or the continuum of one table, as a term of the mixture. */
typedef struct edraw_term {
  const edraw_table* table;
  const edraw_interval* first;
  const edraw_interval* end;
  double weight;
  edraw_base_map map;
  /* Set by edraw_locate: the first interval that is not entirely at or below x, and its ends. The
     ends are equal if x is not in it. The next search starts at `current`. */
  const edraw_interval* current;
  double start_x;
  double end_x;
} edraw_term;

typedef struct edraw_mixture {
  edraw_term terms[8];
  uint32_t count; /* 0 if p is NaN, out of range or at a threshold. */
  double integral;
} edraw_mixture;

EDRAW_KERNEL void edraw_make_mixture(const edraw_tabulated* f, double p, edraw_mixture* mixture) {
  const edraw_base_map identity = {0, 1, 0, 1e305};
  edraw_blend blend;
  mixture->count = 0;
  mixture->integral = 0;
  if (!(p >= f->lower && p <= f->upper)) return;
  const edraw_table* table = edraw_find_table(f, p);
  if (edraw_blend_tables(table, table->law, p, &blend) == 0) return;
  mixture->integral = blend.total;
  for (uint32_t k = 0; table <= blend.last; ++k, ++table) {
    for (int part = 0; part < 2 && blend.masses[k] > 0; ++part) {
      edraw_term* term = mixture->terms + mixture->count;
      term->first = f->intervals + (part == 0 ? table->first : table->continuum);
      term->end = f->intervals + (part == 0 ? table->continuum : table->end);
      if (term->first->preceding == term->end->preceding) continue;
      term->table = table;
      term->current = term->first;
      term->weight = blend.masses[k] / blend.total;
      term->map = part == 1 && edraw_is_mapped(blend.first->law, &blend) != 0
                      ? edraw_make_base_map(table, &blend)
                      : identity;
      ++mixture->count;
    }
  }
}

/* The last interval that starts at or below x, or else the first. It is usually near `current`. */
EDRAW_INLINE const edraw_interval* edraw_search_term(const edraw_term* term, double x) {
  const int max_step_count = 4;
  const edraw_interval* current = term->current;
  for (int step = 0; step < max_step_count; ++step) {
    if (current > term->first &&
        (current == term->end || x < edraw_apply_base_map(&term->map, current->start))) {
      --current;
    } else if (current + 1 < term->end && edraw_apply_base_map(&term->map, current[1].start) <= x) {
      ++current;
    } else {
      return current;
    }
  }
  current = term->first;
  for (size_t count = (size_t)(term->end - current); count > 1; count -= count / 2) {
    const edraw_interval* middle = current + count / 2;
    current = edraw_apply_base_map(&term->map, middle->start) <= x ? middle : current;
  }
  return current;
}

/* Finds x in each term, and narrows `range` to the nearest ends of intervals: the greatest at or
   below x, and the smallest above it. The density of the mixture is linear in between. */
EDRAW_KERNEL void edraw_locate(edraw_mixture* mixture, double x, double* range) {
  for (edraw_term* term = mixture->terms; term < mixture->terms + mixture->count; ++term) {
    const edraw_base_map map = term->map;
    const edraw_interval* current = edraw_search_term(term, x);
    double lower = term->start_x = edraw_apply_base_map(&map, current->start);
    double upper = term->end_x = edraw_apply_base_map(&map, current->end);
    if (x < lower) {
      upper = term->end_x = lower;
      lower = range[0];
    } else if (x >= upper) {
      lower = term->start_x = upper;
      upper = ++current < term->end ? edraw_apply_base_map(&map, current->start) : range[1];
    }
    term->current = current;
    range[0] = lower > range[0] ? lower : range[0];
    range[1] = upper < range[1] ? upper : range[1];
  }
}

typedef struct edraw_cdf_point {
  double mass;  /* Below x, or minus that above it. */
  double slope; /* Its derivative by x, times half of `width`. */
} edraw_cdf_point;

/* x must lie in the range that edraw_locate last gave. */
EDRAW_KERNEL edraw_cdf_point edraw_evaluate_mixture(const edraw_mixture* mixture, int is_upper,
                                                    double x, double width) {
  edraw_cdf_point sum = {0, 0};
  for (const edraw_term* term = mixture->terms; term < mixture->terms + mixture->count; ++term) {
    const edraw_interval* current = term->current;
    const int is_inside = term->start_x < term->end_x ? 1 : 0;
    double mass = (double)(int64_t)(current[is_upper & is_inside].preceding -
                                    (is_upper != 0 ? term->end : term->first)->preceding);
    if (is_inside != 0) {
      /* t is measured from the end that is nearer to the tail. */
      const double span = term->end_x - term->start_x;
      const double t = (x - (is_upper != 0 ? term->end_x : term->start_x)) / span;
      const double a = is_upper != 0 ? current->a + current->c : current->a;
      const double slope = a + edraw_multiply(current->c, t);
      mass += edraw_multiply(a + slope, t);
      sum.slope += edraw_multiply(term->weight * slope, width / span);
    }
    sum.mass += edraw_multiply(term->weight, mass);
  }
  return sum;
}

/* Moves each term to its own quantile, sets `range` around them, and returns their weighted mean.
 */
EDRAW_KERNEL double edraw_bracket_quantile(const edraw_tabulated* f, edraw_mixture* mixture,
                                           double u, double* range) {
  double mean = 0;
  range[0] = 1e305;
  range[1] = -1e305;
  for (edraw_term* term = mixture->terms; term < mixture->terms + mixture->count; ++term) {
    const double total = (double)(int64_t)(term->end->preceding - term->first->preceding);
    const int64_t offset = (int64_t)(u * total);
    const uint64_t mass = u < 0 ? term->end->preceding + (uint64_t)offset
                                : term->first->preceding + (uint64_t)(offset > 0 ? offset : 1);
    const edraw_interval* interval = term->current = edraw_find_interval(f, term->table, mass);
    const double start = edraw_apply_base_map(&term->map, interval->start);
    const double end = edraw_apply_base_map(&term->map, interval->end);
    const double x = edraw_apply_base_map(&term->map, edraw_invert_interval(f, interval, mass));
    mean += edraw_multiply(term->weight * (total / 9223372036854775808.0), x);
    range[0] = start < range[0] ? start : range[0];
    range[1] = end > range[1] ? end : range[1];
  }
  return mean;
}

/* The x in `range` at which the signed mass is `target`, measured from the end nearer the tail. */
EDRAW_INLINE double edraw_invert_range(const double* range, const edraw_cdf_point* ends,
                                       int is_upper, double target) {
  const double width = range[1] - range[0];
  const double a = ends[is_upper].slope;
  const double c = (ends[1].mass - ends[0].mass) - (a + a);
  const double rest = is_upper != 0 ? ends[1].mass - target : target - ends[0].mass;
  const double step = rest > 0 ? edraw_multiply(edraw_solve_ramp(a, c, rest), width) : 0;
  if (!(step < width)) return range[1 - is_upper];
  return is_upper != 0 ? range[1] - step : range[0] + step;
}

/* The smallest x at which the signed probability reaches u, for 0 < |u| <= 1/2. Each iteration
   either finds it where the density is linear, or removes that part from the bracket. */
EDRAW_KERNEL double edraw_invert_mixture(const edraw_tabulated* f, edraw_mixture* mixture,
                                         double u) {
  const int is_upper = u < 0 ? 1 : 0;
  const double target = edraw_multiply(u, 9223372036854775808.0);
  double bracket[2];
  double x = edraw_bracket_quantile(f, mixture, u, bracket);
  for (int iteration = 0; bracket[0] < bracket[1]; ++iteration) {
    double range[2] = {bracket[0], bracket[1]};
    if (iteration > 3 || !(x >= range[0] && x < range[1]))
      x = range[0] + edraw_multiply(range[1] - range[0], 0.5);
    edraw_locate(mixture, x < range[1] ? x : range[0], range);
    const double width = range[1] - range[0];
    const edraw_cdf_point ends[2] = {edraw_evaluate_mixture(mixture, is_upper, range[0], width),
                                     edraw_evaluate_mixture(mixture, is_upper, range[1], width)};
    const double mass = ends[1].mass - ends[0].mass;
    if (target > ends[0].mass && target <= ends[1].mass)
      return edraw_invert_range(range, ends, is_upper, target);
    const int is_above = target > ends[0].mass ? 1 : 0;
    x = bracket[1 - is_above] = range[is_above];
    if (mass > 1) x += edraw_multiply((target - ends[is_above].mass) / mass, width);
  }
  return bracket[0];
}

/* The draw that increases with its word. NaN if p is NaN, out of range or at a threshold. */
EDRAW_NOINLINE_WRITER double edraw_invert_tabulated(const edraw_tabulated* f, uint64_t word,
                                                    double p) {
  edraw_mixture mixture;
  double u[2];
  edraw_make_mixture(f, p, &mixture);
  if (mixture.count == 0) return edraw_nan();
  edraw_get_probabilities(word, u);
  return edraw_invert_mixture(f, &mixture, u[0] <= 0.5 ? u[0] : u[1]);
}

/* The draw of the family for a word, by either method. */
EDRAW_INLINE double edraw_tabulated_decode(const edraw_tabulated* f, uint64_t word, double p) {
  return f->method != EDRAW_INVERT_MIXTURE ? edraw_draw_tabulated(f, word, p)
                                           : edraw_invert_tabulated(f, word, p);
}

/* The x with probability u below it, or above it if `is_upper`. NaN if u or p is out of range. */
EDRAW_INLINE double edraw_tabulated_quantile(const edraw_tabulated* f, int is_upper, double u,
                                             const double* p) {
  if (!(u >= 0 && u <= 1)) return edraw_nan();
  return edraw_invert_tabulated(f, is_upper != 0 ? ~edraw_to_word(u) : edraw_to_word(u), p[0]);
}

/* NOLINTEND(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#endif
