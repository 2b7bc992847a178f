#include <entrodraw/chart.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <entrodraw/error.hpp>

#include "plot/chart_scale.hpp"
#include "plot/svg.hpp"

namespace entrodraw::chart {
namespace {

using plot::box, plot::chart_scale, plot::escape_xml;

// Lengths are in pixels.
constexpr double glyph_width = 6.4;  // The average at the font size of labels.
constexpr double default_height = 260;
constexpr double left_margin = 78;
constexpr double right_margin = 26;
constexpr double top_margin = 28;
constexpr double bottom_margin = 46;
constexpr double colour_bar_margin = 72;
constexpr double tick_length = 4;
constexpr double text_centre_offset = 4;  // From the vertical centre of a label to its baseline.
constexpr int heat_levels = 48;

/// Okabe and Ito's palette, which is distinguishable with colour blindness.
constexpr std::array palette{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#000000"};

std::size_t count_glyphs(double width) { return static_cast<std::size_t>(width / glyph_width); }

std::string fit_text(const std::string& text, double width) {
  return escape_xml(text, count_glyphs(width));
}

int count_ticks(double length, double spacing) {
  constexpr int min_ticks = 3;
  return std::max(min_ticks, static_cast<int>(length / spacing));
}

/// From pale yellow through teal to dark blue, so that darkness increases with `level`.
std::string format_heat_fill(int level) {
  constexpr std::array<std::array<double, 3>, 4> stops{
      {{250, 250, 214}, {116, 198, 172}, {36, 118, 176}, {16, 24, 84}}};
  const double position = (level + 0.5) / heat_levels * (stops.size() - 1);
  const auto stop = static_cast<std::size_t>(position);
  const double weight = position - std::floor(position);
  const auto interpolate = [&](std::size_t channel) {
    return std::lround(std::lerp(stops[stop][channel], stops[stop + 1][channel], weight));
  };
  return fmt::format(R"(fill="#{:02x}{:02x}{:02x}" shape-rendering="crispEdges")", interpolate(0),
                     interpolate(1), interpolate(2));
}

std::string format_style(style shape, std::size_t index) {
  const char* colour = palette[index % palette.size()];
  if (shape == style::histogram)
    return fmt::format(R"(fill="{0}" fill-opacity="0.25" stroke="{0}" stroke-width="0.8")", colour);
  return fmt::format(
      R"(fill="none" stroke="{}" stroke-width="{}" stroke-linecap="round" stroke-linejoin="round"{})",
      colour, shape == style::points ? "4" : "1.6",
      shape == style::dashed ? R"( stroke-dasharray="6 5")" : "");
}

std::string format_tick(const plot::tick& tick) {
  if (tick.exponent.empty()) return tick.label;
  return fmt::format(R"({}<tspan dy="-5" font-size="9">{}</tspan>)", tick.label, tick.exponent);
}

std::vector<double> collect_x_values(const panel& source) {
  std::vector<double> values = source.heat.x_edges;
  for (const series& s : source.data) values.insert(values.end(), s.x.begin(), s.x.end());
  return values;
}

std::vector<double> collect_y_values(const panel& source) {
  std::vector<double> values = source.heat.y_edges;
  for (const series& s : source.data) {
    values.insert(values.end(), s.y.begin(), s.y.end());
    if (s.shape == style::histogram || s.shape == style::stems) values.push_back(0);
  }
  return values;
}

/// Keeps the outermost markers inside the frame.
double get_x_margin(const panel& source) {
  constexpr double margin = 0.02;
  const auto has_markers = [](const series& s) {
    return s.shape == style::points || s.shape == style::stems;
  };
  return source.heat.values.empty() && std::ranges::any_of(source.data, has_markers) ? margin : 0;
}

void check_sizes(const panel& source) {
  for (const series& s : source.data) {
    if (s.x.size() != s.y.size() + (s.shape == style::histogram ? 1 : 0)) {
      throw invalid_argument(
          fmt::format("series '{}' has {} x and {} y; give one y for each point or bin", s.name,
                      s.x.size(), s.y.size()));
    }
  }
  const auto& [x, y, values, colour, has_bar] = source.heat;
  if (!values.empty() && (x.empty() || values.size() != (x.size() - 1) * (y.size() - 1))) {
    throw invalid_argument(fmt::format(
        "heat map has {} x_edges, {} y_edges and {} values; give one value for each cell", x.size(),
        y.size(), values.size()));
  }
  constexpr double min_height = 0.1;
  constexpr double max_height = 10;
  if (source.height >= min_height && source.height <= max_height) return;
  throw invalid_argument(fmt::format("panel height must be from {} to {}, got {}", min_height,
                                     max_height, source.height));
}

class panel_renderer {
 public:
  panel_renderer(plot::svg_document& svg, const panel& source, const box& frame)
      : svg_(svg),
        panel_(source),
        frame_(frame),
        x_(source.x, collect_x_values(source), get_x_margin(source)),
        y_(source.y, collect_y_values(source), source.heat.values.empty() ? y_margin : 0) {}

  void draw() {
    draw_axes();
    if (!panel_.heat.values.empty()) draw_heat_map();
    svg_.begin_clip(frame_);
    for (std::size_t index = 0; index < panel_.data.size(); ++index)
      svg_.add_path(format_path(panel_.data[index]), format_style(panel_.data[index].shape, index));
    svg_.end_clip();
    svg_.add_rectangle(frame_, R"(fill="none" stroke="#888")");
    draw_title_and_legend();
  }

 private:
  static constexpr double y_margin = 0.05;  ///< A fraction of the range.
  static constexpr double x_tick_spacing = 85;
  static constexpr double y_tick_spacing = 45;

  double to_pixel_x(double x) const { return frame_.left + frame_.width * x_.to_fraction(x); }
  double to_pixel_y(double y) const { return frame_.bottom() - frame_.height * y_.to_fraction(y); }

  void draw_axes() {
    constexpr double line_height = 18;
    constexpr double y_tick_gap = 7;
    constexpr double y_label_offset = left_margin - 20;
    std::string grid;
    for (const plot::tick& tick : x_.make_ticks(count_ticks(frame_.width, x_tick_spacing))) {
      const double x = to_pixel_x(tick.value);
      grid += fmt::format("M{:.1f} {:.1f}V{:.1f}", x, frame_.top, frame_.bottom() + tick_length);
      svg_.add_text(x, frame_.bottom() + line_height, format_tick(tick), R"(text-anchor="middle")");
    }
    for (const plot::tick& tick : y_.make_ticks(count_ticks(frame_.height, y_tick_spacing))) {
      const double y = to_pixel_y(tick.value);
      grid += fmt::format("M{:.1f} {:.1f}H{:.1f}", frame_.left - tick_length, y, frame_.right());
      svg_.add_text(frame_.left - y_tick_gap, y + text_centre_offset, format_tick(tick),
                    R"(text-anchor="end")");
    }
    svg_.add_path(grid, R"(stroke="#e4e4e4")");
    svg_.add_text(frame_.left + frame_.width / 2, frame_.bottom() + 2 * line_height,
                  fit_text(panel_.x.label, frame_.width), R"(text-anchor="middle")");
    draw_vertical_label(frame_.left - y_label_offset, panel_.y.label);
  }

  /// The rotation maps the text's coordinates (-y, x) to the point (x, y).
  void draw_vertical_label(double x, const std::string& label) {
    svg_.add_text(-(frame_.top + frame_.height / 2), x,
                  fit_text(label, frame_.height + 2 * top_margin),
                  R"svg(transform="rotate(-90)" text-anchor="middle")svg");
  }

  void draw_heat_map() {
    const heat_map& heat = panel_.heat;
    const chart_scale colour(heat.colour, heat.values, 0);
    const std::size_t columns = heat.x_edges.size() - 1;
    std::array<std::string, heat_levels> cells;
    for (std::size_t cell = 0; cell < heat.values.size(); ++cell) {
      if (!colour.is_plottable(heat.values[cell])) continue;
      const auto level = static_cast<int>(heat_levels * colour.to_fraction(heat.values[cell]));
      cells[std::clamp(level, 0, heat_levels - 1)] += fmt::format(
          "M{0:.1f} {2:.1f}H{1:.1f}V{3:.1f}H{0:.1f}z", to_pixel_x(heat.x_edges[cell % columns]),
          to_pixel_x(heat.x_edges[cell % columns + 1]), to_pixel_y(heat.y_edges[cell / columns]),
          to_pixel_y(heat.y_edges[cell / columns + 1]));
    }
    svg_.begin_clip(frame_);
    for (int level = 0; level < heat_levels; ++level)
      svg_.add_path(cells[level], format_heat_fill(level));
    svg_.end_clip();
    if (heat.has_colour_bar) draw_colour_bar(colour);
  }

  void draw_colour_bar(const chart_scale& colour) {
    constexpr double label_offset = colour_bar_margin + 14;
    const box bar{
        .left = frame_.right() + 10, .top = frame_.top, .width = 12, .height = frame_.height};
    for (int level = 0; level < heat_levels; ++level) {
      const double height = bar.height * (heat_levels - level) / heat_levels;
      svg_.add_rectangle({bar.left, bar.top, bar.width, height}, format_heat_fill(level));
    }
    for (const plot::tick& tick : colour.make_ticks(count_ticks(frame_.height, y_tick_spacing))) {
      const double y = bar.bottom() - bar.height * colour.to_fraction(tick.value);
      svg_.add_text(bar.right() + tick_length, y + text_centre_offset, format_tick(tick), "");
    }
    draw_vertical_label(frame_.right() + label_offset, panel_.heat.colour.label);
  }

  std::string format_path(const series& s) const {
    if (s.shape == style::histogram) return format_histogram_path(s);
    std::string path;
    bool is_connected = false;
    for (std::size_t i = 0; i < s.x.size(); ++i) {
      const bool is_plotted = x_.is_plottable(s.x[i]) && y_.is_plottable(s.y[i]);
      if (is_plotted) {
        path += fmt::format("{}{:.1f} {:.1f}", is_connected ? 'L' : 'M', to_pixel_x(s.x[i]),
                            to_pixel_y(s.y[i]));
        if (s.shape == style::points) path += "h.01";
        if (s.shape == style::stems) path += fmt::format("m-2 0h4m-2 0V{:.1f}", to_pixel_y(0));
      }
      is_connected = is_plotted && (s.shape == style::line || s.shape == style::dashed);
    }
    return path;
  }

  std::string format_histogram_path(const series& s) const {
    std::string path = fmt::format("M{:.1f} {:.1f}", to_pixel_x(s.x.front()), to_pixel_y(0));
    for (std::size_t bin = 0; bin < s.y.size(); ++bin) {
      path += fmt::format("V{:.1f}H{:.1f}", to_pixel_y(y_.is_plottable(s.y[bin]) ? s.y[bin] : 0),
                          to_pixel_x(s.x[bin + 1]));
    }
    return path + fmt::format("V{:.1f}", to_pixel_y(0));
  }

  /// Both go on the line above the frame, where they cover no data.
  void draw_title_and_legend() {
    constexpr double key_width = 38;
    constexpr double key_indent = 14;
    constexpr double min_name_width = 3 * glyph_width;
    constexpr double bold_scale = 1.1;
    const double baseline = frame_.top - 2 * text_centre_offset;
    const auto count = std::ranges::count_if(panel_.data, [](auto& s) { return !s.name.empty(); });
    const double entry_width = frame_.width / std::max(static_cast<double>(count), 1.0);
    const std::size_t max_length = count_glyphs(std::max(entry_width - key_width, min_name_width));
    const double key_y = baseline - text_centre_offset;
    double x = frame_.right();
    for (std::size_t index = panel_.data.size(); index-- > 0;) {
      const series& s = panel_.data[index];
      if (s.name.empty()) continue;
      x -= key_width + glyph_width * static_cast<double>(std::min(s.name.size(), max_length));
      const char* key = s.shape == style::points ? "m9 0h.01" : "h18";
      if (s.shape == style::histogram) key = "m0-4h18v9h-18z";
      svg_.add_path(fmt::format("M{:.1f} {:.1f}{}", x + key_indent, key_y, key),
                    format_style(s.shape, index));
      svg_.add_text(x + key_width, baseline, escape_xml(s.name, max_length), "");
    }
    svg_.add_text(frame_.left, baseline,
                  fit_text(panel_.title, std::max(x - frame_.left, 0.0) / bold_scale),
                  R"(font-weight="bold")");
  }

  plot::svg_document& svg_;
  const panel& panel_;
  box frame_;
  chart_scale x_;
  chart_scale y_;
};

}  // namespace

std::string to_svg(const std::string& title, const std::vector<panel>& panels, int columns) {
  constexpr double padding = 4;
  constexpr double title_baseline = 24;
  constexpr double title_height = 32;
  constexpr double title_font_scale = 1.35;
  if (columns < 1) throw invalid_argument(fmt::format("columns must be positive, got {}", columns));
  std::ranges::for_each(panels, check_sizes);
  const double cell_width = columns == 1 ? 760 : 460;
  std::vector<box> frames;
  double row_top = title.empty() ? padding : title_height;
  double bottom = row_top;
  for (const panel& source : panels) {
    const int column = static_cast<int>(frames.size()) % columns;
    if (column == 0) row_top = bottom;
    const double bar_margin =
        source.heat.values.empty() || !source.heat.has_colour_bar ? 0 : colour_bar_margin;
    frames.push_back({column * cell_width + left_margin, row_top + top_margin,
                      cell_width - left_margin - right_margin - bar_margin,
                      default_height * source.height});
    bottom = std::max(bottom, frames.back().bottom() + bottom_margin);
  }

  const double width = columns * cell_width;
  plot::svg_document svg(width, bottom + padding, title);
  svg.add_text(left_margin, title_baseline,
               fit_text(title, (width - left_margin) / title_font_scale),
               R"(font-size="15" font-weight="bold")");
  for (std::size_t index = 0; index < panels.size(); ++index) {
    if (!panels[index].is_blank) panel_renderer(svg, panels[index], frames[index]).draw();
  }
  return svg.finish();
}

}  // namespace entrodraw::chart
