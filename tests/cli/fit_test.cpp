#include <algorithm>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "support/estimate_cases.hpp"
#include "support/program.hpp"

namespace {

void write_events(const scratch_directory& directory) {
  estimate_cases::generator rng(1);
  std::string text = "beam,energy (MeV),cosine,w\n";
  for (int row = 0; row < 500; ++row) {
    const double beam = 1 + estimate_cases::uniform(rng);
    for (const double value :
         {beam, 5 * beam + estimate_cases::normal(rng) / 5, estimate_cases::uniform(rng)}) {
      text += std::to_string(value) + ",";
    }
    text += beam < 1.5 ? "0\n" : "2\n";
  }
  directory.write("events.csv", text);
}

/// The mean of every `stride`-th number that a command prints.
double sample_mean(const scratch_directory& directory, const std::string& arguments,
                   std::size_t stride = 1) {
  constexpr std::size_t draw_count = 2000;
  const std::vector<double> numbers =
      run_program(directory, arguments + " --seed 1 -n " + std::to_string(draw_count)).numbers();
  REQUIRE(numbers.size() == draw_count * stride);
  double sum = 0;
  for (std::size_t i = 0; i < numbers.size(); i += stride) sum += numbers[i];
  return sum / draw_count;
}

}  // namespace

// The tolerances exceed four standard deviations.
TEST_CASE("fit saves each kind of model, and sample draws from it") {
  const scratch_directory directory;
  write_events(directory);
  const auto run_fit = [&](const std::string& arguments) {
    const program_result result = run_program(directory, "fit events.csv -o m.edraw " + arguments);
    INFO(result.errors);
    REQUIRE(result.status == 0);
  };
  run_fit("--column beam --domain 1:2 --weights w");
  CHECK_THAT(sample_mean(directory, "sample -m m.edraw"), WithinAbs(1.75, 0.05));
  run_fit("--column 2 --column cosine=0:1");
  CHECK_THAT(sample_mean(directory, "sample -m m.edraw", 2), WithinAbs(7.5, 0.3));
  run_fit("--column 2 --given beam");
  CHECK_THAT(sample_mean(directory, "sample -m m.edraw --param beam=1.2"), WithinAbs(6, 0.15));
  run_fit("--column 2 --given beam --no-table");
  CHECK_THAT(sample_mean(directory, "sample -m m.edraw --given 1.2"), WithinAbs(6, 0.15));
  for (const std::string method : {"standard", "network"}) {
    run_fit("--column 'energy (MeV)' --column 3 --given beam=0:3 --encoder " + method);
    CHECK_THAT(sample_mean(directory, "sample -m m.edraw --given 1.2", 2), WithinAbs(6, 0.15));
    CHECK_THAT(run_program(directory, "sample -m m.edraw").error_message(),
               contains_text("--given"));
  }
  CHECK_THAT(
      sample_mean(directory, "sample 'exp(-x)' -d 0:inf --encoder network --decoder network"),
      WithinAbs(1, 0.1));
}

TEST_CASE("fit reports invalid input with its line or cause") {
  const scratch_directory directory;
  directory.write("bad.csv", "# masses\nm,k\n1,3\n2,3\n9,3\n");
  CHECK_THAT(run_program(directory, "fit bad.csv --column m -d 0:5 -o m.edraw").error_message(),
             contains_text("line 5"));
  CHECK_THAT(run_program(directory, "fit bad.csv --column k -o m.edraw").error_message(),
             contains_text("constant"));
  CHECK_THAT(run_program(directory, "fit bad.csv --decoder network -o m.edraw").error_message(),
             contains_text("requires --encoder network"));
}

TEST_CASE("fit keeps a point mass") {
  const scratch_directory directory;
  const std::string path = ENTRODRAW_TEST_DATA "/cases/point_mass.csv";
  REQUIRE(run_program(directory, "fit '" + path + "' --domain 0:inf -o m.edraw").status == 0);
  CHECK_THAT(run_program(directory, "cdf -m m.edraw -x 0").numbers().at(0), WithinAbs(0.6, 1e-9));
  const auto draws = run_program(directory, "sample -m m.edraw --seed 1 -n 2000").numbers();
  CHECK_THAT(static_cast<double>(std::ranges::count(draws, 0.0)) / 2000, WithinAbs(0.6, 0.045));
}

TEST_CASE("fit drops rows with missing values only on request, and reports them") {
  const scratch_directory directory;
  const std::string fit =
      "fit '" ENTRODRAW_TEST_DATA "/cases/missing_values.csv' --column level -o m.edraw --json";
  CHECK_THAT(run_program(directory, fit).error_message(),
             contains_text("line 3") && contains_text("set --drop-missing"));
  const auto report = nlohmann::json::parse(run_program(directory, fit + " --drop-missing").output);
  CHECK(report.at("observations") == 6);
  CHECK(report.at("dropped_rows") == 2);
}
