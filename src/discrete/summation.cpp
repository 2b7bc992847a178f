#include "discrete/summation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "discrete/interpolation.hpp"

namespace entrodraw::integers {
namespace {

/// Far below the probability of one random word.
constexpr double negligible_mass = 1e-22;
/// A panel of at most this many integers is summed term by term. In a longer one, the rounded
/// Chebyshev points are distinct.
constexpr std::int64_t max_explicit_count = 48;
/// A longer panel is expanded into single integers from its polynomial, without evaluating f.
constexpr std::int64_t max_evaluated_count = 2048;
/// Beyond this many panels, only the tolerance is pursued, and not the accuracy of the tails.
constexpr std::size_t max_tail_panels = 2048;
constexpr std::size_t max_evaluation_count = 20'000'000;

std::int64_t clamp_to_integer(double x) {
  return std::clamp(static_cast<std::int64_t>(std::clamp(x, -0x1p62, 0x1p62)), -max_integer,
                    max_integer);
}

/// A local maximum between `left` and `right`, where the height is at most that at `best`.
template <class GetHeight>
std::int64_t maximize_in_bracket(const GetHeight& get_height, std::int64_t left, std::int64_t best,
                                 std::int64_t right) {
  double height = get_height(best);
  while (best - left > 1 || right - best > 1) {
    const std::int64_t probe = std::midpoint(best, best - left > right - best ? left : right);
    const double probe_height = get_height(probe);
    const bool is_left = probe < best;
    if (probe_height > height) {
      (is_left ? right : left) = std::exchange(best, probe);
      height = probe_height;
    } else {
      (is_left ? left : right) = probe;
    }
  }
  return best;
}

/// Consecutive integers, with f at each or a polynomial for it.
struct mass_panel {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::vector<extended_float> values;  ///< Empty for a polynomial.
  mass_block block{};
  extended_float sum;
  extended_float error;
  extended_float max_value;
  bool is_resolved = true;  ///< Whether the error is small relative to the sum.
};

/// Adaptive summation: panels are bisected until each is a polynomial, explicit or negligible.
class mass_summation {
 public:
  mass_summation(const mass_function& f, const double* p, domain range,
                 const summation_settings& settings)
      : f_(f),
        p_(p),
        evaluator_(f, p),
        range_(range),
        settings_(settings),
        lower_(clamp_to_integer(std::ceil(range.lower))),
        upper_(clamp_to_integer(std::floor(range.upper))) {}

  mass_profile run() {
    if (lower_ > upper_) return {};
    make_initial_panels();
    while (refine_panels()) {
      if (settings_.budget != nullptr) settings_.budget->check();
    }
    mass_profile profile = make_profile();
    check_values(profile);
    if (profile.empty()) return profile;
    if (range_.lower < -0x1p62) profile.error += estimate_remainder(profile, lower_);
    if (range_.upper > 0x1p62) profile.error += estimate_remainder(profile, upper_);
    if (!(profile.error <= settings_.tolerance)) {
      throw error(fmt::format(
          "the sum of f has a relative error of {:.1e}, above the tolerance of {:g}; raise the "
          "tolerance, or rewrite f so that its terms do not cancel",
          profile.error, settings_.tolerance));
    }
    return profile;
  }

 private:
  void count_evaluations(std::size_t count) {
    evaluation_count_ += count;
    if (evaluation_count_ > max_evaluation_count) {
      throw limit_exceeded(fmt::format(
          "summing f takes more than {} evaluations, since it is irregular or noisy on a wide "
          "range of n; raise the tolerance, narrow the range, or draw a smooth index and map it",
          max_evaluation_count));
    }
    if (settings_.budget != nullptr) settings_.budget->add_calls(count);
  }

  mass_value evaluate(std::int64_t n) {
    count_evaluations(1);
    return validate_result(n, evaluator_.evaluate(n));
  }

  std::vector<mass_value> evaluate(std::span<const std::int64_t> n) {
    count_evaluations(n.size());
    std::vector<mass_value> results = evaluator_.evaluate(n);
    for (std::size_t i = 0; i < n.size(); ++i) results[i] = validate_result(n[i], results[i]);
    return results;
  }

  /// Gives 0 for an invalid value, which `check_values` judges when the distribution is known.
  mass_value validate_result(std::int64_t n, mass_value result) {
    if (f_.is_formula() && (result.value.is_negative() || is_noise_significant(result, n)))
      result = {evaluator_.evaluate_precisely(n)};
    if (!result.value.is_finite() || result.value.is_negative()) {
      invalid_values_.emplace_back(n, result.value);
      return {};
    }
    if (result.noise < 1) peak_ = std::max(peak_, result.value);
    return result;
  }

  [[nodiscard]] double get_max_tail_noise() const {
    return std::max(1e-6, settings_.tolerance / 8);
  }

  /// Whether |n| + 1 values with this noise could distort the sum or a tail.
  [[nodiscard]] bool is_noise_significant(const mass_value& f, std::int64_t n) const {
    const double max_noise = settings_.tolerance / 8;
    if (f.noise <= max_noise) return false;
    const extended_float mass = f.value * (std::abs(static_cast<double>(n)) + 1);
    if (f.noise < get_max_tail_noise()) return mass * f.noise > peak_ * max_noise;
    return mass * extended_float::exp(4 * f.noise) > peak_ * negligible_mass;
  }

  /// The anchors, and points whose distances from each grow by `ratio`, in ascending order.
  [[nodiscard]] std::vector<std::int64_t> make_ladder(double first_distance, double ratio) const {
    std::vector<std::int64_t> points = anchors_;
    for (const std::int64_t anchor : anchors_) {
      double distance = first_distance;
      while (distance < 0x1p62) {
        const auto offset = static_cast<std::int64_t>(distance);
        if (anchor + offset < upper_) points.push_back(anchor + offset);
        if (anchor - offset > lower_) points.push_back(anchor - offset);
        distance = std::max(distance + 1, distance * ratio);
      }
    }
    points.insert(points.end(), {lower_, upper_});
    sort_unique(points);
    return points;
  }

  static void sort_unique(std::vector<std::int64_t>& points) {
    std::ranges::sort(points);
    points.erase(std::unique(points.begin(), points.end()), points.end());
  }

  /// Adds the highest local maxima of a guide to `peaks`.
  void find_peaks(std::size_t guide, const std::vector<std::int64_t>& grid,
                  std::vector<std::int64_t>& peaks) {
    constexpr std::size_t max_peaks = 16;
    const auto get_height = [&](std::int64_t n) {
      count_evaluations(1);
      double height = 0;
      f_.evaluate_guide(guide, {&n, 1}, p_, {&height, 1});
      return height;
    };
    count_evaluations(grid.size());
    std::vector<double> heights(grid.size());
    f_.evaluate_guide(guide, grid, p_, heights);
    std::vector<std::size_t> maxima;
    for (std::size_t i = 0; i < grid.size(); ++i) {
      if (heights[i] > (i == 0 ? -inf : heights[i - 1]) &&
          (i + 1 == grid.size() || heights[i] >= heights[i + 1])) {
        maxima.push_back(i);
      }
    }
    std::ranges::stable_sort(maxima, std::greater(), [&](std::size_t i) { return heights[i]; });
    maxima.resize(std::min(maxima.size(), max_peaks));
    for (const std::size_t i : maxima) {
      peaks.push_back(maximize_in_bracket(get_height, grid[i == 0 ? i : i - 1], grid[i],
                                          grid[std::min(i + 1, grid.size() - 1)]));
    }
  }

  void make_initial_panels() {
    constexpr std::int64_t max_unsearched_count = 128;
    if (upper_ - lower_ < max_unsearched_count) {
      panels_.push_back(sum_explicitly(lower_, upper_ - lower_ + 1));
      return;
    }
    for (const double x : {range_.lower, range_.upper, 0.0}) add_anchor(x);
    for (const double x : settings_.points) add_anchor(x);
    const auto grid =
        make_ladder(1, std::exp2(1.0 / (f_.is_formula() ? 1 : settings_.probes_per_octave)));
    std::vector<std::int64_t> peaks;
    for (std::size_t k = 0; k < f_.count_guides(); ++k) find_peaks(k, grid, peaks);
    std::ranges::sort(peaks, {}, [](std::int64_t n) { return std::abs(n); });
    std::vector<std::int64_t> starts = make_ladder(max_explicit_count, 8);
    for (const std::int64_t n : peaks) {
      evaluate(n);  // So that noise is compared with the largest values from the start.
      starts.insert(starts.end(), {n, std::min(n + 1, upper_)});
    }
    sort_unique(starts);
    starts.push_back(upper_ + 1);
    for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
      if (!is_far_tail(starts[i], starts[i + 1] - 1))
        panels_.push_back(sum_panel(starts[i], starts[i + 1] - starts[i]));
    }
  }

  /// Whether the ends of a panel, which has none of a formula's peaks, show that it is negligible.
  bool is_far_tail(std::int64_t first, std::int64_t last) {
    const auto is_negligible = [this](std::int64_t n) {
      const extended_float value = evaluate(n).value;
      return value.is_positive() && value < peak_ * 1e-100;
    };
    return f_.is_formula() && first > settings_.dense_radius && is_negligible(first) &&
           is_negligible(last);
  }

  void add_anchor(double x) {
    if (std::isfinite(x)) anchors_.push_back(std::clamp(clamp_to_integer(x), lower_, upper_));
    sort_unique(anchors_);
  }

  mass_panel sum_explicitly(std::int64_t first, std::int64_t count) {
    mass_panel panel;
    panel.first = first;
    panel.count = count;
    panel.values.reserve(count);
    step_buffer<std::int64_t> integers(count);
    std::iota(integers.begin(), integers.end(), first);
    for (const mass_value& f : evaluate({integers.data(), integers.size()})) {
      panel.values.push_back(f.value);
      panel.sum += f.value;
    }
    return panel;
  }

  /// The offsets at which a polynomial is tested: near an anchor all, and elsewhere adjacent pairs,
  /// which show a dependence on parity.
  [[nodiscard]] std::vector<std::int64_t> list_test_offsets(const mass_panel& panel) const {
    std::vector<std::int64_t> offsets;
    for (const double fraction : {0.0713, 0.3271, 0.8259}) {
      const auto offset = static_cast<std::int64_t>(fraction * static_cast<double>(panel.count));
      offsets.insert(offsets.end(), {offset, offset + 1});
    }
    for (const std::int64_t anchor : anchors_) {
      const std::int64_t last =
          std::min(anchor + settings_.dense_radius, panel.first + panel.count - 1);
      for (std::int64_t n = std::max(anchor - settings_.dense_radius, panel.first); n <= last; ++n)
        offsets.push_back(n - panel.first);
    }
    return offsets;
  }

  mass_panel sum_panel(std::int64_t first, std::int64_t count) {
    constexpr std::size_t node_count = mass_block::term_count;
    constexpr double max_polynomial_residual = 1e-3;
    if (count <= max_explicit_count) return sum_explicitly(first, count);
    mass_panel panel;
    panel.first = first;
    panel.count = count;
    std::vector<std::pair<double, extended_float>> samples;
    double noise = 0;
    std::vector<std::int64_t> integers;
    for (std::size_t i = 0; i + 1 < node_count; ++i) {
      integers.push_back(first + std::llround(get_lobatto_fraction(i, node_count) *
                                              static_cast<double>(count - 1)));
    }
    integers.push_back(first + count - 1);
    for (const std::int64_t offset : list_test_offsets(panel)) integers.push_back(first + offset);
    for (auto n = integers.begin(); const mass_value& f : evaluate(integers)) {
      samples.emplace_back(to_block_coordinate(*n++ - first, count), f.value);
      panel.max_value = std::max(panel.max_value, f.value);
      noise = std::max(noise, f.noise);
    }
    if (panel.max_value.is_zero()) return panel;

    block_polynomial nodes{};
    block_polynomial values{};
    for (std::size_t i = 0; i < node_count; ++i) {
      nodes[i] = samples[i].first;
      values[i] = ratio(samples[i].second, panel.max_value);
    }
    block_polynomial weights = interpolate_polynomial(nodes, values);
    double residual = 0;
    for (const auto& [t, value] : std::span(samples).subspan(node_count)) {
      const double fitted = detail::evaluate_polynomial(weights.data(), node_count, t);
      residual = std::max(residual, std::abs(fitted - ratio(value, panel.max_value)));
    }
    // A constant, unlike a poor polynomial, is positive. Zeros are isolated, so that none is drawn.
    if (residual > max_polynomial_residual ||
        std::ranges::any_of(samples, [](const auto& sample) { return sample.second.is_zero(); })) {
      weights = {std::reduce(values.begin(), values.end()) / node_count + 0x1p-20};
      residual = 1;
    }
    panel.sum = panel.max_value * make_block(weights, count, panel.block);
    panel.error = panel.max_value * (residual * static_cast<double>(count));
    const double goal =
        std::max(settings_.tail_tolerance, 8 * std::min(noise, get_max_tail_noise()));
    panel.is_resolved = !(panel.error > panel.sum * goal);
    return panel;
  }

  mass_panel expand_panel(mass_panel panel) {
    if (panel.count < max_evaluated_count) return sum_explicitly(panel.first, panel.count);
    for (std::int64_t j = 0; j < panel.count; ++j) {
      const double fraction = detail::evaluate_polynomial(panel.block.mass, mass_block::term_count,
                                                          to_block_coordinate(j, panel.count));
      panel.values.push_back(panel.sum * std::max(fraction, 0.0));
    }
    return panel;
  }

  void split_panel(const mass_panel& panel, std::vector<mass_panel>& parts) {
    if (panel.count <= 4 * max_explicit_count) {
      parts.push_back(sum_explicitly(panel.first, panel.count));
      return;
    }
    const std::int64_t half = panel.count / 2;
    parts.push_back(sum_panel(panel.first, half));
    parts.push_back(sum_panel(panel.first + half, panel.count - half));
  }

  [[nodiscard]] extended_float get_total() const {
    extended_float total;
    for (const mass_panel& panel : panels_) total += panel.sum;
    return total;
  }

  /// Returns whether any panel changed.
  bool refine_panels() {
    const extended_float total = get_total();
    extended_float error;
    for (const mass_panel& panel : panels_) error += panel.error;
    const extended_float goal = total * (settings_.tolerance / 2);
    const extended_float max_error =
        error > goal ? goal / static_cast<double>(panels_.size()) : extended_float(inf);
    const bool refines_tails = panels_.size() < max_tail_panels;
    const bool is_coarse = error > total * 0.01;
    bool has_changed = false;
    std::vector<mass_panel> refined;
    for (mass_panel& panel : panels_) {
      if (panel.values.empty() && !is_coarse &&
          panel.max_value > total * settings_.max_block_probability &&
          (panel.is_resolved || panel.count < max_evaluated_count)) {
        refined.push_back(expand_panel(panel));
      } else if (panel.error > max_error ||
                 (refines_tails && !panel.is_resolved && panel.error > total * negligible_mass)) {
        split_panel(panel, refined);
      } else {
        refined.push_back(std::move(panel));
        continue;
      }
      has_changed = true;
    }
    panels_ = std::move(refined);
    return has_changed;
  }

  [[nodiscard]] mass_profile make_profile() const {
    const extended_float total = get_total();
    mass_profile profile;
    if (total.is_zero()) return profile;
    profile.log_total = log(total);
    const auto add_segment = [&](std::int64_t first, extended_float mass, std::size_t block) {
      const double probability = ratio(mass, total);
      if (!(probability > negligible_mass)) return false;
      profile.firsts.push_back(first);
      profile.probabilities.push_back(probability);
      profile.block_indices.push_back(static_cast<std::uint32_t>(block));
      return true;
    };
    for (const mass_panel& panel : panels_) {
      profile.error += ratio(panel.error, total);
      for (std::int64_t n = panel.first; const extended_float value : panel.values)
        add_segment(n++, value, 0);
      if (panel.values.empty() && add_segment(panel.first, panel.sum, profile.blocks.size() + 1))
        profile.blocks.push_back(panel.block);
    }
    profile.accumulate();
    return profile;
  }

  /// Far in a tail, f may overflow to NaN or infinity, or be negative within rounding.
  void check_values(const mass_profile& profile) const {
    constexpr std::int64_t min_overflow_integer = 16;
    constexpr double max_rounding = 1e-13;
    const double tail = settings_.tolerance / 16;
    const std::int64_t first = profile.empty() ? lower_ : profile.quantile(tail);
    const std::int64_t last = profile.empty() ? upper_ : profile.upper_quantile(tail);
    const std::pair<std::int64_t, extended_float>* nearest = nullptr;
    for (const auto& entry : invalid_values_) {
      const auto& [n, value] = entry;
      const bool is_in_tail =
          profile.empty() ? std::abs(n) > settings_.dense_radius : n < first - 1 || n > last + 1;
      const bool is_harmless = value.is_finite()
                                   ? -value < peak_ * max_rounding
                                   : is_in_tail && std::abs(n) >= min_overflow_integer;
      if (!is_harmless && (nearest == nullptr || std::abs(n) < std::abs(nearest->first)))
        nearest = &entry;
    }
    if (nearest == nullptr) return;
    const bool may_overflow = !f_.is_formula() && !nearest->second.is_finite();
    throw invalid_argument(
        fmt::format("f({}) is {}, but must be finite and non-negative; correct f or its range{}",
                    nearest->first, static_cast<double>(nearest->second),
                    may_overflow ? ", or return ln f through log_density if f overflows" : ""));
  }

  /// The probability beyond an end of the representable integers, for a tail that is a power law.
  [[nodiscard]] double estimate_remainder(const mass_profile& profile, std::int64_t end) const {
    const double mass = profile.pmf(end - end / 1024);
    if (mass == 0) return 0;
    const double exponent = std::log2(profile.pmf(end / 2 - end / 2048) / mass) - 1;
    const double remainder = exponent > 1e-3 ? mass * 0x1p62 / exponent : inf;
    if (remainder <= settings_.tolerance / 2) return remainder;
    if (remainder > 0.01) {
      throw invalid_argument(
          "the sum of f diverges, or much of it lies beyond |n| = 2^62; give a finite range");
    }
    throw limit_exceeded(fmt::format(
        "a probability of {:.1e} lies beyond |n| = 2^62, the largest integer that is drawn; give "
        "a finite range, or a tolerance of at least {:.0e}",
        remainder, 4 * remainder));
  }

  const mass_function& f_;
  const double* p_;
  mass_evaluator evaluator_;
  domain range_;
  const summation_settings& settings_;
  std::int64_t lower_;
  std::int64_t upper_;
  std::vector<std::int64_t> anchors_;
  std::vector<mass_panel> panels_;
  std::vector<std::pair<std::int64_t, extended_float>> invalid_values_;
  extended_float peak_;  ///< The largest value so far.
  std::size_t evaluation_count_ = 0;
};

}  // namespace

mass_profile sum_masses(const mass_function& f, const double* p, domain range,
                        const summation_settings& settings) {
  if (!(range.lower <= range.upper)) return {};
  if (range.lower >= 0x1p62 || range.upper <= -0x1p62) {
    throw limit_exceeded(fmt::format(
        "the range [{}, {}] must have integers below 2^62 in magnitude", range.lower, range.upper));
  }
  return mass_summation(f, p, range, settings).run();
}

}  // namespace entrodraw::integers
