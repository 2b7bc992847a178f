#include "family/fit/box_fit.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "family/fit/curve_fit.hpp"
#include "family/fit/density_fit.hpp"
#include "univariate/encoder/region.hpp"

namespace entrodraw::families {
namespace {

using univariate::get_double_spacing;

constexpr std::size_t max_patch_count = 3000;
constexpr int max_band_depth = 90;
/// A curve within this error ratio leaves enough of the budget for others next to it.
constexpr double good_error_ratio = 0.1;
/// Halving a box divides the error of a smooth fit by more than this.
constexpr double split_gain = 40;
/// A box is split if that would move more of the probability than this onto the fast path.
constexpr double max_slow_probability = 0.003;
/// A flat band that is wider than this is not yet split along a curve.
constexpr double wide_band = 0.1;
/// A narrower box is not split for speed alone.
constexpr size_limit min_size_for_speed{.depth = 16, .relative_width = 0.02};

// Whether a domain has so few doubles that x must be computed as a distance from a limit.
bool has_coarse_domain(const box_samples& samples) {
  return std::ranges::any_of(samples.slices, [&](const slice& s) {
    const double width = s.limits.upper - s.limits.lower;
    return width < inf && get_double_spacing(s.limits.upper) > width * samples.goal.tolerance / 8;
  });
}

class box_fitter {
 public:
  explicit box_fitter(const box_samples& samples)
      : samples_(samples),
        box_(samples.basis.box()),
        has_fast_path_(!box_.is_logarithmic() && !has_coarse_domain(samples)) {
    result_.axis = box_.find_shallowest_axis();
  }

  fitted_box fit() && {
    if (fit_integral()) {
      const curve first = make_outer_curve(samples_, false);
      const curve last = make_outer_curve(samples_, true);
      const optional_link root = fit_band({first, last}, 0);
      result_.is_fitted = root.has_value();
      result_.root = root.value_or(0);
    }
    if (!result_.is_fitted) result_.warp = choose_warp(samples_);
    return std::move(result_);
  }

 private:
  using optional_link = std::optional<std::uint32_t>;  // Empty if the fit failed.

  // A bound on the noise in ln integral on slice i, from the encoder and from rounding.
  [[nodiscard]] double get_integral_noise(std::size_t i) const {
    constexpr double log_rounding = 2e-15;
    constexpr double max_exponent = 8;  // Of the integral as a power of a width or a distance.
    const slice& s = samples_.slices[i];
    double noise = log_rounding * std::abs(s.summary.log_integral) + 4 * s.summary.encoder_error;
    if (const double width = s.limits.upper - s.limits.lower; std::isfinite(width)) {
      const auto& [lower, upper] = s.fitted_limits;
      noise +=
          max_exponent * (get_double_spacing(s.limits.upper) + lower.v[1] + upper.v[1]) / width;
    }
    for (std::size_t j = 0; j < box_.dimension; ++j) {
      const double p = samples_.basis.position(i)[j];
      if (box_.origin[j])
        noise += max_exponent * get_double_spacing(p) / std::abs(p - *box_.origin[j]);
    }
    return noise;
  }

  bool fit_integral() {
    box_basis& basis = samples_.basis;
    std::vector<double> values;
    for (const slice& s : samples_.slices) values.push_back(s.summary.log_integral);
    const int degree = static_cast<int>(basis.nodes_per_axis()) - 1;
    const polynomial c = basis.fit(degree, values);
    const std::vector<double> fitted = basis.evaluate(degree, c);
    double max_error = samples_.goal.tolerance;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double residual = std::abs(fitted[i] - values[i]);
      if (!(residual <= samples_.goal.tolerance / 2 + get_integral_noise(i))) {
        result_.axis = basis.find_roughest_axis(values, residual);
        return false;
      }
      max_error = std::max(max_error, 2 * residual + samples_.slices[i].summary.encoder_error);
    }
    result_.log_integral = interleave(c, {max_error});
    result_.integral_degree = degree;
    return true;
  }

  std::uint32_t add_patch(const patch& fitted) {
    ++result_.patch_count;
    result_.error.add(fitted.error);
    std::vector<double> data = fitted.data;
    std::ranges::copy(
        samples_.stores_density ? fit_log_density(samples_, fitted) : std::vector{0.0},
        std::back_inserter(data));
    return result_.patches.add_data(data) | fitted.flags;
  }

  // Reuses the quantiles in `fitter`, unless the band needs a logarithmic grid.
  optional_link fit_slow_patch(const probability_band& band, std::optional<band_fitter>& fitter) {
    if (!band.is_flat()) {
      if (const auto fitted = fit_implicit(samples_, band)) return add_patch(*fitted);
    }
    if (!fitter || band.is_in_tail()) fitter.emplace(samples_, band, band.is_in_tail());
    for (const std::uint32_t form : list_slow_forms(band.is_upper)) {
      if (const auto fitted = fitter->fit(form)) return add_patch(*fitted);
    }
    return {};
  }

  // Counts a slow patch if splitting the box would make it fast. False once there are too many.
  bool count_slow_patch(const probability_band& band, const candidate_curve& middle) {
    const bool is_improvable = middle.fast_error_ratio > 1 && middle.fast_error_ratio < split_gain;
    if (is_improvable && !box_.is_narrow(middle.axis, min_size_for_speed)) {
      slow_probability_ += band.width(0);
    }
    if (slow_probability_ <= max_slow_probability) return true;
    result_.axis = middle.axis;
    return false;
  }

  optional_link fit_band(const probability_band& band, int depth) {
    if (result_.patch_count >= max_patch_count || depth++ >= max_band_depth) return {};
    const bool is_feasible = band_fitter::is_feasible(samples_, band);
    const bool could_be_fast = is_feasible && has_fast_path_ && band.is_in_body();
    const bool should_be_fast = could_be_fast && box_.dimension < 3;
    std::optional<band_fitter> fitter;
    if (could_be_fast) fitter.emplace(samples_, band, false);
    if (const auto fitted = fitter ? fitter->fit(0) : std::nullopt) return add_patch(*fitted);
    if (is_feasible && !should_be_fast) {
      if (const auto link = fit_slow_patch(band, fitter)) return link;
    }

    const candidate_curve middle = split_in_u(samples_, band, 0.5);
    const double cell_width = get_guide_cell_width(get_tail(band.middle()));
    if (should_be_fast && (middle.fast_error_ratio > 1 || band.width(0) < cell_width / 2)) {
      if (const auto link = fit_slow_patch(band, fitter)) {
        return count_slow_patch(band, middle) ? link : std::nullopt;
      }
    }
    return split_band(band, middle, depth);
  }

  // Curved patches are slower, so a wide band gets them only when splits are unlikely to help.
  [[nodiscard]] bool may_curve(const probability_band& band, const candidate_curve& middle) const {
    const double width = band.get_max_width();
    const bool is_narrow = width < get_tail(band.middle()) / 16;
    const bool is_near_budget = width < 1e4 * samples_.goal.get_budget(band.middle());
    if (is_narrow && is_near_budget) return true;
    if (!band.is_flat()) return middle.error_ratio > good_error_ratio;
    const bool is_box_narrow = box_.is_narrow(middle.axis);
    if (is_narrow || (is_box_narrow && width < wide_band)) return middle.error_ratio > 1;
    return middle.error_ratio > (is_box_narrow || band.is_in_tail() ? 1 : split_gain) * split_gain;
  }

  // The best curve that bisects the band in x. If `is_required` and none fits, it tries features.
  [[nodiscard]] candidate_curve choose_curve(const probability_band& band, bool is_required) const {
    candidate_curve best;
    const auto keep_best = [&](candidate_curve other) {
      if (other.error_ratio < best.error_ratio) best = std::move(other);
    };
    using enum x_split;
    for (const x_split kind : {constant, along_lower, along_upper, midway}) {
      if (best.error_ratio > good_error_ratio) keep_best(split_in_x(samples_, band, kind));
    }
    for (const feature_point kind : {feature_point::maximum, feature_point::minimum}) {
      if (is_required && best.error_ratio > 1) keep_best(split_at_feature(samples_, band, kind));
    }
    return best;
  }

  optional_link split_band(const probability_band& band, const candidate_curve& middle, int depth) {
    if (middle.error_ratio > 1) result_.axis = middle.axis;
    // Flat splits first confine a moving feature, and leave the rest of the body on the fast path.
    const bool is_curved = may_curve(band, middle);
    if (band.is_flat() && middle.error_ratio > 1 &&
        (is_curved ? band.width(0) > wide_band : box_.is_narrow(middle.axis))) {
      for (const double fraction : {0.25, 0.75}) {
        const candidate_curve flat = split_in_u(samples_, band, fraction);
        if (flat.error_ratio <= good_error_ratio) return fit_parts(band, flat, depth);
      }
    }
    if (is_curved) {
      const candidate_curve best = choose_curve(band, middle.error_ratio > 1);
      const double max_ratio = std::clamp(middle.error_ratio, good_error_ratio, 1.0);
      if (best.error_ratio <= max_ratio) return fit_parts(band, best, depth);
      if (best.error_ratio < middle.error_ratio) result_.axis = best.axis;
    }
    return middle.error_ratio <= 1 ? fit_parts(band, middle, depth) : std::nullopt;
  }

  optional_link fit_parts(const probability_band& band, const curve& split, int depth) {
    const optional_link lower = fit_band({band.lower, split}, depth);
    const optional_link upper = lower ? fit_band({split, band.upper}, depth) : std::nullopt;
    if (!upper) return {};
    return result_.patches.add_node(
        {.pivot = split.is_flat ? split.u[0] : 0,
         .variable = split.is_upper ? 1U : 0U,
         .curve = split.is_flat ? 0 : result_.patches.add_data(interleave(split.coefficients)),
         .children = {*lower, *upper}});
  }

  const box_samples& samples_;
  const parameter_box& box_;
  bool has_fast_path_;
  double slow_probability_ = 0;
  fitted_box result_;
};

}  // namespace

fitted_box fit_box(const box_samples& samples) { return box_fitter(samples).fit(); }

}  // namespace entrodraw::families
