#include <entrodraw/philox.hpp>

#include <cstdint>
#include <random>

#include "support/catch.hpp"

namespace {

using entrodraw::philox;

TEST_CASE("philox gives the known answers of Random123 and of std::philox4x32") {
  STATIC_REQUIRE(std::uniform_random_bit_generator<philox>);
  philox rng(0);
  CHECK(rng() == 0x6627E8D5E169C58DU);
  CHECK(rng() == 0xBC57AC4C9B00DBD8U);
  CHECK(static_cast<std::uint32_t>(philox::get_words(20111115, 2499).odd) == 1955073260U);
}

TEST_CASE("philox starts or skips to any offset") {
  const std::uint64_t first = GENERATE(std::uint64_t{0}, (std::uint64_t{1} << 33) - 3);
  philox sequential(7, first);
  for (std::uint64_t step = 0; step < 8; ++step) {
    const std::uint64_t expected = sequential();
    philox skipping(7, 1);
    skipping.discard(first + step - 1);
    CHECK(skipping() == expected);
    CHECK(philox(7, first + step)() == expected);
    CHECK(philox(7 + (std::uint64_t{1} << 32), first + step)() != expected);
  }
}

}  // namespace
