// `cdf`, `upper_cdf` and `pdf` of an array, which equal single calls bit for bit.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <tuple>

#include <entrodraw/detail/sampler.hpp>

#include "univariate/arguments.hpp"
#include "univariate/model/model.hpp"
#include "univariate/model/probability_table.hpp"

#define HWY_TARGET_INCLUDE "univariate/bulk_probabilities.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::univariate::HWY_NAMESPACE {
namespace {

using namespace simd::HWY_NAMESPACE;

constexpr std::size_t block_size = 256;
constexpr std::size_t group_size = std::max<std::size_t>(4 * lanes, 8);  // It pads a block.
template <class T>
using block = std::array<T, block_size>;

// The minimum and the maximum of a padded block.
domain find_range(std::span<const double> x) {
  const doubles tag;
  auto min = hn::LoadU(tag, x.data());
  auto max = min;
  for (std::size_t i = 0; i < x.size(); i += 2 * lanes) {
    const auto a = hn::LoadU(tag, &x[i]);
    const auto b = hn::LoadU(tag, &x[i + lanes]);
    min = hn::Min(min, hn::Min(a, b));
    max = hn::Max(max, hn::Max(a, b));
  }
  return {hn::GetLane(hn::MinOfLanes(tag, min)), hn::GetLane(hn::MaxOfLanes(tag, max))};
}

// Counts the `segments` that end at or below each x of a padded block, with vector comparisons.
void count_segments_below(std::span<const cdf_segment> segments, std::span<const double> x,
                          std::uint64_t* counts) {
  const doubles tag;
  const hn::RebindToUnsigned<doubles> count_tag;
  for (std::size_t i = 0; i < x.size(); i += 4 * lanes) {
    const auto zero = hn::Zero(count_tag);
    std::array sums{zero, zero, zero, zero};
    for (const cdf_segment& segment : segments) {
      const auto end = hn::Set(tag, segment.span.upper);
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k) {
        const auto is_below = hn::Le(end, hn::LoadU(tag, &x[i + k * lanes]));
        sums[k] = hn::Sub(sums[k], hn::BitCast(count_tag, hn::VecFromMask(tag, is_below)));
      }
    }
#pragma GCC unroll 4
    for (std::size_t k = 0; k < 4; ++k) hn::StoreU(sums[k], count_tag, counts + i + k * lanes);
  }
}

// The same by bisection. Interleaving the searches of a group overlaps their cache misses.
void bisect_segments(std::span<const cdf_segment> segments, std::span<const double> x,
                     std::uint64_t* counts) {
  constexpr std::size_t search_count = 8;
  for (std::size_t i = 0; i < x.size(); i += search_count) {
    std::array<const cdf_segment*, search_count> first{};
    first.fill(segments.data());
    for (std::size_t size = segments.size() + 1; size > 1; size -= size / 2) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < search_count; ++k)
        first[k] +=
            (size / 2) * static_cast<std::size_t>(first[k][size / 2 - 1].span.upper <= x[i + k]);
    }
    for (std::size_t k = 0; k < search_count; ++k) counts[i + k] = first[k] - segments.data();
  }
}

// One component's term of a query. `index` is the result of `find`.
template <query Query>
HWY_INLINE double evaluate_point(const component& c, std::size_t index, double x) {
  if (Query == query::pdf) return c.density(index, x);
  return c.signed_probability(Query == query::cdf ? tail::lower : tail::upper, index, x);
}

// `evaluate_point` with the same operations, for a block of points strictly inside series segments.
// Each pass has a short dependency chain, so that its iterations overlap. The compiler vectorizes
// the plain loops.
template <query Query>
class series_block {  // NOLINT(*-member-init)
 public:
  // Returns whether each x is strictly inside its segment. Any other gets an arbitrary result.
  HWY_INLINE bool evaluate(const component& c, const cdf_segment* const* segments,
                           std::span<const double> x, double* results) {
    const std::size_t count = x.size();
    const bool is_inside = load_intervals(segments, x.data(), count);
    if (has_logarithm_) {
      apply_in_two_passes(
          count, [this](std::size_t i) { return elementary::reduced_log::reduce(t_[i], t4_[i]); });
    } else {
      std::fill_n(t_.begin(), count, 0);
    }
    for (std::size_t i = 0; i < count; ++i) {
      offsets_[i] = (offsets_[i] + t_[i]) / lengths_[i];
      t_[i] = 2 * offsets_[i] + (Query == query::upper_cdf ? 1 : -1);
      t4_[i] = (t_[i] * t_[i]) * (t_[i] * t_[i]);
    }
    evaluate_chains(c.series.data(), segments, count);
    sum_chains(count);
    if constexpr (Query == query::pdf) {
      apply_in_two_passes(count,
                          [this](std::size_t i) { return elementary::reduced_exp::reduce(t_[i]); });
      for (std::size_t i = 0; i < count; ++i) results[i] = masses_[i] * (t_[i] / terms_[i]);
    } else {
      for (std::size_t i = 0; i < count; ++i) {
        const double part = masses_[i] * (offsets_[i] * t_[i]);
        results[i] = Query == query::cdf ? terms_[i] + part : part - terms_[i];
      }
    }
    return is_inside;
  }

 private:
  HWY_INLINE bool load_intervals(const cdf_segment* const* segments, const double* x,
                                 std::size_t count) {
    static_assert(offsetof(cdf_segment, span) == 0 && offsetof(cdf_segment, above) == 48);
    const doubles tag;
    const vector one = hn::Set(tag, 1);
    auto is_all_inside = hn::Eq(one, one);
    auto is_all_linear = is_all_inside;
    for (std::size_t i = 0; i < count; i += lanes) {
      std::array<const double*, lanes> rows{};
#pragma GCC unroll 8
      for (std::size_t lane = 0; lane < lanes; ++lane) rows[lane] = &segments[i + lane]->span.lower;
      // NOLINTNEXTLINE(readability-isolate-declaration)
      vector lower, upper, anchor, log_width, mass, below, above, unused;
      load_columns(rows.data(), 0, lower, upper, anchor, log_width);
      load_columns(rows.data(), 4, mass, below, above, unused);
      const vector point = hn::Min(hn::Max(hn::LoadU(tag, x + i), lower), upper);
      const vector end = Query == query::upper_cdf ? upper : lower;
      const auto is_linear = hn::Eq(log_width, hn::Zero(tag));
      is_all_inside = hn::And(is_all_inside, hn::And(hn::Lt(lower, point), hn::Lt(point, upper)));
      is_all_linear = hn::And(is_all_linear, is_linear);
      // As in `mapped_interval::log_ratio`. A linear lane adds ln 1 to its offset.
      const vector scale = hn::Div(one, hn::IfThenElse(is_linear, one, hn::Sub(end, anchor)));
      const vector distance = hn::IfThenElse(is_linear, one, hn::Sub(point, anchor));
      const vector offset = hn::Sub(point, end);
      const vector length = hn::IfThenElse(is_linear, hn::Sub(upper, lower), log_width);
      hn::Store(hn::Mul(distance, scale), tag, &t_[i]);
      hn::Store(hn::Mul(hn::IfThenZeroElse(is_linear, offset), scale), tag, &t4_[i]);
      hn::Store(hn::IfThenElseZero(is_linear, offset), tag, &offsets_[i]);
      hn::Store(length, tag, &lengths_[i]);
      hn::Store(mass, tag, &masses_[i]);
      const vector outer_mass = Query == query::cdf ? below : above;
      hn::Store(Query == query::pdf ? hn::Mul(distance, length) : outer_mass, tag, &terms_[i]);
    }
    has_logarithm_ = !hn::AllTrue(tag, is_all_linear);
    return hn::AllTrue(tag, is_all_inside);
  }

  // Sets each t to `reduce(i).evaluate()`.
  template <class Reduce>
  HWY_INLINE void apply_in_two_passes(std::size_t count, Reduce reduce) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto [first, second] = reduce(i);
      t_[i] = first;
      t4_[i] = second;
    }
    for (std::size_t i = 0; i < count; ++i) t_[i] = decltype(reduce(i)){t_[i], t4_[i]}.evaluate();
  }

  // The four Horner chains of `elementary::evaluate_polynomial` share a vector, so that only their
  // sums need transposing.
  HWY_INLINE void evaluate_chains(const trained_series* series, const cdf_segment* const* segments,
                                  std::size_t count) {
    const hn::CappedTag<double, 4> tag;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < count; ++i) {
      const trained_series& own = series[segments[i]->series_index];
      const auto& c = std::get<static_cast<std::size_t>(Query)>(
          std::tie(own.mean_below, own.mean_above, own.log_density));
      const auto t4 = hn::Set(tag, t4_[i]);
      for (std::size_t j = 0; j < 4; j += hn::MaxLanes(tag)) {
        auto sum = hn::LoadU(tag, &c[c.size() - 4 + j]);
#pragma GCC unroll 8
        for (std::size_t k = c.size() - 4; k > 0; k -= 4)
          sum = hn::Add(hn::Mul(sum, t4), hn::LoadU(tag, &c[k - 4 + j]));
        hn::Store(sum, tag, &chains_[i][j]);
      }
    }
  }

  // Replaces each t by the value of its polynomial.
  HWY_INLINE void sum_chains(std::size_t count) {
    for (std::size_t i = 0; i < count; i += lanes) {
      std::array<const double*, lanes> rows{};
#pragma GCC unroll 8
      for (std::size_t lane = 0; lane < lanes; ++lane) rows[lane] = chains_[i + lane].data();
      vector s0, s1, s2, s3;  // NOLINT(readability-isolate-declaration)
      load_columns(rows.data(), 0, s0, s1, s2, s3);
      const vector t = hn::Load(doubles(), &t_[i]);
      const vector t2 = hn::Mul(t, t);
      const vector odd = hn::Mul(hn::Add(s1, hn::Mul(s3, t2)), t);
      hn::Store(hn::Add(hn::Add(s0, hn::Mul(s2, t2)), odd), doubles(), &t_[i]);
    }
  }

  alignas(64) block<double> offsets_;  // From the end; after division by the length, s or s - 1.
  block<double> lengths_;
  block<double> masses_;
  block<double> terms_;  // The mass beyond the end, or dx/ds for the pdf.
  block<double> t_;      // These two first hold the arguments of the logarithm.
  block<double> t4_;
  block<std::array<double, 4>> chains_;
  bool has_logarithm_;
};

// Sets `values` to a component's terms for a padded block.
template <query Query>
void evaluate_component(const component& c, std::span<const double> x, domain range,
                        double* values) {
  constexpr std::size_t max_linear_search = 48;
  const std::size_t first = c.find(range.lower, edge::closed);
  const auto inner =
      std::span(c.segments).subspan(first, c.find(range.upper, edge::closed) - first);
  alignas(64) block<std::uint64_t> counts;  // NOLINT(*-member-init)
  (inner.size() <= max_linear_search ? count_segments_below : bisect_segments)(inner, x,
                                                                               counts.data());
  const auto substitute =
      c.series.empty() ? c.segments.end()
                       : std::ranges::find(c.segments, segment_shape::series, &cdf_segment::shape);
  if (substitute == c.segments.end()) {
    for (std::size_t i = 0; i < x.size(); ++i)
      values[i] = evaluate_point<Query>(c, first + counts[i], x[i]);
    return;
  }

  const auto is_series = [&](std::size_t k) {
    return k < c.segments.size() && c.segments[k].shape == segment_shape::series;
  };
  const cdf_segment* base = c.segments.data() + first;
  block<const cdf_segment*> segments;  // NOLINT(*-member-init)
  if (inner.size() <= max_linear_search &&
      std::ranges::all_of(std::views::iota(first, first + inner.size() + 1), is_series)) {
    for (std::size_t i = 0; i < x.size(); ++i) segments[i] = base + counts[i];
  } else {
    for (std::size_t i = 0; i < x.size(); ++i)
      segments[i] = is_series(first + counts[i]) ? base + counts[i] : &*substitute;
  }
  series_block<Query> passes;
  if (passes.evaluate(c, segments.data(), x, values)) return;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!(segments[i]->span.lower < x[i] && x[i] < segments[i]->span.upper))
      values[i] = evaluate_point<Query>(c, first + counts[i], x[i]);
  }
}

// `evaluate_encoder` of at most a block of points, none of which is NaN. It overwrites them.
template <query Query>
void evaluate_block(const encoder& v, block<double>& points, std::size_t count) {
  const std::span padded(points.data(), hwy::RoundUpTo(count, group_size));
  std::fill(padded.begin() + static_cast<std::ptrdiff_t>(count), padded.end(), points[0]);
  const domain range = find_range(padded);
  alignas(64) block<double> sums;    // NOLINT(*-member-init)
  alignas(64) block<double> values;  // NOLINT(*-member-init)
  evaluate_component<Query>(v.components.front(), padded, range, sums.data());
  for (const component& c : std::span(v.components).subspan(1)) {
    evaluate_component<Query>(c, padded, range, values.data());
    for (std::size_t i = 0; i < count; ++i) sums[i] += values[i];
  }
  if constexpr (Query == query::pdf) {
    std::copy_n(sums.begin(), count, points.begin());
  } else {
    const doubles tag;
    const vector zero = hn::Zero(tag);
    const vector one = hn::Set(tag, 1);
    const vector end = hn::Set(tag, Query == query::cdf ? v.max_x() : v.min_x());
    for (std::size_t i = 0; i < count; i += lanes) {
      const vector point = hn::LoadU(tag, &points[i]);
      const vector sum = hn::Load(tag, &sums[i]);
      const vector p = hn::Min(hn::Max(Query == query::cdf ? sum : hn::Sub(zero, sum), zero), one);
      const auto is_one = Query == query::cdf ? hn::Ge(point, end) : hn::Lt(point, end);
      hn::StoreU(hn::IfThenElse(is_one, one, p), tag, &points[i]);
    }
  }
}

// `probability_table::evaluate` with the same operations, for a nonempty table. `count` is a
// multiple of `lanes`, and at most a block.
void evaluate_table(const probability_table& table, const double* x, double* values,
                    std::size_t count) {
  constexpr int shift = probability_table::cell_shift;
  const doubles tag;
  const hn::RebindToUnsigned<doubles> key_tag;
  const vector centre = hn::Set(tag, table.centre);
  const vector scale = hn::Set(tag, table.scale);
  const vector max_distance = hn::Set(tag, table.max_distance);
  alignas(64) block<std::uint64_t> offsets;  // NOLINT(*-member-init)
  for (std::size_t i = 0; i < count; i += lanes) {
    const vector distance = hn::Sub(hn::LoadU(tag, x + i), centre);
    const vector magnitude = hn::Abs(distance);
    const vector clamped = hn::IfThenElse(hn::Lt(magnitude, max_distance), magnitude, max_distance);
    const vector y = hn::Add(hn::Mul(clamped, scale), hn::Set(tag, 1));
    const auto key = hn::ShiftRight<shift>(hn::BitCast(key_tag, y));
    const auto step = hn::Sub(key, hn::Set(key_tag, probability_table::first_key));
    const auto side = hn::ShiftRight<63>(hn::BitCast(key_tag, distance));
    hn::Store(hn::ShiftLeft<3>(hn::Add(hn::Add(step, step), side)), key_tag, &offsets[i]);
    hn::StoreU(hn::Sub(y, hn::BitCast(tag, hn::ShiftLeft<shift>(key))), tag, values + i);
  }
  const auto* coefficients = reinterpret_cast<const double*>(table.cells.data());
  for (std::size_t i = 0; i < count; i += lanes) {
    std::array<const double*, lanes> rows{};
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < lanes; ++lane) rows[lane] = coefficients + offsets[i + lane];
    vector c0, c1, c2, c3, c4, c5, c6, c7;  // NOLINT(readability-isolate-declaration)
    load_columns(rows.data(), 0, c0, c1, c2, c3);
    load_columns(rows.data(), 4, c4, c5, c6, c7);
    const vector t = hn::LoadU(tag, values + i);
    const vector t2 = t * t;
    const vector low = (c1 + c2 * t) + (c3 + c4 * t) * t2;
    const vector high = (c5 + c6 * t) + c7 * t2;
    hn::StoreU(c0 + (low + high * (t2 * t2)) * t, tag, values + i);
  }
}

// Evaluates the table, and queues the points that it lacks until they fill a block.
template <query Query>
void evaluate_with_table(const encoder& v, const probability_table& table, const double* x,
                         double* results, std::size_t count) {
  alignas(64) block<double> values;                 // NOLINT(*-member-init)
  std::array<std::size_t, 2 * block_size> pending;  // NOLINT(*-member-init)
  std::size_t pending_count = 0;
  for (std::size_t first = 0; first < count; first += block_size) {
    const std::size_t size = std::min(block_size, count - first);
    const std::size_t tabulated = size / lanes * lanes;
    evaluate_table(table, x + first, values.data(), tabulated);
    for (std::size_t i = tabulated; i < size; ++i) values[i] = table.evaluate(x[first + i]);
    for (std::size_t i = 0; i < size; ++i) {
      pending[pending_count] = first + i;
      pending_count += std::isnan(values[i]) ? 1 : 0;
    }
    // A pending result holds its x, since `results` may be `x`.
    for (std::size_t i = 0; i < size; ++i) {
      const double point = x[first + i];
      results[first + i] = std::isnan(values[i]) ? point : values[i];
    }
    const bool is_last = first + size == count;
    while (pending_count >= (is_last ? 1 : block_size)) {
      const std::size_t taken = std::min(pending_count, block_size);
      for (std::size_t k = 0; k < taken; ++k) {
        values[k] = results[pending[k]];
        check_not_nan(values[k], pending[k]);
      }
      evaluate_block<Query>(v, values, taken);
      for (std::size_t k = 0; k < taken; ++k) results[pending[k]] = values[k];
      pending_count -= taken;
      std::copy_n(pending.begin() + taken, pending_count, pending.begin());
    }
  }
}

template <query Query>
void evaluate_array(const trained_model& model, probability_tables& tables, const double* x,
                    double* results, std::size_t count) {
  if (const probability_table& table = tables.get_table(model, Query); !table.cells.empty()) {
    evaluate_with_table<Query>(model.encoder, table, x, results, count);
    return;
  }
  alignas(64) block<double> values;  // NOLINT(*-member-init)
  for (std::size_t first = 0; first < count; first += block_size) {
    const std::size_t size = std::min(block_size, count - first);
    for (std::size_t i = first; i < first + size; ++i) check_not_nan(x[i], i);
    std::copy_n(x + first, size, values.begin());
    evaluate_block<Query>(model.encoder, values, size);
    std::copy_n(values.begin(), size, results + first);
  }
}

void evaluate_queries(const trained_model& model, probability_tables& tables, query kind,
                      const double* x, double* results, std::size_t count) {
  constexpr std::array functions{evaluate_array<query::cdf>, evaluate_array<query::upper_cdf>,
                                 evaluate_array<query::pdf>};
  functions[static_cast<std::size_t>(kind)](model, tables, x, results, count);
}

}  // namespace
}  // namespace entrodraw::univariate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::univariate {

HWY_EXPORT(evaluate_queries);

}  // namespace entrodraw::univariate

namespace entrodraw::detail {

using namespace univariate;

void sampler::cdf(const double* x, double* results, std::size_t count) const {
  HWY_DYNAMIC_DISPATCH(evaluate_queries)(trained(), *probability_tables_, query::cdf, x, results,
                                         count);
}

void sampler::upper_cdf(const double* x, double* results, std::size_t count) const {
  HWY_DYNAMIC_DISPATCH(evaluate_queries)(trained(), *probability_tables_, query::upper_cdf, x,
                                         results, count);
}

void sampler::pdf(const double* x, double* results, std::size_t count) const {
  HWY_DYNAMIC_DISPATCH(evaluate_queries)(trained(), *probability_tables_, query::pdf, x, results,
                                         count);
}

}  // namespace entrodraw::detail
#endif
