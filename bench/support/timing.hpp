#pragma once

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <ctime>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

namespace bench {

/// CPU time used by all threads of this process.
inline double get_cpu_seconds() {
  std::timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// The minimum CPU seconds of each job over `round_count` rounds. Jobs are interleaved, so a
/// change in the machine's load affects them all. A job should last a millisecond or more.
inline std::vector<double> measure_seconds(const std::vector<std::function<void()>>& jobs,
                                           int round_count = 9) {
  std::vector<double> min_seconds(jobs.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < round_count; ++round) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      const double start = get_cpu_seconds();
      jobs[job]();
      benchmark::ClobberMemory();
      min_seconds[job] = std::min(min_seconds[job], get_cpu_seconds() - start);
    }
  }
  return min_seconds;
}

/// A job that calls `call` `count` times and keeps each result from being optimized away.
template <class Call>
std::function<void()> repeat_call(std::size_t count, Call call) {
  return [count, call]() mutable {
    for (std::size_t i = 0; i < count; ++i) benchmark::DoNotOptimize(call());
  };
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

/// Prints a value, such as a speed-up, that should be at least `target`.
inline void print_at_least(std::string_view measure, double value, double target) {
  fmt::print("{:<60} {:>9.3g}  target >= {:<7g} {}\n", measure, value, target,
             value >= target ? "met" : "MISSED");
}

/// Prints a value, such as a size, that should not exceed `target`.
inline void print_at_most(std::string_view measure, double value, double target) {
  fmt::print("{:<60} {:>9.3g}  target <= {:<7g} {}\n", measure, value, target,
             value <= target ? "met" : "MISSED");
}

}  // namespace bench
