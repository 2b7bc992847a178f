// Bulk draws and quantiles, which equal single ones bit for bit on every SIMD instruction set.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include <entrodraw/detail/sampler.hpp>
#include <entrodraw/engine.hpp>

#include "support/parallel.hpp"
#include "univariate/arguments.hpp"

#define HWY_TARGET_INCLUDE "univariate/bulk.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::detail::HWY_NAMESPACE {

constexpr std::size_t block_size = 512;  // Of words, which stay in the first-level cache.

namespace {

using namespace simd::HWY_NAMESPACE;
using word_tag = hn::RebindToUnsigned<doubles>;

template <class Real>
HWY_INLINE void store_draws(vector x, Real* draws) {
  if constexpr (std::is_same_v<Real, double>) {
    hn::StoreU(x, doubles(), draws);
  } else {
    const hn::Rebind<float, doubles> floats;
    hn::StoreU(hn::DemoteTo(floats, x), floats, draws);
  }
}

// Bit i is the sign of lane i.
HWY_INLINE unsigned get_sign_bits(vector x) {
#if HWY_TARGET == HWY_AVX2
  return _mm256_movemask_pd(x.raw);  // It saves the comparison.
#else
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(doubles(), hn::Lt(x, hn::Zero(doubles())), bits.data());
  return bits[0];
#endif
}

constexpr std::size_t group_size = 16;  // Of words. It is at least two vectors.

// The words of a block that need the scalar decoder.
class pending_words {  // NOLINT(*-member-init)
 public:
  // Bit k of `bits` stands for word first + k, with k < group_size.
  HWY_INLINE void add(std::size_t first, unsigned bits) { push(first << group_size | bits); }

  // Calls `visit` with the index of each word. An entry with further bits returns to the queue, so
  // that the only mispredicted branch is the end of one loop.
  template <class Visit>
  HWY_INLINE void consume(const Visit& visit) {
    for (std::size_t k = 0; k < end_; ++k) {
      const std::uint32_t entry = queue_[k];
      push(entry & (entry - 1));
      visit((entry >> group_size) + std::countr_zero(entry));
    }
  }

 private:
  HWY_INLINE void push(std::uint32_t entry) {
    queue_[end_] = entry;
    end_ += static_cast<std::uint16_t>(entry) != 0 ? 1 : 0;
  }

  std::array<std::uint32_t, block_size + 1> queue_;
  std::size_t end_ = 0;
};

// edraw_evaluate_quintic with the same operations, in three stages: `load_quintics`,
// `start_quintics` and `finish_quintics`.
struct loaded_quintics {
  std::array<vector, 4> fields;  // With AVX2, the halves of the rows, not yet interleaved.
  vector t;
};

struct started_quintics {
  vector c0, t, square;
  vector low;   // c1 + c2 t, which has the sign of c1.
  vector high;  // c3 + c4 t + c5 t^2.
};

HWY_INLINE loaded_quintics load_quintics(const edraw_quintic* quintics,
                                         const std::uint64_t* words) {
  std::array<const double*, lanes> rows{};
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    // The byte offset takes two instructions this way, and three as a shifted index.
    const std::uint64_t offset = std::rotr(words[lane], EDRAW_QUINTIC_SHIFT - 5) &
                                 (EDRAW_QUINTIC_COUNT - 1) * sizeof(edraw_quintic);
    rows[lane] = reinterpret_cast<const double*>(reinterpret_cast<const char*>(quintics) + offset);
  }
  vector a, b, c, d;  // NOLINT(readability-isolate-declaration)
#if HWY_TARGET == HWY_AVX2
  a.raw = _mm256_loadu2_m128d(rows[2], rows[0]);
  b.raw = _mm256_loadu2_m128d(rows[3], rows[1]);
  c.raw = _mm256_loadu2_m128d(rows[2] + 2, rows[0] + 2);
  d.raw = _mm256_loadu2_m128d(rows[3] + 2, rows[1] + 2);
#else
  load_columns(rows.data(), 0, a, b, c, d);
#endif
  const vector bias = hn::Set(doubles(), 1.5);
  const auto bits = hn::ShiftRight<EDRAW_QUINTIC_SHIFT - 51>(hn::LoadU(word_tag(), words));
  return {{a, b, c, d}, hn::Sub(hn::Or(hn::BitCast(doubles(), bits), bias), bias)};
}

// The first of two fields, the coefficient that overlaps both, and the second.
HWY_INLINE std::array<vector, 3> unpack_fields(vector a, vector b) {
#if HWY_TARGET == HWY_AVX2
  const __m256 overlap = _mm256_shuffle_ps(_mm256_castpd_ps(a.raw), _mm256_castpd_ps(b.raw), 0x99);
  return {hn::InterleaveLower(doubles(), a, b), vector{_mm256_castps_pd(overlap)},
          hn::InterleaveUpper(doubles(), a, b)};
#else
  const auto overlap = hn::Or(hn::ShiftRight<32>(hn::BitCast(word_tag(), a)),
                              hn::ShiftLeft<32>(hn::BitCast(word_tag(), b)));
  return {a, hn::BitCast(doubles(), overlap), b};
#endif
}

HWY_INLINE started_quintics start_quintics(const loaded_quintics& loaded) {
  const auto& [fields, t] = loaded;
  const auto [c1, c5, c4] = unpack_fields(fields[2], fields[3]);
  const auto [c0, c2, c3] = unpack_fields(fields[0], fields[1]);
  const vector square = hn::Mul(t, t);
  return {c0, t, square, hn::Add(hn::Mul(c2, t), c1),
          hn::Add(hn::Mul(c5, square), hn::Add(hn::Mul(c4, t), c3))};
}

HWY_INLINE vector finish_quintics(const started_quintics& started) {
  const auto& [c0, t, square, low, high] = started;
  return hn::Add(hn::Mul(hn::Add(hn::Mul(high, square), low), t), c0);
}

// Leaves the words pending that have no quintic. Each step runs the three stages on three different
// vectors, since a whole dependency chain is too long for the processor to overlap with the next.
template <class Real>
HWY_NOINLINE void decode_quintics(const edraw_quintic* quintics,
                                  const std::uint64_t* HWY_RESTRICT words, Real* HWY_RESTRICT draws,
                                  std::size_t count, pending_words& pending) {
  started_quintics started = start_quintics(load_quintics(quintics, words));
  loaded_quintics loaded = load_quintics(quintics, words + lanes);
  for (std::size_t i = 0; i < count; i += group_size) {
    const std::uint64_t* group = words + i;
    const std::uint64_t* next_group = i + group_size < count ? group + group_size : group;
    unsigned bits = 0;
#pragma GCC unroll 16
    for (std::size_t k = 0; k < group_size; k += lanes) {
      store_draws(finish_quintics(started), draws + i + k);
      bits |= get_sign_bits(started.low) << k;
      started = start_quintics(loaded);
      const std::size_t ahead = k + 2 * lanes;
      loaded =
          load_quintics(quintics, (ahead < group_size ? group : next_group) + ahead % group_size);
    }
    pending.add(i, bits);
  }
}

HWY_INLINE vector load_signed_probabilities(const std::uint64_t* words) {
  const auto* values = reinterpret_cast<const std::int64_t*>(words);
  return hn::ConvertTo(doubles(), hn::LoadU(hn::RebindToSigned<doubles>(), values));
}

// edraw_evaluate_segment with the same operations, on vectors. Clamping t affects only the lanes
// that will be searched, and keeps their discarded values from overflowing.
HWY_INLINE vector evaluate_segments(const double* const* segments, vector p) {
  vector origin, scale, c0, c1, c2, c3, c4, c5;  // NOLINT(readability-isolate-declaration)
  load_columns(segments, 0, origin, scale, c0, c1);
  load_columns(segments, 4, c2, c3, c4, c5);
  const vector t = hn::Min(hn::Mul(hn::Sub(p, origin), scale), hn::Set(doubles(), 2));
  vector sum = hn::Add(hn::Mul(t, c5), c4);
  sum = hn::Add(hn::Mul(sum, t), c3);
  sum = hn::Add(hn::Mul(sum, t), c2);
  sum = hn::Add(hn::Mul(sum, t), c1);
  return hn::Add(hn::Mul(sum, t), c0);
}

// Leaves the words pending whose guide cell must be searched.
template <class Real>
HWY_INLINE void decode_segments(edraw_decoder table, const std::uint64_t* HWY_RESTRICT words,
                                Real* HWY_RESTRICT draws, std::size_t count,
                                pending_words& pending) {
  const auto* base = reinterpret_cast<const char*>(table.segments);
  for (std::size_t i = 0; i < count; i += lanes) {
    std::array<const double*, lanes> segments{};
    unsigned bits = 0;
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::uint32_t offset = table.guide[words[i + lane] >> table.shift];
      bits += (offset & 1U) << lane;
      segments[lane] = reinterpret_cast<const double*>(base + (offset & ~1U));
    }
    store_draws(evaluate_segments(segments.data(), load_signed_probabilities(words + i)),
                draws + i);
    pending.add(i, bits);
  }
}

// What follows the search in edraw_decode_ramps, with the same operations, on vectors. Returns a
// bit for each lane in which p is not below the next ramp's origin.
template <class Real>
HWY_INLINE unsigned evaluate_ramps(const edraw_decoder& table, const double* const* ramps, vector p,
                                   Real* draws) {
  const auto splat = [](double value) HWY_ATTR { return hn::Set(doubles(), value); };
  // Unlike Min and Max, they treat NaN and -0 alike on every instruction set.
  const auto get_min = [](vector a, vector b)
                           HWY_ATTR { return hn::IfThenElse(hn::Lt(a, b), a, b); };
  const auto get_max = [](vector a, vector b)
                           HWY_ATTR { return hn::IfThenElse(hn::Gt(a, b), a, b); };
  vector origin, x, mass, weight, end_p, end_x, unused;  // NOLINT(readability-isolate-declaration)
  load_columns(ramps, 0, origin, x, mass, weight);
  load_columns(ramps, 2, unused, unused, end_p, end_x);
  const auto is_upper = hn::Lt(p, splat(0));
  const auto select = [&](vector lower, vector upper)
                          HWY_ATTR { return hn::IfThenElse(is_upper, upper, lower); };
  const vector one = splat(1);
  const vector sign = select(one, splat(-1));
  // The other lanes are discarded, and must not divide by a mass of 0.
  const auto is_inside = hn::Lt(p, end_p);
  const vector offset = hn::IfThenElseZero(is_inside, hn::Sub(p, select(origin, end_p)));
  const vector r =
      get_min(hn::Mul(hn::Div(offset, hn::IfThenElse(is_inside, mass, one)), sign), one);
  const vector a = hn::Sub(select(one, splat(0)), hn::Mul(sign, weight));
  const vector square = hn::Add(hn::Mul(a, a), hn::Mul(hn::Sub(one, hn::Add(a, a)), r));
  const vector t = hn::Div(r, hn::Add(a, hn::Sqrt(get_max(square, splat(1e-300)))));
  const vector near_x = select(x, end_x);
  const vector result = hn::Add(near_x, hn::Mul(hn::Sub(select(end_x, x), near_x), t));
  const vector min_x = get_max(x, select(splat(table.min_x[0]), splat(table.min_x[1])));
  store_draws(get_min(get_max(result, min_x), end_x), draws);
  return get_sign_bits(hn::Sub(p, end_p)) ^ ((1U << lanes) - 1);
}

// Takes two steps of the search for the word's ramp, without a branch. Few words need more.
HWY_INLINE const edraw_ramp* guess_ramp(const edraw_decoder& table, std::uint64_t word) {
  const std::uint32_t* entry = table.guide + (word >> table.shift);
  const auto p = static_cast<double>(static_cast<std::int64_t>(word));
  const edraw_ramp* last = table.ramps + entry[1];
  const auto step = [&](const edraw_ramp* ramp) {
    const edraw_ramp* next = ramp + static_cast<std::size_t>(ramp[1].origin <= p);
    return next < last ? next : last;
  };
  return step(step(table.ramps + entry[0]));
}

// Leaves the words pending whose ramp was guessed wrongly. Ramps exceed the caches, so each word's
// guide entry is prefetched, and later its ramps.
template <class Real>
HWY_INLINE void decode_ramps(edraw_decoder table, const std::uint64_t* HWY_RESTRICT words,
                             Real* HWY_RESTRICT draws, std::size_t count, pending_words& pending) {
  constexpr std::size_t distance = 32;
  const auto get_entry = [&](std::size_t i) { return table.guide + (words[i] >> table.shift); };
  // An index that has wrapped below 0 fails its test.
  for (std::size_t lead = 0; lead < count + 2 * distance; lead += lanes) {
    for (std::size_t lane = 0; lane < lanes && lead < count; ++lane)
      __builtin_prefetch(get_entry(lead + lane));
    for (std::size_t lane = 0; lane < lanes && lead - distance < count; ++lane) {
      const std::uint32_t* entry = get_entry(lead - distance + lane);
      __builtin_prefetch(table.ramps + entry[0]);
      __builtin_prefetch(table.ramps + (entry[0] + std::size_t{entry[1]} + 1) / 2);
      __builtin_prefetch(table.ramps + entry[1] + 1);
    }
    const std::size_t i = lead - 2 * distance;
    if (i >= count) continue;
    std::array<const double*, lanes> ramps{};
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < lanes; ++lane)
      ramps[lane] = &guess_ramp(table, words[i + lane])->origin;
    pending.add(
        i, evaluate_ramps(table, ramps.data(), load_signed_probabilities(words + i), draws + i));
  }
}

// Decodes whole groups without a branch, then recomputes the few draws that are pending.
template <class Real>
HWY_INLINE void decode_block(edraw_decoder table, const std::uint64_t* words, Real* draws,
                             std::size_t count) {
  pending_words pending;
  if (table.quintics != nullptr) {
    decode_quintics(table.quintics, words, draws, count, pending);
  } else if (table.ramps != nullptr) {
    decode_ramps(table, words, draws, count, pending);
  } else {
    decode_segments(table, words, draws, count, pending);
  }
  table.quintics = nullptr;
  pending.consume(
      [&](std::size_t i) { draws[i] = static_cast<Real>(edraw_decode(&table, words[i])); });
}

template <class Real>
HWY_INLINE void decode_words(const edraw_decoder& table, const std::uint64_t* words, Real* draws,
                             std::size_t count) {
  const std::size_t end = count / group_size * group_size;
  for (std::size_t i = 0; i < end; i += block_size)
    decode_block(table, words + i, draws + i, std::min(block_size, end - i));
  for (std::size_t i = end; i < count; ++i)
    draws[i] = static_cast<Real>(edraw_decode(&table, words[i]));
}

void decode_doubles(const edraw_decoder& table, const std::uint64_t* words, double* draws,
                    std::size_t count) {
  decode_words(table, words, draws, count);
}

void decode_floats(const edraw_decoder& table, const std::uint64_t* words, float* draws,
                   std::size_t count) {
  decode_words(table, words, draws, count);
}

// Sets the word of each u, or with `is_upper` of 1 - u. `count` is a multiple of 8. Returns whether
// all are in [min_word_u, 1); any other gets an arbitrary word.
bool convert_to_words(const double* u, std::uint64_t* words, std::size_t count, bool is_upper) {
  const word_tag tag;
  const auto negation = hn::Set(tag, is_upper ? ~0ULL : 0);
  auto range_bits = hn::Zero(tag);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; i += lanes) {
    // u 2^64 is the mantissa shifted right: by 0 for u in [1/2, 1), and by 11 at min_word_u.
    const auto bits = hn::BitCast(tag, hn::LoadU(doubles(), u + i));
    const auto mantissa = hn::Or(hn::ShiftLeft<11>(bits), hn::Set(tag, 1ULL << 63));
    const auto shift = hn::Sub(hn::Set(tag, 1022), hn::ShiftRight<52>(bits));
    // Both are below 16 only if u is in range.
    range_bits = hn::Or(range_bits, hn::Or(shift, hn::Add(shift, hn::Set(tag, 4))));
    const auto word = hn::Shr(mantissa, hn::And(shift, hn::Set(tag, 63)));
    hn::StoreU(hn::Sub(hn::Xor(word, negation), negation), tag, words + i);
  }
  return hn::AllTrue(tag, hn::Eq(hn::ShiftRight<4>(range_bits), hn::Zero(tag)));
}

}  // namespace
}  // namespace entrodraw::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::detail {

HWY_EXPORT(decode_doubles);
HWY_EXPORT(decode_floats);
HWY_EXPORT(convert_to_words);

namespace {

using HWY_NAMESPACE::block_size;
using word_block = std::array<std::uint64_t, block_size>;

template <class Real>
void generate_serial(const sampler& model, engine& rng, Real* draws, std::size_t count) {
  alignas(64) word_block words;  // NOLINT(*-member-init)
  for (std::size_t first = 0; first < count; first += block_size) {
    const std::size_t size = std::min(block_size, count - first);
    rng.generate_random(words.data(), size);
    model.decode(words.data(), draws + first, size);
  }
}

// Each chunk jumps a copy of the engine to its first word.
template <class Real>
void generate_draws(const sampler& model, engine& rng, Real* draws, std::size_t count,
                    unsigned requested_threads) {
  constexpr std::size_t min_chunk_size = 1 << 18;  // Several times the cost of a thread and a jump.
  constexpr std::size_t chunks_per_thread = 16;    // They balance unequal cores.
  const std::size_t thread_count =
      count < 2 * min_chunk_size ? 1 : support::resolve_thread_count(requested_threads);
  if (thread_count == 1) {
    generate_serial(model, rng, draws, count);
    return;
  }
  const std::size_t chunk_count =
      std::min(count / min_chunk_size, chunks_per_thread * thread_count);
  const std::size_t chunk_size = count / chunk_count / block_size * block_size;
  const engine start = rng;
  support::for_each_index(chunk_count, thread_count, [&](std::size_t chunk) {
    const std::size_t first = chunk * chunk_size;
    const bool is_last = chunk + 1 == chunk_count;
    engine local = start;
    local.discard(first);
    generate_serial(model, local, draws + first, is_last ? count - first : chunk_size);
    if (is_last) rng = local;
  });
}

// As `distribution::quantile`, or `upper_quantile`, of u[index].
template <class Real>
Real find_quantile(const sampler& model, const double* u, std::size_t index, bool is_upper) {
  if (u[index] >= sampler::min_tabulated && u[index] < 1) {
    return static_cast<Real>(is_upper ? edraw_upper_quantile(&model.decoder(), u[index])
                                      : edraw_quantile(&model.decoder(), u[index]));
  }
  univariate::check_probability(u[index], index);
  const double x = model.find_extreme_quantile(u[index], is_upper);
  return std::is_same_v<Real, float> ? round_within(x, model.support()) : static_cast<Real>(x);
}

// From min_word_u up, u 2^64 is an integer, so the quantile is the draw for that word.
template <class Real>
void find_all_quantiles(const sampler& model, const double* u, Real* x, std::size_t count,
                        bool is_upper) {
  constexpr double min_word_u = 0x1p-12;
  constexpr std::size_t group_size = 128;  // Few groups contain a u below min_word_u.
  struct indexed_quantile {
    std::size_t index;
    Real x;
  };
  alignas(64) word_block words;  // NOLINT(*-member-init)
  // The quantiles that have no word are found first, since x may overwrite u.
  std::array<indexed_quantile, block_size> others;  // NOLINT(*-member-init)
  const std::size_t vector_count = count / 8 * 8;
  for (std::size_t first = 0; first < vector_count; first += block_size) {
    const std::size_t end = std::min(first + block_size, vector_count);
    std::size_t other_count = 0;
    for (std::size_t group = first; group < end; group += group_size) {
      const std::size_t size = std::min(group_size, end - group);
      if (HWY_DYNAMIC_DISPATCH(convert_to_words)(u + group, &words[group - first], size, is_upper))
        continue;
      for (std::size_t i = group; i < group + size; ++i) {
        if (!(u[i] >= min_word_u && u[i] < 1))
          others[other_count++] = {i, find_quantile<Real>(model, u, i, is_upper)};
      }
    }
    model.decode(words.data(), x + first, end - first);
    for (std::size_t k = 0; k < other_count; ++k) x[others[k].index] = others[k].x;
  }
  for (std::size_t i = vector_count; i < count; ++i)
    x[i] = find_quantile<Real>(model, u, i, is_upper);
}

}  // namespace

void sampler::decode(const std::uint64_t* words, double* draws, std::size_t count) const noexcept {
  HWY_DYNAMIC_DISPATCH(decode_doubles)(decoder_, words, draws, count);
}

void sampler::decode(const std::uint64_t* words, float* draws, std::size_t count) const noexcept {
  HWY_DYNAMIC_DISPATCH(decode_floats)(decoder_, words, draws, count);
}

void sampler::generate(engine& rng, double* draws, std::size_t count, unsigned thread_count) const {
  generate_draws(*this, rng, draws, count, thread_count);
}

void sampler::generate(engine& rng, float* draws, std::size_t count, unsigned thread_count) const {
  generate_draws(*this, rng, draws, count, thread_count);
}

void sampler::find_quantiles(const double* u, double* x, std::size_t count, bool is_upper) const {
  find_all_quantiles(*this, u, x, count, is_upper);
}

void sampler::find_quantiles(const double* u, float* x, std::size_t count, bool is_upper) const {
  find_all_quantiles(*this, u, x, count, is_upper);
}

}  // namespace entrodraw::detail
#endif
