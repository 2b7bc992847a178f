#include <entrodraw/conditional.hpp>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "estimation/joint_estimator.hpp"
#include "io/model_file.hpp"
#include "multivariate/mixture/rosenblatt_transform.hpp"
#include "multivariate/model/axis_warp.hpp"
#include "multivariate/model/quantizer.hpp"
#include "multivariate/state.hpp"
#include "univariate/known_density.hpp"
#include "univariate/training.hpp"

namespace entrodraw {
namespace {

using joint::axis_warp;
using joint::rosenblatt_transform;
using joint_point = std::array<double, joint::max_observed_dimension>;

bool is_condition_range(double lower, double upper) {
  constexpr double max_magnitude = 1e100;
  return lower < upper && std::max(-lower, upper) <= max_magnitude;
}

const joint::mixture_data& get_mixture(const multivariate& density) {
  const joint::trained_model& data = detail::access::get_state(density).data;
  const auto* map = std::get_if<joint::mixture_data>(&data.map);
  io::reader::require(map != nullptr && data.source == joint::function_type::none,
                      "the conditional's density is not a mixture fitted to observations");
  return *map;
}

/// The quantizer of the variables with indices in [first, end).
joint::quantizer extract_quantizer(const multivariate& density, std::size_t first,
                                   std::size_t end) {
  joint::box support;
  joint::cell_table cells;
  for (std::size_t j = first; j < end; ++j) {
    support.lower.push_back(density.variables()[j].lower);
    support.upper.push_back(density.variables()[j].upper);
    if (!get_mixture(density).cells.empty()) cells.push_back(get_mixture(density).cells[j]);
  }
  return {support, cells};
}

/// Their warp.
axis_warp extract_warp(const multivariate& density, std::size_t first, std::size_t end) {
  std::vector<std::vector<double>> knots;
  for (std::size_t j = first; j < end && !get_mixture(density).knots.empty(); ++j) {
    knots.push_back(get_mixture(density).knots[j]);
  }
  return {extract_quantizer(density, first, end).get_latent_support(), knots};
}

/// The distribution of the quantized `latent` variable, which lies in `range`.
distribution<> quantize_distribution(const distribution<>& latent, joint::cell_span cells,
                                     domain range, std::vector<double> breakpoints) {
  constexpr double min_probability = 1e-12;
  lines point_masses({}, {});
  double total = 0;
  for (double& point : breakpoints) point = joint::quantize(cells, point);
  for (const joint::point_mass_cell& cell : cells) {
    point_masses.x.push_back(cell.value);
    total += point_masses.y.emplace_back(latent.probability({cell.lower, cell.upper}));
    breakpoints.push_back(cell.value);
  }
  mixture sum;
  if (total > 0) sum.add(total, distribution<>(point_masses));
  if (1 - total < min_probability) return distribution<>(sum);
  const auto log_density = [&](double y) {
    const bool is_point_mass = std::ranges::binary_search(point_masses.x, y);
    return is_point_mass ? -inf : std::log(latent.pdf(joint::dequantize(cells, y, 0.5)));
  };
  range = {
      std::max(range.lower, joint::quantize(cells, latent.quantile(min_probability / 10))),
      std::min(range.upper, joint::quantize(cells, latent.upper_quantile(min_probability / 10)))};
  sum.add(1 - total, univariate::train_known_distribution(log_density, range, breakpoints, {}));
  return distribution<>(sum);
}

}  // namespace

struct conditional::state {
  state(const multivariate& fitted, std::vector<variable> given)
      : density(fitted),
        conditions(std::move(given)),
        variables(fitted.variables().begin() + std::ssize(conditions), fitted.variables().end()),
        x_warp(extract_warp(fitted, 0, conditions.size())),
        y_warp(extract_warp(fitted, conditions.size(), fitted.dimension())),
        y_quantizer(extract_quantizer(fitted, conditions.size(), fitted.dimension())),
        box(extract_warp(fitted, 0, fitted.dimension()).inner_box()),
        mixture(get_mixture(fitted).components) {}

  /// Validates x, and returns it in the mixture's coordinates.
  [[nodiscard]] joint_point warp_conditions(const double* x) const {
    joint_point inner{};
    for (std::size_t j = 0; j < conditions.size(); ++j) {
      const auto& [name, lower, upper, is_integer] = conditions[j];
      if (!(x[j] >= lower && x[j] <= upper)) {
        throw invalid_argument(
            fmt::format("{} = {} is out of range [{}, {}]; refit with a wider range", name, x[j],
                        lower, upper));
      }
      inner[j] = x[j];
    }
    x_warp.to_inner(inner.data());
    return inner;
  }

  [[nodiscard]] rosenblatt_transform start_transform(const double* x) const {
    const joint_point inner = warp_conditions(x);
    rosenblatt_transform transform(mixture, box);
    for (std::size_t j = 0; j < conditions.size(); ++j) transform.condition_on(inner[j]);
    return transform;
  }

  [[nodiscard]] std::vector<joint::gaussian> condition_on(const std::vector<double>& x) const {
    if (x.size() != conditions.size()) {
      throw invalid_argument(fmt::format("x.size() ({}) must equal conditions().size() ({})",
                                         x.size(), conditions.size()));
    }
    const joint_point inner = warp_conditions(x.data());
    return estimation::condition_mixture(mixture.components(), {inner.data(), x.size()});
  }

  /// ln of the density of the latent y, given the conditions of `transform`.
  [[nodiscard]] double compute_log_density(rosenblatt_transform transform, const double* y) const {
    joint_point inner{};
    for (std::size_t j = 0; j < variables.size(); ++j) {
      inner[j] =
          joint::clamp_to_interior(y[j], y_warp.support().lower[j], y_warp.support().upper[j]);
    }
    const double log_divisor = transform.log_density() + y_warp.to_inner(inner.data());
    for (std::size_t j = 0; j < variables.size(); ++j) transform.condition_on(inner[j]);
    return transform.log_density() - log_divisor;
  }

  multivariate density;  ///< Of the conditions and then the variables.
  std::vector<variable> conditions;
  std::vector<variable> variables;
  axis_warp x_warp;
  axis_warp y_warp;
  joint::quantizer y_quantizer;
  joint::box box;
  joint::gaussian_mixture mixture;
};

conditional::conditional(const multivariate& fitted, std::vector<variable> conditions) {
  assert(!conditions.empty() && conditions.size() < fitted.dimension());
  for (const auto& [name, lower, upper, is_integer] : conditions) {
    if (is_condition_range(lower, upper)) continue;
    throw invalid_argument(
        fmt::format("the range of {} must be within +-1e100, got [{}, {}]", name, lower, upper));
  }
  state_ = std::make_shared<const state>(fitted, std::move(conditions));
}

const std::vector<variable>& conditional::conditions() const noexcept { return state_->conditions; }
const std::vector<variable>& conditional::variables() const noexcept { return state_->variables; }

conditional_report conditional::report() const {
  return {state_->density.report().method, serialize().size()};
}

std::string to_string(const conditional_report& report) {
  return fmt::format("method          {}\nsize            {} bytes\n", report.method, report.bytes);
}

void conditional::draw(double* y, const std::uint64_t* words, const double* x) const {
  rosenblatt_transform transform = state_->start_transform(x);
  for (std::size_t j = 0; j < variables().size(); ++j) {
    y[j] = transform.draw(simd::to_open_unit(words[j]));
    if (j + 1 < variables().size()) transform.condition_on(y[j]);
  }
  state_->y_warp.to_outer(y);
  state_->y_quantizer.quantize_point(y);
}

double conditional::log_pdf(const double* y, const double* x) const {
  const rosenblatt_transform transform = state_->start_transform(x);
  for (std::size_t j = 0; j < variables().size(); ++j) {
    const variable& v = variables()[j];
    if (std::isnan(y[j])) return y[j];
    if (y[j] < v.lower || y[j] > v.upper || std::isinf(y[j])) return -inf;
  }
  return state_->y_quantizer.integrate_cells(
      y, [&](const double* latent) { return state_->compute_log_density(transform, latent); });
}

double conditional::pdf(const double* y, const double* x) const { return std::exp(log_pdf(y, x)); }

multivariate conditional::at(const std::vector<double>& x) const {
  if (variables().size() == 1) throw invalid_argument("at: y is one variable; use distribution_at");
  return joint::make_multivariate(
      variables(), {state_->condition_on(x), state_->y_warp.knots(), state_->y_quantizer.cells()});
}

distribution<> conditional::distribution_at(const std::vector<double>& x) const {
  constexpr double max_sigmas = 40;
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  constexpr double noise_margin = 100;
  constexpr double max_tolerance = 0.01;
  // The outermost interval of a warp extends to infinity, and holds negligible mass.
  constexpr double warp_limit = axis_warp::inner_limit - 1e-9;
  if (variables().size() > 1) throw invalid_argument("distribution_at: y is a vector; use at");
  const axis_warp& warp = state_->y_warp;
  std::vector<double> breakpoints = warp.is_identity() ? std::vector<double>() : warp.knots()[0];
  domain ends{inf, -inf};
  double noise = 0;  // The relative rounding error of the density, which limits the tolerance.
  for (joint::gaussian& c : state_->condition_on(x)) {
    ends = {std::min(ends.lower, c.mean[0] - max_sigmas * c.factor[0]),
            std::max(ends.upper, c.mean[0] + max_sigmas * c.factor[0])};
    double shoulder = c.mean[0] + c.factor[0];
    warp.to_outer(&shoulder);
    warp.to_outer(c.mean.data());
    const double inner_magnitude = warp.is_identity() ? 0 : axis_warp::inner_limit;
    noise += c.weight * epsilon * inner_magnitude / c.factor[0];
    if (shoulder > c.mean[0])
      noise += c.weight * epsilon * std::abs(shoulder) / (shoulder - c.mean[0]);
    breakpoints.push_back(c.mean.front());
  }
  if (!warp.is_identity()) ends = {-warp_limit, warp_limit};
  warp.to_outer(&ends.lower);
  warp.to_outer(&ends.upper);
  const domain bounds{warp.support().lower[0], warp.support().upper[0]};
  const domain range{std::isinf(bounds.lower) ? ends.lower : bounds.lower,
                     std::isinf(bounds.upper) ? ends.upper : bounds.upper};
  const rosenblatt_transform transform = state_->start_transform(x.data());
  options settings;
  settings.tolerance =
      std::clamp(noise_margin * noise, univariate::default_tolerance, max_tolerance);
  distribution<> latent = univariate::train_known_distribution(
      [&](double y) { return state_->compute_log_density(transform, &y); }, range, breakpoints,
      settings);
  const joint::cell_table& cells = state_->y_quantizer.cells();
  if (cells.empty() || cells[0].empty()) return latent;
  return quantize_distribution(latent, cells[0], {variables()[0].lower, variables()[0].upper},
                               std::move(breakpoints));
}

std::string conditional::serialize() const {
  io::writer out(model_type::conditional);
  out.put_string(state_->density.serialize());
  std::vector<std::array<double, 2>> ranges;
  for (const variable& c : conditions()) ranges.push_back({c.lower, c.upper});
  out.put_vector(ranges);
  return out.finish();
}

conditional conditional::deserialize(std::string_view bytes) {
  io::reader in(bytes, model_type::conditional);
  const multivariate density = multivariate::deserialize(in.get_string());
  const auto ranges = in.get_vector<std::array<double, 2>>();
  in.finish();
  io::reader::require(!ranges.empty() && ranges.size() < density.dimension(),
                      "the number of conditions is invalid");
  std::vector<variable> conditions;
  for (const auto& [lower, upper] : ranges) {
    const variable& v = density.variables()[conditions.size()];
    io::reader::require(v.lower == -inf && v.upper == inf && is_condition_range(lower, upper),
                        "a condition's range is invalid");
    conditions.push_back({v.name, lower, upper});
  }
  return {density, std::move(conditions)};
}

}  // namespace entrodraw
