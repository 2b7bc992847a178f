#include <entrodraw/csv.hpp>

#include <filesystem>
#include <string>
#include <vector>

#include <entrodraw/error.hpp>
#include <entrodraw/table.hpp>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace {

using entrodraw::csv_options;
using entrodraw::parse_csv;
using columns = std::vector<std::vector<double>>;
using texts = std::vector<std::string>;

csv_options select_columns(texts names, std::string label = "") {
  csv_options settings;
  settings.columns = std::move(names);
  settings.label_column = std::move(label);
  return settings;
}

TEST_CASE("every dialect of a table gives the same numbers") {
  const char* text = GENERATE(
      "x,y\n0.5,1000\n2,-3\n", "x;y\n0.5;1000\n2;-3", "x\ty\n0.5\t1000\n2\t-3\n",
      "  x   y\n 0.5  1000\n   2 \t -3  \n", "x\t\ty\n0.5\t1000\n2\t\t\t-3\n",
      "x|y\n0.5|1000\n2|-3\n", "x, y\n0.5,\t1000\n2, -3\n",
      "\xef\xbb\xbfx,y\r\n0.5,1000\r\n2,-3\r\n", "x,y\r0.5,1000\r2,-3\r",
      "\n\nx,y\n\n0.5,1000\n,\n  \n2,-3\n\n,,\n", "# x y\n0.5 1000\n# gap\n2 -3 # last\n",
      "% made today\n! by hand\nx,y\n// note\n0.5,1000\n2,-3\n",
      "Spectrum of run 7\nRun,42\n\nx,y\n0.5,1000\n2,-3\n", "Title,\n,\nx,y\n0.5,1000\n2,-3\n",
      "x,y\nMeV,1/s\n0.5,1000\n2,-3\n", "sep=;\nx;y\n0,5;1000\n2;-3,0\n",
      "x y\n5.0D-1 1.0d+3\n+2. -3.000000+0\n", "\"x\",\"y\"\n\"0.5\",\"1000\"\n\"2\", \"-3\"\n",
      "x,y\n\"0,5\",1000\n2,\xe2\x88\x92"
      "3\n",
      "x,y,\n.5,1e3,\n2,-3,\n", "x,y\n.5,1e3,\n2,-3,\n", "X,Y\n.5,1e3\n2,-3\n\x1a",
      "x\r\ty\r\n.5\r\t1e3\r\n2\r\t-3\r\n");
  CAPTURE(text);
  CHECK(parse_csv(text, select_columns({"x", "y"})).columns == columns{{0.5, 2}, {1000, -3}});
  CHECK(parse_csv(text).columns == columns{{0.5, 2}, {1000, -3}});
}

TEST_CASE("a table needs no header") {
  const char* text =
      GENERATE("1.5,2\n3,4\n", "Spectrum of run 7\n1.5 2\n3 4\n", "A title\n1.5,2\n3,4\n");
  const auto table = parse_csv(text);
  CHECK(table.columns == columns{{1.5, 3}, {2, 4}});
  CHECK(table.names == texts{"1", "2"});
}

TEST_CASE("columns are selected by name or number, and rows keep their line numbers") {
  const scratch_directory directory;
  const std::string path = directory.write(
      "menu.csv", "meal,price,note,kcal\n\"Fish, \"\"big\"\"\",3,,400\n\nTofu #2,8,new dish,200\n");
  const auto table = entrodraw::read_csv(path, select_columns({"4", "price"}, "meal"));
  CHECK(table.names == texts{"kcal", "price"});
  CHECK(table.columns == columns{{400, 200}, {3, 8}});
  CHECK(table.labels == texts{"Fish, \"big\"", "Tofu #2"});
  CHECK(table.format_location(1) == path + ", line 4");
  CHECK_THROWS_WITH(entrodraw::read_csv(path, select_columns({"5"})),
                    contains_text("meal, price, note"));
}

TEST_CASE("an invalid row throws invalid_argument with its line number") {
  const auto [text, message] = GENERATE(table<const char*, const char*>({
      {"x,y\n1,2\n3,abc\n", "line 3: 'abc' in column y"},
      {"x,y\n1.2.3,2\n3,4\n5,6\n", "line 2: '1.2.3'"},
      {"1,oops\n3,4\n5,6\n", "line 1: 'oops'"},
      {"x\nabout 3.6\n1\n2\n", "line 2"},
      {"x\n\xef\xbc\x93\n1\n", "line 2"},
      {"x\n1\n\"\"\n2\n", "line 3: column x is empty"},
      {"x\nNA\n1\n", "line 2: 'NA'"},
      {"x\n1\n#N/A\n", "line 3: '#N/A'"},
      {"x,y\n1,2\n3,\n", "line 3: column y is empty"},
      {"x y\n1\n2 3\n4 5\n", "line 2: '1' has 1 fields"},
      {"x,y\n1,2\n3,4\n5,6,7\n", "line 4"},
      {"x,y\n1,2\nnan,inf\n", "line 3"},
      {"x,y\n1,2\n1e999,1\n", "line 3"},
      {"x,y\n1,2\n1.5-2,1\n", "line 3"},
      {"x,y\n1,2\nTotal,2\n", "line 3: 'Total'"},
      {"x,y\n1,2\n3,\"4\n", "line 3: a quote"},
      {"name,x\n\"two\nlines\",1\nb,2\n", "line 2: a quote"},
      {"x;y\n1;1,234\n2;5,678\n", "line 2: the comma in '1,234'"},
      {"x;y\n1;0,5\n2;1.234\n", "line 3: '1.234' mixes"},
      {"mass\n89,95\n88,6\n", "line 2: '89,95' may be one number or two"},
      {",x\n0,1.5\n1,2.5\n", "column 1 has no name"},
      {"x,y\n", "no row up to line 1"},
      {"", "has no rows"},
  }));
  CHECK_THROWS_WITH(parse_csv(text), contains_text(message));
  CHECK_THROWS_AS(parse_csv(text), entrodraw::invalid_argument);
}

TEST_CASE("a row of totals is detected when its caption is in an unselected column") {
  csv_options settings;
  settings.columns = {"count"};
  CHECK_THROWS_WITH(parse_csv("site,count\nA,4\nB,5\nGrand Total,9\n", settings),
                    contains_text("line 4: this is a row of totals"));
  CHECK(parse_csv("site,count\nA,4\nB,5\nC,9\n", settings).columns == columns{{4, 5, 9}});
  CHECK(parse_csv("kind,count\ntotal,4\ntotal,5\ntotal,6\n", settings).columns ==
        columns{{4, 5, 6}});
  settings.label_column = "site";
  CHECK_THROWS_WITH(parse_csv("site,count\nA,4\nTotal,7\n", settings),
                    contains_text("line 3: this is a row of totals"));
}

TEST_CASE("options resolve an ambiguous comma") {
  csv_options comma;
  comma.decimal_comma = true;
  CHECK(parse_csv("mass\n89,950\n88,600\n", comma).columns == columns{{89.95, 88.6}});
  CHECK(parse_csv("x;y\n1;1,234\n", comma).columns == columns{{1}, {1.234}});
  csv_options separated;
  separated.separator = ',';
  CHECK(parse_csv("counts\n1,5\n2,7\n", separated).columns == columns{{1, 2}, {5, 7}});
}

TEST_CASE("a closing edge may be the only value in the last row") {
  csv_options bins;
  bins.closing_edge = true;
  CHECK(parse_csv(GENERATE("0,1\n1,1\n10,\n", "0 1\n1 1\n10\n"), bins).columns ==
        columns{{0, 1, 10}, {1, 1}});
  CHECK_THROWS_WITH(parse_csv("0,1\n1,\n10,1\n", bins), contains_text("line 2"));
}

TEST_CASE("a table that is not a histogram throws invalid_argument") {
  const auto [text, message] = GENERATE(table<const char*, const char*>({
      {"0,2,1\n1,3,1\n", "line 2: bin 1 to 3 is empty or overlaps"},
      {"0,1\n1,1.5\n", "line 2: the last bin has no upper edge"},
      {"0,1,2,3\n", "has 4 columns, expected 2"},
  }));
  const entrodraw::csv_table file = parse_csv(text);
  const auto make_bins = [&] { return entrodraw::bins(file, entrodraw::bin_values::counts); };
  CHECK_THROWS_WITH(make_bins(), contains_text(message));
  CHECK_THROWS_AS(make_bins(), entrodraw::invalid_argument);
}

TEST_CASE("binary files and files that exceed the limits are rejected") {
  CHECK_THROWS_WITH(parse_csv(std::string_view("\xff\xfe"
                                               "1\0",
                                               4)),
                    contains_text("UTF-16"));
  std::string wide;
  for (std::size_t column = 0; column <= entrodraw::max_csv_columns; ++column) wide += "1,";
  CHECK_THROWS_WITH(parse_csv(wide), contains_text("10000 columns"));
  CHECK_THROWS_AS(parse_csv(wide), entrodraw::limit_exceeded);
  const scratch_directory directory;
  const std::string path = directory.write("huge.csv", "1\n");
  std::filesystem::resize_file(path, entrodraw::max_csv_bytes + 1);
  CHECK_THROWS_WITH(entrodraw::read_csv(path), contains_text("exceeds the limit"));
  CHECK_THROWS_AS(entrodraw::read_csv(path), entrodraw::limit_exceeded);
}

}  // namespace
