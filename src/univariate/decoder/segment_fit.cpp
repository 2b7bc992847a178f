#include "univariate/decoder/segment_fit.hpp"

#include <array>
#include <cassert>
#include <cmath>
#include <limits>

#include <entrodraw/options.hpp>

#include "univariate/model/interpolation.hpp"

#define HWY_TARGET_INCLUDE "univariate/decoder/segment_fit.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

// No product is fused with a sum: loading a model for another floating-point type refits its
// decoder, which must not depend on the instruction set.
HWY_BEFORE_NAMESPACE();
namespace entrodraw::univariate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::load;
using simd::HWY_NAMESPACE::splat;
using simd::HWY_NAMESPACE::store;
using simd::HWY_NAMESPACE::tag;
using simd::HWY_NAMESPACE::vec;

constexpr int degree = 5;
using node_array = std::array<double, degree + 1>;

// Scaled so that the first and the last are the ends of [0, 1].
constexpr node_array chebyshev_nodes{
    0, 0.1339745962155614, 0.3660254037844386, 0.6339745962155614, 0.8660254037844386, 1};

constexpr double min_ulp = std::numeric_limits<double>::denorm_min();

double get_ulp(double x) { return std::max(floor_to_power_of_two(x) * 0x1p-52, min_ulp); }

HWY_INLINE vec get_ulps(vec x) {
  return hn::Max(hn::Mul(hn::And(x, splat(inf)), splat(0x1p-52)), splat(min_ulp));
}

// c[0] + c[1] s + ... + c[4] s^4.
HWY_INLINE vec evaluate_quartic(const std::array<double, degree>& c, vec s) {
  const vec square = hn::Mul(s, s);
  const vec low = hn::Add(splat(c[0]), hn::Mul(splat(c[1]), s));
  const vec high = hn::Add(splat(c[2]), hn::Mul(splat(c[3]), s));
  return hn::Add(low, hn::Mul(square, hn::Add(high, hn::Mul(splat(c[4]), square))));
}

// The derivative is positive if its Bernstein coefficients are.
bool is_increasing(const edraw_segment& segment) {
  const double* c = segment.c;
  const std::array bernstein{c[1], c[1] + c[2] / 2, c[1] + c[2] + c[3] / 2,
                             c[1] + 1.5 * (c[2] + c[3]) + c[4],
                             c[1] + 2 * c[2] + 3 * c[3] + 4 * c[4] + 5 * c[5]};
  return std::ranges::all_of(bernstein, [](double b) { return b > 0 && b < inf; });
}

// Measures the residual in p, minus the part that is due to rounding x to a double.
segment_fit measure_error(const edraw_segment& segment, const node_array& t, double end_p,
                          double max_x, double tolerance, cdf_reader& cdf) {
  // Interpolation error peaks midway between nodes, or near an end where the density is steep. The
  // end may lie beyond the last node, and the next segment starts there, so it has a safety factor.
  static constexpr point_batch safety_factor{1, 1, 1, 1, 1, 1, 1, 4};
  const auto lerp = [&](int i, double fraction) { return t[i] + fraction * (t[i + 1] - t[i]); };
  const point_batch test_t{lerp(0, 0.13), lerp(0, 0.38), lerp(1, 0.5),  lerp(2, 0.5),
                           lerp(3, 0.5),  lerp(4, 0.62), lerp(4, 0.87), 1};
  constexpr double allowed_ulps = 0.45;

  const double* c = segment.c;
  point_batch x;
  point_batch rounding;
  for (std::size_t i = 0; i < x.size(); i += hn::Lanes(tag())) {
    const vec s = load(&test_t[i]);
    const vec dx = hn::Mul(s, evaluate_quartic({c[1], c[2], c[3], c[4], c[5]}, s));
    const vec rounded = hn::Min(hn::Add(splat(c[0]), dx), splat(max_x));
    store(rounded, &x[i]);
    store(hn::Add(hn::Sub(splat(c[0]), rounded), dx), &rounding[i]);
  }
  point_batch actual_p;
  cdf.read_batch(x, x.size(), {c[0], x.back()}, actual_p);
  const vec width = splat(end_p - segment.origin);
  vec max_residual = splat(0);
  vec max_ratio = splat(0);
  for (std::size_t i = 0; i < x.size(); i += hn::Lanes(tag())) {
    const vec s = load(&test_t[i]);
    const vec p = hn::Add(splat(segment.origin), hn::Mul(s, width));
    const vec slope = evaluate_quartic({c[1], 2 * c[2], 3 * c[3], 4 * c[4], 5 * c[5]}, s);
    // Dividing by dx/dt before multiplying by `width` avoids overflow.
    const vec dx_dt = hn::Max(slope, splat(c[1] / 4));
    const vec unrounded =
        hn::Add(hn::Sub(load(&actual_p[i]), p), hn::Mul(hn::Div(load(&rounding[i]), dx_dt), width));
    const vec allowance =
        hn::Mul(hn::Div(get_ulps(load(&x[i])), dx_dt), hn::Mul(splat(allowed_ulps), width));
    const vec residual = hn::Sub(hn::Abs(unrounded), allowance);
    const vec tail_tolerance =
        hn::Add(hn::Mul(splat(relative_p_tolerance), hn::Abs(p)), splat(min_p_tolerance));
    const vec ratio = hn::Mul(
        residual, hn::Div(load(&safety_factor[i]), hn::Min(splat(tolerance), tail_tolerance)));
    max_ratio = hn::IfThenElse(hn::Eq(ratio, ratio), hn::Max(max_ratio, ratio), splat(inf));
    max_residual = hn::Max(max_residual, residual);
  }
  return {segment, hn::GetLane(hn::MaxOfLanes(tag(), max_ratio)),
          hn::GetLane(hn::MaxOfLanes(tag(), max_residual))};
}

void sample_kernel(double first_x, double last_x, cdf_reader& cdf, node_samples& nodes) {
  static constexpr point_batch fractions{
      chebyshev_nodes[1], chebyshev_nodes[2], chebyshev_nodes[3], chebyshev_nodes[4], 1, 1, 1, 1};
  for (std::size_t i = 0; i < fractions.size(); i += hn::Lanes(tag())) {
    const vec fraction = load(&fractions[i]);
    const vec x = hn::Add(splat(first_x), hn::Mul(splat(last_x - first_x), fraction));
    store(hn::IfThenElse(hn::Lt(fraction, splat(1)), x, splat(last_x)), &nodes.x[i]);
  }
  cdf.read_batch(nodes.x, degree, {first_x, last_x}, nodes.p);
}

[[gnu::flatten]] segment_fit fit_kernel(const cdf_point& first, const cdf_point& last,
                                        const node_samples& nodes, double end_p, double max_x,
                                        double tolerance, cdf_reader& cdf) {
  constexpr double min_width_ulps = 16;
  assert(end_p > first.p);
  edraw_segment segment{first.p, 1 / (end_p - first.p), {first.x}};
  const double width = last.x - first.x;
  node_array t{};
  node_array dx{};
  t[degree] = (last.p - first.p) * segment.scale;
  dx[degree] = width;
  if (width > min_width_ulps * get_ulp(std::max(std::abs(first.x), std::abs(last.x)))) {
    for (int i = 1; i < degree; ++i) {
      dx[i] = nodes.x[i - 1] - first.x;
      t[i] = (nodes.p[i - 1] - first.p) * segment.scale;
    }
    interpolate_from_origin(t, dx, &segment.c[1]);
    if (std::ranges::is_sorted(t) && is_increasing(segment))
      return measure_error(segment, t, end_p, max_x, tolerance, cdf);
  }
  // A line is always monotone, and suffices where the segment has little mass or few doubles.
  segment = {segment.origin, segment.scale, {first.x, width / t[degree]}};
  // Any x is correct between adjacent doubles, or within the minimum normal double.
  const double ulp = get_ulp(std::min(std::abs(first.x), std::abs(last.x)));
  if (width <= std::max(ulp, std::numeric_limits<double>::min())) return {segment, 0, 0};
  // The error of a line may peak anywhere, so it has a safety factor of 2.
  segment_fit line = measure_error(segment, chebyshev_nodes, end_p, max_x, tolerance, cdf);
  line.error_ratio = line.error_ratio <= 0.5 ? 2 * line.error_ratio : inf;
  return line;
}

}  // namespace
}  // namespace entrodraw::univariate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::univariate {

HWY_EXPORT(sample_kernel);
HWY_EXPORT(fit_kernel);

void node_samples::sample(double first_x, double last_x, cdf_reader& cdf) {
  HWY_DYNAMIC_DISPATCH(sample_kernel)(first_x, last_x, cdf, *this);
}

segment_fit fit_segment(const cdf_point& first, const cdf_point& last, const node_samples& nodes,
                        double end_p, double max_x, double tolerance, cdf_reader& cdf) {
  return HWY_DYNAMIC_DISPATCH(fit_kernel)(first, last, nodes, end_p, max_x, tolerance, cdf);
}

}  // namespace entrodraw::univariate
#endif
