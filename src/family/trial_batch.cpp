#include "family/trial_batch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "family/envelope/batch_interpreter.hpp"

namespace entrodraw::families {
namespace {

// a && b without a branch.
bool are_both(bool a, bool b) { return (static_cast<unsigned>(a) & static_cast<unsigned>(b)) != 0; }

}  // namespace

// Programs run only when no cheaper step is left, so that each run has the most trials.
void trial_batch::finish() {
  constexpr std::array retriers{&trial_batch::retry_rejected<0>, &trial_batch::retry_rejected<1>,
                                &trial_batch::retry_rejected<2>, &trial_batch::retry_rejected<3>,
                                &trial_batch::retry_rejected<4>};
  const std::uint32_t n = envelope_.parameter_count;
  while (true) {
    if (rejected_.size == 0) evaluate_undecided();
    if (rejected_.size == 0) return;
    (this->*retriers[n < retriers.size() ? n : 0])();
  }
}

inline std::array<double, max_family_parameters> trial_batch::get_point(const trial& item,
                                                                        std::uint32_t n) const {
  std::array<double, max_family_parameters> p;  // NOLINT(*-member-init)
  for (std::size_t j = 0; j < n; ++j) p[j] = get_parameter(item, j);
  return p;
}

// N is the parameter count, or 0 if that is not a constant.
template <std::uint32_t N>
void trial_batch::retry_rejected() {
  const edraw_envelope& e = envelope_;
  const std::uint32_t n = N == 0 ? e.parameter_count : N;
  const std::span items = rejected_.take();
  for (trial* item : items) {
    item->word = edraw_get_retry_word(words_[item->index], ++item->number);
    item->bin = edraw_select_bin(&e, item->cell, item->word);
    __builtin_prefetch(edraw_get_slot(&e, item->bin));
  }
  trial_list above_squeeze;
  for (trial* item : items) {
    if (item->number == EDRAW_MAX_TRIALS) {
      draws_[item->index] = edraw_nan();
      continue;
    }
    const std::uint32_t* slot = edraw_get_slot(&e, item->bin);
    draws_[item->index] = edraw_decode_slot(&e, n, slot, item->word);
    item->squeeze = edraw_get_squeeze(slot, n, get_point(*item, n).data());
    above_squeeze.push_if(!(edraw_get_height(item->word) < item->squeeze), item);
  }
  for (trial* item : above_squeeze.take()) compare_with_band(*item);
}

// Calls consume(item, value of its component's `program`) for each of `items` that is selected.
// `component_mask` has a bit for each of their components.
template <class Predicate, class Consumer>
void trial_batch::run_program(edraw_program edraw_component::* program,
                              std::span<trial* const> items, unsigned component_mask,
                              Predicate is_selected, Consumer consume) {
  for (; component_mask != 0; component_mask &= component_mask - 1) {
    const auto component = static_cast<std::uint16_t>(std::countr_zero(component_mask));
    const edraw_program& code = envelope_.components[component].*program;
    trial_list selected;
    for (trial* item : items)
      selected.push_if(are_both(item->component == component, is_selected(*item)), item);
    if (code.result >= EDRAW_REGISTER_COUNT) {
      const double constant = edraw_get_operand(&envelope_.code, nullptr, code.result);
      for (trial* item : selected.take()) consume(*item, constant);
    }
    for (std::span rest = selected.take(); !rest.empty();) {
      const std::size_t count = std::min(rest.size(), max_lane_count);
      alignas(64) batch_registers registers;
      for (std::size_t k = 0; k < count; ++k) {
        registers[0][k] = rest[k]->t;
        registers[EDRAW_LOG_SCALE][k] = rest[k]->log_scale;
      }
      for (std::size_t j = 0; j < envelope_.parameter_count; ++j) {
        for (std::size_t k = 0; k < count; ++k)
          registers[EDRAW_FIRST_PARAMETER + j][k] = get_parameter(*rest[k], j);
      }
      const double* results = execute_batch(envelope_, code, registers, count);
      for (std::size_t k = 0; k < count; ++k) consume(*rest[k], results[k]);
      rest = rest.subspan(count);
    }
  }
}

// The steps of edraw_finish_trial.
void trial_batch::evaluate_undecided() {
  const edraw_envelope& e = envelope_;
  const std::span items = undecided_.take();
  for (const trial* item : items) {
    bins_.prefetch(item->bin);
    __builtin_prefetch(edraw_get_slot(&e, item->bin));
    __builtin_prefetch(edraw_get_cell(&e, e.parameter_count, item->cell));
  }
  unsigned mask = 0;
  unsigned conditional_mask = 0;
  for (trial* item : items) {
    const edraw_bin bin = bins_.decode(e, e.parameter_count, item->bin);
    const std::uint64_t position = edraw_get_position(item->word);
    const double height = edraw_get_height(item->word);
    double jacobian = 1;
    item->t = edraw_map_trial(&bin, edraw_to_unit(position), &jacobian);
    const std::array min_weights{
        edraw_get_min_weight(&bin, height + edraw_to_unit(edraw_hash(position)), jacobian), -1.0};
    item->min_weight =
        min_weights[height < edraw_get_band_start(item->squeeze, e.aliases[item->bin]) ? 1 : 0];
    item->log_scale =
        edraw_get_log_scale(edraw_get_cell(&e, e.parameter_count, item->cell), e.parameter_count,
                            get_point(*item, e.parameter_count).data());
    item->component = bin.component;
    item->is_conditional = bin.is_conditional != 0;
    item->is_accepted = true;
    mask |= 1U << bin.component;
    conditional_mask |= static_cast<unsigned>(item->is_conditional) << bin.component;
  }
  run_program(
      &edraw_component::condition, items, conditional_mask,
      [](const trial& item) { return item.is_conditional; },
      [](trial& item, double condition) { item.is_accepted = condition > 0; });
  run_program(
      &edraw_component::weight, items, mask,
      [](const trial& item) { return are_both(item.is_accepted, item.min_weight >= 0); },
      [](trial& item, double weight) { item.is_accepted = weight > item.min_weight; });
  const auto is_accepted = [](const trial& item) { return item.is_accepted; };
  if (e.has_moving_map == 0) {
    run_program(&edraw_component::scale, items, mask, is_accepted,
                [](trial& item, double scale) { item.t = edraw_multiply(scale, item.t); });
    run_program(&edraw_component::origin, items, mask, is_accepted,
                [](trial& item, double origin) { item.t += origin; });
  }
  for (trial* item : items) {
    draws_[item->index] = item->t;
    rejected_.push_if(!item->is_accepted, item);
  }
}

void apply_moving_map(const edraw_envelope& e, const detail::parameter_columns& values,
                      double* draws, std::size_t count) {
  alignas(64) batch_registers registers;
  registers[0].fill(0);
  registers[EDRAW_LOG_SCALE].fill(0);
  for (std::size_t first = 0; first < count;) {
    // The parameters of a NaN may be out of range, so no program reads them.
    const std::span rest(draws + first, std::min(count - first, max_lane_count));
    const std::span x(rest.begin(),
                      std::ranges::find_if(rest, [](double t) { return std::isnan(t); }));
    for (std::size_t j = 0; j < e.parameter_count; ++j) {
      for (std::size_t k = 0; k < x.size(); ++k)
        registers[EDRAW_FIRST_PARAMETER + j][k] = values.first[j][(first + k) * values.stride];
    }
    first += std::max<std::size_t>(x.size(), 1);
    if (x.empty()) continue;
    const double* scales = execute_batch(e, e.components->scale, registers, x.size());
    for (std::size_t k = 0; k < x.size(); ++k) x[k] *= scales[k];
    const double* origins = execute_batch(e, e.components->origin, registers, x.size());
    for (std::size_t k = 0; k < x.size(); ++k) x[k] += origins[k];
  }
}

}  // namespace entrodraw::families
