#include "family/tabulated/member.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::families {
namespace {

// Converts an x of a control table on a unit base to one of the user's table that holds `row`.
double map_to_source(const tabulated_model& model, const edraw_table& control,
                     const source_row& row, double x) {
  const auto rows = std::ranges::equal_range(model.rows, row.table, {}, &source_row::table);
  const auto first = std::ranges::partition_point(
      rows, [](const source_row& other) { return other.kind == row_kind::line; });
  if (first == rows.end() || !(control.min_x < control.max_x)) return x;
  return std::lerp(first->start, rows.back().end,
                   (x - control.min_x) / (control.max_x - control.min_x));
}

}  // namespace

// NOLINTNEXTLINE(*-member-init)
tabulated_member::tabulated_member(const edraw_tabulated& view, double p) : view_(view) {
  edraw_make_mixture(&view, p, &mixture_);
}

domain tabulated_member::get_support() const {
  domain ends{inf, -inf};
  for (const edraw_term& term : std::span(mixture_.terms, mixture_.count)) {
    ends.lower = std::min(ends.lower, edraw_apply_base_map(&term.map, term.first->start));
    ends.upper = std::max(ends.upper, edraw_apply_base_map(&term.map, term.end[-1].end));
  }
  return ends;
}

void tabulated_member::locate(double x, bool is_open) {
  std::array range{-inf, inf};
  edraw_locate(&mixture_, is_open ? std::nextafter(x, -inf) : x, range.data());
}

double tabulated_member::evaluate_pdf(double x) {
  // The density at the end of the continuum is its limit from below.
  for (const bool is_open : {false, true}) {
    locate(x, is_open);
    const auto terms = std::span(mixture_.terms, mixture_.count);
    if (std::ranges::any_of(terms, [](const edraw_term& t) { return t.start_x < t.end_x; }))
      return std::max(edraw_evaluate_mixture(&mixture_, 0, x, 0x1p-62).slope, 0.0);
  }
  return 0;
}

double tabulated_member::get_signed_probability(double x, bool is_upper, bool is_open) {
  locate(x, is_open);
  const double mass = edraw_evaluate_mixture(&mixture_, is_upper ? 1 : 0, x, 0).mass;
  return std::clamp(mass * 0x1p-63, -1.0, 1.0);
}

double tabulated_member::evaluate_cdf(double x, bool is_upper) {
  const domain ends = get_support();
  if (x < ends.lower || x >= ends.upper) return is_upper == (x < ends.lower) ? 1 : 0;
  return std::abs(get_signed_probability(x, is_upper));
}

double tabulated_member::invert(double u) {
  // The kernel takes the probability of the nearer tail.
  if (std::abs(u) > 0.5) u = -std::copysign(std::max(1 - std::abs(u), EDRAW_MIN_PROBABILITY), u);
  return edraw_invert_mixture(&view_, &mixture_, u);
}

std::optional<table_draw> draw_with_location(const tabulated_model& model,
                                             const edraw_tabulated& view, std::uint64_t word,
                                             double p) {
  if (!(p >= view.lower && p <= view.upper)) return {};
  const edraw_table* table = edraw_find_table(&view, p);
  const edraw_selection drawn = edraw_draw_from_blend(&view, table, table->law, word, p);
  if (drawn.interval == nullptr) return {};
  const std::uint32_t row_index = model.interval_rows[drawn.interval - view.intervals];
  const source_row& row = model.rows[row_index];
  const double width = row.end - row.start;
  constexpr std::uint32_t mapped_cubic_law = EDRAW_CUBIC_LAW | EDRAW_UNIT_BASE;
  const double x = (table->law & mapped_cubic_law) == mapped_cubic_law
                       ? map_to_source(model, *drawn.table, row, drawn.table_x)
                       : drawn.table_x;
  const double position = width > 0 ? (x - row.start) / width : 0;
  return table_draw{.x = drawn.x,
                    .table = row.table,
                    .is_line = row.kind == row_kind::line,
                    .interval = row.index,
                    .position = std::clamp(position, 0.0, 1.0),
                    .row = row_index};
}

}  // namespace entrodraw::families
