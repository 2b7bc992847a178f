// The adapters, on mock engines that have the names and the extreme results of the real ones.

#include <cstdint>
#include <string>

#include <entrodraw/clhep.hpp>
#include <entrodraw/root.hpp>

#include "support/catch.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): the adapter reads the names of these types.
struct TRandom {
  virtual ~TRandom() = default;
  double Rndm() { return ++call_count, value; }

  double value = 0.3;
  int call_count = 0;
};
struct TRandom3 : TRandom {};
// NOLINTEND(misc-use-internal-linkage)

namespace {

struct user_random : TRandom {};

struct mock_clhep_engine {
  [[nodiscard]] std::string name() const { return engine_name; }
  double flat() { return ++call_count, value; }

  std::string engine_name;
  double value = 0.3;
  int call_count = 0;
};

}  // namespace

TEST_CASE("a CLHEP engine is called as often as its resolution requires") {
  const auto [name, expected] =
      GENERATE(Catch::Generators::table<std::string, int>({{"MixMaxRng", 1},
                                                           {"RanluxppEngine", 1},
                                                           {"Ranlux64Engine", 1},
                                                           {"UserEngine", 1},
                                                           {"MTwistEngine", 2},
                                                           {"RanluxEngine", 2},
                                                           {"RanecuEngine", 2},
                                                           {"HepJamesRandom", 2}}));
  mock_clhep_engine engine{name};
  const std::uint64_t word = entrodraw::make_clhep_source(engine)();
  CHECK(engine.call_count == expected);
  CHECK_THAT(static_cast<double>(word) * 0x1p-64, WithinAbs(0.3, 1e-7));
}

TEST_CASE("the extreme results of a CLHEP engine reach the ends of the word's range") {
  const auto [name, min_value, max_value] =
      GENERATE(Catch::Generators::table<std::string, double, double>(
          {{"MixMaxRng", 0x1p-61, 1 - 0x1p-53},
           {"HepJamesRandom", 0x1p-24, 1 - 0x1p-24},
           {"RanecuEngine", 4.6566128e-10, 2147483562 * 4.6566128e-10}}));
  mock_clhep_engine engine{name, min_value};
  auto source = entrodraw::make_clhep_source(engine);
  CHECK(source() == 0);
  engine.value = max_value;
  CHECK(~source() < 8);
}

TEST_CASE("a ROOT generator is identified by its dynamic type") {
  TRandom3 twister;
  twister.value = 0x1p-31;  // The second of its results, but the first of TRandom's.
  CHECK(entrodraw::make_root_source<TRandom>(twister)() >> 32 == 1);
  CHECK(twister.call_count == 2);
  TRandom congruential;
  congruential.value = 0x1p-31;
  CHECK(entrodraw::make_root_source(congruential)() == 0);
  user_random unknown;
  entrodraw::make_root_source<TRandom>(unknown)();
  CHECK(unknown.call_count == 1);
}
