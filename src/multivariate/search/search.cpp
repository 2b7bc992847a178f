#include "multivariate/search/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

#include "expression/log_terms.hpp"
#include "multivariate/search/local_maximum.hpp"
#include "multivariate/search/search_points.hpp"

namespace entrodraw::joint {
namespace {

// The budgets of the search, as {max_count, max_fraction}.
constexpr evaluation_budget initial_scan_budget{1 << 16, 0.03};
constexpr evaluation_budget mode_chain_budget{inf, 0.08};
constexpr evaluation_budget outlier_scan_budget{1 << 17, 0.02};
constexpr evaluation_budget distant_scan_budget{inf, 0.05};
constexpr evaluation_budget outlier_chain_budget{inf, 0.03};
constexpr evaluation_budget ascent_budget{inf, 0.04};  ///< From the outliers, hints included.
constexpr evaluation_budget violation_chain_budget{inf, 0.04};

constexpr std::size_t scan_chunk_size = 1 << 14;

/// Low enough that a chain stays on a minor mode, and high enough that it keeps moving.
constexpr double ascent_temperature = 0.05;

/// The `count` highest points in decreasing order, with their scores as weights.
point_cloud select_highest(const point_cloud& points, const std::vector<double>& scores,
                           std::size_t count) {
  point_cloud best(points.dimension);
  for (const std::size_t n : find_highest(scores, count)) best.add(points[n], scores[n]);
  return best;
}

std::vector<double> evaluate_cloud(const log_function& function, const point_cloud& cloud) {
  std::vector<double> values(cloud.size());
  function(cloud.points.data(), values);
  return values;
}

/// ln of the mass that each point represents, where the weights of `cloud` are ln of volumes.
std::vector<double> to_log_masses(std::vector<double> log_f, const point_cloud& cloud) {
  std::ranges::transform(log_f, cloud.weights, log_f.begin(), std::plus<>());
  return log_f;
}

/// Replaces each infinite side of `support` by one well beyond `mass`.
box truncate_box(box support, const extent& mass, double sigmas = 6) {
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    if (std::isinf(support.lower[i])) support.lower[i] = mass.centre[i] - sigmas * mass.spread[i];
    if (std::isinf(support.upper[i])) support.upper[i] = mass.centre[i] + sigmas * mass.spread[i];
  }
  return support;
}

/// Whether `bounds` contains the central 95% of `mass` on each axis.
bool contains_mass(const box& bounds, const box& support, const extent& mass) {
  const box central = clip_to_mass(support, mass, 2);
  return std::ranges::equal(bounds.lower, central.lower, std::less_equal<>()) &&
         std::ranges::equal(bounds.upper, central.upper, std::greater_equal<>());
}

/// How many chains, and how many steps of each, fit in a number of evaluations.
struct chain_plan {
  chain_plan(std::size_t evaluations, std::size_t max_count, std::size_t max_steps)
      : count(std::clamp(evaluations / max_steps, min_size, max_count)),
        steps(std::clamp(evaluations / count, min_size, max_steps)) {}

  static constexpr std::size_t min_size = 8;
  std::size_t count;
  std::size_t steps;
};

}  // namespace

std::vector<std::size_t> find_highest(const std::vector<double>& scores, std::size_t count) {
  std::vector<std::size_t> order;
  for (std::size_t n = 0; n < scores.size(); ++n) {
    if (scores[n] > -inf) order.push_back(n);
  }
  const auto last = order.begin() + static_cast<std::ptrdiff_t>(std::min(count, order.size()));
  const auto is_higher = [&](std::size_t a, std::size_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  };
  std::nth_element(order.begin(), last, order.end(), is_higher);
  order.erase(last, order.end());
  std::ranges::sort(order, is_higher);
  return order;
}

mode_search::mode_search(target_density& target, random_stream& random,
                         std::span<const double> hints)
    : target_(&target),
      random_(&random),
      log_f_(
          [&target](const double* x, std::span<double> values) { target.log_values(x, values); }),
      hints_(target.dimension()),
      local_maxima_(target.dimension()),
      mode_candidates_(target.dimension()),
      pole_candidates_(target.dimension()) {
  hints_.weights.assign(hints.size() / hints_.dimension, 1);
  for (std::size_t n = 0; n < hints.size(); ++n) {
    // A hint may be at a pole or on a face, so it is moved by a tiny offset.
    const std::size_t i = n % hints_.dimension;
    const double zero_scale = 1e-20 * std::min(target.support().width(i), 1.0);
    const double x = hints[n];
    const double offset = 1e-13 * random.uniform(1, 2) * (x != 0 ? std::abs(x) : zero_scale);
    hints_.points.push_back(x + offset < target.support().upper[i] ? x + offset : x - offset);
  }
  pole_candidates_ = hints_;
}

double mode_search::searched_volume() const { return std::exp(compute_log_volume(searched_box_)); }

mode_search::scan mode_search::evaluate_scan(const point_cloud& points) {
  scan result{point_cloud(points.dimension), target_->log_values(points)};
  for (std::size_t n = 0; n < points.size(); ++n) {
    if (result.log_f[n] > -inf) result.cloud.add(points[n], points.weights[n]);
  }
  std::erase(result.log_f, -inf);
  return result;
}

mode_search::scan mode_search::scan_box(std::size_t count, const extent* mass) {
  const box& support = target_->support();
  const box uniform_box = mass ? truncate_box(support, *mass) : support;
  const double uniform_log_volume = compute_log_volume(uniform_box);
  // In each cycle the first points are uniform, and the last is at any scale. The others are near
  // `mass` if that is known.
  constexpr std::size_t cycle = 8;
  std::size_t uniform_per_cycle = mass ? 2 : 0;
  if (compute_log_volume(support) < inf) uniform_per_cycle = 6;
  point_cloud points(support.dimension());
  points.points.resize(count * support.dimension());
  points.weights.resize(count, uniform_log_volume);
  std::size_t uniform_count = 0;
  for (std::size_t n = 0; n < count; ++n) {
    if (n % cycle < uniform_per_cycle) {
      draw_uniform_point(uniform_box, *random_, points[n]);
      ++uniform_count;
    } else if (mass && n % cycle != cycle - 1) {
      points.weights[n] = draw_near_mass(support, *mass, *random_, points[n]);
    } else {
      points.weights[n] = draw_at_any_scale(support, *random_, points[n]);
    }
  }
  scan result = evaluate_scan(points);
  result.uniform_count = uniform_count;
  return result;
}

// ln of one term of an expanded formula is finite where f underflows or another term dominates, so
// maximizing it finds that term's mode from any distance.
void mode_search::add_term_maxima_to_hints() {
  constexpr int scan_size = 512;
  if (!target_->function().source) return;
  const box& support = target_->support();
  const std::size_t d = support.dimension();
  const bool is_bounded = compute_log_volume(support) < inf;
  point_cloud points(d);
  std::array<double, max_dimension> point{};
  for (int n = 0; n < scan_size; ++n) {
    if (is_bounded) draw_uniform_point(support, *random_, point.data());
    points.add(point.data(), is_bounded ? 0 : draw_at_any_scale(support, *random_, point.data()));
  }
  const auto terms = expression::expand_log_terms(target_->make_density_formula());
  constexpr std::size_t max_pole_candidates = 4;  // For each term.
  point_cloud maxima(d);
  const std::size_t chains_per_term = terms.size() > 16 ? 3 : 8;
  for (const expression::block_evaluator& term : terms) {
    target_->begin_stage("searching the terms of the formula");
    const log_function log_term = [&](const double* x, std::span<double> values) {
      term(x, values);
      std::ranges::replace_if(values, [](double value) { return !(value < inf); }, -inf);
    };
    const log_function log_term_in_box = [&](const double* x, std::span<double> values) {
      log_term(x, values);
      for (std::size_t n = 0; n < values.size(); ++n) {
        if (!support.contains(x + n * d)) values[n] = -inf;
      }
    };
    const auto scores = to_log_masses(evaluate_cloud(log_term_in_box, points), points);
    const point_cloud starts = select_highest(points, scores, chains_per_term);
    metropolis_chains chains(log_term_in_box, starts, support, *random_);
    chains.burn_in(2 * metropolis_chains::count_burn_in_steps(d), ascent_temperature);
    for (std::size_t c = 0; c < chains.size(); ++c) {
      hints_.add(find_local_maximum(log_term, chains.positions()[c], support).data());
      if (c >= max_pole_candidates) continue;
      double log_value = 0;
      log_term_in_box(hints_[hints_.size() - 1], {&log_value, 1});
      maxima.add(hints_[hints_.size() - 1], log_value - evaluate_cloud(log_term, starts).back());
    }
  }
  // The analysis of poles has a budget, so the terms with the largest increase come first.
  std::ranges::replace_if(maxima.weights, [](double delta) { return !(delta > 0); }, 0);
  pole_candidates_.append(select_highest(maxima, maxima.weights, maxima.size()));
}

point_cloud mode_search::select_nonzero_hints() {
  const std::vector<double> log_f = target_->log_values(hints_);
  point_cloud nonzero(hints_.dimension);
  for (std::size_t n = 0; n < log_f.size(); ++n) {
    if (log_f[n] > -inf) nonzero.add(hints_[n]);
  }
  return nonzero;
}

point_cloud mode_search::find_modes() {
  constexpr std::size_t min_scan_size = 16;
  constexpr int max_scans = 40;
  constexpr std::size_t max_chains = 192;
  constexpr std::size_t max_ranked_candidates = 32;
  const std::size_t d = target_->dimension();
  add_term_maxima_to_hints();
  target_->begin_stage("searching for the mass");
  point_cloud starts = select_nonzero_hints();
  const std::size_t hint_count = starts.size();
  scan_box(min_scan_size, nullptr);  // Measures the evaluation rate, for budgets under max_seconds.
  point_cloud ranked(d);
  for (int attempt = 0; attempt < max_scans && (attempt == 0 || starts.empty()); ++attempt) {
    const std::size_t size = target_->resolve_budget(initial_scan_budget) + min_scan_size;
    const auto [points, log_f, uniform_count] = scan_box(size, nullptr);
    ranked = select_highest(points, to_log_masses(log_f, points), size / 4 + 1);
    if (!ranked.empty()) starts.add(ranked[0]);
  }
  if (starts.empty()) {
    target_->require_no_pending_values();
    throw invalid_argument(fmt::format(
        "f is zero at all {} points tried; add a point where f > 0 to options::points, shrink the "
        "box, or pass its logarithm with log_density if it underflows",
        target_->evaluations()));
  }
  target_->set_reference_point(ranked.empty() ? starts[0] : ranked[0]);

  // The best points cluster on one mode, so the other starts have random ranks.
  const std::size_t budget = target_->resolve_budget(mode_chain_budget);
  const chain_plan plan(budget * max_chains / (max_chains + hint_count), max_chains,
                        2 * metropolis_chains::count_burn_in_steps(d));
  const point_cloud hints = starts;
  for (std::size_t c = 0; c < plan.count; ++c) {
    const double rank = std::pow(random_->uniform(), 3) * static_cast<double>(ranked.size());
    starts.add(ranked.empty() ? hints[c % hint_count] : ranked[static_cast<std::size_t>(rank)]);
  }
  metropolis_chains chains(log_f_, starts, target_->support(), *random_);
  chains.burn_in(plan.steps * 2 / 3, 1);
  const std::size_t path_size = 12 + 4 * d;
  const std::vector<point_cloud> paths = chains.record_paths(plan.steps / 3, path_size);
  mode_candidates_ = chains.positions();
  for (std::size_t n = 0; n < std::min(ranked.size(), max_ranked_candidates); ++n) {
    mode_candidates_.add(ranked[n]);
  }

  // Drop the chains that are still in the tails, or on a mode with negligible mass.
  constexpr std::size_t reference_rank = 4;
  std::vector<double> log_masses(chains.size());
  for (std::size_t c = 0; c < chains.size(); ++c) log_masses[c] = chains.log_mass(c);
  const std::vector<std::size_t> heaviest = find_highest(log_masses, reference_rank);
  if (heaviest.empty()) throw invalid_argument("f changed to zero; it must be deterministic");
  const double min_log_mass = log_masses[heaviest.back()] - 14 - 2 * static_cast<double>(d);
  point_cloud cloud(d);
  for (std::size_t c = 0; c < chains.size(); ++c) {
    if (!(log_masses[c] < min_log_mass)) cloud.append(paths[c]);
  }
  return cloud;
}

// In the far tail of an unknown mode f is too small to notice, but it decreases towards the nearest
// known mass, where it should increase. The score is that decrease in ln f over `step_fraction`
// of the distance, and +inf if f is zero there.
std::vector<double> mode_search::score_slopes(const scan& scanned, const point_cloud& centres,
                                              const extent& mass, double step_fraction) {
  const std::size_t d = centres.dimension;
  std::vector<double> scales = mass.spread;
  for (double& scale : scales) scale = 1 / scale;
  point_cloud moved = scanned.cloud;
  for (std::size_t n = 0; n < moved.size(); ++n) {
    double* x = moved[n];
    std::pair<double, std::size_t> nearest{inf, 0};
    for (std::size_t k = 0; k < centres.size(); ++k) {
      double distance = 0;
      for (std::size_t i = 0; i < d; ++i) {
        const double offset = (x[i] - centres[k][i]) * scales[i];
        distance += offset * offset;
      }
      nearest = std::min(nearest, {distance, k});
    }
    for (std::size_t i = 0; i < d; ++i) x[i] += step_fraction * (centres[nearest.second][i] - x[i]);
  }
  std::vector<double> scores = target_->log_values(moved);
  for (std::size_t n = 0; n < scores.size(); ++n) {
    scores[n] = scanned.log_f[n] - scores[n];
  }
  return scores;
}

point_cloud mode_search::find_distant_slopes(const point_cloud& centres, const extent& mass,
                                             std::size_t count) {
  constexpr double step_fraction = 0.1;
  constexpr double min_log_f = -750;  // Replaces ln 0, so that such points are ranked by f.
  const std::size_t d = centres.dimension;
  const distant_points source(target_->support(), mass,
                              target_->resolve_budget(distant_scan_budget));
  point_cloud best(d);
  point_cloud points(d);
  for (std::size_t done = 0; done < source.size(); done += scan_chunk_size) {
    points.weights.resize(std::min(scan_chunk_size, source.size() - done));
    points.points.resize(points.size() * d);
    for (std::size_t n = 0; n < points.size(); ++n) source.draw_point(*random_, points[n]);
    const scan scanned = evaluate_scan(points);
    std::vector<double> scores = score_slopes(scanned, centres, mass, step_fraction);
    for (std::size_t n = 0; n < scores.size(); ++n) {
      if (scores[n] == inf) scores[n] = scanned.log_f[n] - min_log_f;
      if (!(scores[n] > 0)) scores[n] = -inf;
    }
    best.append(select_highest(scanned.cloud, scores, count));
  }
  return select_highest(best, best.weights, count);
}

point_cloud mode_search::find_outliers(const map_prediction& map, const point_cloud& known_mass,
                                       std::size_t count) {
  constexpr double step_fraction = 3e-4;
  constexpr std::size_t centre_count = 8;
  const std::size_t d = known_mass.dimension;
  const extent mass(known_mass);
  const box& support = target_->support();
  // A callable has no terms that reveal its modes, so the first scan around any mass is longer.
  const bool is_new_mass = !contains_mass(searched_box_, support, mass);
  const bool is_long = is_new_mass && !target_->function().source;
  const evaluation_budget long_budget{.max_count = d <= 3 ? 0x1p20 : 0x1p22, .max_fraction = 0.08};
  const std::size_t size = target_->resolve_budget(is_long ? long_budget : outlier_scan_budget) + 1;
  const point_cloud centres = known_mass.resample(centre_count, *random_);
  const double typical_log_f = target_->log_value(centres[0]);
  std::vector<point_cloud> best(3, point_cloud(d));
  std::size_t uniform_count = 0;
  for (std::size_t done = 0; done < size; done += scan_chunk_size) {
    const scan scanned = scan_box(std::min(scan_chunk_size, size - done), &mass);
    const auto& [points, log_f, chunk_uniform_count] = scanned;
    uniform_count += chunk_uniform_count;
    std::vector<double> slopes = score_slopes(scanned, centres, mass, step_fraction);
    std::ranges::replace(slopes, inf, -inf);  // These points are on the edge of a cut.
    best[0].append(select_highest(points, slopes, count));
    std::vector<double> residuals = evaluate_cloud(map.log_fit, points);
    std::vector<double> masses = evaluate_cloud(map.log_envelope, points);
    for (std::size_t n = 0; n < points.size(); ++n) {
      // A map's error in ln f grows with the depth below its modes, so residuals are scaled by it.
      residuals[n] = (log_f[n] - residuals[n]) / (20 + std::abs(typical_log_f - residuals[n]));
      masses[n] = log_f[n] > masses[n] ? log_f[n] + points.weights[n] : -inf;
    }
    best[1].append(select_highest(points, residuals, count));
    best[2].append(select_highest(points, masses, count));
  }
  // n uniform points miss a fraction 3 / n of the box with probability exp(-3).
  const double fraction = 3 / static_cast<double>(uniform_count + 3);
  if (is_new_mass || fraction <= smallest_fraction_) {
    smallest_fraction_ = fraction;
    searched_box_ = truncate_box(support, mass);
  }
  if (is_new_mass) pole_candidates_.append(select_highest(best[0], best[0].weights, count));
  point_cloud outliers = is_long ? find_distant_slopes(centres, mass, count) : point_cloud(d);
  for (const point_cloud& list : best) outliers.append(select_highest(list, list.weights, count));
  return outliers;
}

point_cloud mode_search::search_boxes(const map_prediction& map, const point_cloud& known_mass) {
  constexpr double root_sigmas = 1e4;
  constexpr double log_negligible_fraction = -7;  // Of the tolerated mass.
  if (!target_->function().source) return point_cloud(known_mass.dimension);
  if (!boxes_) {
    const box root = truncate_box(target_->support(), extent(known_mass), root_sigmas);
    boxes_.emplace(*target_, *random_, root);
  }
  boxes_->add_leaves(map.log_envelope, map.log_tolerated_mass + log_negligible_fraction);
  const std::size_t max_count = target_->resolve_budget(outlier_scan_budget) + 1;
  const point_cloud violations = select_box_violations(map);
  return select_highest(violations, violations.weights, max_count);
}

point_cloud mode_search::select_box_violations(const map_prediction& map) const {
  return boxes_ ? boxes_->select_violations(map.log_envelope, map.log_tolerated_mass)
                : point_cloud(target_->dimension());
}

point_cloud mode_search::collect_test_points(const map_prediction& map,
                                             const point_cloud& known_mass) {
  constexpr std::size_t max_chains = 96;
  constexpr std::size_t known_mass_stride = 4;
  const chain_plan plan(target_->resolve_budget(outlier_chain_budget), max_chains,
                        metropolis_chains::count_burn_in_steps(known_mass.dimension));
  point_cloud points = select_nonzero_hints();
  points.append(find_outliers(map, known_mass, plan.count / 3));
  metropolis_chains chains(log_f_, points, target_->support(), *random_);
  const std::size_t max_steps = target_->resolve_budget(ascent_budget) / (points.size() + 1);
  chains.burn_in(std::min(plan.steps, max_steps), ascent_temperature);
  local_maxima_.append(chains.positions());
  mode_candidates_.append(chains.positions());
  points.append(local_maxima_);
  points.append(search_boxes(map, known_mass));
  for (std::size_t n = 0; n < known_mass.size(); n += known_mass_stride) points.add(known_mass[n]);
  return points;
}

std::vector<point_cloud> mode_search::find_violations(const map_prediction& map,
                                                      const point_cloud& known_mass) {
  constexpr std::size_t max_chains = 64;
  constexpr double min_log_ratio = 1e-9;
  target_->begin_stage("searching for missed peaks");
  const std::size_t d = known_mass.dimension;
  // ln(f - envelope), and -inf where f is under the envelope.
  const log_function log_violation = [&](const double* points, std::span<double> values) {
    std::vector<double> envelope(values.size());
    log_f_(points, values);
    map.log_envelope(points, envelope);
    for (std::size_t n = 0; n < values.size(); ++n) {
      const bool is_above = values[n] > envelope[n] + min_log_ratio;
      values[n] = is_above ? values[n] + std::log(-std::expm1(envelope[n] - values[n])) : -inf;
    }
  };
  const point_cloud points = collect_test_points(map, known_mass);
  auto order = find_highest(evaluate_cloud(log_violation, points), points.size());

  // Half of the starts are the highest. The rest are random, since a low plateau can be heavy.
  const chain_plan plan(target_->resolve_budget(violation_chain_budget), max_chains,
                        2 * metropolis_chains::count_burn_in_steps(d));
  for (std::size_t n = plan.count / 2; n < order.size(); ++n) {
    std::swap(order[n], order[n + random_->uniform_index(order.size() - n)]);
  }
  order.resize(std::min(order.size(), plan.count));
  if (order.empty()) return {};
  point_cloud starts(d);
  for (const std::size_t n : order) starts.add(points[n]);
  metropolis_chains chains(log_violation, starts, target_->support(), *random_);
  chains.burn_in(plan.steps / 2, 1);
  const std::size_t path_size = 32 + 16 * d;
  return chains.record_paths(plan.steps / 2, path_size);
}

}  // namespace entrodraw::joint
