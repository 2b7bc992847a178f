#include "plot/svg.hpp"

#include <fmt/format.h>

#include <boost/locale/utf.hpp>
#include <utility>

namespace entrodraw::plot {

constexpr std::size_t max_title_length = 1000;

std::string escape_xml(std::string_view text, std::size_t max_length) {
  constexpr boost::locale::utf::code_point replacement = 0xfffd;
  std::string markup;
  std::size_t length = 0;
  for (std::string_view::iterator next = text.begin(); next != text.end(); ++length) {
    if (length == max_length) return markup + "&#x2026;";
    const auto code = boost::locale::utf::utf_traits<char>::decode(next, text.end());
    if (code < ' ') {
      markup += ' ';
    } else if (code == '<' || code == '>' || code == '&' || code == '"' || code > '~') {
      const bool is_legal = code < 0xfffe || (code > 0xffff && code <= 0x10ffff);
      markup += fmt::format("&#x{:x};", is_legal ? code : replacement);
    } else {
      markup += static_cast<char>(code);
    }
  }
  return markup;
}

svg_document::svg_document(double width, double height, std::string_view title)
    : markup_(
          fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                      R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="Helvetica,Arial,sans-serif" )"
                      R"(font-size="12" fill="#222" role="img">)"
                      "\n<title>{2}</title>\n",
                      width, height, escape_xml(title, max_title_length))) {
  add_rectangle({0, 0, width, height}, R"(fill="#fff")");
}

void svg_document::add_rectangle(const box& bounds, std::string_view attributes) {
  markup_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" {}/>)"
                         "\n",
                         bounds.left, bounds.top, bounds.width, bounds.height, attributes);
}

void svg_document::add_path(std::string_view outline, std::string_view attributes) {
  if (!outline.empty()) markup_ += fmt::format("<path {} d=\"{}\"/>\n", attributes, outline);
}

void svg_document::add_text(double x, double y, std::string_view markup,
                            std::string_view attributes) {
  if (markup.empty()) return;
  markup_ +=
      fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, markup);
}

// Unlike clipPath, a nested svg element needs no id, which could clash with another chart's.
void svg_document::begin_clip(const box& bounds) {
  markup_ += fmt::format(R"(<svg x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{3:.1f}" )"
                         R"(viewBox="{0:.1f} {1:.1f} {2:.1f} {3:.1f}">)"
                         "\n",
                         bounds.left, bounds.top, bounds.width, bounds.height);
}

void svg_document::end_clip() { markup_ += "</svg>\n"; }

std::string svg_document::finish() { return std::move(markup_) + "</svg>\n"; }

}  // namespace entrodraw::plot
