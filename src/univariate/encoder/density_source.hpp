#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include <entrodraw/options.hpp>

#include "expression/extended_float.hpp"
#include "expression/interval_analyzer.hpp"

namespace entrodraw::univariate {

using expression::extended_float;

/// The value of f at one point.
struct sample {
  double x = 0;
  extended_float f = 0;  ///< NaN where f is undefined, and infinite where it is out of range.
  double noise = 0;      ///< A bound on the rounding error of ln f, or 0 if that is unknown.
};

/// The position of a kink, jump or pole: x + remainder, where x is the nearest double.
struct breakpoint {
  double x = 0;
  double remainder = 0;
};

/// How training probes f for narrow peaks.
enum class search_mode : std::uint8_t {
  none,    ///< Its features are known, or follow from its structure.
  sparse,  ///< With a `probe_grid`, for one of the many encoders of a family.
  dense,   ///< With a `dense_search` too.
};

/// The interface through which training evaluates f. It is not thread-safe.
class density_source {
 public:
  density_source() = default;
  density_source(const density_source&) = delete;
  density_source& operator=(const density_source&) = delete;
  virtual ~density_source() = default;

  /// Sets the domain, and the count of evaluations beyond which `evaluate` throws `limit_exceeded`.
  void set_limits(domain range, std::size_t max_evaluations) {
    range_ = range;
    max_evaluations_ = max_evaluations;
  }

  /// Sets `f` and `noise`. With `is_precise`, noisy values are recomputed in higher precision.
  virtual void evaluate(std::span<sample> samples, bool is_precise) = 0;

  /// Analyzes the samples last evaluated, which ascend in x and include both ends of an interval.
  /// `s` gives their positions in a coordinate in which f should be smooth.
  virtual expression::interval_analysis analyze(std::span<const double> /*s*/) { return {}; }

  /// Solves for a crossing that `analyze` returned.
  virtual breakpoint locate_crossing(const expression::crossing& bracket) { return {bracket.left}; }

  /// Whether a callable falls from `neighbour` to 0 at x only because an intermediate result
  /// overflows or underflows.
  virtual bool is_spurious_zero(double /*x*/, const sample& /*neighbour*/) { return false; }

  /// Rethrows an exception that f threw in `range` and that counted as overflow, if there is one.
  virtual void rethrow_exception(domain /*range*/) const {}

  [[nodiscard]] virtual search_mode get_search_mode() const { return search_mode::none; }
  /// Whether narrow peaks can only be found by probing.
  [[nodiscard]] bool is_black_box() const { return get_search_mode() != search_mode::none; }
  [[nodiscard]] std::size_t evaluation_count() const { return evaluation_count_; }
  [[nodiscard]] std::size_t get_remaining_evaluations() const {
    return max_evaluations_ - std::min(evaluation_count_, max_evaluations_);
  }

 protected:
  /// Must precede every `count` evaluations, near x.
  void add_evaluations(std::size_t count, double x);

  domain range_{};

 private:
  std::size_t evaluation_count_ = 0;
  std::size_t max_evaluations_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace entrodraw::univariate
