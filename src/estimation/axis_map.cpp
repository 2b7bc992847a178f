#include "estimation/axis_map.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "estimation/univariate_estimator.hpp"

namespace entrodraw::estimation {
namespace {

using joint::axis_warp;

/// The warp that approximates `to_outer`, with strictly increasing knots that end on `bounds`.
std::shared_ptr<const axis_warp> make_warp(const std::function<double(double)>& to_outer,
                                           domain bounds) {
  constexpr std::size_t count = axis_warp::segment_count;
  std::vector<double> knots{bounds.lower};
  for (std::size_t k = 1; k < count; ++k) {
    const double x = to_outer(axis_warp::index_to_inner(static_cast<double>(k)));
    knots.push_back(std::max(x, std::nextafter(knots.back(), inf)));
  }
  knots.push_back(bounds.upper);
  for (std::size_t k = count - 1; k > 0; --k) {
    knots[k] = std::min(knots[k], std::nextafter(knots[k + 1], -inf));
  }
  return std::make_shared<const axis_warp>(joint::box{{bounds.lower}, {bounds.upper}},
                                           joint::knot_table{knots});
}

}  // namespace

double axis_map::operator()(double x) const {
  if (warp) warp->to_inner(&x);
  return outer(x);
}

double axis_map::log_slope(double x) const {
  const double log_jacobian = warp ? warp->to_inner(&x) : 0;
  return std::log(outer.slope(x)) - log_jacobian;
}

bool axis_map::is_coarse() const {
  constexpr double max_z_spacing = 0.4;
  return warp && axis_warp::spacing / outer.scale > max_z_spacing;
}

axis_map tabulate_coordinate(const observations::coordinate& axis,
                             const observations::compressed_sample& marginal) {
  const domain data{axis(marginal.x.front()), axis(marginal.x.back())};
  const double margin = std::min(0.6 * (data.upper - data.lower), axis.is_linear() ? inf : 6);
  const double lower = std::max(data.lower - margin, axis(marginal.bounds.lower));
  const double upper = std::min(data.upper + margin, axis(marginal.bounds.upper));
  const double scale = 2 * axis_warp::inner_limit / (upper - lower);
  const observations::coordinate outer{.centre = -axis_warp::inner_limit - scale * lower,
                                       .scale = scale};
  return {outer, make_warp([&](double y) { return axis.inverse(outer(y)); }, marginal.bounds)};
}

axis_map fit_normal_scores(const observations::observation_table& table, std::size_t j) {
  constexpr double tolerance = 1e-9;
  const joint::point_cloud& cloud = table.cloud;
  const domain bounds = table.marginals[j].bounds;
  std::vector<double> values(cloud.size());
  for (std::size_t n = 0; n < values.size(); ++n) values[n] = cloud[n][j];
  options settings;
  settings.tolerance = tolerance;
  estimate_report unused;
  auto distinct =
      observations::collect_varying(table.variables[j].name, values, bounds, cloud.weights);
  for (observations::weighted_value& value : distinct) value.count /= table.duplication[j];
  const distribution<> marginal =
      estimate_distribution(std::move(distinct), bounds, settings, unused);
  return {{}, make_warp([&](double y) { return marginal.quantile(joint::normal_cdf(y)); }, bounds)};
}

}  // namespace entrodraw::estimation
