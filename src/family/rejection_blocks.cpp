// Bulk draws from an envelope, which equal those of edraw_draw_by_rejection. N is the parameter
// count, or 0 if that is not a constant.

#include "family/rejection_blocks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "family/envelope/envelope.hpp"
#include "family/prefetch.hpp"
#include "family/state.hpp"
#include "family/trial_batch.hpp"

#define HWY_TARGET_INCLUDE "family/rejection_blocks.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::families::HWY_NAMESPACE {
namespace {

using namespace simd::HWY_NAMESPACE;
using unsigned_words = hn::RebindToUnsigned<doubles>;

template <std::uint32_t N>
HWY_INLINE std::uint32_t count_parameters(const edraw_envelope& e) {
  return N == 0 ? e.parameter_count : N;
}

// The first trials of a chunk of draws, whose slots stay in the L1 cache between passes. A pass
// that has many scalars is a function of its own, or else its registers are spilled.
struct first_trials {
  static constexpr std::size_t size = 64;
  alignas(64) std::array<std::array<double, size>, max_family_parameters> p;
  alignas(64) std::array<std::array<std::int64_t, size>, max_family_parameters> axis_entries;
  alignas(64) std::array<double, size> squeezes;
  std::array<const double*, size> slots;
  std::array<std::uint32_t, size> links;
};

template <std::uint32_t N>
HWY_INLINE void copy_parameters(const detail::parameter_columns& values, std::uint32_t n,
                                std::size_t first, std::size_t count,
                                first_trials& HWY_RESTRICT trials) {
  if (N > 1 && values.stride == N) {  // They are interleaved, and this loop is vectorized.
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t j = 0; j < N; ++j) trials.p[j][k] = values.first[0][(first + k) * N + j];
    }
    return;
  }
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t k = 0; k < count; ++k)
      trials.p[j][k] = values.first[j][(first + k) * values.stride];
  }
}

// edraw_get_axis_entry. Returns false if a parameter is invalid.
HWY_INLINE bool find_axis_entries(const edraw_cell_axis axis, const double* p, std::size_t count,
                                  std::int64_t* entries) {
  const doubles tag;
  const hn::RebindToSigned<doubles> integers;
  const auto first = hn::Set(integers, static_cast<std::int64_t>(axis.first));
  const auto offset = hn::Set(integers, axis.offset - static_cast<std::int64_t>(axis.first));
  auto is_valid = hn::FirstN(tag, lanes);
  for (std::size_t k = 0; k < count; k += lanes) {
    const vector value = hn::Load(tag, p + k);
    is_valid = hn::And(is_valid, hn::And(hn::Ge(value, hn::Set(tag, axis.lower)),
                                         hn::Le(value, hn::Set(tag, axis.upper))));
    if (axis.is_integer != 0) is_valid = hn::And(is_valid, hn::Eq(value, hn::Floor(value)));
    auto entry =
        hn::BitCast(integers, hn::ShiftRightSame(hn::BitCast(unsigned_words(), hn::Abs(value)),
                                                 static_cast<int>(axis.shift) - 1));
    if (axis.lower <= 0) {
      const auto is_negative = hn::BroadcastSignBit(hn::BitCast(integers, value));
      entry =
          hn::Add(hn::Max(entry, first), hn::And(is_negative, hn::Set(integers, axis.sign_offset)));
    }
    hn::Store(hn::Add(entry, offset), integers, entries + k);
  }
  return hn::AllTrue(tag, is_valid);
}

HWY_NOINLINE std::uint32_t find_cell(const edraw_envelope& e, std::uint32_t link,
                                     const first_trials& trials, std::size_t k) {
  std::array<double, max_family_parameters> p{};
  for (std::uint32_t j = 0; j < e.parameter_count; ++j) p[j] = trials.p[j][k];
  return edraw_find_cell(&e, link, p.data());
}

template <std::uint32_t N>
HWY_NOINLINE void select_slots(const edraw_envelope& source, const std::uint64_t* words,
                               std::size_t count, first_trials& HWY_RESTRICT trials) {
  // For a cell without bins: every trial is accepted as NaN.
  alignas(32) static constexpr std::array<std::uint32_t, 8> nan_slot{
      0x7FF80000, std::bit_cast<std::uint32_t>(float{EDRAW_HEIGHT})};
  const edraw_envelope e = source;  // The fields of a local copy can stay in registers.
  for (std::size_t k = 0; k < count; ++k) {
    std::size_t index = 0;
    for (std::uint32_t j = 0; j < count_parameters<N>(e); ++j)
      index += e.axis_guide[trials.axis_entries[j][k]];
    std::uint32_t link = e.cell_guide[index];
    if (HWY_UNLIKELY(!has_bins(link))) link = find_cell(source, link, trials, k);
    const std::uint32_t* slot = nan_slot.data();
    if (HWY_LIKELY(has_bins(link))) slot = edraw_get_slot(&e, edraw_select_bin(&e, link, words[k]));
    __builtin_prefetch(slot);
    trials.links[k] = link;
    trials.slots[k] = reinterpret_cast<const double*>(slot);
  }
}

using slot_columns = std::array<vector, 4>;
using slot_words = hn::Rebind<std::uint32_t, doubles>;

// Word `index` of each slot, in the lower half of a lane.
HWY_INLINE auto extract_word(const slot_columns& columns, std::size_t index) {
  const auto pairs = hn::BitCast(unsigned_words(), columns[index / 2]);
  return index % 2 == 0 ? pairs : hn::ShiftRight<32>(pairs);
}

// edraw_from_float_bits.
HWY_INLINE vector promote_float(hn::Vec<slot_words> bits) {
  return hn::PromoteTo(doubles(), hn::BitCast(hn::Rebind<float, doubles>(), bits));
}

// edraw_get_half.
HWY_INLINE vector promote_half(const slot_columns& columns, std::size_t index) {
  const auto word =
      hn::TruncateTo(slot_words(), extract_word(columns, EDRAW_SLOT_HALVES + index / 2));
  return promote_float(index % 2 == 0 ? hn::ShiftLeft<16>(word)
                                      : hn::And(word, hn::Set(slot_words(), 0xFFFF0000)));
}

// (word * multiplier) >> Shift, which must be below 2^52.
template <int Shift>
HWY_INLINE vector scramble_words(const std::uint64_t* words, std::uint64_t multiplier) {
  const unsigned_words tag;
  const auto bits = hn::ShiftRight<Shift>(hn::Mul(hn::LoadU(tag, words), hn::Set(tag, multiplier)));
  const vector bias = hn::Set(doubles(), 0x1p52);
  return hn::Sub(hn::Or(hn::BitCast(doubles(), bits), bias), bias);
}

// edraw_decode_slot and edraw_get_squeeze. Returns a bit for each trial not below its squeeze.
HWY_INLINE std::uint64_t decode_slots(first_trials& trials, std::uint32_t n,
                                      std::uint32_t slot_size, const std::uint64_t* words,
                                      double* draws, std::size_t count) {
  static_assert(std::endian::native == std::endian::little);
  const doubles tag;
  const vector unit = hn::Set(tag, EDRAW_POSITION_UNIT);
  std::uint64_t pending_mask = 0;
  for (std::size_t k = 0; k < count; k += lanes) {
    slot_columns c;
    load_columns(&trials.slots[k], 0, c[0], c[1], c[2], c[3]);
    const vector u = scramble_words<16>(words + k, edraw_get_position(1));
    const vector offset =
        hn::Div(hn::Mul(promote_half(c, EDRAW_HALF_WIDTH), u),
                hn::Add(unit, hn::Mul(promote_half(c, EDRAW_HALF_SKEW), hn::Sub(unit, u))));
    auto start = hn::ShiftLeft<32>(extract_word(c, EDRAW_SLOT_START));
    if (const std::uint32_t index = edraw_get_extension_index(n); slot_size > index)
      start = hn::Or(start, hn::And(extract_word(c, index), hn::Set(unsigned_words(), 0xFFFFFFFF)));
    hn::StoreU(hn::Add(hn::BitCast(tag, start), offset), tag, draws + k);
    vector squeeze =
        promote_float(hn::TruncateTo(slot_words(), extract_word(c, EDRAW_SLOT_OFFSET)));
    EDRAW_UNROLL
    for (std::size_t j = 0; j < n; ++j) {
      const vector slope = promote_half(c, EDRAW_HALF_SLOPES + j);
      squeeze = hn::Add(squeeze, hn::Mul(slope, hn::Load(tag, &trials.p[j][k])));
    }
    hn::Store(squeeze, tag, &trials.squeezes[k]);
    std::array<std::uint8_t, 8> bits{};
    const vector height = scramble_words<34>(words + k, edraw_get_height_bits(1));
    hn::StoreMaskBits(tag, hn::Not(hn::Lt(height, squeeze)), bits.data());
    pending_mask |= std::uint64_t{bits[0]} << k;
  }
  return pending_mask;
}

// Makes the first trial of each draw, without an unpredictable branch, so that the cache misses
// overlap. Those that are not below their squeezes are added to `pending`. Returns the number of
// draws before the chunk of any invalid parameter.
template <std::uint32_t N>
std::size_t start_draws(const edraw_envelope& e, const std::uint64_t* words,
                        const detail::parameter_columns& values, double* draws, std::size_t count,
                        trial_batch& pending) {
  const std::uint32_t n = count_parameters<N>(e);
  first_trials trials;  // NOLINT(*-member-init)
  for (std::size_t first = 0; first < count; first += first_trials::size) {
    const std::size_t size = std::min(first_trials::size, count - first);
    copy_parameters<N>(values, n, first, size, trials);
    for (std::uint32_t j = 0; j < n; ++j) {
      if (!find_axis_entries(e.axes[j], trials.p[j].data(), size, trials.axis_entries[j].data()))
        return first;
    }
    select_slots<N>(e, words + first, size, trials);
    prefetch_parameters(values, n, first + 2 * first_trials::size, size);
    for (std::uint64_t mask =
             decode_slots(trials, n, e.slot_size, words + first, draws + first, size);
         mask != 0; mask &= mask - 1) {
      const int k = std::countr_zero(mask);
      const std::uint32_t link = trials.links[k];
      if (has_bins(link))
        pending.add(first + k, link, edraw_select_bin(&e, link, words[first + k]),
                    trials.squeezes[k]);
    }
  }
  return count;
}

std::size_t draw_block(const detail::family_state& state, const std::uint64_t* words,
                       const detail::parameter_columns& values, double* draws, std::size_t count) {
  constexpr std::array starters{start_draws<0>, start_draws<1>, start_draws<2>, start_draws<3>,
                                start_draws<4>};
  const edraw_envelope& e = state.tables.envelope;
  std::array<double, rejection_batch_size> x;  // NOLINT(*-member-init)
  prefetch_elements(draws, 0, count);
  trial_batch pending(e, state.bins, words, values, x.data());
  count = starters[e.parameter_count < starters.size() ? e.parameter_count : 0](
      e, words, values, x.data(), count - count % lanes, pending);
  pending.finish();
  if (state.map.is_usable()) {
    state.map.apply_all(x.data(), values, count);
  } else if (e.has_moving_map != 0) {
    apply_moving_map(e, values, x.data(), count);
  }
  std::uint64_t nan_count = 0;
  for (std::size_t i = 0; i < count; ++i) nan_count += std::isnan(x[i]) ? 1 : 0;
  if (nan_count > 0)
    count = std::ranges::find_if(x, [](double value) { return std::isnan(value); }) - x.begin();
  std::copy_n(x.begin(), count, draws);
  return count;
}

}  // namespace
}  // namespace entrodraw::families::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::families {

HWY_EXPORT(draw_block);

std::size_t draw_by_rejection(const detail::family_state& state, const std::uint64_t* words,
                              const detail::parameter_columns& values, double* draws,
                              std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(draw_block)(state, words, values, draws, count);
}

}  // namespace entrodraw::families
#endif
