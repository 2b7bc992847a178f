#include "family/fit/family_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <fmt/format.h>

#include "family/fit/box_fit.hpp"
#include "family/fit/limit_fit.hpp"
#include "family/fit/parameter_scan.hpp"
#include "support/parallel.hpp"
#include "univariate/encoder/region.hpp"

namespace entrodraw::families {
namespace {

struct fit_sizes {
  int nodes_per_axis;
  std::size_t random_check_count;
  std::size_t batch_size;  ///< The boxes whose encoders are in memory at once.
  std::size_t max_tree_size;
};
constexpr std::array<fit_sizes, 3> sizes_by_dimension{
    {{9, 2, 64, 8000}, {11, 8, 4, 8000}, {7, 40, 2, 1200}}};

constexpr std::size_t max_table_bytes = trained_model::max_bytes / 2;
/// A family that is finished at a smaller tree size needs no forecast of its size.
constexpr std::size_t forecast_tree_size = 64;

/// A box, with a slice at each point of its basis.
struct box_task {
  std::size_t index;
  box_basis basis;
  std::vector<slice> slices;
  fitted_box result;
};

// What the errors of limits without bytecode add to those of the patches.
measured_error measure_limit_error(std::span<const slice> slices) {
  constexpr std::array checks{accuracy::min_tail, 1e-3, 0.3, -0.3, -1e-3, -accuracy::min_tail};
  measured_error result;
  for (const slice& s : slices) {
    for (const double u : checks) result.add(s.get_limit_error(u), u);
  }
  return result;
}

class family_fitter {
 public:
  family_fitter(const family_problem& problem, const options& settings, training_budget& budget)
      : problem_(problem),
        settings_(settings),
        budget_(budget),
        sizes_(sizes_by_dimension[problem.parameters.size() - 1]),
        thresholds_(find_thresholds(problem)),
        tree_(make_initial_boxes(problem, thresholds_)),
        limits_{fitted_limit(problem, 0, tree_, thresholds_),
                fitted_limit(problem, 1, tree_, thresholds_)},
        scan_(problem, thresholds_) {
    model_.parameters = limit_model_.parameters = problem.parameters;
    last_failure_ = tree_.box(0).to_parameters({});
    model_.summary.tolerance = problem.goal.tolerance;
    limit_model_.limits = {limits_[0].add_to(limit_model_), limits_[1].add_to(limit_model_)};
  }

  trained_model fit() && {
    bool has_forecast = false;
    for (std::size_t next = 0; next < tree_.size();) {
      std::vector<box_task> batch;
      for (; next < tree_.size() && batch.size() < sizes_.batch_size; ++next) {
        if (tree_.is_leaf(next) && !find_enclosing(thresholds_, tree_.box(next))) {
          batch.push_back(make_task(next, tree_.box(next)));
        }
      }
      fit_batch(batch);
      for (const box_task& task : batch) record_result(task);
      check_budget();
      if (tree_.size() > forecast_tree_size && !std::exchange(has_forecast, true)) forecast_size();
    }
    model_.root = tree_.add_to(model_, [this](std::size_t index, const parameter_box& box) {
      const threshold* const t = find_enclosing(thresholds_, box);
      return t ? model_.add_empty_box(t->edge_integral) : model_.add_box(kernel_boxes_[index]);
    });
    model_.limits = {limits_[0].add_to(model_), limits_[1].add_to(model_)};
    model_.data.shrink_to_fit();
    model_.build_guides();
    return std::move(model_);
  }

 private:
  [[nodiscard]] box_task make_task(std::size_t index, const parameter_box& box) const {
    box_task task{index, box_basis(box, sizes_.nodes_per_axis), {}, {}};
    box_basis& basis = task.basis;
    for (std::size_t k = 0; k < sizes_.random_check_count; ++k) {
      basis.add_point(box.get_quasi_random_point(index * sizes_.random_check_count + k));
    }
    // The error of an interpolating polynomial peaks half-way between the central nodes.
    const double z = std::sin(std::numbers::pi / 2 / (sizes_.nodes_per_axis - 1));
    for (const double side : {-z, z}) basis.add_point(box.to_parameters({side, z, side}));
    for (const point& p : scan_.list_checks(box)) basis.add_point(p);
    for (const point& p : problem_.checks) {
      if (box.contains(p)) basis.add_point(p);
    }
    task.slices.resize(basis.size());
    for (std::size_t i = 0; i < basis.size(); ++i) set_limits(task.slices[i], basis.position(i));
    return task;
  }

  void set_limits(slice& s, const point& p) const {
    constexpr double max_error_factor = 8;
    s.limits = problem_.get_limits(p);
    const edraw_family view = limit_model_.view();
    for (const int end : {0, 1}) {
      const edraw_pair fitted = s.fitted_limits[end] = edraw_evaluate_limit(&view, end, p.data());
      const double exact = end == 0 ? s.limits.lower : s.limits.upper;
      const double expected_error = fitted.v[1] + univariate::get_double_spacing(exact);
      if (std::abs(fitted.v[0] - exact) > max_error_factor * expected_error) {
        throw error(fmt::format("at {}: a limit of x has a narrow feature; split the range there",
                                format_point(problem_.parameters, p.data())));
      }
    }
  }

  void fit_batch(std::vector<box_task>& batch) {
    std::vector<std::pair<slice*, point>> jobs;
    for (box_task& task : batch) {
      for (std::size_t i = 0; i < task.slices.size(); ++i) {
        jobs.emplace_back(&task.slices[i], task.basis.position(i));
      }
    }
    const unsigned threads = support::resolve_thread_count(settings_.threads);
    support::for_each_index(jobs.size(), problem_.is_thread_safe ? threads : 1, [&](std::size_t i) {
      const auto& [output, p] = jobs[i];
      slice trained = problem_.train_slice(p, output->limits);
      trained.fitted_limits = output->fitted_limits;
      *output = std::move(trained);
    });
    for (const auto& job : jobs) add_work(*job.first);
    support::for_each_index(batch.size(), threads, [&](std::size_t i) {
      box_task& task = batch[i];
      task.result = fit_box({task.basis, task.slices, problem_.goal, problem_.stores_density});
    });
  }

  // An estimate, since a limit on the measured time would make training unrepeatable.
  void add_work(const slice& s) {
    constexpr double slice_seconds = 150e-6;
    const double evaluation_seconds = problem_.stores_density ? 0.17e-6 : 0.4e-6;
    work_seconds_ +=
        slice_seconds + evaluation_seconds * static_cast<double>(s.summary.evaluations);
    if (work_seconds_ <= problem_.max_work_seconds) return;
    throw limit_exceeded(
        add_position(fmt::format("the table is unresolved after about {} CPU seconds; loosen the "
                                 "tolerance, narrow the ranges, or set "
                                 "options::sampling to inversion, which has no such limit",
                                 problem_.max_work_seconds)));
  }

  [[nodiscard]] double choose_pivot(const parameter_box& box, std::size_t axis) const {
    return scan_.find_breakpoint(box, axis).value_or(box.choose_pivot(axis));
  }

  // Adds a fitted box to the model, or else splits it.
  void record_result(const box_task& task) {
    family_summary& summary = model_.summary;
    double encoder_error = 0;
    for (const slice& s : task.slices) {
      summary.evaluations += s.summary.evaluations;
      budget_.add_formula_evaluations(s.summary.evaluations);
      summary.narrowest_peak = std::max(summary.narrowest_peak, s.summary.narrowest_peak);
      encoder_error = std::max(encoder_error, s.summary.encoder_error);
    }
    const parameter_box& box = task.basis.box();
    const fitted_box& result = task.result;
    if (!result.is_fitted) {
      last_failure_ = box.to_parameters({});
      check_splittable(task);
      tree_.box(task.index).warp = result.warp;
      tree_.split(task.index, result.axis, choose_pivot(box, result.axis));
      return;
    }
    const measured_error limit_error = measure_limit_error(task.slices);
    // An encoder exceeds a quarter of the tolerance only within the mass between two doubles.
    const double u_error = result.error.absolute + std::min(encoder_error, summary.tolerance / 4) +
                           limit_error.absolute;
    if (u_error > summary.tolerance) {
      last_failure_ = box.to_parameters({});
      throw error(add_position(
          "too much probability lies within the rounding error of a limit of x; give the limit as "
          "a formula of + - * / and sqrt, which is exact, draw the distance from it, or loosen the "
          "tolerance"));
    }
    summary.u_error = std::max(summary.u_error, u_error);
    summary.tail_error = std::max(summary.tail_error, result.error.relative + limit_error.relative);
    summary.patches += result.patch_count;
    kernel_boxes_.resize(tree_.size());
    edraw_box& kernel_box = kernel_boxes_[task.index] = box.to_kernel_box();
    kernel_box.patch_root = model_.add_tree(result.patches, result.root);
    kernel_box.polynomial = model_.add_data(result.log_integral);
    kernel_box.degree = result.integral_degree;
  }

  // No split helps where a polynomial would have to be right to the last bit.
  void check_splittable(const box_task& task) const {
    for (const std::size_t i : {std::size_t{0}, task.basis.node_count() - 1}) {
      if (const auto x = task.slices[i].find_sharp_peak(problem_.goal.tolerance / 4)) {
        throw error(add_position(fmt::format(
            "f has a peak or a pole at x = {} that is too sharp for double precision; draw the "
            "distance from it instead, make it a limit of x, or loosen the tolerance",
            *x)));
      }
    }
    if (task.basis.box().is_divisible(task.result.axis)) return;
    throw error(add_position(
        "f changes too fast to resolve in double precision; move the feature to x = 0, give an "
        "edge of f as a limit of x, or loosen the tolerance"));
  }

  void check_budget() const {
    budget_.check(problem_.budget_fraction);
    if (tree_.size() > sizes_.max_tree_size || model_.bytes() > max_table_bytes) throw_too_large();
  }

  // Whether the family would be twice too large if all its boxes were like the one that contains p.
  bool is_too_large_at(const point& p) {
    std::size_t leaf = tree_.size() - 1;
    while (leaf > 0 && !tree_.box(leaf).contains(p)) --leaf;
    parameter_box box = tree_.box(leaf);
    while (!find_enclosing(thresholds_, box)) {
      const double box_count = 1 / box.get_volume_fraction(tree_.box(0));
      if (box_count > static_cast<double>(sizes_.max_tree_size)) return true;
      std::vector batch{make_task(leaf, box)};
      fit_batch(batch);
      const fitted_box& result = batch[0].result;
      if (result.is_fitted) {
        const std::size_t bytes = result.patches.data.size() * sizeof(double);
        return box_count * static_cast<double>(bytes) > 2.0 * max_table_bytes;
      }
      if (!box.is_divisible(result.axis)) break;
      const double pivot = choose_pivot(box, result.axis);
      box.warp = result.warp;
      box = box.get_part(result.axis, pivot, p[result.axis] >= pivot);
    }
    return false;
  }

  // Reaching the size limit breadth-first could take hours, so refine a few points depth-first.
  void forecast_size() {
    constexpr std::array generic_coordinates{0.0713, -0.4127, 0.5391, -0.1871, 0.8243};
    for (const double z : generic_coordinates) {
      last_failure_ = tree_.box(0).to_parameters({z, -z, z / 2});
      if (!is_too_large_at(last_failure_)) return;
    }
    throw_too_large();
  }

  [[noreturn]] void throw_too_large() const {
    throw limit_exceeded(add_position(fmt::format(
        "the family is unresolved at the limit of {} boxes or {} MB; loosen the tolerance, narrow "
        "the ranges, give an edge of f as a limit of x, or take a location or a scale out of f",
        sizes_.max_tree_size / 2, max_table_bytes >> 20)));
  }

  [[nodiscard]] std::string add_position(std::string_view message) const {
    return fmt::format("near {}: {}", format_point(problem_.parameters, last_failure_.data()),
                       message);
  }

  const family_problem& problem_;
  const options& settings_;
  training_budget& budget_;
  fit_sizes sizes_;
  std::vector<threshold> thresholds_;
  box_tree tree_;
  std::array<fitted_limit, 2> limits_;
  parameter_scan scan_;
  trained_model limit_model_;  // The limits alone, which the kernel evaluates during the fit.
  trained_model model_;
  std::vector<edraw_box> kernel_boxes_;  // By index in `tree_`.
  point last_failure_{};
  double work_seconds_ = 0;
};

}  // namespace

trained_model fit_family(family_problem problem, const options& settings, training_budget& budget) {
  for (const std::size_t end : {0, 1}) {
    if (!problem.limit_code[end]) problem.limit_code[end] = find_linear_bytecode(problem, end);
  }
  return family_fitter(problem, settings, budget).fit();
}

}  // namespace entrodraw::families
