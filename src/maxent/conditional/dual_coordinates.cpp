// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang). Each event has a distribution, its
// dual. The method maximizes their entropy minus |observed - expected counts|^2 / (2 l2).

#include <algorithm>
#include <cassert>
#include <numeric>
#include <vector>

#include <entrodraw/engine.hpp>

#include "maxent/conditional/event_kernels.hpp"
#include "maxent/conditional/training.hpp"

namespace entrodraw::maxent {
namespace {

/// Unlike std::shuffle, this is the same with every standard library.
void shuffle_events(std::vector<std::uint32_t>& order, engine& random) {
  for (size_t count = order.size(); count > 1; --count) {
    std::swap(order[count - 1], order[(random() >> 32U) * count >> 32U]);
  }
}

class dual_coordinates {
 public:
  explicit dual_coordinates(training_state& state)
      : state_(state),
        duals_(state.data().size() * state.row_length()),
        gaps_(state.data().size()) {
    // Zero weights correspond to duals with all their mass on the observed labels.
    for (size_t event = 0; event < gaps_.size(); ++event) {
      duals_[event * state.row_length() + state.data().label_ids()[event]] = 1;
    }
  }

  /// Visits every event, and returns an estimate of the duality gap during the sweep.
  double sweep_all() {
    order_.resize(gaps_.size());
    std::iota(order_.begin(), order_.end(), 0);
    sweep();
    return std::accumulate(gaps_.begin(), gaps_.end(), 0.0) / 2;
  }

  /// Revisits the few events that account for most of the gap, since their steps are short.
  void sweep_largest_gaps(double gap) {
    const double threshold = gap / static_cast<double>(gaps_.size());
    std::erase_if(order_, [&](std::uint32_t event) { return gaps_[event] < threshold; });
    constexpr size_t max_rounds = 100;  // Below it, the work is about one full sweep.
    const size_t round_count = std::min(gaps_.size() / (order_.size() + 1), max_rounds);
    for (size_t round = 0; round < round_count; ++round) sweep();
  }

  void update_report() { state_.evaluate_with_duals(kernels::sum_entropy(duals_)); }

 private:
  void sweep() {
    shuffle_events(order_, random_);
    kernels::sweep_duals(state_.data(), order_, state_.settings().l2, duals_.data(),
                         state_.weights.data(), gaps_.data());
  }

  training_state& state_;
  std::vector<double> duals_;
  std::vector<float> gaps_;
  std::vector<std::uint32_t> order_;
  engine random_{1};
};

}  // namespace

void run_dual_ascent(training_state& state) {
  assert(state.settings().l2 > 0);
  constexpr size_t window = 16;  // The gap must at least halve over this many iterations.
  constexpr size_t first_check = 3;
  const double check_tolerance = 1.5 * state.settings().tolerance;
  dual_coordinates duals(state);
  std::vector<double> history;
  double objective = 0;
  for (;;) {
    const double gap = history.emplace_back(duals.sweep_all());
    state.count_iteration("dual ascent");
    const bool is_slow =
        history.size() > window && !(gap < history[history.size() - 1 - window] / 2);
    const bool must_stop = is_slow || state.has_reached_stop_after();
    // The exact gap costs a pass, so it is computed only when the estimate is near the tolerance.
    if (must_stop || history.size() == first_check || gap <= check_tolerance * objective) {
      duals.update_report();
      const training_report& report = state.report();
      objective = report.objective - std::min(report.gap, report.objective / 2);
      if (must_stop || report.converged) return;
    }
    duals.sweep_largest_gaps(gap);
  }
}

}  // namespace entrodraw::maxent
