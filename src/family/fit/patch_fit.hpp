#pragma once

#include <span>
#include <vector>

#include "family/fit/box_basis.hpp"

namespace entrodraw::families {

/// The discrete Chebyshev transform on the N zeros t_k of T_N:
/// c_n = (2 / N) sum_k y_k T_n(t_k), halved for n = 0.
class chebyshev_transform {
 public:
  explicit chebyshev_transform(int size);

  [[nodiscard]] std::size_t size() const { return zeros_.size(); }
  [[nodiscard]] double zero(std::size_t k) const { return zeros_[k]; }

  /// c_n at each node i of a box, from the values y[i * size() + k].
  [[nodiscard]] std::vector<double> apply(std::size_t n, std::span<const double> y) const;

 private:
  std::vector<double> zeros_;
  std::vector<std::vector<double>> weights_;  // [n][k]
};

/// The values of t at which patches are fitted, which are the zeros, and checked.
class patch_grid : public chebyshev_transform {
 public:
  static const patch_grid& get(std::size_t dimension);

  /// The extrema of the first Chebyshev polynomial that a patch omits, where its error peaks.
  [[nodiscard]] double extremum(std::size_t k) const { return extrema_[k]; }

  /// The coefficients of a patch through y, and the map from `arguments` to t in [-1, 1].
  [[nodiscard]] std::vector<double> fit(box_basis& basis, std::span<const double> y,
                                        domain arguments) const;

 private:
  explicit patch_grid(std::size_t dimension);

  std::vector<double> extrema_;
  /// [n][power]: the coefficient of that power of t in T_n.
  std::vector<std::vector<double>> power_series_;
  /// [n][power]: the index in a patch of each term of c_n(z), times that power of t.
  std::vector<std::vector<std::vector<std::size_t>>> indices_;
};

/// A patch at point i of a basis, as a function of t that rounds as the kernel does.
class patch_section {
 public:
  patch_section(const std::vector<double>& patch_data, const box_basis& basis, std::size_t i);

  [[nodiscard]] double operator()(double t) const;

 private:
  std::size_t dimension_;
  point z_;
  edraw_section section_;
};

}  // namespace entrodraw::families
