#include "multivariate/model/table_kernels.hpp"

#include <bit>

#define HWY_TARGET_INCLUDE "multivariate/model/table_kernels.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {
namespace {

void unit_kernel(const std::uint64_t* words, std::size_t count, double* units) {
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag()))
    store(load_open_units(words + n), units + n);
}

void logarithm_kernel(const double* factors, std::size_t count, double* sums) {
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag())) {
    store(hn::Add(load(sums + n), unchecked_log(load(factors + n))), sums + n);
  }
}

template <std::size_t D>
void draw_fixed_dimension(const cell_block& block, double* HWY_RESTRICT points,
                          double* HWY_RESTRICT log_density, double* HWY_RESTRICT factors) {
  const std::size_t count = block.count;
  point_rows fractions;
  point_rows divisors;

  unit_kernel(block.words, count * D + max_lanes, fractions.data());
  // Vector stores may alias `block`, so its members are read once.
  const double* const* records = block.records;
  const double* min_corner = block.min_corner;
  const double* max_corner = block.max_corner;
  // A vector holds one point. Its unused lanes are stored over the next point, which is set later.
  const hn::CappedTag<double, std::bit_ceil(D)> row;
  for (std::size_t n = 0; n < count; ++n) {
    const double* record = records[n];
    for (std::size_t i = 0; i < D; i += hn::Lanes(row)) {
      const double* origin = record + 1 + i;
      const auto t = hn::LoadU(row, &fractions[n * D + i]);
      const auto divisor = hn::MulAdd(hn::LoadU(row, origin + 2 * D), t, hn::Set(row, 1));
      const auto scale = hn::LoadU(row, origin + D);
      auto x = hn::MulAdd(scale, hn::Div(t, divisor), hn::LoadU(row, origin));
      x = hn::Max(x, hn::LoadU(row, min_corner + i));
      hn::StoreU(hn::Min(x, hn::LoadU(row, max_corner + i)), row, points + n * D + i);
      hn::StoreU(divisor, row, &divisors[n * D + i]);
    }
    log_density[n] = record[0];
  }
  for (std::size_t n = 0; n < count; ++n) {
    double product = divisors[n * D];
    for (std::size_t i = 1; i < D; ++i) product *= divisors[n * D + i];
    factors[n] = product * product;
  }
}

void draw_cell_block(const cell_block& block, double* points, double* log_density,
                     double* factors) {
  constexpr std::array kernels{draw_fixed_dimension<2>, draw_fixed_dimension<3>,
                               draw_fixed_dimension<4>, draw_fixed_dimension<5>};
  static_assert(kernels.size() == joint::max_cell_dimension - 1);
  kernels[block.dimension - 2](block, points, log_density, factors);
}

/// `max_lanes` weights for each point.
using weight_columns = std::array<column, max_lanes>;

/// Returns the index of the weight whose cumulative interval contains `position`. Sets `weight` to
/// that weight, and `position` to the offset in its interval.
HWY_INLINE vec find_bin(const weight_columns& weights, std::size_t n, vec& position, vec& weight) {
  const vec target = position;
  vec index = splat(0);
  vec cumulative = weight = load(&weights[0][n]);
  for (std::size_t k = 1; k < max_lanes; ++k) {
    const auto is_beyond = hn::Le(cumulative, target);
    const vec next = load(&weights[k][n]);
    index = hn::IfThenElse(is_beyond, splat(static_cast<double>(k)), index);
    position = hn::IfThenElse(is_beyond, hn::Sub(target, cumulative), position);
    weight = hn::IfThenElse(is_beyond, next, weight);
    cumulative = hn::Add(cumulative, next);
  }
  return index;
}

using weight_rows = std::array<std::array<double, max_lanes>, block_size>;

/// From contiguous rows this vectorizes, and is much faster than a scalar store of each weight.
HWY_INLINE void transpose_weights(const weight_rows& rows, std::size_t count,
                                  weight_columns& columns) {
  for (std::size_t n = 0; n < count; ++n) {
    for (std::size_t k = 0; k < max_lanes; ++k) columns[k][n] = rows[n][k];
  }
}

void choose_bin_block(bin_block& block, std::size_t count) {
  constexpr double max_fraction = 1 - 1e-13;  // Its sum with a bin index does not round up.
  weight_columns weights;
  alignas(64) weight_rows rows;
  for (std::size_t n = 0; n < count; ++n) {
    for (std::size_t k = 0; k < max_lanes; k += hn::Lanes(tag())) {
      store(load(block.group_sums[n] + k), &rows[n][k]);
    }
  }
  transpose_weights(rows, count, weights);
  column groups;
  column totals;
  vec weight;
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag())) {
    vec total = splat(0);
    for (const column& group : weights) total = hn::Add(total, load(&group[n]));
    vec position = hn::Mul(load(&block.positions[n]), total);
    store(find_bin(weights, n, position, weight), &groups[n]);
    store(position, &block.positions[n]);
    store(total, &totals[n]);
  }
  for (std::size_t n = 0; n < count; ++n) {
    const auto offset = static_cast<std::ptrdiff_t>(groups[n]) * std::ptrdiff_t{max_lanes};
    const double* first = block.first[n] + offset;
    const double* second = block.second[n] + offset;
    for (std::size_t k = 0; k < max_lanes; k += hn::Lanes(tag())) {
      store(hn::Mul(load(first + k), load(second + k)), &rows[n][k]);
    }
  }
  transpose_weights(rows, count, weights);
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag())) {
    vec position = load(&block.positions[n]);
    const vec offset = find_bin(weights, n, position, weight);
    const vec fraction = hn::Min(hn::Div(position, weight), splat(max_fraction));
    store(hn::Add(hn::MulAdd(load(&groups[n]), splat(max_lanes), offset), fraction),
          &block.positions[n]);
    store(hn::Div(weight, load(&totals[n])), &block.probabilities[n]);
  }
}

}  // namespace
}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::simd {

HWY_EXPORT(unit_kernel);
HWY_EXPORT(logarithm_kernel);
HWY_EXPORT(draw_cell_block);
HWY_EXPORT(choose_bin_block);

void convert_to_units(const std::uint64_t* words, std::size_t count, point_rows& units) {
  HWY_DYNAMIC_DISPATCH(unit_kernel)(words, count, units.data());
}

void add_logarithms(const column& factors, std::size_t count, column& sums) {
  HWY_DYNAMIC_DISPATCH(logarithm_kernel)(factors.data(), count, sums.data());
}

void draw_in_cells(const cell_block& block, point_rows& points, column& log_density,
                   column& factors) {
  HWY_DYNAMIC_DISPATCH(draw_cell_block)(block, points.data(), log_density.data(), factors.data());
}

void choose_bins(bin_block& block, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(choose_bin_block)(block, count);
}

}  // namespace entrodraw::simd
#endif
