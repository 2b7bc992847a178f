#include "multivariate/state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "multivariate/autoregressive/autoregressive_map.hpp"
#include "multivariate/cell/cell_map.hpp"
#include "multivariate/chain/chain_map.hpp"
#include "multivariate/mixture/mixture_map.hpp"
#include "multivariate/mixture/quantized_map.hpp"
#include "multivariate/serialization.hpp"

namespace entrodraw {

detail::joint_state::joint_state(joint::trained_model model, joint::user_functions functions)
    : data(std::move(model)), user(std::move(functions)), rounder(data) {
  if (const auto* cells = std::get_if<joint::cell_data>(&data.map)) {
    map = std::make_shared<joint::cell_map>(data.support, *cells);
    report.method = fmt::format("{} cells", cells->masses.size());
  } else if (const auto* chain = std::get_if<joint::chain_data>(&data.map)) {
    map = std::make_shared<joint::chain_map>(data.support, *chain);
    report.method = fmt::format("chain of {} tables", chain->links.size());
  } else if (const auto* network = std::get_if<joint::autoregressive_data>(&data.map)) {
    map = std::make_shared<joint::autoregressive_map>(data.support, *network);
    report.method = "autoregressive network";
  } else {
    const auto& mixture = std::get<joint::mixture_data>(data.map);
    if (mixture.cells.empty()) {
      map = std::make_shared<joint::mixture_map>(data.support, mixture);
    } else {
      map = std::make_shared<joint::quantized_map>(data.support, mixture);
    }
    const std::size_t count = mixture.components.size();
    report.method = fmt::format("{} Gaussian{}{}", count, count == 1 ? "" : "s",
                                mixture.knots.empty() ? "" : ", warped");
  }
  if (data.channel_count > 0) report.method += fmt::format(", {} channels", data.channel_count);
  const joint::box& ranges = joint::get_user_support(data);
  const std::vector<std::string> names = joint::get_user_names(data);
  for (std::size_t i = 0; i < names.size(); ++i) {
    variables.push_back({names[i], ranges.lower[i], ranges.upper[i]});
  }
  for (const std::size_t i : data.integer_axes) {
    variables[i] = {names[i], ranges.lower[i] + 0.5, ranges.upper[i] - 0.5, true};
  }
  const joint::measurements& measured = data.measured;
  report.tolerance = measured.tolerance;
  report.misplaced = measured.misplaced;
  report.misplaced_error = measured.misplaced_error;
  report.acceptance = std::min(1.0, measured.efficiency() / measured.inside_fraction);
  report.smallest_volume = measured.smallest_volume;
  report.searched_volume = measured.searched_volume;
  report.evaluations = measured.evaluations;
  report.unweighting = data.is_partial ? unweighting::partial : unweighting::full;
  report.bytes = joint::write_model(data).size();
}

joint::trained_model joint::make_untrained_model(const std::vector<variable>& variables) {
  if (variables.size() < 2 || variables.size() > max_dimension) {
    throw invalid_argument(fmt::format(
        "a multivariate takes 2 to {} variables, got {}; for one, use entrodraw::distribution",
        max_dimension, variables.size()));
  }
  trained_model model;
  for (const variable& range : variables) {
    const std::string& name = range.name;
    const double lower = range.lower - (range.is_integer ? 0.5 : 0);
    const double upper = range.upper + (range.is_integer ? 0.5 : 0);
    if (range.is_integer) {
      if (!is_integer_range(lower, upper)) {
        throw invalid_argument(fmt::format(
            "the range of the integer variable {} is [{}, {}]; it needs lower <= upper, and ends "
            "that are integers of magnitude up to 1e12, or infinite",
            name, range.lower, range.upper));
      }
      model.integer_axes.push_back(static_cast<std::uint32_t>(model.names.size()));
    }
    if (!is_usable_range(lower, upper)) {
      throw invalid_argument(fmt::format(
          "the range of {} is [{}, {}]; it needs lower < upper, a width that doubles can resolve, "
          "and inf for an end beyond 1e150",
          name, lower, upper));
    }
    model.names.push_back(name);
    model.support.lower.push_back(lower);
    model.support.upper.push_back(upper);
  }
  return model;
}

multivariate joint::make_multivariate(const std::vector<variable>& variables, mixture_data map) {
  std::vector<variable> ranges = variables;
  for (variable& range : ranges) range.is_integer = false;  // The fit has its own point masses.
  trained_model model = make_untrained_model(ranges);
  model.map = std::move(map);
  try {
    model = read_model(write_model(model));  // Applies the same validation as loading.
  } catch (const io_error&) {
    throw error("the fitted mixture is degenerate; rescale or remove a variable");
  }
  return detail::access::construct<multivariate>(
      std::make_shared<detail::joint_state>(std::move(model), joint::user_functions()));
}

}  // namespace entrodraw
