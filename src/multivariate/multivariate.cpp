#include <entrodraw/multivariate.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/model_file.hpp"
#include "multivariate/integration.hpp"
#include "multivariate/model/segment.hpp"
#include "multivariate/rejection.hpp"
#include "multivariate/search/invalid_value.hpp"
#include "multivariate/serialization.hpp"
#include "multivariate/state.hpp"
#include "multivariate/training.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"

namespace entrodraw {
namespace {

using detail::joint_state;
using expression::joint_function;
using joint::function_type;
using joint::trained_model;
using joint_point = std::array<double, joint::max_dimension>;

template <class... Args>
void require_argument(bool is_valid, fmt::format_string<Args...> message, Args&&... args) {
  if (!is_valid) throw invalid_argument(fmt::format(message, std::forward<Args>(args)...));
}

void require_distinct_names(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    require_argument(name.empty() || std::ranges::count(names, name) == 1,
                     "the variable name {} is used twice; give each variable its own name", name);
  }
}

void check_options(const options& settings, const trained_model& model) {
  constexpr std::size_t max_hints = 4096;
  const auto& [lower, upper] = model.support;
  const double tolerance = settings.tolerance;
  require_argument(tolerance == 0 || (tolerance >= 1e-6 && tolerance <= 0.1),
                   "tolerance must be from 1e-6 to 0.1, got {}", tolerance);
  require_argument(settings.max_seconds >= 0, "max_seconds is negative ({}); use 0 for no limit",
                   settings.max_seconds);
  require_argument(settings.evaluation_seconds >= 0 && settings.evaluation_seconds < 1e9,
                   "evaluation_seconds must be from 0 to 1e9, got {}", settings.evaluation_seconds);
  const std::size_t d = model.names.size();
  const std::size_t size = settings.points.size();
  require_argument(size % d == 0 && size <= max_hints * d,
                   "options::points has size {}; give {} coordinates for each of at most {} points",
                   size, d, max_hints);
  for (std::size_t n = 0; n < size; ++n) {
    const double x = settings.points[n];
    require_argument(std::isfinite(x) && x >= lower[n % d] && x <= upper[n % d],
                     "point {} of options::points has {} = {}, out of range [{}, {}]", n / d + 1,
                     model.names[n % d], x, lower[n % d], upper[n % d]);
  }
}

double evaluate_log(const joint_function& f, const trained_model& model, const double* x) {
  const auto guard = support::suspend_enabled_traps();
  double value = 0;
  f.evaluate(x, 1, &value);
  // Without volatile, clang computes the logarithm after the traps are restored.
  const volatile double logarithm = joint::to_log_f(value, f, model);
  return logarithm;
}

/// Compares `input` with the check points of `model`, whose bound holds only for the trained f.
joint::user_functions restore_functions(detail::joint_input input, const options& settings,
                                        const trained_model& model) {
  constexpr double max_difference = 1e-6;
  require_argument(model.has_cut == static_cast<bool>(settings.cut) &&
                       model.channel_count == settings.channels.size(),
                   "this model was trained with {} cut and {} channels; pass the same options, as "
                   "in load<multivariate>(path, f, settings)",
                   model.has_cut ? "a" : "no", model.channel_count);
  joint::user_functions user = joint::make_user_functions(std::move(input), settings, model);
  for (std::size_t n = 0; n < model.check_values.size(); ++n) {
    const double actual =
        evaluate_log(user.target, model, &model.check_points[n * model.names.size()]);
    const double expected = model.check_values[n];
    require_argument(expected == -inf || std::abs(actual - expected) <= max_difference,
                     "f is not the function that this model was trained for: ln f is {:.9g} at a "
                     "check point, expected {:.9g}; pass the same f, or train again",
                     actual, expected);
  }
  return user;
}

const joint_function& require_function(const joint_state& state) {
  if (state.user.target.evaluate) return state.user.target;
  require_argument(!state.data.has_cut && state.data.channel_count == 0,
                   "this model was trained with a cut or channels, which a file cannot store; pass "
                   "them to load, as in load<multivariate>(path, f, settings)");
  throw invalid_argument(
      "this model was trained on a callable, which a file cannot store; pass it to load, as in "
      "load<multivariate>(path, f), or use weighted draws");
}

void require_no_channels(const joint_state& state, const char* member) {
  require_argument(state.data.channel_count == 0,
                   "{} is not supported with channels, since several of them reach each point; use "
                   "generate_weighted, or integrate",
                   member);
}

void require_one_to_one(const joint_state& state, const char* member) {
  require_no_channels(state, member);
  require_argument(state.data.integer_axes.empty(),
                   "{} is not supported with integer variables, since an interval of u gives each "
                   "value; use the density that decode or generate_weighted returns",
                   member);
}

/// Calls `draw(points, first, count)` for blocks of points of the map's own box, and converts them
/// to the user's. `densities` may be null.
template <class Draw>
void draw_user_points(const joint_state& state, double* points, double* densities,
                      std::size_t count, const Draw& draw) {
  if (state.data.channel_count == 0) {
    draw(points, 0, count);
    state.rounder.round_points(points, count);
    return;
  }
  require_function(state);
  const std::size_t d = state.variables.size();
  const joint::channel_set& channels = *state.user.channels;
  simd::point_rows inner;
  for (std::size_t first = 0; first < count; first += simd::block_size) {
    const std::size_t size = std::min(simd::block_size, count - first);
    draw(inner.data(), first, size);
    for (std::size_t n = 0; n < size; ++n) {
      double* x = points + (first + n) * d;
      const bool is_inside = channels.decode(&inner[n * (d + 1)], x);
      // Such a trial still counts, with a weight of zero.
      if (!is_inside) channels.decode(state.data.check_points.data(), x);
      if (densities) densities[first + n] *= is_inside ? channels.compute_density(x) : inf;
    }
  }
}

/// `weights` and `counts` may be null.
void draw_accepted(const joint_state& state, double* points, double* weights, std::size_t count,
                   detail::word_source words, tally* counts) {
  const auto guard = support::suspend_enabled_traps();
  tally unused;
  if (!counts) counts = &unused;
  if (state.data.source == function_type::none) {
    joint::draw_from_map(*state.map, state.variables.size(), words, points, nullptr, count);
    if (weights) std::fill_n(weights, count, 1);
    counts->events += count;
    return;
  }
  draw_user_points(state, points, nullptr, count,
                   [&](double* x, std::size_t first, std::size_t size) {
                     joint::draw_unweighted(*state.map, require_function(state), state.data, words,
                                            x, weights ? weights + first : nullptr, size, *counts);
                   });
}

/// Copies `x` to `inside`, moved off any face. Returns false unless it is finite and in the box.
bool copy_to_interior(const joint::box& support, const double* x, joint_point& inside) {
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    if (!std::isfinite(x[i]) || x[i] < support.lower[i] || x[i] > support.upper[i]) return false;
    inside[i] = joint::clamp_to_interior(x[i], support.lower[i], support.upper[i]);
  }
  return true;
}

double compute_log_map_density(const joint_state& state, const double* x) {
  joint_point inside{};
  joint_point u{};
  if (!copy_to_interior(state.data.support, x, inside)) return -inf;
  const auto guard = support::suspend_enabled_traps();
  if (state.map->is_truncated()) return state.map->encode(inside.data(), u.data());
  simd::column log_q;
  state.map->log_proposal(inside.data(), 1, log_q);
  return log_q[0];
}

}  // namespace

std::shared_ptr<const joint_state> multivariate::train(detail::joint_input f,
                                                       const std::vector<variable>& variables,
                                                       const options& settings) {
  constexpr double full_tolerance = 1e-4;
  constexpr double partial_tolerance = 1e-2;
  const support::floating_point_guard guard;
  trained_model model = joint::make_untrained_model(variables);
  support::require_standard_method(settings, "a multivariate");
  require_distinct_names(model.names);
  check_options(settings, model);
  model.is_partial = settings.unweighting == unweighting::partial;
  model.has_cut = static_cast<bool>(settings.cut);
  const double default_tolerance = model.is_partial ? partial_tolerance : full_tolerance;
  model.measured.tolerance = settings.tolerance != 0 ? settings.tolerance : default_tolerance;
  model.source = f.evaluate ? function_type::callable : function_type::formula;
  model.is_logarithm = f.is_logarithm;
  model.formula = f.formula;
  for (const auto& [name, value] : settings.constants) {
    model.constant_names.push_back(name);
    model.constant_values.push_back(value);
  }
  if (!settings.channels.empty()) joint::add_channel_selector(settings, model);
  joint::user_functions user = joint::make_user_functions(std::move(f), settings, model);
  const std::size_t check_count = user.channels ? user.channels->check_consistency(user.f) : 0;
  options limits = settings;
  if (limits.max_evaluations > check_count) limits.max_evaluations -= check_count;
  joint::train_model(user.target, limits, model);
  model.measured.evaluations += check_count;
  return std::make_shared<joint_state>(std::move(model), std::move(user));
}

std::size_t multivariate::dimension() const noexcept { return state_->variables.size(); }
const std::vector<variable>& multivariate::variables() const noexcept { return state_->variables; }
const multivariate_report& multivariate::report() const noexcept { return state_->report; }

std::string to_string(const multivariate_report& report) {
  return fmt::format(
      "method          {}\nmisplaced       {:.2g} +- {:.2g} (tolerance {:.2g})\n"
      "acceptance      {:.3g}\nevaluations     {}\nsize            {} bytes\n",
      report.method, report.misplaced, report.misplaced_error, report.tolerance, report.acceptance,
      report.evaluations, report.bytes);
}

integral_result multivariate::integral() const noexcept {
  return joint::make_integral(state_->data.measured);
}

integral_result multivariate::estimate_integral(std::size_t evaluations, std::uint64_t seed) const {
  if (state_->data.source == function_type::none) return integral();
  return estimate_integrals(evaluations, seed, 1,
                            [](const double*, double* value) { *value = 1; })[0];
}

std::vector<integral_result> multivariate::estimate_integrals(
    std::size_t evaluations, std::uint64_t seed, std::size_t count,
    const joint::observable_function& observables) const {
  constexpr std::size_t min_evaluations = 1000;  // Fewer give an unreliable error estimate.
  require_argument(state_->data.source != function_type::none,
                   "integrate: this model was fitted to observations and has no f; average the "
                   "observables over generate_random");
  require_argument(evaluations >= min_evaluations,
                   "integrate: evaluations must be at least {}, got {}", min_evaluations,
                   evaluations);
  require_argument(static_cast<bool>(observables), "integrate: observables is empty");
  require_function(*state_);
  const support::floating_point_guard guard;
  return joint::integrate_observables(*state_, evaluations, seed, count, observables);
}

void multivariate::draw(double* points, std::size_t size, detail::word_source words,
                        tally* counts) const {
  const std::size_t d = dimension();
  require_argument(size % d == 0,
                   "generate_random: points.size() ({}) must be a multiple of dimension() ({})",
                   size, d);
  require_argument(!state_->data.is_partial,
                   "this model was trained with unweighting::partial, so its events have weights; "
                   "use generate_events");
  draw_accepted(*state_, points, nullptr, size / d, words, counts);
}

void multivariate::draw_events(double* points, std::size_t size, double* weights, std::size_t count,
                               detail::word_source words, tally* counts) const {
  require_argument(size == count * dimension(),
                   "generate_events: points.size() ({}) must equal weights.size() ({}) times "
                   "dimension() ({})",
                   size, count, dimension());
  draw_accepted(*state_, points, weights, count, words, counts);
}

void multivariate::draw_weighted(double* points, std::size_t size, double* densities,
                                 std::size_t count, detail::word_source words) const {
  const std::size_t d = dimension();
  require_argument(size == count * d,
                   "generate_weighted: points.size() ({}) must equal densities.size() ({}) times "
                   "dimension() ({})",
                   size, count, d);
  const auto guard = support::suspend_enabled_traps();
  draw_user_points(*state_, points, densities, count,
                   [&](double* x, std::size_t first, std::size_t block) {
                     joint::draw_from_map(*state_->map, state_->data.names.size(), words, x,
                                          densities + first, block);
                   });
}

double multivariate::decode(const double* u, double* x) const {
  require_no_channels(*state_, "decode");
  joint_point inside{};
  for (std::size_t i = 0; i < dimension(); ++i) {
    require_argument(!std::isnan(u[i]) && u[i] >= 0 && u[i] <= 1,
                     "decode: u[{}] = {} is out of range [0, 1]", i, u[i]);
    inside[i] = joint::clamp_to_open_unit(u[i]);
  }
  const auto guard = support::suspend_enabled_traps();
  const double log_density = state_->map->decode(inside.data(), x);
  state_->rounder.round_points(x, 1);
  return std::exp(log_density);
}

double multivariate::encode(const double* x, double* u) const {
  require_one_to_one(*state_, "encode");
  joint_point inside{};
  require_argument(copy_to_interior(state_->data.support, x, inside),
                   "encode: x = ({}) is outside the box or not finite",
                   fmt::join(x, x + dimension(), ", "));
  const auto guard = support::suspend_enabled_traps();
  return std::exp(state_->map->encode(inside.data(), u));
}

double multivariate::map_density(const double* x) const {
  require_one_to_one(*state_, "map_density");
  return std::exp(compute_log_map_density(*state_, x));
}

double multivariate::pdf(const double* x) const { return std::exp(log_pdf(x)); }

double multivariate::log_pdf(const double* x) const {
  if (state_->data.source == function_type::none) return compute_log_map_density(*state_, x);
  joint_point inside{};
  if (!copy_to_interior(joint::get_user_support(state_->data), x, inside)) return -inf;
  require_function(*state_);
  const auto is_fractional = [x](std::size_t i) { return x[i] != std::floor(x[i]); };
  if (std::ranges::any_of(state_->data.integer_axes, is_fractional)) return -inf;
  const double value = evaluate_log(state_->user.f, state_->data, inside.data());
  if (std::isnan(value) && !state_->user.channels) {
    const auto guard = support::suspend_enabled_traps();
    if (joint::is_effectively_zero(inside.data(), state_->user.f, state_->data)) return -inf;
  }
  return value - state_->data.measured.log_integral;
}

std::string multivariate::serialize() const { return joint::write_model(state_->data); }

multivariate multivariate::deserialize(std::string_view bytes) {
  trained_model model = joint::read_model(bytes);
  joint::user_functions user;
  if (model.source == function_type::formula && !model.has_cut && model.channel_count == 0) {
    try {
      user = restore_functions({model.formula, {}, model.is_logarithm}, {}, model);
    } catch (const error& failure) {
      io::reader::throw_corrupt(failure.what());  // The formula came from the file.
    }
  }
  return multivariate(std::make_shared<joint_state>(std::move(model), std::move(user)));
}

multivariate multivariate::deserialize(std::string_view bytes, const options& settings) {
  const trained_model model = joint::read_model(bytes);
  if (model.source != function_type::formula) return deserialize(bytes);
  return restore(bytes, {model.formula, {}, model.is_logarithm}, settings);
}

multivariate multivariate::restore(std::string_view bytes, detail::joint_input f,
                                   const options& settings) {
  trained_model model = joint::read_model(bytes);
  require_argument(model.source != function_type::none,
                   "this model was fitted to observations; load it without an f");
  joint::user_functions user = restore_functions(std::move(f), settings, model);
  return multivariate(std::make_shared<joint_state>(std::move(model), std::move(user)));
}

integral_result detail::integrate_input(joint_input f, const std::vector<variable>& variables,
                                        options settings) {
  require_argument(!variables.empty(), "integrate takes 1 to {} variables, got 0",
                   joint::max_dimension);
  if (settings.max_evaluations == 0) settings.max_evaluations = 1'000'000;
  settings.unweighting = unweighting::partial;
  std::vector<variable> ranges = variables;
  if (ranges.size() == 1) joint::add_unused_variable(f, ranges, settings);
  return multivariate(std::move(f), ranges, settings).integral();
}

}  // namespace entrodraw
