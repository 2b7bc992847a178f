#include <cmath>
#include <numbers>
#include <string>

#include "support/catch.hpp"
#include "support/program.hpp"

TEST_CASE("every number on the command line is a constant formula") {
  const scratch_directory directory;
  const auto run = [&](const std::string& arguments) { return run_program(directory, arguments); };
  const auto [arguments, expected] = GENERATE(table<std::string, double>({
      {"quantile 1 -d '0:sqrt(2)' -u 1/2", std::numbers::sqrt2 / 2},
      {"quantile 1 -d '0:2*Q' -u 'min(Q,0.25),0' -c E=_e -c 'Q=ln(E)'", 0.5},
      {"quantile 1 -d 'Q>1?1:0:Q>1?3:TMath::Pi()' -u 1 -c Q=1", std::numbers::pi},
      {"quantile 1 -d 0:4 --cut 'Q:2*Q' --tolerance 'Q*10^-9' -u 0.5 -c Q=1", 1.5},
      {"cdf 'x^k' -d '0:k>0?k:1' -p 'k=m:2*m' -p 'k=m>0?2:1' -c m=1 -x 1", 0.125},
      {"cdf 1 -d '0:Sqrt[E]' -p E=1:4 -p E=4 -x 1", 0.5},
  }));
  CAPTURE(arguments);
  CHECK_THAT(run(arguments).numbers().at(0), WithinAbs(expected, 1e-7));
}

TEST_CASE("a count is a formula, and an invalid number names its option and its cause") {
  const scratch_directory directory;
  const auto run = [&](const std::string& arguments) { return run_program(directory, arguments); };
  CHECK(run("sample x -d 0:1 -n 2^N -c N=4").numbers().size() == 16);
  CHECK_THAT(run("sample x -d 0:1 -n 5/2").error_message(), contains_text("non-negative integer"));
  CHECK_THAT(run("sample x -d 0:1 --seed 2^60+1").error_message(), contains_text("plain digits"));
  CHECK_THAT(run("sample x -d 0:2*Q").error_message(),
             contains_text("--domain") && contains_text("unknown name Q"));
  CHECK_THAT(run("sample x -d '0:sqrt(-1)'").error_message(), contains_text("gives NaN"));
}
