#include "maxent/solver/solver.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "maxent/solver/face.hpp"
#include "maxent/solver/soft_targets.hpp"

namespace entrodraw::maxent {
namespace {

std::string describe_constraint(const problem& input, size_t index) {
  const constraint& described = input.constraints()[index];
  const auto [lower, upper, sigma] = described.average;
  std::string average = fmt::format("between {} and {}", lower, upper);
  if (upper == inf) average = fmt::format("at least {}", lower);
  if (lower == -inf) average = fmt::format("at most {}", upper);
  if (lower == upper) average = fmt::format("{}", lower);
  if (sigma > 0) average += fmt::format(" +- {}", sigma);
  return fmt::format("{} (average {})", format_constraint_name(index, described.name), average);
}

std::string describe_constraints(const problem& input, const std::vector<size_t>& indices) {
  constexpr size_t max_listed = 20;
  std::string text = describe_constraint(input, indices[0]);
  for (size_t k = 1; k < std::min(indices.size(), max_listed); ++k) {
    text += (k + 1 == indices.size() ? " and " : ", ") + describe_constraint(input, indices[k]);
  }
  if (indices.size() > max_listed) text += fmt::format(" and {} more", indices.size() - max_listed);
  return text;
}

[[noreturn]] void throw_infeasible(const problem& input, const design_matrix& matrix) {
  std::vector<size_t> conflict = find_conflict(matrix);
  const std::string prefix = "infeasible: " + describe_constraints(input, conflict);
  if (conflict.size() > 1) {
    throw infeasible(prefix + " conflict; correct or remove one, or give the targets error bars",
                     std::move(conflict));
  }
  const column& g = *std::ranges::find(matrix.columns(), conflict[0], &column::constraint_index);
  const auto [min, max] = std::minmax(
      {(g.min + g.centre.target) / g.centre.scale, (g.max + g.centre.target) / g.centre.scale});
  const std::string message = fmt::format(
      "{} is out of range, since its feature has values from {:.15g} to {:.15g}{}; correct the "
      "target, or give it an error bar",
      prefix, min, max, input.prior().empty() ? "" : " where the prior is positive");
  throw infeasible(message, std::move(conflict));
}

[[noreturn]] void throw_not_converged(const problem& input, const supported_solution& result) {
  Index worst = 0;
  double max_violation = 0;
  for (const Index j : result.matrix.list_constrained()) {
    const column& g = result.matrix[j];
    const double residual = result.dual.means[j] + g.sigma * g.sigma * result.dual.multipliers[j];
    const double violation = g.is_inequality() ? -residual : std::abs(residual);
    if (!(violation <= max_violation)) std::tie(worst, max_violation) = std::pair(j, violation);
  }
  throw error(fmt::format(
      "maximum entropy did not converge: {} has the residual {:.2g}; the targets may be within "
      "rounding of a conflict, so give them error bars or use less correlated features",
      describe_constraint(input, result.matrix[worst].constraint_index),
      max_violation / std::abs(result.matrix[worst].centre.scale)));
}

}  // namespace

std::string format_constraint_name(size_t index, const std::string& name) {
  return fmt::format("constraint {}{}", index, name.empty() ? "" : " '" + name + "'");
}

supported_solution solve_on_support(const problem& input) {
  const state_support prior = find_prior_support(input);

  // Only hard constraints can exclude a state or be infeasible, so they are solved first.
  const design_matrix matrix(input, list_targets(input), prior.states);
  std::optional<supported_solution> result = solve_hard_targets(matrix, prior);
  if (!result) throw_infeasible(input, matrix);
  if (!result->dual.is_converged) throw_not_converged(input, *result);
  if (add_soft_targets(*result)) return std::move(*result);

  if (auto pinned = pin_soft_targets(input, prior, *result)) return std::move(*pinned);
  throw error(fmt::format(
      "the solution is dominated by rounding error, since sigma is too small for the residuals of "
      "{}; widen the error bars, correct a target, or use less correlated features nearer to zero",
      describe_constraints(input, find_ill_conditioned(*result))));
}

}  // namespace entrodraw::maxent
