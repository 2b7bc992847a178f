#include <cmath>

#include "support/catch.hpp"
#include "support/program.hpp"

TEST_CASE("the program prints integers exactly, and saves their distribution") {
  const scratch_directory directory;
  CHECK(run_program(directory, "sample 1 --domain n=1e5:1e5:int -n 2").output ==
        "100000\n100000\n");
  REQUIRE(run_program(directory, "train '0.5^k' --domain k=0:inf:int -o g.edraw").status == 0);
  CHECK(run_program(directory, "quantile -m g.edraw -u 0.4,0.9").output == "0\n3\n");
  CHECK_THAT(run_program(directory, "cdf -m g.edraw --upper -x 2.5").numbers().at(0),
             WithinRel(0.125, 1e-10));
  CHECK_THAT(run_program(directory, "info -m g.edraw").output, contains_text("discrete"));
  CHECK_THAT(run_program(directory, "sample n --domain 0:3:int --line 1=0.5").error_message(),
             contains_text("--line cannot be combined with an integer --domain"));
}

TEST_CASE("the program trains families over integers") {
  const scratch_directory directory;
  REQUIRE(run_program(directory, "train 'm^n/gamma(n+1)' --domain n=0:inf:int -p m=1:5 -o p.edraw")
              .status == 0);
  CHECK_THAT(run_program(directory, "cdf -m p.edraw -p m=2 -x 1").numbers().at(0),
             WithinAbs(3 * std::exp(-2), 1e-7));
  CHECK_THAT(run_program(directory, "sample -m p.edraw").error_message(),
             contains_text("m requires a value"));
  CHECK(run_program(directory, "quantile 1 --domain n=0:N:int -p N=1:9:int -p N=7 -u 1").output ==
        "7\n");
  directory.write("sigma.csv", "E,elastic,capture\n1,1,0\n3,1,6\n");
  CHECK(run_program(directory, "cdf --alternatives sigma.csv --law linear -p E=2 -x 0").output ==
        "0.25\n");
  CHECK(run_program(directory, "sample --alternatives sigma.csv -p E=2").status == 2);
}
