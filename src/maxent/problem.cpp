#include <entrodraw/maxent/problem.hpp>

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "discrete/weights.hpp"
#include "io/model_file.hpp"
#include "maxent/solver/solver.hpp"
#include "support/floating_point.hpp"

namespace entrodraw::maxent {
namespace {

bool is_finite(double value) { return std::isfinite(value); }

void check_feature(const feature& input, size_t state_count) {
  const std::vector<double>& values = input.values();
  if (!input.is_sparse() && values.size() != state_count) {
    throw invalid_argument(
        fmt::format("the feature must have {} values, got {}", state_count, values.size()));
  }
  if (!input.states().empty() && input.states().back() >= state_count) {
    throw invalid_argument(
        fmt::format("state {} is out of range [0, {}]", input.states().back(), state_count - 1));
  }
  if (values.empty() || is_finite(kernels::find_range(values).min)) return;
  const size_t k = std::ranges::find_if_not(values, is_finite) - values.begin();
  throw invalid_argument(fmt::format("the feature must be finite, got {} at state {}", values[k],
                                     input.is_sparse() ? input.states()[k] : k));
}

void check_target(const target& average) {
  const auto [lower, upper, sigma] = average;
  if (!(lower <= upper) || lower == inf || upper == -inf) {
    throw invalid_argument(fmt::format(
        "the target must be finite, or a range with lower <= upper, got [{}, {}]", lower, upper));
  }
  if (!is_finite(sigma) || sigma < 0 || (sigma > 0 && lower != upper)) {
    throw invalid_argument(
        fmt::format("sigma must be finite and non-negative, and 0 for a range, got {}", sigma));
  }
}

}  // namespace

feature sparse(std::vector<size_t> states, std::vector<double> values) {
  if (states.size() != values.size()) {
    throw invalid_argument(fmt::format("sparse: values.size() ({}) must equal states.size() ({})",
                                       values.size(), states.size()));
  }
  if (!std::ranges::is_sorted(states)) {
    std::vector<std::pair<size_t, double>> entries(states.size());
    for (size_t k = 0; k < states.size(); ++k) entries[k] = {states[k], values[k]};
    std::ranges::sort(entries, {}, &std::pair<size_t, double>::first);
    for (size_t k = 0; k < states.size(); ++k) std::tie(states[k], values[k]) = entries[k];
  }
  if (const auto duplicate = std::ranges::adjacent_find(states); duplicate != states.end()) {
    throw invalid_argument(fmt::format("states must be distinct, got state {} twice", *duplicate));
  }
  feature result(std::move(values));
  result.states_ = std::move(states);
  result.is_sparse_ = true;
  return result;
}

feature indicator(std::vector<size_t> states) {
  std::vector<double> ones(states.size(), 1);
  return sparse(std::move(states), std::move(ones));
}

problem::problem(size_t states) : states_(states) {
  if (states == 0) throw invalid_argument("problem: states must be at least 1, got 0");
  if (states <= max_states) return;
  throw limit_exceeded(
      fmt::format("problem: states must be at most {}, got {}", max_states, states));
}

problem& problem::expect(feature values, target average, std::string name) {
  try {
    check_feature(values, states_);
    check_target(average);
  } catch (error& failure) {
    detail::add_context(failure, format_constraint_name(constraints_.size(), name));
    throw;
  }
  constraints_.push_back({std::move(values), average, std::move(name)});
  return *this;
}

problem& problem::prior(std::vector<double> weights) {
  if (weights.size() != states_) {
    throw invalid_argument(
        fmt::format("the prior must have {} weights, got {}", states_, weights.size()));
  }
  check_weights(weights, "the prior");
  prior_ = std::move(weights);
  return *this;
}

solution solve(const problem& input) {
  const support::floating_point_guard guard;
  const supported_solution solved = solve_on_support(input);
  const dual_solution& dual = solved.dual;
  const VectorXd& p = dual.probabilities;
  solution result;
  result.on_boundary_ = solved.on_boundary;
  if (solved.states.empty()) {
    result.probabilities_.assign(p.begin(), p.end());
  } else {
    result.probabilities_.resize(input.states());
    for (Index i = 0; i < p.size(); ++i) result.probabilities_[solved.states[i]] = p[i];
  }
  result.entropy_ = std::max(0.0, -p.dot(dual.log_probabilities));
  result.relative_entropy_ =
      std::max(0.0, solved.log_prior_total + p.dot(dual.log_probabilities - solved.log_prior));

  result.multipliers_.resize(input.constraints().size());
  result.expectations_ = result.residuals_ = result.multipliers_;
  result.log_z_ = dual.log_z;
  for (Index j = 0; j < solved.matrix.cols(); ++j) {
    const size_t k = solved.matrix[j].constraint_index;
    const auto [scale, offset] = solved.matrix[j].centre;
    const auto [lower, upper, sigma] = input.constraints()[k].average;
    result.multipliers_[k] += dual.multipliers[j] * scale;
    result.log_z_ += dual.multipliers[j] * offset;
    result.expectations_[k] = (dual.means[j] + offset) / scale;
    const bool is_violated = dual.means[j] < 0 && (lower > -inf || upper < inf);
    if (lower == upper || is_violated) result.residuals_[k] = dual.means[j] / scale;
    if (sigma > 0) result.residuals_[k] += offset / scale - lower;  // Pinning moves the target.
  }
  return result;
}

std::string solution::serialize() const {
  io::writer out(model_type::maxent_solution);
  for (const auto* values : {&probabilities_, &multipliers_, &expectations_, &residuals_}) {
    out.put_vector(*values);
  }
  for (const double value : {log_z_, entropy_, relative_entropy_}) out.put(value);
  out.put(on_boundary_);
  return out.finish();
}

solution solution::deserialize(std::string_view bytes) {
  constexpr double sum_tolerance = 1e-9;
  io::reader in(bytes, model_type::maxent_solution);
  solution result;
  for (auto* values :
       {&result.probabilities_, &result.multipliers_, &result.expectations_, &result.residuals_}) {
    *values = in.get_vector<double>();
    io::reader::require(std::ranges::none_of(*values, [](double x) { return std::isnan(x); }),
                        "a value is NaN");
  }
  for (double* value : {&result.log_z_, &result.entropy_, &result.relative_entropy_}) {
    *value = in.get<double>();
    io::reader::require(is_finite(*value), "an entropy or log_z is not finite");
  }
  result.on_boundary_ = in.get<bool>();
  in.finish();
  io::reader::require(result.expectations_.size() == result.multipliers_.size() &&
                          result.residuals_.size() == result.multipliers_.size(),
                      "multipliers, expectations and residuals differ in size");
  io::reader::require(std::ranges::all_of(result.probabilities_, [](double p) { return p >= 0; }) &&
                          std::abs(sum_weights(result.probabilities_) - 1) < sum_tolerance,
                      "the probabilities are negative or do not sum to 1");
  return result;
}

}  // namespace entrodraw::maxent
