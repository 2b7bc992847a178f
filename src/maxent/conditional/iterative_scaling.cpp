// Generalized (Darroch and Ratcliff) and improved (Della Pietra et al.) iterative scaling. With
// f#(h) at least the sum of the features of context h, Jensen's inequality bounds the gain of a
// step from below by a sum with one term for each weight w. Each term is maximal at the root of
//
//   observed - l2 (w + step) = sum over events of value p(label | h) exp(step f#(h)).
//
// IIS takes each context's own sum for f#, and GIS the largest of them, which makes the right side
// one exponential. Neither can increase the objective.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

#include "maxent/conditional/training.hpp"

namespace entrodraw::maxent {
namespace {

/// Rounds up to six significant bits, which keeps small integers and leaves few distinct values.
double quantize_sum(double sum) {
  int exponent = 0;
  const double fraction = std::frexp(sum, &exponent);
  return std::ldexp(std::ceil(64 * fraction), exponent - 6);
}

std::vector<double> compute_context_sums(const training_state& state) {
  std::vector<double> sums(state.data().size());
  state.for_each_entry([&](size_t event, Index feature, double value) {
    if (value < 0) {
      throw invalid_argument(fmt::format(
          "feature '{:.60}' is negative ({}) in event {}; use the fast trainer, not gis or iis",
          state.data().features().names()[feature], value, event + 1));
    }
    sums[event] += value;
  });
  if (state.settings().method == trainer::gis) {
    std::ranges::fill(sums, std::ranges::max(sums));
  } else {
    std::ranges::transform(sums, sums.begin(), quantize_sum);
  }
  return sums;
}

class iterative_scaling {
 public:
  explicit iterative_scaling(training_state& state)
      : state_(state), probabilities_(state.row_length(), std::ssize(state.data())) {
    const std::vector<double> sums = compute_context_sums(state);
    std::map<std::pair<Index, double>, Index> groups;
    state.for_each_entry([&](size_t event, Index feature, double /*value*/) {
      groups.try_emplace({feature, sums[event]});
    });
    first_group_.resize(state.data().features().size() + 1);
    for (auto& [key, index] : groups) {
      index = std::ssize(group_sums_);
      group_sums_.push_back(key.second);
      ++first_group_[key.first + 1];
    }
    std::partial_sum(first_group_.begin(), first_group_.end(), first_group_.begin());
    state.for_each_entry([&](size_t event, Index feature, double /*value*/) {
      group_of_entry_.push_back(groups[{feature, sums[event]}]);
    });
  }

  void evaluate() { state_.evaluate(state_.weights, probabilities_.data()); }

  void take_step() {
    expected_.setZero(state_.row_length(), std::ssize(group_sums_));
    auto group = group_of_entry_.begin();
    state_.for_each_entry([&](size_t event, Index /*feature*/, double value) {
      expected_.col(*group++) += value * probabilities_.col(static_cast<Index>(event));
    });
    for (size_t feature = 0; feature + 1 < first_group_.size(); ++feature) {
      if (first_group_[feature] == first_group_[feature + 1]) continue;
      for (Index label = 0; std::cmp_less(label, state_.data().labels().size()); ++label) {
        const Index index = static_cast<Index>(feature) * state_.row_length() + label;
        state_.weights[index] += solve_step(feature, label, state_.gradient()[index]);
      }
    }
  }

 private:
  /// Newton's method on gradient - l2 step - sum of expected (exp(step f#) - 1), which is concave
  /// and decreasing. The step is bounded, since a count of zero has no root without a prior.
  double solve_step(size_t feature, Index label, double gradient) const {
    constexpr int max_iterations = 50;
    constexpr double tolerance = 1e-5;  // The error is about f# times the last change squared.
    const double l2 = state_.settings().l2;
    const double max_step = 10 / group_sums_[first_group_[feature + 1] - 1];
    double step = 0;
    for (int iteration = 0; iteration < max_iterations; ++iteration) {
      double residual = gradient - l2 * step;
      double slope = l2 + 1e-300;
      for (size_t g = first_group_[feature]; g < first_group_[feature + 1]; ++g) {
        const double expected = expected_(label, static_cast<Index>(g));
        const double growth = step == 0 ? 0 : std::expm1(step * group_sums_[g]);
        residual -= expected * growth;
        slope += expected * (1 + growth) * group_sums_[g];
      }
      const double previous = step;
      step = std::clamp(step + residual / slope, -max_step, max_step);
      if (std::abs(step - previous) <= tolerance * max_step) break;
    }
    return step;
  }

  training_state& state_;
  MatrixXd probabilities_;
  // A group is a feature with one value of f#. They are sorted by feature, then by f#.
  std::vector<double> group_sums_;
  std::vector<size_t> first_group_;
  std::vector<Index> group_of_entry_;
  MatrixXd expected_;
};

}  // namespace

void run_iterative_scaling(training_state& state) {
  iterative_scaling scaling(state);
  scaling.evaluate();
  while (!state.is_finished() && state.report().iterations < state.max_iterations()) {
    scaling.take_step();
    state.count_iteration("iterative scaling");
    scaling.evaluate();
  }
}

}  // namespace entrodraw::maxent
