#include "multivariate/mixture/gaussian_mixture.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <utility>

#include <entrodraw/options.hpp>

namespace entrodraw::joint {
namespace {

using simd::block_size;

std::vector<double> normalize_and_get_weights(std::vector<gaussian>& components) {
  normalize_weights(components);
  std::vector<double> weights;
  weights.reserve(components.size());
  for (const gaussian& component : components) weights.push_back(component.weight);
  return weights;
}

}  // namespace

gaussian_mixture::gaussian_mixture(std::vector<gaussian> components)
    : components_(std::move(components)), component_table_(normalize_and_get_weights(components_)) {
  const std::size_t d = dimension();
  const std::size_t width = simd::pad_to_lanes(d);
  maps_.resize(size() * (d + 1) * width);
  double* map = maps_.data();
  for (const gaussian& component : components_) {
    whiteners_.push_back(compute_whitener(component));
    log_heights_.push_back(joint::log_peak_density(component));
    for (std::size_t i = 0; i < d; ++i) {
      map[i] = component.mean[i];
      for (std::size_t j = 0; j <= i; ++j) map[(j + 1) * width + i] = component.factor[i * d + j];
    }
    map += (d + 1) * width;
  }
}

std::size_t gaussian_mixture::draw(detail::word_source words, std::size_t trials, const box* bounds,
                                   simd::point_rows& points) const {
  const std::size_t d = dimension();
  assert(trials <= block_size);
  alignas(64) std::array<std::uint64_t, block_size * max_dimension> buffer;
  std::array<std::uint32_t, block_size> choices;
  words(buffer.data(), trials);
  for (std::size_t n = 0; n < trials; ++n) {
    choices[n] = static_cast<std::uint32_t>(component_table_(buffer[n]));
  }
  simd::point_rows normals;
  words(buffer.data(), simd::count_normal_words(trials * d));
  simd::fill_normals(buffer.data(), trials * d, normals.data());

  const std::size_t width = simd::pad_to_lanes(d);
  alignas(64) std::array<double, 2 * max_dimension> corners;
  for (std::size_t i = 0; i < width; ++i) {
    const bool is_bounded = bounds != nullptr && i < d;
    corners[i] = is_bounded ? bounds->lower[i] : -inf;
    corners[width + i] = is_bounded ? bounds->upper[i] : inf;
  }
  return simd::transform_normals(maps_.data(), choices.data(), normals.data(), corners.data(), d,
                                 trials, points);
}

void gaussian_mixture::compute_distances(std::size_t k, const simd::point_columns& points,
                                         std::size_t count, simd::column& result) const {
  simd::compute_squared_distances(components_[k].mean.data(), whiteners_[k].data(), dimension(),
                                  points, count, result);
}

void gaussian_mixture::log_density(const double* points, std::size_t count,
                                   simd::column& result) const {
  sum_terms(points, count).get_result(count, result);
}

simd::log_sum_exp gaussian_mixture::sum_terms(const double* points, std::size_t count) const {
  simd::point_columns columns;
  simd::transpose(points, dimension(), count, columns);
  simd::log_sum_exp total;
  simd::column distances;
  for (std::size_t k = 0; k < size(); ++k) {
    compute_distances(k, columns, count, distances);
    total.add(log_heights_[k], -0.5, distances, count);
  }
  return total;
}

moment_sums::moment_sums(const gaussian_mixture& source)
    : source_(&source),
      distances_(source.size()),
      sums_(source.size() * simd::count_moments(source.dimension())) {
  block_.dimension = source.dimension();
}

const simd::column& moment_sums::visit(const double* points, std::size_t count) {
  block_.count = count;
  simd::transpose(points, block_.dimension, count, block_.points);
  simd::log_sum_exp total;
  for (std::size_t k = 0; k < source_->size(); ++k) {
    source_->compute_distances(k, block_.points, count, distances_[k]);
    total.add(source_->log_peak_density(k), -0.5, distances_[k], count);
  }
  total.get_result(count, block_.log_total);
  return block_.log_total;
}

void moment_sums::add(const double* weights) {
  std::fill(std::copy_n(weights, block_.count, block_.weights.begin()), block_.weights.end(), 0);
  for (std::size_t k = 0; k < source_->size(); ++k) {
    simd::add_moments(block_, source_->log_peak_density(k), distances_[k],
                      source_->components()[k].mean.data(),
                      &sums_[k * simd::count_moments(block_.dimension)]);
  }
}

void moment_sums::add(const point_cloud& cloud) {
  for (std::size_t first = 0; first < cloud.size(); first += block_size) {
    visit(cloud[first], std::min(block_size, cloud.size() - first));
    add(&cloud.weights[first]);
  }
}

moments moment_sums::get_moments(std::size_t k) const {
  const std::size_t d = block_.dimension;
  const double* sums = &sums_[k * simd::count_moments(d)];
  const auto get_row = [&](std::size_t i) { return sums + simd::count_moments(i); };
  const std::span<const double> whitener = source_->whitener(k);
  std::vector<double> first(d);
  std::vector<double> second(d * d);
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      first[i] += whitener[i * d + j] * get_row(j)[0];
      second[i * d + j] = second[j * d + i] = get_row(i)[j + 1];
    }
  }
  return {sums[0], std::move(first), whiten_matrix(second, whitener, d)};
}

}  // namespace entrodraw::joint
