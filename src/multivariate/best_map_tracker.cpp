#include "multivariate/best_map_tracker.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::joint {

void best_map_tracker::add_block(const evaluated_block& block) {
  if (!best_) return;
  simd::column best_log_q;
  best_->log_proposal(block.drawn.points.data(), block.drawn.count, best_log_q);
  for (std::size_t n = 0; n < block.drawn.count; ++n) {
    const double log_f = block.log_f[n];
    if (log_f == -inf) continue;
    points_.push_back({log_f - block.log_g[n], log_f - block.log_q[n],
                       log_f - std::fmax(best_log_q[n], -max_magnitude)});
  }
}

// One point can dominate the second moment of w, the integral of f^2 / q. So a map is rejected only
// if the mean of ln q under f, whose error is reliable, is also lower by more than `max_loss`.
map_pointer best_map_tracker::submit_map(const map_pointer& map) {
  constexpr double max_moment_ratio = 1.5;
  constexpr double max_loss = 0.2;
  constexpr double min_sigmas = 4;
  double log_mass_unit = -inf;
  double log_term_unit = -inf;
  for (const auto& [log_mass, log_w, best_log_w] : points_) {
    log_mass_unit = std::max(log_mass_unit, log_mass);
    log_term_unit = std::max(log_term_unit, log_mass + std::max(log_w, best_log_w));
  }
  double moment = 0;
  double best_moment = 0;
  double total_mass = 0;
  term_sums loss;
  for (const auto& [log_mass, log_w, best_log_w] : points_) {
    moment += std::exp(log_mass + log_w - log_term_unit);
    best_moment += std::exp(log_mass + best_log_w - log_term_unit);
    const double mass = std::exp(log_mass - log_mass_unit);
    total_mass += mass;
    loss.add(mass * (log_w - best_log_w));
  }
  points_.clear();
  if (moment <= best_moment) best_ = map;
  const bool is_much_worse =
      moment > max_moment_ratio * best_moment &&
      loss.sum > max_loss * total_mass + min_sigmas * std::sqrt(loss.squares);
  return is_much_worse ? best_ : map;
}

}  // namespace entrodraw::joint
