// A line that could be data is read as data or is an error.

#include <random>
#include <string>
#include <vector>

#include <entrodraw/csv.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/table.hpp>

#include "support/catch.hpp"

namespace {

using entrodraw::csv_options;
using entrodraw::parse_csv;
using columns = std::vector<std::vector<double>>;
using texts = std::vector<std::string>;

csv_options select_price_by_meal() {
  csv_options settings;
  settings.columns = {"price"};
  settings.label_column = "meal";
  return settings;
}

TEST_CASE("an invalid first row is an error, with or without a header") {
  const std::string cell = GENERATE("", "NA", "NaN", "-nan", "$1.25", "€1.25", "?", "-", "n.a.",
                                    "missing", "about 1.25", "5kg", "#DIV/0!", "N/A");
  CAPTURE(cell);
  const std::string menu = "burger," + cell + "\nchicken,2\nfish,3\ntofu,8\n";
  CHECK_THROWS_WITH(parse_csv("meal,price\n" + menu, select_price_by_meal()),
                    contains_text("line 2:"));
  csv_options by_number;
  by_number.columns = {"2"};
  CHECK_THROWS_WITH(parse_csv("meal,price\n" + menu, by_number), contains_text("line 2:"));
  CHECK_THROWS_WITH(parse_csv(menu, by_number), contains_text("line 1:"));
  CHECK_THROWS_WITH(parse_csv("tea, large,1\n" + menu, by_number), contains_text("line 1:"));
  if (cell.empty()) return;
  CHECK_THROWS_WITH(parse_csv("x\n" + cell + "\n1\n2\n"), contains_text("line 2:"));
  CHECK_THROWS_WITH(parse_csv(cell + "\n1\n2\n"), contains_text("line 1:"));
  const std::string points = cell + "," + cell + "\n1.5,2\n3,4\n";
  CHECK_THROWS_WITH(parse_csv("x,f\n" + points), contains_text("line 2:"));
  CHECK_THROWS_WITH(parse_csv(points), contains_text("line 1:"));
}

TEST_CASE("a line that may be a title, units or data is an error that skip_rows resolves") {
  const auto [text, line] = GENERATE(table<const char*, std::size_t>({
      {"x,y\nerror,error\n1.5,2\n3,4\n", 2},
      {"x,y\nfurlongs,\n1.5,2\n3,4\n", 2},
      {"about 3.6 7\n1.5 2\n3 4\n", 1},
      {"Example beam, 4 MV\n3, 0.0, 0\n1.5, 2\n3, 4\n", 2},
      {"Run 7\n1.5 2\n3 4\n", 1},
  }));
  CAPTURE(text);
  csv_options settings;
  settings.skip_rows = line;
  CHECK_THROWS_WITH(parse_csv(text), contains_text("--skip-rows " + std::to_string(line)));
  CHECK(parse_csv(text, settings).columns == columns{{1.5, 3}, {2, 4}});
  settings.skip_rows = line + 2;
  CHECK_THROWS_WITH(parse_csv(text, settings), contains_text("no row follows"));
}

TEST_CASE("the header may be among skip_rows or follow them") {
  csv_options settings = select_price_by_meal();
  const char* text =
      GENERATE("meal,price\nburger,free\nfish,3\n", "Run,7\n1,2\nmeal,price\nfish,3");
  CHECK_THROWS_AS(parse_csv(text, settings), entrodraw::invalid_argument);
  settings.skip_rows = 2;
  CHECK(parse_csv(text, settings).labels == texts{"fish"});
  CHECK_THROWS_WITH(parse_csv("Title\nmass\n1\n"), contains_text("if it is the header, skip 1"));
  settings.columns = {"2024"};
  CHECK(parse_csv("Menu\nmeal,2023,2024\nfish,3,4\n", settings).columns == columns{{4}});
}

TEST_CASE("known units and underlines below the header are skipped") {
  const std::string units =
      GENERATE("MeV,1/cm2/s", "[keV],(counts)", "µm,%", "GeV/c^2,-", ",a.u.", "°C,kg m-3",
               "-----,-----", "[MeV],[n/cm2/s]", "keV,photons/s/keV", "nm,AU", "seconds,volts");
  const auto table = parse_csv("x,y\n" + units + "\n1.5,2\n");
  CHECK(table.names == texts{"x", "y"});
  CHECK(table.columns == columns{{1.5}, {2}});
  CHECK(parse_csv("meal,price\n,$\nfish,3\n", select_price_by_meal()).labels == texts{"fish"});
  CHECK_THROWS_WITH(parse_csv("meal,price\ntea,$\nfish,3\n", select_price_by_meal()),
                    contains_text("line 2:"));
}

TEST_CASE("a label may start with a comment prefix") {
  const csv_options settings = select_price_by_meal();
  const std::string header = GENERATE("meal,price\n", "# meal,price\n", "#meal,price\n");
  CHECK(parse_csv(header + "#1 combo,1\nchicken,2\n# a note, in words\n#3 combo,5\nfish,3\n",
                  settings)
            .labels == texts{"#1 combo", "chicken", "#3 combo", "fish"});
  CHECK(parse_csv(header + "%fat,1\n!new,2\n//c,3\nTable 2 #3,4\n", settings).columns ==
        columns{{1, 2, 3, 4}});
  CHECK(parse_csv(header + "#1,1\n#2,5\n", settings).labels == texts{"#1", "#2"});
  CHECK(parse_csv(header + "#1,1\n2,5\n3,6\n", settings).labels == texts{"#1", "2", "3"});
  CHECK_THROWS_WITH(parse_csv(header + "fish,3\n#1 combo,free\n", settings),
                    contains_text("line 3:"));
  CHECK(parse_csv("x,y\n1.5,2\n#3,4\n# 5,6\n").columns == columns{{1.5}, {2}});
}

TEST_CASE("a number in a label is not a column") {
  csv_options settings;
  settings.columns = {"2"};
  CHECK(parse_csv("Run 7\t5\nRun 8\t6\n", settings).columns == columns{{5, 6}});
}

TEST_CASE("comment_prefix resolves a line that may be a row or a comment") {
  const char* text = "meal,price\nfish,3\n# tea,5\n";
  csv_options settings = select_price_by_meal();
  CHECK_THROWS_WITH(parse_csv(text, settings),
                    contains_text("line 3: '# tea,5'") && contains_text("--comment '#'"));
  settings.comment_prefix = "#";
  CHECK(parse_csv(text, settings).labels == texts{"fish"});
  CHECK(parse_csv("meal,price\n#tea,5\n% fat,1\n", settings).labels == texts{"% fat"});
  settings.comment_prefix = "";
  CHECK(parse_csv(text, settings).labels == texts{"fish", "# tea"});
}

TEST_CASE("a comma that may be a decimal mark or a separator is an error") {
  const std::string header = GENERATE("", "Masse, GeV\n", "Masse\n", "# Masse, GeV\n");
  const std::string text = header + "1812,28\n433,30\n";
  CHECK_THROWS_WITH(parse_csv(text), contains_text("'1812,28' may be one number or two"));
  csv_options settings;
  settings.decimal_comma = true;
  CHECK(parse_csv(text, settings).columns == columns{{1812.28, 433.3}});
  CHECK(parse_csv(header + "1.812,28\n433,30\n", settings).columns == columns{{1812.28, 433.3}});
  settings = {};
  settings.separator = ',';
  CHECK(parse_csv(text, settings).columns == columns{{1812, 433}, {28, 30}});
  settings = {};
  settings.has_several_columns = true;
  CHECK(parse_csv(text, settings).columns == columns{{1812, 433}, {28, 30}});
}

TEST_CASE("a separator does not split digit groups or a padded fraction") {
  const char* text = GENERATE("1.812,28\n433,30\n", "n\n1,812.5\n2,433.5\n", "n\n1 812\n2 433\n",
                              "Masse,GeV\n1812,28\n594,00\n", "m\n1\n2,5\n3\n");
  CAPTURE(text);
  CHECK_THROWS_WITH(parse_csv(text), contains_text("may be one number or two"));
}

TEST_CASE("points that may group thousands are an error that a decimal mark resolves") {
  const char* text = GENERATE("x;f\n500;12\n1.000;30\n2.000;5\n", "x f\n500 12\n1.000 30\n2.000 5");
  CHECK_THROWS_WITH(parse_csv(text), contains_text("line 3: the point in '1.000'"));
  csv_options settings;
  settings.decimal_point = true;
  CHECK(parse_csv(text, settings).columns[0] == std::vector<double>{500, 1, 2});
  CHECK(parse_csv("x;f\n1,234.5;1,000\n", settings).columns == columns{{1234.5}, {1000}});
  settings.decimal_comma = true;
  CHECK_THROWS_AS(parse_csv(text, settings), entrodraw::invalid_argument);
  settings.decimal_point = false;
  CHECK(parse_csv(text, settings).columns[0] == std::vector<double>{500, 1000, 2000});
}

TEST_CASE("ordinary decimals with three digits are not ambiguous") {
  const char* text = GENERATE("1.500,2.250\n3.000,4.125\n", "1.500 2.250\n3.000 4.125\n",
                              "1.500,2.250\n3,4.125\n", "1.500;2.25\n3.000;4.125\n");
  CHECK(parse_csv(text).columns == columns{{1.5, 3}, {2.25, 4.125}});
}

TEST_CASE("one column of decimals with three digits is not ambiguous") {
  CHECK(parse_csv("94.220\n94.624\n").columns == columns{{94.22, 94.624}});
  CHECK(parse_csv("5\n6.288\n").columns == columns{{5, 6.288}});
  CHECK_THROWS_WITH(parse_csv("0\n1.000\n"), contains_text("group thousands"));
}

TEST_CASE("a title of the table's width is skipped above a header of several names") {
  const auto table = parse_csv(GENERATE("Neutron spectrum\nE flux\n1.5 2\n",
                                        "Sample,Fe55\nDetector,HPGe\nE,flux\nMeV,\n1.5,2\n"));
  CHECK(table.names == texts{"E", "flux"});
  CHECK(table.columns == columns{{1.5}, {2}});
}

TEST_CASE("a header that contradicts the order is an error unless columns are selected") {
  const std::string header = GENERATE("counts,depth", "y,x", "weight,x", "f(x),x",
                                      "Intensity (%),Energy (keV)", "# intensity,energy");
  const std::string text = header + "\n0.25,1173\n0.75,1332\n";
  CHECK_THROWS_WITH(entrodraw::lines(parse_csv(text)), contains_text("--columns 2,1"));
  csv_options settings;
  settings.columns = {"2", "1"};
  CHECK(entrodraw::lines(parse_csv(text, settings)).x == std::vector<double>{1173, 1332});
  CHECK_THROWS_WITH(entrodraw::bins(parse_csv("count,lower,upper\n5,0,1\n7,1,2\n"),
                                    entrodraw::bin_values::counts),
                    contains_text("LOWER,UPPER,VALUE"));
}

TEST_CASE("an ordinary header or comment leaves the columns in order") {
  const std::string header =
      GENERATE("# Photon energy", "# Flux data", "# probability distribution", "# Decay time",
               "f PSD", "W sigma", "r E", "radius mass", "weight frequency");
  CAPTURE(header);
  CHECK(entrodraw::lines(parse_csv(header + "\n1.5 7\n2.5 3\n")).x == std::vector{1.5, 2.5});
}

TEST_CASE("a random table gives all of its rows, or an error at its one invalid row") {
  std::mt19937 rng(1);
  const auto pick = [&](const texts& choices) { return choices[rng() % choices.size()]; };
  for (int trial = 0; trial < 500; ++trial) {
    const std::string separator = pick({",", ";", "\t", "|"});
    const std::string terminator = pick({"\n", "\r\n"});
    std::string text = pick({"", "\xef\xbb\xbf"});
    std::size_t line = 0;
    const auto add_line = [&](const std::string& content) {
      text.append(content).append(terminator);
      ++line;
    };
    if (rng() % 2 == 0) add_line(pick({"Menu", "Menu of 5 May", "# Exported: 2025-02-18", ""}));
    add_line(pick({"meal", "# meal", "\"meal\""}) + separator + "price");
    if (rng() % 2 == 0) add_line(separator + pick({"$", "EUR", "[kg]"}));
    const std::size_t row_count = 1 + rng() % 5;
    const std::size_t invalid_row = rng() % (2 * row_count);
    std::size_t invalid_line = 0;
    std::vector<double> prices;
    for (std::size_t row = 0; row < row_count; ++row) {
      prices.push_back(static_cast<double>(rng() % 100));
      const std::string cell = row == invalid_row ? pick({"", "NA", "free", "$2", "?", "kg"})
                                                  : std::to_string(prices.back());
      add_line(pick({"fish", "#1 combo", "%fat", "!", "m", "Run 7", "No 2 #3"}) + "x" + separator +
               cell);
      if (row == invalid_row) invalid_line = line;
    }
    prices.push_back(8);
    add_line("tofu" + separator + "8");
    CAPTURE(text);
    if (invalid_line == 0) {
      CHECK(parse_csv(text, select_price_by_meal()).columns == columns{prices});
    } else {
      CHECK_THROWS_WITH(parse_csv(text, select_price_by_meal()),
                        contains_text("line " + std::to_string(invalid_line) + ":"));
    }
  }
}

}  // namespace
