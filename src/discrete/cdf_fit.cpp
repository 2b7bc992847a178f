#include "discrete/cdf_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "discrete/interpolation.hpp"
#include "family/model/parameter_box.hpp"

namespace entrodraw::integers {
namespace {

constexpr std::size_t row_node_count = std::size(cdf_row{}.c);
/// Each cell has rows until the tails are this small.
constexpr double min_row_tail = detail::min_family_tail / 2;
/// The goal for a tail probability q is an error below max(q * tail_accuracy, tail_floor).
constexpr double tail_accuracy = 0.1;
constexpr double tail_floor = 1e-13;
/// A cell that meets the tolerance is split at most this often for its tails, which may be noisy.
constexpr int max_tail_splits = 2;

/// The distribution at one value of the real parameter.
struct cdf_sample {
  double x;
  domain limits;
  mass_profile profile;
};

struct fitted_cell {
  std::int64_t first = 0;
  std::vector<cdf_row> rows;
  double error = 0;       ///< In probability. It is infinite if no polynomial can fit.
  double tail_ratio = 0;  ///< The error of the tails, divided by its goal.
};

/// Fits the cells of one member, by recursive subdivision of the real parameter.
class member_fit {
 public:
  member_fit(const family_source& source, std::size_t member, std::size_t max_bytes,
             families::training_budget& budget)
      : source_(source),
        budget_(budget),
        axis_(find_real_axis(source.definition.parameters)),
        max_bytes_(max_bytes) {
    for (std::size_t j = 0; const parameter& range : source.definition.parameters) {
      const auto count =
          static_cast<std::size_t>(range.is_integer ? range.upper - range.lower + 1 : 1);
      p_[j++] = range.lower + static_cast<double>(member % count);
      member /= count;
    }
  }

  /// Returns false if the member is too large.
  bool run() {
    std::vector<pending_range> stack{{get_real_range(source_.definition.parameters), 0}};
    while (!stack.empty() && bytes <= max_bytes_) {
      const auto [range, tail_splits] = stack.back();
      stack.pop_back();
      budget_.check();
      const std::vector<cdf_sample> samples = sample_range(range);
      if (bytes > max_bytes_) break;
      fitted_cell cell = fit_cell(range, samples);
      const double ratio = cell.error / (source_.tolerance / 4);
      const bool is_accurate =
          ratio <= 1 && (cell.tail_ratio <= 1 || tail_splits >= max_tail_splits);
      if (is_accurate || range.lower == range.upper) {
        bytes += (cell.rows.size() + cell_overhead_rows) * sizeof(cdf_row);
        cells.emplace_back(range.lower, std::move(cell));
        continue;
      }
      // The error of a tail falls faster with the width.
      const double smooth_ratio = std::max(ratio, std::pow(cell.tail_ratio, 0.75));
      double upper = range.upper;
      for (const double start : choose_splits(range, samples, smooth_ratio)) {
        if (start > upper) continue;
        stack.push_back({{start, upper}, tail_splits + static_cast<int>(ratio <= 1)});
        upper = std::nextafter(start, -inf);
      }
    }
    return bytes <= max_bytes_;
  }

  std::vector<std::pair<double, fitted_cell>> cells;  ///< With the start of each.
  std::size_t bytes = 0;

 private:
  static constexpr std::size_t cell_overhead_rows = 8;

  struct pending_range {
    domain range;
    int tail_splits;
  };

  [[nodiscard]] static domain get_row_range(const mass_profile& profile) {
    return {static_cast<double>(profile.quantile(min_row_tail)),
            static_cast<double>(profile.upper_quantile(min_row_tail))};
  }

  /// The samples at even indices, up to the first eight, are the nodes. The others test the fit.
  std::vector<cdf_sample> sample_range(domain range) {
    // A distribution this wide needs far more than one cell.
    const double max_rows = static_cast<double>(max_bytes_) / sizeof(cdf_row);
    const double max_width = std::max(8 * std::sqrt(max_rows), max_rows / 64);
    const std::size_t count = range.lower < range.upper ? 2 * row_node_count - 1 : 1;
    std::vector<double> points{range.lower};
    for (std::size_t i = 1; i < count; ++i)
      points.push_back(std::lerp(range.lower, range.upper, get_lobatto_fraction(i, count)));
    if (count > 1) {
      for (const double x : source_.find_feature_points(p_, axis_, points)) points.push_back(x);
    }
    std::vector<cdf_sample> samples;
    for (const double x : points) {
      if (axis_ < source_.definition.parameters.size()) p_[axis_] = x;
      samples.push_back(
          {x, source_.get_limits(p_.data()), source_.sum_member(p_.data(), &budget_)});
      if (samples.back().profile.empty()) continue;
      const auto [first, last] = get_row_range(samples.back().profile);
      if (last - first <= max_width) continue;
      bytes = SIZE_MAX;
      break;
    }
    return samples;
  }

  [[nodiscard]] static fitted_cell fit_cell(domain range, const std::vector<cdf_sample>& samples) {
    const auto empty_count =
        std::ranges::count_if(samples, [](auto& s) { return s.profile.empty(); });
    fitted_cell cell;
    if (empty_count == std::ssize(samples)) return cell;
    cell.error = inf;
    if (empty_count > 0) return cell;
    std::int64_t first = max_integer;
    std::int64_t last = -max_integer;
    std::int64_t max_width = 0;
    for (const cdf_sample& sample : samples) {
      const std::int64_t low = sample.profile.quantile(min_row_tail);
      const std::int64_t high = sample.profile.upper_quantile(min_row_tail);
      first = std::min(first, low);
      last = std::max(last, high);
      max_width = std::max(max_width, high - low);
    }
    if (last - first > 4 * (max_width + 1)) return cell;

    const cdf_cell map = make_cell_map(range);
    const auto get_t = [&](const cdf_sample& sample) {
      return (sample.x - map.center) * map.scale;
    };
    std::array<double, row_node_count> nodes{};
    for (std::size_t i = 0; i < row_node_count && samples.size() > 1; ++i)
      nodes[i] = get_t(samples[2 * i]);
    const bool has_distinct_nodes = std::ranges::adjacent_find(nodes) == nodes.end();
    cell = {first - 1, {cdf_row{}}, 0, 0};
    for (std::int64_t n = first; n < last; ++n) {
      std::array<double, row_node_count> values{samples[0].profile.cdf(n)};
      if (has_distinct_nodes) {
        for (std::size_t i = 1; i < row_node_count; ++i) values[i] = samples[2 * i].profile.cdf(n);
        values = interpolate_polynomial(nodes, values);
      }
      cdf_row& row = cell.rows.emplace_back();
      std::ranges::copy(values, row.c);
      for (std::size_t i = 1; i < samples.size(); i += has_distinct_nodes && i < 13 ? 2 : 1)
        measure_error(n, evaluate_row(row, get_t(samples[i])), samples[i], cell);
    }
    cell.rows.push_back({{1}});
    return cell;
  }

  static void measure_error(std::int64_t n, double fitted, const cdf_sample& sample,
                            fitted_cell& cell) {
    const double cdf = sample.profile.cdf(n);
    const double error = std::abs(fitted - cdf);
    const auto x = static_cast<double>(n);
    const bool is_outside = x < sample.limits.lower || x + 1 > sample.limits.upper;
    cell.error =
        is_outside && error > detail::min_family_tail / 2 ? inf : std::max(cell.error, error);
    cell.tail_ratio = std::max(
        cell.tail_ratio, error / std::max(std::min(cdf, 1 - cdf) * tail_accuracy, tail_floor));
  }

  /// The starts of the parts of `range`, in descending order. Round numbers align with the guide.
  [[nodiscard]] static std::vector<double> choose_splits(domain range,
                                                         const std::vector<cdf_sample>& samples,
                                                         double error_ratio) {
    const auto [lower, upper] = range;
    const double second = std::nextafter(lower, inf);
    const auto is_empty = [&](std::size_t i) { return samples[i].profile.empty(); };
    // A threshold at an end is isolated at once.
    if (is_empty(0) && !is_empty(1) && upper - lower > 0x1p-1000) return {second, lower};
    // The error of a smooth CDF falls with the eighth power of the width.
    const double estimate = std::ceil(1.03 * std::pow(error_ratio, 1.0 / row_node_count));
    const bool is_logarithmic = lower > 0 && upper > families::max_linear_ratio * lower;
    std::vector<double> starts;
    if (estimate > 2 && estimate < 8 && !is_logarithmic) {
      for (int part = static_cast<int>(estimate) - 1; part > 0; --part) {
        starts.push_back(
            families::find_round_number(std::lerp(lower, upper, (part - 0.06) / estimate),
                                        std::lerp(lower, upper, (part + 0.06) / estimate)));
      }
    } else {
      starts.push_back(families::find_round_middle(lower, upper));
    }
    for (double& start : starts) start = std::clamp(start, second, upper);
    starts.push_back(lower);
    return starts;
  }

  const family_source& source_;
  families::training_budget& budget_;
  std::size_t axis_;
  std::size_t max_bytes_;
  parameter_values p_{};
};

}  // namespace

std::unique_ptr<cdf_table> fit_cdf_table(const family_source& source, std::size_t max_bytes,
                                         families::training_budget& budget, double& u_error) {
  constexpr double min_member_bytes = 256;
  const std::vector<parameter>& parameters = source.definition.parameters;
  if (count_members(parameters) * min_member_bytes > static_cast<double>(max_bytes)) return nullptr;
  const auto member_count = static_cast<std::size_t>(count_members(parameters));
  if (member_count > 8) {  // Estimates the size from three members.
    std::size_t remaining_bytes = 3 * max_bytes / member_count;
    for (const double fraction : {0.83, 0.51, 0.17}) {
      const auto member = static_cast<std::size_t>(fraction * static_cast<double>(member_count));
      member_fit fit(source, member, remaining_bytes, budget);
      if (!fit.run()) return nullptr;
      remaining_bytes -= fit.bytes;
    }
    max_bytes *= 2;
  }
  cdf_polynomials result;
  u_error = 0;
  for (std::size_t member = 0; member < member_count; ++member) {
    member_fit fit(source, member, max_bytes, budget);
    if (!fit.run()) return nullptr;
    max_bytes -= fit.bytes;
    for (const auto& [start, cell] : fit.cells) {
      result.starts.push_back(start);
      result.firsts.push_back(cell.first);
      result.row_counts.push_back(static_cast<std::uint32_t>(cell.rows.size()));
      result.rows.insert(result.rows.end(), cell.rows.begin(), cell.rows.end());
      u_error = std::max(u_error, cell.error);
    }
    result.member_ends.push_back(static_cast<std::uint32_t>(result.starts.size()));
  }
  result.rows.shrink_to_fit();
  return std::make_unique<cdf_table>(std::move(result), parameters);
}

}  // namespace entrodraw::integers
