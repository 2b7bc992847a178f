#include "univariate/encoder/dense_search.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "support/progress.hpp"
#include "univariate/encoder/probe_grid.hpp"
#include "univariate/encoder/region.hpp"

namespace entrodraw::univariate {
namespace {

constexpr std::size_t batch_size = 4096;

// The part of `range` that training covers, within `distance` of `core`.
domain widen_range(domain core, double distance, domain range) {
  return {std::max({core.lower - distance, range.lower, -max_magnitude}),
          std::min({core.upper + distance, range.upper, max_magnitude})};
}

bool contains_range(domain outer, domain inner) {
  return outer.lower <= inner.lower && outer.upper >= inner.upper;
}

// The range of sign * x, where that is positive. It is empty if lower >= upper.
domain get_magnitudes(domain range, double sign) {
  const auto [lower, upper] = std::minmax({sign * range.lower, sign * range.upper});
  return {std::max(lower, min_magnitude), std::min(upper, max_magnitude)};
}

probe_sequence make_log_sequence(double sign, domain magnitudes, double count) {
  const auto [lower, upper] = std::minmax({sign * magnitudes.lower, sign * magnitudes.upper});
  return {{lower, upper}, count, true};
}

double get_log_width(domain range) {
  return std::log(std::abs(range.upper)) - std::log(std::abs(range.lower));
}

// Sets the x of consecutive probes of `sequence`, from index `first`.
void set_positions(const probe_sequence& sequence, std::size_t first, std::span<sample> batch) {
  const auto [lower, upper] = sequence.range;
  double index = static_cast<double>(first) + probe_offset;
  if (!sequence.is_logarithmic) {
    const double step = (upper - lower) / sequence.count;
    for (sample& point : batch) point.x = std::min(lower + step * index++, upper);
    return;
  }
  const double step = get_log_width(sequence.range) / sequence.count;
  const double factor = std::exp(step);
  double x = std::copysign(std::exp(std::log(std::abs(lower)) + step * index), lower);
  for (sample& point : batch) {
    point.x = std::clamp(x, lower, upper);
    x *= factor;
  }
}

// Selects the probes at which the sixth difference of f exceeds its rounding error.
class difference_filter {
 public:
  void add_batch(std::span<const sample> batch) {
    constexpr double rounding = 2e-12;  // Detects a deviation of 1e-13 in one probe.
    set_values(batch);
    compute_differences();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (differences_[i] <= rounding * std::abs(values_[i]) && has_difference(i)) continue;
      rough_probes.push_back(batch[i]);
      if (has_difference(i) && !is_isolated(i)) continue;
      if (i > 0) add_gap(batch[i - 1].x, batch[i].x);
      if (i + 1 < batch.size()) add_gap(batch[i].x, batch[i + 1].x);
    }
  }

  std::vector<sample> rough_probes;
  /// Points, not yet evaluated, around each isolated deviation and each probe with no difference.
  /// The far wing of a line may be far below the error of the fit, but these come near its centre.
  std::vector<sample> gap_probes;

 private:
  static constexpr std::size_t radius = 3;

  [[nodiscard]] bool has_difference(std::size_t i) const {
    return i >= radius && i + radius < values_.size();
  }

  // Sets `values_` to f divided by a common scale, or to 0 where f is out of range.
  void set_values(std::span<const sample> batch) {
    values_.resize(batch.size());
    bool is_in_range = true;
    for (std::size_t i = 0; i < batch.size() && is_in_range; ++i) {
      is_in_range = batch[i].f.is_unscaled();
      const auto value = static_cast<double>(batch[i].f);
      values_[i] = value == inf ? 0 : value;
    }
    if (is_in_range) return;
    extended_float scale;
    for (const sample& point : batch) {
      if (point.f.is_finite() && point.f.is_positive() && point.f > scale) scale = point.f;
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const double value = batch[i].f.is_zero() || scale.is_zero() ? static_cast<double>(batch[i].f)
                                                                   : ratio(batch[i].f, scale);
      values_[i] = value == inf ? 0 : value;
    }
  }

  void compute_differences() {
    differences_.resize(values_.size());
    std::fill_n(differences_.begin(), std::min(radius, values_.size()), 0);
    std::fill_n(differences_.rbegin(), std::min(radius, values_.size()), 0);
    const std::vector<double>& v = values_;
    for (std::size_t i = radius; i + radius < v.size(); ++i) {
      differences_[i] = std::abs((v[i - 3] + v[i + 3]) - 6 * (v[i - 2] + v[i + 2]) +
                                 15 * (v[i - 1] + v[i + 1]) - 20 * v[i]);
    }
  }

  // Whether difference i is a local maximum, and far above those that a line near it cannot affect.
  [[nodiscard]] bool is_isolated(std::size_t i) const {
    constexpr double min_contrast = 8;
    const auto exceeds = [&](std::size_t distance, double factor) {
      return differences_[i] >= factor * differences_[i - std::min(i, distance)] &&
             differences_[i] >= factor * differences_[std::min(i + distance, values_.size() - 1)];
    };
    const bool is_local_maximum = exceeds(/*distance=*/1, /*factor=*/1);
    return is_local_maximum && exceeds(radius + 2, min_contrast) &&
           exceeds(radius + 3, min_contrast);
  }

  void add_gap(double lower, double upper) {
    constexpr int part_count = 8;
    if (!gap_probes.empty() && gap_probes.back().x > lower && gap_probes.back().x < upper) return;
    for (int k = 1; k < part_count; ++k)
      gap_probes.push_back({lower + (upper - lower) * k / part_count});
  }

  std::vector<double> values_;
  std::vector<double> differences_;
};

}  // namespace

std::vector<sample> dense_search::search_around(const encoder& fit) {
  constexpr double tail_probability = 0.005;
  constexpr double line_margin = 3;  // The factor in |x| by which the line search exceeds the bulk.
  constexpr double far_widths = 1e4;
  constexpr double far_margin = 1.1;  // Avoids a new search when the bulk changes slightly.
  constexpr double min_far_count = 8192;
  constexpr double near_widths = 100;
  constexpr double near_count = 4096;
  const auto get_quantile = [&](double u) {
    constexpr double tolerance = 1e-9;
    return fit.invert(tail::lower, u, tolerance, fit.min_x(), fit.max_x(), fit.min_x());
  };
  const domain bulk{get_quantile(tail_probability), get_quantile(1 - tail_probability)};
  std::vector<probe_sequence> sequences;
  for (const double sign : {-1.0, 1.0}) {
    domain magnitudes = get_magnitudes(bulk, sign);
    if (magnitudes.lower > magnitudes.upper) continue;
    // Infinitely many decades lie next to x = 0, so the mass nearest to it counts as a tail.
    magnitudes.lower =
        bulk.lower < 0 && bulk.upper > 0
            ? sign * get_quantile(fit.signed_probability(tail::lower, 0) + sign * tail_probability)
            : magnitudes.lower / line_margin;
    magnitudes.upper *= line_margin;
    add_line_sequences(sign, magnitudes, sequences);
  }

  const double width = std::max(bulk.upper - bulk.lower, get_double_spacing(bulk.upper));
  if (far_sequence_ &&
      contains_range(far_sequence_->range, widen_range(bulk, far_widths * width, range_)))
    return evaluate_sequences(sequences);
  const domain near = widen_range(bulk, near_widths * width, range_);
  const domain far = widen_range(bulk, far_margin * far_widths * width, range_);
  if (!contains_range(near, far)) sequences.push_back({near, near_count});
  sequences.push_back({far, std::max((far.upper - far.lower) / width, min_far_count)});
  std::vector<sample> result = evaluate_sequences(sequences);
  far_sequence_ = sequences.back();
  return result;
}

void dense_search::add_line_sequences(double sign, domain magnitudes,
                                      std::vector<probe_sequence>& sequences) {
  // A normal line with sigma = 1e-5 |x| is at least 6e-13 of its height at the nearest probe.
  constexpr double log_spacing = 1.5e-4;
  constexpr double max_count = 150'000;  // About ten decades.
  const domain limits = get_magnitudes(range_, sign);
  magnitudes = {std::max(magnitudes.lower, limits.lower), std::min(magnitudes.upper, limits.upper)};
  if (!(magnitudes.lower < magnitudes.upper)) return;
  std::optional<domain>& searched = line_magnitudes_[sign < 0 ? 0 : 1];
  const domain old = searched.value_or(domain{magnitudes.lower, magnitudes.lower});
  for (const domain part : {domain{magnitudes.lower, old.lower}, {old.upper, magnitudes.upper}}) {
    const double count = std::min(get_log_width(part) / log_spacing, max_count);
    if (count > 0) sequences.push_back(make_log_sequence(sign, part, count));
  }
  searched = {std::min(magnitudes.lower, old.lower), std::max(magnitudes.upper, old.upper)};
}

std::vector<sample> dense_search::search_domain() {
  constexpr double count = 40'000;  // A normal with sigma = 1e-5 |x| is nonzero at a probe.
  constexpr double magnitude_ratio = 1e12;
  constexpr double max_relative_x = 1e9;  // On an infinite side.
  std::vector<probe_sequence> sequences;
  for (const double sign : {-1.0, 1.0}) {
    auto [lower, upper] = get_magnitudes(range_, sign);
    if (upper == max_magnitude) upper = std::min(upper, std::max(lower, 1.0) * max_relative_x);
    lower = std::max(lower, upper / magnitude_ratio);
    if (lower < upper) sequences.push_back(make_log_sequence(sign, {lower, upper}, count));
  }
  if (std::isfinite(range_.upper - range_.lower))
    sequences.push_back({widen_range(range_, 0, range_), count});
  return evaluate_sequences(sequences);
}

// Reduces the counts of `sequences` to the budget, and rounds them.
std::vector<sample> dense_search::evaluate_sequences(std::vector<probe_sequence>& sequences) {
  double total_count = 0;
  for (const probe_sequence& sequence : sequences) total_count += std::ceil(sequence.count);
  const double budget = static_cast<double>(f_.get_remaining_evaluations()) / 2;
  difference_filter filter;
  std::vector<sample> batch;
  for (probe_sequence& sequence : sequences) {
    sequence.count = std::floor(std::ceil(sequence.count) * std::min(budget / total_count, 1.0));
    const auto count = static_cast<std::size_t>(sequence.count);
    // Batches overlap by one probe, so that every gap lies within a batch.
    for (std::size_t end = 0; end < count;) {
      support::report_progress(settings_.on_progress, {"searching", f_.evaluation_count()});
      const std::size_t first = end == 0 ? 0 : end - 1;
      end = std::min(first + batch_size, count);
      batch.resize(end - first);
      set_positions(sequence, first, batch);
      f_.evaluate(batch, false);
      filter.add_batch(batch);
    }
  }
  std::vector<sample>& result = filter.gap_probes;
  result.resize(std::min(result.size(), f_.get_remaining_evaluations() / 4));
  f_.evaluate(result, false);
  result.insert(result.end(), filter.rough_probes.begin(), filter.rough_probes.end());
  return std::move(result);
}

double dense_search::get_spacing() const {
  if (!far_sequence_) return inf;
  const domain far = far_sequence_->range;
  if (std::isfinite(range_.upper - range_.lower) && !contains_range(far, range_)) return inf;
  return (far.upper - far.lower) / std::max(far_sequence_->count, 1.0);
}

}  // namespace entrodraw::univariate
