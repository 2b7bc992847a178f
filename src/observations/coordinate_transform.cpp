#include "observations/coordinate_transform.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace entrodraw::observations {
namespace {

using form = coordinate::form;

constexpr double arcsinh_parameters = 2;

std::size_t find_nearest(const std::vector<double>& ascending, double x) {
  const auto i = static_cast<std::size_t>(
      std::lower_bound(ascending.begin(), ascending.end() - 1, x) - ascending.begin());
  return i > 0 && x - ascending[i - 1] < ascending[i] - x ? i - 1 : i;
}

/// The log-likelihood of the best normal density in z, up to a constant.
double score_normality(const compressed_sample& sample, const coordinate& map) {
  const double origin = map(sample.median);
  double mean = 0;
  double mean_square = 0;
  double log_jacobian = 0;
  for (std::size_t i = 0; i < sample.x.size(); ++i) {
    const double z = map(sample.x[i]) - origin;
    mean += sample.weight[i] * z / sample.size;
    mean_square += sample.weight[i] * z * z / sample.size;
    log_jacobian += sample.weight[i] * std::log(map.slope(sample.x[i]));
  }
  return log_jacobian - sample.size / 2 * std::log(mean_square - mean * mean);
}

/// Johnson's S_U transform, by compass search. Empty if it is no better than `linear`.
std::optional<coordinate> fit_arcsinh(const compressed_sample& sample, const coordinate& linear) {
  constexpr int max_iterations = 60;
  constexpr double min_expected_gain = 0.5;  // A step changes the score by about size * step^2.
  constexpr double min_gain = 0.05;
  constexpr double min_scale = 4;  // In spacings.
  constexpr double step_growth = 1.5;
  coordinate best{form::arcsinh, linear.centre, linear.scale};
  double score = score_normality(sample, best);
  double step = 1;
  for (int i = 0; i < max_iterations && step * step * sample.size > min_expected_gain; ++i) {
    const coordinate start = best;
    const double start_score = score;
    for (const auto& [shift, log_scaling] : {std::pair{-1, 0}, {1, 0}, {0, -1}, {0, 1}}) {
      const coordinate trial{form::arcsinh, start.centre + shift * step * start.scale,
                             start.scale * std::exp(log_scaling * step)};
      if (trial.scale < min_scale * sample.spacing[find_nearest(sample.x, trial.centre)]) continue;
      const double trial_score = score_normality(sample, trial);
      if (!(trial_score > score + min_gain)) continue;
      best = trial;
      score = trial_score;
    }
    step = score > start_score ? std::min(step_growth * step, 1.0) : step / 2;
  }
  if (score < score_normality(sample, linear) + arcsinh_parameters) return std::nullopt;
  return best;
}

/// Has poles at the bounds, or at zero if the data have one sign and span more than a factor of 2.
std::optional<coordinate_transform> propose_logarithm(const compressed_sample& sample) {
  domain range = sample.support;
  const auto [min_x, max_x] = sample.extremes;
  if (range.lower < 0 && min_x > 0 && max_x > 2 * min_x) range.lower = 0;
  if (range.upper > 0 && max_x < 0 && min_x < 2 * max_x) range.upper = 0;
  if (std::isinf(range.lower) && std::isinf(range.upper)) return std::nullopt;
  const bool is_inferred =
      range.lower != sample.support.lower || range.upper != sample.support.upper;
  coordinate map{.kind = form::logarithmic, .scale = sample.spread, .poles = range};
  if (sample.data_range.lower <= range.lower) map.poles.lower -= sample.spacing.front() / 2;
  if (sample.data_range.upper >= range.upper) map.poles.upper += sample.spacing.back() / 2;
  range = {std::max(range.lower, sample.bounds.lower), std::min(range.upper, sample.bounds.upper)};
  return {{.map = map, .range = range, .parameter_count = is_inferred ? 0.5 : 0}};
}

/// Whether the outermost points are about as dense as the next ones, which no tail allows.
bool has_sharp_edge(const compressed_sample& sample, bool is_upper) {
  constexpr double max_width_ratio = 2.2;
  constexpr double min_gaps_to_bound = 3;
  const double fraction = std::min(0.25, 1 / std::sqrt(sample.size));
  const auto get_quantile = [&](double p) { return sample.quantile(is_upper ? 1 - p : p); };
  const double end = is_upper ? sample.data_range.upper : sample.data_range.lower;
  const double outer_width = std::abs(get_quantile(fraction) - end);
  const double inner_width = std::abs(get_quantile(2 * fraction) - get_quantile(fraction));
  const double bound = is_upper ? sample.bounds.upper : sample.bounds.lower;
  const double step = is_upper ? sample.spacing.back() : sample.spacing.front();
  return outer_width < max_width_ratio * inner_width + step / 2 &&
         std::abs(bound - end) > min_gaps_to_bound * outer_width / (fraction * sample.size);
}

}  // namespace

double coordinate::operator()(double x) const {
  if (kind == form::linear) return (x - centre) / scale;
  if (kind == form::arcsinh) return std::asinh((x - centre) / scale);
  if (x <= poles.lower) return -inf;
  if (x >= poles.upper) return inf;
  return (std::isinf(poles.lower) ? 0 : std::log((x - poles.lower) / scale)) -
         (std::isinf(poles.upper) ? 0 : std::log((poles.upper - x) / scale));
}

double coordinate::slope(double x) const {
  if (kind == form::linear) return 1 / scale;
  if (kind == form::arcsinh) return 1 / std::hypot(scale, x - centre);
  return 1 / (x - poles.lower) + 1 / (poles.upper - x);
}

double coordinate::inverse(double z) const {
  if (kind == form::linear) return centre + scale * z;
  if (kind == form::arcsinh) return centre + scale * std::sinh(z);
  if (std::isinf(poles.upper)) return poles.lower + scale * std::exp(z);
  if (std::isinf(poles.lower)) return poles.upper - scale * std::exp(-z);
  return poles.lower + (poles.upper - poles.lower) / (1 + std::exp(-z));
}

std::vector<coordinate_transform> propose_transforms(const compressed_sample& sample) {
  constexpr double min_size = 12;
  constexpr double edge_parameters = 2;
  const coordinate linear{.centre = sample.median, .scale = sample.spread};
  std::vector<coordinate_transform> all{{.map = linear, .range = sample.bounds}};
  if (sample.size < min_size) return all;
  if (const auto logarithm = propose_logarithm(sample)) all.push_back(*logarithm);
  if (const auto arcsinh = fit_arcsinh(sample, linear)) {
    all.push_back({.map = *arcsinh, .range = sample.bounds, .parameter_count = arcsinh_parameters});
  }
  const bool has_lower_edge = has_sharp_edge(sample, /*is_upper=*/false);
  const bool has_upper_edge = has_sharp_edge(sample, /*is_upper=*/true);
  for (const auto& [lower, upper] : {std::pair{true, false}, {false, true}, {true, true}}) {
    if ((lower && !has_lower_edge) || (upper && !has_upper_edge)) continue;
    const domain range{(lower ? sample.data_range : sample.bounds).lower,
                       (upper ? sample.data_range : sample.bounds).upper};
    all.push_back({linear, range, lower, upper, (lower && upper ? 2 : 1) * edge_parameters});
  }
  return all;
}

coordinate fit_normalizing_coordinate(const compressed_sample& sample, bool require_unbounded) {
  const auto [lower, upper] = sample.bounds;
  const auto [min_x, max_x] = sample.extremes;
  const double min_margin = sample.spread / 4;
  if ((require_unbounded && (std::isfinite(lower) || std::isfinite(upper))) ||
      min_x - lower < min_margin || upper - max_x < min_margin) {
    return {.kind = form::logarithmic, .scale = sample.spread, .poles = sample.bounds};
  }
  const coordinate linear{.centre = sample.median, .scale = sample.spread};
  // This is ln|x| over data of one sign, but has no pole.
  const coordinate log_like{.kind = form::arcsinh, .scale = std::max(min_x, -max_x) / 2};
  const coordinate fitted = fit_arcsinh(sample, linear).value_or(linear);
  const double score = std::max(score_normality(sample, fitted) - arcsinh_parameters,
                                score_normality(sample, linear));
  return log_like.scale > 0 && score_normality(sample, log_like) > score ? log_like : fitted;
}

transformed_sample::transformed_sample(const compressed_sample& sample,
                                       const coordinate_transform& transform)
    : weight(sample.weight),
      range{transform.map(transform.range.lower), transform.map(transform.range.upper)},
      size(sample.size),
      spread(sample.spread * transform.map.slope(sample.median)) {
  for (std::size_t i = 0; i < sample.x.size(); ++i) {
    const double slope = transform.map.slope(sample.x[i]);
    z.push_back(transform.map(sample.x[i]));
    // Near a pole the slope varies strongly within one spacing.
    const double linearized = sample.spacing[i] * slope;
    spacing.push_back(transform.map.is_linear() ? linearized : std::log1p(linearized));
    log_jacobian += weight[i] * std::log(slope);
  }
}

double transformed_sample::get_spacing(double position) const {
  return spacing[find_nearest(z, position)];
}

}  // namespace entrodraw::observations
