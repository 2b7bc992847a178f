#pragma once

#include <array>
#include <optional>
#include <vector>

#include <entrodraw/detail/envelope_kernel.h>

#include "family/envelope/decomposition.hpp"

namespace entrodraw::families {

/// The programs of an envelope.
struct compiled_components {
  std::vector<edraw_component> components;
  std::vector<edraw_instruction> instructions;
  std::vector<double> constants;

  /// The origin and the scale of a component, if both are constants.
  [[nodiscard]] std::optional<std::array<double, 2>> get_constant_map(std::size_t component) const;
  /// Whether there is one component, whose origin or scale varies. Its slots then give t.
  [[nodiscard]] bool has_moving_map() const {
    return components.size() == 1 && !get_constant_map(0);
  }
  /// The approximate time of one program of a component, in arithmetic instructions.
  [[nodiscard]] double estimate_time(edraw_program edraw_component::* program) const;
  /// The same for a trial that evaluates a weight.
  [[nodiscard]] double estimate_weight_time() const {
    constexpr double overhead = 18;
    return overhead + estimate_time(&edraw_component::weight);
  }
};

/// Compiles each weight as factor * exp(exponent - log scale), so that it does not overflow where
/// f does. With `calls_density`, each weight is a call of f instead.
compiled_components compile_components(const decomposition& parts,
                                       std::span<const parameter> parameters, bool calls_density);

}  // namespace entrodraw::families
