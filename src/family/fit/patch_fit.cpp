#include "family/fit/patch_fit.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>
#include <type_traits>

namespace entrodraw::families {
namespace {

// The index of a term in a patch with n parameters. `powers` are those of z, and then that of t.
std::size_t get_term_index(const exponents& powers, std::size_t n) {
  exponents halves{};
  std::size_t lane = powers[n] % 2;
  for (std::size_t j = 0; j <= n; ++j) halves[j] = powers[j] / 2;
  for (std::size_t j = 0; j < n; ++j) lane += powers[j] % 2 << (j + 1);
  const std::vector<exponents> groups = list_monomials(n + 1, get_curve_degree(n) / 2);
  return ((std::ranges::find(groups, halves) - groups.begin()) << (n + 1)) + lane;
}

// Passes the dimension as a compile-time constant, so that the kernel's loops unroll.
template <class Function>
auto dispatch_dimension(std::size_t dimension, Function function) {
  if (dimension == 1) return function(std::integral_constant<std::uint32_t, 1>());
  if (dimension == 2) return function(std::integral_constant<std::uint32_t, 2>());
  return function(std::integral_constant<std::uint32_t, 3>());
}

}  // namespace

chebyshev_transform::chebyshev_transform(int size) : weights_(size) {
  for (int k = 0; k < size; ++k) {
    zeros_.push_back(-std::cos(std::numbers::pi * (k + 0.5) / size));
    const double angle = std::acos(zeros_.back());
    for (int n = 0; n < size; ++n)
      weights_[n].push_back((n == 0 ? 1 : 2) * std::cos(n * angle) / size);
  }
}

std::vector<double> chebyshev_transform::apply(std::size_t n, std::span<const double> y) const {
  assert(n < size() && y.size() % size() == 0);
  std::vector<double> c(y.size() / size());
  for (std::size_t i = 0; i < c.size(); ++i) {
    const std::span<const double> row = y.subspan(i * size(), size());
    const double middle = row[size() / 2];  // Rounding errors then scale with the variation.
    double sum = 0;
    for (std::size_t k = 0; k < size(); ++k) sum += weights_[n][k] * (row[k] - middle);
    c[i] = n == 0 ? sum + middle : sum;
  }
  return c;
}

const patch_grid& patch_grid::get(std::size_t dimension) {
  static const std::array grids{patch_grid(1), patch_grid(2), patch_grid(3)};
  return grids[dimension - 1];
}

patch_grid::patch_grid(std::size_t dimension)
    : chebyshev_transform(get_curve_degree(dimension) + 2) {
  const int degree = get_curve_degree(dimension);
  for (int k = 0; k <= degree + 1; ++k) {
    extrema_.push_back(-std::cos(std::numbers::pi * k / (degree + 1)));
  }
  for (int n = 0; n <= degree; ++n) {
    std::vector<double>& series = power_series_.emplace_back(size());
    if (n < 2) series[n] = 1;
    for (int k = 0; n >= 2 && k <= n; ++k) {  // T_n = 2 t T_(n-1) - T_(n-2)
      series[k] = (k > 0 ? 2 * power_series_[n - 1][k - 1] : 0) - power_series_[n - 2][k];
    }
    indices_.emplace_back(n + 1);
    for (exponents term : list_monomials(dimension, degree - n / 2 * 2)) {
      for (int power = n % 2; power <= n; power += 2) {
        term[dimension] = power;
        indices_[n][power].push_back(get_term_index(term, dimension));
      }
    }
  }
}

std::vector<double> patch_grid::fit(box_basis& basis, std::span<const double> y,
                                    domain arguments) const {
  const int degree = get_curve_degree(basis.dimension());
  std::vector<double> data(get_patch_size(basis.dimension()));
  for (int n = degree; n >= 0; --n) {
    const polynomial c = basis.fit(degree - n / 2 * 2, apply(n, y));
    for (int power = n % 2; power <= n; power += 2) {
      for (std::size_t k = 0; k < c.size(); ++k) {
        data[indices_[n][power][k]] += power_series_[n][power] * c[k];
      }
    }
  }
  const auto [first, last] = arguments;
  data.insert(data.end(), {(first + last) / 2, 2 / (last - first)});
  return data;
}

// NOLINTNEXTLINE(*-member-init)
patch_section::patch_section(const std::vector<double>& patch_data, const box_basis& basis,
                             std::size_t i)
    : dimension_(basis.dimension()), z_(basis.coordinates(i)) {
  dispatch_dimension(
      dimension_, [&](auto n) { edraw_make_section(patch_data.data(), n, z_.data(), &section_); });
}

double patch_section::operator()(double t) const {
  return dispatch_dimension(
      dimension_, [&](auto n) { return edraw_evaluate_section(&section_, n, z_.data(), t); });
}

}  // namespace entrodraw::families
