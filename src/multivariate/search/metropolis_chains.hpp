#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"

namespace entrodraw::joint {

/// Writes ln of a density at consecutive points, and -inf outside its support.
using log_function = std::function<void(const double*, std::span<double>)>;

/// A step from `x` in (lower, upper) that is short enough to stay on a narrow mode.
double choose_initial_step(double x, double lower, double upper);

/// Adaptive Metropolis chains that step together, so that the density is evaluated in batches. The
/// first steps are tiny, so that each chain ascends the mode it starts on. Adaptation biases the
/// chains slightly: they only locate the mass, which importance sampling then measures.
class metropolis_chains {
 public:
  /// `random` must outlive this.
  metropolis_chains(log_function log_density, const point_cloud& starts, const box& support,
                    random_stream& random);

  /// The steps that a chain needs to adapt to a badly scaled mode.
  static std::size_t count_burn_in_steps(std::size_t d) { return d * (120 + 12 * d); }

  /// Samples density^(1/temperature): first along the axes, and then in any direction.
  void burn_in(std::size_t step_count, double temperature);
  /// Continues at the same temperature, and returns `count` evenly spaced points of each chain.
  std::vector<point_cloud> record_paths(std::size_t steps, std::size_t count);

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] const point_cloud& positions() const { return points_; }
  /// ln of the density at chain c times its step volume, which approximates the mass of its mode.
  [[nodiscard]] double log_mass(std::size_t c) const { return values_[c] + log_volumes_[c]; }

 private:
  void step_along_axis(std::size_t axis);
  void step_adaptively();
  void step_by_differences();
  /// Applies the Metropolis test to `trials_`, and sets `log_ratios_`.
  void accept_trials();
  /// A step of chain c is its d by d step matrix times a standard normal vector.
  double& step_matrix(std::size_t c, std::size_t row, std::size_t column) {
    return step_matrices_[(c * points_.dimension + row) * points_.dimension + column];
  }

  log_function log_density_;
  random_stream* random_;
  double temperature_ = 1;
  double adaptive_step_count_ = 0;
  point_cloud points_;
  point_cloud trials_;
  std::vector<double> values_;  ///< ln of the density at `points_`.
  std::vector<double> step_matrices_;
  std::vector<double> log_volumes_;  ///< ln of the determinant of each step matrix.
  std::vector<double> log_ratios_;   ///< ln of the acceptance ratio of each chain's last trial.
  std::vector<double> normals_;      ///< Work arrays of `step_adaptively`.
  std::vector<double> steps_;
};

}  // namespace entrodraw::joint
