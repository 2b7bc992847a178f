#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <entrodraw/detail/family_program.h>

#include "expression/formula.hpp"
#include "family/model/definition.hpp"

// The variables of the formulas in this directory are numbered as the kernel's input registers.

namespace entrodraw::families {

using expression::instruction;
using step_list = std::vector<instruction>;

inline constexpr std::size_t max_component_count = 16;

/// The bits of the coordinates in a result of `get_dependencies`.
inline constexpr unsigned coordinate_mask = (1U << EDRAW_MAX_VARIABLES) - 1;

/// The variables after the inputs stand for callables. That of f has x as its operand.
enum callable_index : std::uint8_t {
  lower_callable = EDRAW_INPUT_COUNT,
  upper_callable,
  density_callable
};

/// f and the limits of each variable.
struct envelope_problem {
  std::vector<parameter> parameters;
  step_list density;
  std::vector<std::array<step_list, 2>> limits;

  static envelope_problem from_definition(const family_definition& definition);
};

/// The steps of `f`, which has `variable_count` variables and then the parameters.
step_list renumber_variables(const expression::formula& f, std::size_t variable_count);

/// An edraw_component before it is compiled. Its weight is not divided by the scale.
struct component_steps {
  step_list origin;
  step_list scale;
  step_list condition;
  step_list weight;
  /// Contains all t at which the weight is positive.
  std::array<domain, EDRAW_MAX_VARIABLES> ranges{};
  /// The components of each group sum to f, and each cell uses one group. Groups ascend from 0.
  std::size_t group = 0;

  bool operator==(const component_steps& other) const;
};

/// f as a sum of components. In a suitable coordinate t, a limit, a pole or a narrow peak is
/// stationary as the parameters change, so that a few cells bound it tightly.
struct decomposition {
  std::size_t variable_count = 1;
  std::vector<component_steps> components;
  /// Bins end at this |t|, where the weight must be negligible.
  double max_coordinate = 0x1p1000;

  bool operator==(const decomposition&) const = default;
  /// Whether a draw must compute an origin or a scale.
  [[nodiscard]] bool has_moving_origin() const;
  [[nodiscard]] std::size_t count_groups() const { return components.back().group + 1; }
  /// Appends the components of `other` as a new group, if they fit.
  void add_group(const decomposition& other);
};

/// One component, with t = x.
decomposition decompose_absolute(const envelope_problem& problem);

/// One component for each finite limit of x, with t as the distance from it: a fraction of the span
/// if that is finite and varies.
decomposition decompose_relative(const envelope_problem& problem);

/// One component for each of the first scales of x in f, such as s in x / s. t is the distance in
/// that unit from the only feature point that moves, or else from 0.
std::vector<decomposition> decompose_by_scales(const envelope_problem& problem);

/// One for each limit of x that varies and is positive, with t as x over that limit. A power law
/// above a cut is then stationary.
std::vector<decomposition> decompose_by_limits(const envelope_problem& problem);

/// Splits a sum of non-negative terms, and then each term among its feature points: the x at which
/// a difference in it vanishes. t is the distance from the nearest. The results use the points that
/// move, all points, and each moving point alone.
std::vector<decomposition> decompose_by_features(const envelope_problem& problem);

}  // namespace entrodraw::families
