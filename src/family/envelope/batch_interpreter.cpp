#include "family/envelope/batch_interpreter.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#define HWY_TARGET_INCLUDE "family/envelope/batch_interpreter.cpp"
#include "numerics/for_each_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::families::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using doubles = hn::ScalableTag<double>;
using vector = hn::Vec<doubles>;

// Copies of the last lane complete its vector, so that no operand is uninitialized.
HWY_INLINE void pad_lanes(double* row, std::size_t lane_count) {
  for (std::size_t k = lane_count; k % hn::Lanes(doubles()) != 0; ++k) row[k] = row[lane_count - 1];
}

// For libm, a special function or a callable, which reads the inputs.
HWY_NOINLINE void execute_scalar(const edraw_envelope& e, const edraw_instruction& step,
                                 batch_registers& registers, std::size_t lane_count) {
  const bool is_call = step.opcode == EDRAW_OP_CALL;
  const std::size_t input_end = is_call ? EDRAW_FIRST_PARAMETER + e.parameter_count : 0;
  std::array<double, EDRAW_REGISTER_COUNT> lane;  // NOLINT(*-member-init)
  for (std::size_t k = 0; k < lane_count; ++k) {
    for (std::size_t i = EDRAW_LOG_SCALE; i < input_end; ++i) lane[i] = registers[i][k];
    for (const std::size_t i : {step.a, step.b, is_call ? step.a : step.c}) {
      if (i < lane.size()) lane[i] = registers[i][k];
    }
    registers[step.result][k] = edraw_execute(&e.code, &step, lane.data());
  }
  pad_lanes(registers[step.result].data(), lane_count);
}

// The cases of edraw_execute that are exact in a vector. Returns false for any other.
HWY_INLINE bool execute_vector(const edraw_code& code, edraw_instruction step,
                               batch_registers& registers, std::size_t lane_count) {
  const doubles tag;
  const auto load = [&](std::size_t i, std::size_t k) HWY_ATTR {
    return i < EDRAW_REGISTER_COUNT ? hn::LoadU(tag, &registers[i][k])
                                    : hn::Set(tag, code.constants[i - EDRAW_REGISTER_COUNT]);
  };
  const auto apply = [&](auto get_result) HWY_ATTR {
    for (std::size_t k = 0; k < lane_count; k += hn::Lanes(tag))
      hn::StoreU(get_result(load(step.a, k), k), tag, &registers[step.result][k]);
    return true;
  };
  const vector zero = hn::Zero(tag);
  const auto keep_nan = [](vector a, vector b)
                            HWY_ATTR { return hn::IfThenElse(hn::Eq(a, a), b, a); };
  const auto to_number = [&](vector a, auto mask) HWY_ATTR {
    return keep_nan(a, hn::IfThenElseZero(mask, hn::Set(tag, 1)));
  };
#define ENTRODRAW_CASE(opcode, result) \
  case opcode:                         \
    return apply([&](vector a, [[maybe_unused]] std::size_t k) HWY_ATTR { return result; })
  switch (step.opcode) {
    ENTRODRAW_CASE(EDRAW_OP_SELECT,
                   keep_nan(a, hn::IfThenElse(hn::Eq(a, zero), load(step.c, k), load(step.b, k))));
    ENTRODRAW_CASE(EDRAW_OP_ADD, hn::Add(a, load(step.b, k)));
    ENTRODRAW_CASE(EDRAW_OP_SUBTRACT, hn::Sub(a, load(step.b, k)));
    ENTRODRAW_CASE(EDRAW_OP_MULTIPLY, hn::Mul(a, load(step.b, k)));
    ENTRODRAW_CASE(EDRAW_OP_DIVIDE, hn::Div(a, load(step.b, k)));
    ENTRODRAW_CASE(EDRAW_OP_NEGATE, hn::Neg(a));
    ENTRODRAW_CASE(EDRAW_OP_SQUARE, hn::Mul(a, a));
    ENTRODRAW_CASE(EDRAW_OP_ABS, hn::Abs(a));
    ENTRODRAW_CASE(EDRAW_OP_SQRT, hn::Sqrt(a));
    ENTRODRAW_CASE(EDRAW_OP_IS_POSITIVE, to_number(a, hn::Gt(a, zero)));
    ENTRODRAW_CASE(EDRAW_OP_IS_NOT_NEGATIVE, to_number(a, hn::Ge(a, zero)));
    ENTRODRAW_CASE(EDRAW_OP_IS_NOT_ZERO, to_number(a, hn::Not(hn::Eq(a, zero))));
    default: return false;
  }
#undef ENTRODRAW_CASE
}

void execute_program(const edraw_envelope& e, const edraw_program& program,
                     batch_registers& registers, std::size_t lane_count) {
  pad_lanes(registers[0].data(), lane_count);
  for (std::size_t i = EDRAW_LOG_SCALE; i < EDRAW_FIRST_PARAMETER + e.parameter_count; ++i)
    pad_lanes(registers[i].data(), lane_count);
  const edraw_code code = e.code;  // A local copy cannot alias the stores.
  for (const edraw_instruction& step :
       std::span(code.instructions + program.first, code.instructions + program.end)) {
    if (!execute_vector(code, step, registers, lane_count))
      execute_scalar(e, step, registers, lane_count);
  }
}

}  // namespace
}  // namespace entrodraw::families::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::families {

HWY_EXPORT(execute_program);

const double* execute_batch(const edraw_envelope& e, const edraw_program& program,
                            batch_registers& registers, std::size_t lane_count) {
  if (program.first != program.end)
    HWY_DYNAMIC_DISPATCH(execute_program)(e, program, registers, lane_count);
  if (program.result < EDRAW_REGISTER_COUNT) return registers[program.result].data();
  registers[EDRAW_INPUT_COUNT].fill(e.code.constants[program.result - EDRAW_REGISTER_COUNT]);
  return registers[EDRAW_INPUT_COUNT].data();
}

}  // namespace entrodraw::families
#endif
