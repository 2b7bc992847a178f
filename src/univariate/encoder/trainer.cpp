#include "univariate/encoder/trainer.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "support/progress.hpp"
#include "univariate/encoder/dense_search.hpp"
#include "univariate/encoder/mesh.hpp"
#include "univariate/encoder/probe_grid.hpp"
#include "univariate/encoder/subdivision.hpp"
#include "univariate/encoder/summary.hpp"
#include "univariate/encoder/tail_moments.hpp"
#include "univariate/encoder/validity.hpp"

namespace entrodraw::univariate {
namespace {

constexpr std::size_t default_max_evaluations = 2'000'000;
constexpr double min_gradient_tolerance = 4e-15;
constexpr double gradient_safety = 10;
constexpr int min_negligible_splits = 128;

// Whether rounding in f is significant relative to the panel's error or mass.
bool needs_precision(const fitted_panel& p) {
  constexpr double error_ratio = 0.25;
  constexpr double mass_ratio = 1e-6;
  return !p.is_precise && p.scale * p.noise > std::min(p.error * error_ratio, p.mass * mass_ratio);
}

class trainer {
 public:
  trainer(density_source& f, const training_goal& goal, const options& settings)
      : f_(f), goal_(goal), settings_(settings) {}

  trained_model train() {
    const std::size_t limit = settings_.max_evaluations;
    f_.set_limits(goal_.range, limit > 0 ? limit : default_max_evaluations);
    for (const region& part : partition_domain(goal_.range, settings_.points))
      panels_.push_back(fit_panel(part, false));
    refine_until_converged();
    trained_model model = f_.is_black_box() ? search_black_box() : make_model();
    model.summary.evaluations = f_.evaluation_count();
    return model;
  }

 private:
  trained_model make_model() {
    check_mesh(f_, panels_, goal_.range, goal_.tolerance);
    return summarize_mesh(panels_, goal_.range);
  }

  trained_model search_black_box() {
    probe_grid probes(f_, panels_, goal_.range);
    // Returns whether the mesh changed.
    const auto resolve_outliers = [&] {
      bool has_changed = false;
      for (; split_panels(probes.find_outliers(panels_)); has_changed = true)
        refine_until_converged();
      return has_changed;
    };
    const auto resolve_probes = [&](const std::vector<sample>& samples) {
      probes.add_probes(samples);
      return !samples.empty() && resolve_outliers();
    };
    resolve_outliers();
    const bool is_dense = f_.get_search_mode() == search_mode::dense;
    dense_search search(f_, goal_.range, settings_);
    if (is_dense && get_total_mass(panels_).is_zero()) resolve_probes(search.search_domain());
    trained_model model = make_model();
    // New mass moves the bulk, and so extends the search.
    while (is_dense && resolve_probes(search.search_around(model.encoder))) model = make_model();
    f_.rethrow_exception({model.encoder.min_x(), model.encoder.max_x()});
    const bool is_infinite = std::isinf(goal_.range.upper - goal_.range.lower);
    model.summary.narrowest_peak = is_dense && is_infinite
                                       ? search.get_spacing()
                                       : std::min(search.get_spacing(), probes.spacing());
    return model;
  }

  void refine_until_converged() {
    negligible_split_budget_ = min_negligible_splits;
    while (refine_panels() || finalize_panels()) {
    }
  }

  std::unique_ptr<fitted_panel> fit_panel(const region& part, bool is_precise) {
    constexpr std::size_t progress_interval = 256;
    if (fit_count_++ % progress_interval == 0)
      support::report_progress(settings_.on_progress, {"training", f_.evaluation_count()});
    auto p = std::make_unique<fitted_panel>(sample_panel(f_, part, is_precise), goal_.is_cold_start,
                                            gradient_tolerance_);
    check_divergence(*p, goal_.range);
    return p;
  }

  // Returns whether any panel was finalized.
  bool finalize_panels() {
    const extended_float min_mass = get_total_mass(panels_) * min_mass_fraction;
    bool has_changed = false;
    for (const auto& p : panels_) {
      if (p->is_finalized || p->mass < min_mass) continue;
      p->finalize(f_, gradient_tolerance_);
      has_changed = true;
    }
    return has_changed;
  }

  // For each panel, error / tolerance in the probability, or 0 if the panel cannot be refined.
  [[nodiscard]] std::vector<extended_float> get_error_ratios(extended_float total) const {
    constexpr int max_stalls = 4;
    const extended_float budget = total * goal_.tolerance;
    const bool exceeds_budget = get_total_error(panels_) > budget;
    const extended_float panel_budget = budget / static_cast<double>(panels_.size());
    const std::vector<extended_float> tail_budgets = get_tail_budgets(panels_);

    std::vector<extended_float> ratios(panels_.size());
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      const fitted_panel& p = *panels_[i];
      const extended_float error = p.total_error();
      if (error.is_zero() || p.is_noise_limited || !(p.is_divisible() || needs_precision(p)))
        continue;
      if (total.is_zero()) {
        ratios[i] = std::max<extended_float>(error, 2);  // Any error is too large.
        continue;
      }
      if (exceeds_budget) ratios[i] = error / panel_budget;
      if (p.stall_count < max_stalls) ratios[i] = std::max(ratios[i], error / tail_budgets[i]);
    }
    return ratios;
  }

  // Rounding makes a black box a staircase or noise where its terms cancel, which no subdivision
  // resolves. So panels with negligible mass may cost only about as much as the others do.
  void limit_negligible_splits(extended_float total, std::vector<extended_float>& ratios) {
    constexpr double negligible_fraction = 1e-20;
    const bool is_exhausted = negligible_split_budget_ < 0;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      if (!(ratios[i] > 1)) continue;
      fitted_panel& p = *panels_[i];
      if (!(p.scale < total * negligible_fraction)) {
        ++negligible_split_budget_;
      } else if (!is_exhausted) {
        --negligible_split_budget_;
      } else {
        p.is_noise_limited = true;
        p.error = std::min(p.error, p.scale);
        ratios[i] = 0;
      }
    }
  }

  // Returns whether any panel was refined.
  bool refine_panels() {
    // Until the mass is found, every ratio is too large, so only the largest ones are refined.
    constexpr double min_relative_ratio = 1e-30;
    const extended_float total = get_total_mass(panels_);
    check_nan(panels_, total);
    check_sign(panels_, total);
    std::vector<extended_float> ratios = get_error_ratios(total);
    if (f_.is_black_box()) limit_negligible_splits(total, ratios);
    if (std::ranges::none_of(ratios, [](extended_float r) { return r > 1; }))
      ratios = get_moment_error_ratios(panels_, goal_.range);
    extended_float worst;
    for (const extended_float r : ratios) worst = r.is_finite() ? std::max(worst, r) : worst;
    // A pass takes time in proportion to the panel count, so a large mesh refines every candidate.
    constexpr std::size_t max_selective_panel_count = 4096;
    const extended_float threshold =
        panels_.size() > max_selective_panel_count ? 0 : worst * min_relative_ratio;

    mesh refined;
    refined.reserve(2 * panels_.size());
    bool has_changed = false;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      if (!(ratios[i] > 1) || ratios[i] < threshold) {
        refined.push_back(std::move(panels_[i]));
        continue;
      }
      has_changed = true;
      refine_panel(std::move(panels_[i]), total, refined);
    }
    panels_ = std::move(refined);
    return has_changed;
  }

  // Appends to `refined` the panel in higher precision, or its parts.
  void refine_panel(std::unique_ptr<fitted_panel> p, extended_float total, mesh& refined) {
    if (needs_precision(*p)) {
      refined.push_back(fit_panel(*p, true));
      return;
    }
    const std::size_t old_size = refined.size();
    append_parts(*p, subdivide(*p, f_, total * min_mass_fraction), refined);
    if (!p->is_singular || !f_.is_black_box() || p->error > total * (goal_.tolerance / 2)) return;
    // A black box may be noisy near the anchor, so that a narrower singular panel is worse.
    if (refined[old_size]->error + refined.back()->error > p->error) {
      p->is_noise_limited = true;
      refined.resize(old_size);
      refined.push_back(std::move(p));
    }
  }

  void append_parts(const fitted_panel& whole, const std::vector<region>& parts, mesh& refined) {
    constexpr double max_stall_error = 1e-3;
    constexpr double min_stall_ratio = 0.7;
    const double old_error = ratio(whole.error, whole.mass);
    for (const region& part : parts) {
      fitted_panel& p = *refined.emplace_back(fit_panel(part, whole.is_precise));
      const bool is_stalled = old_error < max_stall_error && !p.analysis.may_hide_feature &&
                              ratio(p.error, p.mass) > min_stall_ratio * old_error;
      p.stall_count = whole.stall_count + (is_stalled ? 1 : 0);
    }
  }

  // Splits the panels at the ascending `points`, and returns whether there were any.
  bool split_panels(const std::vector<double>& points) {
    mesh refined;
    for (auto& p : panels_) {
      const auto first = std::ranges::upper_bound(points, p->span.lower);
      const auto end = std::ranges::lower_bound(points, p->span.upper);
      if (first < end && !p->is_singular) {
        append_parts(*p, split_at(*p, {first, end}), refined);
      } else {
        refined.push_back(std::move(p));
      }
    }
    panels_ = std::move(refined);
    return !points.empty();
  }

  density_source& f_;
  training_goal goal_;
  const options& settings_;
  double gradient_tolerance_ = std::max(goal_.tolerance / gradient_safety, min_gradient_tolerance);
  mesh panels_;
  std::size_t fit_count_ = 0;
  int negligible_split_budget_ = 0;
};

}  // namespace

trained_model refine_encoder(density_source& f, const training_goal& goal,
                             const options& settings) {
  return trainer(f, goal, settings).train();
}

}  // namespace entrodraw::univariate
