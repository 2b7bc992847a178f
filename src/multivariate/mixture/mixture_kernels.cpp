#include "multivariate/mixture/mixture_kernels.hpp"

#include <bit>
#include <cstring>
#include <type_traits>

#define HWY_TARGET_INCLUDE "multivariate/mixture/mixture_kernels.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {
namespace {

/// Computes the distances of `Unroll` vectors of points together, to hide the latency of the sums.
template <std::size_t Unroll>
HWY_INLINE void compute_unrolled(std::size_t first, const double* mean, const double* whitener,
                                 std::size_t dimension, const point_columns& points, double* out) {
  const std::size_t lanes = hn::Lanes(tag());
  // The constructor of a std::array lacks the target attribute that a NEON vector's requires.
  vec offsets[joint::max_dimension][Unroll];
  vec total[Unroll];
  for (vec& sum : total) sum = splat(0);
  for (std::size_t i = 0; i < dimension; ++i) {
    const double* row = whitener + i * dimension;
    vec z[Unroll];
    for (std::size_t v = 0; v < Unroll; ++v) {
      offsets[i][v] = hn::Sub(load(points[i].data() + first + v * lanes), splat(mean[i]));
      z[v] = hn::Mul(splat(row[i]), offsets[i][v]);
    }
    for (std::size_t j = 0; j < i; ++j) {
      if (row[j] == 0) continue;  // The defensive component is diagonal.
      const vec entry = splat(row[j]);
      for (std::size_t v = 0; v < Unroll; ++v) z[v] = hn::MulAdd(entry, offsets[j][v], z[v]);
    }
    for (std::size_t v = 0; v < Unroll; ++v) total[v] = hn::MulAdd(z[v], z[v], total[v]);
  }
  const vec limit = splat(joint::max_magnitude);  // Replaces infinity or NaN after an overflow.
  for (std::size_t v = 0; v < Unroll; ++v) {
    store(hn::IfThenElse(hn::Lt(total[v], limit), total[v], limit), out + first + v * lanes);
  }
}

void distance_kernel(const double* mean, const double* whitener, std::size_t dimension,
                     const point_columns& points, std::size_t count, double* out) {
  const std::size_t lanes = hn::Lanes(tag());
  std::size_t n = 0;
  for (; n + 4 * lanes <= pad_to_lanes(count); n += 4 * lanes) {
    compute_unrolled<4>(n, mean, whitener, dimension, points, out);
  }
  for (; n < count; n += lanes) compute_unrolled<1>(n, mean, whitener, dimension, points, out);
}

void add_term_kernel(double offset, double slope, const double* distances, std::size_t count,
                     log_sum_exp& total) {
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag())) {
    const vec term = hn::MulAdd(splat(slope), load(distances + n), splat(offset));
    if (total.empty) {
      store(term, &total.max_term[n]);
      store(splat(1), &total.sum[n]);
      continue;
    }
    const vec max_term = load(&total.max_term[n]);
    const vec sum = load(&total.sum[n]);
    const vec ratio = bounded_exp(hn::Neg(hn::Abs(hn::Sub(term, max_term))));
    store(hn::IfThenElse(hn::Gt(term, max_term), hn::MulAdd(sum, ratio, splat(1)),
                         hn::Add(sum, ratio)),
          &total.sum[n]);
    store(hn::Max(term, max_term), &total.max_term[n]);
  }
  total.empty = false;
}

void logarithm_kernel(const log_sum_exp& total, std::size_t count, double* out) {
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag())) {
    store(hn::Add(load(&total.max_term[n]), unchecked_log(load(&total.sum[n]))), out + n);
  }
}

HWY_INLINE double sum_lanes(vec parts) { return hn::GetLane(hn::SumOfLanes(tag(), parts)); }

void moment_kernel(const weighted_block& block, double offset, const double* distances,
                   const double* mean, double* sums) {
  constexpr double min_log_responsibility = -6.9;
  const std::size_t lanes = hn::Lanes(tag());
  const std::size_t d = block.dimension;
  // Only the vectors with a relevant point are kept.
  column weights;
  point_columns offsets;
  std::size_t kept = 0;
  vec mass = splat(0);
  for (std::size_t n = 0; n < block.count; n += lanes) {
    const vec term = hn::MulAdd(splat(-0.5), load(distances + n), splat(offset));
    const vec log_responsibility = hn::Sub(term, load(&block.log_total[n]));
    const auto is_relevant = hn::Gt(log_responsibility, splat(min_log_responsibility));
    if (hn::AllFalse(tag(), is_relevant)) continue;
    const vec weight = hn::IfThenElseZero(
        is_relevant, hn::Mul(bounded_exp(log_responsibility), load(&block.weights[n])));
    mass = hn::Add(mass, weight);
    store(weight, &weights[kept]);
    for (std::size_t i = 0; i < d; ++i) {
      const vec centred = hn::Sub(load(&block.points[i][n]), splat(mean[i]));
      store(hn::IfThenElseZero(is_relevant, centred), &offsets[i][kept]);
    }
    kept += lanes;
  }
  if (kept == 0) return;
  *sums++ += sum_lanes(mass);
  for (std::size_t i = 0; i < d; ++i) {
    column weighted;
    vec first = splat(0);
    for (std::size_t n = 0; n < kept; n += lanes) {
      const vec product = hn::Mul(load(&weights[n]), load(&offsets[i][n]));
      store(product, &weighted[n]);
      first = hn::Add(first, product);
    }
    *sums++ += sum_lanes(first);
    for (std::size_t j = 0; j <= i; ++j) {
      vec second = splat(0);
      for (std::size_t n = 0; n < kept; n += lanes) {
        second = hn::MulAdd(load(&weighted[n]), load(&offsets[j][n]), second);
      }
      *sums++ += sum_lanes(second);
    }
  }
}

/// The loops over variables are unrolled when `Dimension` is a std::integral_constant.
template <std::size_t Lanes, class Dimension>
HWY_INLINE std::size_t transform_rows(const double* maps, const std::uint32_t* choices,
                                      const double* normals, const double* bounds,
                                      Dimension dimension, std::size_t count,
                                      double* HWY_RESTRICT points) {
  const hn::CappedTag<double, Lanes> row;
  const std::size_t d = dimension;
  const std::size_t width = pad_to_lanes(d);
  const std::size_t lanes = hn::Lanes(row);
  // Stores whose addresses depended on the test of the previous point would serialize the loop.
  std::array<std::uint8_t, block_size> is_inside;
  for (std::size_t n = 0; n < count; ++n, normals += d) {
    const double* map = maps + choices[n] * (d + 1) * width;
    auto inside = hn::FirstN(row, lanes);
    for (std::size_t i = 0; i < d; i += lanes) {
      auto x = hn::LoadU(row, map + i);
      const std::size_t columns = HWY_MIN(d, i + lanes);
      for (std::size_t j = 0; j < columns; ++j) {
        x = hn::MulAdd(hn::Set(row, normals[j]), hn::LoadU(row, map + (j + 1) * width + i), x);
      }
      hn::StoreU(x, row, points + n * d + i);
      const auto is_within = hn::And(hn::Gt(x, hn::LoadU(row, bounds + i)),
                                     hn::Lt(x, hn::LoadU(row, bounds + width + i)));
      inside = i == 0 ? is_within : hn::And(inside, is_within);
    }
    is_inside[n] = hn::AllTrue(row, inside) ? 1 : 0;
  }
  const auto* outside = static_cast<const std::uint8_t*>(std::memchr(is_inside.data(), 0, count));
  if (!outside) return count;
  auto kept = static_cast<std::size_t>(outside - is_inside.data());
  for (std::size_t n = kept + 1; n < count; kept += is_inside[n++]) {
    std::memcpy(points + kept * d, points + n * d, d * sizeof(double));
  }
  return kept;
}

template <std::size_t D = 2>
HWY_INLINE std::size_t dispatch_dimension(const double* maps, const std::uint32_t* choices,
                                          const double* normals, const double* bounds,
                                          std::size_t dimension, std::size_t count,
                                          double* points) {
  if constexpr (D > max_lanes) {
    return transform_rows<max_lanes>(maps, choices, normals, bounds, dimension, count, points);
  } else if (dimension == D) {
    const std::integral_constant<std::size_t, D> constant;
    return transform_rows<std::bit_ceil(D)>(maps, choices, normals, bounds, constant, count,
                                            points);
  } else {
    return dispatch_dimension<D + 1>(maps, choices, normals, bounds, dimension, count, points);
  }
}

std::size_t transform_kernel(const double* maps, const std::uint32_t* choices,
                             const double* normals, const double* bounds, std::size_t dimension,
                             std::size_t count, double* points) {
  return dispatch_dimension(maps, choices, normals, bounds, dimension, count, points);
}

}  // namespace
}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::simd {

HWY_EXPORT(distance_kernel);
HWY_EXPORT(add_term_kernel);
HWY_EXPORT(logarithm_kernel);
HWY_EXPORT(moment_kernel);
HWY_EXPORT(transform_kernel);

void transpose(const double* rows, std::size_t d, std::size_t count, point_columns& columns) {
  for (std::size_t i = 0; i < d; ++i) {
    std::size_t n = 0;
    for (; n + max_lanes <= count; n += max_lanes) {
      for (std::size_t k = n; k < n + max_lanes; ++k) columns[i][k] = rows[k * d + i];
    }
    for (; n < pad_to_lanes(count); ++n) columns[i][n] = n < count ? rows[n * d + i] : 0;
  }
}

void compute_squared_distances(const double* mean, const double* whitener, std::size_t dimension,
                               const point_columns& points, std::size_t count, column& distances) {
  HWY_DYNAMIC_DISPATCH(distance_kernel)(mean, whitener, dimension, points, count, distances.data());
}

void log_sum_exp::add(double offset, double slope, const column& distances, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(add_term_kernel)(offset, slope, distances.data(), count, *this);
}

void log_sum_exp::get_result(std::size_t count, column& result) const {
  HWY_DYNAMIC_DISPATCH(logarithm_kernel)(*this, count, result.data());
}

void add_moments(const weighted_block& block, double offset, const column& distances,
                 const double* mean, double* sums) {
  HWY_DYNAMIC_DISPATCH(moment_kernel)(block, offset, distances.data(), mean, sums);
}

std::size_t transform_normals(const double* maps, const std::uint32_t* choices,
                              const double* normals, const double* bounds, std::size_t dimension,
                              std::size_t count, point_rows& points) {
  return HWY_DYNAMIC_DISPATCH(transform_kernel)(maps, choices, normals, bounds, dimension, count,
                                                points.data());
}

}  // namespace entrodraw::simd
#endif
