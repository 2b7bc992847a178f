#pragma once

#include <cstddef>
#include <functional>

#include <Eigen/Core>

#include <entrodraw/maxent/conditional.hpp>

#include "maxent/conditional/feature_basis.hpp"

namespace entrodraw::maxent {

/// The weights, the objective and the stopping rule, which all trainers share.
class training_state {
 public:
  /// Validates `data` and `settings`, which must outlive this object.
  training_state(const events& data, const training_options& settings);

  const events& data() const { return *data_; }
  const training_options& settings() const { return settings_; }
  /// The label count, padded to whole SIMD vectors.
  Index row_length() const { return row_length_; }
  const training_report& report() const { return report_; }
  size_t max_iterations() const;

  /// Calls `visit(event, feature, value)` for every entry of the events.
  template <class Visit>
  void for_each_entry(Visit visit) const {
    for (size_t event = 0; event < data_->size(); ++event) {
      for (size_t e = data_->starts()[event]; e < data_->starts()[event + 1]; ++e) {
        visit(event, Index{data_->feature_ids()[e]}, get_entry_value(*data_, e));
      }
    }
  }

  /// Updates the report and the gradient for the weights `point`. Returns minus the objective.
  double evaluate(const VectorXd& point, double* probabilities = nullptr);
  const VectorXd& gradient() const { return gradient_; }
  /// 1 - p(label | context) for each event, at the last `evaluate`.
  const VectorXd& residuals() const { return residuals_; }
  /// Calls `run` with the data and the weights expressed in `basis`, and then converts them back.
  void run_in_basis(const feature_basis& basis, const std::function<void()>& run);
  /// Updates the report for `weights`, given the entropy of the corresponding dual variables.
  void evaluate_with_duals(double dual_entropy);

  /// Also calls the progress callback, and so may throw `cancelled`.
  void count_iteration(const char* stage);
  bool has_reached_stop_after() const;
  bool is_finished() const { return report_.converged || has_reached_stop_after(); }

  VectorXd weights;

 private:
  void set_data(const events& data);
  /// The gradient, with each entry moved towards zero by `tolerance` times the size of its terms.
  VectorXd shrink_gradient(double tolerance) const;

  const events* data_;
  const feature_basis* basis_ = nullptr;
  const training_options& settings_;
  Index row_length_;
  training_report report_;
  VectorXd gradient_;
  VectorXd residuals_;
  /// Each feature's count times the harmonic mean of its |value|, which outliers cannot inflate.
  Eigen::ArrayXd feature_totals_;
};

// Each trainer continues from the current weights, and leaves the report up to date.

/// Requires l2 > 0 and zero weights. Returns unconverged if convergence is slow.
void run_dual_ascent(training_state& state);
/// Requires that the state is expressed in `basis`.
void run_lbfgs(training_state& state, const feature_basis& basis);
void run_iterative_scaling(training_state& state);

/// Runs the trainer that the settings name, and throws unless training has then finished.
void run_trainer(training_state& state);

}  // namespace entrodraw::maxent
