#include "family/fit/box_basis.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>

#include <Eigen/QR>

namespace entrodraw::families {

std::vector<exponents> list_monomials(std::size_t variable_count, int degree) {
  if (variable_count == 0) return {exponents{}};
  std::vector<exponents> terms;
  for (int power = degree; power >= 0; --power) {
    for (const exponents& rest : list_monomials(variable_count - 1, degree - power)) {
      terms.emplace_back(rest)[variable_count - 1] = power;
    }
  }
  return terms;
}

std::vector<double> interleave(const polynomial& first, const polynomial& second) {
  std::vector<double> pairs(2 * first.size());
  const std::size_t offset = first.size() - second.size();
  for (std::size_t k = 0; k < first.size(); ++k) pairs[2 * k] = first[k];
  for (std::size_t k = 0; k < second.size(); ++k) pairs[2 * (k + offset) + 1] = second[k];
  return pairs;
}

box_basis::box_basis(const parameter_box& box, std::size_t nodes_per_axis)
    : box_(box), nodes_per_axis_(nodes_per_axis) {
  for (std::size_t j = 0; j < dimension(); ++j) node_count_ *= nodes_per_axis_;
  for (std::size_t i = 0; i < node_count_; ++i) {
    point z{};
    for (std::size_t j = 0, rest = i; j < dimension(); ++j, rest /= nodes_per_axis_) {
      const auto k = static_cast<double>(rest % nodes_per_axis_);
      z[j] = -std::cos(std::numbers::pi * (k / static_cast<double>(nodes_per_axis_ - 1)));
    }
    add_point(box.to_parameters(z));
  }
}

void box_basis::add_point(const point& p) {
  points_.push_back(p);
  coordinates_.push_back(box_.to_coordinates(p));
}

std::size_t box_basis::get_predecessor(std::size_t i) const {
  assert(i > 0 && i < node_count_);
  std::size_t stride = 1;
  while (i / stride % nodes_per_axis_ == 0) stride *= nodes_per_axis_;
  return i - stride;
}

// It uses the rounded nodes, since a narrow box may contain fewer doubles than nodes.
const std::vector<double>& box_basis::get_pseudoinverse(int degree) {
  constexpr double rank_threshold = 1e-11;
  std::vector<double>& result = pseudoinverses_[degree];
  if (!result.empty()) return result;
  const std::vector<exponents> terms = list_monomials(dimension(), degree);
  Eigen::MatrixXd design(node_count_, terms.size());
  Eigen::MatrixXd powers = Eigen::MatrixXd::Ones(3, degree + 1);
  for (Eigen::Index i = 0; i < design.rows(); ++i) {
    const Eigen::Vector3d z(coordinates_[i].data());
    for (int k = 1; k <= degree; ++k) powers.col(k) = powers.col(k - 1).cwiseProduct(z);
    for (Eigen::Index k = 0; k < design.cols(); ++k) {
      design(i, k) = powers(0, terms[k][0]) * powers(1, terms[k][1]) * powers(2, terms[k][2]);
    }
  }
  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> factors;
  factors.setThreshold(rank_threshold);
  const Eigen::MatrixXd inverse = factors.compute(design).pseudoInverse();
  result.assign(inverse.data(), inverse.data() + inverse.size());
  return result;
}

polynomial box_basis::fit(int degree, std::span<const double> values) {
  assert(values.size() >= node_count_);
  const std::vector<double>& matrix = get_pseudoinverse(degree);
  polynomial c(matrix.size() / node_count_);
  // Rounding errors then scale with the variation, not with the values.
  const double reference = values[node_count_ / 2];
  for (std::size_t i = 0; i < node_count_; ++i) {
    const double* column = &matrix[i * c.size()];
    const double value = values[i] - reference;
    for (std::size_t k = 0; k < c.size(); ++k) c[k] += column[k] * value;
  }
  c.back() += reference;
  return c;
}

std::vector<double> box_basis::evaluate(int degree, const polynomial& c) const {
  const std::vector<double> pairs = interleave(c);
  std::vector<double> values(size());
  for (std::size_t i = 0; i < size(); ++i) {
    edraw_reader reader{pairs.data(), 2};
    values[i] = edraw_horner(&reader, dimension(), degree, coordinates_[i].data()).v[0];
  }
  return values;
}

// The alternating sum along a line of nodes is a multiple of the highest Chebyshev coefficient.
std::size_t box_basis::find_roughest_axis(std::span<const double> values, double noise) const {
  std::size_t roughest = box_.find_shallowest_axis();
  double max_sum = noise;
  for (std::size_t j = 0, stride = 1; j < dimension(); ++j, stride *= nodes_per_axis_) {
    for (std::size_t start = 0; start < node_count_ && box_.is_divisible(j); ++start) {
      if (start / stride % nodes_per_axis_ != 0) continue;
      double sum = 0;
      for (std::size_t k = 1; k < nodes_per_axis_; ++k) {
        sum += (values[start + k * stride] - values[start]) * (k % 2 == 0 ? 1 : -1) *
               (k + 1 == nodes_per_axis_ ? 1 : 2);
      }
      if (std::abs(sum) > max_sum) roughest = j;
      max_sum = std::max(max_sum, std::abs(sum));
    }
  }
  return roughest;
}

}  // namespace entrodraw::families
