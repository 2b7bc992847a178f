#ifndef EDRAW_ENVELOPE_KERNEL_H
#define EDRAW_ENVELOPE_KERNEL_H

/* Draws from a family by rejection, in the common subset of C99, C++ and CUDA.

   The parameters select a cell, and the word selects one of the cell's bins by the alias method.
   A trial is a position with the density of the bin's envelope, and a uniform height. The weight
   over that density lies in a thin band that is linear in the parameters, and only a height in that
   band evaluates f. Further trials use hashes of the word.

   The leading bits of a word are the index of a bin. Those of three multiples of it choose between
   that bin and its alias, and give the position and the height. The multipliers make these four
   numbers a good lattice even if only the first 16, 24, 32 or 53 bits of the word are random. */

/* NOLINTBEGIN(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#include <entrodraw/detail/family_program.h>

/* A link to a cell is EDRAW_LINK_UNIT times the index of its first bin, plus the right shift that
   turns a word into an index in the cell. Any other link is an index in that unit plus one of
   these. */
enum {
  EDRAW_NODE,         /* The index is that of an edraw_cell_split. */
  EDRAW_UNBOUNDED,    /* A cell without an envelope. */
  EDRAW_OUT_OF_RANGE, /* A parameter is NaN, out of range, or not an integer. */
  EDRAW_VANISHING     /* f is 0 throughout the cell. */
};
enum { EDRAW_LINK_UNIT = 64, EDRAW_MIN_BIN_BITS = 4 };
enum { EDRAW_MAX_BIN_BITS = 10, EDRAW_THRESHOLD_BITS = 14, EDRAW_MAX_TRIALS = 1024 };

/* Selects children[1] if parameter `axis` is at least `pivot`. */
typedef struct edraw_cell_split {
  double pivot;
  uint32_t axis;
  uint32_t children[2];
} edraw_cell_split;

/* From the top, an entry of `aliases` holds the alias threshold (14 bits), the square root of the
   band's thickness (7, never all set), EDRAW_SLOW, and the exclusive or of the bin's index with its
   alias (10). */
enum { EDRAW_SLOW = 1 << 10, EDRAW_THICKNESS_UNIT = 68000, EDRAW_HEIGHT = 1 << 30 };

/* A slot is what most draws read of a bin, and its size decides their cache misses. Its words hold
   the upper half of the double `start`, the float `offset`, and then the upper halves of floats:
   `width`, `skew` and a slope for each parameter. If there is another word, it completes `start`.

   For u in [0, 1), x = start + width u / (1 + skew (1 - u)). The band starts at the height offset +
   (slopes times parameters), and the envelope is at EDRAW_HEIGHT. A bin that is EDRAW_SLOW has no
   such x or is conditional, so its offset is lowered by twice that. */
enum { EDRAW_SLOT_START, EDRAW_SLOT_OFFSET, EDRAW_SLOT_HALVES };
enum { EDRAW_HALF_WIDTH, EDRAW_HALF_SKEW, EDRAW_HALF_SLOPES };

/* An interval of t. A bin of several variables is one such struct for each. For a uniform u, a
   trial is at the fraction u / (1 + skew (1 - u)) of it, whose density is below
   EDRAW_MAX_DENSITY. */
enum { EDRAW_MAX_DENSITY = 5 };
typedef struct edraw_bin {
  double start;
  double end;
  uint32_t mass; /* Of the envelope. Its mean over a cell is 2^EDRAW_THRESHOLD_BITS. */
  float skew;
  uint32_t preceding; /* The mass of the cell's earlier bins. */
  uint16_t component;
  uint16_t is_conditional; /* Whether the component's condition may be false in it. */
} edraw_bin;

/* A part of f, in the coordinate t with x = origin + scale * t. The weights of the components whose
   conditions are positive sum to f over exp(log scale). All are false outside the limits of x. */
typedef struct edraw_component {
  edraw_program origin;
  edraw_program scale;
  edraw_program condition;
  edraw_program weight;
} edraw_component;

/* The leading bits of |p| select an entry of the axis guide: an offset in the cell guide. */
typedef struct edraw_cell_axis {
  double lower;
  double upper;
  uint64_t first; /* The leading bits of the first entry. */
  uint32_t shift;
  uint32_t offset;      /* Of the first entry. */
  uint32_t sign_offset; /* Added if the sign bit of p is set. */
  uint32_t is_integer;
} edraw_cell_axis;

typedef struct edraw_envelope {
  const uint32_t* aliases;
  const uint32_t* slots;
  const edraw_bin* bins;
  const uint16_t* axis_guide;
  const uint32_t* cell_guide; /* The deepest link that covers each entry. */
  const edraw_cell_split* splits;
  /* A record for every 16 bins, which is set for the first of a cell. It holds the log scale at the
     centre, and for each parameter the centre and d log scale / dp. */
  const double* cells;
  const edraw_component* components;
  edraw_code code;
  edraw_cell_axis axes[EDRAW_MAX_PARAMETERS];
  uint32_t parameter_count;
  uint32_t variable_count;
  uint32_t slot_size; /* In words. It is even. */
  /* Whether the slots give t rather than x: the one component's origin or scale varies. */
  uint32_t has_moving_map;
} edraw_envelope;

EDRAW_INLINE uint32_t edraw_get_axis_entry(const edraw_cell_axis* axis, double p) {
  const uint64_t magnitude = edraw_to_bits(p) << 1 >> axis->shift;
  return (uint32_t)((magnitude > axis->first ? magnitude : axis->first) - axis->first) +
         axis->offset + ((uint32_t)(0 - (edraw_to_bits(p) >> 63)) & axis->sign_offset);
}

/* The entry of the cell guide for n parameters p. */
EDRAW_INLINE uint32_t edraw_get_cell_link(const edraw_envelope* e, uint32_t n, const double* p) {
  uint32_t index = 0;
  EDRAW_UNROLL
  for (uint32_t j = 0; j < n; ++j) {
    const edraw_cell_axis* axis = e->axes + j;
    if (!(p[j] >= axis->lower && p[j] <= axis->upper)) return EDRAW_OUT_OF_RANGE;
    if (axis->is_integer && p[j] != (double)(int32_t)p[j]) return EDRAW_OUT_OF_RANGE;
    index += e->axis_guide[edraw_get_axis_entry(axis, p[j])];
  }
  return e->cell_guide[index];
}

EDRAW_INLINE uint32_t edraw_find_cell(const edraw_envelope* e, uint32_t link, const double* p) {
  while (link % EDRAW_LINK_UNIT == EDRAW_NODE) {
    const edraw_cell_split* split = e->splits + link / EDRAW_LINK_UNIT;
    link = split->children[p[split->axis] >= split->pivot];
  }
  return link;
}

/* Every shift in a link to a cell is at least 32. */
EDRAW_INLINE int edraw_has_bins(uint32_t link) { return (link & 32U) != 0; }

EDRAW_INLINE size_t edraw_get_first_bin(uint32_t link) { return link / EDRAW_LINK_UNIT; }

/* The index in its cell of the bin that a word selects, unless it selects that bin's alias. */
EDRAW_INLINE size_t edraw_get_bin_index(uint32_t link, uint64_t word) {
  return (size_t)(word >> link % EDRAW_LINK_UNIT);
}

EDRAW_INLINE uint32_t edraw_count_bins(uint32_t link) {
  return (uint32_t)edraw_get_bin_index(link, ~(uint64_t)0) + 1;
}

EDRAW_INLINE size_t edraw_select_bin(const edraw_envelope* e, uint32_t link, uint64_t word) {
  const size_t index = edraw_get_bin_index(link, word);
  const uint64_t fields = e->aliases[edraw_get_first_bin(link) + index];
  const uint64_t choice = word * 0x96B1E096CC269ED9U >> 32 | 0x3FFFFU;
  /* The borrow is a mask of ten bits. A conditional might become an unpredictable branch. */
  return edraw_get_first_bin(link) + (index ^ (size_t)(fields & (fields - choice) >> 54));
}

EDRAW_INLINE double edraw_to_unit(uint64_t word) {
  return (double)(int64_t)(word >> 11) * 1.1102230246251565e-16;
}

/* The SplitMix64 output for a state. */
EDRAW_INLINE uint64_t edraw_hash(uint64_t word) {
  word += 0x9E3779B97F4A7C15U;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9U;
  word = (word ^ word >> 27) * 0x94D049BB133111EBU;
  return word ^ word >> 31;
}

/* The word of a later trial, given that of the first. */
EDRAW_INLINE uint64_t edraw_get_retry_word(uint64_t first_word, uint64_t trial) {
  return edraw_hash(first_word + trial * 0xD1B54A32D192ED03U);
}

/* The bits of the first variable's position in a bin. */
EDRAW_INLINE uint64_t edraw_get_position(uint64_t word) { return word * 0xA29B7CCB39B81333U; }

EDRAW_INLINE uint64_t edraw_get_height_bits(uint64_t word) { return word * 0xE4249E96377E57A7U; }

/* The integer part of a trial's height. */
EDRAW_INLINE double edraw_get_height(uint64_t word) {
  return (double)(int64_t)(edraw_get_height_bits(word) >> 34);
}

EDRAW_INLINE const double* edraw_get_cell(const edraw_envelope* e, uint32_t n, uint32_t link) {
  return e->cells + edraw_get_first_bin(link) / 16 * (2 * n + 1);
}

EDRAW_INLINE double edraw_get_log_scale(const double* cell, uint32_t n, const double* p) {
  double sum = cell[0];
  for (size_t j = 0; j < n; ++j) sum += edraw_multiply(p[j] - cell[2 * j + 1], cell[2 * j + 2]);
  return sum;
}

/* The index in a slot of the lower half of `start`, for n parameters. */
EDRAW_INLINE uint32_t edraw_get_extension_index(uint32_t n) {
  return EDRAW_SLOT_HALVES + (EDRAW_HALF_SLOPES + n + 1) / 2;
}

EDRAW_INLINE const uint32_t* edraw_get_slot(const edraw_envelope* e, size_t bin) {
  return e->slots + bin * e->slot_size;
}

EDRAW_INLINE double edraw_from_float_bits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return (double)value;
}

EDRAW_INLINE double edraw_get_half(const uint32_t* slot, uint32_t index) {
  const uint32_t word = slot[EDRAW_SLOT_HALVES + index / 2];
  return edraw_from_float_bits(index % 2 ? word & 0xFFFF0000U : word << 16);
}

/* A trial below this height is accepted as edraw_decode_slot. */
EDRAW_INLINE double edraw_get_squeeze(const uint32_t* slot, uint32_t n, const double* p) {
  double height = edraw_from_float_bits(slot[EDRAW_SLOT_OFFSET]);
  EDRAW_UNROLL
  for (uint32_t j = 0; j < n; ++j) {
    height += edraw_multiply(edraw_get_half(slot, EDRAW_HALF_SLOPES + j), p[j]);
  }
  return height;
}

/* The height at which a band starts, for a squeeze and the bin's entry of `aliases`. */
EDRAW_INLINE double edraw_get_band_start(double squeeze, uint32_t fields) {
  return squeeze + (double)(int64_t)((uint64_t)(fields & EDRAW_SLOW) << 21);
}

EDRAW_INLINE double edraw_get_band_end(double squeeze, uint32_t fields) {
  const uint32_t root = fields >> 11 & 0x7FU;
  return edraw_get_band_start(squeeze, fields) + (int32_t)(root * root * EDRAW_THICKNESS_UNIT);
}

EDRAW_INLINE double edraw_get_slot_start(const uint32_t* slot, uint32_t n, uint32_t slot_size) {
  uint64_t start = (uint64_t)slot[EDRAW_SLOT_START] << 32;
  if (slot_size > edraw_get_extension_index(n)) start |= slot[edraw_get_extension_index(n)];
  return edraw_from_bits(start);
}

/* u times EDRAW_POSITION_UNIT, 2^48. More bits could round x to the end of the bin. */
#define EDRAW_POSITION_UNIT 281474976710656.0
EDRAW_INLINE double edraw_get_slot_position(uint64_t word) {
  return (double)(int64_t)(edraw_get_position(word) >> 16);
}

EDRAW_INLINE double edraw_decode_slot(const edraw_envelope* e, uint32_t n, const uint32_t* slot,
                                      uint64_t word) {
  const double u = edraw_get_slot_position(word);
  const double divisor = EDRAW_POSITION_UNIT + edraw_multiply(edraw_get_half(slot, EDRAW_HALF_SKEW),
                                                              EDRAW_POSITION_UNIT - u);
  return edraw_get_slot_start(slot, n, e->slot_size) +
         edraw_get_half(slot, EDRAW_HALF_WIDTH) * u / divisor;
}

/* Whether ln|t| is uniform in an interval, rather than t. */
EDRAW_INLINE int edraw_is_logarithmic(double start, double end) {
  return (start > 0 && end > 4 * start) || (end < 0 && start < 4 * end);
}

/* t at the fraction u of a bin. Multiplies `jacobian` by dt/du. */
EDRAW_INLINE double edraw_map_bin(double start, double end, double u, double* jacobian) {
  if (!edraw_is_logarithmic(start, end)) {
    *jacobian *= end - start;
    return start + edraw_multiply(end - start, u);
  }
  const double log_ratio = edraw_log(end / start);
  const double t = start * edraw_exp(log_ratio * u);
  *jacobian *= t * log_ratio;
  return t < start ? start : (t > end ? end : t);
}

/* t for a trial's uniform u. Multiplies `jacobian` by dt/du. */
EDRAW_INLINE double edraw_map_trial(const edraw_bin* bin, double u, double* jacobian) {
  const double skew = (double)bin->skew;
  const double reciprocal = 1 / (1 + edraw_multiply(skew, 1 - u));
  const double fraction = u * reciprocal;
  *jacobian *= (1 + skew) * reciprocal * reciprocal;
  return edraw_map_bin(bin->start, bin->end, fraction < 1 ? fraction : 1, jacobian);
}

/* x for the coordinate t of a component, with the parameters in `registers`. */
EDRAW_INLINE double edraw_map_coordinate(const edraw_code* code, const edraw_component* component,
                                         double t, double* registers) {
  const double offset = edraw_multiply(edraw_run(code, &component->scale, registers), t);
  return edraw_run(code, &component->origin, registers) + offset;
}

EDRAW_INLINE void edraw_set_parameters(double* registers, uint32_t n, const double* p) {
  /* A wider load could not be forwarded from a caller's stores, and would wait for them. */
  const volatile double* scalars = p;
  for (uint32_t j = 0; j < n; ++j) registers[EDRAW_FIRST_PARAMETER + j] = scalars[j];
}

/* x for a result of edraw_decode_slot. */
EDRAW_INLINE double edraw_map_slot_value(const edraw_envelope* e, uint32_t n, double value,
                                         const double* p, double* registers) {
  if (!e->has_moving_map) return value;
  edraw_set_parameters(registers, n, p);
  return edraw_map_coordinate(&e->code, e->components, value, registers);
}

/* The weight above which a trial at `height` is accepted. */
EDRAW_INLINE double edraw_get_min_weight(const edraw_bin* bin, double height, double jacobian) {
  return height * bin->mass / (jacobian * (double)EDRAW_HEIGHT);
}

/* Completes a trial that is not above the band, with its coordinates and parameters in `registers`.
   `min_weight` is negative if it is below the band. Returns 1 if it is accepted as x. */
EDRAW_INLINE int edraw_finish_trial(const edraw_envelope* e, const edraw_bin* bin,
                                    const double* cell, double min_weight, double* registers,
                                    double* x) {
  const edraw_component* component = e->components + bin->component;
  if (bin->is_conditional && !(edraw_run(&e->code, &component->condition, registers) > 0)) return 0;
  if (min_weight >= 0) {
    registers[EDRAW_LOG_SCALE] =
        edraw_get_log_scale(cell, e->parameter_count, registers + EDRAW_FIRST_PARAMETER);
    if (!(edraw_run(&e->code, &component->weight, registers) > min_weight)) return 0;
  }
  *x = edraw_map_coordinate(&e->code, component, registers[0], registers);
  return 1;
}

/* What decides whether a trial is below its band. */
typedef struct edraw_trial {
  uint64_t word;
  size_t bin;
  double squeeze;
} edraw_trial;

/* `link` must be that of a cell with bins. */
EDRAW_INLINE edraw_trial edraw_start_trial(const edraw_envelope* e, uint32_t n, uint32_t link,
                                           uint64_t word, const double* p) {
  const size_t bin = edraw_select_bin(e, link, word);
  const edraw_trial trial = {word, bin, edraw_get_squeeze(edraw_get_slot(e, bin), n, p)};
  return trial;
}

/* Most trials are, and give the value of edraw_decode_slot. */
EDRAW_INLINE int edraw_is_below_squeeze(edraw_trial trial) {
  return edraw_get_height(trial.word) < trial.squeeze;
}

EDRAW_INLINE int edraw_is_above_band(const edraw_envelope* e, edraw_trial trial) {
  return edraw_get_height(trial.word) >= edraw_get_band_end(trial.squeeze, e->aliases[trial.bin]);
}

/* Returns 1 if any other trial in `bin` is accepted as x. Both have d variables. */
EDRAW_INLINE int edraw_test_trial(const edraw_envelope* e, uint32_t d, uint32_t n, uint32_t link,
                                  edraw_trial trial, const edraw_bin* bin, const double* p,
                                  double* registers, double* x) {
  const double height = edraw_get_height(trial.word);
  const double band_start = edraw_get_band_start(trial.squeeze, e->aliases[trial.bin]);
  double jacobian = 1;
  uint64_t position = edraw_get_position(trial.word);
  for (uint32_t k = 0; k < d; ++k, position = edraw_hash(position)) {
    registers[k] = edraw_map_trial(bin + k, edraw_to_unit(position), &jacobian);
  }
  edraw_set_parameters(registers, n, p);
  const double min_weight =
      height < band_start ? -1
                          : edraw_get_min_weight(bin, height + edraw_to_unit(position), jacobian);
  if (!edraw_finish_trial(e, bin, edraw_get_cell(e, n, link), min_weight, registers, x)) return 0;
  for (uint32_t k = 1; k < d; ++k) x[k] = registers[k];
  return 1;
}

/* Draws d variables x given n parameters, and returns 1. Returns 0 if the cell has no bins, or if
   `trial_count` trials are rejected. `link` is the entry of the cell guide for p. */
EDRAW_INLINE int edraw_draw_by_rejection(const edraw_envelope* e, uint32_t d, uint32_t n,
                                         uint32_t link, uint64_t word, const double* p,
                                         uint32_t trial_count, double* x) {
  link = edraw_find_cell(e, link, p);
  if (!edraw_has_bins(link)) return 0;
  double registers[EDRAW_REGISTER_COUNT];
  edraw_trial trial = edraw_start_trial(e, n, link, word, p);
  for (uint64_t number = 1; !edraw_is_below_squeeze(trial); ++number) {
    if (!edraw_is_above_band(e, trial) &&
        edraw_test_trial(e, d, n, link, trial, e->bins + trial.bin * d, p, registers, x))
      return 1;
    if (number >= trial_count) return 0;
    trial = edraw_start_trial(e, n, link, edraw_get_retry_word(word, number), p);
  }
  const double value = edraw_decode_slot(e, n, edraw_get_slot(e, trial.bin), trial.word);
  x[0] = edraw_map_slot_value(e, n, value, p, registers);
  return 1;
}

/* After EDRAW_MAX_TRIALS rejections, the draw is the quantile of this probability in (0, 1). */
EDRAW_INLINE double edraw_get_fallback_probability(uint64_t word) {
  return edraw_to_unit(edraw_hash(~word) | 2048);
}

/* NOLINTEND(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#endif
