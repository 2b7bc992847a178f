#include "estimation/joint_estimator.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "estimation/batch_em.hpp"
#include "estimation/component_splitting.hpp"
#include "estimation/missed_peaks.hpp"
#include "multivariate/mixture/mixture_fit.hpp"

namespace entrodraw::estimation {
namespace {

using observations::compressed_sample;
using observations::coordinate;
using gaussians = std::vector<gaussian>;

constexpr std::size_t fold_count = 5;
constexpr std::array<std::size_t, 8> small_sizes{1, 2, 3, 4, 5, 7, 10, 14};
/// These cost most and seldom change which coordinates are better, so only the better tries them.
constexpr std::array<std::size_t, 4> large_sizes{20, 28, 40, 56};

std::size_t get_max_selection_rows(const point_cloud& cloud) {
  constexpr std::size_t min_rows = 30'000;
  constexpr std::size_t max_rows = 50'000;
  return std::clamp(cloud.size() / 20, min_rows, max_rows);
}

/// One fold is enough for many rows. A small sample is partitioned twice, to reduce the variance.
std::size_t count_used_folds(std::size_t row_count) {
  constexpr std::size_t few_rows = 400;
  constexpr std::size_t target_held_out = 1000;
  if (row_count <= few_rows) return 2 * fold_count;
  return std::clamp<std::size_t>(target_held_out * fold_count / row_count, 1, fold_count);
}

struct fold {
  point_cloud training;  ///< Sorted spatially.
  point_cloud held_out;
};

/// A mixture for each fold, of one size and one strength of prior.
struct trial {
  std::vector<gaussians> fits;
  double prior_rows = 0;
  double score = 0;  ///< The held-out log-likelihood.
};

/// The marginal of the first `count` variables.
gaussians marginalize(gaussians mixture, std::size_t count) {
  for (auto& [weight, mean, factor] : mixture) {
    const std::size_t d = mean.size();
    for (std::size_t i = 0; i < count * count; ++i) factor[i] = factor[i / count * d + i % count];
    mean.resize(count);
    factor.resize(count * count);
  }
  return mixture;
}

/// At most `count` of the rows, in a random order.
point_cloud draw_subsample(const point_cloud& cloud, std::size_t count) {
  random_stream random(0);
  std::vector<std::size_t> order(cloud.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  point_cloud chosen(cloud.dimension);
  for (std::size_t i = 0; i < std::min(count, order.size()); ++i) {
    std::swap(order[i], order[i + random.uniform_index(order.size() - i)]);
    chosen.add(cloud[order[i]], cloud.weights[order[i]]);
  }
  return chosen;
}

/// The noise bounds the likelihood where a variable is an exact function of the others. Otherwise
/// the thinnest mixture would have the best score, however poor its marginals.
point_cloud transform_with_noise(const point_cloud& rows, const std::vector<axis_map>& axes) {
  constexpr double noise_width = 1e-6;
  point_cloud cloud = observations::transform_rows(rows, axes);
  random_stream random(2);
  for (double& z : cloud.points) z += noise_width * (random.uniform() - 0.5);
  return cloud;
}

/// Cross-validates mixtures in one set of coordinates.
class cross_validator {
 public:
  /// `rows` must be in a random order.
  cross_validator(const point_cloud& rows, std::vector<axis_map> axes,
                  const observations::observation_table& table)
      : axes_(std::move(axes)),
        condition_count_(table.conditions.size()),
        duplication_(table.duplication) {
    const point_cloud cloud = transform_with_noise(rows, axes_);
    single_gaussian_ = joint::fit_gaussian(cloud);
    for (std::size_t f = 0; f < count_used_folds(rows.size()); ++f) add_fold(f, rows, cloud);
  }

  [[nodiscard]] double best_score() const { return best_score_; }
  [[nodiscard]] const std::vector<axis_map>& axes() const { return axes_; }
  [[nodiscard]] const joint_misfit& misfit() const { return misfit_; }

  /// Does nothing once two consecutive sizes have not improved the best score.
  void try_size(std::size_t size) {
    if (stall_count_ >= 2) return;
    if (size > 1 && size * (axes_.size() + 2) > folds_.front().training.size()) return;
    std::vector<gaussians> fits;
    fits.reserve(folds_.size());
    for (const fold& f : folds_) fits.push_back(seed_mixture(f.training, size, random_));
    const double previous_best = best_score_;
    double previous_score = -inf;
    for (const double prior_rows : list_prior_rows()) {
      const double score = run_trial(fits, prior_rows);
      if (size == 1 || score < std::exchange(previous_score, score)) break;
    }
    stall_count_ = best_score_ > previous_best + min_gain ? 0 : stall_count_ + 1;
  }

  /// Adds components to the best trial for the peaks that it misses, while that improves its score.
  void try_peaks() {
    constexpr int max_rounds = 6;
    constexpr std::size_t min_batch = 2000;  // A peak may hold few rows.
    bool has_peaks = false;
    for (int round = 0; round < max_rounds; ++round) {
      trial next = get_best_trial();
      for (std::size_t f = 0; f < folds_.size(); ++f) {
        has_peaks |= add_missed_peaks(next.fits[f], folds_[f].training);
      }
      if (!has_peaks) return;
      if (run_trial(next.fits, list_prior_rows().back(), min_batch) < next.score + min_gain) return;
    }
  }

  /// Sets `misfit` from the best trial.
  void check_best() {
    constexpr std::size_t max_tested_rows = 20'000;
    misfit_ = measure_misfit(get_best_trial().fits.front(),
                             draw_subsample(folds_.front().training, max_tested_rows),
                             condition_count_, duplication_);
  }

  /// Splits the components of the best trial, while it is inaccurate or its score rises quickly.
  void enlarge_best() {
    constexpr std::size_t max_components = joint::max_components - 1;  // One is defensive.
    constexpr int max_rounds = 12;
    constexpr int max_stalls = 3;
    constexpr double large_gain = 20;
    const double prior = list_prior_rows().back();
    std::vector<gaussians> fits = get_best_trial().fits;
    for (int round = 0, stalls = 0; round < max_rounds && stalls < max_stalls; ++round) {
      for (std::size_t f = 0; f < folds_.size(); ++f) {
        const std::size_t count = std::min(fits[f].size() * 3 / 2 + 2, max_components);
        split_components(fits[f], folds_[f].training, count, random_);
        if (fits[f].size() + max_missed_peaks <= max_components) {
          add_missed_peaks(fits[f], folds_[f].training);
        }
        fits[f] = run_full_em(std::move(fits[f]), folds_[f].training, prior, random_);
      }
      const double previous_best = best_score_;
      const double gain = record_trial(fits, prior) - previous_best;
      if (gain > 0) check_best();
      if (gain > large_gain) continue;
      if (misfit_.is_negligible() || gain < -large_gain) break;
      ++stalls;
    }
  }

  /// The average of the best mixtures, each refitted to `all_rows`.
  joint_estimate average_trials(const point_cloud& all_rows) && {
    constexpr double temperature = 8;
    constexpr double min_relative_weight = 0.05;
    constexpr std::size_t max_averaged_components = 120;
    std::ranges::sort(trials_, std::greater(), &trial::score);
    const point_cloud cloud = transform_with_noise(all_rows, axes_);
    joint_estimate result{axes_, {}, 0, misfit_};
    for (const trial& t : trials_) {
      const double weight = std::exp((t.score - best_score_) / temperature);
      if (weight < min_relative_weight) break;
      for (std::size_t f = 0; f < std::min(t.fits.size(), fold_count); ++f) {
        const gaussians& fit = t.fits[result.mixture_count % t.fits.size()];
        if (result.mixture_count > 0 &&
            result.components.size() + fit.size() > max_averaged_components)
          break;
        for (gaussian& c : run_final_em(fit, cloud, t.prior_rows, random_)) {
          result.components.emplace_back(std::move(c)).weight *= weight;
        }
        ++result.mixture_count;
      }
      if (cloud.size() > get_max_selection_rows(cloud)) break;
    }
    joint::normalize_weights(result.components);
    add_defensive_component(result.components, cloud.total_weight());
    return result;
  }

 private:
  static constexpr double min_gain = 0.5;

  [[nodiscard]] const trial& get_best_trial() const {
    return *std::ranges::max_element(trials_, {}, &trial::score);
  }

  void add_fold(std::size_t f, const point_cloud& rows, const point_cloud& cloud) {
    point_cloud training(cloud.dimension);
    point_cloud held_out(cloud.dimension);
    for (std::size_t n = 0; n < cloud.size(); ++n) {
      const std::size_t shift = f / fold_count * (n / fold_count);  // For the second partition.
      const bool is_held_out = (n + shift) % fold_count == f % fold_count;
      (is_held_out ? held_out : training).add(cloud[n], cloud.weights[n]);
      for (std::size_t j = condition_count_; j < axes_.size() && is_held_out; ++j) {
        log_jacobian_ += cloud.weights[n] * axes_[j].log_slope(rows[n][j]);
      }
    }
    folds_.push_back({sort_spatially(training), std::move(held_out)});
  }

  /// From nearly one covariance for all components to nearly one for each.
  [[nodiscard]] std::array<double, 3> list_prior_rows() const {
    const auto d = static_cast<double>(axes_.size());
    return {30 * d, 3 * d, d / 5};
  }

  /// Improves the fit to each fold, records them as a trial, and returns its score.
  double run_trial(std::vector<gaussians>& fits, double prior, std::size_t min_batch = 0) {
    for (std::size_t f = 0; f < folds_.size(); ++f) {
      fits[f] = run_batch_em(std::move(fits[f]), folds_[f].training, prior, min_batch, random_);
    }
    return record_trial(fits, prior);
  }

  double record_trial(const std::vector<gaussians>& fits, double prior) {
    constexpr double failure_score = -1e300;
    double score = log_jacobian_;
    for (std::size_t f = 0; f < folds_.size(); ++f) score += score_held_out(fits[f], folds_[f]);
    if (folds_.size() > fold_count) score /= 2;
    if (!std::isfinite(score)) score = failure_score;
    best_score_ = std::max(best_score_, score);
    trials_.push_back({fits, prior, score});
    return score;
  }

  /// Adds one wide Gaussian, so that no row has a vanishing density.
  void add_defensive_component(gaussians& fit, double row_count) const {
    constexpr double defensive_rows = 0.3;
    constexpr double inflation = 2;
    fit.push_back(inflate_component(single_gaussian_, inflation, defensive_rows / row_count));
    joint::normalize_weights(fit);
  }

  [[nodiscard]] double score_held_out(gaussians fit, const fold& f) const {
    const double weight = f.held_out.total_weight();
    add_defensive_component(fit, f.training.total_weight() + weight);
    double mean = joint::compute_mean_log_density(fit, f.held_out);
    if (condition_count_ > 0) {
      const point_cloud given = observations::select_leading(f.held_out, condition_count_);
      mean -= joint::compute_mean_log_density(marginalize(std::move(fit), condition_count_), given);
    }
    return weight * mean;
  }

  std::vector<axis_map> axes_;
  std::size_t condition_count_;
  std::vector<double> duplication_;
  random_stream random_{0};
  gaussian single_gaussian_;
  std::vector<fold> folds_;
  double log_jacobian_ = 0;  ///< Summed over the held-out rows.
  std::vector<trial> trials_;
  double best_score_ = -inf;
  int stall_count_ = 0;
  joint_misfit misfit_;
};

/// Replaces variable j by `shift` + `scale` times it.
void rescale_variable(gaussians& mixture, std::size_t j, double shift, double scale) {
  for (gaussian& c : mixture) {
    c.mean[j] = shift + scale * c.mean[j];
    for (std::size_t k = 0; k <= j; ++k) c.factor[j * c.mean.size() + k] *= scale;
  }
}

/// Linear coordinates and, if they differ, those that make each marginal nearly normal.
std::vector<std::vector<axis_map>> propose_axes(std::span<const compressed_sample> marginals,
                                                axis_type type) {
  std::vector<axis_map> linear;
  std::vector<axis_map> normalizing;
  bool is_linear = true;
  for (const compressed_sample& marginal : marginals) {
    linear.push_back({{.centre = marginal.median, .scale = marginal.spread}});
    const coordinate axis = fit_normalizing_coordinate(marginal, /*require_unbounded=*/false);
    is_linear = is_linear && axis.is_linear();
    normalizing.push_back(type == axis_type::smooth ? axis_map{axis}
                                                    : tabulate_coordinate(axis, marginal));
  }
  if (is_linear) return {linear};
  return {linear, normalizing};
}

/// Searches all sizes in the best of the coordinates `proposals`.
cross_validator search_sizes(const point_cloud& rows,
                             const std::vector<std::vector<axis_map>>& proposals,
                             const observations::observation_table& table) {
  std::vector<cross_validator> validators;
  for (const std::vector<axis_map>& axes : proposals) {
    cross_validator& validator = validators.emplace_back(rows, axes, table);
    for (const std::size_t size : small_sizes) validator.try_size(size);
  }
  cross_validator& best = *std::ranges::max_element(validators, {}, &cross_validator::best_score);
  for (const std::size_t size : large_sizes) best.try_size(size);
  best.try_peaks();
  best.check_best();
  return std::move(best);
}

}  // namespace

joint_estimate estimate_mixture(const observations::observation_table& table, axis_type type) {
  const point_cloud& cloud = table.cloud;
  const std::size_t min_rows = cloud.dimension + 4;
  const double effective_rows = table.marginals.front().size;
  if (cloud.size() < min_rows || effective_rows < static_cast<double>(min_rows)) {
    throw invalid_argument(fmt::format("{:.3g} rows are too few for {} variables; give at least {}",
                                       effective_rows, cloud.dimension, min_rows));
  }
  const point_cloud rows = draw_subsample(cloud, get_max_selection_rows(cloud));
  cross_validator best = search_sizes(rows, propose_axes(table.marginals, type), table);
  const bool is_coarse = std::ranges::any_of(best.axes(), &axis_map::is_coarse);
  if (type == axis_type::piecewise && (is_coarse || !best.misfit().is_negligible())) {
    std::vector<axis_map> axes(cloud.dimension);
    for (std::size_t j = 0; j < axes.size(); ++j) axes[j] = fit_normal_scores(table, j);
    cross_validator copula = search_sizes(rows, {axes}, table);
    if (copula.best_score() > best.best_score()) best = std::move(copula);
  }
  if (!best.misfit().is_negligible()) best.enlarge_best();
  return std::move(best).average_trials(cloud);
}

void accept_estimate(const joint_estimate& fit, const observations::observation_table& table,
                     estimate_report* report) {
  require_agreement(fit.misfit, table.variables);
  if (report == nullptr) return;
  *report = {fmt::format("{} Gaussians from {} mixture{}", fit.components.size(), fit.mixture_count,
                         fit.mixture_count == 1 ? "" : "s"),
             table.marginals.front().size};
}

joint::mixture_data make_map(joint_estimate fit, const observations::observation_table& table) {
  joint::mixture_data map{std::move(fit.components), {}, table.cells};
  for (std::size_t j = 0; j < fit.axes.size(); ++j) {
    const auto& [outer, warp] = fit.axes[j];
    assert(outer.is_linear());
    rescale_variable(map.components, j, outer.centre, outer.scale);
    if (warp) map.knots.push_back(warp->knots().front());
  }
  return map;
}

gaussians condition_mixture(std::span<const gaussian> mixture, std::span<const double> given) {
  constexpr double min_relative_weight = 1e-40;
  const std::size_t d = mixture.front().mean.size();
  const std::size_t first = given.size();
  assert(first < d);
  gaussians result;  // The weights are logarithms at first.
  std::array<double, joint::max_observed_dimension> z{};
  for (const gaussian& c : mixture) {
    gaussian& conditioned = result.emplace_back(gaussian{std::log(c.weight), {}, {}});
    for (std::size_t i = 0; i < d; ++i) {
      const double* row = &c.factor[i * d];
      const double mean = std::inner_product(row, row + std::min(i, first), z.begin(), c.mean[i]);
      if (i < first) {
        z[i] = (given[i] - mean) / row[i];
        conditioned.weight -= z[i] * z[i] / 2 + std::log(row[i]);
      } else {
        conditioned.mean.push_back(mean);
        conditioned.factor.insert(conditioned.factor.end(), row + first, row + d);
      }
    }
  }
  const double max_log_weight = std::ranges::max_element(result, {}, &gaussian::weight)->weight;
  for (gaussian& c : result) c.weight = std::exp(c.weight - max_log_weight);
  std::erase_if(result, [](const gaussian& c) { return c.weight < min_relative_weight; });
  joint::normalize_weights(result);
  return result;
}

}  // namespace entrodraw::estimation
