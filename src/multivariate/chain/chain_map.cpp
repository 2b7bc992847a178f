#include "multivariate/chain/chain_map.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "multivariate/model/table_kernels.hpp"

namespace entrodraw::joint {

constexpr std::size_t row_size = axis_warp::segment_count;
static_assert(row_size == simd::max_lanes * simd::max_lanes);

chain_map::chain_map(const box& support, chain_data data)
    : data_(std::move(data)), warp_(support, data_.knots) {
  for (const chain_data::link& link : data_.links) {
    const auto& [first, second] = link.tables;
    simd::aligned_vector& sums = group_sums_.emplace_back();
    sums.reserve(first.size() / row_size * second.size() / simd::max_lanes);
    for (std::size_t row = 0; row < first.size(); row += row_size) {
      for (std::size_t n = 0; n < second.size(); n += simd::max_lanes) {
        const double* group = &first[row + n % row_size];
        sums.push_back(std::inner_product(group, group + simd::max_lanes, &second[n], 0.0));
      }
    }
  }
}

void chain_map::decode_block(double* points, std::size_t count, double* log_density) const {
  const std::size_t d = data_.links.size();
  // The bins of axis i are in bins[i + 1]. Those of a missing parent are zero.
  std::array<std::array<std::uint8_t, simd::block_size>, max_dimension + 1> bins;
  bins[0].fill(0);
  simd::bin_block block;
  std::fill_n(log_density, count, 1);
  // Each variable depends on its parents, so the kernel is vectorized over points.
  for (std::size_t index = 0; index < d; ++index) {
    const chain_data::link& link = data_.links[index];
    const std::size_t axis = link.axis;
    const double* first = link.tables[0].data();
    const double* second = link.tables[1].data();
    const double* sums = group_sums_[index].data();
    const std::size_t second_rows = link.tables[1].size() / row_size;
    const std::uint8_t* first_bins = bins[std::max(link.parents[0] + 1, 0)].data();
    const std::uint8_t* second_bins = bins[std::max(link.parents[1] + 1, 0)].data();
    for (std::size_t n = 0; n < count; ++n) {
      block.first[n] = first + first_bins[n] * row_size;
      block.second[n] = second + second_bins[n] * row_size;
      block.group_sums[n] = sums + (first_bins[n] * second_rows + second_bins[n]) * simd::max_lanes;
      __builtin_prefetch(block.group_sums[n]);
      block.positions[n] = points[n * d + axis];
    }
    simd::choose_bins(block, count);
    for (std::size_t n = 0; n < count; ++n) {
      bins[axis + 1][n] = static_cast<std::uint8_t>(block.positions[n]);
      points[n * d + axis] = axis_warp::index_to_inner(block.positions[n]);
      log_density[n] *= block.probabilities[n] * (1 / axis_warp::spacing);
    }
  }
  for (std::size_t n = 0; n < count; ++n) {
    const double log_jacobian = warp_.to_outer(points + n * d);
    log_density[n] = std::log(std::max(log_density[n], min_magnitude)) - log_jacobian;
  }
}

void chain_map::propose(detail::word_source words, std::size_t trials, proposals& result) const {
  draw_uniforms(words, data_.links.size(), trials, result);
  transform_uniforms(result);
}

void chain_map::transform_uniforms(proposals& block) const {
  decode_block(block.points.data(), block.count, block.log_density.data());
}

double chain_map::decode(const double* u, double* x) const {
  std::copy_n(u, data_.links.size(), x);
  double log_density = 0;
  decode_block(x, 1, &log_density);
  return log_density;
}

double chain_map::encode(const double* x, double* u) const {
  constexpr double min_density = 1e-100;  // A smaller product is moved into the logarithm.
  const std::size_t d = data_.links.size();
  std::array<double, max_dimension> y{};
  std::copy_n(x, d, y.begin());
  double log_density = -warp_.to_inner(y.data());
  double density = 1;
  for (const chain_data::link& link : data_.links) {
    const auto get_row = [&](std::size_t t) {
      const std::int32_t parent = link.parents[t];
      return &link.tables[t][parent < 0 ? 0 : axis_warp::find_segment(y[parent]).first * row_size];
    };
    const auto [bin, fraction] = axis_warp::find_segment(y[link.axis]);
    const double* first = get_row(0);
    const double* second = get_row(1);
    const double total = std::transform_reduce(first, first + row_size, second, 0.0);
    const double weight = first[bin] * second[bin];
    if (u) {
      const double cumulative = std::inner_product(first, first + bin, second, fraction * weight);
      u[link.axis] = std::min(cumulative / total, 1.0);
    }
    density *= weight / total * (1 / axis_warp::spacing);
    if (density < min_density) log_density += std::log(std::exchange(density, 1));
  }
  return log_density + std::log(density);
}

void chain_map::log_proposal(const double* points, std::size_t count, simd::column& log_q) const {
  const std::size_t d = data_.links.size();
  for (std::size_t n = 0; n < count; ++n) log_q[n] = encode(points + n * d, nullptr);
}

map_pointer chain_map::make_widened() const {
  const double power = std::pow(get_tail_inflation(data_.links.size()), -2);
  chain_data tempered = data_;
  for (chain_data::link& link : tempered.links) {
    for (std::vector<double>& table : link.tables) {
      for (double& weight : table) weight = std::pow(weight, power);
    }
  }
  return std::make_shared<chain_map>(warp_.support(), std::move(tempered));
}

double chain_map::trial_cost() const { return 5 + 11 * static_cast<double>(data_.links.size()); }

}  // namespace entrodraw::joint
