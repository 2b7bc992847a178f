#include "maxent/solver/soft_targets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "maxent/solver/conditioning.hpp"
#include "maxent/solver/newton_system.hpp"

namespace entrodraw::maxent {
namespace {

using kernels::min_exponent;

/// A fifth of the documented 1e-9, since errors are only estimated.
constexpr double max_probability_error = 2e-10;

/// The solver's rounding error in multipliers . g, for each state.
VectorXd estimate_exponent_errors(const supported_solution& result) {
  return result.matrix.multiply_absolute(epsilon * result.dual.path_length);
}

/// Errors e in the exponents, relative to that of the mode, change p_i by at most
/// sqrt(p_i sum p e^2). Each state counts with the largest p that its error allows.
double estimate_probability_error(const supported_solution& result) {
  Index mode = 0;
  const double max_p = result.dual.probabilities.maxCoeff(&mode);
  ArrayXd errors = estimate_exponent_errors(result);
  errors += double{errors[mode]};
  errors[mode] = 0;
  // For a distant state, the final multipliers may give a much tighter bound than their path does.
  VectorXd exponents;
  result.matrix.multiply(result.dual.multipliers, exponents);
  exponents += result.log_prior;
  const ArrayXd rounding = result.matrix.multiply_absolute(4 * epsilon * result.dual.multipliers);
  const ArrayXd log_p = (result.dual.log_probabilities.array() + errors)
                            .min(exponents.array() + rounding + (rounding[mode] - exponents[mode]));
  return std::sqrt(max_p * (log_p > min_exponent).select(log_p.exp() * errors.square(), 0).sum());
}

/// The dual lets redundant targets disagree slightly. If they are only nearly redundant, a huge
/// multiplier can turn that disagreement into a large change of the probabilities.
bool meets_hard_targets_closely(const supported_solution& result) {
  constexpr double max_residual = 3e-13;  // Relative to the root mean square of g.
  const column_list constrained = result.matrix.list_constrained();
  const auto moments = result.matrix.compute_moments(result.dual.probabilities, constrained);
  return std::ranges::all_of(constrained, [&](Index j) {
    const column& g = result.matrix[j];
    if (g.is_inequality() && moments.mean[j] > 0 && result.dual.multipliers[j] == 0) return true;
    const double limit = max_residual * std::sqrt(moments.square[j]) + 4 * g.tolerance;
    return g.is_soft() || std::abs(moments.mean[j]) <= limit;
  });
}

double get_spread(const column& g) { return std::min(g.typical, g.max - g.min); }

/// Whether a constrained column nearly depends on others, but not within rounding. Pinning may then
/// lose the effect that a target has through the remaining digits.
bool is_nearly_redundant(const design_matrix& matrix) {
  return !analyze_columns(matrix, matrix.list_constrained(), false).near_dependences.empty();
}

/// Removes the states whose probability underflows, even allowing for rounding.
state_support remove_vanished_states(const supported_solution& result) {
  const VectorXd margins = 4 * estimate_exponent_errors(result);
  const VectorXd& log_p = result.dual.log_probabilities;
  const double threshold = (log_p - margins).maxCoeff() + min_exponent;
  state_list kept;
  for (Index i = 0; i < log_p.size(); ++i) {
    if (log_p[i] + margins[i] >= threshold) kept.push_back(i);
  }
  return restrict_support(result, std::move(kept));
}

/// The probabilities of all states of `input`.
VectorXd expand_probabilities(const problem& input, const supported_solution& result) {
  if (result.states.empty()) return result.dual.probabilities;
  VectorXd expanded = VectorXd::Zero(static_cast<Index>(input.states()));
  expanded(result.states) = result.dual.probabilities;
  return expanded;
}

/// The mean of `source`, plus `perturbation` times a bound on its rounding error.
double compute_mean(const feature& source, const VectorXd& probabilities, double perturbation) {
  VectorXd values = VectorXd::Zero(probabilities.size());
  for (size_t k = 0; k < source.values().size(); ++k) {
    values.data()[source.is_sparse() ? source.states()[k] : k] = source.values()[k];
  }
  const auto weights = probabilities.cast<long double>();
  const auto mean = static_cast<double>(weights.dot(values.cast<long double>()) / weights.sum());
  const double deviation = probabilities.dot((values.array() - mean).abs().matrix());
  return mean + perturbation * epsilon * (2 * std::abs(mean) + 64 * deviation);
}

double get_sigma_over_spread(const column& g) {
  return g.max > g.min ? g.sigma / get_spread(g) : g.sigma;
}

/// Sigma over the spread, or over the distance from the range to the target if that is larger.
double get_relative_sigma(const column& g) {
  const double distance = std::max(g.min, -g.max);
  return std::min(get_sigma_over_spread(g), distance > 0 ? g.sigma / distance : inf);
}

double find_soft_minimum(const design_matrix& matrix, double (*measure)(const column&)) {
  double minimum = inf;
  for (const column& g : matrix.columns()) {
    if (g.is_soft()) minimum = std::min(minimum, measure(g));
  }
  return minimum;
}

/// A tiny sigma is lost in the rounding of the Newton system, so all are multiplied by this factor.
/// That changes the tightest means by about the square of their new sigmas.
double compute_widening(const design_matrix& matrix) {
  constexpr double min_sigma_over_spread = 1e-7;
  // Conjugate gradients keep fewer digits than QR factorization.
  const double min_relative_sigma = matrix.is_factorable() ? 1e-8 : 1e-6;
  return std::max(min_sigma_over_spread / find_soft_minimum(matrix, get_sigma_over_spread),
                  min_relative_sigma / find_soft_minimum(matrix, get_relative_sigma));
}

/// sum_j |multiplier_j| (value_noise_j + relative_noise * typical_j): the error in any exponent
/// that is due to the rounding of the features.
double estimate_feature_noise(const supported_solution& result, double relative_noise) {
  double noise = 0;
  for (Index j = 0; j < result.matrix.cols(); ++j) {
    const column& g = result.matrix[j];
    noise += std::abs(result.dual.multipliers[j]) * (g.value_noise + relative_noise * g.typical);
  }
  return noise;
}

/// Whether the large multipliers of a conflict turn the rounding of features with offsets into a
/// significant error. The path length omits multipliers that hard near dependences make large.
bool amplifies_feature_noise(const supported_solution& result) {
  constexpr double max_amplification = 100;
  double noise = 0;
  double max_noise = max_probability_error;
  for (const Index j : result.matrix.list_constrained()) {
    const column& g = result.matrix[j];
    noise +=
        std::min(std::abs(result.dual.multipliers[j]), result.dual.path_length[j]) * g.value_noise;
    max_noise = std::max(max_noise, max_amplification * g.value_noise / g.typical);
  }
  const double max_p = result.dual.probabilities.maxCoeff();
  return noise * std::min(max_p, 1 - max_p) > max_noise;
}

/// Multipliers that cancel in exact arithmetic still multiply the rounding of their features. Far
/// above `max_noise` that term drives probabilities to zero, and Newton's method converges only by
/// chance. It falls as 1 / sigma^2, so this doubles every sigma as needed and solves again.
void limit_feature_noise(supported_solution& result, double sigma_scale) {
  constexpr int max_doublings = 4;
  // Scaled, so that the perturbed solves keep their different sigmas.
  const double max_noise = 10 / (sigma_scale * sigma_scale);
  for (int k = 0; k < max_doublings; ++k) {
    if (estimate_feature_noise(result, epsilon) <= max_noise) return;
    for (column& g : result.matrix.columns()) g.sigma = std::min(2 * g.sigma, max_sigma);
    result.dual = solve_dual(result.matrix, result.log_prior);
  }
}

void perturb_exponents(supported_solution& result, double perturbation) {
  VectorXd errors = estimate_exponent_errors(result);
  for (Index i = 0; i < errors.size(); ++i) errors[i] *= get_jitter(i);
  result.dual = solve_dual(result.matrix, result.log_prior + perturbation * errors);
}

/// Pins the tightest soft targets in turn, until the others can be solved accurately. A
/// `perturbation` of 1 or -1 adds or subtracts each error of the method again, to show its effect.
std::optional<supported_solution> solve_by_pinning(const problem& input, state_support support,
                                                   double perturbation) {
  constexpr double max_sigma_ratio = 3;  // Among the targets that are pinned together.
  const double sigma_scale = 1 + perturbation / 2;
  std::vector<target> targets = list_targets(input);
  for (;;) {
    auto result = solve_hard_targets(design_matrix(input, targets, support.states), support);
    if (!result || !result->dual.is_converged || is_nearly_redundant(result->matrix)) return {};
    const double widening = std::max(sigma_scale * compute_widening(result->matrix), 1.0);
    for (column& g : result->matrix.columns()) {
      const double rounding = 32 * epsilon * perturbation * get_jitter(g.constraint_index);
      g.sigma = std::min(g.sigma * widening * (1 + rounding), max_sigma);
    }
    if (add_soft_targets(*result) && widening == 1) {
      if (!meets_hard_targets_closely(*result)) return {};
      return result;
    }
    limit_feature_noise(*result, sigma_scale);
    if (perturbation != 0 && result->dual.is_converged) perturb_exponents(*result, perturbation);
    if (!result->dual.is_converged) return {};

    const VectorXd p = expand_probabilities(input, *result);
    const double limit = max_sigma_ratio * find_soft_minimum(result->matrix, get_relative_sigma);
    for (const column& g : result->matrix.columns()) {
      if (!g.is_soft() || get_relative_sigma(g) > limit) continue;
      const size_t k = g.constraint_index;
      targets[k] = compute_mean(input.constraints()[k].values, p, perturbation * get_jitter(k));
    }
    support = remove_vanished_states(*result);
  }
}

/// Whether rounding, in the solver or in the features, explains how `p` differs from `inaccurate`.
/// If not, pinning treated nearly dependent features as dependent.
bool agrees_within_rounding(const VectorXd& p, const supported_solution& inaccurate) {
  if (!inaccurate.dual.is_converged) return true;
  const double noise =
      estimate_exponent_errors(inaccurate).maxCoeff() + estimate_feature_noise(inaccurate, 0);
  const auto max_p = (inaccurate.dual.log_probabilities.array() + 8 * noise).min(0).exp();
  return (select_values(p, inaccurate.states).array() <= max_p + max_probability_error).all();
}

}  // namespace

bool add_soft_targets(supported_solution& result) {
  if (std::ranges::none_of(result.matrix.columns(), &column::is_soft)) return true;
  // Unless a sigma is tight, the accuracy need not exceed that of the hard constraints alone.
  constexpr double min_loose_sigma = 1e-3;
  double max_error = max_probability_error;
  if (find_soft_minimum(result.matrix, get_relative_sigma) >= min_loose_sigma) {
    max_error = std::max(max_error, 4 * estimate_probability_error(result));
  }
  for (column& g : result.matrix.columns()) {
    if (g.is_soft()) g.type = constraint_type::soft;
  }
  result.dual = solve_dual(result.matrix, result.log_prior);
  return result.dual.is_converged && estimate_probability_error(result) <= max_error &&
         !amplifies_feature_noise(result);
}

std::optional<supported_solution> pin_soft_targets(const problem& input, const state_support& prior,
                                                   const supported_solution& inaccurate) {
  std::optional<supported_solution> pinned = solve_by_pinning(input, prior, 0);
  if (!pinned) return {};
  const VectorXd p = expand_probabilities(input, *pinned);
  const auto is_stable = [&](double perturbation) {
    const auto perturbed = solve_by_pinning(input, prior, perturbation);
    return perturbed && (p - expand_probabilities(input, *perturbed)).isZero(max_probability_error);
  };
  // Both signs, since an inequality may conceal an error on one side.
  if (!agrees_within_rounding(p, inaccurate) || !is_stable(1) || !is_stable(-1)) return {};
  return pinned;
}

std::vector<size_t> find_ill_conditioned(const supported_solution& inaccurate) {
  const VectorXd& path_length = inaccurate.dual.path_length;
  const double min_sigma = find_soft_minimum(inaccurate.matrix, get_relative_sigma);
  const double min_length = 1e-3 * path_length.maxCoeff();
  std::vector<size_t> indices;
  for (Index j = 0; j < path_length.size(); ++j) {
    const column& g = inaccurate.matrix[j];
    const bool is_tightest = g.is_soft() && get_relative_sigma(g) == min_sigma;
    if (!(path_length[j] < min_length) || is_tightest) indices.push_back(g.constraint_index);
  }
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

}  // namespace entrodraw::maxent
