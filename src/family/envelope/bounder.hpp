#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <entrodraw/detail/envelope_kernel.h>
#include <entrodraw/family_parameters.hpp>

namespace entrodraw::families {

/// A closed interval of each parameter. Unused elements are [0, 0].
using cell_box = std::array<domain, max_family_parameters>;

/// An interval of each coordinate t of one component. None has 0 inside.
struct bin_box {
  std::size_t component = 0;
  std::array<domain, EDRAW_MAX_VARIABLES> ranges{};
};

/// Whether ln|t| is uniform in a bin, rather than t.
inline bool is_logarithmic(double start, double end) {
  return edraw_is_logarithmic(start, end) != 0;
}

/// Bounds on the logarithm of a weight times its Jacobian, over a bin and a cell. It is within
/// `error` of a linear function of coordinates that run from -1 to 1, and also within `range`.
struct log_bound {
  double centre = 0;
  std::array<double, EDRAW_MAX_VARIABLES> bin_slopes{};
  std::array<double, max_family_parameters> cell_slopes{};
  double error = inf;
  domain range{-inf, inf};
  /// The weight may be zero, negative or NaN, so only the upper bounds hold.
  bool may_vanish = true;
  /// The condition of the component may be false. The bounds apply where it is true.
  bool is_conditional = false;
  /// The weight is negative throughout.
  bool is_negative = false;
  /// Bounds ln(-weight times Jacobian), if the bounder can.
  double log_negative = -inf;
  /// The fraction of the weight in terms that may have a jump, a pole or a narrow peak.
  double unresolved_fraction = 0;
};

/// The interface through which an envelope is fitted to f.
class weight_bounder {
 public:
  weight_bounder() = default;
  weight_bounder(const weight_bounder&) = delete;
  weight_bounder& operator=(const weight_bounder&) = delete;
  virtual ~weight_bounder() = default;

  /// Selects the cell for `bound`.
  virtual void set_cell(const cell_box& cell) = 0;
  virtual log_bound bound(const bin_box& bin) = 0;

  /// Selects a cell that is to be meshed, and returns ascending values of t at which the first bins
  /// of each component must end.
  virtual std::vector<std::vector<double>> prepare_cell(const cell_box& cell) {
    set_cell(cell);
    return {};
  }

  /// A parameter that moves a feature of f too far across `cell` for `bound` to be reliable.
  virtual std::optional<std::size_t> find_unresolved_axis(const cell_box& /*cell*/) { return {}; }

  /// A point at which to check the bounds of a finished cell.
  struct check_point {
    std::size_t component;
    std::array<double, EDRAW_MAX_VARIABLES> t;
    std::array<double, max_family_parameters> p;
    double width = 0;  ///< Of the interval of t that it represents.
    double mass = 0;   ///< The probability of that interval, if it is known.
  };
  /// Points at the features of f, which `bound` has not used.
  virtual std::vector<check_point> list_checks(const cell_box& /*cell*/) { return {}; }

  /// Records a point at which the bounds failed.
  virtual void add_violation(const check_point& /*point*/) {}

  /// Whether the bounds are proven, and include rounding errors.
  [[nodiscard]] virtual bool is_rigorous() const = 0;

  /// The cost so far, in units of about one step of a formula.
  [[nodiscard]] std::size_t get_work() const { return work_; }
  [[nodiscard]] std::size_t get_evaluation_count() const { return evaluation_count_; }

 protected:
  std::size_t evaluation_count_ = 0;
  std::size_t work_ = 0;
};

}  // namespace entrodraw::families
