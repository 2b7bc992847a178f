#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <type_traits>
#include <utility>

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>
#include <entrodraw/view.hpp>

#include "codegen/source_text.hpp"

namespace entrodraw::codegen {
namespace {

constexpr std::string_view c_kernel =
#include "embedded/kernel.h.inc"
    ;
constexpr std::string_view c_distribution_decoder =
#include "embedded/standalone.h.inc"
    ;
constexpr std::string_view c_family_math =
#include "embedded/family_math.h.inc"
    ;
// clang-format off: each header needs the previous one.
constexpr std::string_view c_table_decoder =
#include "embedded/family_polynomial.h.inc"
#include "embedded/family_kernel.h.inc"
    ;
constexpr std::string_view c_envelope_decoder =
#include "embedded/family_program.h.inc"
#include "embedded/envelope_kernel.h.inc"
#include "embedded/envelope_standalone.h.inc"
    ;
// clang-format on
constexpr std::string_view c_tabulated_decoder =
#include "embedded/tabulated_kernel.h.inc"
    ;
constexpr std::string_view c_quadrature =
#include "embedded/envelope_quadrature.h.inc"
    ;

// @ stands for the export's name.
constexpr std::string_view c_distribution_functions = R"(
/* The x below which the probability is u. NaN unless u lies in [0, 1]. */
static inline double @(double u) { return edraw_checked_quantile(&edraw_model, u); }

/* The x above which the probability is q. */
static inline double @_upper(double q) { return edraw_checked_upper_quantile(&edraw_model, q); }

/* A draw from 64 random bits. */
static inline double @_from_bits(uint64_t word) { return edraw_decode(&edraw_model.decoder, word); }
)";

// {0} declares the parameters and {1} lists them. {2} starts the call that gives a quantile, and
// {3} holds the statements of a draw.
constexpr std::string_view c_family_functions = R"(
/* The x below which the probability is u. NaN if u or a parameter is out of range. */
static inline double @(double u, {0}) {{
  const double p[8] = {{{1}}};
  return {2}, 0, u, p);
}}

/* The x above which the probability is q. */
static inline double @_upper(double q, {0}) {{
  const double p[8] = {{{1}}};
  return {2}, 1, q, p);
}}

/* A draw from 64 random bits. */
static inline double @_from_bits(uint64_t word, {0}) {{
  const double p[8] = {{{1}}};
  {3}
}}
)";

// {0} counts the parameters, and {1} starts the call that gives a quantile.
constexpr std::string_view c_inversion_draw =
    "return edraw_family_decode_n(&edraw_model, {0}, word, p);";
constexpr std::string_view c_rejection_draw = R"(double x = 0;
  if (edraw_try_draw(&edraw_bounds, {0}, word, p, &x)) return x;
  return {1}, 0, edraw_get_fallback_probability(word), p);)";

constexpr std::string_view c_preamble = R"(#ifndef EDRAW_EXPORT_H
#define EDRAW_EXPORT_H

#include <math.h>

#ifdef __GNUC__
#define EDRAW_ALIGNED __attribute__((aligned(64)))
#else
#define EDRAW_ALIGNED
#endif
)";

// The initializer of a number, an array or a struct.
template <class T>
std::string format_c(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return "(double)NAN";
    if (std::isinf(value)) return value > 0 ? "HUGE_VAL" : "-HUGE_VAL";
    // Round-trips. The decimal point keeps the sign of a zero.
    return fmt::format("{:#}{}", value, std::is_same_v<T, float> ? "F" : "");
  } else if constexpr (std::is_integral_v<T>) {
    return fmt::format("{}{}", +value, std::cmp_greater(value, INT32_MAX) ? "U" : "");
  } else {
    std::vector<std::string> items;
    if constexpr (std::is_array_v<T>) {
      for (const auto& element : value) items.push_back(format_c(element));
    } else {
      std::apply([&](const auto&... field) { items = {format_c(field)...}; }, get_fields(value));
    }
    return fmt::format("{{{}}}", join_items(items));
  }
}

template <class T>
std::string define_c_array(std::string_view type, std::string_view name, const T* values,
                           std::size_t count) {
  constexpr std::size_t numbers_per_line = std::is_integral_v<T> ? 12 : 4;
  std::vector<std::string> items(count);
  std::transform(values, values + count, items.begin(), format_c<T>);
  if (items.empty()) items.push_back(format_c(T{}));  // C has no empty array.
  return fmt::format("\nstatic const {} edraw_{}[] EDRAW_ALIGNED = {{\n  {}}};\n", type, name,
                     join_items(items, std::is_class_v<T> ? 1 : numbers_per_line, "\n  "));
}

std::string define_table(const detail::family_tables& tables) {
  const edraw_family& view = tables.view;
  const auto& sizes = tables.sizes;
  std::string code(c_table_decoder);
  code += define_c_array("double", "data", view.data, sizes.data);
  code += define_c_array("edraw_split_node", "nodes", view.nodes, sizes.nodes);
  code += define_c_array("edraw_box", "boxes", view.boxes, sizes.boxes);
  code += define_c_array("uint32_t", "box_guide", view.box_guide, sizes.box_guide);
  code += define_c_array("uint32_t", "patch_guide", view.patch_guide, sizes.patch_guide);
  return code + fmt::format(
                    "\nstatic const edraw_family edraw_model = {{\n"
                    "  edraw_data, edraw_nodes, edraw_boxes, edraw_box_guide, edraw_patch_guide,\n"
                    "  {}, {}, {}}};\n",
                    format_c(view.axes), format_c(view.limits), view.parameter_count);
}

std::string define_tabulated(const detail::family_tables& tables) {
  const edraw_tabulated& t = tables.tabulated;
  const auto& sizes = tables.tabulated_sizes;
  std::string code = std::string(c_table_decoder).append(c_tabulated_decoder);
  code += define_c_array("edraw_table", "tables", t.tables, t.table_count);
  code += define_c_array("edraw_interval", "intervals", t.intervals, sizes.intervals);
  code += define_c_array("uint32_t", "table_guide", t.table_guide, sizes.table_guide);
  code += define_c_array("uint32_t", "interval_guide", t.interval_guide, sizes.interval_guide);
  return code + fmt::format(
                    "\nstatic const edraw_tabulated edraw_model = {{\n"
                    "  edraw_tables, edraw_intervals, edraw_table_guide, edraw_interval_guide,\n"
                    "  {}, {}, {}, {}, {}, {}, {}, {}}};\n",
                    format_c(t.lower), format_c(t.upper), format_c(t.origin),
                    format_c(t.first_bits), t.shift, t.table_count, t.has_slopes, t.method);
}

std::string define_envelope(const detail::family_tables& tables) {
  const edraw_envelope& e = tables.envelope;
  const auto& sizes = tables.envelope_sizes;
  std::string code(c_envelope_decoder);
  code += define_c_array("uint32_t", "aliases", e.aliases, sizes.aliases);
  code += define_c_array("uint32_t", "slots", e.slots, sizes.slots);
  code += define_c_array("edraw_bin", "bins", e.bins, sizes.bins);
  code += define_c_array("uint16_t", "axis_guide", e.axis_guide, sizes.axis_guide);
  code += define_c_array("uint32_t", "cell_guide", e.cell_guide, sizes.cell_guide);
  code += define_c_array("edraw_cell_split", "splits", e.splits, sizes.splits);
  code += define_c_array("double", "cells", e.cells, sizes.cells);
  code += define_c_array("edraw_component", "components", e.components, sizes.components);
  code += define_c_array("edraw_instruction", "steps", e.code.instructions, sizes.instructions);
  code += define_c_array("double", "constants", e.code.constants, sizes.constants);
  return code +
         fmt::format(
             "\nstatic const edraw_envelope edraw_bounds = {{\n"
             "  edraw_aliases, edraw_slots, edraw_bins, edraw_axis_guide, edraw_cell_guide, "
             "edraw_splits,\n"
             "  edraw_cells, edraw_components, {{edraw_steps, edraw_constants, NULL, NULL}},\n"
             "  {}, {}, 1, {}, {}}};\n",
             format_c(e.axes), e.parameter_count, e.slot_size, e.has_moving_map);
}

// Every identifier of the kernel gets the prefix edraw<length>_<name>_, so that one file can
// include several exports and the library, from any releases. Without the length, family_decode in
// the export f would clash with decode in the export f_family.
std::string format_header(const source_heading& heading, std::string_view arguments,
                          std::string_view code) {
  std::string body;
  std::istringstream lines(fmt::format("{}\n{}\n{}\n#endif\n", c_preamble, c_kernel, code));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#include <entrodraw/")) body.append(line).append("\n");
  }
  boost::replace_all(body, "edraw_", fmt::format("edraw{}_@_", heading.name.size()));
  boost::replace_all(body, "EDRAW_", fmt::format("EDRAW{}_@_", heading.name.size()));
  boost::replace_all(body, "@", heading.name);
  return fmt::format("/* double {}({}) turns a uniform u into a draw.\n *\n{} */\n\n{}",
                     heading.name, arguments, format_heading(heading, " *"), body);
}

}  // namespace

std::string generate_c(const edraw_standalone& model, const source_heading& heading) {
  const edraw_decoder& table = model.decoder;
  std::string code(c_distribution_decoder);
  // Defines an array unless it is empty, and returns the initializer of its pointer.
  const auto define = [&](const char* type, const char* name, const auto* values,
                          std::size_t count) {
    if (count != 0) code += define_c_array(type, name, values, count);
    return count != 0 ? fmt::format("edraw_{}", name) : "0";
  };
  const std::array pointers{
      define("edraw_quintic", "quintics", table.quintics, detail::count_quintics(table)),
      define("edraw_segment", "segments", table.segments, detail::count_segments(table)),
      define("edraw_ramp", "ramps", table.ramps, detail::count_ramps(table)),
      define("uint32_t", "guide", table.guide, detail::get_guide_size(table))};
  code += fmt::format(
      "\nstatic const edraw_standalone edraw_model = {{\n  {{{}, {}, {}}},\n  {}, "
      "{}}};\n{}",
      join_items(pointers), table.shift, format_c(table.min_x), format_c(model.first),
      format_c(model.last), c_distribution_functions);
  return format_header(heading, "double u", code);
}

std::string generate_c(const family_source& model, const source_heading& heading) {
  const std::uint32_t n = model.parameter_count;
  const std::string declarations = list_parameters(n, "double ");
  std::string code(c_family_math);
  if (model.is_tabulated()) {
    code += define_tabulated(model);
    code += fmt::format(c_family_functions, declarations, list_parameters(n),
                        "edraw_tabulated_quantile(&edraw_model",
                        "return edraw_tabulated_decode(&edraw_model, word, p[0]);");
    return format_header(heading, "double u, " + declarations, code);
  }
  if (model.draws_by_rejection) code += define_envelope(model);
  code += model.has_table() ? define_table(model) : std::string(c_quadrature);
  const std::string quantile =
      model.has_table()
          ? fmt::format("edraw_family_quantile(&edraw_model, {}", n)
          : fmt::format("edraw_integrate_quantile(&edraw_bounds, {}, {}", n, model.tolerance);
  const std::string draw = model.draws_by_rejection ? fmt::format(c_rejection_draw, n, quantile)
                                                    : fmt::format(c_inversion_draw, n);
  code += fmt::format(c_family_functions, declarations, list_parameters(n), quantile, draw);
  return format_header(heading, "double u, " + declarations, code);
}

}  // namespace entrodraw::codegen
