#include "support/parallel.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <entrodraw/error.hpp>

#include "support/catch.hpp"
#include "support/random_numbers.hpp"

using entrodraw::support::for_each_index;
using entrodraw::support::resolve_thread_count;

TEST_CASE("the resolved thread count is in [1, 256]") {
  CHECK(resolve_thread_count(0) == std::clamp(std::thread::hardware_concurrency(), 1U, 256U));
  CHECK(resolve_thread_count(1) == 1);
  CHECK(resolve_thread_count(256) == 256);
  CHECK(resolve_thread_count(~0U) == 256);
}

TEST_CASE("for_each_index runs each index once, on at most thread_count threads") {
  const std::size_t thread_count = GENERATE(0U, 1U, 2U, 7U);
  const std::size_t count = GENERATE(0U, 1U, 3U, 500U);
  std::vector<int> call_counts(count);
  std::vector<std::thread::id> thread_ids(count);
  for_each_index(count, thread_count, [&](std::size_t i) {
    ++call_counts[i];
    thread_ids[i] = std::this_thread::get_id();
    std::this_thread::yield();
  });
  CHECK(call_counts == std::vector<int>(count, 1));
  std::set<std::thread::id> workers(thread_ids.begin(), thread_ids.end());
  workers.erase(std::this_thread::get_id());
  CHECK(workers.size() < std::max<std::size_t>(thread_count, 1));
}

TEST_CASE("for_each_index rethrows the exception of the lowest failing index") {
  constexpr std::size_t count = 40;
  random_numbers random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const std::size_t thread_count = 1 + random.uniform_index(6);
    const std::size_t first_failure = random.uniform_index(count);
    const std::size_t period = 1 + random.uniform_index(3);
    std::vector<int> call_counts(count);
    const auto job = [&](std::size_t i) {
      ++call_counts[i];
      if (i == first_failure) std::this_thread::yield();  // Lets a higher index fail earlier.
      if (i >= first_failure && (i - first_failure) % period == 0) {
        throw entrodraw::limit_exceeded(std::to_string(i));
      }
    };
    CAPTURE(thread_count, first_failure, period);
    REQUIRE_THROWS_MATCHES(for_each_index(count, thread_count, job), entrodraw::limit_exceeded,
                           Catch::Matchers::Message(std::to_string(first_failure)));
    for (std::size_t i = 0; i <= first_failure; ++i) REQUIRE(call_counts[i] == 1);
    // Each thread stops at its first failure.
    REQUIRE(std::cmp_less_equal(std::ranges::count(call_counts, 1),
                                first_failure + 1 + (thread_count - 1) * period));
  }
}
