// Spectra in the layouts that simulation and detector codes save.

#include <entrodraw/data_file.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace {

using entrodraw::bin_edges;
using entrodraw::csv_options;
using entrodraw::parse_csv;
using columns = std::vector<std::vector<double>>;

columns read_bin_columns(const std::string& text, const csv_options& settings) {
  const scratch_directory directory;
  const entrodraw::bins histogram =
      read_bins(directory.write("a", text), entrodraw::bin_values::counts, settings);
  return {histogram.x, histogram.y};
}

csv_options make_edge_options(std::optional<bin_edges> edges, std::optional<double> first = {},
                              std::optional<double> last = {}) {
  csv_options settings;
  settings.edges = edges;
  settings.first_edge = first;
  settings.last_edge = last;
  return settings;
}

csv_options select_block(std::size_t block, std::vector<std::string> names = {}) {
  csv_options settings;
  settings.block = block;
  settings.columns = std::move(names);
  return settings;
}

TEST_CASE("every layout of a histogram gives the same bins") {
  const auto [text, settings] = GENERATE(table<const char*, csv_options>({
      {"1 5\n2 6\n4 7\n8\n", {}},
      {"1 5\n2 6\n4 7\n8 -1\n", {}},
      {"8 7\n4 6\n2 5\n1\n", {}},
      {"8 7\n4 6\n2 5\n1 -1\n", make_edge_options(bin_edges::upper)},
      {"1 2 5\n2 4 6\n4 8 7\n", {}},
      {"4 8 7\n2 4 6\n1 2 5\n", {}},
      {"8 4 7\n4 2 6\n2 1 5\n", {}},
      {"1 5\n2 6\n4 7\n", make_edge_options(bin_edges::lower, {}, 8)},
      {"4 7\n2 6\n1 5\n", make_edge_options(bin_edges::lower, {}, 8)},
      {"1 5\n2 6\n4 7\n8 0\n", make_edge_options(bin_edges::lower)},
      {"1 5\n2 6\n4 7\n8 7\n", make_edge_options(bin_edges::lower, {}, 8)},
      {"2 5\n4 6\n8 7\n", make_edge_options(bin_edges::upper, 1)},
      {"8 7\n4 6\n2 5\n", make_edge_options(bin_edges::upper, 1)},
      {"1 0\n2 5\n4 6\n8 7\n", make_edge_options(bin_edges::upper)},
      {"1.5 5\n3 6\n6 7\n", make_edge_options(bin_edges::centre, 1)},
      {"6 7\n3 6\n1.5 5\n", make_edge_options(bin_edges::centre, {}, 8)},
      {"1.5 5\n3 6\n6 7\n", make_edge_options(bin_edges::centre, 1, 8)},
  }));
  CAPTURE(text);
  CHECK(read_bin_columns(text, settings) == columns{{1, 2, 4, 8}, {5, 6, 7}});
}

TEST_CASE("rounded centres give equal bins, on a linear or a logarithmic scale") {
  const auto thirds = read_bin_columns("0.167 1\n0.5 2\n0.833 3\n",  //
                                       make_edge_options(bin_edges::centre));
  const auto decades = read_bin_columns("3.162 1\n31.62 2\n316.2 3\n0.3162e4 4\n",
                                        make_edge_options(bin_edges::log_centre));
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK_THAT(thirds.at(0).at(i), WithinAbs(static_cast<double>(i) / 3, 1e-3));
    CHECK_THAT(decades.at(0).at(i), WithinRel(std::pow(10, i), 1e-3));
  }
}

TEST_CASE("bins whose edges are undetermined are an error that names the option") {
  const auto [text, settings, message] = GENERATE(table<const char*, csv_options, const char*>({
      {"1 5\n2 6\n4 0\n", {}, "set edges"},
      {"1 5\n2 6\n", make_edge_options({}, 0), "set edges"},
      {"1 5\n2 6\n", make_edge_options(bin_edges::lower), "set last_edge"},
      {"1 5\n2 6\n", make_edge_options(bin_edges::lower, {}, 1.5), "above 2"},
      {"1 5\n2 6\n", make_edge_options(bin_edges::lower, 0), "set last_edge"},
      {"1 5\n2 6\n", make_edge_options(bin_edges::upper), "set first_edge"},
      {"1 5\n2 6\n", make_edge_options(bin_edges::upper, NAN), "must be finite"},
      {"1 5\n2 6\n3\n", make_edge_options(bin_edges::upper, 0), "line 3: this row has only"},
      {"1 5\n2 6\n4 7\n", make_edge_options(bin_edges::centre), "set first_edge"},
      {"1 5\n2 6\n4 7\n", make_edge_options(bin_edges::centre, -1), "line 2: no adjacent bins"},
      {"1 5\n2 6\n", make_edge_options(bin_edges::centre, 0.5, 9), "no adjacent bins"},
      {"0 5\n2 6\n", make_edge_options(bin_edges::log_centre), "must be positive"},
      {"1 5 0.1\n2 6 0.1\n", make_edge_options(bin_edges::upper, 0), "select columns"},
      {"1 5 0.1\n2 6 0.1\n", {}, "set edges"},
      {"1 2 5\n2 3 6\n3\n", {}, "line 3: a value is missing"},
      {"5\n6\n", {}, "requires first_edge"},
      {"1 5\n2 6\n1 5\n2 6\n", make_edge_options(bin_edges::upper, 0), "line 3: x must"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(read_bin_columns(text, settings), contains_text(message));
  CHECK_THROWS_AS(read_bin_columns(text, settings), entrodraw::invalid_argument);
}

TEST_CASE("a descending table is reversed with its jumps and line numbers") {
  const entrodraw::table points(parse_csv("4 1\n2 3\n2 5\n1 7\n"),
                                entrodraw::interpolation::linear);
  CHECK(columns{points.x, points.y} == columns{{1, 2, 2, 4}, {7, 5, 3, 1}});
  CHECK(points.format_location(0) == "the text, line 4");
}

TEST_CASE("each kind of gap separates blocks") {
  const std::string gap =
      GENERATE("\n", "\n\n", "# run 2\n", "Run 2\n", "\r\n", "&\n",
               "total 6 0.1\n\n1tally 14 nps = 1000\nenergy\n", "x y\n--- ---\n");
  const std::string text = "Run 1\n1 2\n3 4\n" + gap + "5 6\n7 8\n";
  CAPTURE(text);
  CHECK(parse_csv(text, select_block(1)).columns == columns{{1, 3}, {2, 4}});
  const auto second = parse_csv(text, select_block(2));
  CHECK(second.columns == columns{{5, 7}, {6, 8}});
  CHECK(std::cmp_equal(second.lines.back(), std::ranges::count(text, '\n')));
  CHECK_THROWS_WITH(parse_csv(text, select_block(3)), contains_text("has 2 blocks"));
}

TEST_CASE("a comment, a blank line or an invalid row does not truncate a block") {
  CHECK(parse_csv("1 2\n# note\n3 4\n\n5 6\n\n\n7 8\n", select_block(1)).rows() == 3);
  const std::string row = GENERATE("NA 4", "3 oops", "oops 4", "3 ?", "3.1.4 1.5.9", "3");
  CHECK_THROWS_WITH(parse_csv("1 2\n" + row + "\n5 6\n\n7 8\n", select_block(1)),
                    contains_text("line 2"));
}

TEST_CASE("a block has its own header and separator, or else the last header above it") {
  const char* text = "# E flux\n1 2\n\n\n3 4\n\n\n#: name: B\nflux,E [GeV],E\n5,6,7\n";
  CHECK(parse_csv(text, select_block(2, {"flux"})).columns == columns{{4}});
  CHECK(parse_csv(text, select_block(3, {"E", "flux"})).columns == columns{{7}, {5}});
  CHECK_THROWS_WITH(parse_csv("x a\n1 2\nx b\n3 4\n", select_block(2, {"a"})),
                    contains_text("no column 'a'"));
}

TEST_CASE("line_prefix selects the points of a Geant4 macro") {
  const char* macro =
      "/gps/pos/centre 0 0 0 cm\n/gps/hist/type energy\n/gps/hist/point 1 0\n#/gps/hist/point 9 9\n"
      "  /gps/hist/point 2 5 # MeV\n/gps/hist/point 4 6\n/gps/hist/points 7 7\n"
      "/gps/hist/type theta\n/gps/hist/point 0 0\n/gps/hist/point 3 1\n/run/beamOn 10\n";
  CHECK_THROWS_WITH(parse_csv(macro), contains_text("--line-prefix '/gps/hist/point'"));
  csv_options settings = make_edge_options(bin_edges::upper);
  settings.line_prefix = "/gps/hist/point";
  CHECK_THROWS_WITH(read_bin_columns(macro, settings), contains_text("set block"));
  settings.block = 1;
  CHECK(read_bin_columns(macro, settings) == columns{{1, 2, 4}, {5, 6}});
  settings.block = 2;
  CHECK(read_bin_columns(macro, settings) == columns{{0, 3}, {1}});
  CHECK_THROWS_WITH(parse_csv("1 2\n", select_block(2)), contains_text("has 1 block of"));
  settings.block = 0;
  CHECK_THROWS_WITH(parse_csv("1 2\n", settings), contains_text("set line_prefix"));
}

TEST_CASE("line_prefix reads rows that other text separates only with merge_blocks") {
  const char* log = "hit 1 5\nhit 2 6\nnext source\nhit 3 7\nhit 4 8\n";
  csv_options settings;
  settings.line_prefix = "hit";
  CHECK_THROWS_WITH(parse_csv(log, settings), contains_text("into 2 blocks"));
  CHECK(parse_csv("hit 1 5\n\nhit 2 6\n# remark\nhit 3 7\n", settings).rows() == 3);
  csv_options terminated = settings;
  terminated.terminator = "next";
  CHECK(parse_csv(log, terminated).rows() == 2);
  settings.merge_blocks = true;
  CHECK(parse_csv(log, settings).rows() == 4);
}

TEST_CASE("a terminator ends the channels of an ORTEC spectrum") {
  const std::string start =
      "$SPEC_ID:\r\nCs-137\r\n$DATA:\r\n0 3\r\n   0\r\n  12\r\n   7\r\n   1\r\n";
  const std::string end = "$ROI:\r\n0\r\n$ENER_FIT:\r\n0.0 0.5\r\n";
  csv_options settings = make_edge_options({}, 0, 2);
  settings.skip_rows = 4;
  CHECK_THROWS_WITH(read_bin_columns(start + end, settings), contains_text("--terminator '$ROI:'"));
  settings.terminator = "$";
  CHECK(read_bin_columns(start + end, settings) == columns{{0, 0.5, 1, 1.5, 2}, {0, 12, 7, 1}});
  CHECK_THROWS_WITH(read_bin_columns(start, settings), contains_text("truncated"));
}

TEST_CASE("the labels of absorption edges in a NIST table are skipped") {
  const std::string table = "E mu\n_______\n1.5 9\n2.5 1\nL3 2.5 4\n3.5 1\n53 K 3.5 2\n4.5 1\n";
  CHECK(parse_csv(table).columns == columns{{1.5, 2.5, 2.5, 3.5, 3.5, 4.5}, {9, 1, 4, 1, 2, 1}});
  CHECK(parse_csv(table, select_block(1)).rows() == 6);
  CHECK_THROWS_WITH(parse_csv(table + "Q 5.5 1\n"), contains_text("line 9"));
}

TEST_CASE("a terminator matches whole numbers only") {
  csv_options settings;
  settings.terminator = "-1";
  CHECK(parse_csv("2 1\n-1.5 2\n-10 3\n-1 0\n5 5\n", settings).rows() == 3);
}

TEST_CASE("drop_missing omits rows by their selected columns, and lists them") {
  const std::string cell = GENERATE("", "NA", "nan", "-nan", "#N/A", "-", "?", "null");
  const std::string text = "a,b,c\n1," + cell + ",1\n2,5," + cell + "\n3," + cell + ",3\n4,6,4\n";
  csv_options settings = select_block(0, {"a", "b"});
  CHECK_THROWS_WITH(parse_csv(text, settings), contains_text("set drop_missing"));
  settings.drop_missing = true;
  const auto file = parse_csv(text, settings);
  CHECK(file.columns == columns{{2, 4}, {5, 6}});
  CHECK(file.dropped_lines == std::vector<std::size_t>{2, 4});
}

TEST_CASE("drop_missing does not hide invalid values or move edges") {
  csv_options settings;
  settings.drop_missing = true;
  const std::string row = GENERATE("3,inf", "3,abc", "3,NA,5", "Run");
  CHECK_THROWS_WITH(parse_csv("x,y\n1,2.5\n" + row + "\n4,5\n", settings), contains_text("line 3"));
  CHECK_THROWS_WITH(parse_csv("x,y\n1,NA\n2,NA\n", settings), contains_text("every row"));
  CHECK_THROWS_WITH(read_bin_columns("0 1\n1 NA\n2 1\n3\n", settings), contains_text("line 2"));
  CHECK(read_bin_columns("0 1 5\n1 2 NA\n2 3 6\n", settings) == columns{{0, 1, 2, 3}, {5, 0, 6}});
}

TEST_CASE("read_observations assigns each column its role") {
  const scratch_directory directory;
  const std::string path = directory.write("a.csv", "w,E (MeV),beam\n1,2,3\n4,5,6\n");
  const auto data = read_observations(path, select_block(0, {"2"}), {{"beam"}, "w", true});
  REQUIRE((data.variables.size() == 1 && data.conditions.size() == 1));
  CHECK(data.variables[0].name == "E__MeV_");
  CHECK(columns{data.variables[0].values, data.conditions[0].values, data.row_weights.values} ==
        columns{{2, 5}, {3, 6}, {1, 4}});
  CHECK(data.row_weights.are_counts);
  CHECK(data.file.format_location(1) == path + ", line 3");
  CHECK(entrodraw::read_observations(path).variables.size() == 3);
  CHECK_THROWS_WITH(read_observations(path, select_block(0, {"w"}), {{}, "w"}),
                    contains_text("twice"));
}

TEST_CASE("an invalid, disabled or negative row does not end a table silently") {
  entrodraw::csv_options settings;
  settings.block = 1;
  CHECK_THROWS_WITH(parse_csv("E I\n1 5\n2 6\n3 not measured\n4 2\nE I\n1 1\n", settings),
                    contains_text("line 4"));
  CHECK(parse_csv("5 MeV beam\n1 5\n2 6\n10 MeV beam\n1 1\n", settings).rows() == 2);
  settings.line_prefix = "/point";
  CHECK(parse_csv("/point 1 1\n/point 2 1\n#/point 3 7\n/point 4 1\n", settings).rows() == 3);
  CHECK_THROWS_WITH(
      make_bins(entrodraw::parse_csv("1 10\n2 30\n3 -0.3\n"), entrodraw::bin_values::counts, {}),
      contains_text("--edges"));
}

}  // namespace
