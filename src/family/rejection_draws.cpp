// Single draws from an envelope, which equal those of edraw_draw_by_rejection. Their time is
// proportional to their instruction count, so the first trial is specialized for each model.

#include "family/rejection_draws.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include <entrodraw/detail/envelope_standalone.h>

#include "family/draw_functions.hpp"
#include "family/state.hpp"

#define HWY_TARGET_INCLUDE "family/rejection_draws.cpp"
#include "numerics/for_each_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::families::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using detail::family_state;

// x, unless it is NaN.
HWY_INLINE double apply_fallback(const family_state& state, std::uint64_t word, const double* p,
                                 double x) {
  return std::isnan(x) ? invert_word(state, edraw_to_word(edraw_get_fallback_probability(word)), p)
                       : x;
}

HWY_NOINLINE double draw_unlocated(const family_state& state, std::uint64_t word, const double* p) {
  const edraw_envelope& e = state.tables.envelope;
  double x = 0;
  const bool is_accepted = edraw_try_draw(&e, e.parameter_count, word, p, &x) != 0;
  return apply_fallback(state, word, p, is_accepted ? x : edraw_nan());
}

// Halves 2 k and 2 k + 1 of a slot, times a and b.
HWY_INLINE std::array<double, 2> multiply_halves(const std::uint32_t* slot, std::uint32_t k,
                                                 double a, double b) {
#if HWY_TARGET == HWY_SCALAR
  return {edraw_get_half(slot, 2 * k) * a, edraw_get_half(slot, 2 * k + 1) * b};
#else
  static_assert(std::endian::native == std::endian::little);
  const hn::Full64<std::uint16_t> halves;
  const hn::Full128<double> pair;
  const auto word = hn::LoadU(hn::Full64<std::uint32_t>(), slot + EDRAW_SLOT_HALVES + k);
  const auto floats = hn::InterleaveLower(halves, hn::Zero(halves), hn::BitCast(halves, word));
  const auto products = hn::Mul(hn::PromoteTo(pair, hn::BitCast(hn::Full64<float>(), floats)),
                                hn::LoadU(pair, std::array{a, b}.data()));
  return {hn::GetLane(products), hn::GetLane(hn::InterleaveUpper(pair, products, products))};
#endif
}

// edraw_get_squeeze.
template <std::size_t N>
HWY_INLINE double get_squeeze(const std::uint32_t* slot, const std::array<double, N>& p) {
  double height = edraw_from_float_bits(slot[EDRAW_SLOT_OFFSET]);
  EDRAW_UNROLL
  for (std::uint32_t j = 0; j < N; j += 2) {
    const auto [first, second] =
        multiply_halves(slot, 1 + j / 2, p[j], p[std::min<std::size_t>(j + 1, N - 1)]);
    height += first;
    if (j + 1 < N) height += second;
  }
  return height;
}

// edraw_decode_slot.
HWY_INLINE double decode_slot(const std::uint32_t* slot, std::uint32_t n, std::uint32_t slot_size,
                              std::uint64_t word) {
  const double u = edraw_get_slot_position(word);
  const auto [offset, excess] = multiply_halves(slot, 0, u, EDRAW_POSITION_UNIT - u);
  return edraw_get_slot_start(slot, n, slot_size) + offset / (EDRAW_POSITION_UNIT + excess);
}

// edraw_test_trial, out of line because most trials that miss their squeezes are above their bands.
template <std::size_t N>
HWY_NOINLINE bool test_trial(const family_state& state, std::uint32_t link,
                             const edraw_trial& trial, const std::array<double, N>& p, double& x) {
  const edraw_envelope& e = state.tables.envelope;
  std::array<double, EDRAW_REGISTER_COUNT> registers;  // NOLINT(*-member-init)
  const edraw_bin bin = state.bins.decode(e, N, trial.bin);
  return edraw_test_trial(&e, 1, N, link, trial, &bin, p.data(), registers.data(), &x) != 0;
}

enum class map_kind : std::uint8_t { none, scaling, any };

/// The draws of a model with one parameter for each of `Values`. The rare paths take them by value,
/// so that the first trial needs no stack frame.
template <class... Values>
struct value_draw {
  static constexpr std::uint32_t n = sizeof...(Values);

  HWY_NOINLINE static double search_and_draw(const family_state& state, std::uint64_t word,
                                             Values... values) {
    return draw_unlocated(state, word, std::array{values...}.data());
  }

  HWY_NOINLINE static double run_map(const family_state& state, std::uint64_t word,
                                     Values... values, double t) {
    const std::array p{values...};
    std::array<double, EDRAW_REGISTER_COUNT> registers;  // NOLINT(*-member-init)
    const double x = edraw_map_slot_value(&state.tables.envelope, n, t, p.data(), registers.data());
    return apply_fallback(state, word, p.data(), x);
  }

  // edraw_map_slot_value.
  HWY_INLINE static double apply_map(const family_state& state, std::uint64_t word,
                                     Values... values, double t) {
    if (state.tables.envelope.has_moving_map == 0) return t;
    return HWY_LIKELY(state.map.is_usable()) ? state.map.apply(t, std::array{values...}.data())
                                             : run_map(state, word, values..., t);
  }

  // For a first trial that is not below its squeeze.
  HWY_NOINLINE static double finish_draw(const family_state& state, std::uint64_t word,
                                         std::uint32_t link, std::size_t bin, Values... values,
                                         double squeeze) {
    const edraw_envelope& e = state.tables.envelope;
    const std::array p{values...};
    edraw_trial trial{word, bin, squeeze};
    for (std::uint64_t number = 1;; ++number) {
      // The cache misses of each outcome overlap.
      const std::uint64_t next_word = edraw_get_retry_word(word, number);
      const std::size_t next_bin = edraw_select_bin(&e, link, next_word);
      const std::uint32_t* slot = edraw_get_slot(&e, next_bin);
      __builtin_prefetch(slot);
      __builtin_prefetch(edraw_get_cell(&e, n, link));
      state.bins.prefetch(trial.bin);
      if (double x = 0; edraw_is_above_band(&e, trial) == 0 && test_trial(state, link, trial, p, x))
        return apply_fallback(state, word, p.data(), x);
      if (number == EDRAW_MAX_TRIALS) return apply_fallback(state, word, p.data(), edraw_nan());
      trial = {next_word, next_bin, get_squeeze(slot, p)};
      if (edraw_is_below_squeeze(trial) == 0) continue;
      const double t = decode_slot(slot, n, e.slot_size, next_word);
      return apply_map(state, word, values..., t);
    }
  }

  template <bool IsSigned, map_kind Map, bool IsExtended>
  static double draw(const family_state& state, std::uint64_t word, Values... values) {
    const edraw_envelope& e = state.tables.envelope;
    const std::uint32_t slot_size = get_slot_size(n, IsExtended);
    const std::array p{values...};
    const std::uint32_t link = state.cells.get_link<IsSigned>(n, p.data());
    if (HWY_UNLIKELY(!has_bins(link))) return search_and_draw(state, word, values...);
    // Most words do not select an alias, and then the slot loads at the same time as its entry.
    __builtin_prefetch(e.slots +
                       slot_size * (edraw_get_first_bin(link) + edraw_get_bin_index(link, word)));
    const std::size_t bin = edraw_select_bin(&e, link, word);
    const std::uint32_t* slot = e.slots + slot_size * bin;
    const double squeeze = get_squeeze(slot, p);
    if (HWY_UNLIKELY(edraw_is_below_squeeze({word, bin, squeeze}) == 0))
      return finish_draw(state, word, link, bin, values..., squeeze);
    const double t = decode_slot(slot, n, slot_size, word);
    if (Map == map_kind::scaling) return state.map.apply<true>(t, std::array{values...}.data());
    return Map == map_kind::any ? apply_map(state, word, values..., t) : t;
  }

  template <bool IsSigned, map_kind Map>
  static detail::draw_functions select_by_slot_size(const family_state& state) {
    constexpr std::index_sequence_for<Values...> indices;
    return state.tables.envelope.slot_size > edraw_get_extension_index(n)
               ? adapt_value_draw<draw<IsSigned, Map, true>>(indices)
               : adapt_value_draw<draw<IsSigned, Map, false>>(indices);
  }

  // With many parameters, most of the time is in later trials, and one version suffices.
  static detail::draw_functions select_draw(const family_state& state) {
    if constexpr (n <= 4) {
      const bool is_signed = state.cells.is_signed();
      if (state.tables.envelope.has_moving_map == 0) {
        return is_signed ? select_by_slot_size<true, map_kind::none>(state)
                         : select_by_slot_size<false, map_kind::none>(state);
      }
      if (state.map.is_scaling() && !is_signed)
        return select_by_slot_size<false, map_kind::scaling>(state);
    }
    return select_by_slot_size<true, map_kind::any>(state);
  }
};

template <class... Values>
detail::draw_functions select_by_count(const family_state& state) {
  if constexpr (sizeof...(Values) < max_family_parameters) {
    if (state.tables.envelope.parameter_count > sizeof...(Values))
      return select_by_count<Values..., double>(state);
  }
  return value_draw<Values...>::select_draw(state);
}

detail::draw_functions select_single(const family_state& state) {
  return select_by_count<double>(state);
}

}  // namespace
}  // namespace entrodraw::families::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::families {

HWY_EXPORT(select_single);

detail::draw_functions select_rejection_draw(const detail::family_state& state) {
  return HWY_DYNAMIC_DISPATCH(select_single)(state);
}

}  // namespace entrodraw::families
#endif
