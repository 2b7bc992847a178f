#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include <Eigen/Core>

#include <entrodraw/maxent/problem.hpp>

#include "maxent/solver/state_kernels.hpp"
#include "support/progress.hpp"

namespace entrodraw::maxent {

using Eigen::ArrayXd, Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd, std::size_t;
using column_list = std::vector<Index>;
using state_list = std::vector<size_t>;

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
/// A larger sigma has no effect, and its square could overflow.
inline constexpr double max_sigma = 1e100;

/// The constraint on the mean of a column: = 0, >= 0, 0 +- sigma, or none.
enum class constraint_type { equality, inequality, soft, none };

/// A feature minus its target, scaled into [-1, 1] so that the solver is independent of units and
/// offsets. A range of targets gives two columns.
struct column {
  std::span<const double> values;
  std::span<const size_t> states;
  bool is_sparse = false;
  kernels::affine_map centre;
  constraint_type type = constraint_type::none;
  size_t constraint_index = 0;

  double sigma = 0;
  double min = 0;
  double max = 0;
  double typical = 0;  ///< The magnitude of values near the target, ignoring outliers.

  // Bounds on the rounding error of the user's data.
  double value_noise = 0;   ///< Of each value.
  double target_noise = 0;  ///< Of a target that is a literal.
  double tolerance = 0;     ///< Of a target that is a sum. A smaller residual counts as zero.

  bool is_exact() const { return value_noise == 0; }
  bool is_soft() const { return sigma > 0; }
  bool is_equality() const { return type == constraint_type::equality; }
  bool is_inequality() const { return type == constraint_type::inequality; }
  bool is_hard() const { return is_equality() || is_inequality(); }
};

/// Weighted sums over the states of g, |g| and g^2, for each column g.
struct column_moments {
  VectorXd mean;
  VectorXd absolute;
  VectorXd square;
};

/// The matrix of states by columns. It refers to the problem's features, so copies are cheap.
class design_matrix {
 public:
  /// Over the states in `support`, or all if it is empty. `targets` replace those of `input`.
  design_matrix(const problem& input, std::span<const target> targets, const state_list& support);

  /// The rows in `kept`, which is sorted.
  design_matrix select_rows(const state_list& kept) const;

  Index rows() const { return static_cast<Index>(row_count_); }
  Index cols() const { return std::ssize(columns_); }
  std::vector<column>& columns() { return columns_; }
  const std::vector<column>& columns() const { return columns_; }
  const column& operator[](Index j) const { return columns_[j]; }
  /// The columns whose type is not `none`.
  column_list list_constrained() const;
  /// Whether the Newton system is solved by QR factorization, rather than by conjugate gradients.
  bool is_factorable() const { return is_factorable_; }
  void disable_factorization() { is_factorable_ = false; }
  /// Calls the problem's `on_progress`, which may throw `cancelled`.
  void report_step(size_t step) const {
    support::report_progress(*on_progress_, {"solving", step});
  }
  /// Appends a multiple of sum_j factors[j] g_j as an equality, and returns that multiple of
  /// `factors`.
  VectorXd append_combination(const VectorXd& factors);

  /// sums = sum_j factors[j] g_j.
  void multiply(const VectorXd& factors, VectorXd& sums) const { accumulate(factors, false, sums); }
  /// As `multiply`, in twice the precision, so that the terms may cancel.
  VectorXd multiply_precisely(const VectorXd& factors) const;
  /// An upper bound on sum_j |factors[j] g_j|, which scales the rounding error of `multiply`.
  VectorXd multiply_absolute(const VectorXd& factors) const;
  /// Zero for the columns that are not `selected`.
  column_moments compute_moments(const VectorXd& weights, const column_list& selected) const;
  /// The upper triangle R with R'R = diag(ridge^2) + sum_i weights[i] g_i g_i', where g_i starts
  /// with a 1 if `with_intercept`. QR factorization avoids squaring the condition number.
  MatrixXd factorize(const VectorXd& weights, const VectorXd& ridge, const column_list& selected,
                     bool with_intercept) const;

 private:
  void keep_rows(const state_list& kept);
  void accumulate(const VectorXd& factors, bool absolute, VectorXd& sums) const;
  /// Visiting only the stored values is fast but forgoes centring, so small problems do not.
  bool skips_zeros(const column& g) const { return g.is_sparse && !is_factorable_; }

  size_t row_count_;
  const basic_callback<bool(const progress&)>* on_progress_;
  std::vector<column> columns_;
  std::shared_ptr<const std::vector<feature>> owned_features_;
  std::vector<std::shared_ptr<const VectorXd>> appended_values_;
  bool is_factorable_ = true;
};

std::vector<target> list_targets(const problem& input);

/// A quasi-random sequence with magnitudes in [1/2, 1) and alternating signs.
double get_jitter(size_t index);

}  // namespace entrodraw::maxent
