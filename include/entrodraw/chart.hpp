#pragma once

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>

/// SVG charts, as used by the program and the examples.
namespace entrodraw::chart {

struct axis {
  std::string label;
  bool logarithmic = false;
  /// A limit that is NaN is fitted to the data.
  double lower = std::numeric_limits<double>::quiet_NaN();
  double upper = std::numeric_limits<double>::quiet_NaN();
};

enum class style {
  line,
  dashed,
  histogram,  ///< x holds the edges of the bins, so it is one longer than y.
  points,
  stems,
};

/// A point that is not finite, or is not positive on a logarithmic axis, leaves a gap.
struct series {
  style shape = style::line;
  std::string name;  ///< For the legend, unless it is empty.
  std::vector<double> x;
  std::vector<double> y;
};

struct heat_map {
  std::vector<double> x_edges;
  std::vector<double> y_edges;
  std::vector<double> values;  ///< The cell in column i and row j is at j * columns + i.
  axis colour;                 ///< The label, scale and range of the values.
  bool has_colour_bar = true;
};

struct panel {
  std::string title;
  axis x;
  axis y;
  double height = 1;         ///< Relative to the default height, from 0.1 to 10.
  heat_map heat;             ///< Drawn first, unless it has no values.
  std::vector<series> data;  ///< Drawn in order.
  bool is_blank = false;     ///< Leaves its grid cell empty.

  void add(style shape, std::string name, std::vector<double> xs, std::vector<double> ys) {
    data.push_back({shape, std::move(name), std::move(xs), std::move(ys)});
  }
};

/// Renders the panels in rows of `columns`. All text is escaped, and truncated if too long.
ENTRODRAW_API std::string to_svg(const std::string& title, const std::vector<panel>& panels,
                                 int columns = 1);

}  // namespace entrodraw::chart
