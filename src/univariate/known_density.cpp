#include "univariate/known_density.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <span>

namespace entrodraw::univariate {
namespace {

struct known_source final : density_source {
  explicit known_source(const log_density_function& function) : log_f(function) {}

  void evaluate(std::span<sample> samples, bool /*is_precise*/) override {
    add_evaluations(samples.size(), samples[samples.size() / 2].x);
    for (sample& point : samples) point.f = extended_float::exp(log_f(point.x));
  }

  const log_density_function& log_f;
};

}  // namespace

trained_model train_known_encoder(const log_density_function& log_f, domain range,
                                  std::vector<double> breakpoints, const options& settings) {
  // A panel this short at a bound is singular only if f is, which keeps pdf accurate there.
  constexpr double end_fraction = 1e-4;
  options guided = settings;
  std::vector<double>& points = guided.points;
  points = std::move(breakpoints);
  std::erase_if(points, [&](double x) { return !(x > range.lower && x < range.upper); });
  if (!points.empty()) {
    const auto [first, last] = std::ranges::minmax(points);
    if (std::isfinite(range.lower)) points.push_back(std::lerp(range.lower, first, end_fraction));
    if (std::isfinite(range.upper)) points.push_back(std::lerp(range.upper, last, end_fraction));
  }
  known_source source(log_f);
  return train_encoder(source, range, guided);
}

distribution<> train_known_distribution(const log_density_function& log_f, domain range,
                                        std::vector<double> breakpoints, const options& settings,
                                        decoder_layout layout) {
  trained_model model = train_known_encoder(log_f, range, std::move(breakpoints), settings);
  return make_distribution(
      finalize_model(std::move(model), resolve_tolerance(settings), false, layout));
}

table tabulate_log_linear(const log_density_function& log_f, std::vector<double> points) {
  constexpr std::size_t max_points = 200'000;
  constexpr double max_log_f = 600;
  constexpr double tolerance = 1e-3;
  constexpr double min_mass = 1e-9;
  assert(!points.empty());
  const auto evaluate = [&](double x) { return std::clamp(log_f(x), -max_log_f, max_log_f); };
  // `points` becomes a stack of the x that remain, with the smallest on top.
  std::ranges::sort(points, std::greater());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  table result({points.back()}, {evaluate(points.back())}, interpolation::log_y);
  for (points.pop_back(); !points.empty();) {
    const double x0 = result.x.back();
    const double x2 = points.back();
    const double x1 = x0 + (x2 - x0) / 2;
    const auto [y0, y1, y2] = std::array{result.y.back(), evaluate(x1), evaluate(x2)};
    const bool is_coarse = std::abs(y1 - (y0 + y2) / 2) > tolerance || std::abs(y2 - y0) > 1;
    const bool has_mass = std::exp(std::max({y0, y1, y2})) * (x2 - x0) > min_mass;
    if (is_coarse && has_mass && x0 < x1 && x1 < x2 && result.x.size() < max_points) {
      points.push_back(x1);
    } else {
      result.x.push_back(x2);
      result.y.push_back(y2);
      points.pop_back();
    }
  }
  for (double& value : result.y) value = std::exp(value);
  return result;
}

}  // namespace entrodraw::univariate
