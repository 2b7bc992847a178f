#include <entrodraw/maxent/information.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <entrodraw/error.hpp>
#include <entrodraw/options.hpp>

#include "discrete/weights.hpp"

namespace entrodraw::maxent {
namespace {

/// sum p cost(p, q), over the states where p is positive.
template <class Cost>
double compute_expected_cost(const std::vector<double>& p_weights,
                             const std::vector<double>& q_weights, Cost cost) {
  if (p_weights.size() != q_weights.size()) {
    throw invalid_argument(
        fmt::format("p.size() ({}) must equal q.size() ({})", p_weights.size(), q_weights.size()));
  }
  const std::vector<double> p = normalize_weights(p_weights, "p");
  const std::vector<double> q = normalize_weights(q_weights, "q");
  long double total = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (p[i] == 0) continue;
    if (q[i] == 0) return inf;
    total += p[i] * cost(p[i], q[i]);
  }
  return std::max(0.0, static_cast<double>(total));
}

void check_rectangular(const probability_table& table) {
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (table[row].size() == table[0].size()) continue;
    throw invalid_argument(fmt::format("row {} must have {} entries, like row 0, got {}", row,
                                       table[0].size(), table[row].size()));
  }
}

probability_table normalize_table(probability_table table) {
  check_rectangular(table);
  std::vector<double> cells;
  for (const auto& row : table) cells.insert(cells.end(), row.begin(), row.end());
  cells = normalize_weights(std::move(cells), "the table (in row-major order)");
  auto next = cells.begin();
  for (auto& row : table) {
    for (double& cell : row) cell = *next++;
  }
  return table;
}

/// The average of `measure` over the rows, weighted by their probabilities.
template <class Measure>
double average_over_rows(const probability_table& joint, Measure measure) {
  double total = 0;
  for (const auto& row : joint) {
    if (const double weight = sum_weights(row); weight > 0) total += weight * measure(row);
  }
  return total;
}

}  // namespace

double entropy(const std::vector<double>& p) { return cross_entropy(p, p); }

double cross_entropy(const std::vector<double>& p, const std::vector<double>& q) {
  return compute_expected_cost(p, q, [](double /*p_i*/, double q_i) { return -std::log(q_i); });
}

double relative_entropy(const std::vector<double>& p, const std::vector<double>& q) {
  return compute_expected_cost(
      p, q, [](double p_i, double q_i) { return std::log(p_i) - std::log(q_i); });
}

double conditional_entropy(const probability_table& joint) {
  return average_over_rows(normalize_table(joint), entropy);
}

double mutual_information(const probability_table& joint) {
  const probability_table table = normalize_table(joint);
  std::vector<double> columns(table[0].size());
  for (const auto& row : table) std::ranges::transform(row, columns, columns.begin(), std::plus());
  return average_over_rows(table, [&](const auto& row) { return relative_entropy(row, columns); });
}

channel::channel(std::vector<double> prior, probability_table transitions) {
  constexpr double sum_tolerance = 1e-6;
  prior = normalize_weights(std::move(prior), "the prior");
  uncertainty_before_ = entropy(prior);
  if (transitions.size() != prior.size()) {
    throw invalid_argument(fmt::format("transitions.size() ({}) must equal prior.size() ({})",
                                       transitions.size(), prior.size()));
  }
  check_rectangular(transitions);
  by_output_.assign(transitions[0].size(), std::vector<double>(prior.size()));
  for (std::size_t input = 0; input < prior.size(); ++input) {
    const std::vector<double>& row = transitions[input];
    check_weights(row, fmt::format("row {} of transitions", input));
    const double total = sum_weights(row);
    if (std::abs(total - 1) > sum_tolerance) {
      throw invalid_argument(fmt::format(
          "row {} of transitions is p(output | input) and must sum to 1, got {}", input, total));
    }
    for (std::size_t output = 0; output < row.size(); ++output) {
      by_output_[output][input] = prior[input] * row[output] / total;
    }
  }
}

inference channel::infer(std::size_t output) const {
  if (output >= by_output_.size() || sum_weights(by_output_[output]) == 0) {
    throw invalid_argument(
        fmt::format("output {} cannot occur; it must be in [0, {}] and have positive probability",
                    output, by_output_.size() - 1));
  }
  inference result;
  result.posterior = normalize_weights(by_output_[output], "the posterior");
  result.uncertainty_before = uncertainty_before_;
  result.uncertainty_after = entropy(result.posterior);
  result.best_guess = std::ranges::max_element(result.posterior) - result.posterior.begin();
  return result;
}

std::vector<double> channel::output_probabilities() const {
  std::vector<double> probabilities(by_output_.size());
  std::ranges::transform(by_output_, probabilities.begin(), sum_weights);
  return probabilities;
}

}  // namespace entrodraw::maxent
