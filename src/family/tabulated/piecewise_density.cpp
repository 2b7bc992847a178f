#include "family/tabulated/piecewise_density.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "univariate/encoder/tabulated.hpp"

namespace entrodraw::families {
namespace {

/// The sum of (l + 1/2) a_l P_l(x), and its antiderivative.
class legendre_sum {
 public:
  explicit legendre_sum(const std::vector<double>& a) : terms_(a.size() + 1) {
    for (std::size_t l = 0; l < terms_.size(); ++l) {
      const auto degree = static_cast<double>(l);
      const auto get = [&](std::size_t k) { return k < a.size() ? a[k] : 0; };
      // The integral of (2 l + 1) P_l is P_(l+1) - P_(l-1).
      terms_[l] = {(degree + 0.5) * get(l), (get(l - 1) - get(l + 1)) / 2,
                   (2 * degree + 1) / (degree + 1), degree / (degree + 1)};
    }
  }

  [[nodiscard]] double evaluate(double x) const { return sum(x, &term::coefficient); }
  [[nodiscard]] double integrate(double start, double end) const {
    return sum(end, &term::antiderivative) - sum(start, &term::antiderivative);
  }

 private:
  /// P_(l+1) = alpha x P_l - beta P_(l-1).
  struct term {
    double coefficient;
    double antiderivative;
    double alpha;
    double beta;
  };

  [[nodiscard]] double sum(double x, double term::* weight) const {
    double total = 0;
    double previous = 0;
    double current = 1;
    for (const term& t : terms_) {
      total += t.*weight * current;
      previous = std::exchange(current, t.alpha * x * current - t.beta * previous);
    }
    return total;
  }

  std::vector<term> terms_;
};

void check_legendre(const std::vector<double>& a) {
  constexpr std::size_t max_order = 1000;
  if (a.size() > max_order + 1) {
    throw limit_exceeded(
        fmt::format("the Legendre series has order {}; the limit is {}", a.size() - 1, max_order));
  }
  if (!(a[0] >= 0 && a[0] <= max_magnitude))
    throw invalid_argument(fmt::format("a_0 must be finite and not negative, got {}", a[0]));
  for (std::size_t l = 1; l < a.size(); ++l) {
    if (std::abs(a[l]) < a[0] || a[l] == 0) continue;
    throw invalid_argument(
        fmt::format("a_{} = {}, but a density has |a_l| < a_0 = {}; list the coefficients from "
                    "a_1, without the factor l + 1/2",
                    l, a[l], a[0]));
  }
}

// -1, 1, the roots of the series, and enough other points to separate its oscillations.
std::vector<double> list_breaks(const legendre_sum& series, std::size_t term_count) {
  constexpr std::size_t probes_per_piece = 32;
  const std::size_t probe_count = probes_per_piece * term_count;
  std::vector<double> breaks{-1};
  double previous = -1;
  bool is_negative = series.evaluate(-1) < 0;
  for (std::size_t i = 1; i <= probe_count; ++i) {
    const double x =
        -std::cos(std::numbers::pi * static_cast<double>(i) / static_cast<double>(probe_count));
    if (is_negative != (series.evaluate(x) < 0)) {
      double upper = x;
      for (int step = 0; step < 52; ++step) {
        const double middle = (previous + upper) / 2;
        (is_negative == (series.evaluate(middle) < 0) ? previous : upper) = middle;
      }
      breaks.push_back(upper);
      is_negative = !is_negative;
    }
    if (i % probes_per_piece == 0) breaks.push_back(x);
    previous = x;
  }
  return breaks;
}

void add_legendre_pieces(const std::vector<double>& a, std::uint32_t row,
                         piecewise_density& result) {
  constexpr double max_clipped_probability = 0.25;
  check_legendre(a);
  result.ends = {-1, 1};
  if (a[0] == 0) return;
  const auto series = std::make_shared<const legendre_sum>(a);
  const std::vector<double> breaks = list_breaks(*series, a.size());
  const bool is_linear = std::all_of(a.begin() + std::min<std::ptrdiff_t>(2, std::ssize(a)),
                                     a.end(), [](double c) { return c == 0; });
  double& clipped = result.clipped_probability;
  for (std::size_t i = 1; i < breaks.size(); ++i) {
    const double start = breaks[i - 1];
    const double end = breaks[i];
    if (series->evaluate((start + end) / 2) < 0) {
      clipped += std::max(-series->integrate(start, end) / a[0], 0.0);
    } else if (start < end) {
      result.pieces.push_back({start, end, row, is_linear, {}});
    }
  }
  if (clipped > max_clipped_probability) {
    throw invalid_argument(fmt::format(
        "the negative part of the Legendre series is {:.2g} of its integral, and at most {} is "
        "clipped; check the coefficients, or give a table",
        clipped, max_clipped_probability));
  }
  for (density_piece& piece : result.pieces) {
    piece.f = [series, scale = 1 / (1 + clipped)](double x) {
      return std::max(series->evaluate(x), 0.0) * scale;
    };
  }
}

void add_table_pieces(const table& points, std::uint32_t first_row, piecewise_density& result) {
  const univariate::table_segments split = univariate::split_table(points);
  result.ends = {points.x.front(), points.x.back()};
  std::uint32_t index = 0;
  for (const univariate::cdf_segment& segment : split.part.segments) {
    while (points.x[index + 1] <= segment.span.lower) ++index;
    result.pieces.push_back({segment.span.lower, segment.span.upper, first_row + index,
                             segment.span.is_linear() && segment.rate == 0,
                             [segment, scale = split.scale](double x) {
                               return segment.pdf(nullptr, x) * segment.mass * scale;
                             }});
  }
}

void add_lines(const lines& source, std::uint32_t first_row, piecewise_density& result) try {
  univariate::check_lines(source);
  for (std::uint32_t i = 0; i < source.x.size(); ++i) {
    const double weight = source.y[i];
    if (weight > 0)
      result.lines.push_back({source.x[i], source.x[i], weight, weight, first_row + i});
  }
  std::ranges::stable_sort(result.lines, {}, &linear_segment::start);
} catch (error& failure) {
  detail::add_context(failure, "its lines");
  throw;
}

}  // namespace

piecewise_density make_piecewise_density(const tabulated_density& source, std::size_t first_row) {
  piecewise_density result;
  const bool has_lines = !source.discrete.x.empty() || !source.discrete.y.empty();
  const bool has_points = !source.x.empty() || !source.y.empty();
  if (has_lines) add_lines(source.discrete, static_cast<std::uint32_t>(first_row), result);
  const auto row = static_cast<std::uint32_t>(first_row + source.discrete.x.size());
  if (!source.legendre.empty()) {
    if (has_points) throw invalid_argument("it has both points and a Legendre series; give one");
    add_legendre_pieces(source.legendre, row, result);
  } else if (has_points || !has_lines) {
    add_table_pieces(source, row, result);
  }
  return result;
}

void append_rows(const tabulated_density& source, std::size_t table_index,
                 std::vector<source_row>& rows) {
  const auto owner = static_cast<std::uint32_t>(table_index);
  const lines& discrete = source.discrete;
  for (std::uint32_t i = 0; i < discrete.x.size(); ++i)
    rows.push_back({discrete.x[i], discrete.x[i], discrete.y[i], owner, i, row_kind::line});
  static const table series_ends({-1, 1}, {1, 1}, interpolation::linear);
  const table& points = source.legendre.empty() ? source : series_ends;
  for (std::uint32_t i = 0; i < points.x.size(); ++i) {
    const bool is_last = i + 1 == points.x.size();
    const bool is_constant = is_last || points.get_law(i) == interpolation::histogram;
    rows.push_back({points.x[i], points.x[is_last ? i : i + 1], points.y[i], owner, i,
                    is_constant ? row_kind::constant : row_kind::sloped});
  }
}

}  // namespace entrodraw::families
