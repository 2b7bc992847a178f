#include "family/model/training_budget.hpp"

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "support/progress.hpp"

namespace entrodraw::families {

training_budget::training_budget(const options& settings, bool counts_calls)
    : settings_(settings), counts_calls_(counts_calls) {
  if (!(settings.max_seconds >= 0)) {
    throw invalid_argument(
        fmt::format("max_seconds must not be negative, got {}", settings.max_seconds));
  }
}

void training_budget::add_calls(std::size_t count) {
  const std::size_t total = count_ += count;
  if (is_within_limits(total, 1)) return;
  is_interrupted_ = true;
  throw_exceeded(1);
}

void training_budget::check(double fraction) const {
  support::report_progress(settings_.on_progress, {"training", count_});
  if (!is_within_limits(count_, fraction)) throw_exceeded(fraction);
}

void training_budget::check_interruption() const {
  if (is_interrupted_) throw_exceeded(1);
}

bool training_budget::allows_refinement(std::size_t pending) const {
  constexpr double max_fraction = 0.7;  // The rest is for the last step and the final checks.
  const std::size_t count = count_ + (counts_calls_ ? 0 : pending);
  support::report_progress(settings_.on_progress, {"training", count});
  return is_within_limits(count, max_fraction);
}

bool training_budget::is_within_limits(std::size_t count, double fraction) const {
  const auto max_count = static_cast<double>(settings_.max_evaluations);
  return (max_count == 0 || static_cast<double>(count) <= fraction * max_count) &&
         (settings_.max_seconds == 0 || get_seconds() <= fraction * settings_.max_seconds);
}

double training_budget::get_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void training_budget::throw_exceeded(double fraction) const {
  const bool is_late =
      settings_.max_seconds > 0 && get_seconds() > fraction * settings_.max_seconds;
  throw limit_exceeded(
      fmt::format("training exceeded {}; raise it, loosen the tolerance or narrow the ranges",
                  is_late ? fmt::format("max_seconds ({})", settings_.max_seconds)
                          : fmt::format("max_evaluations ({})", settings_.max_evaluations)));
}

}  // namespace entrodraw::families
