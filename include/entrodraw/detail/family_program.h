#ifndef EDRAW_FAMILY_PROGRAM_H
#define EDRAW_FAMILY_PROGRAM_H

/* The interpreter of a family's formulas, in the common subset of C99, C++ and CUDA. */

/* NOLINTBEGIN(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#include <math.h>

#include <entrodraw/detail/family_math.h>

enum { EDRAW_MAX_VARIABLES = 3, EDRAW_MAX_PARAMETERS = 8 };

/* The registers start with the inputs: the coordinates t, the logarithm of the scale that divides a
   weight, and the parameters. An operand of EDRAW_REGISTER_COUNT or more indexes the constants. */
enum {
  EDRAW_LOG_SCALE = EDRAW_MAX_VARIABLES,
  EDRAW_FIRST_PARAMETER,
  EDRAW_INPUT_COUNT = EDRAW_FIRST_PARAMETER + EDRAW_MAX_PARAMETERS,
  EDRAW_REGISTER_COUNT = 96
};

/* Model files store these values. Those from EDRAW_OP_END on are the special functions. */
/* clang-format off */
enum {
  EDRAW_OP_CALL = 1, EDRAW_OP_SELECT, EDRAW_OP_ADD, EDRAW_OP_SUBTRACT, EDRAW_OP_MULTIPLY,
  EDRAW_OP_DIVIDE, EDRAW_OP_POWER, EDRAW_OP_ATAN2, EDRAW_OP_BESSEL_I, EDRAW_OP_BESSEL_J,
  EDRAW_OP_BESSEL_K, EDRAW_OP_NEGATE, EDRAW_OP_SQUARE, EDRAW_OP_ABS, EDRAW_OP_IS_POSITIVE,
  EDRAW_OP_IS_NOT_NEGATIVE, EDRAW_OP_IS_NOT_ZERO, EDRAW_OP_FLOOR, EDRAW_OP_SQRT, EDRAW_OP_EXP,
  EDRAW_OP_EXPM1, EDRAW_OP_LOG, EDRAW_OP_LOG1P, EDRAW_OP_LOG2, EDRAW_OP_LOG10, EDRAW_OP_SIN,
  EDRAW_OP_COS, EDRAW_OP_TAN, EDRAW_OP_ASIN, EDRAW_OP_ACOS, EDRAW_OP_ATAN, EDRAW_OP_SINH,
  EDRAW_OP_COSH, EDRAW_OP_TANH, EDRAW_OP_ASINH, EDRAW_OP_ACOSH, EDRAW_OP_ATANH, EDRAW_OP_ERF,
  EDRAW_OP_ERFC, EDRAW_OP_GAMMA, EDRAW_OP_LGAMMA, EDRAW_OP_END
};
/* clang-format on */

/* registers[result] = opcode(a, b), or a != 0 ? b : c. */
typedef struct edraw_instruction {
  uint8_t opcode;
  uint8_t result;
  uint16_t a;
  uint16_t b;
  uint16_t c;
} edraw_instruction;

/* Instructions [first, end), after which the operand `result` holds the value. */
typedef struct edraw_program {
  uint32_t first;
  uint32_t end;
  uint32_t result;
} edraw_program;

typedef struct edraw_code {
  const edraw_instruction* instructions;
  const double* constants;
  /* In the library alone: evaluates the opcodes that C has no thread-safe function for. */
  double (*call)(const struct edraw_code*, const edraw_instruction*, const double* registers);
  const void* context;
} edraw_code;

EDRAW_INLINE double edraw_get_operand(const edraw_code* code, const double* registers, uint32_t k) {
  return *(k < EDRAW_REGISTER_COUNT ? registers + k : code->constants + (k - EDRAW_REGISTER_COUNT));
}

/* NOLINTBEGIN(misc-redundant-expression,readability-implicit-bool-conversion): a != a tests NaN. */
EDRAW_INLINE double edraw_execute(const edraw_code* code, const edraw_instruction* step,
                                  const double* registers) {
  const double a = edraw_get_operand(code, registers, step->a);
  const double b = edraw_get_operand(code, registers, step->b);
  switch (step->opcode) {
    case EDRAW_OP_SELECT:
      return a != a ? a : edraw_get_operand(code, registers, a != 0 ? step->b : step->c);
    case EDRAW_OP_ADD: return a + b;
    case EDRAW_OP_SUBTRACT: return a - b;
    case EDRAW_OP_MULTIPLY: return a * b;
    case EDRAW_OP_DIVIDE: return a / b;
    case EDRAW_OP_POWER: return a != a || b != b ? a + b : pow(a, b);
    case EDRAW_OP_ATAN2: return atan2(a, b);
    case EDRAW_OP_NEGATE: return -a;
    case EDRAW_OP_SQUARE: return a * a;
    case EDRAW_OP_ABS: return fabs(a);
    case EDRAW_OP_IS_POSITIVE: return a != a ? a : (double)(a > 0);
    case EDRAW_OP_IS_NOT_NEGATIVE: return a != a ? a : (double)(a >= 0);
    case EDRAW_OP_IS_NOT_ZERO: return a != a ? a : (double)(a != 0);
    case EDRAW_OP_FLOOR: return floor(a);
    case EDRAW_OP_SQRT: return edraw_sqrt(a);
    case EDRAW_OP_EXP: return exp(a);
    case EDRAW_OP_EXPM1: return expm1(a);
    case EDRAW_OP_LOG: return log(a);
    case EDRAW_OP_LOG1P: return log1p(a);
    case EDRAW_OP_LOG2: return log2(a);
    case EDRAW_OP_LOG10: return log10(a);
    case EDRAW_OP_SIN: return sin(a);
    case EDRAW_OP_COS: return cos(a);
    case EDRAW_OP_TAN: return tan(a);
    case EDRAW_OP_ASIN: return asin(a);
    case EDRAW_OP_ACOS: return acos(a);
    case EDRAW_OP_ATAN: return atan(a);
    case EDRAW_OP_SINH: return sinh(a);
    case EDRAW_OP_COSH: return cosh(a);
    case EDRAW_OP_TANH: return tanh(a);
    case EDRAW_OP_ASINH: return asinh(a);
    case EDRAW_OP_ACOSH: return acosh(a);
    case EDRAW_OP_ATANH: return atanh(a);
    case EDRAW_OP_ERF: return erf(a);
    case EDRAW_OP_ERFC: return erfc(a);
    case EDRAW_OP_GAMMA: return tgamma(a);
    default:
#ifndef __CUDA_ARCH__
      if (code->call) return code->call(code, step, registers);
#endif
      return step->opcode == EDRAW_OP_LGAMMA ? lgamma(a) : edraw_nan(); /* NOLINT(*-mt-unsafe) */
  }
}
/* NOLINTEND(misc-redundant-expression,readability-implicit-bool-conversion) */

/* Never writes to the inputs. */
EDRAW_NOINLINE_WRITER void edraw_execute_all(const edraw_code* code, const edraw_program* program,
                                             double* registers) {
  const edraw_instruction* end = code->instructions + program->end;
  for (const edraw_instruction* step = code->instructions + program->first; step != end; ++step) {
    registers[step->result] = edraw_execute(code, step, registers);
  }
}

EDRAW_INLINE double edraw_run(const edraw_code* code, const edraw_program* program,
                              double* registers) {
  if (program->first != program->end) edraw_execute_all(code, program, registers);
  return edraw_get_operand(code, registers, program->result);
}

/* NOLINTEND(modernize-*,*-enum-size,*-identifier-naming,*-nested-conditional-*) */
#endif
