#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace entrodraw::plot {

/// A rectangle in pixels. As in SVG, y grows downward.
struct box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

/// Escapes UTF-8 text and truncates it to `max_length` characters. Illegal ones become U+FFFD.
std::string escape_xml(std::string_view text, std::size_t max_length);

/// An SVG document under construction. Attributes and markup are written verbatim, so a user's
/// text must pass through `escape_xml` first.
class svg_document {
 public:
  svg_document(double width, double height, std::string_view title);

  void add_rectangle(const box& bounds, std::string_view attributes);
  void add_path(std::string_view outline, std::string_view attributes);
  void add_text(double x, double y, std::string_view markup, std::string_view attributes);

  /// Clips to `bounds` until `end_clip`.
  void begin_clip(const box& bounds);
  void end_clip();

  [[nodiscard]] std::string finish();

 private:
  std::string markup_;
};

}  // namespace entrodraw::plot
