#pragma once

#include "maxent/solver/design_matrix.hpp"

namespace entrodraw::maxent {

/// How far a redundant target may be from what the other targets imply, relative to E|g|.
inline constexpr double consistency_tolerance = 1e-11;
/// How far a target may lie inside a face and count as on it, relative to E|g|.
inline constexpr double face_tolerance = 1e-13;

/// A gradient, with the scales that distinguish it from rounding error.
struct gradient_info {
  VectorXd gradient;
  VectorXd magnitude;          ///< The sum of the absolute values of each entry's terms.
  double mass = 1;             ///< The total weight of the states in those sums.
  double cg_tolerance = 1e-4;  ///< On the relative squared residual of conjugate gradients.
};

struct newton_step {
  VectorXd delta;
  bool is_converged = true;
  bool is_acceptable = true;      ///< The residuals suffice if further steps cannot reduce them.
  bool is_near_boundary = false;  ///< Rounding of the targets could make a probability zero.
  column_list redundant{};        // NOLINT(readability-redundant-member-init): may be omitted.
  /// The factors of each combination of columns that is so nearly constant that rounding limits the
  /// accuracy of the probabilities. Only QR factorization finds these, and `redundant`.
  std::vector<VectorXd> near_dependences{};  // NOLINT(readability-redundant-member-init)
  bool is_truncated = false;                 ///< Conjugate gradients reached their iteration limit.
};

/// (diag(ridge^2) + sum_i w_i g_i g_i') delta = gradient, with g measured from `origin`.
class newton_system {
 public:
  enum class origin { target, mean };

  /// With `origin::mean`, `weights` must sum to one. `matrix` and `weights` must outlive this.
  newton_system(const design_matrix& matrix, const VectorXd& weights, VectorXd ridge,
                column_list columns, origin from);

  const column_list& columns() const { return columns_; }

  /// Solves for the columns in `free`, a sorted subset of `columns()`, with the others fixed.
  newton_step solve(const gradient_info& rhs, const column_list& free) const;

 private:
  newton_step solve_by_qr(const gradient_info& rhs, const column_list& free) const;
  newton_step solve_by_cg(const gradient_info& rhs, const column_list& free) const;

  const design_matrix& matrix_;
  const VectorXd& weights_;
  VectorXd ridge_;
  column_list columns_;
  origin origin_;
  MatrixXd triangle_;
  VectorXd noise_;  ///< A bound on the rounding error of each column of `triangle_`.
};

/// Finds the `redundant` columns and the `near_dependences` under uniform weights, if the matrix is
/// factorable. A redundant column is an affine function of the others within their noise. With
/// `check_targets`, its target must also be consistent.
newton_step analyze_columns(const design_matrix& matrix, const column_list& columns,
                            bool check_targets);

}  // namespace entrodraw::maxent
