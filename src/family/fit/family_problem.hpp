#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include <entrodraw/error.hpp>

#include "family/fit/slice.hpp"
#include "univariate/model/validity_error.hpp"

namespace entrodraw::families {

using scan_results = std::vector<univariate::trained_model>;

/// The input of `fit_family`: a source of encoders at any parameters.
struct family_problem {
  std::vector<parameter> parameters;
  accuracy goal{};
  /// The lower and upper limit of x. These are called on the caller's thread only.
  std::array<std::function<double(const point&)>, 2> limits;
  /// The bytecode with which a draw can compute a limit exactly, if it is known.
  std::array<std::optional<bound_bytecode>, 2> limit_code;
  /// Trains an encoder to a tolerance, or throws.
  std::function<univariate::trained_model(const point& p, domain range, double tolerance)> train;
  /// Whether the model must store ln pdf, because there is no formula for it.
  bool stores_density = false;
  /// Whether `train` may be called from several threads at once.
  bool is_thread_safe = false;
  /// Returns encoders of functions of one parameter that show where f changes quickly with it.
  std::function<scan_results(std::size_t axis, const point& p, domain range)> scan;
  /// Parameters at which to check the fit, besides those that `scan` finds.
  std::vector<point> checks;
  /// The limit on the estimated CPU time of the fit, for a cheap f.
  double max_work_seconds = inf;
  /// Of `max_seconds` and `max_evaluations`.
  double budget_fraction = 1;

  [[nodiscard]] domain get_limits(const point& p) const { return {limits[0](p), limits[1](p)}; }
  /// Prefixes any error with the values of the parameters.
  [[nodiscard]] slice train_slice(const point& p, domain range) const;
};

/// Calls `action`, and returns false if it throws any `error` other than `cancelled`.
template <class Action>
bool try_call(const Action& action) {
  try {
    action();
    return true;
  } catch (const cancelled&) {
    throw;
  } catch (const error&) {
    return false;
  }
}

}  // namespace entrodraw::families
