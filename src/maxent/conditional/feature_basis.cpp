#include "maxent/conditional/feature_basis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "numerics/compensated.hpp"

namespace entrodraw::maxent {

feature_basis::feature_basis(const events& data, double ridge) : data_(data) {
  constexpr int max_rounds = 6;  // Each reduces the error of a residual by many digits.
  // Without a prior, nothing else keeps the weights from fitting the last digits of the input.
  const double relative_noise = ridge > 0 ? 1e-15 : 1e-14;
  select_features();
  const Index size = std::ssize(features_);
  matrix_.setIdentity(size, size);
  is_replaced_.setZero(size);
  is_redundant_.setZero(size);
  if (data.values().empty()) return;
  const VectorXd ones = VectorXd::Ones(std::ssize(data));
  MatrixXd gram = compute_gram_matrix(ones);
  const VectorXd norms = gram.diagonal().cwiseSqrt();
  for (int round = 0; round < max_rounds; ++round) {
    if (!replace_dependent_features(gram + ridge * matrix_.transpose() * matrix_)) return;
    gram = compute_gram_matrix(ones);
    for (const Index j : replaced_) {
      if (std::sqrt(gram(j, j)) > relative_noise * matrix_.col(j).cwiseAbs().dot(norms)) continue;
      is_redundant_[j] = true;
      gram.row(j).setZero();
      gram.col(j).setZero();
    }
  }
}

void feature_basis::select_features() {
  constexpr size_t min_size = 256;
  constexpr size_t max_size = 1024;
  constexpr double large_value = 1e4;  // The prior conditions smaller features well enough.
  std::vector<double> sizes(data_.features().size());
  std::vector<bool> is_large(sizes.size());
  for (size_t e = 0; e < data_.feature_ids().size(); ++e) {
    const double value = get_entry_value(data_, e);
    sizes[data_.feature_ids()[e]] += std::max(1.0, value * value);
    if (std::abs(value) > large_value) is_large[data_.feature_ids()[e]] = true;
  }
  const size_t size = std::min(min_size + std::ranges::count(is_large, true), max_size);
  features_.resize(sizes.size());
  std::iota(features_.begin(), features_.end(), 0);
  std::ranges::stable_sort(features_, std::greater(), [&](Index j) { return sizes[j]; });
  features_.resize(std::min(features_.size(), size));
  positions_.assign(sizes.size(), -1);
  for (Index k = 0; k < std::ssize(features_); ++k) positions_[features_[k]] = k;
}

// Cholesky factorization, which leaves out each feature whose pivot is small.
bool feature_basis::replace_dependent_features(const MatrixXd& gram) {
  constexpr double min_relative_pivot = 1e-4;
  std::vector<Index> kept;
  MatrixXd factor = MatrixXd::Zero(gram.rows(), gram.cols());
  bool has_replaced = false;
  for (Index j = 0; j < gram.cols(); ++j) {
    if (gram(j, j) == 0) continue;
    const Index count = std::ssize(kept);
    const auto lower = factor.topLeftCorner(count, count).triangularView<Eigen::Lower>();
    const VectorXd projection = lower.solve(VectorXd(gram(kept, j)));
    const double pivot = gram(j, j) - projection.squaredNorm();
    if (pivot > min_relative_pivot * gram(j, j)) {
      factor.row(count).head(count + 1) << projection.transpose(), std::sqrt(pivot);
      kept.push_back(j);
      continue;
    }
    const VectorXd coefficients = lower.transpose().solve(projection);
    for (Index k = 0; k < count; ++k) matrix_.col(j) -= coefficients[k] * matrix_.col(kept[k]);
    if (!std::exchange(is_replaced_[j], true)) replaced_.push_back(j);
    has_replaced = true;
  }
  return has_replaced;
}

void feature_basis::transform_event(size_t event, std::vector<entry>& entries) const {
  entries.clear();
  for (size_t e = data_.starts()[event]; e < data_.starts()[event + 1]; ++e) {
    const Index position = positions_[data_.feature_ids()[e]];
    if (position >= 0) entries.push_back({position, get_entry_value(data_, e)});
  }
  const Index original_count = std::ssize(entries);
  for (const Index j : replaced_) {
    if (is_redundant_[j]) continue;
    numerics::compensated_dot sum;
    for (Index k = 0; k < original_count; ++k) {
      const double coefficient = matrix_(entries[k].position, j);
      if (coefficient != 0) sum.add(entries[k].value, coefficient);
    }
    if (sum.value() != 0) entries.push_back({j, sum.value()});
  }
  const auto end = entries.begin() + original_count;
  entries.erase(
      std::remove_if(entries.begin(), end, [&](entry x) { return is_replaced_[x.position]; }), end);
}

MatrixXd feature_basis::compute_gram_matrix(const VectorXd& event_weights) const {
  MatrixXd half = MatrixXd::Zero(matrix_.rows(), matrix_.cols());
  std::vector<entry> entries;
  for (Index event = 0; event < event_weights.size(); ++event) {
    transform_event(event, entries);
    for (size_t k = 0; k < entries.size(); ++k) {
      const auto [position, value] = entries[k];
      const double weighted = event_weights[event] * value;
      for (size_t i = 0; i < k; ++i)
        half(entries[i].position, position) += weighted * entries[i].value;
      half(position, position) += weighted * value / 2;
    }
  }
  return half + half.transpose();
}

events feature_basis::transform_events() const {
  const std::vector<std::string>& names = data_.features().names();
  events result;
  context values;
  // Zeros in the first event give every feature its index.
  for (const std::string& name : names) values.emplace_back(name, 0);
  std::vector<entry> entries;
  for (size_t event = 0; event < data_.size(); ++event) {
    transform_event(event, entries);
    for (const auto& [position, value] : entries)
      values.emplace_back(names[features_[position]], value);
    for (size_t e = data_.starts()[event]; e < data_.starts()[event + 1]; ++e) {
      const auto feature = data_.feature_ids()[e];
      if (positions_[feature] < 0) values.emplace_back(names[feature], get_entry_value(data_, e));
    }
    result.add(data_.labels().names()[data_.label_ids()[event]], values);
    values.clear();
  }
  return result;
}

/// `convert` maps a matrix with a row for each of `features_`.
template <class Convert>
VectorXd feature_basis::convert_rows(VectorXd table, Convert convert) const {
  if (is_identity()) return table;
  const Index feature_count = std::ssize(positions_);
  Eigen::Map<MatrixXd> columns(table.data(), table.size() / feature_count, feature_count);
  const MatrixXd rows = columns(Eigen::indexing::all, features_).transpose();
  columns(Eigen::indexing::all, features_) = convert(rows).transpose();
  return table;
}

VectorXd feature_basis::to_original_weights(VectorXd table) const {
  return convert_rows(std::move(table),
                      [&](const MatrixXd& rows) -> MatrixXd { return matrix_ * rows; });
}

VectorXd feature_basis::from_original_weights(VectorXd table) const {
  return convert_rows(std::move(table), [&](const MatrixXd& rows) -> MatrixXd {
    return matrix_.triangularView<Eigen::UnitUpper>().solve(rows);
  });
}

VectorXd feature_basis::to_original_gradient(VectorXd table) const {
  return convert_rows(std::move(table), [&](const MatrixXd& rows) -> MatrixXd {
    return matrix_.transpose().triangularView<Eigen::UnitLower>().solve(rows);
  });
}

VectorXd feature_basis::from_original_gradient(VectorXd table) const {
  return convert_rows(std::move(table),
                      [&](const MatrixXd& rows) -> MatrixXd { return matrix_.transpose() * rows; });
}

}  // namespace entrodraw::maxent
