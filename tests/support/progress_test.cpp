#include "support/progress.hpp"

#include <cstddef>
#include <stdexcept>
#include <string>

#include "support/catch.hpp"
#include "support/random_numbers.hpp"

using entrodraw::progress;
using entrodraw::support::report_progress;

TEST_CASE("report_progress ignores an empty callback") {
  CHECK_NOTHROW(report_progress({}, {"training", 0}));
}

TEST_CASE("report_progress forwards each state once, and throws cancelled on false") {
  random_numbers random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const std::string stage = "stage " + std::to_string(trial);
    const std::size_t evaluations = random.uniform_index(1'000'000);
    const bool should_continue = random.uniform_index(2) == 0;
    int call_count = 0;
    const auto on_progress = [&](const progress& state) {
      ++call_count;
      CHECK(state.stage == stage);
      CHECK(state.evaluations == evaluations);
      return should_continue;
    };
    const progress state{stage.c_str(), evaluations};
    if (should_continue) {
      CHECK_NOTHROW(report_progress(on_progress, state));
    } else {
      CHECK_THROWS_MATCHES(
          report_progress(on_progress, state), entrodraw::cancelled,
          Catch::Matchers::Message("cancelled by the progress callback at stage: " + stage));
    }
    CHECK(call_count == 1);
  }
}

TEST_CASE("report_progress propagates the callback's own exception") {
  const auto on_progress = [](const progress&) -> bool { throw std::logic_error("interrupted"); };
  CHECK_THROWS_AS(report_progress(on_progress, {"training", 0}), std::logic_error);
}
