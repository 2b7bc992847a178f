#include "discrete/weight_table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "univariate/encoder/tabulated.hpp"

namespace entrodraw::integers {
namespace {

constexpr std::size_t max_weight_count = std::size_t{1} << 27;
/// So that sums of weights, and differences of points, are finite.
constexpr double max_table_value = 1e290;
/// The margin for a CDF in single precision, and one that makes every draw scan the weights.
constexpr double float_rounding = 1e-6;
constexpr double scan_margin = 2;

bool is_valid_law(interpolation law) {
  return law >= interpolation::histogram && law <= interpolation::log_log;
}
bool is_log_in_x(interpolation law) {
  return law == interpolation::log_x || law == interpolation::log_log;
}
bool is_valid_weight(double weight) { return weight >= 0 && weight <= max_table_value; }

/// The law between weights a and b. One that is logarithmic in the weight becomes linear beside a
/// weight of 0, as at a threshold, or where b / a is out of range.
interpolation resolve_law(interpolation law, double a, double b) {
  const bool is_log_in_weight = law == interpolation::log_y || law == interpolation::log_log;
  const bool has_ratio = std::isnormal(a) && std::isnormal(b) && b / a < 1e300 && a / b < 1e300;
  return is_log_in_weight && !has_ratio ? interpolation::linear : law;
}

/// `locate(i)` describes point i in a message, and `get_law(i)` gives the law after it.
template <class GetLaw, class Locate>
void check_grid(const std::vector<double>& x, const GetLaw& get_law, const Locate& locate) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const interpolation law = get_law(i);
    if (!is_valid_law(law)) {
      throw invalid_argument(
          fmt::format("the interpolation law must be from 1 to 5, got {}", static_cast<int>(law)));
    }
    if (!(std::abs(x[i]) <= max_table_value))
      throw invalid_argument(
          fmt::format("{}: the parameter must be finite, got {}", locate(i), x[i]));
    if (is_log_in_x(law) && !(x[i] >= std::numeric_limits<double>::min())) {
      throw invalid_argument(
          fmt::format("{}: a logarithmic law needs a positive parameter, got {}; use a linear law",
                      locate(i), x[i]));
    }
    if (i > 0 && x[i] < x[i - 1]) {
      throw invalid_argument(fmt::format("{}: the parameter must ascend, got {} after {}; sort it",
                                         locate(i), x[i], x[i - 1]));
    }
  }
  if (x.size() < 2 || x.front() == x.back())
    throw invalid_argument("a table of weights needs at least two different points");
}

[[noreturn]] void throw_invalid_weight(const std::string& location, double weight) {
  throw invalid_argument(fmt::format("{}: a weight must be from 0 to {:g}, got {}", location,
                                     max_table_value, weight));
}

weight_grid allocate_grid(std::vector<double> points, std::size_t choice_count) {
  if (choice_count == 0) throw invalid_argument("there must be at least one alternative");
  const std::size_t count = points.size() * choice_count;
  if (count > max_weight_count) {
    throw limit_exceeded(fmt::format(
        "{} alternatives at {} points exceed {} weights; thin the grid, or choose in two stages",
        choice_count, points.size(), max_weight_count));
  }
  return {choice_count, std::move(points), std::vector<double>(count),
          std::vector(count, interpolation::histogram)};
}

void check_alternative(const table& source, std::size_t index) try {
  if (source.x.size() != source.y.size()) {
    throw invalid_argument(
        fmt::format("there are {} points but {} weights", source.x.size(), source.y.size()));
  }
  std::vector<std::size_t> ends(source.regions.size());
  std::ranges::transform(source.regions, ends.begin(), [](const auto& r) { return r.end; });
  if (!ends.empty()) univariate::check_region_ends(ends, source.x.size(), "points");
  check_grid(
      source.x, [&](std::size_t i) { return source.get_law(i); },
      [&](std::size_t i) { return source.format_location(i); });
  for (std::size_t i = 0; i < source.y.size(); ++i) {
    if (!is_valid_weight(source.y[i])) throw_invalid_weight(source.format_location(i), source.y[i]);
  }
} catch (error& failure) {
  detail::add_context(failure, fmt::format("alternative {}", index));
  throw;
}

/// The union of the grids. A point at which some weight jumps appears twice.
std::vector<double> merge_grids(const std::vector<table>& alternatives) {
  std::vector<double> points;
  std::vector<double> jumps;
  for (const table& source : alternatives)
    points.insert(points.end(), source.x.begin(), source.x.end());
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  for (const table& source : alternatives) {
    if (source.y.front() > 0 && source.x.front() > points.front())
      jumps.push_back(source.x.front());
    if (source.x.back() < points.back()) jumps.push_back(source.x.back());
    for (std::size_t i = 1; i < source.x.size(); ++i) {
      if (source.x[i] == source.x[i - 1]) jumps.push_back(source.x[i]);
    }
  }
  std::ranges::sort(jumps);
  points.insert(points.end(), jumps.begin(), std::unique(jumps.begin(), jumps.end()));
  std::ranges::sort(points);
  return points;
}

void resample_table(const table& source, std::size_t k, weight_grid& grid) {
  const std::vector<double>& x = source.x;
  const std::vector<double>& points = grid.points;
  for (std::size_t i = 0; i < points.size(); ++i) {
    // The first of two equal points takes the limit from the left.
    const bool is_left = i + 1 < points.size() && points[i + 1] == points[i];
    const auto above =
        is_left ? std::ranges::lower_bound(x, points[i]) : std::ranges::upper_bound(x, points[i]);
    const std::size_t j = above - x.begin();
    const std::size_t element = i * grid.choice_count + k;
    if (j == x.size() && points[i] == x.back() && i + 1 == points.size())
      grid.weights[element] = source.y.back();
    if (j == 0 || j == x.size()) continue;
    const interpolation law = resolve_law(source.get_law(j - 1), source.y[j - 1], source.y[j]);
    grid.laws[element] = law;
    grid.weights[element] =
        points[i] == x[j] && law != interpolation::histogram
            ? source.y[j]
            : detail::interpolate_weight(law, source.y[j - 1], source.y[j],
                                         detail::get_fractions(x[j - 1], x[j], points[i]));
  }
}

/// A bound on the distance of the CDF from the one that linear interpolation gives. Each law is
/// convex or concave, so a weight is within d / min(t, 1 - t) of its chord if it is d from it at t.
double bound_cdf_error(const detail::weight_slice& middle, double min_total) {
  const double t = middle.at.linear;
  double distance = 0;
  for (std::uint32_t k = 0; k < middle.count; ++k) {
    if (middle.laws[k] == interpolation::linear) continue;
    const double chord = std::lerp(middle.weights[k], middle.weights[k + middle.count], t);
    distance += std::abs(get_weight(middle, k) - chord) / std::min(t, 1 - t);
  }
  if (distance == 0) return float_rounding;
  return min_total > 2 * distance ? float_rounding + distance / (min_total - distance)
                                  : scan_margin;
}

}  // namespace

weight_grid merge_tables(const std::vector<table>& alternatives) {
  for (std::size_t k = 0; k < alternatives.size(); ++k) check_alternative(alternatives[k], k);
  weight_grid grid = allocate_grid(merge_grids(alternatives), alternatives.size());
  for (std::size_t k = 0; k < alternatives.size(); ++k) resample_table(alternatives[k], k, grid);
  return grid;
}

weight_grid make_weight_grid(const std::vector<double>& points,
                             const std::vector<std::vector<double>>& weights, interpolation law) {
  check_grid(
      points, [law](std::size_t) { return law; },
      [](std::size_t i) { return fmt::format("grid[{}]", i); });
  if (weights.size() != points.size()) {
    throw invalid_argument(fmt::format(
        "weights.size() ({}) must equal grid.size() ({}); weights[i][k] is for point i and "
        "alternative k",
        weights.size(), points.size()));
  }
  weight_grid grid = allocate_grid(points, weights.front().size());
  const std::size_t count = grid.choice_count;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (weights[i].size() != count) {
      throw invalid_argument(
          fmt::format("weights[{}].size() ({}) must equal weights[0].size() ({})", i,
                      weights[i].size(), count));
    }
    for (std::size_t k = 0; k < count; ++k) {
      const double weight = weights[i][k];
      if (!is_valid_weight(weight))
        throw_invalid_weight(fmt::format("weights[{}][{}]", i, k), weight);
      grid.weights[i * count + k] = weight;
      if (i > 0) grid.laws[(i - 1) * count + k] = resolve_law(law, weights[i - 1][k], weight);
    }
  }
  return grid;
}

weight_table::weight_table(weight_grid grid)
    : weights_(std::move(grid.weights)), laws_(std::move(grid.laws)) {
  if (std::ranges::max(weights_) == 0) throw invalid_argument("every weight is 0");
  const std::vector<double>& points = grid.points;
  const std::size_t count = grid.choice_count;
  const parameter range("", points.front(), points.back());
  guide_ = interval_guide(points, std::array{static_cast<std::uint32_t>(points.size())},
                          {range.lower, range.upper}, 4 * points.size() + 256);
  guide_.fill_tables({&range, 1}, tables_);
  tables_.kind = detail::discrete_kind::weights;
  tables_.parameter_count = 1;
  tables_.choice_count = static_cast<std::uint32_t>(count);
  tables_.weights = weights_.data();
  tables_.laws = laws_.data();

  std::vector<double> totals;
  cumulative_.reserve(weights_.size() + count);
  for (std::size_t i = 0; i <= points.size(); ++i) {
    const auto row = std::span(weights_).subspan(std::min(i, points.size() - 1) * count, count);
    const double total = totals.emplace_back(std::accumulate(row.begin(), row.end(), 0.0));
    for (double sum = 0; const double weight : row)
      cumulative_.push_back(total > 0 ? static_cast<float>((sum += weight) / total) : 0);
  }
  for (std::uint32_t i = 0; i < points.size(); ++i) {
    const double larger = std::max(totals[i], totals[i + 1]);
    const double width = i + 1 < points.size() ? points[i + 1] - points[i] : 0;
    const auto laws = std::span(laws_).subspan(i * count, count);
    if (std::ranges::all_of(laws, [](auto law) { return law == interpolation::histogram; })) {
      intervals_.push_back({1, 0, float_rounding});
    } else if (totals[i] > 1e-100 * larger && width > 1e-100) {
      const double margin = bound_cdf_error(get_weight_slice(tables_, i, points[i] + width / 2),
                                            std::min(totals[i], totals[i + 1]));
      intervals_.push_back({totals[i] / larger, totals[i + 1] / larger, margin});
    } else {
      intervals_.push_back({1, 1, scan_margin});  // Other factors could give 0 / 0.
    }
  }
  tables_.intervals = intervals_.data();
  tables_.cumulative = cumulative_.data();
  tables_.sizes.intervals = intervals_.size();
  tables_.sizes.cumulative = cumulative_.size();
  tables_.sizes.weights = weights_.size();
}

detail::weight_slice weight_table::get_slice(double x) const {
  const detail::interval_locator& locator = tables_.locator;
  return get_weight_slice(
      tables_, find_interval(locator.starts, locator.guide[get_guide_index(locator, x)], x), x);
}

double weight_table::get_total(double x) const {
  return sum_slice(get_slice(x), 0, tables_.choice_count);
}

double weight_table::get_probability(std::int64_t after, std::int64_t last, const double* p) const {
  const auto count_through = [this](std::int64_t n) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(n, -1, tables_.choice_count - 1) +
                                      1);
  };
  const detail::weight_slice slice = get_slice(*p);
  const double total = sum_slice(slice, 0, tables_.choice_count);
  if (total == 0) return edraw_nan();
  return sum_slice(slice, count_through(after), count_through(last)) / total;
}

void weight_table::write(io::writer& out) const {
  out.put_vector(guide_.starts());
  out.put_vector(weights_);
  out.put_vector(laws_);
}

std::unique_ptr<weight_table> weight_table::read(io::reader& in,
                                                 std::span<const parameter> parameters) {
  weight_grid grid;
  grid.points = in.get_vector<double>();
  grid.weights = in.get_vector<double>();
  grid.laws = in.get_vector<interpolation>();
  check_grid(
      grid.points, [](std::size_t) { return interpolation::linear; },
      [](std::size_t i) { return fmt::format("point {}", i); });
  const std::size_t count = grid.choice_count = grid.weights.size() / grid.points.size();
  io::reader::require(count > 0 && grid.weights.size() == count * grid.points.size() &&
                          grid.weights.size() <= max_weight_count &&
                          grid.laws.size() == grid.weights.size(),
                      "the arrays of weights differ in size");
  io::reader::require(parameters.size() == 1 && !parameters[0].is_integer &&
                          parameters[0].lower == grid.points.front() &&
                          parameters[0].upper == grid.points.back(),
                      "the parameter does not match the grid");
  io::reader::require(std::ranges::all_of(grid.weights, is_valid_weight) &&
                          std::ranges::all_of(grid.laws, is_valid_law),
                      "a weight or a law is invalid");
  return std::make_unique<weight_table>(std::move(grid));
}

}  // namespace entrodraw::integers
