#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/error.hpp>
#include <entrodraw/maxent/discrete_distribution.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw::maxent {

inline constexpr std::size_t max_states = 1'000'000'000;

class feature;
class problem;
class solution;

/// A feature that is zero outside the given states, which may come in any order.
ENTRODRAW_API feature sparse(std::vector<std::size_t> states, std::vector<double> values);
/// One on the given states and zero elsewhere, so that its average is their probability.
ENTRODRAW_API feature indicator(std::vector<std::size_t> states);

/// The maximum-entropy distribution that meets the constraints. Throws `infeasible` if there is
/// none, and `error` on a numerical failure.
ENTRODRAW_API solution solve(const problem& input);

/// A value for each state.
class ENTRODRAW_API feature {
 public:
  feature(std::vector<double> values)  // NOLINT(google-explicit-constructor)
      : values_(std::move(values)) {}
  feature(std::initializer_list<double> values) : values_(values) {}

  bool is_sparse() const noexcept { return is_sparse_; }
  /// The states that a sparse feature lists, in ascending order.
  const std::vector<std::size_t>& states() const noexcept { return states_; }
  const std::vector<double>& values() const noexcept { return values_; }

 private:
  friend feature sparse(std::vector<std::size_t> states, std::vector<double> values);

  std::vector<double> values_;
  std::vector<std::size_t> states_;
  bool is_sparse_ = false;
};

/// The required average of a feature. A plain number is an equality.
struct target {
  target(double value) : lower(value), upper(value) {}  // NOLINT(google-explicit-constructor)

  double lower;
  double upper;
  double sigma = 0;
};

inline target between(double lower, double upper) {
  target range(lower);
  range.upper = upper;
  return range;
}
inline target at_least(double lower) { return between(lower, inf); }
inline target at_most(double upper) { return between(-inf, upper); }
/// A measurement with an error bar: a residual d costs d^2 / (2 sigma^2) nats of entropy.
inline target about(double value, double sigma) {
  target measurement(value);
  measurement.sigma = sigma;
  return measurement;
}

struct constraint {
  feature values;
  target average;
  std::string name;  ///< For messages; may be empty.
};

/// States numbered from zero, and constraints on averages over them.
class ENTRODRAW_API problem {
 public:
  explicit problem(std::size_t states);

  /// Adds a constraint. Move a large vector in to avoid a copy.
  problem& expect(feature values, target average, std::string name = {});
  /// The solution is then the closest to these weights in relative entropy. They need not sum to
  /// one, and a state of zero weight has zero probability.
  problem& prior(std::vector<double> weights);

  /// Called at each Newton step. If it returns false, `solve` throws `cancelled`.
  basic_callback<bool(const progress&)> on_progress;

  std::size_t states() const noexcept { return states_; }
  const std::vector<constraint>& constraints() const noexcept { return constraints_; }
  /// Empty if there is none.
  const std::vector<double>& prior() const noexcept { return prior_; }

 private:
  std::size_t states_;
  std::vector<constraint> constraints_;
  std::vector<double> prior_;
};

/// No distribution meets all the constraints.
class ENTRODRAW_API infeasible : public invalid_argument {
 public:
  infeasible(const std::string& message, std::vector<std::size_t> conflict)
      : invalid_argument(message), conflict_(std::move(conflict)) {}

  /// Constraints that cannot hold together, numbered from zero in the order they were added.
  const std::vector<std::size_t>& conflict() const noexcept { return conflict_; }

 private:
  std::vector<std::size_t> conflict_;
};

/// p[i] = prior[i] exp(sum_j multipliers[j] feature[j][i] - log_z) on the states that the
/// constraints leave possible, and exactly zero on the others. Without a prior, prior[i] is 1.
class ENTRODRAW_API solution {
 public:
  const std::vector<double>& probabilities() const noexcept { return probabilities_; }
  /// One for each constraint. Those of redundant constraints are not unique.
  const std::vector<double>& multipliers() const noexcept { return multipliers_; }
  double log_z() const noexcept { return log_z_; }
  /// In nats.
  double entropy() const noexcept { return entropy_; }
  /// From the normalized prior, or from the uniform distribution, in nats.
  double relative_entropy() const noexcept { return relative_entropy_; }
  /// The average of each constraint's feature.
  const std::vector<double>& expectations() const noexcept { return expectations_; }
  /// Each average minus its target, or minus the nearest point of its range.
  const std::vector<double>& residuals() const noexcept { return residuals_; }
  /// Whether the targets exclude states that the prior allows.
  bool on_boundary() const noexcept { return on_boundary_; }

  /// Builds a sampler, in time proportional to the number of states.
  discrete_distribution distribution() const { return discrete_distribution(probabilities_); }

  std::string serialize() const;
  static solution deserialize(std::string_view bytes);

 private:
  friend solution solve(const problem& input);
  solution() = default;

  std::vector<double> probabilities_;
  std::vector<double> multipliers_;
  std::vector<double> expectations_;
  std::vector<double> residuals_;
  double log_z_ = 0;
  double entropy_ = 0;
  double relative_entropy_ = 0;
  bool on_boundary_ = false;
};

}  // namespace entrodraw::maxent
