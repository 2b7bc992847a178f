#include <entrodraw/detail/alias_table.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <entrodraw/error.hpp>

namespace entrodraw::detail {
namespace {

/// The column heights: the weights, scaled to a mean of 1.
std::vector<double> scale_weights(const std::vector<double>& weights) {
  double max_weight = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0) {
      throw invalid_argument(
          fmt::format("weight {} is {}; weights must be finite and non-negative", i, weights[i]));
    }
    max_weight = std::max(max_weight, weights[i]);
  }
  if (max_weight == 0) throw invalid_argument("weights must include a positive weight");

  std::vector<double> heights(weights.size());
  long double total = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) total += heights[i] = weights[i] / max_weight;
  const auto scale = static_cast<double>(static_cast<long double>(weights.size()) / total);
  for (double& height : heights) height *= scale;
  return heights;
}

}  // namespace

alias_table::alias_table(const std::vector<double>& weights) : columns_(weights.size()) {
  std::vector<double> heights = scale_weights(weights);
  const auto max_index =
      static_cast<std::size_t>(std::ranges::max_element(heights) - heights.begin());
  std::vector<std::size_t> underfull;
  std::vector<std::size_t> overfull;
  for (std::size_t i = 0; i < heights.size(); ++i) {
    // A column that is never paired has height 1 up to rounding, and so is its own alias.
    columns_[i].alias = weights[i] > 0 ? i : max_index;
    (heights[i] < 1 ? underfull : overfull).push_back(i);
  }
  while (!underfull.empty() && !overfull.empty()) {
    const std::size_t low = underfull.back();
    const std::size_t high = overfull.back();
    underfull.pop_back();
    columns_[low] = {static_cast<std::uint64_t>(heights[low] * 0x1p64), high};
    heights[high] = (heights[high] - 1) + heights[low];
    if (heights[high] < 1) {
      overfull.pop_back();
      underfull.push_back(high);
    }
  }
}

}  // namespace entrodraw::detail
