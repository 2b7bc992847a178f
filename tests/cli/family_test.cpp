#include <cmath>
#include <string>
#include <vector>

#include <entrodraw/joint_family.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

TEST_CASE("the program trains, samples and plots a family") {
  const scratch_directory directory;
  const auto run = [&](const std::string& arguments) { return run_program(directory, arguments); };
  REQUIRE(run("train 'x*(Q-x)' --domain 0:Q --param Q=0:4 -o q.edraw").status == 0);

  const program_result saved = run("sample --model q.edraw --param Q=0.5 -n 50 --seed 1");
  REQUIRE(saved.numbers().size() == 50);
  for (const double x : saved.numbers()) CHECK((x > 0 && x < 0.5));
  CHECK(run("sample 'x*(Q-x)' -d 0:Q -p Q=0:4 -p Q=0.5 -n 50 --seed 1").output == saved.output);
  CHECK_THAT(run("cdf -m q.edraw -p Q=2 -x 0.5").numbers().at(0), WithinAbs(5.0 / 32, 1e-7));
  CHECK_THAT(run("info -m q.edraw --json").output, contains_text("Q=0:4"));
  CHECK_THAT(run("plot -m q.edraw -n 2000 -o -").output, contains_text("95% quantile"));
  CHECK_THAT(run("plot -m q.edraw -p Q=3 -n 2000 -o -").output, contains_text("Q = 3"));

  CHECK_THAT(run("sample -m q.edraw").error_message(), contains_text("Q requires a value"));
  CHECK_THAT(run("sample -m q.edraw -p Q=5").error_message(),
             contains_text("outside the trained range"));
  CHECK_THAT(run("sample -m q.edraw -p Q=0").error_message(), contains_text("threshold"));
  CHECK_THAT(run("sample -m q.edraw -p E=1").error_message(), contains_text("no parameter 'E'"));
  CHECK_THAT(run("train 'x*k' -p k=1:2 -o k.edraw").error_message(), contains_text("--domain"));
}

TEST_CASE("the program trains a family with integer parameters, and draws in a cut") {
  const scratch_directory directory;
  const auto run = [&](const std::string& arguments) { return run_program(directory, arguments); };
  REQUIRE(run("train 'x^(n+m)*(a+b)' -d 0:1 -p n=0:2:int -p m=0:1:int -p a=1:2 -p b=1:2 "
              "--break a=1.25,1.5 --max-seconds 600 -o power.edraw")
              .status == 0);
  CHECK_THAT(run("info -m power.edraw").output,
             contains_text("n=0:2:int") && contains_text("rejection") &&
                 contains_text("quadrature") && contains_text("evaluations"));
  CHECK_THAT(run("info -m power.edraw --json").output, contains_text("evaluations_per_draw"));
  CHECK_THAT(run("plot -m power.edraw -n 200 -o -").output, contains_text("n = 1,"));

  const std::string member = " -m power.edraw -p m=0 -p a=1 -p b=2 -p n=1";
  const std::vector<double> draws = run("sample -n 50 --cut 0.25:0.5" + member).numbers();
  REQUIRE(draws.size() == 50);
  for (const double x : draws) CHECK((x >= 0.25 && x <= 0.5));
  CHECK_THAT(run("quantile -u 0.6 --cut 0.2:0.7" + member).numbers().at(0),
             WithinAbs(std::sqrt(0.31), 1e-7));
  CHECK_THAT(run("quantile -u 0.4 --upper --cut 0.2:0.7" + member).numbers().at(0),
             WithinAbs(std::sqrt(0.31), 1e-7));
  CHECK_THAT(run("sample --cut 2:3" + member).error_message(), contains_text("no probability"));
  CHECK_THAT(run("cdf -x 0 --cut 0:1" + member).error_message(), contains_text("only in sample"));
  CHECK_THAT(run("sample" + member + ".5").error_message(), contains_text("integer"));
}

TEST_CASE("the program checks the options of a family") {
  const scratch_directory directory;
  const auto run = [&](const std::string& arguments) { return run_program(directory, arguments); };
  for (const std::string method : {"inversion", "rejection"})
    CHECK_THAT(run("info 1+k*x -d 0:1 -p k=0:1 --sampling " + method).output,
               contains_text(method));
  CHECK_THAT(run("info x -d 0:1 --sampling rejection").error_message(),
             contains_text("--sampling requires --param"));
  CHECK_THAT(run("info x*k -d 0:1 -p k=1:2 --break j=1").error_message(),
             contains_text("--param j="));
  CHECK_THAT(run("info x*k -d 0:1 -p k=1:2.5:int").error_message(), contains_text("integer"));
  CHECK_THAT(run("info x -d 0:1 --max-seconds 1").error_message(),
             contains_text("--max-seconds is not supported for a distribution"));
  save(entrodraw::joint_family("k+x+y", {{"x", 0, 1}, {"y", 0, 1}}, {{"k", 10, 11}}),
       directory.path("joint.edraw"));
  CHECK_THAT(run("sample -m joint.edraw").error_message(), contains_text("load it in C++"));
}
