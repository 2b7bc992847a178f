#include "family/tabulated_family.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "family/member.hpp"
#include "family/tabulated/builder.hpp"
#include "family/tabulated/serialization.hpp"
#include "family/training.hpp"
#include "support/floating_point.hpp"

namespace entrodraw {
namespace {

const families::tabulated_model& require_tabulated(const detail::family_state& state) {
  if (state.tabulated) return *state.tabulated;
  throw invalid_argument(
      "only a family of tables has locations and columns; if it was loaded from a file of format "
      "1, construct it again from its tables");
}

}  // namespace

std::shared_ptr<const detail::family_state> families::build_tabulated_family(
    const std::vector<family_table>& tables, const family_laws& laws, const std::string& name,
    const options& settings) {
  const support::floating_point_guard guard;
  trained_model model;
  model.summary.tolerance = resolve_tolerance(settings);
  tabulated_model tabulated = build_tabulated_model(tables, laws, name, settings, model.summary);
  model.parameters = {{name, tables.front().parameter, tables.back().parameter}};
  model.root = tabulated_root;
  return std::make_shared<const detail::family_state>(std::move(model), std::move(tabulated));
}

std::shared_ptr<const detail::family_state> families::read_tabulated_state(io::reader& in,
                                                                           trained_model model) {
  tabulated_model tabulated = read_tabulated_model(in);
  const parameter& range = model.parameters.front();
  io::reader::require(model.root == tabulated_root && model.boxes.empty() &&
                          model.parameters.size() == 1 && range.lower == tabulated.lookup.lower &&
                          range.upper == tabulated.lookup.upper,
                      "the tables do not match the parameter");
  return std::make_shared<const detail::family_state>(std::move(model), std::move(tabulated));
}

families::tabulated_member families::get_drawable_member(const detail::family_state& state,
                                                         double p) {
  tabulated_member member(state.tables.tabulated, p);
  if (!member.has_mass()) throw_undrawable(state, &p);
  return member;
}

double families::find_tabulated_cut_quantile(const detail::family_state& state, double u,
                                             domain cut, double p) {
  tabulated_member member = get_drawable_member(state, p);
  // Probabilities are measured from the nearer tail, in which the tables have relative accuracy.
  double from = member.get_signed_probability(cut.lower, false, /*is_open=*/true);
  const bool is_upper = from > 0.5;
  if (is_upper) from = member.get_signed_probability(cut.lower, true, /*is_open=*/true);
  const double to = member.get_signed_probability(cut.upper, is_upper);
  if (!(from < to)) throw_empty_cut(state.model.parameters, &p, cut);

  const family_summary& summary = state.model.summary;
  const double tail = std::max(-from, to);
  const double rounding = 1e-15 * tail + 0x1p-62;
  const double fit_error =
      std::min(summary.u_error, accuracy{summary.tolerance}.get_budget(std::min(tail, 0.5)));
  if (rounding + fit_error > std::max(accuracy::tail_tolerance, summary.tolerance) * (to - from)) {
    throw invalid_argument(fmt::format(
        "the cut [{}, {}] has a probability of {:.2g}, which the tables cannot resolve; widen it{}",
        cut.lower, cut.upper, to - from, fit_error > rounding ? ", or lower the tolerance" : ""));
  }
  if (u == 0) return std::max(cut.lower, member.get_support().lower);
  if (u == 1) return std::min(cut.upper, member.get_support().upper);
  // The margin keeps the result off a line or a gap outside the cut.
  const double target = std::clamp(std::lerp(from, to, u), from + rounding, to - rounding);
  return std::clamp(member.invert(target), cut.lower, cut.upper);
}

std::size_t families::decode_tabulated(edraw_tabulated view, const std::uint64_t* words,
                                       const double* p, std::size_t stride, double* draws,
                                       std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const double x = edraw_draw_tabulated(&view, words[i], p[i * stride]);
    if (std::isnan(x)) return i;
    draws[i] = x;
  }
  return count;
}

void family::throw_undrawable(double p) const { families::throw_undrawable(*state_, &p); }

table_draw family::decode_located(std::uint64_t word, double p) const {
  const auto draw = families::draw_with_location(require_tabulated(*state_), tabulated_, word, p);
  if (!draw) throw_undrawable(p);
  return *draw;
}

double family::interpolate_column(const table_draw& draw, std::size_t column) const {
  const families::tabulated_model& model = require_tabulated(*state_);
  if (column >= model.column_count || draw.row >= model.rows.size()) {
    throw invalid_argument(fmt::format(
        "interpolate_column: got column {} and row {}, counted from 0, but the family has {} "
        "columns and {} rows",
        column, draw.row, model.column_count, model.rows.size()));
  }
  const double* value = &model.columns[draw.row * model.column_count + column];
  if (model.rows[draw.row].kind != families::row_kind::sloped) return *value;
  return *value + draw.position * (value[model.column_count] - *value);
}

}  // namespace entrodraw
