#include "estimation/estimator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <fmt/format.h>

#include "estimation/normal_mixture_search.hpp"
#include "estimation/spline_fit.hpp"

namespace entrodraw::estimation {
namespace {

using observations::coordinate;
using observations::coordinate_transform;

/// Widens each component for the uncertainty of a mean and a sigma that few points determine.
normal_mixture inflate_sigmas(const normal_mixture_fit& fit, const transformed_sample& sample) {
  constexpr double inflation_points = 6;
  normal_mixture mixture = fit.components;
  const auto count = static_cast<double>(mixture.size());
  for (normal_component& c : mixture) {
    const double points = sample.size * (fit.has_common_sigma ? 1 / count : c.mass);
    c.sigma *= std::sqrt(1 + inflation_points / (points + 1));
  }
  return normalize_mixture(std::move(mixture), sample.range);
}

/// ln(e^a + e^b).
double add_logarithms(double a, double b) {
  constexpr double max_log_ratio = 40;
  const auto [low, high] = std::minmax(a, b);
  if (low < high - max_log_ratio || std::isinf(low)) return high;
  return high + std::log1p(std::exp(low - high));
}

}  // namespace

estimated_density::estimated_density(const observations::compressed_sample& sample)
    : sample_(sample) {
  constexpr std::size_t min_spline_points = 8;
  constexpr double max_kernel_size = 200;
  constexpr double temperature = 2.5;  // At 1 the average is overconfident in one fit.
  constexpr double min_relative_weight = 0.02;
  constexpr std::size_t max_candidates = 8;
  const std::vector<coordinate_transform> transforms = observations::propose_transforms(sample);
  for (const coordinate_transform& transform : transforms) {
    if (sample.x.size() < min_spline_points) break;
    const transformed_sample transformed(sample, transform);
    for (const spline_fit& fit : fit_splines(transformed)) {
      add_candidate({"a log-spline", transform, fit, fit.log_likelihood, fit.parameter_count},
                    transformed.log_jacobian);
    }
  }
  for (std::size_t i = 0; i < transforms.size(); ++i) add_mixtures(transforms[i], i == 0);
  if (sample.size <= max_kernel_size) {
    const transformed_sample transformed(sample, transforms.front());
    const normal_mixture_fit fit = fit_kernels(transformed);
    const auto log_pdf = std::bind_front(compute_log_density, fit.components);
    add_candidate({"a normal on each point", transforms.front(), log_pdf, fit.log_likelihood, 1},
                  transformed.log_jacobian);
  }
  std::ranges::sort(candidates_, std::greater(), &candidate::score);
  for (candidate& c : candidates_) c.weight = std::exp((c.score - best_score_) / temperature);
  std::erase_if(candidates_, [](const candidate& c) { return c.weight < min_relative_weight; });
  if (candidates_.size() > max_candidates) candidates_.resize(max_candidates);
  double total = 0;
  for (const candidate& c : candidates_) total += c.weight;
  for (candidate& c : candidates_) c.weight /= total;
  const bool may_be_heavy = std::ranges::any_of(
      candidates_, [](const candidate& c) { return !c.transform.map.is_linear(); });
  lower_tail_ = {sample, -1, may_be_heavy};
  upper_tail_ = {sample, 1, may_be_heavy};
}

void estimated_density::add_candidate(candidate fit, double log_jacobian) {
  const coordinate_transform& transform = fit.transform;
  if (transform.map.kind == coordinate::form::arcsinh) fit.name += " in asinh x";
  if (transform.map.kind == coordinate::form::logarithmic) fit.name += " in ln x";
  if (transform.lower_is_edge || transform.upper_is_edge) fit.name += " with a sharp edge";
  const double count = fit.parameter_count + transform.parameter_count;
  // Hurvich and Tsai's correction for small samples.
  const double correction = sample_.size / std::max(sample_.size - count - 1, 0.5);
  const double penalty = compute_complexity_penalty(sample_.size) * count * correction;
  fit.score = fit.log_likelihood + log_jacobian - penalty;
  if (!std::isfinite(fit.score)) return;
  best_score_ = std::max(best_score_, fit.score);
  candidates_.push_back(std::move(fit));
}

void estimated_density::add_mixtures(const coordinate_transform& transform, bool is_untransformed) {
  constexpr double rows_per_component = 5;
  const transformed_sample transformed(sample_, transform);
  std::size_t max_components = is_untransformed ? 20 : 5;
  if (transform.lower_is_edge || transform.upper_is_edge) max_components = 2;
  const auto supported = 1 + static_cast<std::size_t>(sample_.size / rows_per_component);
  max_components = std::min({max_components, sample_.x.size(), supported});
  const double best_in_z = best_score_ - transformed.log_jacobian +
                           compute_complexity_penalty(sample_.size) * transform.parameter_count;
  for (const normal_mixture_fit& fit : search_mixtures(transformed, max_components, best_in_z)) {
    const std::size_t count = fit.components.size();
    std::string name = count == 1 ? "a normal" : fmt::format("{} normals", count);
    if (fit.has_common_sigma) name += " of one width";
    const auto log_pdf = std::bind_front(compute_log_density, inflate_sigmas(fit, transformed));
    add_candidate(
        {name, transform, log_pdf, fit.log_likelihood, fit.parameter_count(), fit.components},
        transformed.log_jacobian);
  }
}

double estimated_density::evaluate_candidate(const candidate& fit, double x) const {
  const coordinate_transform& transform = fit.transform;
  const double inside = std::clamp(x, transform.range.lower, transform.range.upper);
  const double z = transform.map(inside);
  if (std::isinf(z)) return -inf;
  const double value = fit.log_density(z) + std::log(transform.map.slope(inside));
  if (x == inside) return value;
  if (!(x < inside ? transform.lower_is_edge : transform.upper_is_edge)) return -inf;
  // The distance from the last point to the true edge is exponential, at the rate size * density.
  const double decay_rate = std::max(sample_.size * std::exp(value), 1 / sample_.spread);
  return value - std::abs(x - inside) * decay_rate;
}

double estimated_density::log_pdf(double x) const {
  // A defensive component, Student's t with 2 degrees of freedom, makes every x near the data
  // possible.
  constexpr double defensive_rows = 0.2;
  const auto [lower, upper] = sample_.data_range;
  const double scale = std::max(sample_.spread, (upper - lower) / 4);
  double sum = std::log(defensive_rows / sample_.size / scale) -
               3 * std::log(std::hypot(std::numbers::sqrt2, (x - sample_.median) / scale));
  for (const candidate& fit : candidates_) {
    sum = add_logarithms(sum, std::log(fit.weight) + evaluate_candidate(fit, x));
  }
  if (x < lower) return sum + lower_tail_.log_factor(lower - x);
  return x > upper ? sum + upper_tail_.log_factor(x - upper) : sum;
}

std::vector<double> estimated_density::list_breakpoints() const {
  std::vector<double> points{sample_.data_range.lower, sample_.median, sample_.data_range.upper};
  for (const candidate& fit : candidates_) {
    points.insert(points.end(), {fit.transform.range.lower, fit.transform.range.upper});
    for (const normal_component& c : fit.peaks) points.push_back(fit.transform.map.inverse(c.mean));
  }
  return points;
}

std::string estimated_density::describe() const {
  std::vector<std::pair<double, std::string>> groups;
  for (const candidate& fit : candidates_) {
    const auto group = std::ranges::find(groups, fit.name, [](const auto& g) { return g.second; });
    (group == groups.end() ? groups.emplace_back(0, fit.name) : *group).first += fit.weight;
  }
  std::ranges::sort(groups, std::greater());
  std::string text;
  for (const auto& [weight, name] : groups) {
    text += fmt::format("{}{:.0f}% {}", text.empty() ? "" : ", ", 100 * weight, name);
  }
  return text;
}

}  // namespace entrodraw::estimation
