#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "multivariate/support.hpp"
#include "support/program.hpp"

namespace {

/// The number that follows a name in a report.
double parse_field(const std::string& report, const std::string& name) {
  return std::stod(report.substr(report.find(name + " ") + name.size()));
}

}  // namespace

TEST_CASE("the program trains, samples, integrates and plots several variables") {
  const scratch_directory directory;
  const program_result trained =
      run_program(directory,
                  "train '-x^2-k*y' --log --const k=2 --var x=-inf:inf --var y=0:inf --point 0,1 "
                  "--max-evaluations 1e6 -o model.edraw");
  REQUIRE(trained.status == 0);
  CHECK(parse_field(trained.output, "acceptance") > 0.8);

  const std::vector<double> points =
      run_program(directory, "sample --model model.edraw -n 5000 --seed 1").numbers();
  REQUIRE(points.size() == 10'000);
  check_mean(5000, 0.5, [&](std::size_t n) { return points[2 * n] * points[2 * n]; });
  check_mean(5000, 0.5, [&](std::size_t n) { return points[2 * n + 1]; });

  for (const std::string extra_options : {"", " -n 3e6 --seed 2"}) {
    const std::string report =
        run_program(directory, "integrate -m model.edraw" + extra_options).output;
    check_integral({parse_field(report, "integral"), parse_field(report, "integral_error"), 0},
                   std::sqrt(std::numbers::pi) / 2);
  }

  CHECK(run_program(directory, "plot -m model.edraw -n 5000 -o corner.svg").status == 0);
  CHECK_THAT(directory.read("corner.svg"), contains_text(">y</text>"));
  CHECK_THAT(directory.read("corner.svg"), contains_text("</svg>"));
}

TEST_CASE("the program reports invalid variables in one line") {
  const scratch_directory directory;
  const auto check_error = [&directory](const char* arguments, const char* expected) {
    CHECK_THAT(run_program(directory, arguments).error_message(), contains_text(expected));
  };
  check_error("sample x --var x=0:1", "--var for each");
  check_error("sample x --var x=0:1 --var y=0:1 --domain 0:1", "--domain");
  check_error("sample x --var x=0:1 --var y", "--var");
  check_error("sample x*z --var x=0:1 --var y=0:1", "z");
  check_error("sample x --var x=0:1 --var y=0:1 --point 0.5", "2 numbers");
  check_error("integrate x-y --var x=0:1 --var y=0:1", "negative");
}

TEST_CASE("the program writes signed events of an integer variable, and resumes from a model") {
  const scratch_directory directory;
  const std::string options = " --var x=0:1 --var n=-1:1:int --partial --max-evaluations 3000 ";
  REQUIRE(run_program(directory, "train 'x*n'" + options + "-o first.edraw").status == 0);
  const std::vector<double> rows =
      run_program(directory, "sample 'x*n*2'" + options + "--warm-start first.edraw -n 100")
          .numbers();
  REQUIRE(rows.size() == 300);
  for (std::size_t n = 0; n < rows.size(); n += 3) {
    CHECK(rows[n + 1] == std::copysign(1, rows[n + 2]));
  }
  CHECK(run_program(directory, "plot -m first.edraw -o corner.svg").status != 0);
}
