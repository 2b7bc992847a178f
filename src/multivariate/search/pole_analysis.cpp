#include "multivariate/search/pole_analysis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

namespace entrodraw::joint {
namespace {

/// A change in ln f that is large at the resolution of doubles.
constexpr double min_log_jump = 0.1;

/// A point in a slice of the box: only the free axes vary, and the others have generic values.
struct slice_point {
  std::vector<double> x;
  double log_f;
  std::vector<std::size_t> free_axes;
  double log_fixed_volume = 0;  ///< Of the range of the fixed axes in which the pole persists.
};

/// f grows as t^-exponent towards a pole along the curves x[i] = pole[i] + c[i] t^powers[i], until
/// rounding stops that at t = `radius`. Powers of 1 give rays, on which t is the distance.
struct power_law {
  double exponent = 0;
  double radius = 0;
  double log_f = 0;  ///< Extrapolated to `radius`.
};

/// If f grows as distance^-a around a point in a generic slice of k axes, then its integral
/// diverges for a >= k. So each axis along which the pole extends is fixed in turn, which lowers k
/// to the pole's codimension. Lengths are in units of the spread of the mass on each axis.
class pole_analyzer {
 public:
  pole_analyzer(target_density& target, random_stream& random, const extent& mass,
                double log_max_mass)
      : target_(&target),
        random_(&random),
        scales_(mass.spread),
        log_max_mass_(log_max_mass),
        max_evaluations_(target.evaluations() +
                         target.resolve_budget({1e6, target.function().source ? 0.4 : 0.15})) {}

  [[nodiscard]] bool has_budget() const { return target_->evaluations() < max_evaluations_; }

  void analyze_start(const double* start) {
    const std::size_t d = scales_.size();
    slice_point pole{{start, start + d}, target_->unchecked_log_value(start), {}};
    for (std::size_t i = 0; i < d; ++i) pole.free_axes.push_back(i);
    if (!check_pole(pole)) return;
    for (std::size_t axis = 0; axis < d && pole.free_axes.size() > 1 && has_budget(); ++axis) {
      slice_point moved = pole;
      if (follow_pole(moved, axis) && check_pole(moved)) pole = std::move(moved);
    }
  }

 private:
  /// The distance from `x` to a coordinate that is distinct at the resolution of training.
  static double get_resolution(double x) { return std::max(0x1p-52 * std::abs(x), 1e-100); }

  [[nodiscard]] bool is_inside(double x, std::size_t axis) const {
    return x > target_->support().lower[axis] && x < target_->support().upper[axis];
  }

  /// `offset` for coordinate `x` of `axis`, reversed if it would leave the box.
  [[nodiscard]] double orient_offset(double x, std::size_t axis, double offset) const {
    return is_inside(x + offset, axis) ? offset : -offset;
  }

  /// Fixes `axis` at a generic value, and returns whether the pole extends that far. A short move
  /// cannot tell 1 / (x + y^2) from 1 / x, and a long one can lose a weak pole, so the moves
  /// double.
  bool follow_pole(slice_point& pole, std::size_t axis) {
    constexpr double total_offset = 0.01;
    constexpr int move_count = 14;
    const double length = total_offset * scales_[axis] * random_->uniform(1, 2);
    const std::vector<double> start = pole.x;
    std::erase(pole.free_axes, axis);
    pole.log_fixed_volume += std::log(scales_[axis]);
    pole.x[axis] += std::ldexp(orient_offset(start[axis], axis, length), -move_count);
    for (int move = 0; move <= move_count; ++move) {
      for (std::size_t i = 0; move > 0 && i < start.size(); ++i) {
        const double extrapolated = pole.x[i] + (pole.x[i] - start[i]);
        if (is_inside(extrapolated, i)) pole.x[i] = extrapolated;
      }
      pole.log_f = target_->unchecked_log_value(pole.x.data());
      if (is_singular(pole)) continue;
      ascend(pole);
      if (!is_singular(pole)) return false;
    }
    return true;
  }

  /// Moves `point` to a local maximum, and returns whether that is a pole. Throws if it diverges.
  bool check_pole(slice_point& point) {
    if (!(point.log_f > -inf)) return false;
    ascend(point);
    if (!is_singular(point)) return false;
    if (!check_power_law(point, std::vector<double>(scales_.size(), 1))) return false;
    if (point.free_axes.size() > 1) check_anisotropic_law(point);
    return true;
  }

  /// Trial 2n moves along free axis n alone, cyclically, and the others along all. Each weight is
  /// the multiple of `steps` that was used.
  point_cloud draw_trials(const slice_point& point, const std::vector<double>& steps) {
    const std::vector<std::size_t>& axes = point.free_axes;
    point_cloud trials(scales_.size());
    for (std::size_t n = 0; n < 12 + 4 * axes.size(); ++n) {
      const double factor = std::exp2(random_->uniform(-3, 4));
      double* x = trials.add(point.x.data(), factor);
      for (const std::size_t i : axes) {
        if (n % 2 == 0 && i != axes[n / 2 % axes.size()]) continue;
        x[i] += orient_offset(x[i], i, factor * steps[i] * random_->normal());
      }
    }
    return trials;
  }

  /// An evolution strategy. It needs no smoothness, and gains digits at a constant rate.
  void ascend(slice_point& point) {
    constexpr double initial_step = 1e-6;  // A longer one can leave a weak pole for the background.
    if (std::isnan(point.log_f)) point.log_f = -inf;
    constexpr double min_log_change = 1e-12;
    constexpr double failure_factor = 0.125;
    constexpr double min_change_ratio = 0.01;  // An axis with less effect gets a longer step.
    const std::vector<std::size_t>& axes = point.free_axes;
    std::vector<double> steps = scales_;
    for (double& step : steps) step *= initial_step;
    for (bool is_active = true; is_active && point.log_f < inf && has_budget();) {
      const point_cloud trials = draw_trials(point, steps);
      const std::vector<double> log_f = target_->unchecked_log_values(trials);
      const double previous_log_f = point.log_f;
      std::vector<double> changes(scales_.size());
      double factor = failure_factor;
      for (std::size_t n = 0; n < trials.size(); ++n) {
        double& change = changes[axes[n / 2 % axes.size()]];
        if (n % 2 == 0)
          change = std::fmax(change, std::fmin(std::abs(log_f[n] - previous_log_f), 1));
        if (!(log_f[n] > point.log_f)) continue;
        point.x.assign(trials[n], trials[n] + trials.dimension);
        point.log_f = log_f[n];
        factor = trials.weights[n];
      }
      const double max_change = std::ranges::max(changes);
      is_active = false;
      for (const std::size_t i : axes) {
        const bool is_too_short = changes[i] < min_change_ratio * max_change;
        steps[i] = std::min(steps[i] * (is_too_short ? 4 : factor), scales_[i]);
        const bool is_resolved = steps[i] > get_resolution(point.x[i]) / 16;
        if (!is_too_short && is_resolved && max_change > min_log_change) is_active = true;
      }
    }
  }

  /// Whether f is infinite at `point`, or changes much at the resolution of some coordinate.
  bool is_singular(const slice_point& point) {
    if (point.log_f == inf) return true;
    point_cloud adjacent(scales_.size());
    for (const std::size_t i : point.free_axes) {
      adjacent.add(point.x.data())[i] +=
          orient_offset(point.x[i], i, 16 * get_resolution(point.x[i]));
    }
    const auto is_jump = [&](double log_f) { return log_f < point.log_f - min_log_jump; };
    return std::ranges::any_of(target_->unchecked_log_values(adjacent), is_jump);
  }

  /// For a pole such as 1 / (x + y^2), whose exponent differs between the axes.
  void check_anisotropic_law(const slice_point& pole) {
    std::vector<double> powers(scales_.size(), 0);
    const std::vector<double> ray_powers(scales_.size(), 1);
    for (const std::size_t i : pole.free_axes) {
      const auto law = fit_along_curve({pole.x, pole.log_f, {i}}, ray_powers);
      if (!law) return;
      powers[i] = 1 / law->exponent;
    }
    const double max_power = std::ranges::max(powers);
    for (double& power : powers) power /= max_power;
    check_power_law(pole, powers);
  }

  /// Checks the weakest power law in several random directions, and returns whether there is one.
  /// A pole may be one-sided.
  bool check_power_law(const slice_point& pole, const std::vector<double>& powers) {
    constexpr int direction_count = 8;
    std::optional<power_law> weakest;
    for (int n = 0; n < direction_count; ++n) {
      const auto law = fit_along_curve(pole, powers);
      if (law && (!weakest || law->exponent < weakest->exponent)) weakest = law;
    }
    if (weakest) require_small_core(pole, powers, *weakest);
    return weakest.has_value();
  }

  /// Returns nothing unless f follows a power law along a random curve.
  std::optional<power_law> fit_along_curve(const slice_point& pole,
                                           const std::vector<double>& powers) {
    constexpr double inner_ratio = 1e3;  // It bounds the error from the position of the pole.
    constexpr double ratio = 4;
    constexpr double min_delta = 1e-4;  // Well above the noise of f.
    constexpr double min_exponent = 0.05;
    constexpr double max_exponent_ratio = 1.2;
    std::vector<double> direction(scales_.size());
    double radius = 0;
    for (const std::size_t i : pole.free_axes) {
      const double component = scales_[i] * random_->uniform(0.5, 1);
      const double sign = random_->uniform_index(2) == 0 ? -1 : 1;
      direction[i] = 100 * orient_offset(pole.x[i], i, sign * component / 100);
      radius = std::max(radius, std::pow(get_resolution(pole.x[i]) / component, 1 / powers[i]));
    }
    const auto evaluate_at = [&](double t) {
      std::vector<double> x = pole.x;
      for (const std::size_t i : pole.free_axes) x[i] += std::pow(t, powers[i]) * direction[i];
      return target_->unchecked_log_value(x.data());
    };
    radius = std::max(radius, min_magnitude);
    while (radius < 1 && evaluate_at(radius) >= pole.log_f - min_log_jump) radius *= ratio;
    std::array<double, 4> log_f{};
    for (double t = inner_ratio * radius; double& value : log_f) {
      value = evaluate_at(t);
      if (!std::isfinite(value)) return {};
      t *= ratio;
    }
    // Differences of f remove a constant background.
    std::array<double, 3> deltas{};
    for (std::size_t n = 0; n < deltas.size(); ++n) {
      deltas[n] = std::exp(log_f[n] - log_f[0]) - std::exp(log_f[n + 1] - log_f[0]);
    }
    const double inner = std::log(deltas[0] / deltas[1]) / std::log(ratio);
    const double outer = std::log(deltas[1] / deltas[2]) / std::log(ratio);
    const double exponent = std::min(inner, outer);
    const bool is_consistent = std::abs(std::log(inner / outer)) < std::log(max_exponent_ratio);
    if (!(deltas[0] > min_delta && exponent > min_exponent && is_consistent)) return {};
    return power_law{exponent, radius, log_f[0] + exponent * std::log(inner_ratio)};
  }

  void require_small_core(const slice_point& pole, const std::vector<double>& powers,
                          const power_law& law) const {
    constexpr double exponent_accuracy = 0.005;
    double k = 0;  // The volume within t of the pole is proportional to t^k.
    double log_mass = law.log_f + pole.log_fixed_volume;
    for (const std::size_t i : pole.free_axes) {
      k += powers[i];
      log_mass += powers[i] * std::log(law.radius) + std::log(scales_[i]);
    }
    const bool diverges = law.exponent >= k * (1 - exponent_accuracy);
    if (!diverges && !(log_mass + std::log(k / (k - law.exponent)) > log_max_mass_)) return;
    throw invalid_argument(fmt::format(
        "f has a pole of codimension {:.3g} at {} that grows as distance^-{:.3g}, {}", k,
        target_->describe_point(pole.x.data()), law.exponent,
        diverges ? "so f is not integrable; cut the pole off"
                 : "and is barely integrable: doubles cannot resolve the mass near it; cut the "
                   "pole off, or shift it to zero and write it without cancellation"));
  }

  target_density* target_;
  random_stream* random_;
  std::vector<double> scales_;
  double log_max_mass_;
  std::size_t max_evaluations_;
};

}  // namespace

void require_integrable_poles(target_density& target, random_stream& random,
                              const point_cloud& starts, const extent& mass, double log_max_mass) {
  pole_analyzer analyzer(target, random, mass, log_max_mass);
  for (std::size_t n = 0; n < starts.size() && analyzer.has_budget(); ++n)
    analyzer.analyze_start(starts[n]);
}

}  // namespace entrodraw::joint
