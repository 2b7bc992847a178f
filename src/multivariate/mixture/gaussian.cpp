#include "multivariate/mixture/gaussian.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>
#include <utility>

#include <Eigen/Cholesky>

namespace entrodraw::joint {
namespace {

using matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using vector = Eigen::VectorXd;

matrix to_matrix(std::span<const double> entries, std::size_t dimension) {
  assert(entries.size() == dimension * dimension);
  const auto d = static_cast<Eigen::Index>(dimension);
  return Eigen::Map<const matrix>(entries.data(), d, d);
}

vector to_vector(std::span<const double> entries) {
  return Eigen::Map<const vector>(entries.data(), static_cast<Eigen::Index>(entries.size()));
}

matrix get_factor(const gaussian& component) {
  return to_matrix(component.factor, component.mean.size());
}

std::vector<double> to_entries(const auto& dense) {
  return {dense.data(), dense.data() + dense.size()};
}

// Eigen's blocked products are slower at these sizes, and far slower to compile.
matrix multiply(const matrix& a, const matrix& b) { return a.lazyProduct(b); }

}  // namespace

gaussian make_diagonal_gaussian(std::vector<double> mean, std::span<const double> deviations) {
  return {1, std::move(mean), to_entries(matrix(to_vector(deviations).asDiagonal()))};
}

std::vector<double> compute_whitener(const gaussian& component) {
  const matrix factor = get_factor(component);
  const matrix identity = matrix::Identity(factor.rows(), factor.cols());
  return to_entries(matrix(factor.triangularView<Eigen::Lower>().solve(identity)));
}

std::vector<double> compute_covariance(const gaussian& component) {
  const matrix factor = get_factor(component);
  return to_entries(multiply(factor, factor.transpose()));
}

double log_peak_density(const gaussian& component) {
  const std::size_t d = component.mean.size();
  double result =
      std::log(component.weight) - 0.5 * static_cast<double>(d) * std::log(2 * std::numbers::pi);
  for (std::size_t i = 0; i < d; ++i) result -= std::log(component.factor[i * d + i]);
  return result;
}

std::vector<double> whiten_matrix(std::span<const double> matrix, std::span<const double> whitener,
                                  std::size_t dimension) {
  const auto left = to_matrix(whitener, dimension);
  return to_entries(multiply(multiply(left, to_matrix(matrix, dimension)), left.transpose()));
}

bool reshape_component(gaussian& component, std::span<const double> mean,
                       std::span<const double> covariance) {
  const Eigen::LLT<matrix> cholesky(to_matrix(covariance, mean.size()));
  if (cholesky.info() != Eigen::Success) return false;
  const matrix old_factor = get_factor(component);
  const matrix factor = multiply(old_factor, cholesky.matrixL());
  const vector new_mean = to_vector(component.mean) + old_factor.lazyProduct(to_vector(mean));
  const bool is_finite = factor.allFinite() && new_mean.allFinite();
  if (!is_finite || !(factor.diagonal().minCoeff() > min_magnitude)) return false;
  component.mean = to_entries(new_mean);
  component.factor = to_entries(factor);
  return true;
}

gaussian inflate_component(gaussian component, double scale, double weight) {
  for (double& entry : component.factor) entry *= scale;
  component.weight = weight;
  return component;
}

gaussian regularize_component(gaussian component) {
  constexpr double min_relative_width = 1e-10;
  constexpr double min_conditional_ratio = 1e-3;
  const std::size_t d = component.mean.size();
  for (std::size_t i = 0; i < d; ++i) {
    double* row = &component.factor[i * d];
    row[i] = std::max(row[i], min_relative_width * std::abs(component.mean[i]));
    for (std::size_t j = 0; j < i; ++j) {
      row[i] = std::max(row[i], min_conditional_ratio * std::abs(row[j]));
    }
  }
  return component;
}

gaussian merge_components(std::span<const gaussian> components) {
  const std::size_t d = components.front().mean.size();
  const auto size = static_cast<Eigen::Index>(d);
  double total = 0;
  for (const gaussian& component : components) total += component.weight;
  vector mean = vector::Zero(size);
  for (const gaussian& c : components) mean += c.weight / total * to_vector(c.mean);
  matrix covariance = matrix::Zero(size, size);
  for (const gaussian& c : components) {
    const vector offset = to_vector(c.mean) - mean;
    covariance += c.weight / total *
                  (to_matrix(compute_covariance(c), d) + offset.lazyProduct(offset.transpose()));
  }
  covariance.diagonal() *= 1 + 1e-12;  // Distant narrow components make it singular in doubles.
  gaussian result = make_diagonal_gaussian(to_entries(mean), std::vector(d, 1.0));
  if (!reshape_component(result, std::vector(d, 0.0), to_entries(covariance)))
    result = components.front();
  result.weight = total;
  return result;
}

void normalize_weights(std::span<gaussian> components, double total) {
  double sum = 0;
  for (const gaussian& component : components) sum += component.weight;
  for (gaussian& component : components) component.weight *= total / sum;
}

}  // namespace entrodraw::joint
