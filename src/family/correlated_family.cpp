#include <entrodraw/correlated_family.hpp>

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "family/model/training_budget.hpp"
#include "family/serialization.hpp"
#include "family/tabulated/linear_fit.hpp"
#include "family/tabulated/serialization.hpp"
#include "family/tabulated_family.hpp"
#include "support/floating_point.hpp"

namespace entrodraw {

struct detail::correlated_state {
  correlated_state(std::shared_ptr<const family_state> x_state, families::table_set y_tables,
                   std::array<double, 3> y_errors)
      : marginal_state(std::move(x_state)),
        marginal(access::construct<family>(marginal_state)),
        conditionals(std::move(y_tables)),
        errors(y_errors) {
    conditionals.build_interval_guides();
    view = conditionals.view();
  }
  correlated_state(const correlated_state&) = delete;  // `view` points into `conditionals`.

  std::shared_ptr<const family_state> marginal_state;
  family marginal;
  families::table_set conditionals;  ///< One for each row of the marginal.
  std::array<double, 3> errors;      ///< Their u-error, tail error and clipped probability.
  edraw_tabulated view{};
};

namespace {

// Which rows a draw can select: the start of each interval, and the end of a sloped one, where the
// density of x is not 0.
std::vector<bool> find_selectable_rows(const families::tabulated_model& model) {
  std::vector<bool> is_selectable(model.rows.size());
  for (const edraw_table& table : model.tables) {
    for (std::size_t i = table.first; i < table.end; ++i) {
      const std::size_t row = model.interval_rows[i];
      const bool is_sloped = model.rows[row].kind == families::row_kind::sloped;
      if (is_sloped && model.rows[row + 1].value > 0) {
        is_selectable[row + 1] = true;
        if (model.rows[row].value == 0) continue;
      }
      is_selectable[row] = true;
    }
  }
  return is_selectable;
}

std::shared_ptr<const detail::correlated_state> build_correlated_state(
    const std::vector<correlated_table>& tables, const family_laws& laws, const std::string& name,
    const options& settings) {
  using namespace families;
  const support::floating_point_guard guard;
  const training_budget budget(settings, false);
  std::vector<family_table> marginals;
  marginals.reserve(tables.size());
  for (const correlated_table& source : tables)
    marginals.push_back({source.parameter, source.density});
  auto marginal = build_tabulated_family(marginals, laws, name, settings);
  const tabulated_model& model = marginal->tabulated.value();
  const std::vector<bool> is_selectable = find_selectable_rows(model);

  table_set conditionals;
  family_summary summary{.tolerance = marginal->model.summary.tolerance};
  double clipped = 0;
  for (std::uint32_t index = 0; index < tables.size(); ++index) {
    budget.check();
    const std::vector<tabulated_density>& sources = tables[index].conditionals;
    const std::string context = fmt::format("the table at {} = {}", name, tables[index].parameter);
    const auto rows = std::ranges::equal_range(model.rows, index, {}, &source_row::table);
    if (sources.size() != rows.size()) {
      throw invalid_argument(
          fmt::format("{}: it has {} conditionals; give one for each line and point, which is {}",
                      context, sources.size(), rows.size()));
    }
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (!is_selectable[conditionals.tables.size()]) {
        conditionals.add_table({});
        continue;
      }
      try {
        const piecewise_density density = make_piecewise_density(sources[k], 0);
        clipped = std::max(clipped, density.clipped_probability);
        edraw_table& added =
            conditionals.add_table(fit_segments(density, {summary.tolerance}, summary));
        added.min_x = density.ends.lower;
        added.max_x = density.ends.upper;
        if (added.integral == 0)
          throw invalid_argument("it has no mass, although the density of x there is not 0");
      } catch (error& failure) {
        detail::add_context(failure, fmt::format("{}: conditionals[{}]", context, k));
        throw;
      }
    }
  }
  return std::make_shared<const detail::correlated_state>(
      std::move(marginal), std::move(conditionals),
      std::array{summary.u_error, summary.tail_error, clipped});
}

}  // namespace

correlated_family::correlated_family(std::shared_ptr<const detail::correlated_state> state)
    : state_(std::move(state)) {}

correlated_family::correlated_family(const std::vector<correlated_table>& tables,
                                     const family_laws& laws, const std::string& name,
                                     const options& settings)
    : correlated_family(build_correlated_state(tables, laws, name, settings)) {}

std::array<double, 2> correlated_family::decode(std::uint64_t x_word, std::uint64_t y_word,
                                                double p) const {
  const detail::family_state& marginal = *state_->marginal_state;
  const families::tabulated_model& model = *marginal.tabulated;
  const auto draw = families::draw_with_location(model, marginal.tables.tabulated, x_word, p);
  if (!draw) families::throw_undrawable(marginal, &p);
  std::size_t row = draw->row;
  if (model.rows[row].kind == families::row_kind::sloped) {
    // The joint density is linear in x, so each end has a weight proportional to its term.
    const double lower = model.rows[row].value * (1 - draw->position);
    const double upper = model.rows[row + 1].value * draw->position;
    const bool is_upper = edraw_word_to_selector(y_word) * (lower + upper) >= lower;
    row += model.rows[row + 1].value > 0 && is_upper ? 1 : 0;
  }
  const edraw_tabulated& view = state_->view;
  const std::uint64_t mass = edraw_word_to_mass(y_word);
  return {draw->x,
          edraw_invert_interval(&view, edraw_find_interval(&view, view.tables + row, mass), mass)};
}

const family& correlated_family::marginal() const noexcept { return state_->marginal; }

family_report correlated_family::report() const {
  family_report result = marginal().report();
  const families::table_set& conditionals = state_->conditionals;
  result.u_error = std::max(result.u_error, state_->errors[0]);
  result.tail_error = std::max(result.tail_error, state_->errors[1]);
  result.clipped_probability = std::max(result.clipped_probability, state_->errors[2]);
  result.patches += conditionals.intervals.size() - conditionals.tables.size();
  result.bytes += conditionals.count_table_bytes();
  result.is_monotone = false;
  return result;
}

std::string correlated_family::serialize() const {
  io::writer out(model_type::correlated_family);
  families::write_model(out, state_->marginal_state->model);
  families::write_tabulated_model(out, state_->marginal_state->tabulated.value());
  families::write_table_set(out, state_->conditionals);
  out.put(state_->errors);
  return out.finish();
}

correlated_family correlated_family::deserialize(std::string_view bytes) {
  io::reader in(bytes, model_type::correlated_family);
  auto marginal = families::read_tabulated_state(in, families::read_model(in));
  families::table_set conditionals = families::read_table_set(in);
  const auto errors = in.get<std::array<double, 3>>();
  in.finish();
  const std::vector<bool> is_selectable = find_selectable_rows(marginal->tabulated.value());
  io::reader::require(conditionals.tables.size() == is_selectable.size(),
                      "the number of conditionals is not that of the rows");
  for (std::size_t row = 0; row < is_selectable.size(); ++row) {
    io::reader::require(!is_selectable[row] || conditionals.tables[row].integral > 0,
                        "a conditional has no mass");
  }
  return correlated_family(std::make_shared<const detail::correlated_state>(
      std::move(marginal), std::move(conditionals), errors));
}

}  // namespace entrodraw
