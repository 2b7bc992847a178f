#pragma once

#include <cstddef>
#include <vector>

#include <entrodraw/options.hpp>

#include "expression/joint_function.hpp"
#include "multivariate/model/integer_variables.hpp"
#include "random/random_stream.hpp"

namespace entrodraw::joint {

/// The user's channels, as a change of variables. An inner point (s, u) of the unit cube selects
/// channel floor(s count), which maps u to x. With g the mean of the channels' densities, the inner
/// integrand f(x) / g(x) has the integral of f, and its unweighted points give x distributed as f.
/// A map that is trained on it learns the weight of each channel and its shape in u.
/// Every channel maps each integer variable uniformly.
class channel_set {
 public:
  channel_set(std::vector<channel> channels, const trained_model& model);

  /// Returns false if x is not inside the box.
  bool decode(const double* inner, double* x) const;
  /// g(x). Throws `invalid_argument` if a density is negative or NaN.
  [[nodiscard]] double compute_density(const double* x) const;
  /// The inner integrand, at points that pass the cut and for which `decode` returns true.
  void evaluate(const expression::joint_function& f, const double* inner, std::size_t count,
                double* values) const;

  /// Throws `invalid_argument` if a density differs from its channel's Jacobian, or if f is nonzero
  /// at a test point that no channel reaches. Returns the number of evaluations of f.
  [[nodiscard]] std::size_t check_consistency(const expression::joint_function& f) const;

 private:
  void decode_channel(std::size_t index, const double* u, double* x) const;
  /// |dx/du| for the real variables, by central differences.
  [[nodiscard]] double estimate_jacobian(std::size_t index, std::vector<double> u) const;
  void require_matching_density(std::size_t index, random::random_stream& random) const;

  std::vector<channel> channels_;
  box support_;
  integer_rounder rounder_;
  double integer_volume_ = 1;  ///< The number of combinations of the integer variables.
};

/// Replaces the variables of `model` by the inner ones of `settings.channels`, which it validates.
void add_channel_selector(const options& settings, trained_model& model);

}  // namespace entrodraw::joint
