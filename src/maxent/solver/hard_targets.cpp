#include "maxent/solver/hard_targets.hpp"

#include <algorithm>
#include <utility>

#include "maxent/solver/conditioning.hpp"
#include "maxent/solver/face.hpp"

namespace entrodraw::maxent {
namespace {

/// The mass that `probabilities` on the face `larger` give to states outside `smaller`.
double sum_mass_outside(const face& smaller, const face& larger, const VectorXd& probabilities) {
  double mass = 0;
  for (Index i = 0; i < probabilities.size(); ++i) {
    const size_t state = larger.states.empty() ? i : larger.states[i];
    if (!std::ranges::binary_search(smaller.states, state)) mass += probabilities[i];
  }
  return mass;
}

/// Solves for the hard constraints unless they conflict, and shrinks `current` to the solution's
/// support. Most targets are interior, which the dual shows by converging, so it is tried first.
std::optional<dual_solution> solve_on_face(const design_matrix& original, const VectorXd& log_prior,
                                           face& current) {
  if (!apply_simple_bounds(current)) return {};
  dual_solution dual = solve_dual(current.matrix, select_values(log_prior, current.states));
  const VectorXd& p = dual.probabilities;
  if (dual.is_converged && (!dual.is_near_boundary || p.minCoeff() > negligible_mass)) return dual;

  face smallest = current;
  if (dual.is_converged) smallest.hint = dual;
  // A converged dual meets every target within its tolerance, which overrides so narrow a conflict.
  if (!find_smallest_face(smallest)) return dual.is_converged ? std::optional(dual) : std::nullopt;
  if (dual.is_converged && smallest.matrix.rows() == current.matrix.rows()) return dual;
  if (dual.is_converged && sum_mass_outside(smallest, current, p) > negligible_mass) return dual;
  // Restores the inequalities that were found to be tight, so that their multipliers keep a sign.
  for (Index j = 0; j < original.cols(); ++j) {
    if (smallest.matrix[j].is_equality()) smallest.matrix.columns()[j].type = original[j].type;
  }
  dual_solution on_face = solve_dual(smallest.matrix, select_values(log_prior, smallest.states));
  if (dual.is_converged && !on_face.is_converged) return dual;
  current = std::move(smallest);
  return on_face;
}

}  // namespace

VectorXd select_values(const VectorXd& values, const state_list& indices) {
  return indices.empty() ? values : VectorXd(values(indices));
}

state_support find_prior_support(const problem& input) {
  using kernels::compute_log;
  const auto count = static_cast<Index>(input.states());
  state_support support{{}, VectorXd::Zero(count), compute_log(static_cast<double>(count))};
  if (input.prior().empty()) return support;
  const Eigen::Map<const VectorXd> prior(input.prior().data(), count);
  for (Index i = 0; i < count; ++i) {
    if (prior[i] == 0) continue;
    support.log_prior[std::ssize(support.states)] = compute_log(prior[i]);
    support.states.push_back(i);
  }
  support.log_prior.conservativeResize(std::ssize(support.states));
  if (support.states.size() == input.states()) support.states.clear();
  const double max_weight = prior.maxCoeff();
  support.log_prior_total = compute_log(max_weight) + compute_log((prior / max_weight).sum());
  return support;
}

state_support restrict_support(const state_support& support, state_list kept) {
  if (kept.empty() || std::ssize(kept) == support.log_prior.size()) return support;
  VectorXd log_prior = support.log_prior(kept);
  kept = map_indices(std::move(kept), support.states);
  return {std::move(kept), std::move(log_prior), support.log_prior_total, true};
}

std::optional<supported_solution> solve_hard_targets(const design_matrix& matrix,
                                                     const state_support& support) {
  face current(matrix);
  std::optional<dual_solution> dual = solve_on_face(matrix, support.log_prior, current);
  if (!dual) return {};
  return supported_solution{restrict_support(support, std::move(current.states)),
                            std::move(current.matrix), std::move(*dual)};
}

}  // namespace entrodraw::maxent
