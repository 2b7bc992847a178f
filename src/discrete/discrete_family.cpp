#include <entrodraw/discrete_family.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "discrete/cdf_fit.hpp"
#include "discrete/envelope_fit.hpp"
#include "discrete/weight_table.hpp"
#include "family/model/parameter_box.hpp"
#include "family/training.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"

namespace entrodraw {

struct detail::discrete_family_state {
  std::vector<parameter> parameters;
  std::unique_ptr<const integers::family_model> model;
  double tolerance = 0;
  double u_error = 0;
  std::size_t evaluations = 0;
};

namespace integers {
namespace {

using family_state_pointer = std::shared_ptr<detail::discrete_family_state>;

void check_finite_widths(std::span<const parameter> parameters) {
  for (const parameter& range : parameters) {
    if (std::isfinite(range.upper - range.lower)) continue;
    throw invalid_argument(fmt::format("the width of the range of {} overflows", range.name));
  }
}

[[noreturn]] void throw_no_table(const options& settings, bool has_one_real_parameter) {
  const bool needs_inversion = settings.sampling == sampling_method::inversion;
  if (needs_inversion && !has_one_real_parameter)
    throw invalid_argument("inversion takes one real parameter; leave the sampling automatic");
  throw limit_exceeded(fmt::format(
      "a table would be too large, since the tails are long or the parameters many or wide; {}",
      needs_inversion ? "leave the sampling automatic"
                      : "give f and its limits as formulas, or set options::keep_callable"));
}

/// Draws evaluate f, or else a table of its logarithm. Leaves no model if that is too large.
void train_envelope(const family_source& source, bool can_keep_f, families::training_budget& budget,
                    detail::discrete_family_state& state) {
  double table_error = 0;
  const auto table = can_keep_f ? nullptr : fit_log_table(source, budget, table_error);
  if (!can_keep_f && !table) return;
  family_source kept = table ? make_table_source(table, state.parameters, state.tolerance) : source;
  envelope_tree tree = fit_envelope(kept, budget, state.u_error);
  state.u_error += table_error;
  state.model = std::make_unique<mass_envelope>(std::move(kept), std::move(tree), table);
}

family_state_pointer train_family(const family_density& f, const family_domain& range,
                                  const std::vector<parameter>& parameters,
                                  const options& settings) {
  constexpr std::size_t max_optional_bytes = std::size_t{12} << 20;
  constexpr std::size_t max_required_bytes = std::size_t{512} << 20;
  const support::floating_point_guard guard;
  support::require_standard_method(settings, "a family over integers");
  auto state = std::make_shared<detail::discrete_family_state>();
  state->parameters = parameters;
  state->tolerance = families::resolve_tolerance(settings);
  const family_source source(f, range, parameters, settings, state->tolerance);
  check_finite_widths(parameters);
  families::training_budget budget(settings, true);
  const bool can_keep_f = settings.keep_callable || !source.definition.has_callable();
  const bool needs_table = !can_keep_f || settings.sampling == sampling_method::inversion;
  const bool has_one_real = std::ranges::count(parameters, false, &parameter::is_integer) <= 1;
  const bool tries_inversion = has_one_real && settings.sampling != sampling_method::rejection;
  if (tries_inversion) {
    state->model = fit_cdf_table(source, needs_table ? max_required_bytes : max_optional_bytes,
                                 budget, state->u_error);
    if (state->model && state->model->tables().sizes.rows == 0) {
      throw invalid_argument(
          "f is 0 at every point tried; correct f or its range, or use log_density if f "
          "underflows");
    }
  }
  if (!state->model && settings.sampling != sampling_method::inversion &&
      (can_keep_f || !tries_inversion))
    train_envelope(source, can_keep_f, budget, *state);
  if (!state->model) throw_no_table(settings, has_one_real);
  state->evaluations = budget.get_evaluation_count();
  return state;
}

template <class MakeGrid>
family_state_pointer tabulate_family(const MakeGrid& make_grid, const std::string& name) {
  const support::floating_point_guard guard;
  weight_grid grid = make_grid();
  auto state = std::make_shared<detail::discrete_family_state>();
  state->parameters = {{name, grid.points.front(), grid.points.back()}};
  families::check_parameters(state->parameters);
  state->model = std::make_unique<weight_table>(std::move(grid));
  return state;
}

family_state_pointer read_family(std::string_view bytes, const family_density* f,
                                 const family_domain* range) {
  const support::floating_point_guard guard;
  io::reader in(bytes, model_type::discrete_family);
  auto state = std::make_shared<detail::discrete_family_state>();
  std::vector<parameter>& parameters = state->parameters;
  for (std::string& name : in.get_strings()) {
    const auto [lower, upper] = in.get<std::array<double, 2>>();
    parameters.emplace_back(std::move(name), lower, upper).is_integer = in.get<bool>();
  }
  state->tolerance = in.get<double>();
  state->u_error = in.get<double>();
  state->evaluations = in.get<std::uint64_t>();
  const auto kind = in.get<detail::discrete_kind>();
  try {
    families::check_parameters(parameters);
    check_finite_widths(parameters);
    if (kind == detail::discrete_kind::polynomials) state->model = cdf_table::read(in, parameters);
    if (kind == detail::discrete_kind::weights) state->model = weight_table::read(in, parameters);
  } catch (const invalid_argument& failure) {
    io::reader::throw_corrupt(failure.what());
  }
  if (kind == detail::discrete_kind::envelope)
    state->model = mass_envelope::read(in, parameters, f, range);
  io::reader::require(state->model != nullptr, "the representation is unknown");
  in.finish();
  return state;
}

[[noreturn]] void throw_no_weight(std::span<const parameter> parameters, const double* p) {
  throw invalid_argument(fmt::format("every weight is 0 at {}; check can_draw() before drawing",
                                     families::format_point(parameters, p)));
}

}  // namespace
}  // namespace integers

discrete_family::discrete_family(std::shared_ptr<const detail::discrete_family_state> state)
    : state_(std::move(state)), tables_(state_->model->tables()) {}

discrete_family::discrete_family(const family_density& f, const family_domain& range,
                                 const std::vector<parameter>& parameters, const options& settings)
    : discrete_family(integers::train_family(f, range, parameters, settings)) {}

discrete_family::discrete_family(const std::vector<table>& alternatives, const std::string& name)
    : discrete_family(
          integers::tabulate_family([&] { return integers::merge_tables(alternatives); }, name)) {}

discrete_family::discrete_family(const std::vector<double>& grid,
                                 const std::vector<std::vector<double>>& weights, interpolation law,
                                 const std::string& name)
    : discrete_family(integers::tabulate_family(
          [&] { return integers::make_weight_grid(grid, weights, law); }, name)) {}

void discrete_family::throw_count_mismatch(std::size_t value_count) const {
  throw invalid_argument(fmt::format("the family has {} parameters, but {} values were given",
                                     tables_.parameter_count, value_count));
}

void discrete_family::check_sizes(const std::size_t* sizes, std::size_t array_count,
                                  std::size_t draw_count) const {
  if (array_count != 1 && array_count != tables_.parameter_count) throw_count_mismatch(array_count);
  const std::size_t expected = array_count == 1 ? draw_count * tables_.parameter_count : draw_count;
  for (std::size_t j = 0; j < array_count; ++j) {
    if (sizes[j] == expected) continue;
    throw invalid_argument(
        fmt::format("generate_random: array {} of parameters must have {} elements, got {}", j,
                    expected, sizes[j]));
  }
}

discrete_family::point discrete_family::load_point(const double* values) const {
  point p{};
  std::copy_n(values, tables_.parameter_count, p.begin());
  return p;
}

std::int64_t discrete_family::decode_point(std::uint64_t word, bool is_monotone,
                                           const double* p) const {
  const double u = detail::to_family_probability(word);
  std::int64_t n = detail::try_shortcut(tables_, *p, word);
  if (n == detail::no_integer)
    n = detail::invert_tables(tables_, tables_.parameter_count, p, u, word);
  if (n != detail::no_integer) return n;
  families::check_values(state_->parameters, p);
  n = is_monotone ? state_->model->get_quantile(u, p) : state_->model->draw(word, p);
  if (n == detail::no_integer) integers::throw_no_weight(state_->parameters, p);
  return n;
}

// As `try_shortcut`, in three passes, so that the two cache misses of each draw overlap with
// others.
void discrete_family::decode_block(const std::uint64_t* words, bool is_monotone,
                                   const double* values, std::size_t count,
                                   result_type* draws) const {
  using detail::cell_shortcut;
  constexpr std::uint32_t bin_bits = cell_shortcut::bin_bits;
  struct pending_draw {
    const detail::cdf_cell* cell;
    const detail::row_guess* guess;
    double t;
    std::int64_t row;
  };
  const detail::discrete_tables tables = tables_;  // A copy, which `draws` cannot alias.
  std::array<pending_draw, block_size> pending;    // NOLINT(*-member-init)
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t index = detail::find_shortcut_cell(tables, values[i]);
    pending[i].cell = nullptr;
    if (index == cell_shortcut::no_cell) continue;
    pending[i].cell = tables.cells + index;
    pending[i].guess = tables.guesses + (index << bin_bits) + (words[i] >> (64 - bin_bits));
    __builtin_prefetch(pending[i].guess);
  }
  for (std::size_t i = 0; i < count; ++i) {
    auto& [cell, guess, t, row] = pending[i];
    row = -1;
    if (cell == nullptr) continue;
    t = (values[i] - cell->center) * cell->scale;
    row = detail::guess_row(*guess, bin_bits, t, words[i]);
    if (row >= 0) __builtin_prefetch(tables.rows + cell->row + row);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [cell, guess, t, row] = pending[i];
    if (row < 0) {
      draws[i] = decode_point(words[i], is_monotone, values + i * tables.parameter_count);
    } else {
      const double cdf = detail::evaluate_row(tables.rows[cell->row + row], t);
      draws[i] = cell->first + row +
                 static_cast<result_type>(cdf < detail::to_family_probability(words[i]));
    }
  }
}

std::int64_t discrete_family::get_quantile(double u, const point& p) const {
  integers::check_probability(u);
  families::check_values(state_->parameters, p.data());
  const std::int64_t n = state_->model->get_quantile(u, p.data());
  if (n == detail::no_integer) integers::throw_no_weight(state_->parameters, p.data());
  return n;
}

double discrete_family::get_probability(std::int64_t after, std::int64_t last,
                                        const point& p) const {
  families::check_values(state_->parameters, p.data());
  const double probability = state_->model->get_probability(after, last, p.data());
  if (std::isnan(probability)) integers::throw_no_weight(state_->parameters, p.data());
  return probability;
}

bool discrete_family::has_weight(const point& p) const {
  families::check_values(state_->parameters, p.data());
  return state_->model->draw(std::uint64_t{1} << 63, p.data()) != detail::no_integer;
}

double discrete_family::total_weight(double value) const {
  if (tables_.kind != detail::discrete_kind::weights) {
    throw invalid_argument(
        "total_weight is only for tabulated weights; integral() of a discrete sums a formula");
  }
  families::check_values(state_->parameters, &value);
  return static_cast<const integers::weight_table&>(*state_->model).get_total(value);
}

const std::vector<parameter>& discrete_family::parameters() const noexcept {
  return state_->parameters;
}

discrete_family_report discrete_family::report() const {
  const bool has_envelope = tables_.kind == detail::discrete_kind::envelope;
  return {has_envelope ? sampling_method::rejection : sampling_method::inversion,
          state_->tolerance,
          state_->u_error,
          state_->evaluations,
          state_->model->count_cells(),
          state_->model->count_bytes()};
}

std::string discrete_family::serialize() const {
  io::writer out(model_type::discrete_family);
  out.require_version(2);
  out.put_strings(families::list_variables({}, state_->parameters));
  for (const parameter& range : state_->parameters) {
    out.put(range.lower);
    out.put(range.upper);
    out.put(range.is_integer);
  }
  out.put(state_->tolerance);
  out.put(state_->u_error);
  out.put<std::uint64_t>(state_->evaluations);
  out.put(tables_.kind);
  state_->model->write(out);
  return out.finish();
}

discrete_family discrete_family::deserialize(std::string_view bytes) {
  return discrete_family(integers::read_family(bytes, nullptr, nullptr));
}

discrete_family discrete_family::deserialize(std::string_view bytes, const family_density& f,
                                             const family_domain& range) {
  return discrete_family(integers::read_family(bytes, &f, &range));
}

std::string to_string(const discrete_family_report& report) {
  return fmt::format(
      "method          {}\ntolerance       {:g}\nu-error         {:.2g}\nevaluations     {}\n"
      "table           {} cells, {} bytes\n",
      report.method == sampling_method::rejection ? "rejection" : "inversion", report.tolerance,
      report.u_error, report.evaluations, report.cells, report.bytes);
}

}  // namespace entrodraw
