#include <algorithm>
#include <bit>
#include <type_traits>

#include <fmt/format.h>
#include <entrodraw/view.hpp>

#include "codegen/source_text.hpp"

namespace entrodraw::codegen {
namespace {

constexpr std::string_view fortran_distribution_decoder =
#include "embedded/distribution.f90.inc"
    ;
constexpr std::string_view fortran_family_decoder =
#include "embedded/family.f90.inc"
    ;
constexpr std::string_view fortran_tabulated_decoder =
#include "embedded/tabulated.f90.inc"
    ;
constexpr std::string_view fortran_family_math =
#include "embedded/family_math.f90.inc"
    ;
constexpr std::string_view fortran_quadrature =
#include "embedded/quadrature.f90.inc"
    ;

// {0} lists the parameters, and {1} pads them to the three that a table takes.
constexpr std::string_view fortran_family_functions = R"(
  elemental real(dp) function quantile(u, {0})
    real(dp), intent(in) :: u, {0}
    quantile = decode(u, .false., [real(dp) :: {0}{1}])
  end function

  elemental real(dp) function upper_quantile(q, {0})
    real(dp), intent(in) :: q, {0}
    upper_quantile = decode(q, .true., [real(dp) :: {0}{1}])
  end function
)";

// Doubles are stored as their bits, since Fortran has no literal for a subnormal or an infinity.
std::string format_bits(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  return bits == INT64_MIN ? "minus_zero" : fmt::format("{}_i8", bits);
}

// Flattens an array or a struct to one integer literal for each number.
template <class T>
void append_literals(std::vector<std::string>& items, const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    items.push_back(format_bits(value));
  } else if constexpr (std::is_integral_v<T>) {
    items.push_back(fmt::format("{}{}", +value, std::is_same_v<T, std::uint64_t> ? "_i8" : ""));
  } else if constexpr (std::is_array_v<T>) {
    for (const auto& element : value) append_literals(items, element);
  } else {
    std::apply([&](const auto&... v) { (append_literals(items, v), ...); }, get_fields(value));
  }
}

template <class Field>
std::string define_axes(std::string_view name, const edraw_family& view, Field field) {
  std::vector<std::string> items;
  for (const edraw_axis& axis : view.axes) append_literals(items, axis.*field);
  return fmt::format("  integer(i8), parameter :: axis_{}(3) = [integer(i8) :: &\n    {}]\n", name,
                     join_items(items));
}

template <class T>
std::string define_fortran_array(std::string_view name, const T* values, std::size_t count) {
  constexpr bool is_32_bit = std::is_integral_v<T> || std::is_same_v<T, edraw_component> ||
                             std::is_same_v<T, edraw_instruction>;
  constexpr std::size_t per_line = is_32_bit ? 10 : 4;
  constexpr std::size_t per_statement = 128 * per_line;  // Fortran allows 255 continuation lines.
  std::vector<std::string> items;
  for (const T& value : std::span(values, count)) append_literals(items, value);
  if (items.empty()) append_literals(items, T{});  // Compilers warn of indexing an empty array.
  std::string text =
      fmt::format("  integer({}) :: {}(0:{})\n", is_32_bit ? "i4" : "i8", name, items.size() - 1);
  for (std::size_t start = 0; start < items.size(); start += per_statement) {
    const std::size_t size = std::min(per_statement, items.size() - start);
    text += fmt::format("  data {}({}:{}) / &\n    {} /\n", name, start, start + size - 1,
                        join_items({&items[start], size}, per_line, " &\n    "));
  }
  return text;
}

std::string define_table_decoder(const detail::family_tables& tables) {
  const edraw_family& view = tables.view;
  const auto& sizes = tables.sizes;
  std::string body = fmt::format("  integer(i8), parameter :: lower_root = {}, upper_root = {}\n",
                                 view.limits[0], view.limits[1]);
  body += define_axes("lower", view, &edraw_axis::lower);
  body += define_axes("upper", view, &edraw_axis::upper);
  body += define_axes("first", view, &edraw_axis::first);
  body += define_axes("shift", view, &edraw_axis::shift);
  body += define_axes("stride", view, &edraw_axis::stride);
  body += define_axes("sign_offset", view, &edraw_axis::sign_offset);
  body += define_fortran_array("data_bits", view.data, sizes.data);
  body += define_fortran_array("nodes", view.nodes, sizes.nodes);
  body += define_fortran_array("boxes", view.boxes, sizes.boxes);
  body += define_fortran_array("box_guide", view.box_guide, sizes.box_guide);
  body += define_fortran_array("patch_guide", view.patch_guide, sizes.patch_guide);
  return body.append(fortran_family_decoder).append(fortran_family_math);
}

// The tables are found by bisection, so their guide is omitted.
std::string define_tabulated_decoder(const detail::family_tables& tables) {
  const edraw_tabulated& t = tables.tabulated;
  const auto& sizes = tables.tabulated_sizes;
  std::string body = fmt::format("  integer(i8), parameter :: table_count = {}, has_slopes = {}\n",
                                 t.table_count, t.has_slopes);
  body += define_fortran_array("tables", t.tables, t.table_count);
  body += define_fortran_array("intervals", t.intervals, sizes.intervals);
  body += define_fortran_array("interval_guide", t.interval_guide, sizes.interval_guide);
  return body.append(fortran_tabulated_decoder).append(fortran_family_math);
}

// Quantiles do not read the slots of the envelope.
std::string define_quadrature(const family_source& model) {
  const edraw_envelope& e = model.envelope;
  const auto& sizes = model.envelope_sizes;
  std::string body = fmt::format("  real(dp), parameter :: tolerance = {:e}_dp\n", model.tolerance);
  body += define_fortran_array("axes", e.axes, e.parameter_count);
  body += define_fortran_array("bins", e.bins, sizes.bins);
  body += define_fortran_array("axis_guide", e.axis_guide, sizes.axis_guide);
  body += define_fortran_array("cell_guide", e.cell_guide, sizes.cell_guide);
  body += define_fortran_array("splits", e.splits, sizes.splits);
  body += define_fortran_array("cells", e.cells, sizes.cells);
  body += define_fortran_array("components", e.components, sizes.components);
  body += define_fortran_array("instructions", e.code.instructions, sizes.instructions);
  body += define_fortran_array("constants", e.code.constants, sizes.constants);
  return body.append(fortran_quadrature);
}

// The decoder has its own module, so that the export's name cannot clash with one of its names.
std::string format_modules(const source_heading& heading, std::string_view arguments,
                           std::string_view body) {
  return fmt::format(R"(! use {0}_module
! The elemental {0}({1}) turns a uniform real64 into a draw.
!
{2}
module {0}_decoder
  use, intrinsic :: iso_fortran_env, only: dp => real64, i4 => int32, i8 => int64
  implicit none
  private
  public :: quantile, upper_quantile
  integer(i8), parameter :: minus_zero = ibset(0_i8, 63), nan = shiftl(4095_i8, 51)
{3}
end module

module {0}_module
  use {0}_decoder, only: &
    {0} => quantile, {0}_upper => upper_quantile
  implicit none
end module
)",
                     heading.name, arguments, format_heading(heading, "!"), body);
}

}  // namespace

std::string generate_fortran(const edraw_standalone& model, const source_heading& heading) {
  const edraw_decoder& decoder = model.decoder;
  std::string body = fmt::format(
      "  integer, parameter :: shift = {}\n  integer(i8), parameter :: first = {}, last = {}\n",
      decoder.shift, format_bits(model.first), format_bits(model.last));
  body += fmt::format("  integer(i8), parameter :: min_x(0:1) = [{}, {}]\n",
                      format_bits(decoder.min_x[0]), format_bits(decoder.min_x[1]));
  body += define_fortran_array("quintics", decoder.quintics, detail::count_quintics(decoder));
  body += define_fortran_array("segments", decoder.segments, detail::count_segments(decoder));
  body += define_fortran_array("ramps", decoder.ramps, detail::count_ramps(decoder));
  body += define_fortran_array("guide", decoder.guide, detail::get_guide_size(decoder));
  return format_modules(heading, "u", body.append(fortran_distribution_decoder));
}

std::string generate_fortran(const family_source& model, const source_heading& heading) {
  constexpr std::array paddings{", 0, 0", ", 0", ""};
  const std::uint32_t n = model.parameter_count;
  const std::string names = list_parameters(n);
  std::string body = fmt::format("  integer, parameter :: parameter_count = {}\n", n);
  if (model.is_tabulated()) {
    body += define_tabulated_decoder(model);
  } else {
    body += model.has_table() ? define_table_decoder(model) : define_quadrature(model);
  }
  body += fmt::format(fortran_family_functions, names, model.has_table() ? paddings[n - 1] : "");
  return format_modules(heading, "u, " + names, body);
}

}  // namespace entrodraw::codegen
