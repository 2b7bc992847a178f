#include "multivariate/search/resolution.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

namespace entrodraw::joint {

void require_resolvable(target_density& target, const point_cloud& cloud, double tolerance) {
  constexpr double max_log_f = 700;
  constexpr double min_log_f = -720;
  constexpr double max_log_jump = 0.1;
  const auto require_rare = [&](const auto& is_at_limit, const char* explanation) {
    point_cloud affected(cloud.dimension);
    for (std::size_t n = 0; n < cloud.size(); ++n) {
      if (is_at_limit(n)) affected.add(cloud[n], cloud.weights[n]);
    }
    const double fraction = affected.total_weight() / cloud.total_weight();
    if (!(fraction > tolerance)) return;
    throw invalid_argument(fmt::format("{:.2g} of the mass lies at points such as {}, where {}",
                                       fraction, target.describe_heaviest(affected), explanation));
  };

  const std::size_t d = cloud.dimension;
  const auto is_extreme = [](double x) {
    return x != 0 && (std::abs(x) > 1e100 || std::abs(x) < 1e-100);
  };
  require_rare([&](std::size_t n) { return std::any_of(cloud[n], cloud[n] + d, is_extreme); },
               "a coordinate is beyond 1e100 or within 1e-100 of zero; f may not be integrable: "
               "cut off the pole or the tail, or change the units");

  const std::vector<double> log_f = target.log_values(cloud);
  if (!target.function().is_logarithm) {
    require_rare([&](std::size_t n) { return log_f[n] > max_log_f || log_f[n] < min_log_f; },
                 "f nearly overflows or underflows; if it is integrable, rescale it or pass its "
                 "logarithm with log_density");
  }

  point_cloud adjacent = cloud;  // Each coordinate moves by a few units in the last place.
  for (std::size_t n = 0; n < cloud.points.size(); ++n) {
    adjacent.points[n] *= n % d % 2 == 0 ? 1 + 1e-15 : 1 - 2e-15;
  }
  const std::vector<double> adjacent_log_f = target.log_values(adjacent);
  require_rare([&](std::size_t n) { return std::abs(adjacent_log_f[n] - log_f[n]) > max_log_jump; },
               "f jumps between adjacent doubles; it may be random, or have a pole that is not "
               "integrable: cut the pole off, or shift it to zero");
}

}  // namespace entrodraw::joint
