#include "multivariate/autoregressive/autoregressive_learner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include <entrodraw/detail/alias_table.hpp>

#include "multivariate/model/segment.hpp"
#include "support/parallel.hpp"

namespace entrodraw::joint {
namespace {

constexpr std::size_t replay_batch_size = 256;
/// The padding keeps the rows of a block in different cache sets.
constexpr std::size_t replay_stride = replay_batch_size + simd::tile_columns;

constexpr double max_defensive_weight = 0.05;

/// Up to this fraction of training the map may restart. After it, each round explores outliers.
constexpr double max_restart_progress = 0.35;
/// The size of a generation of exploration, relative to the points that the round drew.
constexpr double generation_fraction = 0.2;

autoregressive_data make_architecture() {
  autoregressive_data data;
  data.width = 48;
  data.depth = 2;
  data.defensive_weight = max_defensive_weight;
  return data;
}

/// Random hidden layers, and outputs that spread the components evenly over the mass.
std::vector<float> draw_initial_weights(const simd::perceptron_shape& shape,
                                        const simd::conditional_axis& axis, random_stream& random) {
  constexpr double max_location = 2.5;
  constexpr double scale_per_spacing = 1.5;
  std::vector<float> weights(shape.count_weights());
  for (std::size_t layer = 0; layer < shape.depth; ++layer) {
    const double sigma = 1.4 / std::sqrt(static_cast<double>(shape.count_inputs(layer)));
    for (std::size_t row = 0; row < shape.width; ++row) {
      std::generate_n(&weights[shape.get_offset(layer) + row * shape.count_columns(layer)],
                      shape.count_inputs(layer),
                      [&] { return static_cast<float>(sigma * random.normal()); });
    }
  }
  if (axis.bin_count > 0) return weights;
  const auto set_bias = [&](std::size_t row, double value) {
    weights[shape.get_offset(shape.depth) + row * shape.width] = static_cast<float>(value);
  };
  const double lower = std::max(axis.lower, -max_location);
  const double spacing = (std::min(axis.upper, max_location) - lower) / (simd::component_count - 1);
  for (std::size_t k = 0; k < simd::component_count; ++k) {
    const double location = lower + spacing * static_cast<double>(k);
    set_bias(simd::output_row::logits + k, -location * location / 4);
    set_bias(simd::output_row::offsets + k, location);
    set_bias(simd::output_row::left_scales + k, std::log(scale_per_spacing * spacing));
    set_bias(simd::output_row::right_scales + k, std::log(scale_per_spacing * spacing));
  }
  return weights;
}

/// The extent of `mass`, with each spread reduced to that of the central half if the tails are
/// heavy.
extent measure_core(const point_cloud& mass) {
  constexpr double normal_interquartile_range = 1.349;
  constexpr double min_ratio = 0.125;
  extent core(mass);
  for (std::size_t i = 0; i < mass.dimension; ++i) {
    const std::vector<double> x = mass.quantiles(i, std::array{0.25, 0.75});
    core.spread[i] = std::clamp((x[1] - x[0]) / normal_interquartile_range,
                                min_ratio * core.spread[i], core.spread[i]);
  }
  return core;
}

point_cloud draw_cloud(const proposal_map& map, std::size_t dimension, random_stream& random) {
  constexpr std::size_t count = 1024;
  point_cloud cloud(dimension);
  proposals drawn;
  while (cloud.size() < count) {
    map.propose(random.words(), simd::block_size, drawn);
    for (std::size_t n = 0; n < drawn.count; ++n) cloud.add(&drawn.points[n * dimension]);
  }
  return cloud;
}

double get_divergence_order(double progress) {
  constexpr double final_order = 4;
  constexpr double ramp_start = 0.2;
  constexpr double ramp_length = 0.5;
  return std::lerp(1, final_order, std::clamp((progress - ramp_start) / ramp_length, 0.0, 1.0));
}

/// In a long training, a good map is limited by the noise of its steps, which blurs the edges of
/// cuts. A poor map, which has a large `defensive_weight`, still needs the full rate.
double compute_rate_factor(int step_count, double defensive_weight) {
  constexpr double max_steps_at_full_rate = 3500;
  return std::lerp(std::min(std::sqrt(max_steps_at_full_rate / step_count), 1.0), 1,
                   defensive_weight / max_defensive_weight);
}

}  // namespace

autoregressive_learner::autoregressive_learner(target_density& target, random_stream& random,
                                               const point_cloud& mass,
                                               std::optional<autoregressive_data> initial)
    : target_(&target),
      random_(&random),
      is_warm_(initial.has_value()),
      data_(std::move(initial).value_or(make_architecture())),
      fitted_mass_(mass),
      features_(count_features(target.dimension()) * replay_stride) {
  std::fill_n(features_.begin(), replay_batch_size, 1.0F);
  data_.bin_counts = get_bin_counts(target.model());
  if (!is_warm_) data_.face_margins = measure_pole_margins(target, mass, data_);
  // The standardization of a trained map can be far from the mass that it represents.
  if (is_warm_) {
    point_cloud points = draw_cloud(*make_map(), target.dimension(), random);
    fitted_mass_ = measure_core(warp_cloud(std::move(points), target.support(), data_));
  }
  initialize(measure_core(warp_cloud(mass, target.support(), data_)));
}

bool autoregressive_learner::is_far(const extent& mass, std::size_t axis) const {
  constexpr double max_shift = 2;
  constexpr double max_log_change = 1.1;
  const double shift = std::abs(mass.centre[axis] - fitted_mass_.centre[axis]) /
                       std::max(mass.spread[axis], fitted_mass_.spread[axis]);
  const double log_change = std::abs(std::log(mass.spread[axis] / fitted_mass_.spread[axis]));
  return data_.bin_counts[axis] == 0 && (shift > max_shift || log_change > max_log_change);
}

void autoregressive_learner::move_axis(const extent& mass, std::size_t axis) {
  const box ranges = get_warped_box(target_->support(), data_);
  const double ratio = mass.spread[axis] / fitted_mass_.spread[axis];
  const double centre =
      mass.centre[axis] + ratio * (data_.centres[axis] - fitted_mass_.centre[axis]);
  data_.centres[axis] = clamp_to_interior(centre, ranges.lower[axis], ranges.upper[axis]);
  data_.spreads[axis] = std::min(ratio * data_.spreads[axis], ranges.width(axis));
  fitted_mass_.centre[axis] = mass.centre[axis];
  fitted_mass_.spread[axis] = mass.spread[axis];
}

void autoregressive_learner::initialize(const extent& mass) {
  const std::size_t d = target_->dimension();
  if (!is_warm_) {
    fitted_mass_ = mass;
    data_.centres = mass.centre;
    data_.spreads = mass.spread;
  }
  data_.weights.resize(d);
  axes_.clear();
  conditionals_.clear();
  for (std::size_t i = 0; i < d; ++i) {
    if (is_far(mass, i)) move_axis(mass, i);
    add_conditional(i);
  }
}

bool autoregressive_learner::restandardize() {
  constexpr std::size_t max_sample_size = 2048;
  constexpr double min_effective_size = 50;
  const std::size_t d = axes_.size();
  std::vector<double> masses(evaluations_.size());
  std::ranges::transform(evaluations_, masses.begin(), [this](const evaluation& point) {
    return compute_terms(point, 1).positive;
  });
  const double step = std::reduce(masses.begin(), masses.end()) / max_sample_size;
  point_cloud sample(d);
  std::vector<double> x(d);
  for (std::size_t n = 0; n < masses.size(); ++n) {
    if (!(masses[n] > step * random_->uniform())) continue;
    for (std::size_t i = 0; i < d; ++i) x[i] = axes_[i].to_outer(coordinates_[n * d + i]);
    sample.add(x.data(), std::max(masses[n], step));
  }
  if (sample.effective_size() < min_effective_size) return false;
  bool has_moved = false;
  // A smaller sample suggests spurious warps, which hide the period of an angle.
  constexpr double min_size_for_warps = 1000;
  if (!is_warm_ && !has_sampled_margins_ && sample.effective_size() > min_size_for_warps) {
    has_sampled_margins_ = true;
    const auto margins = choose_face_margins(sample, target_->support(), data_);
    has_moved = std::exchange(data_.face_margins, margins) != margins;
  }
  const extent mass = measure_core(warp_cloud(std::move(sample), target_->support(), data_));
  for (std::size_t i = 0; i < d; ++i) has_moved = has_moved || is_far(mass, i);
  if (!has_moved) return false;

  const std::vector<standardized_axis> old_axes = axes_;
  const std::vector<float> old_coordinates = std::exchange(coordinates_, {});
  const std::vector<evaluation> old_evaluations = std::exchange(evaluations_, {});
  initialize(mass);
  for (std::size_t n = 0; n < old_evaluations.size(); ++n) {
    double log_jacobian = 0;
    for (std::size_t i = 0; i < d; ++i) {
      x[i] = old_axes[i].to_outer(old_coordinates[n * d + i]);
      log_jacobian += old_axes[i].compute_log_derivative(old_coordinates[n * d + i]);
    }
    const auto [log_f, log_g, log_q] = old_evaluations[n];
    add_evaluation(x.data(), log_f - log_jacobian, log_g - log_jacobian, log_q - log_jacobian);
  }
  return true;
}

double autoregressive_learner::predict_trial_cost(std::size_t dimension) {
  return estimate_pass_cost(make_architecture(), dimension);
}

// The points of one generation are parents in the next, and so spread along a narrow region. A map
// that is good enough for the minimum defensive weight has few such regions.
int autoregressive_learner::count_generations(double progress) const {
  if (progress < max_restart_progress) return 0;
  return data_.defensive_weight > min_defensive_weight ? 3 : 1;
}

double autoregressive_learner::get_drawn_fraction(double progress) const {
  return 1 / (1 + generation_fraction * count_generations(progress));
}

void autoregressive_learner::add_conditional(std::size_t axis) {
  const simd::perceptron_shape shape = get_perceptron_shape(data_, axis);
  axes_.emplace_back(target_->support(), data_, axis);
  if (!is_warm_) {
    data_.weights[axis] = draw_initial_weights(shape, axes_[axis].conditional, *random_);
  }
  conditional_state& state = conditionals_.emplace_back();
  for (std::size_t layer = 0; layer <= shape.depth; ++layer) {
    state.optimizers.emplace_back(shape.count_rows(layer), shape.count_columns(layer));
  }
  state.gradient.resize(shape.count_weights());
  state.hidden.resize(shape.depth * shape.width * replay_stride);
  state.slopes.resize(state.hidden.size());
  state.outputs.resize(shape.output_count * replay_stride);
  state.y.resize(replay_batch_size);
  state.log_q.resize(replay_batch_size);
}

map_pointer autoregressive_learner::make_map() const {
  autoregressive_data data = data_;
  for (std::vector<float>& weights : data.weights) {
    for (float& w : weights)
      w = std::fmin(std::fmax(w, -max_perceptron_weight), max_perceptron_weight);
  }
  return std::make_shared<autoregressive_map>(target_->support(), std::move(data));
}

void autoregressive_learner::add_evaluation(const double* x, double log_f, double log_g,
                                            double log_q) {
  double log_jacobian = 0;
  for (const standardized_axis& axis : axes_) {
    const double y = axis.to_inner(*x++);
    coordinates_.push_back(static_cast<float>(y));
    log_jacobian += axis.compute_log_derivative(y);
  }
  evaluations_.push_back({log_f + log_jacobian, static_cast<float>(log_g + log_jacobian),
                          static_cast<float>(log_q + log_jacobian)});
}

// The cap is such that no point has more than 1 / sqrt(n) of the capped sum. While the map is poor,
// training then moves it towards the best points without collapsing onto one.
void autoregressive_learner::update_weight_scale(std::size_t first) {
  constexpr int cap_iterations = 8;
  const auto count = static_cast<double>(evaluations_.size() - first);
  std::vector<double> weights;
  for (const evaluation& point : std::span(evaluations_).subspan(first)) {
    if (point.log_f > -inf) weights.push_back(point.log_f - point.log_g);
  }
  if (weights.empty()) return;
  const double min_count =
      std::min(std::ceil(std::sqrt(count)), static_cast<double>(weights.size()));
  const auto last = weights.begin() + static_cast<std::ptrdiff_t>(min_count) - 1;
  std::ranges::nth_element(weights, last, std::greater<>());
  const double log_base = *last;
  for (double& weight : weights) weight = std::exp(weight - log_base);
  double cap = 1;
  for (int iteration = 0; iteration < cap_iterations; ++iteration) {
    double sum = 0;
    for (const double weight : weights) sum += std::min(weight, cap);
    cap = sum / min_count;
  }
  max_weight_ = count / min_count;
  log_unit_ = log_base + std::log(cap / max_weight_);
  double mean_square = 0;
  for (const double weight : weights)
    mean_square += std::pow(std::min(weight / cap, 1.0) * max_weight_, 2) / count;
  set_regularization(mean_square - 1);
}

// The broad component adds its weight to the variance, and bounds the weights in the regions that a
// poor map has missed.
void autoregressive_learner::set_regularization(double variance) {
  constexpr double weight_per_variance = 0.02;
  data_.defensive_weight =
      std::clamp(weight_per_variance * variance, min_defensive_weight, max_defensive_weight);
  // A poor map has larger weights to flatten, and noisier gradients, which overfit sooner.
  const double fraction = data_.defensive_weight / max_defensive_weight;
  log_steep_limit_ = std::log(std::lerp(6, 15, fraction));
  total_weight_decay_ = std::lerp(100, 2400, fraction);
  for (std::size_t i = 0; i < axes_.size(); ++i) axes_[i] = {target_->support(), data_, i};
}

// The map itself rarely draws a second point where it is far too small.
void autoregressive_learner::explore_outliers(std::size_t first, std::size_t count) {
  constexpr double move_probability = 0.35;
  constexpr double min_log_step = -3.5;
  // The cap spreads the points over many such regions, instead of the one with the largest weight.
  const double max_log_w = std::log(std::min(max_weight_, 20.0));
  const std::size_t d = axes_.size();
  std::vector<double> scores;
  for (std::size_t n = first; n < evaluations_.size(); ++n) {
    const auto [log_f, log_g, log_q] = evaluations_[n];
    const double log_w = std::clamp(log_f - log_unit_ - log_q, -10.0, max_log_w);
    // A new point counts as one draw, so its parent must not represent far less mass than that.
    const double log_mass = std::clamp(log_f - log_unit_ - log_g, -100.0, 0.0);
    scores.push_back(std::exp(3 * log_w + log_mass));
  }
  const detail::alias_table selector(scores);
  point_cloud cloud(d);
  std::array<double, max_dimension> x{};
  std::vector<std::uint64_t> words(replay_batch_size);
  std::vector<std::size_t> parents(replay_batch_size);
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t index = n % replay_batch_size;
    if (index == 0) {
      random_->words()(words.data(), words.size());
      std::ranges::transform(words, parents.begin(),
                             [&](std::uint64_t word) { return first + selector(word); });
      evaluate_batch(parents);
    }
    const float* parent = &coordinates_[parents[index] * d];
    const std::size_t forced_axis = random_->uniform_index(d);
    for (std::size_t i = 0; i < d; ++i) {
      const simd::conditional_axis& range = axes_[i].conditional;
      double y = parent[i];
      if (i == forced_axis || random_->uniform() < move_probability) {
        // Every second point stays within the width of the conditional, about 1 / its density, to
        // extend a narrow region. The others can reach a separate one.
        const double log_width = n % 2 == 0 ? -std::fmax(conditionals_[i].log_q[index], 0.0F) : 0;
        y += std::exp(log_width + min_log_step * random_->uniform()) * random_->normal();
      }
      x[i] = axes_[i].to_outer(y > range.lower && y < range.upper ? y : parent[i]);
    }
    cloud.add(x.data());
  }
  cloud.weights = target_->log_values(cloud);
  add_search_points(cloud, 1);
}

// The gradient vanishes at q = f wherever the points lie, so these need no exact density. They
// count as draws from q max(1, w)^power. Beyond the cap they count less, since such a w usually
// marks a pole or a rounding error that has no mass.
void autoregressive_learner::add_search_points(const point_cloud& cloud, double power) {
  const map_pointer map = make_map();
  simd::column log_q;
  for (std::size_t first = 0; first < cloud.size(); first += simd::block_size) {
    const std::size_t size = std::min(simd::block_size, cloud.size() - first);
    map->log_proposal(cloud[first], size, log_q);
    for (std::size_t n = 0; n < size; ++n) {
      const double log_f = cloud.weights[first + n];
      const double log_w = log_f - log_unit_ - log_q[n];
      const double log_g =
          log_q[n] + power * std::max(log_w, 0.0) + std::max(log_w - std::log(max_weight_), 0.0);
      add_evaluation(cloud[first + n], log_f, log_g, log_q[n]);
    }
  }
}

// The balance heuristic over all rounds would need every past map at every point. The mean of the
// point's own g and the current q stands in for their mixture, and bounds the importance ratio.
autoregressive_learner::gradient_terms autoregressive_learner::compute_terms(
    const evaluation& point, double order) const {
  constexpr double max_log_ratio = 100;
  const double ratio =
      2 / (1 + std::exp(std::min<double>(point.log_g - point.log_q, max_log_ratio)));
  if (point.log_f == -inf) return {0, ratio};
  const double log_w = point.log_f - log_unit_ - point.log_q;
  const double log_steep = (order - 1) * std::min(log_w, log_steep_limit_);
  // The cap is on f over the mixture. A cap on w would suppress the points of a region where q has
  // fallen far below g, so that q could not return to it.
  const double log_mass = point.log_f - log_unit_ - point.log_g;
  const double mass = 2 / (std::exp(std::min(-log_w, max_log_ratio)) +
                           std::exp(std::min(-log_mass, max_log_ratio)));
  return {std::min(mass, max_weight_) * std::exp(log_steep), ratio};
}

// Points are replayed in proportion to the size of their terms, which lowers the gradient's noise.
std::vector<double> autoregressive_learner::compute_priorities(double order) {
  constexpr double max_priority = 30;
  constexpr double min_priority = 0.05;
  std::vector<gradient_terms> terms(evaluations_.size());
  gradient_terms sum{min_magnitude, min_magnitude};
  for (std::size_t n = 0; n < terms.size(); ++n) {
    terms[n] = compute_terms(evaluations_[n], order);
    sum = {sum.positive + terms[n].positive, sum.baseline + terms[n].baseline};
  }
  mean_positive_ = sum.positive / sum.baseline;
  std::vector<double> priorities(terms.size());
  for (std::size_t n = 0; n < terms.size(); ++n) {
    priorities[n] = std::min(terms[n].positive / mean_positive_, max_priority) +
                    0.5 * terms[n].baseline + min_priority;
  }
  return priorities;
}

simd::perceptron_block autoregressive_learner::get_block(std::size_t axis) {
  conditional_state& state = conditionals_[axis];
  return {features_.data(),     state.hidden.data(), state.slopes.data(),
          state.outputs.data(), replay_batch_size,   replay_stride};
}

void autoregressive_learner::evaluate_batch(const std::vector<std::size_t>& batch) {
  const std::size_t d = axes_.size();
  for (std::size_t i = 0; i < d; ++i) {
    simd::float_vector& y = conditionals_[i].y;
    for (std::size_t n = 0; n < batch.size(); ++n) y[n] = coordinates_[batch[n] * d + i];
    simd::compute_features(axes_[i].conditional, y.data(), batch.size(),
                           &features_[count_features(i) * replay_stride], replay_stride);
  }
  support::for_each_index(d, target_->max_thread_count(), [&](std::size_t i) {
    conditional_state& state = conditionals_[i];
    simd::run_forward(get_perceptron_shape(data_, i), data_.weights[i].data(), get_block(i));
    simd::differentiate_conditional(axes_[i].conditional, state.y.data(), batch.size(),
                                    state.outputs.data(), replay_stride, state.log_q.data());
  });
  for (std::size_t n = 0; n < batch.size(); ++n) {
    float log_q = 0;
    for (const conditional_state& state : conditionals_) log_q += state.log_q[n];
    evaluations_[batch[n]].log_q = log_q;
  }
}

void autoregressive_learner::apply_gradient(const simd::float_vector& coefficients, double rate,
                                            double weight_decay) {
  support::for_each_index(axes_.size(), target_->max_thread_count(), [&](std::size_t i) {
    conditional_state& state = conditionals_[i];
    const simd::perceptron_shape shape = get_perceptron_shape(data_, i);
    float* weights = data_.weights[i].data();
    simd::run_backward(shape, weights, get_block(i), coefficients.data(), state.gradient.data());
    if (!std::isfinite(state.gradient[0])) return;
    for (std::size_t layer = 0; layer <= shape.depth; ++layer) {
      const std::size_t offset = shape.get_offset(layer);
      state.optimizers[layer].apply_step(weights + offset, &state.gradient[offset], rate,
                                         weight_decay);
    }
  });
}

void autoregressive_learner::replay(double point_count, int round, int round_count) {
  constexpr double max_rate = 0.012;
  constexpr double baseline_weight = 0.9;
  constexpr double max_term = 16;  // A stale priority can be far too low.
  // A warm start skips the first part of the schedule, whose steps would erase the map.
  const double skipped = is_warm_ ? 0.45 : 0;
  const double first_progress = 1.0 * round / round_count;
  const std::size_t first_drawn = explored_count_;
  const std::size_t drawn_count = evaluations_.size() - first_drawn;
  update_weight_scale(first_drawn);
  explored_count_ = evaluations_.size();
  if (log_unit_ == -inf) return;
  if (first_progress < max_restart_progress) {
    if (restandardize()) point_count *= 2;
  } else {
    const evaluation_budget budget{generation_fraction * static_cast<double>(drawn_count)};
    for (int generation = 0; generation < count_generations(first_progress); ++generation) {
      explore_outliers(drawn_count_, target_->resolve_budget(budget));
    }
    // A search also visits maxima that have no mass, so its largest weights must not dominate.
    add_search_points(target_->take_log(), get_divergence_order(1) + 1);
  }
  drawn_count_ = std::exchange(explored_count_, evaluations_.size());
  const double order = get_divergence_order(std::lerp(skipped, 1, first_progress));
  const std::vector<double> priorities = compute_priorities(order);
  const detail::alias_table selector(priorities);
  std::vector<std::uint64_t> words(replay_batch_size);
  std::vector<std::size_t> batch(replay_batch_size);
  std::vector<gradient_terms> terms(replay_batch_size);
  simd::float_vector coefficients(replay_batch_size);
  const auto step_count = static_cast<int>(std::ceil(point_count / replay_batch_size));
  // The weights decay over a fixed fraction of training, which limits overfitting.
  const double weight_decay =
      is_warm_ ? 0 : std::min(total_weight_decay_ / (step_count * round_count), 0.2);
  const double rate_factor = compute_rate_factor(step_count * round_count, data_.defensive_weight);
  for (int step = 0; step < step_count; ++step) {
    target_->check_limits(0);
    random_->words()(words.data(), words.size());
    std::ranges::transform(words, batch.begin(), std::cref(selector));
    evaluate_batch(batch);
    gradient_terms sum{0, 0};
    for (std::size_t n = 0; n < batch.size(); ++n) {
      const auto [positive, baseline] = compute_terms(evaluations_[batch[n]], order);
      terms[n] = {std::min(positive / mean_positive_ / priorities[batch[n]], max_term),
                  std::min(baseline / priorities[batch[n]], max_term)};
      sum = {sum.positive + terms[n].positive, sum.baseline + terms[n].baseline};
    }
    if (!(sum.positive > 0)) continue;
    for (std::size_t n = 0; n < batch.size(); ++n) {
      const double value =
          terms[n].positive / sum.positive - baseline_weight * terms[n].baseline / sum.baseline;
      coefficients[n] = std::abs(value) > 1e-12 ? static_cast<float>(value) : 0;  // No subnormals.
    }
    const double progress = std::lerp(skipped, 1, (round + 1.0 * step / step_count) / round_count);
    apply_gradient(coefficients, rate_factor * max_rate * std::pow(1 - progress, 2),
                   weight_decay / rate_factor);
  }
}

}  // namespace entrodraw::joint
