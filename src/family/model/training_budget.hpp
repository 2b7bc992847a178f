#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>

#include <entrodraw/options.hpp>

namespace entrodraw::families {

/// Applies `max_evaluations`, `max_seconds` and `on_progress` to the training of a family.
class training_budget {
 public:
  /// With `counts_calls`, only `add_calls` counts evaluations. `settings` must outlive this.
  training_budget(const options& settings, bool counts_calls);

  /// Must precede `count` evaluations of a callable. Throws `limit_exceeded` at either limit.
  /// Thread-safe.
  void add_calls(std::size_t count);
  /// Counts evaluations of a formula, which cannot be done in advance.
  void add_formula_evaluations(std::size_t count) { count_ += counts_calls_ ? 0 : count; }
  [[nodiscard]] std::size_t get_evaluation_count() const { return count_; }

  /// Reports progress, and throws `limit_exceeded` if `fraction` of a limit is exceeded.
  void check(double fraction = 1) const;
  /// Throws again if `add_calls` has thrown. An optional step may have caught that, and skipped a
  /// check.
  void check_interruption() const;
  /// Reports progress, and returns whether there is room for optional work, after `pending`
  /// evaluations of a formula that are not yet counted.
  [[nodiscard]] bool allows_refinement(std::size_t pending) const;

 private:
  [[nodiscard]] double get_seconds() const;
  [[nodiscard]] bool is_within_limits(std::size_t count, double fraction) const;
  [[noreturn]] void throw_exceeded(double fraction) const;

  const options& settings_;
  bool counts_calls_;
  std::atomic<std::size_t> count_ = 0;
  std::atomic<bool> is_interrupted_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace entrodraw::families
