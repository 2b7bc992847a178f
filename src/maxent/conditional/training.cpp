#include "maxent/conditional/training.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

#include "maxent/conditional/event_kernels.hpp"
#include "support/progress.hpp"

namespace entrodraw::maxent {
namespace {

void check_training_input(const events& data, const training_options& settings) {
  if (data.size() == 0) throw invalid_argument("train: data has no events");
  const auto is_within = [](double x, double min, double max) { return x >= min && x < max; };
  if (settings.l2 != 0 && !is_within(settings.l2, 1e-50, 1e50)) {
    throw invalid_argument(fmt::format("l2 must be 0 or in [1e-50, 1e50), got {}", settings.l2));
  }
  if (!is_within(settings.tolerance, 1e-14, 1)) {
    throw invalid_argument(
        fmt::format("tolerance must be in [1e-14, 1), got {}", settings.tolerance));
  }
  if (data.features().size() <= max_weights / data.labels().size()) return;
  throw limit_exceeded(
      fmt::format("{} features times {} labels exceeds the limit of {} weights; omit rare "
                  "features, and check that each line starts with its label",
                  data.features().size(), data.labels().size(), max_weights));
}

}  // namespace

training_state::training_state(const events& data, const training_options& settings)
    : data_(&data),
      settings_(settings),
      row_length_(static_cast<Index>(kernels::pad_label_count(data.labels().size()))) {
  check_training_input(data, settings);
  set_data(data);
  weights.setZero(feature_totals_.size() * row_length_);
  residuals_.resize(std::ssize(data));
  report_.events = data.size();
  report_.l2 = settings.l2;
}

void training_state::set_data(const events& data) {
  data_ = &data;
  Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(std::ssize(data.features()));
  Eigen::ArrayXd reciprocals = counts;
  for_each_entry([&](size_t /*event*/, Index feature, double value) {
    counts[feature] += 1;
    reciprocals[feature] += 1 / std::abs(value);
  });
  feature_totals_ = (counts > 0).select(counts.square() / reciprocals, 0);
}

size_t training_state::max_iterations() const {
  constexpr size_t max_stop_after = 1'000'000'000;  // Fits in an int.
  constexpr size_t budget = 10'000'000'000;
  if (settings_.stop_after != 0) return std::min(settings_.stop_after, max_stop_after);
  const size_t cost = (data_->feature_ids().size() + data_->size()) * data_->labels().size();
  return std::clamp<size_t>(budget / cost, 5000, 200'000);
}

double training_state::evaluate(const VectorXd& point, double* probabilities) {
  const double l2 = settings_.l2;
  gradient_ = basis_ != nullptr ? basis_->to_original_weights(point) : point;
  const double penalty = l2 / 2 * gradient_.squaredNorm();
  gradient_ *= -l2;
  if (basis_ != nullptr) gradient_ = basis_->from_original_gradient(std::move(gradient_));
  const double loss =
      kernels::sum_loss(*data_, point.data(), gradient_.data(), residuals_.data(), probabilities);
  report_.log_likelihood = -loss;
  report_.objective = loss + penalty;
  if (l2 == 0) {
    report_.gap = inf;
    report_.converged = (shrink_gradient(settings_.tolerance / 10).array() == 0).all();
  } else {
    // The objective is strongly convex, with a curvature of at least l2. Rounding error in the
    // gradient of a large feature would dominate that bound, although its own curvature is huge.
    constexpr double relative_rounding = 1e-12;
    VectorXd significant = shrink_gradient(relative_rounding);
    if (basis_ != nullptr) significant = basis_->to_original_gradient(std::move(significant));
    report_.gap = significant.squaredNorm() / (2 * l2);
    // Half of the tolerance is left for rounding in the conversion from a basis.
    const double tolerance = settings_.tolerance / (basis_ != nullptr ? 2 : 1);
    report_.converged = report_.gap <= tolerance * (report_.objective - report_.gap);
  }
  report_.converged &= std::isfinite(report_.objective);
  return -report_.objective;
}

VectorXd training_state::shrink_gradient(double tolerance) const {
  Eigen::ArrayXd magnitudes = Eigen::ArrayXd::Zero(feature_totals_.size());
  if (!data_->values().empty()) {
    for_each_entry([&](size_t event, Index feature, double value) {
      magnitudes[feature] += residuals_.data()[event] * std::abs(value);
    });
  }
  VectorXd result = gradient_;
  for (Index j = 0; j < magnitudes.size(); ++j) {
    const double limit = tolerance * std::max(magnitudes[j], feature_totals_[j]);
    auto row = result.segment(j * row_length_, row_length_).array();
    row -= row.min(limit).max(-limit);
  }
  return result;
}

void training_state::run_in_basis(const feature_basis& basis, const std::function<void()>& run) {
  if (basis.is_identity()) {
    run();
    return;
  }
  const events& original = *data_;
  const events transformed = basis.transform_events();
  set_data(transformed);
  basis_ = &basis;
  weights = basis.from_original_weights(std::move(weights));
  run();
  weights = basis.to_original_weights(std::move(weights));
  basis_ = nullptr;
  set_data(original);

  const training_report in_basis = report_;
  evaluate(weights);
  const double excess = std::max(report_.objective - in_basis.objective, 0.0);
  report_.gap = in_basis.gap + excess;
  const double error = settings_.l2 > 0 ? report_.gap : excess;
  report_.converged =
      in_basis.converged && error <= settings_.tolerance * (report_.objective - error);
}

void training_state::evaluate_with_duals(double dual_entropy) {
  const double loss = kernels::sum_loss(*data_, weights.data(), nullptr, nullptr, nullptr);
  const double penalty = settings_.l2 / 2 * weights.squaredNorm();
  const double lower_bound = dual_entropy - penalty;
  report_.log_likelihood = -loss;
  report_.objective = loss + penalty;
  report_.gap = std::max(report_.objective - lower_bound, 0.0);
  report_.converged = report_.gap <= settings_.tolerance * lower_bound;
}

void training_state::count_iteration(const char* stage) {
  ++report_.iterations;
  support::report_progress(settings_.on_progress, {stage, report_.iterations});
}

bool training_state::has_reached_stop_after() const {
  return settings_.stop_after != 0 && report_.iterations >= settings_.stop_after;
}

void run_trainer(training_state& state) {
  // Dual ascent and iterative scaling store a row for each event.
  constexpr size_t max_entries = (size_t{4} << 30U) / sizeof(double);
  const bool fits_in_memory = state.data().size() * state.row_length() <= max_entries;
  const bool is_fast = state.settings().method == trainer::fast;
  const double l2 = state.settings().l2;
  // A label's indicator has a variance of about 1 / labels.
  const auto make_basis = [&] {
    return feature_basis(state.data(), l2 * static_cast<double>(state.data().labels().size()));
  };
  if (is_fast) {
    if (l2 > 0 && fits_in_memory) run_dual_ascent(state);
    if (state.is_finished()) return;
    const feature_basis basis = make_basis();
    state.run_in_basis(basis, [&] { run_lbfgs(state, basis); });
  } else if (fits_in_memory) {
    run_iterative_scaling(state);
    // Counts of nearly dependent features can match while their difference has not been fitted.
    if (l2 == 0) state.run_in_basis(make_basis(), [&] { state.evaluate(state.weights); });
  } else {
    throw limit_exceeded("iterative scaling would need more than 4 GiB; use the fast trainer");
  }
  if (state.is_finished()) return;
  throw error(fmt::format(
      "training did not converge in {} iterations (objective {:.9g}); {}, increase l2 or "
      "tolerance, or set stop_after (--stop-after)",
      state.report().iterations, state.report().objective,
      is_fast ? "standardize the real-valued features and clip their outliers"
              : "use the fast trainer"));
}

}  // namespace entrodraw::maxent
