#include "family/fit/limit_fit.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "family/fit/box_basis.hpp"
#include "univariate/encoder/region.hpp"

namespace entrodraw::families {
namespace {

using univariate::get_double_spacing;

// Recovers the decimal literal that the user probably wrote.
double round_to_12_digits(double x) {
  const std::string text = fmt::format("{:.11e}", x);
  std::from_chars(text.data(), text.data() + text.size(), x);
  return x;
}

std::string name_limit(const family_problem& problem, std::size_t end, const point& p) {
  return fmt::format("at {}: the {} limit of x", format_point(problem.parameters, p.data()),
                     end == 0 ? "lower" : "upper");
}

// The spacing of doubles relative to the width of the box, summed over its axes.
double get_relative_spacing(const parameter_box& box) {
  double sum = 0;
  for (std::size_t j = 0; j < box.dimension; ++j) {
    if (box.is_divisible(j))
      sum += get_double_spacing(box.upper[j]) / (box.upper[j] - box.lower[j]);
  }
  return sum;
}

}  // namespace

std::optional<bound_bytecode> find_linear_bytecode(const family_problem& problem, std::size_t end) {
  constexpr std::size_t probes_per_box = 16;
  box_tree tree = make_initial_boxes(problem, {});
  std::vector<point> probes(tree.size() * probes_per_box);
  for (std::size_t k = 0; k < probes.size(); ++k) {
    probes[k] = tree.box(k / probes_per_box).get_quasi_random_point(k % probes_per_box);
  }
  const auto& limit = problem.limits[end];
  const auto is_exact = [&](const bound_bytecode& code) {
    return std::ranges::all_of(probes, [&](const point& p) { return code(p) == limit(p); });
  };
  if (bound_bytecode code(limit(probes[0])); is_exact(code)) return code;

  const parameter_box& root = tree.box(0);
  point p = root.to_parameters({});
  point slopes{};
  for (std::size_t j = 0; j < root.dimension; ++j) {
    point other = p;
    other[j] = root.upper[j];
    slopes[j] = round_to_12_digits((limit(other) - limit(p)) / (other[j] - p[j]));
  }
  // The intercept is most precise where the other terms are smallest.
  p = std::ranges::min(probes, {}, [](const point& q) { return std::hypot(q[0], q[1], q[2]); });
  double estimate = limit(p);
  for (std::size_t j = 0; j < root.dimension; ++j) estimate -= slopes[j] * p[j];
  for (const double intercept : {0.0, round_to_12_digits(estimate), estimate}) {
    bound_bytecode code;
    int sum = code.append_constant(intercept);
    for (int j = 0; std::cmp_less(j, root.dimension); ++j) {
      const int term = code.append(EDRAW_MUL, code.append_constant(slopes[j]), j);
      sum = code.append(EDRAW_ADD, term, sum);
    }
    if (is_exact(code)) return code;
  }
  return {};
}

fitted_limit::fitted_limit(const family_problem& problem, std::size_t end, box_tree initial_boxes,
                           std::span<const threshold> thresholds)
    : end_(end), tree_(std::move(initial_boxes)), code_(problem.limit_code[end]) {
  constexpr std::size_t max_tree_size = 40'000;
  if (code_) return;
  for (std::size_t i = 0; i < tree_.size(); ++i) tree_.box(i).origin = {};
  fits_.resize(tree_.size());
  for (std::size_t i = 0; i < tree_.size(); ++i) {
    if (!tree_.is_leaf(i) || find_enclosing(thresholds, tree_.box(i))) continue;
    const std::optional<std::size_t> axis = fit_leaf(problem, i);
    if (!axis) continue;
    if (tree_.size() > max_tree_size) {
      throw limit_exceeded(fmt::format(
          "{} is too rough to fit in {} boxes; split the range there, or draw the fraction of the "
          "way between the limits instead of x",
          name_limit(problem, end, tree_.box(i).lower), max_tree_size / 2));
    }
    tree_.split(i, *axis, tree_.box(i).choose_pivot(*axis));
    fits_.resize(tree_.size(), leaf_fit{.error = fits_[i].error});
  }
}

std::optional<std::size_t> fitted_limit::fit_leaf(const family_problem& problem, std::size_t leaf) {
  constexpr std::array degrees{12, 10, 8};  // By dimension, like `nodes_per_axis`.
  constexpr std::array nodes_per_axis{21, 12, 10};
  constexpr std::size_t check_count = 32;
  const parameter_box& box = tree_.box(leaf);
  const int degree = degrees[box.dimension - 1];
  box_basis basis(box, nodes_per_axis[box.dimension - 1]);
  for (std::size_t k = 0; k < check_count; ++k) basis.add_point(box.get_quasi_random_point(k));
  std::vector<double> values;
  double width = inf;
  for (std::size_t i = 0; i < basis.size(); ++i) {
    const domain range = problem.get_limits(basis.position(i));
    values.push_back(end_ == 0 ? range.lower : range.upper);
    width = std::min(width, range.upper - range.lower);
    if (std::isfinite(values.back())) continue;
    throw invalid_argument(
        fmt::format("{} is {}; a limit that depends on the parameters must be finite everywhere",
                    name_limit(problem, end_, basis.position(i)), values.back()));
  }
  const auto get_residuals = [&](const polynomial& c) {
    std::vector<double> residuals = basis.evaluate(degree, c);
    for (std::size_t i = 0; i < residuals.size(); ++i) residuals[i] = values[i] - residuals[i];
    return residuals;
  };
  // One step of iterative refinement removes the rounding errors of the fit.
  polynomial c = basis.fit(degree, values);
  const polynomial correction = basis.fit(degree, get_residuals(c));
  for (std::size_t k = 0; k < c.size(); ++k) c[k] += correction[k];
  double residual = 0;
  for (const double r : get_residuals(c)) residual = std::max(residual, std::abs(r));

  const auto [min, max] = std::ranges::minmax(values);
  const double largest = std::max(-min, max);
  const double scale = min > 0 || max < 0 ? std::min(std::abs(min), std::abs(max)) : largest;
  const double rounding = get_double_spacing(scale) + (max - min) * get_relative_spacing(box);
  // A small residual that the last split did not reduce is noise in the user's function.
  const bool has_stalled = residual > 0.7 * fits_[leaf].error;
  const bool is_small =
      residual < 1e-3 * problem.goal.tolerance * std::min(width, std::max(scale, 1e-3 * width));
  const double margin = min == max ? 0 : 2 * residual + get_double_spacing(largest);
  fits_[leaf] = {interleave(c, {margin}), degree, residual};
  if (residual <= 3 * rounding || (has_stalled && is_small)) return {};
  if (!box.is_divisible(box.find_shallowest_axis())) return {};
  return basis.find_roughest_axis(values);
}

std::uint32_t fitted_limit::add_to(trained_model& model) const {
  if (code_) return model.add_bytecode(*code_);
  return tree_.add_to(model, [&](std::size_t index, const parameter_box& box) {
    edraw_box kernel_box = box.to_kernel_box();
    kernel_box.polynomial = model.add_data(fits_[index].pairs);
    kernel_box.degree = fits_[index].degree;
    return model.add_box(kernel_box);
  });
}

}  // namespace entrodraw::families
