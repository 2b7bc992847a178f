// Draws from a table, which equal those of edraw_family_decode. N is the parameter count.

#include "family/table_draws.hpp"

#include <algorithm>
#include <cmath>

#include "family/draw_functions.hpp"
#include "family/prefetch.hpp"
#include "family/state.hpp"

#define HWY_TARGET_INCLUDE "family/table_draws.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::families::HWY_NAMESPACE {
namespace {

using namespace simd::HWY_NAMESPACE;
using detail::parameter_columns;

/// Patches are looked up for a whole batch first, so that their cache misses overlap.
constexpr std::size_t batch_size = 64;

template <std::size_t N>
HWY_INLINE point get_point(const parameter_columns& values, std::size_t i) {
  point p{};
  for (std::size_t j = 0; j < N; ++j) p[j] = values.first[j][i * values.stride];
  return p;
}

// Never fused, as in the kernel.
template <class Vector>
HWY_INLINE Vector mul_add(Vector a, Vector x, Vector b) {
  return hn::Add(hn::Mul(a, x), b);
}

// A batch of patches of one parameter. Each is reduced to the coefficients of 1, t, z and z t in a
// vector of its own, so that only those four are transposed.
[[maybe_unused]] HWY_INLINE void evaluate_patches(const double* const* patches,
                                                  const double* coordinates,
                                                  const std::uint64_t* words, double* x) {
  // NOLINTBEGIN(*-member-init)
  alignas(64) std::array<double, batch_size> t_squares;
  alignas(64) std::array<double, batch_size> z_squares;
  alignas(64) std::array<std::array<double, 4>, batch_size> sums;
  // NOLINTEND(*-member-init)
  const doubles tag;
  std::array<vector, 4> c;
  for (std::size_t k = 0; k < batch_size; k += lanes) {
    const auto halves = hn::ShiftRight<1>(hn::LoadU(hn::RebindToUnsigned<doubles>(), words + k));
    const vector argument = hn::ConvertTo(tag, hn::BitCast(hn::RebindToSigned<doubles>(), halves));
    load_columns(patches + k, 24, c[0], c[1], c[2], c[3]);
    const vector t = hn::Mul(hn::Sub(argument, c[0]), c[1]);
    const vector z = hn::Load(tag, coordinates + k);
    hn::Store(t, tag, x + k);
    hn::Store(hn::Mul(t, t), tag, &t_squares[k]);
    hn::Store(hn::Mul(z, z), tag, &z_squares[k]);
  }
  const hn::CappedTag<double, 4> group;
  for (std::size_t k = 0; k < batch_size; ++k) {
    const auto load = [&](std::size_t i) HWY_ATTR { return hn::LoadU(group, patches[k] + 4 * i); };
    const auto t2 = hn::Set(group, t_squares[k]);
    const auto z2 = hn::Set(group, z_squares[k]);
    const auto higher = mul_add(load(0), t2, mul_add(load(1), z2, load(2)));
    hn::Store(mul_add(higher, t2, mul_add(mul_add(load(3), z2, load(4)), z2, load(5))), group,
              sums[k].data());
  }
  for (std::size_t k = 0; k < batch_size; k += lanes) {
    std::array<const double*, lanes> rows{};
    for (std::size_t i = 0; i < lanes; ++i) rows[i] = sums[k + i].data();
    load_columns(rows.data(), 0, c[0], c[1], c[2], c[3]);
    const vector z = hn::Load(tag, coordinates + k);
    hn::Store(mul_add(mul_add(c[3], z, c[1]), hn::Load(tag, x + k), mul_add(c[2], z, c[0])), tag,
              x + k);
  }
}

template <std::size_t N>
HWY_INLINE double evaluate_patch(const double* patch, const double* z, std::uint64_t word) {
  const double t = edraw_word_to_t(edraw_get_t_map(patch, N), word);
#ifdef EDRAW_DEFINE_SIMD_PATCH
  if constexpr (N == 2 && lanes == 8) return edraw_evaluate_patch_avx512(patch, N, z, t);
  if constexpr (N < 3 && lanes >= 4) return edraw_evaluate_patch_avx2(patch, N, z, t);
#endif
  return edraw_evaluate_patch(patch, N, z, t);
}

HWY_INLINE const double* get_patch(const edraw_family& view, std::uint32_t link) {
  return reinterpret_cast<const double*>(reinterpret_cast<const char*>(view.data) + link);
}

HWY_NOINLINE double invert_unlocated(const detail::family_state& state, std::uint64_t word,
                                     double p) {
  return invert_word(state, word, &p);
}

double invert_located(const detail::family_state& state, std::uint64_t word, double p) {
  const box_locator::entry& box = state.boxes.get_entry(p);
  const std::uint32_t link = box.patch_guide[edraw_get_patch_cell(word)];
  if (HWY_UNLIKELY(link % link_unit != 0)) return invert_unlocated(state, word, p);
  const point z{box.get_coordinate(p)};
  return evaluate_patch<1>(get_patch(state.tables.view, link), z.data(), word);
}

detail::draw_functions select_inversion() {
  return adapt_value_draw<invert_located>(std::make_index_sequence<1>());
}

// Returns the link to a patch. If that has no flags, it also sets the coordinates z.
template <std::size_t N, bool IsLocated>
HWY_INLINE std::uint32_t find_patch(const edraw_family& view, const box_locator& boxes,
                                    std::uint64_t word, const point& p, point& z) {
  if constexpr (IsLocated) {
    const box_locator::entry& box = boxes.get_entry(p[0]);
    z[0] = box.get_coordinate(p[0]);
    return box.patch_guide[edraw_get_patch_cell(word)];
  }
  const std::uint32_t box = edraw_get_box_link(&view, N, p.data());
  for (std::uint32_t j = 0; j < N && box % link_unit == 0; ++j)
    z[j] = edraw_get_coordinate(view.boxes + box / link_unit, j, p[j]);
  return edraw_get_patch_link(&view, box, word);
}

// Each decoder stops at the first draw that would be NaN, and returns the end of those it wrote.
// `draws` may alias a column of `values`.
template <std::size_t N>
std::size_t decode_singly(const edraw_family& view, const std::uint64_t* words,
                          const parameter_columns& values, double* draws, std::size_t first,
                          std::size_t end) {
  for (std::size_t i = first; i < end; ++i) {
    const double x = edraw_family_decode_n(&view, N, words[i], get_point<N>(values, i).data());
    if (std::isnan(x)) return i;
    draws[i] = x;
  }
  return end;
}

template <std::size_t N, bool IsLocated>
HWY_INLINE std::size_t decode_batch(const edraw_family& view, const box_locator& boxes,
                                    const std::uint64_t* words, const parameter_columns& values,
                                    double* draws, std::size_t first) {
  // NOLINTBEGIN(*-member-init)
  alignas(64) std::array<const double*, batch_size> patches;
  alignas(64) std::array<std::array<double, batch_size>, N> z;
  alignas(64) std::array<double, batch_size> x;
  std::array<std::uint8_t, batch_size> slow_indices;
  // NOLINTEND(*-member-init)
  alignas(64) static constexpr std::array<double, 256> zero_patch{};
  std::size_t slow_count = 0;
  for (std::size_t k = 0; k < batch_size; ++k) {
    point coordinates{};
    const std::uint32_t link = find_patch<N, IsLocated>(
        view, boxes, words[first + k], get_point<N>(values, first + k), coordinates);
    for (std::size_t j = 0; j < N; ++j) z[j][k] = coordinates[j];
    if (HWY_UNLIKELY(link % link_unit != 0)) {
      slow_indices[slow_count++] = static_cast<std::uint8_t>(k);
      patches[k] = zero_patch.data();
      continue;
    }
    patches[k] = get_patch(view, link);
  }
  prefetch_parameters(values, N, first + 2 * batch_size, batch_size);
  prefetch_elements(draws, first + batch_size, batch_size);
  if (slow_count > batch_size / 2) {
    return decode_singly<N>(view, words, values, draws, first, first + batch_size);
  }

  if constexpr (N == 1 && lanes >= 4) {
    evaluate_patches(patches.data(), z[0].data(), words + first, x.data());
  } else {
    for (std::size_t k = 0; k < batch_size; ++k) {
      point coordinates{};
      for (std::size_t j = 0; j < N; ++j) coordinates[j] = z[j][k];
      x[k] = evaluate_patch<N>(patches[k], coordinates.data(), words[first + k]);
    }
  }
  std::size_t valid_count = batch_size;
  for (std::size_t i = 0; i < slow_count && valid_count == batch_size; ++i) {
    const std::size_t k = slow_indices[i];
    const point p = get_point<N>(values, first + k);
    x[k] = edraw_decode_slow_path(&view, edraw_get_box_link(&view, N, p.data()), words[first + k],
                                  p[0], p[1], p[2]);
    if (std::isnan(x[k])) valid_count = k;
  }
  std::copy_n(x.begin(), valid_count, draws + first);
  return first + valid_count;
}

template <std::size_t N, bool IsLocated = false>
HWY_INLINE std::size_t decode_batches(const detail::family_state& state, const std::uint64_t* words,
                                      parameter_columns values, double* draws, std::size_t count) {
  const edraw_family view = state.tables.view;  // A local copy cannot alias the stores.
  std::size_t first = 0;
  for (; first + batch_size <= count; first += batch_size) {
    const std::size_t end =
        decode_batch<N, IsLocated>(view, state.boxes, words, values, draws, first);
    if (end < first + batch_size) return end;
  }
  return decode_singly<N>(view, words, values, draws, first, count);
}

std::size_t decode_family(const detail::family_state& state, const std::uint64_t* words,
                          const parameter_columns& values, double* draws, std::size_t count) {
  if (state.boxes.is_usable()) return decode_batches<1, true>(state, words, values, draws, count);
  const std::uint32_t n = state.tables.view.parameter_count;
  if (n == 1) return decode_batches<1>(state, words, values, draws, count);
  if (n == 2) return decode_batches<2>(state, words, values, draws, count);
  return decode_batches<3>(state, words, values, draws, count);
}

}  // namespace
}  // namespace entrodraw::families::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::families {

HWY_EXPORT(select_inversion);
HWY_EXPORT(decode_family);

detail::draw_functions select_table_draw(const detail::family_state& state) {
  if (state.boxes.is_usable()) return HWY_DYNAMIC_DISPATCH(select_inversion)();
  return adapt_array_draw<invert_word>(state.model.parameters.size());
}

std::size_t decode_table(const detail::family_state& state, const std::uint64_t* words,
                         const detail::parameter_columns& values, double* draws,
                         std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(decode_family)(state, words, values, draws, count);
}

}  // namespace entrodraw::families
#endif
