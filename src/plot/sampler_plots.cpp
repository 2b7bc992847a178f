// The plots of each sampler of one variable.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "plot/axis_grid.hpp"
#include "plot/density_plot.hpp"

namespace entrodraw::chart {
namespace {

constexpr double small_panel_height = 0.6;

bool needs_log_axis(double lower, double upper) {
  constexpr double max_linear_ratio = 30;
  return lower > 0 && upper > max_linear_ratio * lower;
}

chart::axis make_axis(const parameter& range) {
  return {range.name, needs_log_axis(range.lower, range.upper), range.lower, range.upper};
}

/// Plots quantiles and the integral against the parameter `index`, with the others fixed at `p`.
std::vector<chart::panel> make_sweep_panels(const family& sampler, std::vector<double> p,
                                            std::size_t index) {
  using std::ranges::min, std::ranges::max;
  constexpr int steps = 400;
  constexpr std::array percents{5, 50, 95};
  const parameter& range = sampler.parameters()[index];
  std::vector<chart::panel> panels(2);
  std::vector<chart::series>& curves = panels[0].data;
  for (const int percent : percents)
    panels[0].add(style::line, fmt::format("{}% quantile", percent), {}, {});
  chart::series integrals{style::line, "integral of f", {}, {}};
  for (int i = 0; i <= steps; ++i) {
    p[index] = interpolate_parameter(range, static_cast<double>(i) / steps);
    const double log_integral = sampler.integral(p.data()).logarithm;
    if (log_integral == -inf) continue;
    integrals.x.push_back(p[index]);
    integrals.y.push_back(log_integral / std::log(10.0));
    for (std::size_t k = 0; k < percents.size(); ++k)
      curves[k].y.push_back(sampler.quantile(percents[k] / 100.0, p.data()));
  }
  if (integrals.x.empty())
    throw invalid_argument("f is 0 at a threshold; give other values of the parameters");
  for (chart::series& curve : curves) curve.x = integrals.x;
  panels[0].x = panels[1].x = make_axis(range);
  panels[0].y = {"x", needs_log_axis(min(curves.front().y), max(curves.back().y))};
  panels[1].y.label = "log10 of the integral";
  panels[1].height = small_panel_height;
  panels[1].data = {integrals};
  return panels;
}

/// For a `distribution` or a `family_member`.
template <class Sampler>
univariate_source make_source(const Sampler& sampler, engine& rng) {
  return {[sampler](double u) { return sampler.quantile(u); },
          [sampler](double x) { return sampler.cdf(x); },
          [sampler](double x) { return sampler.pdf(x); },
          [sampler, &rng](double* draws, std::size_t count) {
            sampler.generate_random(std::span(draws, count), rng);
          },
          sampler.support(),
          {}};
}

/// For a `discrete`, or for a `discrete_family` and a pointer to its parameters.
template <class Sampler, class... Pointer>
univariate_source make_integer_source(const Sampler& sampler, engine& rng, Pointer... p) {
  return {[=](double u) { return static_cast<double>(sampler.quantile(u, p...)); },
          [=](double x) { return sampler.cdf(detail::floor_to_integer(x), p...); },
          [=](double x) { return sampler.pmf(detail::floor_to_integer(x), p...); },
          [=, &rng](double* draws, std::size_t count) {
            std::generate_n(draws, count, [&] { return static_cast<double>(sampler(rng, p...)); });
          },
          {static_cast<double>(sampler.quantile(0, p...)),
           static_cast<double>(sampler.quantile(1, p...))},
          {}};
}

bool can_draw(const family& sampler, const double* p) {
  return sampler.integral(p).logarithm > -inf;
}
bool can_draw(const discrete_family& sampler, const double* p) { return sampler.can_draw(p); }

template <class Family>
std::vector<panel> make_member_panels(const Family& sampler, const std::vector<double>& p,
                                      engine& rng, const plot_options& settings) {
  std::vector<panel> panels;
  if constexpr (std::is_same_v<Family, family>) {
    panels = make_density_panels(make_source(sampler.at(p.data()), rng), settings);
  } else {
    panels = make_density_panels(make_integer_source(sampler, rng, p.data()), settings);
  }
  panels[0].title.clear();
  for (std::size_t j = 0; j < p.size(); ++j) {
    panels[0].title +=
        fmt::format("{}{} = {:.4g}", j == 0 ? "" : ", ", sampler.parameters()[j].name, p[j]);
  }
  return panels;
}

template <class Family>
std::string plot_family(const Family& sampler, const fixed_parameters& values, engine& rng,
                        const plot_options& settings) {
  constexpr std::array slice_fractions{0.1, 0.55, 0.9};
  const std::vector<parameter>& ranges = sampler.parameters();
  if (values.size() != ranges.size()) {
    throw invalid_argument(
        fmt::format("plot: values.size() ({}) must equal the parameter count ({})", values.size(),
                    ranges.size()));
  }
  std::vector<double> p(ranges.size());
  for (std::size_t j = 0; j < p.size(); ++j)
    p[j] = values[j].value_or(interpolate_parameter(ranges[j], 0.5));
  const std::size_t index = std::ranges::find(values, std::optional<double>()) - values.begin();
  if (index == p.size())
    return to_svg(settings.title, make_member_panels(sampler, p, rng, settings));
  std::vector<panel> panels;
  if constexpr (std::is_same_v<Family, family>) panels = make_sweep_panels(sampler, p, index);
  for (const double fraction : slice_fractions) {
    p[index] = interpolate_parameter(ranges[index], fraction);
    if (!can_draw(sampler, p.data())) continue;
    panels.emplace_back(make_member_panels(sampler, p, rng, settings)[0]).height =
        small_panel_height;
  }
  return to_svg(settings.title, panels);
}

}  // namespace

double interpolate_parameter(const parameter& range, double fraction) {
  const double p = std::clamp(interpolate(make_axis(range), fraction), range.lower, range.upper);
  return range.is_integer ? std::round(p) : p;
}

std::string plot(const distribution<>& sampler, engine& rng, const plot_options& settings) {
  univariate_source source = make_source(sampler, rng);
  source.report = sampler.report();
  return plot(source, settings);
}

std::string plot(const discrete& sampler, engine& rng, const plot_options& settings) {
  return plot(make_integer_source(sampler, rng), settings);
}

std::string plot(const family& sampler, const fixed_parameters& values, engine& rng,
                 const plot_options& settings) {
  return plot_family(sampler, values, rng, settings);
}

std::string plot(const discrete_family& sampler, const fixed_parameters& values, engine& rng,
                 const plot_options& settings) {
  return plot_family(sampler, values, rng, settings);
}

}  // namespace entrodraw::chart
