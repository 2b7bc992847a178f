#include "multivariate/mixture/mixture_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "multivariate/mixture/rosenblatt_transform.hpp"
#include "multivariate/mixture/truncated_kernel.hpp"

namespace entrodraw::joint {

mixture_map::mixture_map(const box& support, mixture_data data)
    : warp_(support, std::move(data.knots)), mixture_(std::move(data.components)) {}

void mixture_map::propose(detail::word_source words, std::size_t trials, proposals& result) const {
  simd::column factors;
  propose_factored(words, trials, result, factors);
  simd::add_logarithms(factors, result.count, result.log_density);
}

void mixture_map::propose_factored(detail::word_source words, std::size_t trials, proposals& result,
                                   simd::column& factors) const {
  result.count = mixture_.draw(words, trials, &warp_.inner_box(), result.points);
  const simd::log_sum_exp density = mixture_.sum_terms(result.points.data(), result.count);
  std::copy_n(density.max_term.begin(), simd::pad_to_lanes(result.count),
              result.log_density.begin());
  std::copy_n(density.sum.begin(), simd::pad_to_lanes(result.count), factors.begin());
  if (warp_.is_identity()) return;
  for (std::size_t n = 0; n < result.count; ++n) {
    result.log_density[n] -= warp_.to_outer(&result.points[n * mixture_.dimension()]);
  }
}

void mixture_map::log_proposal(const double* points, std::size_t count, simd::column& log_q) const {
  const std::size_t d = mixture_.dimension();
  simd::point_rows inner;
  simd::column log_jacobian;
  std::copy_n(points, count * d, inner.begin());
  for (std::size_t n = 0; n < count; ++n) log_jacobian[n] = warp_.to_inner(&inner[n * d]);
  mixture_.log_density(inner.data(), count, log_q);
  for (std::size_t n = 0; n < count; ++n) log_q[n] -= log_jacobian[n];
}

bool mixture_map::is_truncated() const {
  const auto is_finite = [](double side) { return std::isfinite(side); };
  return std::ranges::any_of(warp_.inner_box().lower, is_finite) ||
         std::ranges::any_of(warp_.inner_box().upper, is_finite);
}

double mixture_map::encode(const double* x, double* u) const {
  std::array<double, max_dimension> y{};
  std::copy_n(x, mixture_.dimension(), y.begin());
  const double log_jacobian = warp_.to_inner(y.data());
  rosenblatt_transform transform(mixture_, warp_.inner_box());
  for (std::size_t i = 0; i < mixture_.dimension(); ++i) {
    u[i] = transform.cdf(y[i]);
    transform.condition_on(y[i]);
  }
  return transform.log_density() - log_jacobian;
}

double mixture_map::decode(const double* u, double* x) const {
  rosenblatt_transform transform(mixture_, warp_.inner_box());
  const std::size_t d = mixture_.dimension();
  for (std::size_t i = 0; i < d; ++i) transform.condition_on(x[i] = transform.quantile(u[i]));
  return transform.log_density() - warp_.to_outer(x);
}

void mixture_map::transform_uniforms(proposals& block) const {
  const std::size_t d = mixture_.dimension();
  simd::point_columns columns;
  simd::transpose(block.points.data(), d, block.count, columns);
  simd::draw_truncated(mixture_, warp_.inner_box(), columns, block.count, block.log_density);
  for (std::size_t n = 0; n < block.count; ++n) {
    double* x = &block.points[n * d];
    if (std::isnan(block.log_density[n])) {
      rosenblatt_transform transform(mixture_, warp_.inner_box());
      for (std::size_t i = 0; i < d; ++i) transform.condition_on(x[i] = transform.draw(x[i]));
      block.log_density[n] = transform.log_density();
    } else {
      for (std::size_t i = 0; i < d; ++i) x[i] = columns[i][n];
    }
    if (!warp_.is_identity()) block.log_density[n] -= warp_.to_outer(x);
  }
}

map_pointer mixture_map::make_widened() const {
  constexpr double defensive_weight = 0.15;
  const double scale = get_tail_inflation(mixture_.dimension());
  mixture_data data{mixture_.components(), warp_.knots()};
  std::vector<gaussian>& wide = data.components;
  for (gaussian& c : wide) c = inflate_component(c, scale, std::sqrt(c.weight));
  normalize_weights(wide, 1 - defensive_weight);
  auto defensive = make_defensive_components(mixture_.components(), warp_.inner_box());
  normalize_weights(defensive, defensive_weight);
  wide.insert(wide.end(), defensive.begin(), defensive.end());
  return std::make_shared<mixture_map>(warp_.support(), std::move(data));
}

double mixture_map::trial_cost() const {
  const auto d = static_cast<double>(mixture_.dimension());
  const double component_cost = 0.35 + d * (d + 5) / 130;
  const double axis_cost = warp_.is_identity() ? 1.3 : 3.5;
  return 3 + d * axis_cost + static_cast<double>(mixture_.size()) * component_cost;
}

map_data mixture_map::data() const { return mixture_data{mixture_.components(), warp_.knots()}; }

std::vector<gaussian> make_defensive_components(const std::vector<gaussian>& components,
                                                const box& bounds) {
  const gaussian merged = merge_components(components);
  const std::size_t d = bounds.dimension();
  const std::vector<double> covariance = compute_covariance(merged);
  std::vector<double> centre = merged.mean;
  std::vector<double> deviations(d);
  bool is_bounded = true;
  for (std::size_t i = 0; i < d; ++i) {
    const double width = bounds.width(i);
    is_bounded = is_bounded && std::isfinite(width);
    if (std::isfinite(width)) centre[i] = bounds.lower[i] + width / 2;
    deviations[i] = std::isfinite(width) ? 0.3 * width : 3 * std::sqrt(covariance[i * d + i]);
  }
  constexpr double tail_scale = 4;
  constexpr double tail_weight = 0.5;
  std::vector defensive{inflate_component(merged, get_tail_inflation(d), 1),
                        make_diagonal_gaussian(centre, deviations),
                        inflate_component(merged, tail_scale, tail_weight)};
  if (!is_bounded) defensive.push_back(inflate_component(defensive[2], tail_scale, tail_weight));
  normalize_weights(defensive);
  return defensive;
}

}  // namespace entrodraw::joint
