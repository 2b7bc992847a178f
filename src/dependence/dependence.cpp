#include <entrodraw/dependence.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include <fmt/format.h>
#include <boost/math/tools/toms748_solve.hpp>
#include <entrodraw/estimate.hpp>

#include "dependence/formula_peaks.hpp"
#include "dependence/relation.hpp"
#include "observations/observations.hpp"
#include "support/floating_point.hpp"

namespace entrodraw {
namespace {

using unary_function = std::function<double(double)>;

void sort_unique(std::vector<double>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// The last x from `start` towards `bound` at which g is not NaN. `width` scales the search.
double find_domain_end(const unary_function& g, double start, double bound, double width) {
  constexpr int min_exponent = -20;
  constexpr int max_exponent = 10;
  if (std::isnan(g(start))) return bound;
  for (int exponent = min_exponent; exponent <= max_exponent; ++exponent) {
    const double step = std::copysign(std::ldexp(width, exponent), bound - start);
    double outside = start + step;
    if (!(std::abs(step) < std::abs(bound - start))) break;
    if (!std::isnan(g(outside))) continue;
    while (std::nextafter(start, outside) != outside) {
      const double middle = std::midpoint(start, outside);
      (std::isnan(g(middle)) ? outside : start) = middle;
    }
    return start;
  }
  return bound;
}

/// A uniform grid, and logarithmic ones around zero and each bound.
std::vector<double> make_multiscale_grid(domain bounds) {
  constexpr int step_count = 4096;
  constexpr int per_decade = 48;
  constexpr int decades = 100;
  const double lower = bounds.lower;
  const double upper = bounds.upper;
  std::vector<double> grid{lower, upper, 0};
  for (int i = 1; i < step_count; ++i) grid.push_back(lower + (upper - lower) * i / step_count);
  for (int i = -decades * per_decade; i <= decades * per_decade; ++i) {
    const double distance = std::pow(10.0, static_cast<double>(i) / per_decade);
    grid.insert(grid.end(), {distance, -distance, lower + distance, upper - distance});
  }
  std::erase_if(grid, [&](double x) { return !(x >= lower && x <= upper) || std::isinf(x); });
  sort_unique(grid);
  return grid;
}

/// Inverts a monotone g, with brackets from a grid. g may overflow or be undefined at either end.
class monotone_inverse {
 public:
  /// Throws unless g is monotone on `grid`, which must ascend.
  monotone_inverse(unary_function g, const std::vector<double>& grid) : g_(std::move(g)) {
    constexpr double max_checked_x = 100;  // Farther out, a NaN is taken for overflow.
    std::optional<double> first_nan;
    for (const double x : grid) {
      const double y = g_(x);
      if (std::isnan(y) && !points_.empty() && !first_nan) first_nan = x;
      if (!std::isfinite(y)) continue;
      if (first_nan && std::abs(*first_nan) < max_checked_x) {
        throw invalid_argument(
            fmt::format("g is not a number at x = {:.6g}; narrow x_bounds", *first_nan));
      }
      points_.push_back({x, y});
    }
    if (points_.size() < 2) throw invalid_argument("g is not finite within x_bounds; check both");
    sign_ = points_.back().y < points_.front().y ? -1 : 1;
    for (point& p : points_) p.y *= sign_;
    const point lowest = std::ranges::min(points_, {}, &point::y);
    const auto is_below = [](double y, double reference) {
      const double rounding = 1e-12 * std::abs(reference) + 1e-15;
      return y < reference - rounding;
    };
    if (is_below(lowest.y, points_.front().y)) throw_not_unique("is not monotone near", lowest.x);
    double highest = -inf;
    for (point& p : points_) {
      if (is_below(p.y, highest)) throw_not_unique("is not monotone near", p.x);
      p.y = highest = std::max(highest, p.y);
    }
  }

  /// `row` is for the error message.
  double operator()(double value, std::size_t row) const {
    constexpr unsigned precision_bits = 48;
    const double y = sign_ * value;
    const auto [first, end] = std::ranges::equal_range(points_, y, {}, &point::y);
    if (first != end) {
      const double width = (end - 1)->x - first->x;
      const double max_width = 1e-6 * std::max(1.0, std::abs(first->x));
      if (width > max_width) throw_not_unique("is constant from", first->x);
      return first->x + width / 2;
    }
    if (first == points_.begin() || first == points_.end()) {
      throw row_error(
          row, fmt::format("g never equals y = {}; remove the row or widen x_bounds", value));
    }
    const point& before = *(first - 1);
    std::uintmax_t max_iterations = 100;
    const auto [lower, upper] = boost::math::tools::toms748_solve(
        [&](double x) { return sign_ * g_(x) - y; }, before.x, first->x, before.y - y, first->y - y,
        boost::math::tools::eps_tolerance<double>(precision_bits), max_iterations);
    return lower + (upper - lower) / 2;
  }

 private:
  struct point {
    double x;
    double y;  ///< g(x) times `sign_`, which makes it increasing.
  };

  [[noreturn]] static void throw_not_unique(std::string_view cause, double x) {
    throw invalid_argument(fmt::format(
        "X has no unique distribution: g {} x = {:.6g}; narrow x_bounds to one branch", cause, x));
  }

  unary_function g_;
  std::vector<point> points_;
  double sign_ = 1;
};

}  // namespace

distribution<> estimate_output(const relation<double>& g, const std::vector<double>& x_samples,
                               domain x_bounds, const options& settings) {
  const support::floating_point_guard guard;
  const auto values = observations::collect_varying("x", x_samples, x_bounds);
  const unary_function map = dependence::make_function(g, settings);
  const double width = values.back().x - values.front().x;
  const domain defined{find_domain_end(map, values.front().x, x_bounds.lower, width),
                       find_domain_end(map, values.back().x, x_bounds.upper, width)};
  return transformed(estimate(x_samples, defined), g, settings);
}

// The entropy of v(g(w)) has its maximum where the likelihood of the inverted samples does.
distribution<> estimate_input(const relation<double>& g, const std::vector<double>& y_samples,
                              domain x_bounds, const options& settings) {
  const support::floating_point_guard guard;
  observations::collect_varying("y", y_samples, {-inf, inf});
  if (!(x_bounds.lower < x_bounds.upper)) {
    throw invalid_argument(fmt::format("x_bounds must have lower < upper, got [{}, {}]",
                                       x_bounds.lower, x_bounds.upper));
  }
  const unary_function map = dependence::make_function(g, settings);
  const monotone_inverse invert(map, make_multiscale_grid(x_bounds));
  std::vector<double> x(y_samples.size());
  for (std::size_t row = 0; row < x.size(); ++row) x[row] = invert(y_samples[row], row);
  // The first grid may be coarse where the data lie.
  const auto [min_x, max_x] = std::ranges::minmax(x);
  if (min_x < max_x) {
    std::vector<double> grid = make_multiscale_grid({min_x, max_x});
    dependence::add_feature_points(grid, g, settings);
    const monotone_inverse check(map, grid);
  }
  return estimate(x, x_bounds, settings);
}

// Each half uses the probability of its own tail, which keeps its relative precision.
double calibration::operator()(double x) const {
  constexpr double min_tail = 1e-15;
  if (std::isnan(x)) return x;
  const double below = x_.cdf(x);
  const bool is_upper = below > 0.5;
  const double tail = std::max(is_upper ? x_.upper_cdf(x) : below, min_tail);
  return is_upper == (direction_ == trend::rising) ? y_.upper_quantile(tail) : y_.quantile(tail);
}

calibration estimate_calibration(const std::vector<double>& x_samples,
                                 const std::vector<double>& y_samples, trend direction,
                                 domain x_bounds, domain y_bounds) {
  observations::collect_varying("y", y_samples, y_bounds);  // So that an error names y, not x.
  return {estimate(x_samples, x_bounds), estimate(y_samples, y_bounds), direction};
}

}  // namespace entrodraw
