#include "univariate/decoder/cdf_reader.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#define HWY_TARGET_INCLUDE "univariate/decoder/cdf_reader.cpp"
#include "numerics/for_each_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::univariate::HWY_NAMESPACE {
namespace {

// A plain loop over the scalar code, which the compiler vectorizes for each instruction set.
template <tail From, bool IsLinear>
HWY_INLINE void read_points(const cdf_segment& segment, const trained_series& series,
                            const point_batch& x, double* HWY_RESTRICT p) {
  const double end = From == tail::lower ? segment.span.lower : segment.span.upper;
  const double length = IsLinear ? segment.span.width() : segment.span.log_width;
  const double inverse_length = 1 / length;
#pragma GCC unroll 1
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double s = (IsLinear ? x[i] - end : segment.span.log_ratio(x[i], end)) * inverse_length;
    p[i] = From == tail::lower ? (segment.below + segment.mass * series.cdf(s)) * 0x1p64
                               : (segment.above + segment.mass * series.upper_cdf(-s)) * -0x1p64;
  }
}

void read_series(const cdf_segment& segment, const trained_series& series, tail from,
                 const point_batch& x, double* HWY_RESTRICT p) {
  if (segment.span.is_linear()) {
    from == tail::lower ? read_points<tail::lower, true>(segment, series, x, p)
                        : read_points<tail::upper, true>(segment, series, x, p);
  } else {
    from == tail::lower ? read_points<tail::lower, false>(segment, series, x, p)
                        : read_points<tail::upper, false>(segment, series, x, p);
  }
}

}  // namespace
}  // namespace entrodraw::univariate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::univariate {

HWY_EXPORT(read_series);

void cdf_reader::read_batch(const point_batch& x, std::size_t count, domain range, point_batch& p) {
  assert(count <= x.size());
  const component& c = components_[0];
  const auto is_series = [&](std::size_t k) {
    return k < c.segments.size() && c.segments[k].shape == segment_shape::series;
  };
  const auto read = [&](const cdf_segment& s, const point_batch& points, point_batch& result) {
    HWY_DYNAMIC_DISPATCH(read_series)(s, c.series[s.series_index], from_, points, result.data());
  };
  const std::size_t index = seek(0, range.lower, edge::closed);
  if (cursors_.size() == 1 && is_series(index) && range.lower >= c.segments[index].span.lower) {
    const double knot_x = c.segments[index].span.upper;
    if (range.upper < knot_x) {
      read(c.segments[index], x, p);
      return;
    }
    if (is_series(index + 1) && c.segments[index + 1].span.lower == knot_x &&
        range.upper < c.segments[index + 1].span.upper) {
      point_batch below;
      point_batch above;
      for (std::size_t i = 0; i < x.size(); ++i) {
        below[i] = std::min(x[i], knot_x);
        above[i] = std::max(x[i], knot_x);
      }
      point_batch above_p;
      read(c.segments[index], below, p);
      read(c.segments[index + 1], above, above_p);
      for (std::size_t i = 0; i < x.size(); ++i) p[i] = x[i] > knot_x ? above_p[i] : p[i];
      return;
    }
  }
  for (std::size_t i = 0; i < count; ++i) p[i] = (*this)(x[i]);
}

// Treats the density in s as exponential, with the ratio that it has between the segment's ends.
double cdf_reader::estimate_quantile(double p) const {
  if (components_.size() > 1) return NAN;
  const component& c = components_[0];
  const bool is_lower = from_ == tail::lower;
  const double probability = std::abs(p) * 0x1p-64;
  const auto is_before = [&](const cdf_segment& s) {
    return is_lower ? s.below + s.mass < probability : s.above > probability;
  };
  const cdf_segment& s = *std::partition_point(c.segments.begin(), c.segments.end() - 1, is_before);
  // Of the segment's mass, and then of s, from the end that is nearer to the tail.
  const double fraction = (probability - (is_lower ? s.below : s.above)) / s.mass;
  if (!(fraction > 0 && fraction < 1)) return NAN;
  double distance = fraction;
  if (s.shape == segment_shape::series) {
    const auto& log_density = c.series[s.series_index].log_density;
    const double inner_t = is_lower ? 1 : -1;
    const double rate = elementary::evaluate_polynomial(log_density, inner_t) -
                        elementary::evaluate_polynomial(log_density, -inner_t);
    const double growth = fraction * rate * elementary::exprel(rate);
    if (std::abs(rate) > 1e-3) distance = elementary::log(1 + growth, growth) / rate;
  } else if (s.shape == segment_shape::power && (s.span.anchor == s.span.lower) == is_lower) {
    distance = elementary::exp(elementary::log(fraction) / s.rate);
  }
  if (!s.span.is_linear()) {
    const double end = is_lower ? s.span.lower : s.span.upper;
    const double y = (is_lower ? distance : -distance) * s.span.log_width;
    return s.span.anchor + (end - s.span.anchor) * elementary::exp(y);
  }
  const double offset = distance * s.span.width();
  return is_lower ? s.span.lower + offset : s.span.upper - offset;
}

cdf_reader::knot cdf_reader::find_next_knot(double x) {
  knot first{HUGE_VAL, false};
  for (std::size_t k = 0; k < cursors_.size(); ++k) {
    const std::vector<cdf_segment>& segments = components_[k].segments;
    const std::size_t index = seek(k, x, edge::closed);
    if (index == segments.size()) continue;
    const mapped_interval& span = segments[index].span;
    const bool is_smooth = index + 1 < segments.size() && segments[index + 1].joins_smoothly != 0;
    const knot next = x < span.lower ? knot{span.lower, false} : knot{span.upper, is_smooth};
    if (next.x < first.x || (next.x == first.x && !next.is_smooth)) first = next;
  }
  return first;
}

}  // namespace entrodraw::univariate
#endif
