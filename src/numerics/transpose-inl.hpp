// Included once for each instruction set, as Highway requires.
#if defined(ENTRODRAW_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ENTRODRAW_TRANSPOSE_INL
#undef ENTRODRAW_TRANSPOSE_INL
#else
#define ENTRODRAW_TRANSPOSE_INL
#endif

#include <cstddef>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_ARCH_X86 && HWY_MAX_BYTES == 64
inline constexpr std::size_t lanes = 8;
#elif HWY_TARGET == HWY_AVX2
inline constexpr std::size_t lanes = 4;
#elif HWY_TARGET == HWY_SCALAR
inline constexpr std::size_t lanes = 1;
#else
inline constexpr std::size_t lanes = 2;
#endif
using doubles = hn::FixedTag<double, lanes>;
using vector = hn::Vec<doubles>;

/// Sets lane i of a, b, c and d to rows[i][first] through rows[i][first + 3]. Loading rows and
/// shuffling them is several times faster than a gather.
HWY_INLINE void load_columns(const double* const* rows, std::size_t first, vector& a, vector& b,
                             vector& c, vector& d) {
  const doubles tag;
#if HWY_TARGET == HWY_SCALAR
  a = hn::LoadU(tag, rows[0] + first);
  b = hn::LoadU(tag, rows[0] + first + 1);
  c = hn::LoadU(tag, rows[0] + first + 2);
  d = hn::LoadU(tag, rows[0] + first + 3);
#elif HWY_ARCH_X86 && HWY_MAX_BYTES >= 32
  const hn::Half<doubles> half;
  const auto load_pair = [&](std::size_t lane, std::size_t index) HWY_ATTR {
    return hn::Combine(tag, hn::LoadU(half, rows[lane + lanes / 2] + index),
                       hn::LoadU(half, rows[lane] + index));
  };
#if HWY_MAX_BYTES == 64
  const vector r0 = load_pair(0, first);
  const vector r1 = load_pair(1, first);
  const vector r2 = load_pair(2, first);
  const vector r3 = load_pair(3, first);
  // Highway 1.0 has no shuffle of two vectors across blocks.
  const auto merge_blocks = [](vector x, vector y, long long k) HWY_ATTR {
    const auto indices = _mm512_setr_epi64(k, k + 1, k + 8, k + 9, k + 4, k + 5, k + 12, k + 13);
    return vector{_mm512_permutex2var_pd(x.raw, indices, y.raw)};
  };
  const vector even_ab = merge_blocks(r0, r2, 0);
  const vector odd_ab = merge_blocks(r1, r3, 0);
  const vector even_cd = merge_blocks(r0, r2, 2);
  const vector odd_cd = merge_blocks(r1, r3, 2);
#else
  const vector even_ab = load_pair(0, first);
  const vector odd_ab = load_pair(1, first);
  const vector even_cd = load_pair(0, first + 2);
  const vector odd_cd = load_pair(1, first + 2);
#endif
#else
  const vector even_ab = hn::LoadU(tag, rows[0] + first);
  const vector odd_ab = hn::LoadU(tag, rows[1] + first);
  const vector even_cd = hn::LoadU(tag, rows[0] + first + 2);
  const vector odd_cd = hn::LoadU(tag, rows[1] + first + 2);
#endif
#if HWY_TARGET != HWY_SCALAR
  a = hn::InterleaveLower(tag, even_ab, odd_ab);
  b = hn::InterleaveUpper(tag, even_ab, odd_ab);
  c = hn::InterleaveLower(tag, even_cd, odd_cd);
  d = hn::InterleaveUpper(tag, even_cd, odd_cd);
#endif
}

}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
