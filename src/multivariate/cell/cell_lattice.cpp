#include "multivariate/cell/cell_lattice.hpp"

#include <algorithm>
#include <cassert>

#include "numerics/vector_math.hpp"

namespace entrodraw::joint {

std::optional<std::array<cell, 2>> cell::bisect(std::size_t axis) const {
  // The shape of a cell with an outlier was fitted without the feature that matters.
  const double parent_shape = outlier && is_finite(axis) ? 1 : shape[axis];
  const segment parent = segment::from_interval(lower[axis], upper[axis], parent_shape);
  const double cut = parent.to_position(0.5);
  const double width = std::min(cut - lower[axis], upper[axis] - cut);
  const double min_width = std::max(1e-14 * std::abs(cut), 1e-250);
  if (!(width > min_width && std::abs(cut) < max_coordinate)) return std::nullopt;
  const cell copy{
      .lower = lower, .upper = upper, .shape = shape, .envelope_samples = {}, .outlier = {}};
  std::array halves{copy, copy};
  halves[0].upper[axis] = halves[1].lower[axis] = cut;
  // Each half keeps the parent's density.
  const std::array ratios{parent.divisor(0.5), parent.divisor(1) / parent.divisor(0.5)};
  constexpr std::array ratios_beside_tail{0.5, 2.0};
  for (std::size_t k = 0; k < 2; ++k) {
    const double finite_shape = is_finite(axis) ? ratios[k] : ratios_beside_tail[k];
    halves[k].shape[axis] = halves[k].is_finite(axis) ? finite_shape : 2 * shape[axis];
  }
  return halves;
}

cell_lattice::cell_lattice(std::size_t dimension) : dimension_(dimension) {
  assert(dimension <= max_cell_dimension);
  std::size_t count = 1;
  for (std::size_t i = 0; i < dimension; ++i) count *= 3;
  digits_.resize(count);
  simpson_weights_.assign(count, 1);
  for (std::size_t n = 0; n < count; ++n) {
    for (std::size_t i = 0, quotient = n; i < dimension; ++i, quotient /= 3) {
      digits_[n][i] = static_cast<unsigned char>(quotient % 3);
      simpson_weights_[n] *= quotient % 3 == 1 ? 4.0 / 6 : 1.0 / 6;
    }
  }
}

cell_lattice::triple cell_lattice::get_fractions(const cell& leaf, std::size_t axis) {
  // Unequal offsets keep the points off faces, centres and diagonals, where f may have a pole.
  const double offset = 1e-4 * std::sqrt(static_cast<double>(axis + 2));
  return {offset, 0.5 + offset, leaf.is_finite(axis) ? 1 - 1.1 * offset : 0.85 + offset};
}

void cell_lattice::compute_points(const cell& leaf, double* points) const {
  for (std::size_t i = 0; i < dimension_; ++i) {
    const segment side = leaf.side(i);
    triple x = get_fractions(leaf, i);
    for (double& t : x) t = clamp_to_interior(side.to_position(t), leaf.lower[i], leaf.upper[i]);
    for (std::size_t n = 0; n < size(); ++n) points[n * dimension_ + i] = x[digits_[n][i]];
  }
}

void cell_lattice::add_face_maxima(const cell& leaf, const double* points, const double* log_f,
                                   point_cloud& maxima) const {
  for (std::size_t i = 0; i < dimension_; ++i) {
    std::array<std::size_t, 3> max_indices{0, 0, size() - 1};
    for (std::size_t n = 0; n < size(); ++n) {
      std::size_t& best = max_indices[digits_[n][i]];
      if (log_f[n] > log_f[best]) best = n;
    }
    for (const std::size_t n : {max_indices[0], max_indices[2]}) {
      if (std::isinf(log_f[n])) continue;
      double& x = maxima.add(points + n * dimension_, log_f[n])[i];
      x = 2 * (x - leaf.lower[i] < leaf.upper[i] - x ? leaf.lower[i] : leaf.upper[i]) - x;
    }
  }
}

void cell_lattice::scale_along(std::size_t axis, const triple& factors, std::span<double> h) const {
  for (std::size_t n = 0; n < size(); ++n) h[n] *= factors[digits_[n][axis]];
}

void cell_lattice::fit_cell(cell& leaf, std::span<double> log_f, double log_unit) const {
  assert(log_f.size() >= simd::pad_to_lanes(size()));
  double shift = -log_unit;
  for (std::size_t i = 0; i < dimension_; ++i) shift += std::log(leaf.side(i).derivative(0));
  for (double& value : log_f) value = std::min(value + shift, max_log_integrand);
  simd::exp_in_place(log_f.data(), size());
  const std::span<double> h = log_f.first(size());
  for (std::size_t i = 0; i < dimension_; ++i) {
    triple factors = get_fractions(leaf, i);
    for (double& t : factors) t = leaf.side(i).derivative(t) / leaf.side(i).derivative(0);
    scale_along(i, factors, h);
  }
  leaf.mass = 0;
  for (std::size_t n = 0; n < size(); ++n) leaf.mass += simpson_weights_[n] * h[n];
  for (std::size_t i = 0; i < dimension_; ++i) fit_shape(leaf, i, h);
  leaf.envelope = std::ranges::max(h);
  leaf.mass = std::min(leaf.mass, leaf.envelope);
  leaf.split_axis = choose_split_axis(h);
}

// Equalizes the maxima of h on opposite faces.
void cell_lattice::fit_shape(cell& leaf, std::size_t axis, std::span<double> h) const {
  constexpr double max_shape = 6;  // Beyond this, the lattice would not resolve the low side.
  // Most of an infinite side lies beyond the lattice, so it keeps its heavy tail.
  if (!leaf.is_finite(axis)) return;
  triple maxima{};
  for (std::size_t n = 0; n < size(); ++n) {
    maxima[digits_[n][axis]] = std::max(maxima[digits_[n][axis]], h[n]);
  }
  // f is zero beyond a boundary of its support, but may be at its maximum right up to it.
  if (!(std::ranges::min(maxima) > 0)) return;
  const double old_shape = leaf.shape[axis];
  const double best_shape = old_shape * std::sqrt(maxima[2] / maxima[0]);
  leaf.shape[axis] = std::clamp(best_shape, 1 / max_shape, max_shape);
  // The new segment is the old one composed with a map of t onto itself, with this derivative.
  const double ratio = leaf.shape[axis] / old_shape;
  triple factors = get_fractions(leaf, axis);
  for (double& t : factors) t = (t + ratio * (1 - t)) * (t + ratio * (1 - t)) / ratio;
  scale_along(axis, factors, h);
}

std::size_t cell_lattice::choose_split_axis(std::span<const double> h) const {
  std::array<double, max_cell_dimension> variations{};
  for (std::size_t i = 0, stride = 1; i < dimension_; ++i, stride *= 3) {
    for (std::size_t n = 0; n < size(); ++n) {
      if (digits_[n][i] != 0) continue;
      const auto [low, high] = std::minmax({h[n], h[n + stride], h[n + 2 * stride]});
      variations[i] += simpson_weights_[n] * (high - low);
    }
  }
  return static_cast<std::size_t>(std::ranges::max_element(variations) - variations.begin());
}

}  // namespace entrodraw::joint
