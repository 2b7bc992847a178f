#include "estimation/normal_mixture_search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace entrodraw::estimation {
namespace {

constexpr int trial_steps = 4;
constexpr int final_steps = 40;

/// The component with the weight, mean and standard deviation of the points in [first, end).
normal_component match_moments(const transformed_sample& sample, std::size_t first,
                               std::size_t end) {
  double weight = 0;
  double sum = 0;
  for (std::size_t i = first; i < end; ++i) {
    weight += sample.weight[i];
    sum += sample.weight[i] * sample.z[i];
  }
  double squares = 0;
  for (std::size_t i = first; i < end; ++i) {
    squares += sample.weight[i] * std::pow(sample.z[i] - sum / weight, 2);
  }
  return {weight / sample.size, sum / weight, std::sqrt(squares / weight)};
}

/// Adds a component on the run of points whose excess has the largest Poisson likelihood ratio.
normal_mixture insert_component(const transformed_sample& sample, normal_mixture mixture) {
  constexpr double min_expected = 1e-15;
  constexpr double mass_per_excess = 1.5;
  constexpr double min_retained_mass = 0.1;
  const std::size_t n = sample.z.size();
  const auto [lower, upper] = sample.range;
  std::vector<double> observed_cdf{0};
  std::vector<double> expected_cdf;
  for (std::size_t i = 0; i <= n; ++i) {
    const double left = i == 0 ? sample.z[0] - sample.spacing[0] : sample.z[i - 1];
    const double right = i == n ? sample.z[n - 1] + sample.spacing[n - 1] : sample.z[i];
    const double edge = std::clamp((left + right) / 2, lower, upper);
    expected_cdf.push_back(compute_mass(mixture, {lower, edge}));
    if (i < n) observed_cdf.push_back(observed_cdf.back() + sample.weight[i] / sample.size);
  }
  double best_gain = -inf;
  normal_component added = match_moments(sample, 0, n);
  for (std::size_t length = 1; length <= (n + 1) / 2; length += (length + 1) / 2) {
    for (std::size_t i = 0; i + length <= n; i += 1 + length / 4) {
      const double observed = observed_cdf[i + length] - observed_cdf[i];
      const double expected = std::max(expected_cdf[i + length] - expected_cdf[i], min_expected);
      const double excess = observed - expected;
      const double gain =
          excess > 0 ? observations::compute_poisson_log_ratio(observed, expected) : -inf;
      if (!(gain > best_gain)) continue;
      best_gain = gain;
      added = match_moments(sample, i, i + length);
      added.mass = std::min(observed, mass_per_excess * excess);
    }
  }
  for (normal_component& c : mixture) c.mass *= std::max(1 - added.mass, min_retained_mass);
  mixture.push_back(added);
  return mixture;
}

/// The third and fourth Hermite moments of the points of one component, in standard errors.
struct shape_residual {
  std::size_t index;
  double skew = 0;
  double kurtosis = 0;

  [[nodiscard]] double chi_square() const { return skew * skew + kurtosis * kurtosis; }
};

/// The largest come first.
std::vector<shape_residual> rank_residuals(const transformed_sample& sample,
                                           const normal_mixture& mixture) {
  constexpr double max_t = 8;
  std::vector<shape_residual> residuals(mixture.size());
  for (std::size_t k = 0; k < mixture.size(); ++k) residuals[k].index = k;
  for (std::size_t i = 0; i < sample.z.size(); ++i) {
    const double log_total = compute_log_density(mixture, sample.z[i]);
    for (auto& [index, skew, kurtosis] : residuals) {
      const normal_component& c = mixture[index];
      const double t = std::clamp((sample.z[i] - c.mean) / c.sigma, -max_t, max_t);
      const double responsibility = std::exp(compute_log_density({&c, 1}, sample.z[i]) - log_total);
      const double weight = sample.weight[i] * responsibility / std::sqrt(c.mass * sample.size + 1);
      skew += weight * t * (t * t - 3) / std::sqrt(6);
      kurtosis += weight * (t * t * (t * t - 6) + 3) / std::sqrt(24);
    }
  }
  std::erase_if(residuals, [](const shape_residual& r) { return std::isnan(r.chi_square()); });
  std::ranges::sort(residuals, std::greater(), &shape_residual::chi_square);
  return residuals;
}

/// Splits a component into two adjacent ones, or else into a narrow core and a wide tail.
normal_mixture split_component(normal_mixture mixture, const shape_residual& r, bool is_adjacent) {
  const auto [mass, mean, sigma] = mixture[r.index];
  const double shift = (is_adjacent ? 0.75 : 0.3) * std::copysign(sigma, r.skew);
  mixture[r.index] = {.mass = mass / 2, .mean = mean - shift, .sigma = sigma * 0.6};
  const double second_sigma = sigma * (is_adjacent ? 0.7 : 1.25);
  mixture.push_back({mass / 2, mean + shift, second_sigma});
  return mixture;
}

normal_mixture_fit refine_best(const transformed_sample& sample,
                               const std::vector<normal_mixture>& starts) {
  normal_mixture_fit best{starts.front()};
  for (const normal_mixture& start : starts) {
    normal_mixture_fit fit = refine_mixture(sample, start, trial_steps);
    if (fit.log_likelihood > best.log_likelihood) best = std::move(fit);
  }
  return refine_mixture(sample, best.components, final_steps);
}

normal_mixture_fit grow_mixture(const transformed_sample& sample, const normal_mixture& mixture) {
  std::vector<normal_mixture> starts{insert_component(sample, mixture)};
  const std::vector<shape_residual> worst = rank_residuals(sample, mixture);
  if (!worst.empty()) {
    starts.push_back(split_component(mixture, worst[0], worst[0].kurtosis < 0));
    // Then the second worst, or with few components the worst in the other way.
    starts.push_back(worst.size() > 2 ? split_component(mixture, worst[1], worst[1].kurtosis < 0)
                                      : split_component(mixture, worst[0], worst[0].kurtosis >= 0));
  }
  return refine_best(sample, starts);
}

/// Tries merging the two pairs of components that lose least by Runnalls's bound.
normal_mixture_fit shrink_mixture(const transformed_sample& sample, const normal_mixture& mixture) {
  std::vector<std::pair<double, normal_mixture>> merges;
  for (std::size_t j = 1; j < mixture.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      const normal_component& a = mixture[i];
      const normal_component& b = mixture[j];
      const double p = b.mass / (a.mass + b.mass);
      const double sigma = std::sqrt(std::lerp(a.sigma * a.sigma, b.sigma * b.sigma, p) +
                                     p * (1 - p) * std::pow(a.mean - b.mean, 2));
      const double loss = a.mass * std::log(sigma / a.sigma) + b.mass * std::log(sigma / b.sigma);
      normal_mixture& merged = merges.emplace_back(std::isnan(loss) ? inf : loss, mixture).second;
      merged[i] = {a.mass + b.mass, std::lerp(a.mean, b.mean, p), sigma};
      merged.erase(merged.begin() + static_cast<std::ptrdiff_t>(j));
    }
  }
  std::ranges::sort(merges, {}, [](const auto& merge) { return merge.first; });
  std::vector<normal_mixture> starts{merges.front().second};
  if (merges.size() > 1) starts.push_back(merges[1].second);
  return refine_best(sample, starts);
}

normal_mixture_fit fit_common_sigma(const transformed_sample& sample, normal_mixture mixture) {
  double variance = 0;
  double mass = 0;
  for (const normal_component& c : mixture) {
    variance += c.mass * c.sigma * c.sigma;
    mass += c.mass;
  }
  for (normal_component& c : mixture) c.sigma = std::sqrt(variance / mass);
  return refine_mixture(sample, std::move(mixture), 3 * trial_steps, /*has_common_sigma=*/true);
}

}  // namespace

std::vector<normal_mixture_fit> search_mixtures(const transformed_sample& sample,
                                                std::size_t max_components, double known_score) {
  // A fit that scores this far below the best has no weight in the average.
  constexpr double score_margin = 12;
  const double penalty = compute_complexity_penalty(sample.size);
  const auto get_score = [&](const normal_mixture_fit& fit) {
    return fit.log_likelihood - penalty * fit.parameter_count();
  };
  std::vector fits{
      refine_mixture(sample, {match_moments(sample, 0, sample.z.size())}, final_steps)};
  std::size_t best = 0;
  while (fits.size() < max_components && std::isfinite(fits.back().log_likelihood)) {
    fits.push_back(grow_mixture(sample, fits.back().components));
    if (get_score(fits.back()) > get_score(fits[best])) best = fits.size() - 1;
    const std::size_t max_stalls = get_score(fits[best]) < known_score - score_margin ? 3 : 2;
    if (fits.size() - 1 - best >= max_stalls) break;
  }
  // Greedy growth can leave a component that later ones make redundant.
  for (std::size_t k = std::min(best + 1, fits.size() - 1); k > 1; --k) {
    const double best_score = std::max(known_score, get_score(fits[best]));
    if (get_score(fits[k]) < best_score - 2 * score_margin) break;
    normal_mixture_fit smaller = shrink_mixture(sample, fits[k].components);
    if (smaller.log_likelihood > fits[k - 1].log_likelihood) fits[k - 1] = std::move(smaller);
  }
  const double max_score = std::max(known_score, get_score(std::ranges::max(fits, {}, get_score)));
  for (std::size_t k = 1, count = fits.size(); k < count; ++k) {
    const double saved_penalty = penalty * static_cast<double>(k);  // By a common sigma.
    if (get_score(fits[k]) + saved_penalty < max_score - score_margin / 2) continue;
    fits.push_back(fit_common_sigma(sample, fits[k].components));
  }
  return fits;
}

normal_mixture_fit fit_kernels(const transformed_sample& sample) {
  constexpr int bandwidth_count = 7;
  constexpr double sensitivity = 0.3;
  const std::size_t n = sample.z.size();
  const double pilot_bandwidth = sample.spread * std::pow(sample.size, -1.0 / 5);
  normal_mixture kernels(n);
  for (std::size_t i = 0; i < n; ++i) {
    kernels[i] = {sample.weight[i] / sample.size, sample.z[i], pilot_bandwidth};
  }
  // After Abramson, a kernel's width is proportional to the pilot estimate^-sensitivity.
  std::vector<double> factors(n);
  for (std::size_t i = 0; i < n; ++i) {
    const double log_pilot = compute_log_density(kernels, sample.z[i]);
    factors[i] = std::exp(-sensitivity * (log_pilot + std::log(4 * sample.spread)));
  }
  // Without a floor, one isolated point would decide the bandwidth.
  const double density_floor = 0.02 / (sample.size * (sample.z.back() - sample.z.front()));
  normal_mixture_fit best;
  for (int step = 0; step < bandwidth_count; ++step) {
    const double bandwidth = 1.3 * pilot_bandwidth * std::pow(0.75, step);
    for (std::size_t i = 0; i < n; ++i) {
      const double min_sigma = observations::min_peak_width * sample.spacing[i];
      normal_component& kernel =
          kernels[i] = {1, sample.z[i], std::max(bandwidth * factors[i], min_sigma)};
      kernel.mass = sample.weight[i] / sample.size / compute_mass({&kernel, 1}, sample.range);
    }
    double score = 0;
    for (std::size_t i = 0; i < n; ++i) {
      const double mass = kernels[i].mass;
      const double left_out = std::min(sample.weight[i], 1.0);
      kernels[i].mass *= 1 - left_out / sample.weight[i];
      const double density = std::exp(compute_log_density(kernels, sample.z[i])) + density_floor;
      score += sample.weight[i] * std::log(density * sample.size / (sample.size - left_out));
      kernels[i].mass = mass;
    }
    if (score > best.log_likelihood) best = {kernels, score};
  }
  return best;
}

}  // namespace entrodraw::estimation
