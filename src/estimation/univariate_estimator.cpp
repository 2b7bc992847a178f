#include "estimation/univariate_estimator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "estimation/tabulation.hpp"
#include "estimation/univariate_misfit.hpp"
#include "observations/point_masses.hpp"

namespace entrodraw::estimation {
namespace {

using observations::compressed_sample;
using observations::sorted_sample;
using observations::sum_weights;
using observations::weighted_value;

/// Rescales a subset of the rows so that its weights sum to its own effective number of rows.
void normalize_weights(std::span<weighted_value> values) {
  double variance = 0;
  for (const weighted_value& value : values) variance += value.variance();
  const double scale = sum_weights(values) / variance;
  for (weighted_value& value : values) value.weight *= scale;
}

/// The index after a gap that is far wider than the majority of the values on one side of it.
std::optional<std::size_t> find_isolating_gap(sorted_sample values) {
  constexpr double min_width_ratio = 1e4;
  constexpr std::size_t min_size = 8;
  if (values.size() < min_size) return std::nullopt;
  for (std::size_t i = 1; i < values.size(); ++i) {
    const double width =
        2 * i > values.size() ? values[i - 1].x - values.front().x : values.back().x - values[i].x;
    if (values[i].x - values[i - 1].x > min_width_ratio * width) return i;
  }
  return std::nullopt;
}

/// The indices in `values` that end each interval. Intervals have similar numbers of compressed
/// points, and so of features, and they end where the density is low.
std::vector<std::size_t> choose_interval_ends(sorted_sample values,
                                              const compressed_sample& sample) {
  constexpr std::size_t points_per_interval = 80;
  const std::size_t count = std::max<std::size_t>(2, sample.x.size() / points_per_interval);
  const std::size_t radius = sample.x.size() / count / 4;
  const auto get_sparsity = [&](std::size_t i) {
    return (sample.x[i] - sample.x[i - 1]) / (sample.weight[i] + sample.weight[i - 1]);
  };
  std::vector<std::size_t> ends;
  for (std::size_t k = 1; k < count; ++k) {
    const std::size_t centre = k * sample.x.size() / count;
    std::size_t best = centre;
    for (std::size_t i = centre - radius; i <= centre + radius; ++i) {
      if (get_sparsity(i) > get_sparsity(best)) best = i;
    }
    const double x = std::midpoint(sample.x[best - 1], sample.x[best]);
    const auto end = std::ranges::lower_bound(values, x, {}, &weighted_value::x) - values.begin();
    ends.push_back(std::clamp<std::size_t>(end, 1, values.size() - 1));
  }
  ends.push_back(values.size());
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

/// Collects point masses and densities on disjoint intervals, each with its probability.
class mixture_builder {
 public:
  mixture_builder(domain support, const options& settings, estimate_report& report)
      : support_(support), settings_(settings), report_(report) {}

  void add_point_masses(sorted_sample values, double probability) {
    const double scale = probability / sum_weights(values);
    for (const weighted_value& value : values) {
      point_masses_.x.push_back(value.x);
      point_masses_.y.push_back(scale * value.weight);
    }
  }

  /// `values` must not be empty.
  void add_interval(std::span<weighted_value> values, domain bounds, double probability) {
    normalize_weights(values);
    if (values.size() == 1 || sum_weights(values) < 1) {
      add_isolated(values, bounds, probability);
      return;
    }
    if (const std::optional<std::size_t> end = find_isolating_gap(values)) {
      divide_interval(values, bounds, probability, {*end, values.size()});
      return;
    }
    compressed_sample sample(values, bounds);
    sample.support = support_;
    const estimated_density fitted(sample);
    estimate_report attempt = report_;
    attempt.model = fitted.describe();
    distribution<> density = tabulate_density(fitted, sample, settings_, attempt);
    if (has_misfit(density, values)) {
      divide_interval(values, bounds, probability, choose_interval_ends(values, sample));
      return;
    }
    report_ = std::move(attempt);
    densities_.emplace_back(probability, std::move(density));
  }

  distribution<> build() {
    if (densities_.size() > 1) report_.model = fmt::format("{} intervals", densities_.size());
    const std::size_t count = point_masses_.x.size();
    if (count == 0 && densities_.size() == 1) return densities_.front().second;
    mixture sum;
    for (const auto& [probability, density] : densities_) sum.add(probability, density);
    if (count == 0) return distribution<>(sum);
    report_.model = fmt::format("{} point mass{}{}{}", count, count == 1 ? "" : "es",
                                densities_.empty() ? "" : ", and ", report_.model);
    sum.add(std::reduce(point_masses_.y.begin(), point_masses_.y.end()),
            distribution<>(point_masses_));
    return distribution<>(sum);
  }

 private:
  /// Spreads a single observation evenly over the widest interval around it within `bounds`.
  void add_isolated(sorted_sample values, domain bounds, double probability) {
    const double x = values.front().x;
    const double radius = std::min(x - bounds.lower, bounds.upper - x);
    if (values.size() > 1 || values.front().is_tied() || !(x - radius < x + radius)) {
      add_point_masses(values, probability);
      return;
    }
    const bins uniform({std::max(x - radius, bounds.lower), std::min(x + radius, bounds.upper)},
                       {1}, bin_values::counts);
    densities_.emplace_back(probability, distribution<>(uniform, settings_));
  }

  void divide_interval(std::span<weighted_value> values, domain bounds, double probability,
                       const std::vector<std::size_t>& ends) {
    constexpr std::size_t max_intervals = 990;  // A mixture has at most 1000 components.
    interval_count_ += ends.size() - 1;
    if (interval_count_ > max_intervals) {
      throw limit_exceeded(fmt::format(
          "estimate: a fit on {} intervals still disagrees with the data in [{:.6g}, {:.6g}]; use "
          "a histogram (`bins`), or `lines` for discrete values",
          max_intervals, values.front().x, values.back().x));
    }
    const auto get_edge = [&](std::size_t i) {
      if (i == 0) return bounds.lower;
      return i < values.size() ? std::midpoint(values[i - 1].x, values[i].x) : bounds.upper;
    };
    const double scale = probability / sum_weights(values);
    std::size_t first = 0;
    for (const std::size_t end : ends) {
      const std::span part = values.subspan(first, end - first);
      add_interval(part, {get_edge(first), get_edge(end)}, scale * sum_weights(part));
      first = end;
    }
  }

  domain support_;
  const options& settings_;
  estimate_report& report_;
  lines point_masses_{{}, {}};
  std::vector<std::pair<double, distribution<>>> densities_;
  std::size_t interval_count_ = 1;
};

}  // namespace

distribution<> estimate_distribution(std::vector<weighted_value> values, domain bounds,
                                     const options& settings, estimate_report& report) {
  constexpr double max_duplication = 1.5;  // Fine rounding causes this much by chance.
  const double total = sum_weights(values);
  report = {"", total};
  auto [point_masses, continuous, support] =
      observations::separate_point_masses(std::move(values), bounds);
  const double duplication = observations::estimate_duplication(continuous);
  if (duplication > max_duplication) {
    for (weighted_value& value : continuous) value.count /= duplication;
  }
  mixture_builder builder(support, settings, report);
  builder.add_point_masses(point_masses, sum_weights(point_masses) / total);
  if (!continuous.empty())
    builder.add_interval(continuous, support, sum_weights(continuous) / total);
  return builder.build();
}

}  // namespace entrodraw::estimation
