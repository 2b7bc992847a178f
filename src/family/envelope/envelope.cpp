#include "family/envelope/envelope.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::families {
namespace {

double call_library(const edraw_code* code, const edraw_instruction* step,
                    const double* registers) {
  const auto get_operand = [&](std::uint32_t k) { return edraw_get_operand(code, registers, k); };
  const double a = get_operand(step->a);
  if (step->opcode != EDRAW_OP_CALL) {
    return expression::apply(static_cast<expression::operation>(step->opcode), a,
                             get_operand(step->b), get_operand(step->c));
  }
  const auto& definition = *static_cast<const family_definition*>(code->context);
  const double* p = registers + EDRAW_FIRST_PARAMETER;
  if (step->c != density_callable) return definition.get_limit(step->c - lower_callable, p);
  return std::exp(definition.evaluate_log(a, p) - registers[EDRAW_LOG_SCALE]);
}

}  // namespace

edraw_code make_code(const compiled_components& compiled, const family_definition* definition) {
  return {compiled.instructions.data(), compiled.constants.data(), call_library, definition};
}

edraw_envelope envelope::view(const family_definition* definition) const {
  edraw_envelope result{aliases.data(),
                        slots.data(),
                        bins.data(),
                        axis_guide.data(),
                        cell_guide.data(),
                        splits.data(),
                        cells.data(),
                        components.data(),
                        make_code(*this, definition),
                        {},
                        parameter_count,
                        variable_count,
                        slot_size,
                        has_moving_map() ? 1U : 0U};
  std::ranges::copy(axes, result.axes);
  return result;
}

std::size_t envelope::bytes() const {
  const auto sum_sizes = [](const auto&... arrays) {
    return (std::span(arrays).size_bytes() + ...);
  };
  return sum_sizes(aliases, slots, bins, axis_guide, cell_guide, splits, cells, components,
                   instructions, constants);
}

}  // namespace entrodraw::families
