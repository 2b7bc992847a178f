#include "multivariate/search/target.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

#include "multivariate/model/integer_variables.hpp"
#include "multivariate/search/invalid_value.hpp"
#include "numerics/vector_math.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"

namespace entrodraw::joint {

constexpr std::size_t default_max_evaluations = 1'000'000'000;
/// The interval between checks of the limits, and between progress reports.
constexpr double check_interval_seconds = 0.05;

target_density::target_density(const joint_function& f, const trained_model& model,
                               const options& settings)
    : f_(&f),
      model_(&model),
      settings_(&settings),
      max_evaluations_(settings.max_evaluations != 0 ? settings.max_evaluations
                                                     : default_max_evaluations),
      max_thread_count_(support::resolve_thread_count(settings.threads)),
      thread_count_(settings.thread_safe || (f.source && !f.cut) ? max_thread_count_ : 1) {}

double target_density::evaluation_cost() const {
  constexpr double min_cost = 100;
  // A limit on evaluations indicates an f that takes at least this long to reach it.
  constexpr double limit_nanoseconds = 1e11;
  if (settings_->evaluation_seconds > 0) return 1e9 * settings_->evaluation_seconds;
  if (f_->source) return min_cost;
  return std::max(min_cost, limit_nanoseconds / static_cast<double>(max_evaluations_));
}

bool target_density::has_unknown_cost() const {
  return !f_->source && settings_->evaluation_seconds == 0 && settings_->max_evaluations == 0 &&
         settings_->max_seconds == 0;
}

bool target_density::is_inside(const double* point) const {
  return support().contains(point) && (!f_->cut || f_->cut(point));
}

expression::formula target_density::make_density_formula() const {
  const expression::formula& source = f_->source.value();
  return f_->is_logarithm ? source.exponentiate() : source;
}

std::size_t target_density::evaluate_inside(const double* points, std::size_t count) {
  const std::size_t d = dimension();
  inside_points_.resize(count * d);
  inside_indices_.resize(count);
  std::size_t inside_count = 0;
  for (std::size_t n = 0; n < count; ++n, points += d) {
    for (std::size_t i = 0; i < d; ++i) inside_points_[inside_count * d + i] = points[i];
    inside_indices_[inside_count] = n;
    inside_count += is_inside(points) ? 1 : 0;
  }
  inside_values_.assign(simd::pad_to_lanes(inside_count), 1);
  evaluate(inside_points_.data(), inside_count, inside_values_.data());
  return inside_count;
}

std::size_t target_density::log_values(const double* points, std::span<double> values,
                                       double* signs) {
  constexpr std::size_t check_period = 256;
  constexpr std::size_t max_log_size = 1 << 18;
  const std::size_t d = dimension();
  const std::size_t count = evaluate_inside(points, values.size());
  std::ranges::fill(values, -inf);
  if (signs) std::fill_n(signs, values.size(), 1);
  for (std::size_t n = 0; n < count; ++n) {
    if (model_->is_partial && !f_->is_logarithm && inside_values_[n] < 0) {
      inside_values_[n] = -inside_values_[n];
      if (signs) signs[inside_indices_[n]] = -1;
    }
    if (!is_invalid(inside_values_[n])) continue;
    ++invalid_count_;
    const double* point = &inside_points_[n * d];
    const bool is_sampled = invalid_count_ <= check_period || invalid_count_ % check_period == 0;
    if (is_sampled || (bulk_ && (inside_values_[n] < 0 || bulk_->contains(point)))) {
      check_invalid_value({{point, point + d}, inside_values_[n]});
    }
    inside_values_[n] = f_->is_logarithm ? -inf : 0;
  }
  if (!f_->is_logarithm) simd::log_in_place(inside_values_.data(), count);
  for (std::size_t n = 0; n < count; ++n) values[inside_indices_[n]] = inside_values_[n];
  for (std::size_t n = 0; is_logging_ && n < count && log_.size() < max_log_size; ++n) {
    log_.add(&inside_points_[n * d], inside_values_[n]);
  }
  return count;
}

std::vector<double> target_density::log_values(const point_cloud& cloud) {
  std::vector<double> values(cloud.size());
  log_values(cloud.points.data(), values);
  return values;
}

double target_density::log_value(const double* point) {
  double value = 0;
  log_values(point, {&value, 1});
  return value;
}

std::vector<double> target_density::unchecked_log_values(const point_cloud& cloud) {
  std::vector<double> values(cloud.size(), -inf);
  const std::size_t count = evaluate_inside(cloud.points.data(), cloud.size());
  for (std::size_t n = 0; n < count; ++n) {
    values[inside_indices_[n]] = to_log_f(inside_values_[n], *f_, *model_);
  }
  return values;
}

double target_density::unchecked_log_value(const double* point) {
  if (!is_inside(point)) return -inf;
  double value = 0;
  evaluate(point, 1, &value);
  return to_log_f(value, *f_, *model_);
}

void target_density::evaluate(const double* points, std::size_t count, double* values) {
  constexpr double min_seconds_per_thread = 2e-4;
  // A batch function may distribute its points over MPI ranks or a GPU, however slow each point is.
  const std::size_t min_batch_size = f_->is_batch ? 256 : 1;
  for (std::size_t done = 0, size = 0; done < count; done += size) {
    const double cost = seconds_per_evaluation_;
    const double per_thread = cost > 0 ? std::min(check_interval_seconds / cost, 1e6) : 0;
    size = std::max(min_batch_size, thread_count_ * static_cast<std::size_t>(per_thread + 1));
    size = std::min(size, count - done);
    check_limits(size);
    const auto useful_threads =
        static_cast<std::size_t>(cost * static_cast<double>(size) / min_seconds_per_thread);
    const auto parts = std::clamp<std::size_t>(std::min(useful_threads, size), 1, thread_count_);
    support::for_each_index(parts, thread_count_, [&](std::size_t part) {
      const std::size_t first = done + size * part / parts;
      const std::size_t part_size = done + size * (part + 1) / parts - first;
      const double start = elapsed_seconds();
      evaluate_or_nan(*f_, support(), points + first * dimension(), part_size, values + first);
      if (part != 0) return;
      const double seconds = std::max(elapsed_seconds() - start, 1e-9);
      seconds_per_evaluation_ = seconds / static_cast<double>(part_size);
    });
    evaluations_ += size;
  }
}

double target_density::elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time_).count();
}

void target_density::check_limits(std::size_t requested_count) {
  const auto throw_limit_exceeded = [this](const char* option, auto limit) {
    throw limit_exceeded(
        fmt::format("training reached {0} ({1}) while {2}; increase {0} or the tolerance", option,
                    limit, stage_));
  };
  if (evaluations_ + requested_count > max_evaluations_) {
    throw_limit_exceeded("max_evaluations", max_evaluations_);
  }
  const double now = elapsed_seconds();
  const double max_seconds = settings_->max_seconds;
  if (max_seconds > 0 && now > max_seconds) throw_limit_exceeded("max_seconds", max_seconds);
  if (now < next_report_seconds_) return;
  next_report_seconds_ = now + check_interval_seconds;
  support::report_progress(settings_->on_progress, {stage_, evaluations_});
}

void target_density::begin_stage(const char* name) {
  stage_ = name;
  next_report_seconds_ = 0;
  check_limits(0);
}

void target_density::require_evaluations(double count, const std::string& purpose) const {
  if (count <= remaining_evaluations()) return;
  throw limit_exceeded(fmt::format(
      "max_evaluations ({}) is too low: after {} evaluations, training needs {:.0f} more {}; "
      "increase max_evaluations or the tolerance, or {}",
      max_evaluations_, evaluations_, count, purpose, partial_remedy));
}

double target_density::used_fraction() const {
  const auto used = static_cast<double>(evaluations_);
  return used / std::max(used + estimate_remaining_evaluations(), 1.0);
}

double target_density::estimate_remaining_evaluations() const {
  const auto used = static_cast<double>(evaluations_);
  double remaining = remaining_evaluations() - reserved_evaluations_;
  if (settings_->max_seconds > 0 && used > 0) {
    // Extrapolate the rate so far, with a margin: later stages do more work for each evaluation.
    constexpr double margin = 0.8;
    const double in_time = used * (margin * settings_->max_seconds / elapsed_seconds() - 1);
    remaining = std::min(remaining, std::max(in_time - reserved_evaluations_, in_time / 2) / 2);
  }
  return std::max(remaining, 0.0);
}

std::size_t target_density::resolve_budget(evaluation_budget budget) const {
  const double remaining = std::min(estimate_remaining_evaluations(), budget_base_);
  return static_cast<std::size_t>(std::min(budget.max_count, budget.max_fraction * remaining));
}

bool target_density::is_invalid(double value) const {
  return !(value < inf) || (value < 0 && !f_->is_logarithm);
}

void target_density::set_reference_point(const double* point) {
  reference_log_value_ = log_value(point);
  reference_point_.assign(point, point + dimension());
  for (const auto& invalid : std::exchange(pending_values_, {})) check_invalid_value(invalid);
}

void target_density::require_no_pending_values() const {
  if (!pending_values_.empty()) throw_invalid_value(pending_values_.front());
}

void target_density::check_invalid_value(const invalid_value& invalid) {
  if (reference_point_.empty()) {
    pending_values_.push_back(invalid);
    return;
  }
  const reference_point reference{reference_point_.data(), reference_log_value_};
  const auto evaluate_log = [this](const double* x) { return unchecked_log_value(x); };
  if (!is_effectively_zero(invalid.point.data(), invalid.value, reference, support(),
                           evaluate_log)) {
    throw_invalid_value(invalid);
  }
}

void target_density::throw_invalid_value(const invalid_value& invalid) const {
  rethrow_exception_at(*f_, invalid.point.data());
  const char* remedy =
      "a density cannot be negative; for a signed integrand use entrodraw::integrate, or set "
      "options::unweighting to unweighting::partial";
  if (std::isnan(invalid.value)) {
    remedy = "make it zero where it is undefined, as in `x+y<1 ? sqrt(1-x-y) : 0`";
  } else if (invalid.value > 0) {
    remedy = "if it overflows, scale it down or pass its logarithm with log_density";
  }
  const std::string value = std::isnan(invalid.value) ? "NaN" : fmt::format("{:g}", invalid.value);
  throw invalid_argument(fmt::format("{} is {} at {}; {}", f_->is_logarithm ? "ln f" : "f", value,
                                     describe_point(invalid.point.data()), remedy));
}

std::string target_density::describe_point(const double* point) const {
  std::string text = model_->channel_count > 0 ? "the channels' unit coordinates " : "";
  std::vector<double> x(point, point + dimension());
  if (model_->channel_count == 0) integer_rounder(*model_).round_points(x.data(), 1);
  for (std::size_t i = 0; i < dimension(); ++i) {
    text += fmt::format("{}{} = {:.9g}", i > 0 ? ", " : "", model_->names[i], x[i]);
  }
  return text;
}

std::string target_density::describe_heaviest(const point_cloud& cloud) const {
  return describe_point(cloud[std::ranges::max_element(cloud.weights) - cloud.weights.begin()]);
}

}  // namespace entrodraw::joint
