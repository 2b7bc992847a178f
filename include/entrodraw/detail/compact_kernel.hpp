#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/detail/family_kernel.h>

// The decoder of a family's table for one parameter, without any array that has a variable index.
// A GPU keeps all of its state in registers.

namespace entrodraw::detail {

/// The result with operand index k stays in slot k modulo this count.
inline constexpr int bytecode_slot_count = 4;

/// The instruction whose result has this operand index. The parameters have the first three.
EDRAW_INLINE const double* get_instruction(const double* code, int operand) {
  return code + 1 + std::ptrdiff_t{4} * (operand - 3);
}

EDRAW_INLINE bool needs_slot(const double* code, int operand) {
  return operand >= 3 && static_cast<int>(get_instruction(code, operand)[0]) != EDRAW_CONST;
}

/// Whether no result of the bytecode is overwritten in its slot before its last use.
inline bool fits_slots(const double* code) {
  for (int index = 3; index < 3 + static_cast<int>(code[0]); ++index) {
    for (int k = 1; k <= 3 && needs_slot(code, index); ++k) {
      const auto operand = static_cast<int>(get_instruction(code, index)[k]);
      for (int other = operand + bytecode_slot_count; other < index; other += bytecode_slot_count) {
        if (needs_slot(code, operand) && needs_slot(code, other)) return false;
      }
    }
  }
  return true;
}

/// As `edraw_run_bytecode`, if `fits_slots`.
EDRAW_INLINE double run_bytecode_in_slots(const double* code, double p) {
  double slots[bytecode_slot_count] = {};
  const auto get_operand = [&](int operand) {
    if (operand < 3) return operand == 0 ? p : 0;
    double value = slots[0];
    for (int slot = 1; slot < bytecode_slot_count; ++slot) {
      const double candidate = slots[slot];
      value = operand % bytecode_slot_count == slot ? candidate : value;
    }
    return needs_slot(code, operand) ? value : get_instruction(code, operand)[1];
  };
  const int end = 3 + static_cast<int>(code[0]);
  for (int index = 3; index < end; ++index) {
    if (!needs_slot(code, index)) continue;
    const double* step = get_instruction(code, index);
    const double a = get_operand(static_cast<int>(step[1]));
    const double result = edraw_apply_opcode(static_cast<int>(step[0]), a,
                                             get_operand(edraw_get_second_operand(step, a)));
    for (int slot = 0; slot < bytecode_slot_count; ++slot)
      slots[slot] = index % bytecode_slot_count == slot ? result : slots[slot];
  }
  return get_operand(end - 1);
}

/// Whether `decode_compactly` can draw from a table.
inline bool is_compact(const edraw_family& table) {
  const auto is_supported = [&](std::uint32_t link) {
    return (link & EDRAW_BYTECODE) == 0 || fits_slots(edraw_get_data(&table, link));
  };
  return table.parameter_count == 1 && is_supported(table.limits[0]) &&
         is_supported(table.limits[1]);
}

/// As `edraw_family_decode`.
EDRAW_INLINE double decode_compactly(edraw_family table, std::uint64_t word, double p) {
  table.parameter_count = 1;  // As a constant, it removes the code for more parameters.
  const double point[3] = {p, 0, 0};
  const std::uint32_t box = edraw_get_box_link(&table, 1, point);
  const std::uint32_t link = edraw_get_patch_link(&table, box, word);
  if ((link & EDRAW_FLAGS) == 0) {
    const double* patch = edraw_get_data(&table, link);
    const double z[3] = {edraw_get_coordinate(table.boxes + box / 64, 0, p), 0, 0};
    return edraw_evaluate_patch(patch, 1, z, edraw_word_to_t(edraw_get_t_map(patch, 1), word));
  }
  std::uint32_t flags = 0;
  const double y = edraw_decode_unmapped(&table, box, word, point, &flags);
  if (flags == 0) return y;
  const auto evaluate_limit = [&](std::uint32_t limit) {
    if ((limit & EDRAW_BYTECODE) == 0) return edraw_interpolate_limit(&table, limit, point);
    return edraw_pair{{run_bytecode_in_slots(edraw_get_data(&table, limit), p), 0}};
  };
  return edraw_map_to_x(flags, y, evaluate_limit(table.limits[0]), evaluate_limit(table.limits[1]));
}

}  // namespace entrodraw::detail
