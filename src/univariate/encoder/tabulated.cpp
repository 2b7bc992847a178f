#include "univariate/encoder/tabulated.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/math/quadrature/gauss.hpp>
#include <entrodraw/error.hpp>

#include "numerics/moments.hpp"
#include "univariate/encoder/region.hpp"
#include "univariate/model/huge_pages.hpp"

namespace entrodraw::univariate {
namespace {

[[noreturn]] void throw_invalid_row(const table_columns& data, std::size_t row,
                                    std::string_view format, auto... values) {
  throw invalid_argument(data.format_location(row) + ": " +
                         fmt::format(fmt::runtime(format), values...));
}

// `x` must have `extra_x_count` more elements than `y`. Returns the maximum of `y`, as a scale.
double check_values(const table_columns& data, std::size_t extra_x_count, std::size_t min_size) {
  constexpr std::size_t max_size = 10'000'000;
  const std::size_t size = data.x.size();
  if (size != data.y.size() + extra_x_count || size < min_size) {
    throw invalid_argument(
        fmt::format("got {} positions and {} values; give at least {} positions and {} values",
                    size, data.y.size(), min_size, extra_x_count == 0 ? "as many" : "one fewer"));
  }
  if (size > max_size)
    throw limit_exceeded(fmt::format("the table has {} rows; the limit is {}", size, max_size));
  for (std::size_t row = 0; row < size; ++row) {
    if (!(std::abs(data.x[row]) <= max_magnitude))
      throw_invalid_row(data, row, "|x| must be at most {}, got {}", max_magnitude, data.x[row]);
    if (const double y = row < data.y.size() ? data.y[row] : 0; !std::isfinite(y) || y < 0)
      throw_invalid_row(data, row, "the value must be finite and not negative, got {}", y);
  }
  return std::max(std::ranges::max(data.y), std::numeric_limits<double>::min());
}

void check_order(const table_columns& data, bool allows_repeats) {
  const std::vector<double>& x = data.x;
  for (std::size_t row = 1; row < x.size(); ++row) {
    if (x[row] < x[row - 1] || (!allows_repeats && x[row] == x[row - 1]))
      throw_invalid_row(data, row, "x must ascend, but {} follows {}", x[row], x[row - 1]);
  }
}

void add_ramp_moments(numerics::moments& sums, const cdf_segment& ramp) {
  const mapped_interval& span = ramp.span;
  const double w = ramp.upper_weight;
  if (span.is_linear() && ramp.rate == 0) {
    const double mean = (1 + w) / 3;
    const double variance = (1 + 2 * w) / 6 - mean * mean;
    sums.add(ramp.mass, span.position(mean), variance * span.width() * span.width());
    return;
  }
  const auto integrate = [&]<class Rule>(Rule /*rule*/) {
    const double scale = ramp.mass / integrate_ramp(w, ramp.rate, 1) / 2;
    for (std::size_t i = 0; i < Rule::abscissa().size(); ++i) {
      for (const double side : {-0.5, 0.5}) {
        const double s = 0.5 + side * Rule::abscissa()[i];
        const double density = std::lerp(1 - w, w, s) * std::exp(ramp.rate * s);
        sums.add(scale * Rule::weights()[i] * density, span.position(s));
      }
    }
  };
  using boost::math::quadrature::gauss;
  constexpr double max_low_order_rate = 0.25;
  const bool is_low_order = std::abs(ramp.rate) + 2 * std::abs(span.log_width) < max_low_order_rate;
  is_low_order ? integrate(gauss<double, 4>()) : integrate(gauss<double, 20>());
}

// The masses in `part` are in units of `scale`.
trained_model make_exact_model(component part, double scale) {
  if (part.segments.empty())
    throw invalid_argument("the table has no mass: every value or width is zero");
  const auto total = static_cast<double>(
      std::transform_reduce(part.segments.begin(), part.segments.end(), 0.0L, std::plus(),
                            [](const cdf_segment& s) { return s.mass; }));
  part.normalize(1);
  trained_model model;
  model.encoder.components.push_back(std::move(part));
  numerics::moments sums(model.encoder.approximate_median());
  for (const cdf_segment& s : model.encoder.components[0].segments) add_ramp_moments(sums, s);
  model.summary = {.lower = model.encoder.min_x(),
                   .upper = model.encoder.max_x(),
                   .integral = total * scale,
                   .log_integral = std::log(total) + std::log(scale),
                   .mean = sums.mean(),
                   .variance = sums.variance(),
                   .entropy = NAN};
  return model;
}

void add_segment(component& part, const cdf_segment& segment) {
  if (segment.mass > 0) part.segments.push_back(segment);
}

// Appends the ramps for one interval of a table, with the values y0 and y1 at its ends.
void add_ramps(component& part, mapped_interval span, double y0, double y1, bool is_log_y) {
  constexpr double max_rate = 8;  // A ramp's formulas and quadrature are accurate up to this.
  const double log_ratio = is_log_y ? std::log(y1) - std::log(y0) : 0;
  if (std::abs(log_ratio) + std::abs(span.log_width) > max_rate) {
    const double middle = span.position(0.5);
    if (middle > span.lower && middle < span.upper) {
      const double s = span.to_unit(middle);
      const double y = is_log_y ? std::exp(std::log(y0) + s * log_ratio) : std::lerp(y0, y1, s);
      add_ramps(part, span.subinterval(span.lower, middle), y0, y, is_log_y);
      add_ramps(part, span.subinterval(middle, span.upper), y, y1, is_log_y);
      return;
    }
  }
  const double sum = is_log_y ? 2 * y0 : y0 + y1;
  const double w = is_log_y ? 0.5 : y1 / sum;
  const double rate = std::clamp(log_ratio + span.log_width, -max_rate, max_rate);
  const double mass = sum * span.jacobian(span.lower) * integrate_ramp(w, rate, 1);
  add_segment(part, {.span = span, .mass = mass, .upper_weight = w, .rate = rate});
}

void check_laws(const table& points) {
  const auto check_law = [](interpolation law) {
    if (law >= interpolation::histogram && law <= interpolation::log_log) return;
    throw invalid_argument(
        fmt::format("the interpolation law must be 1 to 5, got {}", static_cast<int>(law)));
  };
  std::vector<std::size_t> ends;
  for (const auto& [end, law] : points.regions) {
    check_law(law);
    ends.push_back(end);
  }
  ends.empty() ? check_law(points.law) : check_region_ends(ends, points.x.size(), "points");
}

}  // namespace

void check_region_ends(std::span<const std::size_t> ends, std::size_t count, const char* items) {
  if (!ends.empty() && ends.front() > 0 && std::ranges::is_sorted(ends) && ends.back() == count)
    return;
  throw invalid_argument(
      fmt::format("the law regions end at [{}]; the ends must count from 1 and ascend to the "
                  "number of {}, which is {}",
                  fmt::join(ends, ", "), items, count));
}

void check_lines(const lines& values) { check_values(values, /*extra_x_count=*/0, /*min_size=*/1); }

table_segments split_table(const table& points) {
  using enum interpolation;
  const double scale = check_values(points, /*extra_x_count=*/0, /*min_size=*/2);
  check_laws(points);
  check_order(points, true);
  component part;
  reserve_huge_pages(part.segments, points.x.size());
  for (std::size_t row = 0; row + 1 < points.x.size(); ++row) {
    const interpolation law = points.get_law(row);
    const bool is_log_x = law == log_x || law == log_log;
    const bool is_log_y = law == log_y || law == log_log;
    const double x0 = points.x[row];
    const double x1 = points.x[row + 1];
    const double y0 = points.y[row] / scale;
    const double y1 = law == histogram ? y0 : points.y[row + 1] / scale;
    if (x0 == x1 || y0 + y1 == 0) continue;
    if (is_log_x && !(x0 >= min_magnitude))
      throw_invalid_row(points, row, "x = {} has no logarithm; use a law linear in x", x0);
    if (is_log_y && (y0 == 0 || y1 == 0)) {
      throw_invalid_row(points, y0 == 0 ? row : row + 1,
                        "the value 0 has no logarithm; remove the row, repeat the adjacent x to "
                        "mark a jump, or use a law linear in f");
    }
    if (is_log_x && x1 / x0 > max_magnitude)
      throw_invalid_row(points, row + 1, "x increases by more than 300 decades; insert a row");
    add_ramps(part, is_log_x ? mapped_interval::logarithmic(x0, x1, 0) : mapped_interval{x0, x1},
              y0, y1, is_log_y);
  }
  return {std::move(part), scale};
}

trained_model encode_table(const table& points) {
  auto [part, scale] = split_table(points);
  return make_exact_model(std::move(part), scale);
}

trained_model encode_bins(const bins& histogram) {
  const double scale = check_values(histogram, /*extra_x_count=*/1, /*min_size=*/2);
  check_order(histogram, false);
  component part;
  reserve_huge_pages(part.segments, histogram.y.size());
  for (std::size_t row = 0; row < histogram.y.size(); ++row) {
    const mapped_interval span{histogram.x[row], histogram.x[row + 1]};
    const double width = histogram.kind == bin_values::counts ? 1 : span.width();
    add_segment(part, {.span = span, .mass = histogram.y[row] / scale * width});
  }
  return make_exact_model(std::move(part), scale);
}

trained_model encode_lines(const lines& values) {
  const double scale = check_values(values, /*extra_x_count=*/0, /*min_size=*/1);
  component part;
  for (std::size_t row = 0; row < values.x.size(); ++row) {
    const double x = values.x[row];
    const double mass = values.y[row] / scale;
    add_segment(part, {.span = {x, x}, .mass = mass, .shape = segment_shape::point_mass});
  }
  std::ranges::stable_sort(part.segments, {}, [](const cdf_segment& s) { return s.span.lower; });
  return make_exact_model(std::move(part), scale);
}

}  // namespace entrodraw::univariate
