#include <algorithm>
#include <utility>

#include <Eigen/Cholesky>

#include "maxent/conditional/training.hpp"
#include "numerics/lbfgs.hpp"

namespace entrodraw::maxent {
namespace {

/// Detects that neither the objective nor the gap improves any more.
class stall_detector {
 public:
  void update(const training_report& report) {
    constexpr double min_relative_gain = 1e-13;
    if (report.objective < best_objective_ * (1 - min_relative_gain) ||
        report.gap < best_gap_ / 2) {
      best_objective_ = std::min(best_objective_, report.objective);
      best_gap_ = std::min(best_gap_, report.gap);
      idle_count_ = 0;
    }
    ++idle_count_;
  }

  bool is_stalled() const { return idle_count_ > max_idle_count; }

 private:
  static constexpr int max_idle_count = 1000;
  double best_objective_ = inf;
  double best_gap_ = inf;
  int idle_count_ = 0;
};

/// Minus the objective. The preconditioner's diagonal removes units, and its dense block removes
/// the correlations of the features of `basis`.
class penalized_likelihood {
 public:
  penalized_likelihood(training_state& state, const feature_basis& basis, stall_detector& stall)
      : state_(state),
        stall_(stall),
        block_features_(basis.features()),
        diagonal_(compute_diagonal()) {
    MatrixXd block = basis.compute_gram_matrix(estimate_variances()) +
                     state.settings().l2 * basis.matrix().transpose() * basis.matrix();
    block.diagonal() = (1 + 1e-12) * block.diagonal().array() + min_curvature;
    block_.compute(block);
  }

  double evaluate(const VectorXd& point) { return state_.evaluate(point); }
  const VectorXd& gradient() const { return state_.gradient(); }

  /// Also true if the preconditioner is outdated, as it is once an outlier has been fitted.
  bool is_stationary() {
    constexpr int check_interval = 16;
    constexpr double max_curvature_ratio = 1e3;
    if (step_count_++ == 0) return state_.is_finished();
    state_.count_iteration("L-BFGS");
    stall_.update(state_.report());
    if (state_.is_finished() || stall_.is_stalled()) return true;
    if (step_count_ % check_interval != 0) return false;
    const Eigen::ArrayXd ratios = compute_diagonal().cwiseQuotient(diagonal_);
    return ratios.maxCoeff() > max_curvature_ratio * ratios.minCoeff();
  }

  void precondition(VectorXd& vector) const {
    Eigen::Map<MatrixXd> rows(vector.data(), state_.row_length(), diagonal_.size());
    const MatrixXd block_rows = rows(Eigen::indexing::all, block_features_).transpose();
    rows.array().rowwise() /= diagonal_.transpose().array();
    rows(Eigen::indexing::all, block_features_) = block_.solve(block_rows).transpose();
  }

 private:
  static constexpr double min_curvature = 1e-200;

  /// Of a label's indicator in each event, on average over the labels.
  VectorXd estimate_variances() const {
    return state_.residuals() / static_cast<double>(state_.data().labels().size());
  }

  VectorXd compute_diagonal() const {
    const VectorXd variances = estimate_variances();
    VectorXd diagonal = VectorXd::Constant(std::ssize(state_.data().features()),
                                           state_.settings().l2 + min_curvature);
    state_.for_each_entry([&](size_t event, Index feature, double value) {
      diagonal[feature] += variances.data()[event] * value * value;
    });
    return diagonal;
  }

  training_state& state_;
  stall_detector& stall_;
  const std::vector<Index>& block_features_;
  VectorXd diagonal_;
  Eigen::LLT<MatrixXd> block_;
  int step_count_ = 0;
};

}  // namespace

void run_lbfgs(training_state& state, const feature_basis& basis) {
  // An unconverged dual ascent may have left weights that are worse than zero.
  const double value_at_zero = state.evaluate(VectorXd::Zero(state.weights.size()));
  if (!(state.evaluate(state.weights) >= value_at_zero)) state.weights.setZero();
  state.evaluate(state.weights);
  constexpr Index history_entries = 4'000'000;
  const size_t history = std::clamp<Index>(history_entries / (state.weights.size() + 1), 5, 30);
  const size_t last_iteration = state.report().iterations + state.max_iterations();
  stall_detector stall;
  for (int steps = 1; steps > 0 && !state.is_finished() && !stall.is_stalled();) {
    penalized_likelihood objective(state, basis, stall);
    const auto max_steps = static_cast<int>(last_iteration - state.report().iterations);
    steps = numerics::maximize_lbfgs(objective, state.weights, max_steps, history).steps;
  }
}

}  // namespace entrodraw::maxent
