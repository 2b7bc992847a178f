#include "multivariate/cell/cell_map.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

#include "multivariate/model/table_kernels.hpp"

namespace entrodraw::joint {
namespace {

using simd::block_size;
using coordinates = std::array<double, max_cell_dimension>;

constexpr std::size_t get_record_size(std::size_t dimension) { return 1 + 3 * dimension; }

segment get_segment(const double* record, std::size_t axis, std::size_t d) {
  return {record[1 + axis], record[1 + d + axis], record[1 + 2 * d + axis]};
}

}  // namespace

cell_map::cell_map(box support, cell_data data)
    : support_(std::move(support)), data_(std::move(data)), leaf_table_(data_.masses) {
  assert(support_.dimension() <= max_cell_dimension);
  for (std::size_t i = 0; i < support_.dimension(); ++i) {
    min_corner_[i] = std::nextafter(support_.lower[i], support_.upper[i]);
    max_corner_[i] = std::nextafter(support_.upper[i], support_.lower[i]);
  }
  build_records();
  std::vector<double> masses(data_.nodes.size());
  lower_probabilities_.resize(data_.nodes.size());
  for (std::size_t index = data_.nodes.size(); index-- > 0;) {
    const auto& node = data_.nodes[index];
    masses[index] =
        node.axis < 0 ? data_.masses[node.next] : masses[node.next] + masses[node.next + 1];
    if (node.axis >= 0) lower_probabilities_[index] = masses[node.next] / masses[index];
  }
}

void cell_map::build_records() {
  struct pending_node {
    std::size_t node;
    coordinates lower;
    coordinates upper;
  };
  const std::size_t d = support_.dimension();
  const double total = std::accumulate(data_.masses.begin(), data_.masses.end(), 0.0);
  records_.resize(data_.masses.size() * get_record_size(d) + simd::max_lanes);
  std::vector<pending_node> stack(1);
  std::ranges::copy(support_.lower, stack[0].lower.begin());
  std::ranges::copy(support_.upper, stack[0].upper.begin());
  while (!stack.empty()) {
    pending_node cell = stack.back();
    const auto& node = data_.nodes[cell.node];
    if (node.axis >= 0) {
      const auto axis = static_cast<std::size_t>(node.axis);
      stack.back().node = node.next;
      stack.back().upper[axis] = cell.lower[axis] = node.cut;
      cell.node = node.next + 1;
      stack.push_back(cell);
      continue;
    }
    stack.pop_back();
    double* record = &records_[node.next * get_record_size(d)];
    record[0] = std::log(data_.masses[node.next] / total);
    const double* shapes = &data_.shapes[node.next * d];
    for (std::size_t i = 0; i < d; ++i) {
      const auto side = segment::from_interval(cell.lower[i], cell.upper[i], shapes[i]);
      record[0] -= std::log(side.derivative(0));
      record[1 + i] = side.origin;
      record[1 + d + i] = side.scale;
      record[1 + 2 * d + i] = side.warp_coefficient;
    }
  }
}

const double* cell_map::get_record(std::size_t leaf) const {
  return &records_[leaf * get_record_size(support_.dimension())];
}

void cell_map::propose(detail::word_source words, std::size_t trials, proposals& result) const {
  simd::column factors;
  propose_factored(words, trials, result, factors);
  simd::add_logarithms(factors, result.count, result.log_density);
}

void cell_map::propose_factored(detail::word_source words, std::size_t trials, proposals& result,
                                simd::column& factors) const {
  const std::size_t d = support_.dimension();
  std::array<std::uint64_t, block_size * (2 + max_cell_dimension)> buffer;
  words(buffer.data(), trials * (1 + d));
  std::array<const double*, block_size> records;
  for (std::size_t n = 0; n < trials; ++n) records[n] = get_record(leaf_table_(buffer[n]));
  const simd::cell_block block{
      records.data(), &buffer[trials], min_corner_.data(), max_corner_.data(), d, trials};
  simd::draw_in_cells(block, result.points, result.log_density, factors);
  result.count = trials;
}

void cell_map::log_proposal(const double* points, std::size_t count, simd::column& log_q) const {
  const std::size_t d = support_.dimension();
  for (std::size_t n = 0; n < count; ++n, points += d) {
    const double* record = get_record(find_leaf(data_.nodes, points));
    double product = 1;
    for (std::size_t i = 0; i < d; ++i) {
      const segment side = get_segment(record, i, d);
      product *= side.divisor(side.to_fraction(points[i]));
    }
    log_q[n] = record[0] + 2 * std::log(product);
  }
}

double cell_map::encode(const double* x, double* u) const {
  coordinates corner{};
  coordinates width;
  width.fill(1);
  std::size_t index = 0;
  while (data_.nodes[index].axis >= 0) {
    const auto& node = data_.nodes[index];
    const auto axis = static_cast<std::size_t>(node.axis);
    const bool is_lower = x[axis] < node.cut;
    if (!is_lower) corner[axis] += width[axis] * lower_probabilities_[index];
    width[axis] *= is_lower ? lower_probabilities_[index] : 1 - lower_probabilities_[index];
    index = node.next + (is_lower ? 0 : 1);
  }
  for (std::size_t i = 0; i < support_.dimension(); ++i) {
    const segment side = get_segment(get_record(data_.nodes[index].next), i, support_.dimension());
    u[i] = std::min(1.0, corner[i] + width[i] * side.orient(side.to_fraction(x[i])));
  }
  simd::column log_q;
  log_proposal(x, 1, log_q);
  return log_q[0];
}

double cell_map::decode(const double* u, double* x) const {
  coordinates fractions{};  // u, rescaled to the current node.
  std::copy_n(u, support_.dimension(), fractions.begin());
  std::size_t index = 0;
  while (data_.nodes[index].axis >= 0) {
    const double p = lower_probabilities_[index];
    double& fraction = fractions[static_cast<std::size_t>(data_.nodes[index].axis)];
    const bool is_lower = fraction < p || p == 1;
    fraction = is_lower ? fraction / p : (fraction - p) / (1 - p);
    index = data_.nodes[index].next + (is_lower ? 0 : 1);
  }
  const double* record = get_record(data_.nodes[index].next);
  double product = 1;
  for (std::size_t i = 0; i < support_.dimension(); ++i) {
    const segment side = get_segment(record, i, support_.dimension());
    const double t = side.orient(fractions[i]);
    x[i] = clamp_to_interior(side.to_position(t), support_.lower[i], support_.upper[i]);
    product *= side.divisor(t);
  }
  return record[0] + 2 * std::log(product);
}

void cell_map::transform_uniforms(proposals& block) const {
  for (std::size_t n = 0; n < block.count; ++n) {
    double* point = &block.points[n * support_.dimension()];
    block.log_density[n] = decode(point, point);
  }
}

map_pointer cell_map::make_widened() const {
  // Equal masses concentrate the draws where cells are small, which is where f is hard to fit.
  cell_data equalized = data_;
  std::ranges::fill(equalized.masses, 1);
  return std::make_shared<cell_map>(support_, std::move(equalized));
}

double cell_map::trial_cost() const {
  constexpr std::size_t cached_doubles = 100'000;
  const double cache_miss_cost = records_.size() > cached_doubles ? 4 : 0;
  return 2 + 1.2 * static_cast<double>(support_.dimension()) + cache_miss_cost;
}

}  // namespace entrodraw::joint
