#include "support/program.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numbers>

#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>

#include "support/catch.hpp"

namespace {

using numbers = std::vector<double>;

struct program_fixture {
  scratch_directory directory;

  program_result run(const std::string& arguments) const {
    return run_program(directory, arguments);
  }

  double run_for_number(const std::string& arguments) const {
    const program_result result = run(arguments);
    CAPTURE(arguments, result.errors);
    REQUIRE(result.numbers().size() == 1);
    return result.numbers().front();
  }
};

auto is_near(double expected) { return WithinAbs(expected, 1e-9); }

TEST_CASE_METHOD(program_fixture, "text, binary and a saved model all give the library's draws") {
  const entrodraw::distribution<> planck("x^3/(exp(x)-1)", {0, entrodraw::inf});
  numbers expected(10'000);
  entrodraw::engine rng(1, 2);
  planck.generate_random(expected, rng);

  const std::string density = " 'x^3/(exp(x)-1)' --domain 0:inf";
  const std::string sample = "sample -n 1e4 --seed 1 --stream 2";
  CHECK(run(sample + density).numbers() == expected);
  REQUIRE(run("train -o planck.edraw" + density).status == 0);
  const std::string bytes = run(sample + " --model planck.edraw --binary").output;
  REQUIRE(bytes.size() == expected.size() * sizeof(double));
  CHECK(std::memcmp(bytes.data(), expected.data(), bytes.size()) == 0);
  CHECK(run("sample" + density).output != run("sample" + density).output);
}

TEST_CASE_METHOD(program_fixture, "quantile and cdf match closed forms") {
  CHECK_THAT(run_for_number("cdf -c T=2 'exp(-x/T)' -d 0:inf -x 2"), is_near(1 - std::exp(-1)));
  CHECK_THAT(run_for_number("cdf 'sin(x)' -d 0:pi -x pi/3"), is_near(0.25));
  CHECK_THAT(run_for_number("cdf 'sin(theta)' -d theta=0:pi -x pi/3"), is_near(0.25));
  CHECK_THAT(run_for_number("cdf 'E^a' -d E=0:a --param a=1:3 --param a=2 -x 1"),
             WithinAbs(0.125, 1e-7));
  CHECK_THAT(run_for_number("cdf '-x^2/2' --log --domain -inf:inf -x -1"),
             is_near(std::erfc(std::sqrt(0.5)) / 2));
  CHECK_THAT(run_for_number("quantile -x --log -d 0:inf --upper -u 1e-15"),
             WithinAbs(-std::log(1e-15), 1e-5));
  CHECK_THAT(run_for_number("cdf 'exp(-x)' -d 0:inf --upper -x 30"),
             WithinRel(std::exp(-30), 1e-6));

  directory.write("u.txt", "0.04\n0.25 0.81\n");
  const numbers piped = run("quantile x -d 0:1 < u.txt").numbers();
  CHECK(piped == run("quantile x -d 0:1 -u 0.04,0.25 -u 0.81").numbers());
  CHECK_THAT(piped.at(2), is_near(0.9));
  directory.write("unterminated.txt", "0.04\r\n1/4\t0.81");
  CHECK(piped == run("quantile x -d 0:1 < unterminated.txt").numbers());
}

TEST_CASE_METHOD(program_fixture, "a cut applies to draws, quantiles and probabilities") {
  const std::string tail = " 'exp(-x)' -d 0:inf --cut 20:inf";
  CHECK_THAT(run_for_number("quantile -u 0.5" + tail), WithinAbs(20 + std::numbers::ln2, 1e-5));
  CHECK_THAT(run_for_number("quantile --upper -u 0.25" + tail), WithinAbs(20 + std::log(4), 1e-5));
  CHECK_THAT(run_for_number("cdf --upper -x 21" + tail), WithinRel(std::exp(-1), 1e-5));
  CHECK(run("cdf 1 -d 0:4 --cut 1:3 -x 0,1,3").numbers() == numbers{0, 0, 1});
  CHECK(std::ranges::min(run("sample -n 100 --seed 1" + tail).numbers()) >= 20);
}

TEST_CASE_METHOD(program_fixture, "tables and bins follow --interpolation and --values") {
  directory.write("points.csv", "note;f;E\na;1;1\nb;0,01;100\n");
  CHECK_THAT(run_for_number("cdf --table points.csv --columns E,f --interpolation log-log -x 10"),
             is_near(0.5));
  directory.write("edges.csv", "0,1\n1,1\n10,\n");
  CHECK_THAT(run_for_number("cdf --bins edges.csv --values densities -x 1"), is_near(0.1));
  directory.write("ranges.txt", "0 1 1\n1 10 1\n");
  CHECK_THAT(run_for_number("cdf --bins - --values counts -x 1 < ranges.txt"), is_near(0.5));
}

TEST_CASE_METHOD(program_fixture, "lines and saved models are mixed by their weights") {
  const std::string with_line = " 1 -d 0:2 --line 1=0.3";
  CHECK_THAT(run_for_number("cdf -x 1" + with_line), is_near(0.65));
  CHECK(run_for_number("quantile -u 0.5" + with_line) == 1);
  directory.write("lines.csv", "keV,intensity\n1173,1\n1332,3\n");
  CHECK_THAT(run_for_number("cdf --lines lines.csv -x 1200"), is_near(0.25));
  REQUIRE(run("train 1 -d 5:6 -o far.edraw").status == 0);
  CHECK_THAT(run_for_number("cdf 1 -d 0:1 --mix far.edraw=0.2 -x 5.5"), is_near(0.9));
}

TEST_CASE_METHOD(program_fixture, "info describes a saved model") {
  REQUIRE(run("train 'x*exp(-x)' -d 0:inf --tolerance 1e-12 -o m.edraw").status == 0);
  const auto report = nlohmann::json::parse(run("info -m m.edraw --json").output);
  CHECK(report["support"] == nlohmann::json{0.0, "inf"});
  CHECK_THAT(report["mean"].get<double>(), is_near(2));
  CHECK(report["u_error"].get<double>() <= 1e-12);
  CHECK_THAT(run("info -m m.edraw").output,
             contains_text("distribution") && contains_text("u_error"));
}

TEST_CASE_METHOD(program_fixture, "a plot escapes the formula and selects its axis scale") {
  REQUIRE(run("plot 'x<0 ? 0.9 : 1.1' -d -1:1 --line 0.5=0.1 -n 2000 -o step.svg").status == 0);
  CHECK_THAT(directory.read("step.svg"), contains_text("x&#x3c;0") && contains_text("2000 draws") &&
                                             contains_text("Discrete lines") &&
                                             contains_text("u-error"));
  CHECK_THAT(run("plot x --log -d 0:1 --line 0.5=0.1 -n 2000 -o -").output,
             contains_text("ln f = x"));
  CHECK_THAT(run("plot 1/x -d 1:1e8 -n 2000 -o -").output, contains_text(">6</tspan>"));
  CHECK_THAT(run("plot x -d 1:1e8 -n 2000 -o -").output, !contains_text(">6</tspan>"));
}

TEST_CASE_METHOD(program_fixture,
                 "invalid input gives an exit status and one line that names the cause") {
  directory.write("bad.csv", "x,f\n0,1\n1,-1\n2,1\n");
  const auto [arguments, status, cause] = GENERATE(table<const char*, int, const char*>({
      {"", 2, "--help"},
      {"smaple", 2, "'smaple'"},
      {"sample", 2, "give a formula"},
      {"sample x", 2, "--domain"},
      {"sample x -d 0,1", 2, "LOW:HIGH"},
      {"sample x -d 0:1 -n -1", 2, "non-negative integer"},
      {"sample x -d 0:1 --tolerance 0", 2, "--tolerance must be positive, got 0"},
      {"sample x -d 0:1 --line 0=1.5", 2, "must sum to less than 1, got 1.5"},
      {"sample x -d 0:1 --line 0=-1", 2, "--line must be positive"},
      {"sample x -m bad.csv", 2, "already trained"},
      {"sample -m bad.csv --var x=0:1", 2, "--var cannot be combined with --model"},
      {"sample x --line 0=1 --var x=0:1", 2, "--line cannot be combined with --var"},
      {"sample x --var x=0:1 --var y=0:1 --cut 0:1", 2,
       "--cut is not supported for a multivariate model"},
      {"quantile 1 --var x=0:1 --var y=0:1 -u 0", 2,
       "quantile is not supported for a multivariate"},
      {"integrate x -d 0:1 -n 1e6", 2, "--count is not supported for a distribution"},
      {"sample --mix a.edraw=1 --tolerance 1e-12", 2, "--tolerance requires a formula"},
      {"sample --table bad.csv", 2, "--interpolation"},
      {"sample --bins bad.csv", 2, "counts or densities"},
      {"sample 'exp(-x/T)' -d 0:1", 1, "unknown name T"},
      {"sample x -d 0:1 --cut 2:3", 1, "no probability"},
      {"sample --table bad.csv --interpolation linear", 1, "bad.csv, line 3"},
      {"sample -m bad.csv", 1, "not an entrodraw model"},
      {"sample x -d 0:1 > /dev/full", 1, "cannot write"},
      {"train x -d 0:1 -o missing/m.edraw", 1, "cannot write missing/m.edraw"},
      {"quantile x -d 0:1 -u 1.5", 1, "probability must be from 0 to 1, got 1.5"},
  }));
  CAPTURE(arguments);
  const program_result result = run(arguments);
  CHECK(result.status == status);
  CHECK(result.output.empty());
  CHECK_THAT(result.error_message(), contains_text(cause));
}

TEST_CASE_METHOD(program_fixture, "Ctrl-C stops long work with one line") {
  // `exec` gives the program the shell's PID, and the reader sends SIGINT once draws arrive.
  const program_result result =
      run("--version >/dev/null; env --default-signal=INT sh -c 'echo $$; exec \"$0\" sample x "
          "-d 0:1 -n 1e10' '" ENTRODRAW_PROGRAM
          "' | { read pid; read draw; kill -INT $pid; cat >/dev/null; }");
  CHECK(result.errors == "entrodraw: interrupted\n");
}

TEST_CASE_METHOD(program_fixture, "Ctrl-C during a blocked read exits with status 130") {
  // Opening the pipe for writing returns once the program has opened it. Closing it ends
  // the read if the signal arrived before the read began.
  const program_result result =
      run("--version >/dev/null; mkfifo pipe; env --default-signal=INT '" ENTRODRAW_PROGRAM
          "' sample --lines pipe & exec 3>pipe; echo 1,1 >&3; sleep 0.2; kill -INT $!; exec 3>&-; "
          "wait $!");
  CHECK(result.status == 130);
  CHECK(result.errors == "entrodraw: interrupted\n");
}

TEST_CASE_METHOD(program_fixture, "every command has help with examples") {
  const std::string name = GENERATE("sample", "train", "info", "quantile", "cdf", "plot");
  const program_result result = run(name + " --help");
  CHECK(result.status == 0);
  CHECK_THAT(result.output, contains_text("Examples:\n  entrodraw " + name));
}

}  // namespace
