#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "expression/formula.hpp"
#include "expression/interval.hpp"

namespace entrodraw::expression {

class local_expansion;

inline constexpr std::size_t max_sample_points = 26;

/// Entry [k][i] belongs to step k of a formula at sample point i.
template <class T>
using step_table = std::vector<std::array<T, max_sample_points>>;
using step_values = step_table<extended_float>;

/// The min and max of a smooth function through the points, allowing for extrema between them.
std::pair<double, double> estimate_range(std::span<const double> positions,
                                         std::span<const double> values);

/// Two points between which one step of a formula crosses `level`, so that f may have a kink, a
/// jump, a pole or a peak there.
struct crossing {
  int step = 0;
  double level = 0;
  double left = 0;
  double right = 0;
};

/// What is known about f between the points where it was sampled.
struct interval_analysis {
  /// Whether a feature could lie between the points without affecting their values.
  bool may_hide_feature = false;
  /// A bound on max f - min f over the interval, if it is finite.
  std::optional<extended_float> variation;
  std::optional<crossing> candidate_crossing;
};

/// Decides whether a formula may have a feature between the points where it was sampled.
///
/// A narrow feature of f is a narrow feature of some step, where it is detectable even if it is far
/// below the background: the step's samples jump, or its interval bounds exceed their range. Such a
/// step is ignored only if its bounds are negligible compared with the term that it is added to.
class interval_analyzer {
 public:
  /// With `shuffles_crossings`, the crossing of a pseudorandom step is returned instead of the
  /// first step's. As in quicksort, splitting at n crossings then nests log n deep, not n.
  explicit interval_analyzer(bool shuffles_crossings = false)
      : shuffles_crossings_(shuffles_crossings) {}

  /// `expansion` is that of `steps`, or null. It bounds sums whose steep terms cancel.
  interval_analysis analyze(std::span<const instruction> steps, const step_values& values,
                            std::span<const double> positions,
                            local_expansion* expansion = nullptr);

 private:
  struct step_analysis {
    interval bounds;
    bool is_resolved = true;      ///< The samples represent the step between them.
    bool is_log_resolved = true;  ///< They represent at least its logarithm, so no peak is missed.
    bool may_vanish = false;      ///< It may be far closer to zero than at any sample.
    std::optional<crossing> candidate = std::nullopt;
    bool has_dependency = false;  ///< x occurs more than once, which loosens the bounds.
  };

  /// One step's samples.
  struct sample_summary {
    /// Whether adjacent values differ little, relative to the range.
    [[nodiscard]] bool is_smooth() const;

    std::array<double, max_sample_points> values;  ///< Divided by `unit`.
    std::size_t count;
    extended_float unit;
    extended_float scale;  ///< The largest magnitude, by which the next three are divided.
    double min;
    double max;
    double max_jump;
  };

  [[nodiscard]] step_analysis analyze_step(int k) const;
  [[nodiscard]] step_analysis analyze_select(const instruction& step) const;
  [[nodiscard]] step_analysis analyze_sum(int k) const;
  [[nodiscard]] std::optional<step_analysis> analyze_series(int k) const;
  [[nodiscard]] step_analysis analyze_product(int k) const;
  [[nodiscard]] step_analysis analyze_function(int k) const;
  void tighten_bounds(const sample_summary& p, step_analysis& result) const;
  void tighten_log_bounds(int k, extended_float scale, interval& bounds) const;
  [[nodiscard]] sample_summary summarize_samples(int k) const;
  [[nodiscard]] std::optional<crossing> find_crossing(int k, double level) const;
  [[nodiscard]] std::optional<crossing> select_crossing(const std::optional<crossing>& a,
                                                        const std::optional<crossing>& b) const;
  [[nodiscard]] step_analysis combine_operands(int k) const;
  [[nodiscard]] const step_analysis& get_operand(int k) const;
  [[nodiscard]] bool has_two_varying_operands(const instruction& step) const {
    return steps_[step.a].varies && step.b >= 0 && steps_[step.b].varies;
  }

  bool shuffles_crossings_;
  std::span<const instruction> steps_;
  const step_values* values_ = nullptr;
  local_expansion* expansion_ = nullptr;
  std::span<const double> positions_;
  std::size_t first_ = 0;  // The points in use are [first_, first_ + positions_.size()).
  int variable_step_ = 0;
  std::vector<step_analysis> analyses_;
};

}  // namespace entrodraw::expression
