#include <filesystem>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/program.hpp"

TEST_CASE("an ambiguous file is an error that names an option, which resolves it") {
  const scratch_directory directory;
  const auto [text, option, probability] = GENERATE(table<const char*, std::string, double>({
      {"x;f\n500;1\n1.000;1\n2.000;2\n", "--decimal-point", 0.75},
      {"x;f\n500;1\n1.000;1\n2.000;2\n", "--decimal-comma", 0},
      {"x,f\nerror,error\n1,1\n9,3\n", "--skip-rows 2", 0.25},
      {"counts,depth\n1,1\n3,9\n", "--columns 2,1", 0.25},
  }));
  directory.write("a.csv", text);
  const std::string command = "cdf -x 5 --lines a.csv ";
  CHECK_THAT(run_program(directory, command).error_message(), contains_text(option));
  CHECK_THAT(run_program(directory, command + option).numbers().at(0),
             WithinAbs(probability, 1e-12));
}

TEST_CASE("fit does not split decimal commas, and --lines needs no header for integers") {
  const scratch_directory directory;
  directory.write("a.csv", "1812,28\n433,84\n");
  CHECK_THAT(run_program(directory, "fit a.csv -o m.edraw").error_message(),
             contains_text("line 1: '1812,28' may be one number or two"));
  CHECK_THAT(run_program(directory, "cdf -x 500 --lines a.csv").numbers().at(0),
             WithinAbs(0.75, 1e-12));
}

TEST_CASE("--comment decides whether a line is a state") {
  const scratch_directory directory;
  directory.write("a.csv", "meal,price\n#1 combo,1\n# tea,2\nfish,3\ntofu,0\n");
  const std::string solve = "maxent solve a.csv --label meal -e price=2 ";
  CHECK_THAT(run_program(directory, solve).error_message(), contains_text("line 3"));
  CHECK_THAT(run_program(directory, solve + "--comment none").output, contains_text("# tea"));
  CHECK_THAT(run_program(directory, solve + "--comment '#'").output,
             contains_text("fish") && !contains_text("#"));
}

TEST_CASE("an output that is also an input is a usage error") {
  const scratch_directory directory;
  const std::string text = "x,f\n0,1\n1,2\n";
  directory.write("a", text);
  std::filesystem::create_symlink("a", directory.path("symlink"));
  std::filesystem::create_hard_link(directory.path("a"), directory.path("hard_link"));
  const char* arguments = GENERATE(
      "fit a -o a", "fit a -o ./a", "fit symlink -o a", "fit a -o symlink", "fit a -o hard_link",
      "fit - -o a < a", "train --lines a -o a", "train --table a --interpolation linear -o a",
      "train --mix a=1 -o a", "plot -m a -o a", "export -m a --name f -o a", "sample -m a >> a",
      "maxent solve a -e x=0.5 -o a", "maxent train a -o a");
  CAPTURE(arguments);
  const program_result result = run_program(directory, arguments);
  CHECK(result.status == 2);
  CHECK_THAT(result.error_message(), contains_text("is the same file as"));
  CHECK(directory.read("a") == text);
}

TEST_CASE("a signal during a save gives one line and the signal's exit status") {
  const scratch_directory directory;
  const auto [name, status] = GENERATE(table<std::string, int>({{"INT", 130}, {"TERM", 143}}));
  std::string spectrum;
  for (int line = 0; line < 100'000; ++line) spectrum += std::to_string(line) + ",1\n";
  directory.write("a.csv", spectrum);
  // The model exceeds the pipe's capacity, so the save lasts until `cat` drains it.
  const program_result result = run_program(
      directory, "--version >/dev/null; mkfifo pipe; env --default-signal '" ENTRODRAW_PROGRAM
                 "' train --lines a.csv -o pipe & exec 3<pipe; kill -" +
                     name + " $!; cat <&3 >/dev/null; wait $!");
  CHECK(result.status == status);
  CHECK(result.errors == "entrodraw: interrupted\n");
}

TEST_CASE("spectrum files are read as saved, plain or gzipped") {
  const scratch_directory directory;
  const auto [source, name, options, probability] =
      GENERATE(table<std::string, std::string, std::string, double>({
          {"--bins", "upper_edges.txt",
           "--skip-rows 2 --edges upper --first-edge 0 --values densities -x 1", 0.5},
          {"--bins", "bin_centres.csv", "--edges centre --values counts -x 1", 0.25},
          {"--bins", "negative_terminator.txt", "--values densities -x 2", 0.5},
          {"--table", "descending.txt", "--interpolation linear -x 2", 1.0 / 3},
          {"--table", "source_macro.mac",
           "--interpolation linear --line-prefix /gps/hist/point -x 2", 1.0 / 3},
          {"--table", "two_blocks.txt", "--interpolation log-log --block 1 -x 10", 0.5},
          {"--table", "two_blocks.txt",
           "--interpolation log-log --block 2 --columns 'E(MeV),flux' -x 10", 1 / 1.1},
      }));
  const std::string path = "'" ENTRODRAW_TEST_DATA "/cases/" + name + "'";
  CAPTURE(name, options);
  CHECK_THAT(run_program(directory, "cdf " + options + " " + source + " " + path).numbers().at(0),
             WithinAbs(probability, 1e-10));
  const std::string compress =
      "--version >/dev/null; gzip <" + path + " | '" ENTRODRAW_PROGRAM "' ";
  CHECK_THAT(
      run_program(directory, compress + "cdf " + options + " " + source + " -").numbers().at(0),
      WithinAbs(probability, 1e-10));
}

TEST_CASE("an error names the program's option that reads the file") {
  const scratch_directory directory;
  const auto [options, name, hint] = GENERATE(table<std::string, std::string, std::string>({
      {"--values counts --bins", "upper_edges.txt", "set --skip-rows 2"},
      {"--values counts --skip-rows 2 --bins", "upper_edges.txt", "set --edges"},
      {"--values counts --skip-rows 2 --edges upper --bins", "upper_edges.txt", "set --first-edge"},
      {"--interpolation linear --table", "source_macro.mac", "set --line-prefix '/gps/hist/point'"},
      {"--interpolation linear --table", "two_blocks.txt", "or --block 1"},
      {"--edges upper --lines", "descending.txt", "--edges requires --bins"},
      {"--block 0 --lines", "descending.txt", "--block counts from 1"},
  }));
  const std::string path = " '" ENTRODRAW_TEST_DATA "/cases/" + name + "'";
  CHECK_THAT(run_program(directory, "info " + options + path).error_message(), contains_text(hint));
}
