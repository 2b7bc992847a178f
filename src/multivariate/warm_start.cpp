#include "multivariate/warm_start.hpp"

#include <cmath>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "multivariate/autoregressive/autoregressive_map.hpp"
#include "multivariate/model/segment.hpp"
#include "multivariate/rejection.hpp"
#include "multivariate/state.hpp"

namespace entrodraw::joint {
namespace {

void require_same_structure(const trained_model& previous, const trained_model& model) {
  const auto describe = [](const trained_model& m) {
    return fmt::format("{} variables, {} of them integer, and {} channels",
                       get_user_support(m).dimension(), m.integer_axes.size(), m.channel_count);
  };
  if (describe(previous) != describe(model)) {
    throw invalid_argument(fmt::format("warm_start has {}, expected {}; train without it",
                                       describe(previous), describe(model)));
  }
  const std::vector<std::uint32_t> old_bins = get_bin_counts(previous);
  const std::vector<std::uint32_t> new_bins = get_bin_counts(model);
  for (std::size_t i = 0; i < model.support.dimension(); ++i) {
    if (old_bins[i] == new_bins[i] &&
        std::isinf(previous.support.lower[i]) == std::isinf(model.support.lower[i]) &&
        std::isinf(previous.support.upper[i]) == std::isinf(model.support.upper[i])) {
      continue;
    }
    throw invalid_argument(fmt::format(
        "the range of {} differs from that of warm_start in its infinite sides or its number of "
        "integers; train without it",
        model.names[i]));
  }
}

double compute_width_ratio(const box& from, const box& to, std::size_t axis) {
  return std::isfinite(from.width(axis)) ? to.width(axis) / from.width(axis) : 1;
}

void transfer_points(const box& from, const box& to, std::vector<double>& points) {
  for (std::size_t n = 0; n < points.size(); ++n) {
    const std::size_t i = n % to.dimension();
    if (from.lower[i] == to.lower[i] && from.upper[i] == to.upper[i]) continue;
    const auto end = std::isfinite(from.lower[i]) ? &box::lower : &box::upper;
    const double x = (to.*end)[i] + (points[n] - (from.*end)[i]) * compute_width_ratio(from, to, i);
    points[n] = clamp_to_interior(x, to.lower[i], to.upper[i]);
  }
}

}  // namespace

warm_start::warm_start(const options& settings, const trained_model& model,
                       random::random_stream& random)
    : hints(settings.points) {
  constexpr std::size_t hint_count = 32;
  if (!settings.warm_start) return;
  const detail::joint_state& previous = detail::access::get_state(*settings.warm_start);
  require_same_structure(previous.data, model);
  const box& from = previous.data.support;
  const box& to = model.support;
  std::vector<double> points(hint_count * to.dimension());
  draw_from_map(*previous.map, to.dimension(), random.words(), points.data(), nullptr, hint_count);
  transfer_points(from, to, points);
  hints.insert(hints.end(), points.begin(), points.end());
  if (const auto* data = std::get_if<autoregressive_data>(&previous.data.map)) {
    network = *data;
    const box old_ranges = get_warped_box(from, *data);
    const box ranges = get_warped_box(to, *data);
    transfer_points(old_ranges, ranges, network->centres);
    for (std::size_t i = 0; i < to.dimension(); ++i) {
      const double spread = data->spreads[i] * compute_width_ratio(old_ranges, ranges, i);
      network->spreads[i] = std::min(spread, ranges.width(i));
    }
  } else if (from.lower == to.lower && from.upper == to.upper &&
             previous.data.source != function_type::none) {
    map = previous.map;
  }
}

}  // namespace entrodraw::joint
