#include <algorithm>

#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

using nlohmann::json;

const std::string sample_directory = " '" ENTRODRAW_TEST_DATA "/samples/'";

}  // namespace

TEST_CASE("maxent solve prints a table or JSON, and saves a model that sample reads") {
  const scratch_directory directory;
  const std::string solve = "maxent solve" + sample_directory + "menu.csv --label meal ";
  CHECK_THAT(run_program(directory, solve + "--expect price=1.75").output,
             contains_text("chicken  0.317520806326"));

  const auto solve_json = [&](const std::string& options) {
    return json::parse(run_program(directory, solve + options + " --json").output);
  };
  const json plain = solve_json("-e price=1.75 -e 'calories<=2000' -e 'calories>=0'");
  CHECK_THAT(plain["probabilities"][0].get<double>(), WithinAbs(0.4662395968372227, 1e-12));
  CHECK_THAT(plain["multipliers"][0].get<double>(), WithinAbs(-0.3841563103759703, 1e-12));
  CHECK(plain["labels"][2] == "fish");
  CHECK_THAT(solve_json("-e price=1:1.5")["expectations"][0].get<double>(), WithinAbs(1.5, 1e-12));
  CHECK(solve_json("-e price=4+-1")["residuals"][0] < -1);
  CHECK_THAT(solve_json("-e price=0:9 --prior calories")["probabilities"][0].get<double>(),
             WithinAbs(0.5, 1e-12));

  CHECK(solve_json("-e price=3 -o fish.edraw")["targets"] == "on the boundary");
  CHECK(run_program(directory, "sample --model fish.edraw -n 3").numbers() ==
        std::vector<double>{2, 2, 2});

  CHECK_THAT(run_program(directory, solve + "-e price=1.1 -e calories=450").error_message(),
             contains_text("'price'") && contains_text("'calories'"));
  CHECK_THAT(run_program(directory, solve + "-e cost=1").error_message(), contains_text("cost"));
  CHECK(run_program(directory, solve + "-e price").status == 2);
  directory.write("totals.csv", "meal,price\nburger,1\nfish,3\nTotal,4\n");
  CHECK_THAT(
      run_program(directory, "maxent solve totals.csv --label meal -e price=2").error_message(),
      contains_text("line 4"));
}

TEST_CASE("maxent train, test and predict work together") {
  const scratch_directory directory;
  const std::string events = sample_directory + "weather.events";
  const auto run_json = [&](const std::string& arguments) {
    return json::parse(run_program(directory, "maxent " + arguments + " --json").output);
  };
  const double objective = run_json("train" + events + " --l2 0.5 -o m.edraw")["objective"];
  CHECK_THAT(
      run_json("train - --l2 0.5 --trainer gis -o g.edraw <" + events)["objective"].get<double>(),
      WithinRel(objective, 1e-5));
  CHECK(run_json("train" + events + " --trainer iis --stop-after 2 -o i.edraw")["status"] ==
        "stopped early");
  CHECK(run_json("test m.edraw" + events)["accuracy"] == 1);
  CHECK_THAT(run_program(directory, "info --model m.edraw").output, contains_text("converged"));

  directory.write("new", "sunny\nrain wind:3\n");
  CHECK(run_program(directory, "maxent predict m.edraw new --unlabelled").output == "walk\nbus\n");
  CHECK_THAT(run_program(directory, "maxent predict m.edraw new").errors,
             contains_text("--unlabelled"));
  CHECK(std::ranges::count(
            run_program(directory, "maxent predict m.edraw --top 9 <" + events).output, '\t') ==
        6 * 5);

  directory.write("bad", "walk sunny\nbus wind:strong\n");
  CHECK_THAT(run_program(directory, "maxent train bad -o m.edraw").error_message(),
             contains_text("bad, line 2"));
}
