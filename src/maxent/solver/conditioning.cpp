#include "maxent/solver/conditioning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "maxent/solver/near_dependence.hpp"
#include "maxent/solver/newton_system.hpp"

namespace entrodraw::maxent {
namespace {

column_list select_columns(const design_matrix& matrix, const auto& is_selected) {
  column_list selected;
  for (Index j = 0; j < matrix.cols(); ++j) {
    if (is_selected(j)) selected.push_back(j);
  }
  return selected;
}

/// The equalities, and the inequalities that have no surplus.
column_list list_binding(const design_matrix& matrix, const dual_solution& dual) {
  return select_columns(matrix, [&](Index j) {
    return matrix[j].is_equality() ||
           (matrix[j].is_inequality() && (dual.multipliers[j] > 0 || dual.means[j] < 0));
  });
}

/// The states that are probable enough to distinguish columns. Empty if all are.
state_list list_probable(const dual_solution& dual) {
  const double threshold = 1e-12 * dual.probabilities.maxCoeff();
  state_list states;
  if (!(dual.probabilities.minCoeff() < threshold)) return states;
  for (Index i = 0; i < dual.probabilities.size(); ++i) {
    if (dual.probabilities[i] >= threshold) states.push_back(i);
  }
  return states;
}

design_matrix restrict_rows(const design_matrix& matrix, const state_list& states) {
  return states.empty() ? matrix : matrix.select_rows(states);
}

[[noreturn]] void throw_nearly_dependent(const column& g, std::string_view remedy) {
  throw error(fmt::format(
      "the probabilities cannot be determined accurately, since the feature of constraint {} is "
      "nearly a linear combination of others; subtract that combination from it, or {}",
      g.constraint_index, remedy));
}

/// A design matrix with extra columns, each a nearly constant combination of earlier ones.
class extended_matrix {
 public:
  explicit extended_matrix(const design_matrix& original)
      : original_(original), matrix_(original) {}

  [[nodiscard]] const design_matrix& matrix() const { return matrix_; }
  [[nodiscard]] bool is_extended() const { return !combinations_.empty(); }

  /// Adds each near dependence among `columns` on `states` that QR factorization finds, and appends
  /// its index to `columns`.
  void add_factored_dependences(column_list& columns, const state_list& states) {
    const newton_step analysis = analyze_columns(restrict_rows(matrix_, states), columns, false);
    for (const VectorXd& factors : analysis.near_dependences)
      columns.push_back(add_combination(factors));
  }

  /// The same by conjugate gradients. Returns whether there was one.
  bool add_near_dependences(column_list columns, const state_list& states) {
    constexpr size_t max_combinations = 16;
    for (bool has_added = false;; has_added = true) {
      const auto factors = find_near_dependence(restrict_rows(matrix_, states), columns);
      if (!factors) return has_added;
      if (combinations_.size() >= max_combinations) {
        throw_nearly_dependent(find_dominant_column(*factors), "remove it");
      }
      columns.push_back(add_combination(*factors));
    }
  }

  [[nodiscard]] const column& find_dominant_column(const VectorXd& factors) const {
    Index j = 0;
    factors.head(original_.cols()).cwiseAbs().maxCoeff(&j);
    return original_[j];
  }

  /// Expresses a solution in the original columns. A combination holds its inequalities as
  /// equalities, so the result is converged only if their multipliers are then not negative.
  [[nodiscard]] dual_solution to_original(dual_solution dual) const {
    if (!is_extended()) return dual;
    for (const VectorXd& factors : combinations_ | std::views::reverse) {
      dual.multipliers.head(factors.size()) += dual.multipliers[factors.size()] * factors;
    }
    for (VectorXd* values : {&dual.multipliers, &dual.means, &dual.path_length}) {
      values->conservativeResize(original_.cols());
    }
    for (Index j = 0; j < original_.cols(); ++j) {
      const column& g = original_[j];
      if (!g.is_inequality() || dual.multipliers[j] == 0) continue;
      dual.is_converged &= dual.multipliers[j] > 0 &&
                           dual.means[j] <= g.tolerance + consistency_tolerance * g.typical;
    }
    return dual;
  }

  /// Whether `probabilities` meet each combination within the rounding of its targets.
  [[nodiscard]] bool meets_combinations(const VectorXd& probabilities) const {
    const column_list added =
        select_columns(matrix_, [&](Index j) { return j >= original_.cols(); });
    const VectorXd means = matrix_.compute_moments(probabilities, added).mean;
    return std::ranges::all_of(added,
                               [&](Index j) { return std::abs(means[j]) <= matrix_[j].tolerance; });
  }

 private:
  /// Returns the index of the new column.
  Index add_combination(const VectorXd& factors) {
    VectorXd padded = VectorXd::Zero(matrix_.cols());
    padded.head(factors.size()) = factors;
    combinations_.push_back(matrix_.append_combination(padded));
    return padded.size();
  }

  const design_matrix& original_;
  design_matrix matrix_;
  std::vector<VectorXd> combinations_;
};

bool has_soft_targets(const design_matrix& matrix) {
  return std::ranges::count(matrix.columns(), constraint_type::soft, &column::type) > 0;
}

/// Rounding in the solver matters only where it is not matched by rounding in the input, so a
/// large problem of inexact features and hard targets is left as it is.
bool needs_extended_precision(const design_matrix& matrix) {
  constexpr Index max_cost = 10'000'000;
  return matrix.rows() * matrix.cols() * matrix.cols() <= max_cost ||
         std::ranges::all_of(matrix.columns(), &column::is_exact) || has_soft_targets(matrix);
}

/// QR factorization treats a thousand ulps as noise, but such a feature may be exact to fewer.
bool has_long_exact_values(const column& g) {
  const auto is_long = [](double value) { return std::bit_cast<std::uint64_t>(value) << 32U != 0; };
  return g.is_exact() && std::ranges::any_of(g.values, is_long);
}

dual_solution solve_factorable(const design_matrix& matrix, const VectorXd& log_prior) {
  dual_solution dual = maximize_dual(matrix, log_prior);
  if (!dual.is_converged) return dual;
  const bool may_hide_difference =
      dual.has_redundancy && std::ranges::any_of(matrix.columns(), has_long_exact_values);
  // A soft column that explains the difference between hard ones makes them look redundant.
  const bool may_hide_dependence = dual.has_redundancy && has_soft_targets(matrix);
  const bool is_suspect = dual.has_near_dependence || may_hide_difference || may_hide_dependence;
  if (!is_suspect || !needs_extended_precision(matrix)) return dual;
  const state_list states = list_probable(dual);
  extended_matrix extended(matrix);
  column_list columns = list_binding(matrix, dual);
  // All states come first, since an inaccurate solution may have the wrong support.
  extended.add_factored_dependences(columns, {});
  if (!states.empty()) extended.add_factored_dependences(columns, states);
  if (may_hide_difference) {
    std::erase_if(columns, [&](Index j) { return j < matrix.cols() && !matrix[j].is_exact(); });
    extended.add_near_dependences(columns, states);
  }
  if (!extended.is_extended()) return dual;
  dual_solution refined = extended.to_original(maximize_dual(extended.matrix(), log_prior));
  // Rounding may have made the targets infeasible in exact arithmetic.
  if (!refined.is_converged && extended.meets_combinations(dual.probabilities)) return dual;
  return refined;
}

/// A combination with a soft target is no equality, so it cannot be added.
void check_soft_columns(const extended_matrix& extended, const dual_solution& dual) {
  constexpr double min_relative_sigma = 1e-5;  // A larger one regularizes any combination.
  const design_matrix& matrix = extended.matrix();
  column_list columns = select_columns(matrix, [&](Index j) {
    const column& g = matrix[j];
    return g.type == constraint_type::soft && g.sigma < min_relative_sigma * g.typical;
  });
  if (columns.empty()) return;
  std::ranges::copy(list_binding(matrix, dual), std::back_inserter(columns));
  std::ranges::sort(columns);
  if (const auto factors =
          find_near_dependence(restrict_rows(matrix, list_probable(dual)), columns)) {
    throw_nearly_dependent(extended.find_dominant_column(*factors), "widen the error bars");
  }
}

dual_solution solve_iteratively(const design_matrix& matrix, const VectorXd& log_prior) {
  extended_matrix extended(matrix);
  extended.add_near_dependences(
      select_columns(matrix, [&](Index j) { return matrix[j].is_equality(); }), {});
  for (;;) {
    dual_solution dual = maximize_dual(extended.matrix(), log_prior);
    if (!dual.probabilities.allFinite()) return extended.to_original(std::move(dual));
    const column_list binding = list_binding(extended.matrix(), dual);
    const state_list states = list_probable(dual);
    const bool is_checked = states.empty() && std::ranges::all_of(binding, [&](Index j) {
                              return extended.matrix()[j].is_equality();
                            });
    if (!is_checked && extended.add_near_dependences(binding, states)) continue;
    if (dual.is_converged) check_soft_columns(extended, dual);
    return extended.to_original(std::move(dual));
  }
}

}  // namespace

dual_solution solve_dual(const design_matrix& matrix, const VectorXd& log_prior) {
  return matrix.is_factorable() ? solve_factorable(matrix, log_prior)
                                : solve_iteratively(matrix, log_prior);
}

}  // namespace entrodraw::maxent
