#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <thread>
#include <vector>

namespace entrodraw::support {

/// The thread count for a value of `options::threads`, in which 0 means one per core.
inline unsigned resolve_thread_count(unsigned requested) {
  constexpr unsigned limit = 256;
  return std::clamp(requested != 0 ? requested : std::thread::hardware_concurrency(), 1U, limit);
}

/// Calls job(i) for each i in [0, count) on up to `thread_count` threads, including the caller's.
/// Rethrows the exception of the lowest failing i, so the outcome is independent of scheduling.
template <class Job>
void for_each_index(std::size_t count, std::size_t thread_count, const Job& job) {
  thread_count = std::min(thread_count, count);
  std::atomic<std::size_t> next_index = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto run_jobs = [&] {
    for (std::size_t i = next_index++; i < count; i = next_index++) {
      try {
        job(i);
      } catch (...) {
        failures[i] = std::current_exception();
        next_index = count;
      }
    }
  };
  {
    std::vector<std::jthread> workers;
    while (workers.size() + 1 < thread_count) workers.emplace_back(run_jobs);
    run_jobs();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace entrodraw::support
