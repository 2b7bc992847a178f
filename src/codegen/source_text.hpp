#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <entrodraw/detail/standalone.h>
#include <entrodraw/family.hpp>

// The C and Fortran generators, and the text handling that they share.

namespace entrodraw::codegen {

/// The user's text. `name` must have passed check_function_name.
struct source_heading {
  std::string_view name;
  std::vector<std::string> comments;
};

/// The arrays of a family that an export holds.
struct family_source : detail::family_tables {
  std::uint32_t parameter_count;
  double tolerance;

  [[nodiscard]] bool is_tabulated() const { return tabulated.table_count != 0; }
  [[nodiscard]] bool has_table() const { return view.parameter_count != 0; }
};

// Each returns one source file that holds a model's tables and its decoder.
std::string generate_c(const edraw_standalone& model, const source_heading& heading);
std::string generate_c(const family_source& model, const source_heading& heading);
std::string generate_fortran(const edraw_standalone& model, const source_heading& heading);
std::string generate_fortran(const family_source& model, const source_heading& heading);

// The fields of the kernel's structs, in declaration order.
inline auto get_fields(const edraw_quintic& quintic) { return std::tie(quintic.fields); }
inline auto get_fields(const edraw_ramp& r) {
  return std::tie(r.origin, r.x, r.mass, r.upper_weight);
}
inline auto get_fields(const edraw_segment& s) { return std::tie(s.origin, s.scale, s.c); }
inline auto get_fields(const edraw_split_node& n) {
  return std::tie(n.pivot, n.variable, n.curve, n.children);
}
inline auto get_fields(const edraw_box& b) {
  return std::tie(b.centre, b.width, b.warp, b.origin, b.log_mask, b.patch_root, b.polynomial,
                  b.degree);
}
inline auto get_fields(const edraw_axis& a) {
  return std::tie(a.lower, a.upper, a.first, a.shift, a.stride, a.sign_offset, a.cell_count);
}
inline auto get_fields(const edraw_table& t) {
  return std::tie(t.parameter, t.next_parameter, t.search_limit, t.inverse_width, t.integral,
                  t.min_x, t.max_x, t.law, t.first, t.continuum, t.end, t.guide, t.guide_size);
}
inline auto get_fields(const edraw_interval& i) {
  return std::tie(i.preceding, i.start, i.end, i.a, i.c);
}
inline auto get_fields(const edraw_bin& b) {
  return std::tie(b.start, b.end, b.mass, b.skew, b.preceding, b.component, b.is_conditional);
}
inline auto get_fields(const edraw_cell_split& s) { return std::tie(s.pivot, s.axis, s.children); }
inline auto get_fields(const edraw_cell_axis& a) {
  return std::tie(a.lower, a.upper, a.first, a.shift, a.offset, a.sign_offset, a.is_integer);
}
inline auto get_fields(const edraw_program& p) { return std::tie(p.first, p.end, p.result); }
inline auto get_fields(const edraw_component& c) {
  return std::tie(c.origin, c.scale, c.condition, c.weight);
}
inline auto get_fields(const edraw_instruction& i) {
  return std::tie(i.opcode, i.result, i.a, i.b, i.c);
}

/// Throws `invalid_argument` unless `name` can name a function in both C and Fortran.
void check_function_name(std::string_view name);

/// The comments and the licence as short lines of printable ASCII, each starting with `marker`. A
/// byte that could end a comment of either language, or splice lines, is written as %XX.
std::string format_heading(const source_heading& heading, std::string_view marker);

/// "p1, p2" and so on, with `prefix` before each name.
std::string list_parameters(std::size_t count, std::string_view prefix = "");

/// `items` separated by commas, with `line_break` after every `per_line` of them.
std::string join_items(std::span<const std::string> items, std::size_t per_line = SIZE_MAX,
                       std::string_view line_break = "");

}  // namespace entrodraw::codegen
