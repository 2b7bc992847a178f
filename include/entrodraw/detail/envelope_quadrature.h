#ifndef EDRAW_ENVELOPE_QUADRATURE_H
#define EDRAW_ENVELOPE_QUADRATURE_H

/* The quantile of a family that has no table, in the common subset of C99, C++ and CUDA.

   The weights are integrated over the bins of the parameters' cell, by bisection into panels. An
   error estimate sees only the nodes, so a panel must also resolve every operation of the formula:
   no operand may come near a jump, a kink or a pole, or cross many scales of an exponential. That
   finds a narrow peak or a limit of x between the nodes, since the operands are smooth there. The
   bisection stops where the envelope shows that a panel's mass is negligible. */

/* NOLINTBEGIN(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#include <entrodraw/detail/envelope_kernel.h>

enum {
  EDRAW_MAX_COMPONENTS = 16,
  EDRAW_MAX_PANEL_DEPTH = 64,
  EDRAW_MAX_PANELS = 1 << 20,
  EDRAW_MAX_SOLVER_STEPS = 512
};

/* A family at fixed parameters. y is x for the lower tail, and -x for the upper. */
typedef struct edraw_member {
  edraw_code code;
  const edraw_component* components;
  const edraw_bin* bins;
  uint32_t bin_count;
  uint32_t panel_count; /* Evaluated so far. */
  double tolerance;
  double origins[EDRAW_MAX_COMPONENTS]; /* y = origin + scale * t */
  double scales[EDRAW_MAX_COMPONENTS];
  double registers[3][EDRAW_REGISTER_COUNT]; /* For three points that span a panel. */
} edraw_member;

/* Whether `step` is smooth on a panel, given three samples of an operand: the divisor of a
   division, and otherwise the first. Between them the operand may overshoot by half their range. */
EDRAW_INLINE int edraw_is_resolved(const edraw_member* member, const edraw_instruction* step) {
  const uint32_t operand = step->opcode == EDRAW_OP_DIVIDE ? step->b : step->a;
  const double max_range = 4;    /* Of the argument of a function whose scale is 1. */
  const double saturation = 100; /* Beyond it such a function has no further features. */
  double lower = HUGE_VAL;
  double upper = -HUGE_VAL;
  for (uint32_t k = 0; k < 3; ++k) {
    const double value = edraw_get_operand(&member->code, member->registers[k], operand);
    lower = value < lower ? value : lower;
    upper = value > upper ? value : upper;
  }
  if (!(upper > lower)) return 1;
  const double range = upper - lower;
  lower -= range / 2;
  upper += range / 2;
  /* clang-format off */
  switch (step->opcode) {
    case EDRAW_OP_FLOOR: return floor(lower) == floor(upper);
    case EDRAW_OP_LOG1P: return lower > -1;
    case EDRAW_OP_ASIN: case EDRAW_OP_ACOS: case EDRAW_OP_ACOSH: case EDRAW_OP_ATANH:
      return lower > 1 || upper < -1 || (lower > -1 && upper < 1);
    case EDRAW_OP_SIN: case EDRAW_OP_COS: case EDRAW_OP_TAN: return range < max_range;
    case EDRAW_OP_EXP: case EDRAW_OP_EXPM1: case EDRAW_OP_ATAN: case EDRAW_OP_SINH:
    case EDRAW_OP_COSH: case EDRAW_OP_TANH: case EDRAW_OP_ASINH: case EDRAW_OP_ERF:
    case EDRAW_OP_ERFC:
      return range < max_range || lower > saturation || upper < -saturation;
    default: return lower > 0 || upper < 0;
  }
  /* clang-format on */
}

/* Sets values[k] to the result of `program` at point k. Returns whether it is resolved. */
EDRAW_NOINLINE_WRITER int edraw_run_at_points(edraw_member* member, const edraw_program* program,
                                              double* values) {
  const uint32_t smooth_opcodes = 1U << EDRAW_OP_SELECT | 1U << EDRAW_OP_ADD |
                                  1U << EDRAW_OP_SUBTRACT | 1U << EDRAW_OP_MULTIPLY |
                                  1U << EDRAW_OP_NEGATE | 1U << EDRAW_OP_SQUARE;
  int is_resolved = 1;
  for (uint32_t i = program->first; i < program->end; ++i) {
    const edraw_instruction* step = member->code.instructions + i;
    if (is_resolved && !((uint64_t)smooth_opcodes >> step->opcode & 1U)) {
      is_resolved = edraw_is_resolved(member, step);
    }
    for (uint32_t k = 0; k < 3; ++k) {
      member->registers[k][step->result] = edraw_execute(&member->code, step, member->registers[k]);
    }
  }
  for (uint32_t k = 0; k < 3; ++k) {
    values[k] = edraw_get_operand(&member->code, member->registers[k], program->result);
  }
  return is_resolved;
}

/* The mass of t in [start, end], by the 9-point Kronrod extension of Lobatto's rule. `error` is
   the difference of the two rules, or infinite if the panel is not resolved. */
EDRAW_KERNEL double edraw_integrate_panel(edraw_member* member, const edraw_bin* bin, double start,
                                          double end, double* error) {
  /* clang-format off */
  const double nodes[9] = {
      0,                   0.5,                1,
      0.05479723624366561, 0.3295088670445035, 0.8273268353539885,
      0.17267316464601143, 0.6704911329554964, 0.9452027637563344};
  const double kronrod[9] = {
      0.015321869488536154, 0.17188104360518153, 0.015321869488536154,
      0.08963134977660368,  0.16711686990820884, 0.14198938902406055,
      0.14198938902406055,  0.16711686990820884, 0.08963134977660368};
  const double lobatto[9] = {0.05, 16.0 / 45, 0.05, 0, 0, 49.0 / 180, 49.0 / 180, 0, 0};
  /* clang-format on */
  const edraw_component* component = member->components + bin->component;
  double mass = 0;
  double coarse_mass = 0;
  int is_resolved = 1;
  ++member->panel_count;
  for (uint32_t i = 0; i < 9; i += 3) {
    double jacobians[3] = {1, 1, 1};
    double conditions[3] = {1, 1, 1};
    double weights[3];
    for (uint32_t k = 0; k < 3; ++k) {
      member->registers[k][0] = edraw_map_bin(start, end, nodes[i + k], jacobians + k);
    }
    if (bin->is_conditional) {
      is_resolved &= edraw_run_at_points(member, &component->condition, conditions);
      if (!(conditions[0] > 0 || conditions[1] > 0 || conditions[2] > 0)) continue;
    }
    is_resolved &= edraw_run_at_points(member, &component->weight, weights);
    for (uint32_t k = 0; k < 3; ++k) {
      /* The envelope is finite, so a weight that is not is at a removable singularity. */
      if (!(conditions[k] > 0 && weights[k] > 0 && weights[k] < HUGE_VAL)) continue;
      mass += kronrod[i + k] * (weights[k] * jacobians[k]);
      coarse_mass += lobatto[i + k] * (weights[k] * jacobians[k]);
    }
  }
  *error = is_resolved ? fabs(mass - coarse_mass) : HUGE_VAL;
  return mass;
}

/* A bound on the mass of t in [start, end]. */
EDRAW_KERNEL double edraw_bound_mass(const edraw_bin* bin, double start, double end) {
  return (double)EDRAW_MAX_DENSITY * bin->mass *
         (edraw_is_logarithmic(bin->start, bin->end)
              ? log1p((end - start) / start) / log(bin->end / bin->start)
              : (end - start) / (bin->end - bin->start));
}

/* The mass of y in [lower, upper], or NaN if it takes too many panels. Its error is far below
   `tolerance` times the greater of the result and `min_mass`. */
EDRAW_NOINLINE_WRITER double edraw_integrate(edraw_member* member, double lower, double upper,
                                             double tolerance, double min_mass) {
  const double panel_fraction = 1e-3; /* Of the error, for each panel. */
  double sum = 0;
  for (const edraw_bin* bin = member->bins; bin != member->bins + member->bin_count; ++bin) {
    const double scale = member->scales[bin->component];
    const double first = ((scale > 0 ? lower : upper) - member->origins[bin->component]) / scale;
    const double last = ((scale > 0 ? upper : lower) - member->origins[bin->component]) / scale;
    if (bin->mass == 0 || !(first < bin->end && last > bin->start)) continue;
    double start = first > bin->start ? first : bin->start;
    double ends[EDRAW_MAX_PANEL_DEPTH]; /* A stack of the panels that remain. */
    ends[0] = last < bin->end ? last : bin->end;
    for (uint32_t depth = 1; depth > 0;) {
      if (member->panel_count >= EDRAW_MAX_PANELS) return edraw_nan();
      const double end = ends[depth - 1];
      double error = 0;
      double jacobian = 1;
      const double mass = edraw_integrate_panel(member, bin, start, end, &error);
      const double limit = panel_fraction * tolerance * fmax(min_mass, sum + mass);
      const double middle = edraw_map_bin(start, end, 0.5, &jacobian);
      if (error > limit && edraw_bound_mass(bin, start, end) > limit && middle > start &&
          middle < end && depth < EDRAW_MAX_PANEL_DEPTH) {
        ends[depth++] = middle;
        continue;
      }
      sum += mass;
      start = end;
      --depth;
    }
  }
  return sum;
}

/* y at the start (even k) or the end (odd k) of bin k / 2. */
EDRAW_INLINE double edraw_get_edge(const edraw_member* member, uint32_t k) {
  const edraw_bin* bin = member->bins + k / 2;
  return member->origins[bin->component] +
         member->scales[bin->component] * (k % 2 ? bin->end : bin->start);
}

/* The edge of middle index among those strictly between `lower` and `upper`, or else NaN. */
EDRAW_KERNEL double edraw_find_middle_edge(const edraw_member* member, double lower, double upper) {
  uint32_t count = 0;
  for (uint32_t k = 0; k < 2 * member->bin_count; ++k) {
    const double y = edraw_get_edge(member, k);
    if (y > lower && y < upper) ++count;
  }
  for (uint32_t k = 0, index = 0; count > 0 && k < 2 * member->bin_count; ++k) {
    const double y = edraw_get_edge(member, k);
    if (y > lower && y < upper && index++ == count / 2) return y;
  }
  return edraw_nan();
}

/* Halves the number of doubles in a bracket, which may span hundreds of decades. */
EDRAW_INLINE double edraw_get_median_double(double lower, double upper) {
  if (lower < 0 && upper > 0) return 0;
  const double y = edraw_from_bits((edraw_to_bits(fabs(lower)) + edraw_to_bits(fabs(upper))) / 2);
  return lower < 0 ? -y : y;
}

/* The total mass, or NaN if it is too small a part of the envelope's to reach the tolerance. */
EDRAW_KERNEL double edraw_integrate_total(edraw_member* member) {
  const double envelope_mass = member->bin_count << EDRAW_THRESHOLD_BITS;
  const double omitted_mass = 1e-18 * envelope_mass; /* Bounds what lies outside the bins. */
  double min_total = envelope_mass / 16;
  while (member->tolerance * min_total > omitted_mass) {
    const double total = edraw_integrate(member, -HUGE_VAL, HUGE_VAL, member->tolerance, min_total);
    if (!(total < min_total)) return total;
    min_total = fmax(total / 2, member->tolerance * min_total);
  }
  return edraw_nan();
}

/* The y below which the probability is u. Bin edges narrow the bracket, and then false position
   alternates with bisection. Each step integrates only from the bracket's lower end. */
EDRAW_NOINLINE_WRITER double edraw_solve_quantile(edraw_member* member, double u) {
  const double tail_tolerance = 1e-4;
  const double residual_fraction = 1e-2; /* Of the error. */
  const double total = edraw_integrate_total(member);
  const double target = u * total;
  const double tolerance =
      fmin(member->tolerance / u, tail_tolerance); /* Relative to the target. */
  double lower = HUGE_VAL;
  double upper = -HUGE_VAL;
  double lower_residual = -target;
  double upper_residual = total - target;
  for (uint32_t k = 0; k < 2 * member->bin_count; ++k) {
    lower = fmin(lower, edraw_get_edge(member, k));
    upper = fmax(upper, edraw_get_edge(member, k));
  }
  if (!(upper - lower < HUGE_VAL)) return edraw_nan();
  for (uint32_t step = 0; step < EDRAW_MAX_SOLVER_STEPS && lower_residual < 0; ++step) {
    double y = edraw_find_middle_edge(member, lower, upper);
    if (!(y > lower) && step % 2 == 0) {
      y = lower + (upper - lower) * (lower_residual / (lower_residual - upper_residual));
    }
    if (!(y > lower && y < upper)) y = edraw_get_median_double(lower, upper);
    if (!(y > lower && y < upper)) return upper;
    const double residual = lower_residual + edraw_integrate(member, lower, y, tolerance, target);
    if (fabs(residual) <= residual_fraction * tolerance * target) return y;
    if (residual > 0) {
      upper = y;
      upper_residual = residual;
    } else {
      lower = y;
      lower_residual = residual;
    }
  }
  return edraw_nan();
}

/* The x with probability u below it, or above it if `is_upper`, given n parameters p. NaN if u or p
   is out of range, if the cell has no bins, or if the integral does not reach `tolerance`. */
EDRAW_INLINE double edraw_integrate_quantile(const edraw_envelope* e, uint32_t n, double tolerance,
                                             int is_upper, double u, const double* p) {
  const double min_probability = 1.1102230246251565e-16; /* 2^-53, as in a table. */
  const uint32_t link = edraw_find_cell(e, edraw_get_cell_link(e, n, p), p);
  if (!(u >= 0 && u <= 1) || !edraw_has_bins(link)) return edraw_nan();
  const double sign = (is_upper != 0) == (u <= 0.5) ? -1 : 1;
  const double* cell = edraw_get_cell(e, n, link);
  edraw_member member; /* NOLINT(*-member-init) */
  member.code = e->code;
  member.components = e->components;
  member.bins = e->bins + edraw_get_first_bin(link);
  member.bin_count = edraw_count_bins(link);
  member.panel_count = 0;
  member.tolerance = tolerance;
  for (uint32_t k = 0; k < 3; ++k) {
    double* registers = member.registers[k];
    registers[0] = 0;
    registers[EDRAW_LOG_SCALE] = edraw_get_log_scale(cell, n, p);
    for (size_t j = 0; j < n; ++j) registers[EDRAW_FIRST_PARAMETER + j] = p[j];
  }
  for (uint32_t i = 0; i < member.bin_count; ++i) {
    const uint32_t c = member.bins[i].component;
    if (c >= EDRAW_MAX_COMPONENTS) return edraw_nan();
    if (i > 0 && c == member.bins[i - 1].component) continue;
    member.origins[c] =
        sign * edraw_run(&member.code, &member.components[c].origin, member.registers[0]);
    member.scales[c] =
        sign * edraw_run(&member.code, &member.components[c].scale, member.registers[0]);
  }
  return sign * edraw_solve_quantile(&member, fmax(fmin(u, 1 - u), min_probability));
}

/* NOLINTEND(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#endif
