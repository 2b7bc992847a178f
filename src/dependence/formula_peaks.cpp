#include "dependence/formula_peaks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "dependence/relation.hpp"
#include "expression/box_bounds.hpp"

namespace entrodraw::dependence {
namespace {

using expression::interval;

/// An interval of x, and how far the bounds of g on it exceed the values at its ends.
struct peak_bracket {
  double lower;
  double upper;
  double excess;
};

std::vector<double> find_formula_peaks(const expression::formula& formula,
                                       const std::function<double(double)>& g,
                                       std::span<const double> probes) {
  constexpr std::size_t stride = 64;
  constexpr int max_bisections = 100;
  constexpr double min_excess_ratio = 0.7;  // An overestimate halves with the interval.
  const auto make_bracket = [&](double lower, double upper) -> peak_bracket {
    const interval bound = bound_formula(formula, {&lower, 1}, {&upper, 1});
    const auto [min, max] = std::minmax({g(lower), g(upper)});
    const double rounding = 1e-14 * std::max(-min, max);
    return {
        lower, upper,
        std::max(static_cast<double>(bound.upper) - max, min - static_cast<double>(bound.lower)) -
            rounding};
  };
  std::vector<double> peaks;
  for (std::size_t i = 0; i + 1 < probes.size(); i += stride) {
    peak_bracket bracket = make_bracket(probes[i], probes[std::min(i + stride, probes.size() - 1)]);
    int bisection_count = 0;
    for (; bisection_count < max_bisections && bracket.excess > 0; ++bisection_count) {
      const double middle = std::midpoint(bracket.lower, bracket.upper);
      if (middle == bracket.lower || middle == bracket.upper) break;
      const peak_bracket half =
          std::ranges::max(make_bracket(bracket.lower, middle), make_bracket(middle, bracket.upper),
                           {}, &peak_bracket::excess);
      if (!(half.excess >= min_excess_ratio * bracket.excess)) break;
      bracket = half;
    }
    if (bisection_count > 0) peaks.push_back(std::midpoint(bracket.lower, bracket.upper));
  }
  return peaks;
}

}  // namespace

void add_feature_points(std::vector<double>& probes, const relation<double>& g,
                        const options& settings) {
  std::vector<double> points;
  if (!g.function)
    points = find_formula_peaks(parse_relation(g, settings), make_function(g, settings), probes);
  for (const double point : settings.points) {
    if (point > probes.front() && point < probes.back()) points.push_back(point);
  }
  probes.insert(probes.end(), points.begin(), points.end());
  std::ranges::stable_sort(probes);
}

}  // namespace entrodraw::dependence
