#include <entrodraw/family.hpp>

#include <atomic>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "family/member.hpp"
#include "family/rejection_blocks.hpp"
#include "family/rejection_draws.hpp"
#include "family/serialization.hpp"
#include "family/state.hpp"
#include "family/table_draws.hpp"
#include "family/tabulated/serialization.hpp"
#include "family/tabulated_family.hpp"
#include "family/training.hpp"

namespace entrodraw {
namespace {

std::optional<expression::formula> parse_density(const families::trained_model& model) {
  if (model.formula.empty()) return {};
  const expression::formula parsed(model.formula, families::list_variables({"x"}, model.parameters),
                                   model.constants);
  return model.is_logarithm ? parsed.exponentiate() : parsed;
}

const family& get_uniform_family() {
  static const table flat({0, 1}, {1, 1}, interpolation::linear);
  static const family uniform({{0, flat}, {1, flat}}, family_law::linear);
  return uniform;
}

std::shared_ptr<const detail::family_state> read_state(std::string_view bytes,
                                                       const family_density* f,
                                                       const family_domain* range) {
  io::reader in(bytes, model_type::family);
  try {
    families::trained_model model = families::read_model(in);
    if (model.root == families::tabulated_root) {
      auto state = families::read_tabulated_state(in, std::move(model));
      in.finish();
      return state;
    }
    std::optional<families::rejection_model> rejection;
    if (in.version() >= 2) rejection = families::read_rejection(in, model, f, range);
    in.finish();
    return std::make_shared<const detail::family_state>(std::move(model), std::move(rejection));
  } catch (const families::callable_error&) {
    throw;
  } catch (const invalid_argument& failure) {  // A stored formula does not parse.
    io::reader::throw_corrupt(failure.what());
  }
}

// The values that a stream holds before a member's family.
std::size_t count_stored_values(std::size_t parameter_count) {
  return parameter_count <= families::max_table_parameters ? families::max_table_parameters
                                                           : max_family_parameters;
}

}  // namespace

detail::family_state::family_state(families::trained_model trained,
                                   std::optional<families::rejection_model> by_rejection)
    : model(std::move(trained)), rejection(std::move(by_rejection)), formula(parse_density(model)) {
  static std::atomic<std::uint64_t> next_id = 0;
  id = next_id++;
  if (has_table()) {
    tables.view = model.view();
    tables.sizes = {model.data.size(), model.nodes.size(), model.boxes.size(),
                    model.box_guide.size(), model.patch_guide.size()};
    boxes = families::box_locator(tables.view);
  }
  if (!rejection) return;
  const families::envelope& e = rejection->bounds;
  tables.envelope = e.view(&rejection->definition);
  tables.envelope_sizes = {e.aliases.size(),    e.slots.size(),      e.bins.size(),
                           e.axis_guide.size(), e.cell_guide.size(), e.splits.size(),
                           e.cells.size(),      e.components.size(), e.instructions.size(),
                           e.constants.size()};
  tables.draws_by_rejection = rejection->is_default;
  cells = families::cell_locator(tables.envelope);
  map = families::operand_map(tables.envelope);
  if (rejection->is_default) bins = families::bin_decoder(e, tables.envelope);
}

detail::family_state::family_state(families::trained_model trained,
                                   families::tabulated_model from_tables)
    : model(std::move(trained)), tabulated(std::move(from_tables)) {
  tables.tabulated = tabulated->view();
  tables.tabulated_sizes = {tabulated->intervals.size(), tabulated->table_guide.size(),
                            tabulated->interval_guide.size()};
}

family::family(std::shared_ptr<const detail::family_state> state)
    : state_(std::move(state)),
      draw_(state_->tables.draws_by_rejection ? families::select_rejection_draw(*state_)
                                              : families::select_table_draw(*state_)),
      parameter_count_(static_cast<std::uint32_t>(state_->model.parameters.size())),
      view_(state_->tables.view),
      tabulated_(state_->tables.tabulated) {}

family::family() : family(get_uniform_family()) {}

family::family(const family_density& f, const family_domain& range,
               const std::vector<parameter>& parameters, const options& settings)
    : family(families::train_family(f, range, parameters, settings)) {}

family::family(const std::vector<family_table>& tables, const family_laws& laws,
               const std::string& name, const options& settings)
    : family(families::build_tabulated_family(tables, laws, name, settings)) {}

const std::vector<parameter>& family::parameters() const noexcept {
  return state_->model.parameters;
}

void family::throw_count_mismatch(std::size_t value_count) const {
  throw invalid_argument(fmt::format("the family has {} parameters, got {}; pass one for each",
                                     parameter_count_, value_count));
}

family::point family::load_point(const double* values) const {
  point p{};
  for (std::size_t j = 0; j < p.size(); ++j) p[j] = j < parameter_count_ ? values[j] : 0;
  return p;
}

void families::throw_undrawable(const detail::family_state& state, const double* p) {
  check_values(state.model.parameters, p);
  throw_threshold(state.model.parameters, p);
}

double families::invert_word(const detail::family_state& state, std::uint64_t word,
                             const double* p) {
  if (!state.tabulated && !state.has_table()) {
    parameter_values values{};
    std::copy_n(p, state.model.parameters.size(), values.begin());
    return integrated_member(state, values).invert(word);
  }
  const double x = state.tabulated ? edraw_invert_tabulated(&state.tables.tabulated, word, p[0])
                                   : edraw_family_decode(&state.tables.view, word, p);
  if (std::isnan(x)) throw_undrawable(state, p);
  return x;
}

double family::invert_without_table(std::uint64_t word, const point& p) const {
  return families::invert_word(*state_, word, p.data());
}

void family::decode_block(const std::uint64_t* words, bool is_monotone, const columns& values,
                          std::size_t first, std::size_t count, double* draws) const {
  columns block = values;
  for (std::size_t j = 0; j < parameter_count_; ++j) block.first[j] += first * block.stride;
  draws += first;
  const bool is_rejection = state_->tables.draws_by_rejection && !is_monotone;
  const auto draw_at = [&](std::size_t i) {
    point p{};
    for (std::size_t j = 0; j < parameter_count_; ++j) p[j] = block.first[j][i * block.stride];
    try {
      return is_rejection ? draw_.from_array(*state_, words[i], p.data())
                          : families::invert_word(*state_, words[i], p.data());
    } catch (error& failure) {
      detail::add_context(failure, "draw " + std::to_string(first + i));
      throw;
    }
  };
  // Each decoder leaves some draws to the loop below, such as one that must throw.
  std::size_t i = 0;
  if (is_rejection) {
    i = families::draw_by_rejection(*state_, words, block, draws, count);
  } else if (tabulated_.method != EDRAW_INVERT_MIXTURE && !is_monotone) {
    i = families::decode_tabulated(tabulated_, words, block.first[0], block.stride, draws, count);
  } else if (state_->has_table()) {
    i = families::decode_table(*state_, words, block, draws, count);
  }
  for (; i < count; ++i) draws[i] = draw_at(i);
}

void family::check_drawable(const point& p) const {
  if (state_->tabulated) {
    (void)draw_tabulated(0, p[0]);
  } else if (state_->has_table()) {
    (void)invert(edraw_to_word(0.25), p.data());
  } else {  // An accepted trial shows that there is mass, at less cost than an integral.
    (void)draw_.from_array(*state_, 0, p.data());
  }
}

family::columns family::make_columns(const double* const* arrays, const std::size_t* sizes,
                                     std::size_t array_count, std::size_t draw_count) const {
  const bool is_interleaved = array_count == 1;
  if (!is_interleaved && array_count != parameter_count_) throw_count_mismatch(array_count);
  columns result{{}, is_interleaved ? parameter_count_ : 1};
  for (std::size_t j = 0; j < parameter_count_; ++j) {
    const std::size_t size = sizes[is_interleaved ? 0 : j];
    if (size != draw_count * result.stride) {
      throw invalid_argument(
          fmt::format("generate_random: {} draws need {} values in each parameter array, got {}",
                      draw_count, draw_count * result.stride, size));
    }
    if (draw_count > 0) result.first[j] = is_interleaved ? arrays[0] + j : arrays[j];
  }
  return result;
}

family_report families::make_report(const family_summary& summary, const trained_model* table,
                                    const envelope* bounds) {
  family_report result{.has_table = table != nullptr,
                       .tolerance = summary.tolerance,
                       .u_error = summary.u_error,
                       .tail_error = summary.tail_error,
                       .narrowest_peak = summary.narrowest_peak,
                       .evaluations = summary.evaluations};
  if (bounds != nullptr) {
    result.method = sampling_method::rejection;
    result.is_monotone = false;
    result.evaluations_per_draw = bounds->summary.evaluations_per_draw;
    result.fallback_fraction = bounds->summary.fallback_fraction;
    result.boxes = bounds->summary.cell_count;
    result.patches = bounds->aliases.size();
    result.bytes = bounds->bytes();
  }
  if (table != nullptr) {
    result.boxes = table->patch_guide.size() / EDRAW_PATCH_GUIDE_SIZE;
    result.patches = summary.patches;
    result.bytes += table->bytes();
  }
  return result;
}

family_report family::report() const {
  const auto& rejection = state_->rejection;
  family_report result =
      families::make_report(state_->model.summary, state_->has_table() ? &state_->model : nullptr,
                            rejection ? &rejection->bounds : nullptr);
  result.is_monotone =
      !state_->tables.draws_by_rejection && tabulated_.method != EDRAW_SELECT_TABLE;
  if (const auto& tabulated = state_->tabulated) {
    result.has_table = true;
    result.boxes = tabulated->tables.size();
    result.patches = state_->model.summary.patches;
    result.bytes = tabulated->bytes();
    result.clipped_probability = tabulated->clipped_probability;
  }
  if (!state_->tables.draws_by_rejection) {
    result.method = sampling_method::inversion;
    result.evaluations_per_draw = result.fallback_fraction = 0;
  }
  return result;
}

const detail::family_tables& family::get_state() const noexcept { return state_->tables; }

bool family::equals(const family& other) const {
  return state_ == other.state_ ||
         (state_->model.data == other.state_->model.data && serialize() == other.serialize());
}

std::string family::serialize() const {
  io::writer out(model_type::family);
  families::write_model(out, state_->model);
  if (state_->rejection) families::write_rejection(out, *state_->rejection);
  if (state_->tabulated) families::write_tabulated_model(out, *state_->tabulated);
  return out.finish();
}

family family::deserialize(std::string_view bytes) {
  return family(read_state(bytes, nullptr, nullptr));
}

family family::deserialize(std::string_view bytes, const family_density& f,
                           const family_domain& range) {
  return family(read_state(bytes, &f, &range));
}

std::string family_member::serialize() const {
  const std::size_t size = count_stored_values(family_.parameter_count_) * sizeof(double);
  return std::string(reinterpret_cast<const char*>(values()), size) + family_.serialize();
}

family_member family_member::deserialize(std::string_view bytes) {
  family::point p{};
  io::reader::require(bytes.size() > sizeof p, "it is truncated");
  std::size_t size = count_stored_values(1) * sizeof(double);
  if (!io::has_signature(bytes.substr(size))) size = sizeof p;
  std::memcpy(p.data(), bytes.data(), size);
  return {family::deserialize(bytes.substr(size)), p};
}

std::string to_string(const family_report& r) {
  std::string text = r.is_monotone ? "method          inversion\n"
                                   : "method          inversion of a table chosen at random\n";
  if (r.method == sampling_method::rejection) {
    text = fmt::format("method          rejection, with {:.2g} evaluations of f per draw\n",
                       r.evaluations_per_draw);
  }
  if (r.fallback_fraction > 0) {
    text += fmt::format("fallback        a draw integrates f in {:.2g} of the range\n",
                        r.fallback_fraction);
  }
  text += fmt::format("u-error         {:.2g} (tolerance {:.2g})\ntail error      {:.2g}\n",
                      r.u_error, r.tolerance, r.tail_error);
  if (r.clipped_probability > 0)
    text += fmt::format("clipped         {:.2g} of a Legendre series\n", r.clipped_probability);
  if (r.narrowest_peak > 0) text += fmt::format("narrowest peak  {:.2g}\n", r.narrowest_peak);
  text += fmt::format("evaluations     {}\n", r.evaluations);
  return text + (r.has_table ? fmt::format("table           {} boxes, {} patches, {} bytes\n",
                                           r.boxes, r.patches, r.bytes)
                             : fmt::format("envelope        {} cells, {} bins, {} bytes\n", r.boxes,
                                           r.patches, r.bytes));
}

}  // namespace entrodraw
