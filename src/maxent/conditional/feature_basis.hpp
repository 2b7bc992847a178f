#pragma once

#include <vector>

#include <Eigen/Core>

#include <entrodraw/maxent/events.hpp>

namespace entrodraw::maxent {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd, std::size_t;

inline double get_entry_value(const events& data, size_t entry) {
  return data.values().empty() ? 1 : data.values()[entry];
}

/// A change of variables, w = T v, for the weights of the largest and most frequent features.
///
/// A feature that earlier ones nearly explain, as a start time does an end time, is replaced by its
/// residual, computed in extended precision. Scores then have no cancellation, and a small gradient
/// in every variable implies a small gradient in every direction. T is unit upper triangular.
class feature_basis {
 public:
  /// `data` must outlive this object. The prior counts as `ridge` in each diagonal entry of the
  /// Gram matrix.
  feature_basis(const events& data, double ridge);

  bool is_identity() const { return replaced_.empty(); }
  /// The features that T acts on, in its order.
  const std::vector<Index>& features() const { return features_; }
  const MatrixXd& matrix() const { return matrix_; }

  /// The events with the values x T, and the same indices of features and labels.
  events transform_events() const;
  /// The Gram matrix of the transformed `features()`, with a weight for each event.
  MatrixXd compute_gram_matrix(const VectorXd& event_weights) const;

  // These convert a table with a row of labels for each feature.
  VectorXd to_original_weights(VectorXd table) const;
  VectorXd from_original_weights(VectorXd table) const;
  VectorXd to_original_gradient(VectorXd table) const;
  VectorXd from_original_gradient(VectorXd table) const;

 private:
  struct entry {
    Index position;  ///< In `features_`.
    double value;
  };

  void select_features();
  bool replace_dependent_features(const MatrixXd& gram);
  void transform_event(size_t event, std::vector<entry>& entries) const;
  template <class Convert>
  VectorXd convert_rows(VectorXd table, Convert convert) const;

  const events& data_;
  std::vector<Index> features_;
  std::vector<Index> positions_;  ///< Of each feature in `features_`, or -1.
  MatrixXd matrix_;
  std::vector<Index> replaced_;
  Eigen::ArrayX<bool> is_replaced_;
  Eigen::ArrayX<bool> is_redundant_;  ///< The residual is rounding error, and is taken as zero.
};

}  // namespace entrodraw::maxent
