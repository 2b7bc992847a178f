#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/options.hpp>

#include "expression/joint_function.hpp"
#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"

namespace entrodraw::joint {

using expression::joint_function;

/// Ends the list of remedies for a bound that cannot be certified.
inline constexpr const char* partial_remedy =
    "set options::unweighting to unweighting::partial, which needs no certified bound";

/// The evaluations of f for one step of training. The smaller of the two limits applies.
struct evaluation_budget {
  double max_count = inf;
  double max_fraction = 1;  ///< Of the evaluations that the user's limits still allow.
};

/// The user's f during training: evaluated as ln f, zero outside the box, with every value
/// validated, and subject to the user's limits on evaluations and time.
class target_density {
 public:
  /// All the arguments must outlive this.
  target_density(const joint_function& f, const trained_model& model, const options& settings);

  [[nodiscard]] const joint_function& function() const { return *f_; }
  [[nodiscard]] const box& support() const { return model_->support; }
  [[nodiscard]] std::size_t dimension() const { return support().dimension(); }
  [[nodiscard]] const trained_model& model() const { return *model_; }
  /// The modelled nanoseconds per evaluation of f: see options::evaluation_seconds.
  [[nodiscard]] double evaluation_cost() const;
  /// Whether f is a callable, and no option gives its time or a limit.
  [[nodiscard]] bool has_unknown_cost() const;
  /// For work that does not call f.
  [[nodiscard]] unsigned max_thread_count() const { return max_thread_count_; }
  /// The formula of f itself, also if its logarithm was given. `function().source` must be set.
  [[nodiscard]] expression::formula make_density_formula() const;

  /// ln f at consecutive points. Throws `limit_exceeded`, `cancelled`, or `invalid_argument` for a
  /// negative, infinite or NaN value that cannot be treated as zero.
  /// With partial unweighting it is ln|f|, and `signs` receives the sign of f unless it is null.
  /// Returns the number of points that are inside the box and pass the cut.
  std::size_t log_values(const double* points, std::span<double> values, double* signs = nullptr);
  [[nodiscard]] std::vector<double> log_values(const point_cloud& cloud);
  [[nodiscard]] double log_value(const double* point);
  /// The same without validation: +inf where f is infinite, and NaN where it is negative or NaN.
  [[nodiscard]] std::vector<double> unchecked_log_values(const point_cloud& cloud);
  [[nodiscard]] double unchecked_log_value(const double* point);

  /// While this is on, `log_values` logs its points, up to a limit on memory.
  void set_logging(bool is_on) { is_logging_ = is_on; }
  /// Empties the log. Each weight is ln f.
  point_cloud take_log() { return std::exchange(log_, point_cloud(dimension())); }

  /// Sets a regular point where f is large. Invalid values are classified relative to it, and are
  /// kept pending until it is set.
  void set_reference_point(const double* point);
  /// Every invalid value in `bulk` is classified. Elsewhere, overflow is common and only a sample
  /// is.
  void set_bulk(box bulk) { bulk_ = std::move(bulk); }
  /// Throws for the first pending invalid value, if there is one.
  void require_no_pending_values() const;
  [[nodiscard]] bool has_invalid_values() const { return invalid_count_ > 0; }

  void begin_stage(const char* name);
  /// Throws if the limits do not allow `requested_count` more evaluations, and reports progress.
  void check_limits(std::size_t requested_count);
  [[nodiscard]] std::size_t evaluations() const { return evaluations_; }
  /// The evaluations that `max_evaluations` still allows, including the reserved ones.
  [[nodiscard]] double remaining_evaluations() const {
    return static_cast<double>(max_evaluations_ - evaluations_);
  }
  /// Excludes `count` evaluations from budgets and `used_fraction`.
  void reserve_evaluations(double count) { reserved_evaluations_ = count; }
  /// Budgets are fractions of at most `count` evaluations, so that their stages leave the rest.
  void set_budget_base(double count) { budget_base_ = count; }
  /// Throws `limit_exceeded` unless `count` evaluations remain. `purpose` completes "needs N more".
  void require_evaluations(double count, const std::string& purpose) const;
  /// The fraction of the user's limit, on evaluations or on time, that has been used.
  [[nodiscard]] double used_fraction() const;
  /// The evaluations that both limits still allow, without the reserved ones.
  [[nodiscard]] double estimate_remaining_evaluations() const;
  [[nodiscard]] std::size_t resolve_budget(evaluation_budget budget) const;

  // These format a point for an error message, as in "x = 1, y = 2".
  [[nodiscard]] std::string describe_point(const double* point) const;
  [[nodiscard]] std::string describe_heaviest(const point_cloud& cloud) const;

 private:
  struct invalid_value {
    std::vector<double> point;
    double value;
  };

  [[nodiscard]] double elapsed_seconds() const;
  [[nodiscard]] bool is_inside(const double* point) const;
  /// Sets the work arrays, with f in `inside_values_`, and returns the number of points inside.
  std::size_t evaluate_inside(const double* points, std::size_t count);
  void evaluate(const double* points, std::size_t count, double* values);
  [[nodiscard]] bool is_invalid(double value) const;
  void check_invalid_value(const invalid_value& invalid);
  [[noreturn]] void throw_invalid_value(const invalid_value& invalid) const;

  const joint_function* f_;
  const trained_model* model_;
  const options* settings_;
  std::size_t max_evaluations_;
  double reserved_evaluations_ = 0;
  double budget_base_ = inf;
  unsigned max_thread_count_;
  unsigned thread_count_;  ///< For evaluating f.
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  double next_report_seconds_ = 0;
  double seconds_per_evaluation_ = 0;  ///< On one thread.
  const char* stage_ = "";
  std::size_t evaluations_ = 0;

  bool is_logging_ = false;
  point_cloud log_{dimension()};

  std::vector<double> reference_point_;
  double reference_log_value_ = 0;
  std::optional<box> bulk_;
  std::vector<invalid_value> pending_values_;
  std::size_t invalid_count_ = 0;

  // Work arrays for the points of one call that are inside the box.
  std::vector<double> inside_points_;
  std::vector<double> inside_values_;
  std::vector<std::size_t> inside_indices_;
};

}  // namespace entrodraw::joint
