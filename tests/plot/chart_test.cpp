#include <entrodraw/chart.hpp>

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include <entrodraw/error.hpp>

#include "plot/chart_scale.hpp"
#include "plot/svg.hpp"
#include "support/catch.hpp"

namespace {

namespace chart = entrodraw::chart;

std::string format_ticks(double lower, double upper, bool is_logarithmic) {
  std::string labels;
  const entrodraw::plot::chart_scale scale({"", is_logarithmic, lower, upper}, {}, 0);
  for (const auto& tick : scale.make_ticks(5)) {
    labels += tick.label + (tick.exponent.empty() ? "" : "^" + tick.exponent) + " ";
  }
  return labels;
}

TEST_CASE("ticks are round numbers with distinct labels") {
  CHECK(format_ticks(-0.3, 0.7, false) == "-0.2 0 0.2 0.4 0.6 ");
  CHECK(format_ticks(0, 5e-19, false) == "0 1e-19 2e-19 3e-19 4e-19 5e-19 ");
  CHECK(format_ticks(1e6, 1e6 + 0.005, false) == "1000000 1000000.002 1000000.004 ");
  CHECK(format_ticks(1, 20, true) == "1 2 5 10 20 ");
  CHECK(format_ticks(1e-20, 1e20, true) == "10^-20 10^-10 10^0 10^10 10^20 ");
}

TEST_CASE("text is escaped and truncated") {
  CHECK(entrodraw::plot::escape_xml("x<1 && \"\xce\xbc\"\n\xff", 99) ==
        "x&#x3c;1 &#x26;&#x26; &#x22;&#x3bc;&#x22; &#xfffd;");
  CHECK(entrodraw::plot::escape_xml("abcdef", 3) == "abc&#x2026;");
  const std::string tag = "<b>";
  chart::panel panel{tag, {tag}, {tag}, 1, {{0, 1}, {0, 1}, {1}, {tag}}, {}};
  panel.add(chart::style::line, tag, {0, 1}, {0, 1});
  CHECK_THAT(chart::to_svg(tag, {panel}), !contains_text(tag));
}

TEST_CASE("a line spans its frame and has a gap at a point that cannot be plotted") {
  chart::panel panel;
  panel.y = {"", true, 1, 100};
  panel.add(chart::style::line, "", {0, 1, 2, 3, 4}, {1, 10, 0, 10, 100});
  CHECK_THAT(chart::to_svg("", {panel}),
             contains_text(R"(<rect x="78.0" y="32.0" width="656.0" height="260.0")") &&
                 contains_text("M78.0 292.0L242.0 162.0M570.0 162.0L734.0 32.0"));
}

TEST_CASE("extreme values give finite coordinates") {
  using limits = std::numeric_limits<double>;
  const std::vector<double> extreme_values{0,
                                           -1,
                                           limits::max(),
                                           -limits::max(),
                                           limits::denorm_min(),
                                           limits::infinity(),
                                           limits::quiet_NaN()};
  chart::panel panel;
  panel.x.logarithmic = panel.y.logarithmic = panel.heat.colour.logarithmic = GENERATE(false, true);
  for (const double a : extreme_values) {
    for (const double b : extreme_values) {
      panel.data = {{chart::style::stems, "", {a, b}, {b, a}},
                    {chart::style::histogram, "", {a, b}, {a}}};
      panel.heat = {{a, b}, {a, b}, {b}, panel.heat.colour};
      CAPTURE(a, b);
      CHECK_THAT(chart::to_svg("", {panel}), !contains_text("nan") && !contains_text("inf"));
    }
  }
}

TEST_CASE("invalid sizes throw invalid_argument") {
  chart::panel panel;
  panel.add(chart::style::histogram, "counts", {0, 1}, {1, 2});
  CHECK_THROWS_WITH(chart::to_svg("", {panel}), contains_text("'counts' has 2 x and 2 y"));
  CHECK_THROWS_AS(chart::to_svg("", {panel}), entrodraw::invalid_argument);
  panel.data.clear();
  panel.heat.values = {1};
  CHECK_THROWS_WITH(chart::to_svg("", {panel}), contains_text("heat map has 0 x_edges"));
  CHECK_THROWS_AS(chart::to_svg("", {panel}), entrodraw::invalid_argument);
  panel.heat.values.clear();
  CHECK_THROWS_AS(chart::to_svg("", {panel}, 0), entrodraw::invalid_argument);
  panel.height = 11;
  CHECK_THROWS_AS(chart::to_svg("", {panel}), entrodraw::invalid_argument);
}

}  // namespace
